//! Keeps a connection open between hooks. A hook makes a call or two, and to connect, log in and plan
//! the statements would take ten times as long.
//!
//! The first hook starts a [keeper process](process), which runs the connection's command as the hook
//! would have. The server sees an ordinary client, so every check of the way in still applies. Hooks
//! reach the keeper through a socket in a folder that only their user can enter.

pub mod process;
mod wire;

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{env, io};

use agent_memory_api::{ErrorCode, ServerName};
use anyhow::{Context, Result, ensure};
use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use self::wire::{Request, Wire};
use super::connection::{Connection, Transport};
use super::refusal;
use crate::user_files::{self, sockets};
use crate::worktree::checkout::{Stamp, stamp};

/// A keeper greets at once, even while it dials. One that has not by then is replaced.
const GREETING_LIMIT: Duration = Duration::from_millis(400);

/// The way to one connection's keeper, which may not be running yet.
pub struct Keeper {
    connection: Connection,
    /// The folder whose deletion ends the keeper.
    home: PathBuf,
    socket: PathBuf,
    /// A command of the user's own may depend on it.
    working_folder: PathBuf,
}

impl Keeper {
    /// Fails if there is no safe place for the socket, or if the private store does not exist yet.
    pub fn of(connection: &Connection) -> Result<Self> {
        let (home, settings) = match &connection.transport {
            Transport::Local(store) => {
                ensure!(home_in(store).is_dir(), "the private store does not exist yet");
                (home_in(store), store.join("agent-memory.toml"))
            }
            _ => (user_files::state_folder()?, user_files::home()?.join(".ssh/config")),
        };
        user_files::create_private_folder(&home)?;
        let folder = folder_in(&home);
        sockets::private_folder(&folder)?;
        // A hook gets a new keeper after any change that could lead its command elsewhere.
        let mut hasher = DefaultHasher::new();
        let settings = settings.canonicalize().ok().and_then(|file| stamp(&file));
        let working_folder = match connection.transport {
            Transport::Command { .. } => env::current_dir()?,
            _ => "/".into(),
        };
        (connection.identity(), stamp(&env::current_exe()?), settings, &working_folder)
            .hash(&mut hasher);
        ["PATH", "SSH_AUTH_SOCK"].map(env::var_os).hash(&mut hasher);
        let socket = folder.join(format!("{:016x}", hasher.finish()));
        Ok(Self { connection: connection.clone(), home, socket, working_folder })
    }

    /// Waits until the server has answered the handshake, and gives its release.
    pub async fn version(&self) -> Result<Option<String>> {
        self.ask(&Request::Version).await
    }

    pub async fn call(&self, params: CallToolRequestParams) -> Result<CallToolResult> {
        let request = Request::Call(Box::new(params));
        let result = self.ask(&request).await?;
        if !wire::has_failed_with(ErrorCode::SchemaMismatch, &result) {
            return Ok(result);
        }
        // The session is from before an upgrade of the server, and has done nothing.
        let _ = fs::remove_file(&self.socket);
        self.ask(&request).await
    }

    async fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        let mut wire = self.connect().await?;
        let exchange = async {
            wire.send(request).await?;
            wire.receive::<Result<T, String>>().await
        };
        exchange.await.context("the connection broke")?.map_err(anyhow::Error::msg)
    }

    /// Nothing is sent before the greeting, so no call is ever made twice.
    async fn connect(&self) -> Result<Wire> {
        let found = stamp(&self.socket);
        if let Ok(Ok(wire)) = timeout(GREETING_LIMIT, Wire::connect(&self.socket)).await {
            return Ok(wire);
        }
        refusal::check(&self.connection)?;
        let stream = self.start(found).context("cannot start the keeper of the connection")?;
        Wire::greeted(stream).await.context("the keeper of the connection has ended")
    }

    /// Starts a keeper, unless another hook has replaced the socket that this one `found`.
    fn start(&self, found: Stamp) -> Result<UnixStream> {
        let turn = File::open(folder_in(&self.home))?;
        turn.lock()?;
        if stamp(&self.socket) != found
            && let Ok(stream) = UnixStream::connect(&self.socket)
        {
            return Ok(stream);
        }
        let _ = fs::remove_file(&self.socket);
        // The keeper inherits a socket that is already listening, so nobody has to wait for that.
        let listener = UnixListener::bind(&self.socket)?;
        let stream = UnixStream::connect(&self.socket)?;
        let server = self.connection.command(ServerName::Memory)?;
        let mut keeper = std::process::Command::new(env::current_exe()?);
        keeper.arg("keep-connection").args([&self.home, &self.socket]);
        keeper.arg(serde_json::to_string(&stamp(&self.socket))?).arg("--");
        keeper.arg(server.get_program()).args(server.get_args());
        for (name, value) in server.get_envs() {
            match value {
                Some(value) => keeper.env(name, value),
                None => keeper.env_remove(name),
            };
        }
        keeper.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).stderr(Stdio::null());
        keeper.current_dir(&self.working_folder).spawn()?;
        Ok(stream)
    }
}

/// Ends the keepers of this private store, or without one those of all other connections.
pub fn stop_all(store: Option<&Path>) -> Result<()> {
    let home = store.map_or_else(user_files::state_folder, |store| Ok(home_in(store)))?;
    let sockets = match fs::read_dir(folder_in(&home)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        sockets => sockets?,
    };
    for socket in sockets.flatten().map(|entry| entry.path()) {
        // One that does not answer exits when it finds its socket gone.
        let _ = wire::stop(&socket);
        let _ = fs::remove_file(socket);
    }
    let _ = fs::remove_dir(folder_in(&home));
    Ok(())
}

fn home_in(store: &Path) -> PathBuf {
    store.join("state")
}

fn folder_in(home: &Path) -> PathBuf {
    let inside = home.join("hooks");
    if sockets::fits(&inside) { inside } else { sockets::temporary_folder_for(&inside) }
}
