//! Folders for Unix sockets that only their user may reach.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use nix::unistd::geteuid;
use sha2::{Digest, Sha256};

/// A socket's whole path has 103 bytes at most, on macOS.
const MAX_FOLDER_BYTES: usize = 75;

/// Whether a folder's path is short and plain enough for sockets, also those of PostgreSQL.
pub fn fits(folder: &Path) -> bool {
    folder.to_str().is_some_and(|path| path.len() <= MAX_FOLDER_BYTES && !path.contains([',', '"']))
}

/// A folder with a short path, which stands in for one at `place`.
pub fn temporary_folder_for(place: &Path) -> PathBuf {
    let digest = hex::encode(&Sha256::digest(place.as_os_str().as_encoded_bytes())[..8]);
    format!("/tmp/agent-memory-{}-{digest}", geteuid()).into()
}

/// Creates a folder for this user alone, and refuses one that someone else has prepared.
pub fn private_folder(path: &Path) -> Result<()> {
    let create = || -> io::Result<_> {
        super::create_private_folder(path)?;
        fs::symlink_metadata(path)
    };
    let found = create().with_context(|| format!("cannot create {}", path.display()))?;
    ensure!(
        found.is_dir() && found.uid() == geteuid().as_raw() && found.mode() & 0o022 == 0,
        "{} belongs to another user, or others can write to it; run as its owner, `chmod 700` it, or \
         choose another folder with --local=DIR",
        path.display()
    );
    Ok(())
}
