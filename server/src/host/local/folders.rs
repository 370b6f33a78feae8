//! Where a private store keeps its files, and how they are kept from other users.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use agent_memory_client::settings;
use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::unix;

/// A socket's whole path has 103 bytes at most, on macOS.
const MAX_SOCKET_FOLDER_BYTES: usize = 75;

/// The folder of downloaded models, which all of a user's stores share.
pub fn model_cache() -> Result<PathBuf> {
    Ok(cache()?.join("models"))
}

pub fn cache() -> Result<PathBuf> {
    user_folder("XDG_CACHE_HOME", ".cache")
}

pub fn user_folder(variable: &str, usual: &str) -> Result<PathBuf> {
    Ok(settings::folder(variable, usual)?.join("agent-memory"))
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
    let is_usable =
        |path: &str| path.len() <= MAX_SOCKET_FOLDER_BYTES && !path.contains([',', '"']);
    if inside.to_str().is_some_and(is_usable) && !unix::is_root() {
        return inside;
    }
    let digest = hex::encode(&Sha256::digest(root.as_os_str().as_encoded_bytes())[..8]);
    format!("/tmp/agent-memory-{}-{digest}", users::get_effective_uid()).into()
}

pub fn write_private(path: &Path, text: &str) -> Result<()> {
    private_folder(path.parent().expect("a file in a folder"))?;
    unix::replace_file(path, text.as_bytes(), 0o600, None)
}

/// Creates a folder for this user alone, and refuses one that someone else has prepared.
pub fn private_folder(path: &Path) -> Result<()> {
    let create = || -> io::Result<_> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        fs::symlink_metadata(path)
    };
    let found = create().with_context(|| format!("cannot create {}", path.display()))?;
    ensure!(
        found.is_dir() && found.uid() == users::get_effective_uid() && found.mode() & 0o022 == 0,
        "{} belongs to another user, or others can write to it; run as its owner, or choose \
         another folder with --local=DIR",
        path.display()
    );
    Ok(())
}
