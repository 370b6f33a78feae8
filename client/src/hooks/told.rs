//! What the hooks have told a session, so that they do not tell it again.
//!
//! Each session has a file with a hash of each record's identity. It holds no text of a note. Where it cannot
//! be written, the hooks repeat themselves, which is better than saying nothing.

use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::settings;

/// A session that has been told nothing for this long is taken to be over.
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

#[derive(Default)]
pub struct Told {
    file: Option<PathBuf>,
    hashes: HashSet<String>,
}

impl Told {
    /// Without an id, nothing is remembered.
    pub fn of(session_id: Option<&str>) -> Self {
        let file = session_id.and_then(file_for);
        let text = file.as_ref().and_then(|file| fs::read_to_string(file).ok());
        Self { file, hashes: text.unwrap_or_default().lines().map(String::from).collect() }
    }

    pub fn has(&self, identity: &str) -> bool {
        self.hashes.contains(&hash(identity))
    }

    pub fn add(&self, identities: &[&str]) {
        let Some(file) = &self.file else { return };
        let lines: String = identities.iter().map(|identity| hash(identity) + "\n").collect();
        let append = || {
            fs::create_dir_all(folder()?)?;
            let mut file = File::options().create(true).append(true).open(file)?;
            anyhow::Ok(file.write_all(lines.as_bytes())?)
        };
        let _ = append();
    }

    /// Forgets what this session was told, and the sessions that are over.
    pub fn clear(&self) {
        let files = folder().and_then(|folder| Ok(fs::read_dir(folder)?)).into_iter().flatten();
        let is_over = |file: &PathBuf| {
            let modified = file.metadata().and_then(|facts| facts.modified());
            modified.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT_FOR))
        };
        for file in files.flatten().map(|it| it.path()).filter(is_over).chain(self.file.clone()) {
            let _ = fs::remove_file(file);
        }
    }
}

/// A file for some other fact about a session, which is dropped when that is over.
pub(super) fn file_for(subject: &str) -> Option<PathBuf> {
    Some(folder().ok()?.join(hash(subject)))
}

fn hash(value: &str) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

fn folder() -> Result<PathBuf> {
    Ok(settings::state_folder()?.join("told"))
}
