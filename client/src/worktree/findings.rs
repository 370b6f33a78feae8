//! The folder in which the examiner caches what it found of notes. Those results hold names and
//! values from the notes, so they must not outlast a purge. Neither may the copies of triggers.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::checkout::stamp;
use super::trigger_copy;
use crate::user_files;

const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

pub fn folder() -> Result<PathBuf> {
    Ok(user_files::state_folder()?.join("findings"))
}

/// Empties the cache, unless that has been done since a server erased something at this time. Each
/// erasure leaves an empty file, so a user of several servers needs no name for them.
pub fn drop_after(erased_at: Timestamp) -> Result<()> {
    let Ok(folder) = folder() else { return Ok(()) };
    let seen = folder.with_file_name("erasures").join(erased_at.as_microsecond().to_string());
    if seen.exists() {
        return Ok(());
    }
    delete_all()?;
    // Where this cannot be written, nothing can be cached either.
    let _ = fs::create_dir_all(seen.with_file_name("")).and_then(|()| File::create(&seen));
    Ok(())
}

/// Deletes all that this machine keeps of notes.
pub fn delete_all() -> Result<()> {
    for folder in [folder()?, trigger_copy::folder_of_copies()?] {
        match fs::remove_dir_all(&folder) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(error).with_context(|| format!("cannot delete {}", folder.display()));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Deletes the results and the copies that are old, of every work tree.
pub fn prune() {
    let folders = [folder(), trigger_copy::folder_of_copies()].into_iter().flatten();
    let is_old =
        |file: &Path| stamp(file).is_some_and(|it| it.0.elapsed().is_ok_and(|age| age > KEPT_FOR));
    let entries = |folder| walkdir::WalkDir::new(folder).min_depth(1).contents_first(true);
    for entry in folders.flat_map(entries).flatten() {
        if is_old(entry.path()) {
            let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir(entry.path()));
        }
    }
}
