//! What an agent is told about each server.

use anyhow::Result;

use crate::agents::settings::servers::{Entry, Reach};
use crate::transport::connection::{Connection, Transport};
use crate::transport::{default_port, saved_connections};
use agent_memory_api::ServerName;

/// Memory comes first. A connection that is a command of the user's own may lead to nothing else.
pub fn of(connection: &Connection, through_connect: bool) -> Result<Vec<Entry>> {
    let entry = |server| Ok((server, reach(server, connection, through_connect)?));
    let [memory, others @ ..] = ServerName::ALL.map(entry);
    [memory].into_iter().chain(others.into_iter().filter(Result::is_ok)).collect()
}

/// A row's own variables and headers stay in its file, so only `connect` can use them, or a saved
/// sign-in. Nor does an agent check who has the default port before it sends a token there.
fn reach(server: ServerName, connection: &Connection, through_connect: bool) -> Result<Reach> {
    let connection = saved_connections::leading_to(server, connection.clone())?;
    let (is_plain, token_env) = match &connection.transport {
        Transport::Http(it) if it.signed_in_at().is_some() => (false, None),
        Transport::Http(it) => {
            let needs_a_check = it.bearer_token_env.is_some()
                && default_port::address_of(&it.url_of(server)?).is_some();
            (
                it.env.is_empty() && it.headers.is_empty() && !needs_a_check,
                it.bearer_token_env.clone(),
            )
        }
        Transport::Command { env, .. } => (env.is_empty(), None),
        Transport::Local(_) | Transport::Ssh(_) => (true, None),
    };
    let direct = match &connection.transport {
        Transport::Http(remote) => {
            Reach::Http { url: remote.url_of(server)?.into(), token_env: token_env.clone() }
        }
        _ => Reach::Command { words: connection.words(server)?, token_env: None },
    };
    if is_plain && !through_connect {
        return Ok(direct);
    }
    let words = [connection.this_program()?, vec!["connect".into()], server.options()];
    Ok(Reach::Command { words: words.concat(), token_env })
}
