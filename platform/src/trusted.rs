//! Decides whether only root can have written a file.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(Debug, thiserror::Error)]
pub enum Untrusted {
    #[error("cannot read {}: {reason}", path.display())]
    Unreadable { path: PathBuf, reason: io::Error },
    #[error("{0:?} is not owned by root; ask an operator to run `chown root {0:?}`")]
    Owner(PathBuf),
    #[error("{0:?} is writable by others than root; ask an operator to run `chmod go-w {0:?}`")]
    Writable(PathBuf),
}

/// Checks `path` and every directory above it. A link is followed one step at a time, since
/// whoever can replace any link on the way chooses the file.
pub fn check(path: &Path) -> Result<(), Untrusted> {
    // This reports a loop of links, so the recursion below ends.
    fs::metadata(path).map_err(unreadable(path))?;
    for step in path.ancestors() {
        let metadata = fs::symlink_metadata(step).map_err(unreadable(step))?;
        if metadata.uid() != 0 {
            return Err(Untrusted::Owner(step.into()));
        }
        if metadata.is_symlink() {
            let target = fs::read_link(step).map_err(unreadable(step))?;
            check(&step.with_file_name(target))?;
        } else if metadata.mode() & 0o022 != 0 {
            return Err(Untrusted::Writable(step.into()));
        }
    }
    Ok(())
}

/// Reads a file that passes [`check`].
pub fn read(path: &Path) -> Result<String, Untrusted> {
    check(path)?;
    fs::read_to_string(path).map_err(unreadable(path))
}

fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> Untrusted {
    move |reason| Untrusted::Unreadable { path: path.into(), reason }
}
