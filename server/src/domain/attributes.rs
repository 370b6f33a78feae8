//! What a version of a note says beside its text: of its code, its standing, its triggers and
//! its rivals.

use agent_memory_api::code::{DIRTY, is_commit_id, normal_path};
use agent_memory_api::limits::{MAX_FILES, MAX_PAIRS};
use agent_memory_api::{Basis, Triggers};
use jiff::Timestamp;
use serde::Serialize;

use super::failure::{Code, Outcome};
use super::ids::NoteId;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Attributes {
    pub files: Vec<String>,
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub basis: Basis,
    /// When the note was last said to hold. Marks from before that do not count.
    pub asserted_at: Timestamp,
    /// The version in which the text was written or last confirmed. Only ratings of that count.
    pub text_version: i32,
    pub confirmed_by: Option<String>,
    pub confirmed_at: Option<Timestamp>,
    pub pinned: bool,
    #[serde(skip_serializing_if = "Triggers::is_empty")]
    pub triggers: Triggers,
    /// See [`archive`](super::archive).
    pub archived: bool,
    /// See [`handoff`](super::handoff).
    pub handoff: bool,
    pub expires_at: Option<Timestamp>,
    pub conflicts_with: Vec<NoteId>,
    pub distinct_from: Vec<NoteId>,
}

impl Attributes {
    /// Says that the note holds at this time, and at this commit if one is given.
    pub fn assert(&mut self, at: Timestamp, commit: Option<&str>) -> Outcome<()> {
        (self.asserted_at, self.basis) = (at, Basis::Date);
        let Some(given) = commit else { return Ok(()) };
        let (id, basis) =
            given.strip_suffix(DIRTY).map_or((given, Basis::Commit), |id| (id, Basis::WorkTree));
        if !is_commit_id(id) {
            let message = "commit must be a commit's id, as `git rev-parse HEAD` prints it";
            return Err(Code::InvalidArgument.because(message));
        }
        (self.commit, self.basis) = (Some(id.to_lowercase()), basis);
        Ok(())
    }

    /// Says that `member` has found the note to be true still.
    pub fn confirm(&mut self, member: &str, at: Timestamp, commit: Option<&str>) -> Outcome<()> {
        (self.confirmed_by, self.confirmed_at) = (Some(member.into()), Some(at));
        self.assert(at, commit)
    }

    pub fn set_files<'a>(&mut self, paths: impl IntoIterator<Item = &'a String>) -> Outcome<()> {
        let mut files = Vec::new();
        for path in paths {
            let path = repository_path("files", path)?;
            if !path.is_empty() && !files.contains(&path) {
                files.push(path);
            }
        }
        if files.len() > MAX_FILES {
            let message = format!("files: the note would have more than {MAX_FILES}; name folders");
            return Err(Code::LimitExceeded.because(message));
        }
        self.files = files;
        Ok(())
    }

    /// Records how this note stands to another. None takes back what it has said of that one.
    pub fn set_pairing(&mut self, other: &NoteId, pairing: Option<Pairing>) -> Outcome<()> {
        let lists = [
            (Pairing::Conflict, &mut self.conflicts_with),
            (Pairing::Distinct, &mut self.distinct_from),
        ];
        for (kind, list) in lists {
            if pairing != Some(kind) {
                list.retain(|id| id != other);
            } else if !list.contains(other) {
                list.push(other.clone());
            }
            if list.len() > MAX_PAIRS {
                let message = format!("a note can name {MAX_PAIRS} others so; say it on {other}");
                return Err(Code::LimitExceeded.because(message));
            }
        }
        Ok(())
    }

    pub fn is_expired(&self) -> bool {
        self.expires_at.is_some_and(|at| at <= Timestamp::now())
    }
}

/// What a member has said of two notes.
#[derive(Clone, Copy, PartialEq)]
pub enum Pairing {
    /// They cannot both be true.
    Conflict,
    /// They look alike, and both are true.
    Distinct,
}

/// The value of an argument as a path within a repository.
pub fn repository_path(argument: &str, path: &str) -> Outcome<String> {
    normal_path(path).ok_or_else(|| {
        Code::InvalidArgument.because(format!(
            "{argument}: {path:?} leaves the repository; give a path from its top, as in src/main.rs"
        ))
    })
}
