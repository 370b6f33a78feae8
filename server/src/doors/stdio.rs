//! The stdio door: one client, one role, for the life of the process.

use std::env;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::time::Duration;

use agent_memory_api::ServerName;
use anyhow::{Context, Result};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use tokio::sync::oneshot;

use super::admission::{Admission, EnsureRunning, KeyCheck};
use super::keys::KeyRing;
pub use super::mcp::AddWorkspace;
use super::mcp::Server;
use super::pipe::Pipe;
use crate::domain::caller::{Caller, Door, Tenant, unnamed_session};
use crate::service::call::Call;
use crate::service::sessions;
use crate::service::site::Site;
use crate::service::tools::Toolbox;
use crate::store::Store;

/// Serves the member whom `mcp-wrapper` names.
pub async fn serve_team(name: ServerName, site: impl FnOnce() -> Result<Site>) -> Result<()> {
    let variable = |name| {
        env::var(name).ok().with_context(|| {
            format!("{name} is not set; start the server with `mcp-agent-memory`, or use --local")
        })
    };
    let key_file = variable("MCP_KEY_FILE")?.into();
    let tenant = variable("MCP_ROLE")?.parse()?;
    let sender = variable("MCP_SENDER_NAME")?;
    let (user, door, address) = read_sender(&sender).with_context(|| {
        format!(
            "MCP_SENDER_NAME is {sender:?}, not <user>@<address>-via-ssh or <user>@<host>-local"
        )
    })?;
    serve(name, site()?, caller(tenant, user, door, address), key_file, None, None).await
}

/// What the door needs to serve a private store.
pub struct PrivateStore {
    pub site: Site,
    pub tenant: Tenant,
    pub ensure_running: EnsureRunning,
    pub add_workspace: Option<AddWorkspace>,
}

/// Serves the owner of a private store.
pub async fn serve_local(name: ServerName, store: PrivateStore) -> Result<()> {
    let PrivateStore { site, tenant, ensure_running, add_workspace } = store;
    let key_file = site.layout.key_file(name, &tenant);
    serve(name, site, owner(&tenant)?, key_file, Some(ensure_running), add_workspace).await
}

/// The user who runs this process, as the caller of their private store.
fn owner(tenant: &Tenant) -> Result<Caller> {
    let user =
        users::get_current_username().context("this user has no name in the user database")?;
    let host = nix::unistd::gethostname()?;
    Ok(caller(tenant.clone(), &user.to_string_lossy(), Door::Local, &host.to_string_lossy()))
}

async fn serve(
    name: ServerName,
    site: Site,
    mut caller: Caller,
    key_file: PathBuf,
    ensure_running: Option<EnsureRunning>,
    add_workspace: Option<AddWorkspace>,
) -> Result<()> {
    // Other roles' processes share this uid. This keeps them out of its memory and descriptors.
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_dumpable(false)?;

    let (tenant, key_ring) = (caller.tenant.clone(), site.layout.key_ring());
    let key_check = KeyCheck::RoleKey { server: name, tenant, key_file, key_ring };
    key_check.check()?;
    let admission = Admission { key_check, ensure_running };
    // `member add` ends a member's processes when it changes this.
    caller.permission = KeyRing::load(&site.layout.key_ring())?.permission_of(&caller.user);
    let backend = site.stdio_backend(&caller.tenant, caller.permission)?;
    let store = backend.store.clone();
    let last_call = Call::new(backend.clone(), caller.clone(), "end");
    let mut server = Server::new(Toolbox::of(name), backend, caller, admission);
    server.add_workspace = add_workspace;
    let written = server.sessions.clone();

    // No handshake is required, since the stateless protocol revision has none.
    let running =
        rmcp::service::serve_directly(server, Pipe::new(Input(store), io::stdout()), None);
    let cancel = running.cancellation_token();
    let mut ended = std::pin::pin!(running.waiting());
    tokio::select! {
        _ = &mut ended => {}
        _ = client_gone() => {
            cancel.cancel();
            // Long enough for the cancelled calls to leave their audit records.
            let _ = tokio::time::timeout(Duration::from_millis(500), ended).await;
        }
    }
    let written = std::mem::take(&mut *written.lock().expect("no holder panics"));
    if !written.is_empty() {
        // If this fails, the worker finds them once they have been idle.
        let ended = sessions::abandon(&last_call, written);
        let _ = tokio::time::timeout(Duration::from_secs(1), ended).await;
    }
    Ok(())
}

