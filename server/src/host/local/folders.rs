//! Where a private store keeps its files, and how they are kept from other users.

use std::path::{Path, PathBuf};

pub use agent_memory_client::user_files::sockets::private_folder;
use agent_memory_client::user_files::{self, sockets};
use anyhow::Result;

use crate::unix;

/// The folder of downloaded models, which all of a user's stores share.
pub fn model_cache() -> Result<PathBuf> {
    Ok(cache()?.join("models"))
}

pub fn cache() -> Result<PathBuf> {
    user_folder("XDG_CACHE_HOME", ".cache")
}

pub fn user_folder(variable: &str, usual: &str) -> Result<PathBuf> {
    Ok(user_files::folder(variable, usual)?.join("agent-memory"))
}

/// Gives one name for a folder, however it was reached and whether or not it exists yet.
pub fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        _ => path.into(),
    })
}

/// The folder of a store's sockets. It is inside the store, unless that path is too long or the
/// store is root's, whose PostgreSQL runs as a user who cannot get there.
pub fn socket_folder(root: &Path) -> PathBuf {
    let inside = root.join("run");
    if sockets::fits(&inside) && !unix::is_root() {
        inside
    } else {
        sockets::temporary_folder_for(root)
    }
}

pub fn write_private(path: &Path, text: &str) -> Result<()> {
    private_folder(path.parent().expect("a file in a folder"))?;
    unix::replace_file(path, text.as_bytes(), 0o600, None)
}
