//! The keeper process. It holds one session with a server, and passes each hook's call on. It never
//! dials twice: whatever goes wrong, it exits, and the next hook starts another.

use std::ffi::OsString;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io};

use agent_memory_api::ErrorCode;
use anyhow::{Context, Result, anyhow};
use clap::Args;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, PingRequest, ServerResult,
};
use rmcp::{Peer, RoleClient};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{Notify, SetOnce};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::wire::{Request, Wire, has_failed_with};
use crate::transport::stdio::StdioServer;
use crate::worktree::checkout::{Stamp, stamp};

const DIAL_LIMIT: Duration = Duration::from_secs(15);
const IDLE_LIMIT: Duration = Duration::from_mins(15);
/// The wrapper checks a member's groups only when a session opens, so none lasts longer than this.
const AGE_LIMIT: Duration = Duration::from_hours(1);
/// A server answers a ping at once, even during a slow call.
const PING_LIMIT: Duration = Duration::from_secs(1);
/// How long the calls that are under way get when it is about to exit.
const DRAIN_LIMIT: Duration = Duration::from_secs(2);
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// Its standard input is the listening socket.
#[derive(Args)]
pub struct KeepConnection {
    home: PathBuf,
    socket: PathBuf,
    /// The socket's stamp, as JSON. Another one means that this keeper has been replaced.
    stamp: String,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

struct Dialled {
    server: Peer<RoleClient>,
    version: Option<String>,
}

#[derive(Default)]
struct Shared {
    dialled: SetOnce<Result<Dialled, String>>,
    exit: Notify,
}

impl KeepConnection {
    pub async fn run(self) -> Result<()> {
        let listener =
            std::os::unix::net::UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
        listener.set_nonblocking(true)?;
        let (listener, own) =
            (UnixListener::from_std(listener)?, serde_json::from_str::<Stamp>(&self.stamp)?);
        let (shared, mut hooks, mut server) = (Arc::<Shared>::default(), JoinSet::new(), None);
        // The hook that has started this one must hear of a dial that fails at once.
        hooks.spawn(answer(listener.accept().await?.0, shared.clone()));
        let accept = async {
            while let Ok(Ok((stream, _))) = timeout(IDLE_LIMIT, listener.accept()).await {
                while hooks.try_join_next().is_some() {}
                hooks.spawn(answer(stream, shared.clone()));
            }
        };
        let outlived = async {
            let began = Instant::now();
            while began.elapsed() < AGE_LIMIT && self.home.exists() && stamp(&self.socket) == own {
                sleep(CHECK_INTERVAL).await;
            }
        };
        tokio::select! {
            () = self.hold(&mut server, &shared) => {}
            () = accept => {}
            () = outlived => {}
            () = shared.exit.notified() => {}
        }
        if stamp(&self.socket) == own {
            let _ = fs::remove_file(&self.socket);
        }
        let _ = timeout(DRAIN_LIMIT, hooks.join_all()).await;
        if let Some(server) = server {
            server.close().await;
        }
        Ok(())
    }

    /// Dials, and resolves when the connection has ended.
    async fn hold(&self, server: &mut Option<StdioServer>, shared: &Shared) {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        let started = timeout(DIAL_LIMIT, StdioServer::start_quietly(command)).await;
        match started.context("the server did not answer").flatten() {
            Ok(started) => {
                let dialled =
                    Dialled { server: started.service.peer().clone(), version: started.version() };
                let _ = shared.dialled.set(Ok(dialled));
                let _ = server.insert(started).process.wait().await;
            }
            Err(error) => drop(shared.dialled.set(Err(format!("{error:#}")))),
        }
    }
}

async fn answer(stream: UnixStream, shared: Arc<Shared>) -> io::Result<()> {
    let mut wire = Wire::to_own_user(stream)?;
    wire.send(&()).await?;
    match wire.receive().await? {
        Request::Version => {
            let dialled = shared.dialled.wait().await;
            wire.send(&dialled.as_ref().map(|it| &it.version)).await
        }
        Request::Call(params) => {
            let outcome = call(*params, &mut wire, &shared).await;
            wire.send(&outcome.map_err(|error| format!("{error:#}"))).await
        }
        Request::Stop => {
            shared.exit.notify_one();
            // The kernel closes it at the exit, which is what the caller waits for.
            std::mem::forget(wire);
            Ok(())
        }
    }
}

/// If the hook gives up, its call is cancelled. After a laptop's sleep a connection is silent and
/// not closed, so that is also the moment to find out whether the server is still there.
async fn call(
    params: CallToolRequestParams,
    hook: &mut Wire,
    shared: &Shared,
) -> Result<CallToolResult> {
    let Dialled { server, .. } =
        shared.dialled.wait().await.as_ref().map_err(|cause| anyhow!("{cause}"))?;
    let request = CallToolRequest::new(params).into();
    let sent = server.send_cancellable_request(request, Default::default()).await;
    let mut sent = sent.context("the connection broke")?;
    let reply = tokio::select! {
        reply = &mut sent.rx => reply,
        () = hook.closed() => {
            let check = async {
                sent.cancel(None).await?;
                server.send_request(PingRequest::default().into()).await
            };
            if !matches!(timeout(PING_LIMIT, check).await, Ok(Ok(_))) {
                shared.exit.notify_one();
            }
            return Err(anyhow!("the hook has given up"));
        }
    };
    match reply.context("the connection broke")?.context("the connection broke")? {
        ServerResult::CallToolResult(mut result) => {
            // A result comes twice, as text and as JSON, and only a failure needs the text.
            if result.structured_content.is_some() && result.is_error != Some(true) {
                result.content.clear();
            }
            if needs_a_new_session(&result) {
                shared.exit.notify_one();
            }
            Ok(result)
        }
        _ => Err(anyhow!("the reply is not MCP")),
    }
}

/// True for a failure that an upgrade of the server, or a change of its secrets, can cause.
fn needs_a_new_session(result: &CallToolResult) -> bool {
    let codes =
        [ErrorCode::SchemaMismatch, ErrorCode::Unauthorized, ErrorCode::DatabaseUnavailable];
    codes.into_iter().any(|code| has_failed_with(code, result))
}

/// Cuts a resident process's ties to whoever started it. An agent waits until a hook's pipes have
/// closed, and may kill its process group. It has to run before any descriptor is opened.
pub fn detach() -> io::Result<()> {
    let _ = nix::unistd::setsid();
    let names = fs::read_dir("/dev/fd")?.flatten().map(|entry| entry.file_name());
    let open: Vec<i32> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2) {
        let _ = nix::unistd::close(descriptor);
    }
    Ok(())
}
