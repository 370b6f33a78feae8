//! The small files in which one run of a hook leaves a fact about a session for the next. Each is
//! named by a hash of its subject. Where they cannot be written, a hook goes on without the fact.

use std::fs::{self, File, OpenOptions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use crate::user_files;

/// A session that has left nothing for this long is taken to be over.
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

pub fn path(subject: &str) -> Option<PathBuf> {
    Some(folder()?.join(hash(subject)))
}

pub fn read(subject: &str) -> Option<String> {
    fs::read_to_string(path(subject)?).ok()
}

pub fn write(subject: &str, text: &str) -> Option<()> {
    open(subject, File::options().create(true).truncate(true))?.write_all(text.as_bytes()).ok()
}

pub fn append(subject: &str, text: &str) -> Option<()> {
    open(subject, File::options().create(true).append(true))?.write_all(text.as_bytes()).ok()
}

/// True for exactly one of all the hooks that ever ask with this subject.
pub fn claim(subject: &str) -> bool {
    open(subject, File::options().create_new(true)).is_some()
}

/// Says whether the file was there.
pub fn remove(subject: &str) -> bool {
    path(subject).is_some_and(|file| fs::remove_file(file).is_ok())
}

/// Opens a file for writing. A new one is readable by its owner alone.
pub fn open(subject: &str, options: &mut OpenOptions) -> Option<File> {
    fs::create_dir_all(folder()?).ok()?;
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
    options.write(true).open(path(subject)?).ok()
}

/// Deletes the files of the sessions that are over.
pub fn prune() {
    let files = folder().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten();
    for file in files.flatten().map(|entry| entry.path()) {
        if user_files::age_of(&file).is_some_and(|age| age > KEPT_FOR) {
            let _ = fs::remove_file(file);
        }
    }
}

pub fn hash(value: &str) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

fn folder() -> Option<PathBuf> {
    Some(user_files::state_folder().ok()?.join("told"))
}
