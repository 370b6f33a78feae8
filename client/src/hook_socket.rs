//! The socket on which a private store's worker answers hooks.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use tokio::net::UnixStream;

pub fn folder(store: &Path) -> PathBuf {
    store.join("state/hooks")
}

/// It is named after this program's file, so that a hook never meets the worker of another release.
pub fn path(store: &Path) -> io::Result<PathBuf> {
    let program = env::current_exe()?.metadata()?;
    Ok(folder(store).join(format!("{:x}-{:x}", program.mtime(), program.len())))
}

/// None if nothing listens there, or another user's program does.
pub async fn connect(store: &Path) -> Option<UnixStream> {
    let socket = UnixStream::connect(path(store).ok()?).await.ok()?;
    (socket.peer_cred().ok()?.uid() == nix::unistd::geteuid().as_raw()).then_some(socket)
}