fn caller(tenant: Tenant, user: &str, door: Door, address: &str) -> Caller {
    Caller {
        address: address.into(),
        session_id: unnamed_session(),
        ..Caller::new(tenant, user, door)
    }
}

fn read_sender(sender: &str) -> Option<(&str, Door, &str)> {
    let (user, place) = sender.rsplit_once('@').filter(|(user, _)| !user.is_empty())?;
    let over_ssh = place.strip_suffix("-via-ssh").map(|address| (user, Door::Ssh, address));
    over_ssh.or_else(|| place.strip_suffix("-local").map(|host| (user, Door::Local, host)))
}

/// Standard input. Its end is all that a process behind `docker exec` learns of a killed client.
struct Input(Store);

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = io::stdin().read(buffer)?;
        if count == 0 {
            self.0.cancel_when_stalled();
        }
        Ok(count)
    }
}

/// Resolves when nobody is left to read standard output.
async fn client_gone() {
    let (gone, noticed) = oneshot::channel();
    std::thread::spawn(move || {
        // With no event asked for, only an error or a hang-up ends the wait.
        let output = io::stdout();
        while poll(&mut [PollFd::new(output.as_fd(), PollFlags::empty())], PollTimeout::NONE)
            .is_err()
        {}
        gone.send(())
    });
    let _ = noticed.await;
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};

    use serde_json::{Value, json};

    use super::*;
    use crate::domain::random;
    use crate::service::call::Backend;
    use crate::service::tools::Tool;
    use crate::store::Address;

    static TOOLS: [Tool; 2] = [
        Tool::for_test("buggy", |_, _| Box::pin(async { panic!("a bug") })),
        Tool::for_test("sound", |_, _| Box::pin(async { Ok(json!({ "fine": true })) })),
    ];

    #[tokio::test]
    async fn a_panic_is_an_error_reply_and_the_next_call_works() {
        let folder = tempfile::tempdir().unwrap();
        let (key, tenant) = (random::secret(), "local".parse::<Tenant>().unwrap());
        let store =
            Store::new(tenant.clone(), Address::socket(folder.path(), "none").login("none", &key))
                .unwrap();
        let models = agent_memory_models::client::Client::new(folder.path().join("none"));
        let server = Server::new(
            Toolbox { name: ServerName::Memory, tools: &TOOLS },
            Backend {
                store,
                models,
                model_config: Default::default(),
                summarise_after: None,
                keeps_queries: false,
                reviewers: Default::default(),
            },
            caller(tenant, "dev1", Door::Local, "host"),
            Admission { key_check: KeyCheck::DoneByDoor, ensure_running: None },
        );

        let ((input, mut requests), (replies, output)) = (io::pipe().unwrap(), io::pipe().unwrap());
        for (id, name) in ["buggy", "sound"].into_iter().enumerate() {
            let request = json!({
                "jsonrpc": "2.0",
                "id": id,
                "method": "tools/call",
                "params": {"name": name},
            });
            writeln!(requests, "{request}").unwrap();
        }
        drop(requests);
        rmcp::service::serve_directly(server, Pipe::new(input, output), None)
            .waiting()
            .await
            .unwrap();

        let read =
            |line: io::Result<String>| serde_json::from_str::<Value>(&line.unwrap()).unwrap();
        let mut replies: Vec<_> = BufReader::new(replies).lines().take(2).map(read).collect();
        replies.sort_by_key(|reply| reply["id"].as_u64());
        assert!(
            replies[0]["result"]["content"][0]["text"]
                .as_str()
                .unwrap()
                .starts_with("INTERNAL: buggy")
        );
        assert_eq!(replies[1]["result"]["structuredContent"], json!({ "fine": true }));
    }
}
