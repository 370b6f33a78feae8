//! What an agent is told about each server.

use anyhow::Result;

use super::agents::Agent;
use crate::connection::{Connection, Transport};
use crate::terminal::shell_line;
use crate::{connections, default_port};
use agent_memory_api::ServerName;

/// A server, and how an agent reaches it.
pub type Entry = (ServerName, Reach);

pub enum Reach {
    /// `token_env` is a variable that the command needs.
    Command { words: Vec<String>, token_env: Option<String> },
    /// Without `token_env`, the agent signs in by itself.
    Http { url: String, token_env: Option<String> },
}

impl Reach {
    pub fn words(&self) -> Option<&[String]> {
        if let Self::Command { words, .. } = self { Some(words) } else { None }
    }
}

/// Memory comes first. A connection that is a command of the user's own may lead to nothing else.
pub fn of(connection: &Connection, through_connect: bool) -> Result<Vec<Entry>> {
    let entry = |server| Ok((server, reach(server, connection, through_connect)?));
    let [memory, others @ ..] = ServerName::ALL.map(entry);
    [memory].into_iter().chain(others.into_iter().filter(Result::is_ok)).collect()
}

/// A row's own variables and headers stay in its file, so only `connect` can use them. Nor does
/// an agent check who has the default port before it sends a token there.
fn reach(server: ServerName, connection: &Connection, through_connect: bool) -> Result<Reach> {
    let connection = connections::leading_to(server, connection.clone())?;
    let (is_plain, token_env) = match &connection.transport {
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

pub fn claude_line((server, reach): &Entry) -> String {
    let mut words = ["claude", "mcp", "add", "--scope", "user"].map(String::from).to_vec();
    match reach {
        Reach::Command { words: command, .. } => {
            words.extend([server.to_string(), "--".into()].into_iter().chain(command.clone()));
        }
        Reach::Http { url, token_env } => {
            words.extend(["--transport".into(), "http".into(), server.to_string(), url.clone()]);
            let header = token_env
                .as_ref()
                .map(|it| format!("Authorization: {}", Agent::ClaudeCode.authorization(it)));
            words.extend(header.into_iter().flat_map(|header| ["--header".into(), header]));
        }
    }
    shell_line(&words) + "\n"
}
