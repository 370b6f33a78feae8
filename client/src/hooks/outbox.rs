//! The rows of the record that have not reached the server yet. A hook leaves them here, since it has
//! no time for a round trip, and a later one that talks to the server anyway takes them along.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use agent_memory_api::argument::Start;
use agent_memory_api::id::NoteId;
use agent_memory_api::limits::{MAX_NAME_BYTES, MAX_TELLINGS};
use agent_memory_api::tools::{RecordTold, Telling};
use agent_memory_api::{Reason, Sequel};
use anyhow::Result;
use jiff::Timestamp;
use tokio::time::timeout_at;

use crate::agents::Event;
use crate::agents::input::Input;
use crate::transport::connection::Connection;
use crate::transport::session::Session;
use crate::user_files;
use crate::user_files::session_files;
use crate::worktree::trigger_copy;

/// Rows that no server has taken in this time are dropped.
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

/// A folder with one file for each run of a hook, so that none needs a lock.
pub struct Outbox {
    server: String,
}

impl Outbox {
    pub fn of(connection: &Connection) -> Self {
        Self { server: session_files::hash(&connection.identity()) }
    }

    pub(super) fn add_tellings(&self, input: &Input, hook: Event, notes: &[(NoteId, i32, Reason)]) {
        let rows = notes.iter().map(|(id, version, reason)| row(id, *version, hook, *reason, None));
        self.add(input, rows.collect());
    }

    pub(super) fn add_outcomes(
        &self,
        input: &Input,
        hook: Event,
        reason: Reason,
        outcomes: Vec<(NoteId, i32, Sequel)>,
    ) {
        let rows =
            outcomes.iter().map(|(id, version, it)| row(id, *version, hook, reason, Some(*it)));
        self.add(input, rows.collect());
    }

    fn add(&self, input: &Input, tellings: Vec<Telling>) -> Option<()> {
        let name =
            format!("{:020}-{}.json", tellings.first()?.at.0.as_nanosecond(), std::process::id());
        let session_id = input
            .session_id
            .clone()
            .filter(|id| (1..=MAX_NAME_BYTES).contains(&id.trim().len()))?;
        self.note_the_session(input);
        let folder = self.folder()?;
        fs::create_dir_all(&folder).ok()?;
        // A temporary file is readable by its owner alone.
        let mut staged = tempfile::NamedTempFile::new_in(&folder).ok()?;
        staged.write_all(&serde_json::to_vec(&RecordTold { session_id, tellings }).ok()?).ok()?;
        staged.persist(folder.join(name)).ok().map(drop)
    }

    /// Makes this the session that `told` shows by default.
    pub(super) fn note_the_session(&self, input: &Input) -> Option<()> {
        session_files::write(
            &self.last_session_in(&input.folder().ok()?),
            input.session_id.as_ref()?,
        )
    }

    /// The latest session in the work tree that has this folder.
    pub fn last_session(&self, folder: &Path) -> Option<String> {
        session_files::read(&self.last_session_in(folder))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.files().is_empty()
    }

    /// For a hook. What is not sent by the deadline waits for the next one.
    pub(super) async fn send_along(&self, session: &Session, deadline: Instant) {
        let _ = timeout_at(deadline.into(), self.send(session)).await;
    }

    /// The server takes a row only once, so a file is deleted after it has been sent.
    pub async fn send(&self, session: &Session) -> Result<()> {
        let mut sessions = BTreeMap::<String, (Vec<PathBuf>, Vec<Telling>)>::new();
        for file in self.files() {
            let age = user_files::age_of(&file).unwrap_or_default();
            let rows = fs::read(&file).ok().and_then(|it| serde_json::from_slice(&it).ok());
            match rows {
                Some(RecordTold { session_id, tellings }) if age < KEPT_FOR => {
                    let (files, all) = sessions.entry(session_id).or_default();
                    files.push(file);
                    all.extend(tellings);
                }
                _ => drop(fs::remove_file(file)),
            }
        }
        for (session_id, (files, tellings)) in sessions {
            for batch in tellings.chunks(MAX_TELLINGS) {
                session
                    .peek(RecordTold { session_id: session_id.clone(), tellings: batch.into() })
                    .await?;
            }
            files.iter().for_each(|file| drop(fs::remove_file(file)));
        }
        Ok(())
    }

    /// Oldest first.
    fn files(&self) -> Vec<PathBuf> {
        let entries = self.folder().and_then(|folder| fs::read_dir(folder).ok());
        let mut files = Vec::from_iter(entries.into_iter().flatten().flatten().map(|it| it.path()));
        files.retain(|file| file.extension().is_some_and(|it| it == "json"));
        files.sort();
        files
    }

    fn folder(&self) -> Option<PathBuf> {
        Some(user_files::state_folder().ok()?.join("outbox").join(&self.server))
    }

    fn last_session_in(&self, folder: &Path) -> String {
        let root = trigger_copy::root_of(folder);
        format!("last session of {} in {}", self.server, root.display())
    }
}

fn row(id: &NoteId, version: i32, hook: Event, reason: Reason, outcome: Option<Sequel>) -> Telling {
    Telling {
        id: id.clone(),
        version,
        hook: hook.name(),
        reason,
        outcome,
        at: Start(Timestamp::now()),
    }
}
