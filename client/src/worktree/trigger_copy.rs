//! The copy of a project's triggered notes that the hooks match against, so that a command costs no
//! round trip. It can hold private notes, so only its owner can read it.
//!
//! A copy is one file. Its first line has the patterns, and each further line a note, which is read
//! only if a pattern matches. The file's time is when the server last confirmed it.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use agent_memory_api::tools::{Claimed, Effect};
use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::user_files;

/// Where the copy for one server and one work tree is kept.
pub struct TriggerCopy {
    file: PathBuf,
    /// The top of the work tree, or outside one the folder itself.
    pub root: PathBuf,
}

/// A pattern, and where its note's line begins, counted from the second line of the file.
pub type Entry = (String, u64);

#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    pub project: String,
    pub stamp: String,
    pub is_read_only: bool,
    /// None outside a work tree.
    pub git_folder: Option<PathBuf>,
    pub commands: Vec<Entry>,
    pub globs: Vec<Entry>,
    pub errors: Vec<Entry>,
}

/// A copy that is open. It stays whole while a newer one takes its place.
pub struct Reader {
    pub index: Index,
    input: BufReader<File>,
    start_of_notes: u64,
}

impl TriggerCopy {
    /// `server` is a connection's identity. It finds the work tree without running git, which would take longer than all the matching.
    pub fn for_folder(server: &str, folder: &Path) -> Result<Self> {
        let root = root_of(folder);
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one((server, &root));
        Ok(Self { file: folder_of_copies()?.join(format!("{hash:016x}")), root })
    }

    /// None if there is none yet, or if it is damaged.
    pub fn open(&self) -> Option<Reader> {
        let (mut input, mut line) = (BufReader::new(File::open(&self.file).ok()?), String::new());
        let start_of_notes = input.read_line(&mut line).ok()? as u64;
        Some(Reader { index: serde_json::from_str(&line).ok()?, input, start_of_notes })
    }

    /// The time since the server confirmed it.
    pub fn age(&self) -> Duration {
        age_of(&self.file)
    }

    /// The time since a hook last began to bring it up to date in the background.
    pub fn time_since_attempt(&self) -> Duration {
        age_of(&self.file.with_extension("attempt"))
    }

    /// True if the attempt before that one failed.
    pub fn is_being_retried(&self) -> bool {
        fs::read(self.file.with_extension("attempt")).is_ok_and(|text| !text.is_empty())
    }

    pub fn record_attempt(&self, is_a_retry: bool) -> Result<()> {
        create_folder()?;
        let mut file = File::create(self.file.with_extension("attempt"))?;
        file.write_all(if is_a_retry { b"retry" } else { b"" })?;
        Ok(file.set_modified(SystemTime::now())?)
    }

    pub fn confirm(&self) -> Result<()> {
        Ok(File::options().append(true).open(&self.file)?.set_modified(SystemTime::now())?)
    }

    /// `index` has no patterns yet.
    pub fn replace(&self, mut index: Index, notes: &[Claimed]) -> Result<()> {
        let mut lines = Vec::new();
        for note in notes {
            let (triggers, offset) = (&note.memory.triggers, lines.len() as u64);
            let entry = |pattern: &String| (pattern.clone(), offset);
            index.commands.extend(triggers.commands.iter().map(entry));
            index.globs.extend(triggers.globs.iter().map(entry));
            index.errors.extend(triggers.errors.iter().map(entry));
            serde_json::to_writer(&mut lines, note)?;
            lines.push(b'\n');
        }
        // A temporary file is readable by its owner alone.
        let mut staged = tempfile::NamedTempFile::new_in(create_folder()?)?;
        staged.write_all(&[serde_json::to_vec(&index)?, b"\n".into(), lines].concat())?;
        staged.persist(&self.file)?;
        self.confirm()
    }
}

impl Reader {
    /// The notes whose lines begin at these places, each once, unless they have expired.
    pub fn notes_at(&mut self, offsets: impl IntoIterator<Item = u64>) -> Result<Vec<Claimed>> {
        let (mut notes, mut seen) = (Vec::new(), std::collections::HashSet::new());
        for offset in offsets.into_iter().filter(|offset| seen.insert(*offset)) {
            let mut line = String::new();
            self.input.seek(SeekFrom::Start(self.start_of_notes + offset))?;
            self.input.read_line(&mut line)?;
            notes.extend(unless_expired(&line)?);
        }
        Ok(notes)
    }

    pub fn all_notes(&mut self) -> Result<Vec<Claimed>> {
        self.input.seek(SeekFrom::Start(self.start_of_notes))?;
        let mut notes = Vec::new();
        for line in (&mut self.input).lines() {
            notes.extend(unless_expired(&line?)?);
        }
        Ok(notes)
    }
}

/// The top of the git work tree that a path is in.
pub fn work_tree_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// The real path of the top of a folder's work tree, or outside one of the folder itself.
pub fn root_of(folder: &Path) -> PathBuf {
    let folder = folder.canonicalize().unwrap_or(folder.into());
    work_tree_of(&folder).unwrap_or(&folder).to_owned()
}

/// Has the next hook ask the server first, if this user's call of a tool may change a note.
pub fn outdate_after(tool: &str) {
    if Effect::of(tool) == Some(Effect::Reads) {
        return;
    }
    let files = folder_of_copies().ok().and_then(|folder| fs::read_dir(folder).ok());
    for file in files.into_iter().flatten().flatten().map(|entry| entry.path()) {
        let _ = match file.extension() {
            Some(_) => fs::remove_file(file),
            None => File::options()
                .append(true)
                .open(file)
                .and_then(|file| file.set_modified(SystemTime::now() - Duration::from_hours(1))),
        };
    }
}

pub fn folder_of_copies() -> Result<PathBuf> {
    Ok(user_files::state_folder()?.join("triggers"))
}

fn create_folder() -> Result<PathBuf> {
    let folder = folder_of_copies()?;
    let created = user_files::create_private_folder(&folder);
    created.with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}

fn unless_expired(line: &str) -> Result<Option<Claimed>> {
    let note: Claimed =
        serde_json::from_str(line).context("the copy of the triggers is damaged")?;
    Ok(if note.memory.expires_at.is_some_and(|at| at <= Timestamp::now()) {
        None
    } else {
        Some(note)
    })
}

/// A file that is missing, or dated ahead, is older than any other.
fn age_of(file: &Path) -> Duration {
    user_files::age_of(file).unwrap_or(Duration::MAX)
}
