//! One record of an import, as the versions that it would be stored as.

use std::collections::HashMap;

use agent_memory_api::parts::{MAX_EXPANDED_BYTES, TOO_LARGE};
use agent_memory_api::project;
use agent_memory_api::record::Record;
use jiff::{SignedDuration, Timestamp};

use super::Import;
use super::file_state;
use crate::domain::failure::{Code, Outcome};
use crate::domain::note::{Change, Note, NoteId, ScopeSource, Status, Visibility};
use crate::domain::signals::Check;
use crate::domain::{ids, project_names};
use crate::service::notes::record;
use crate::service::notes::scope::{self, Location, Scope};

pub struct Arrival {
    pub index: usize,
    pub versions: Vec<Note>,
    /// The id that an export's note has in its file. It keeps that, unless another note has it.
    pub exported_id: Option<NoteId>,
    pub supersedes: Option<NoteId>,
    pub continues: Option<i32>,
    /// True if it is a changed text from the origin of the note that it supersedes.
    pub is_revision: bool,
    /// Whether the record names its project, and whether it or the call says who may read it.
    pub states_project: bool,
    pub states_visibility: bool,
    /// True if the record itself does not say, so that a private predecessor makes it private.
    pub inherits_visibility: bool,
    /// The anchors and marks that an export had.
    pub check: Check,
    pub links: Links,
}

#[derive(Clone, Default)]
pub struct Links {
    /// Origins, as the record has them.
    pub replaces: Vec<String>,
    pub replaced_by: Option<String>,
    /// Notes from its own origin that it has in it.
    pub parts: Vec<NoteId>,
}

impl Arrival {
    pub fn last(&self) -> &Note {
        &self.versions[self.versions.len() - 1]
    }

    /// The id that an export's note gets if its own is taken.
    pub fn spare_id(&self) -> Option<NoteId> {
        Some(ids::spare_note(self.exported_id.as_ref()?, &self.last().author))
    }

    /// Under which an earlier import would have stored it.
    pub fn ids(&self) -> impl Iterator<Item = NoteId> {
        self.exported_id.clone().into_iter().chain(self.spare_id())
    }

    /// The note that an earlier import made of this record, or that it was exported from.
    pub fn stored_in<'a>(&self, known: &'a HashMap<NoteId, Note>) -> Option<&'a Note> {
        let is_same = |stored: &&Note| {
            first_saved(stored) == first_saved(self.last())
                && (!stored.is_taken_back() || self.last().is_taken_back())
        };
        self.ids().filter_map(|id| known.get(&id)).find(is_same)
    }

    /// True if an active note with the same text has all that it has. Edits can make two notes equal,
    /// and each still has a past of its own.
    pub fn has_no_past(&self) -> bool {
        self.last().status == Status::Active && self.versions.len() == 1
    }

    pub fn set_id(&mut self, id: &NoteId) {
        self.versions.iter_mut().for_each(|version| version.id = id.clone());
    }
}

/// When a note was saved, as its record has it.
fn first_saved(note: &Note) -> Timestamp {
    note.provenance.as_ref().and_then(|it| it.created_at).map_or(note.created_at, Into::into)
}

impl Import<'_> {
    pub(super) async fn prepare(&mut self, index: usize, record: Record) -> Outcome<Arrival> {
        let expanded_bytes = self.expanded_bytes + record.expanded_bytes();
        if expanded_bytes > MAX_EXPANDED_BYTES {
            return Err(Code::LimitExceeded.because(TOO_LARGE));
        }
        self.expanded_bytes = expanded_bytes;
        record::check_anchors(&record)?;
        let visibility =
            Visibility::derived_from(record.state.visibility.into_iter().chain(self.visibility));
        let scope = self.scope(&record, visibility).await?;
        let caller = &self.call.caller;
        let exported_id = record.format.and(record.id.as_deref()).and_then(ids::well_formed_note);
        // The order of a file is the order of its session.
        let now = self.now + SignedDuration::from_micros(index as i64);
        let created_at = record.created_at.map_or(now, |it| it.0.min(now));
        let blank = Note {
            id: exported_id.clone().unwrap_or_else(ids::random_note),
            version: 1,
            revision: 1,
            content: record.content.clone().into(),
            review_reason: scope.review_reason(),
            project: scope.project,
            scope_source: scope.source,
            path: record.path.clone(),
            repo: scope.remote.or(record.repo.clone()),
            tags: Vec::new(),
            visibility,
            author: caller.user.clone(),
            source: caller.door.to_string(),
            session_id: record.session_id.clone().unwrap_or(caller.session_id.clone()),
            occurred_at: record.occurred_at.map_or(created_at, Into::into),
            created_at,
            status: Status::Active,
            superseded_by: None,
            change: Change::Added,
            change_reason: None,
            changed_by: caller.user.clone(),
            changed_at: created_at,
            provenance: None,
            origin: record.origin.clone(),
            import_session: Some(caller.session_id.clone()),
            run: self.call.run.clone(),
            attributes: Default::default(),
            signals: Default::default(),
        };
        let make_private = self.visibility == Some(Visibility::Private);
        let mut versions = record::versions(&record, blank, make_private, now)?;
        for version in &mut versions {
            version.project = self.spelling(&version.project, version.visibility).await?;
        }
        if let ([only], None) = (&mut versions[..], record.format) {
            file_state::record_in(only);
        }
        Ok(Arrival {
            index,
            versions,
            exported_id,
            supersedes: record.supersedes,
            continues: record.continues,
            is_revision: false,
            states_project: record.state.project.is_some(),
            states_visibility: record.state.visibility.or(self.visibility).is_some(),
            inherits_visibility: record.state.visibility.is_none(),
            check: Check {
                anchors: Some(record.anchors),
                stale: record.stale,
                drift: record.drift,
                ..Check::default()
            },
            links: Links {
                replaces: record.replaces,
                replaced_by: record.replaced_by,
                ..Links::default()
            },
        })
    }

    async fn spelling(&mut self, name: &str, audience: Visibility) -> Outcome<String> {
        let entry = (project::key(name), audience);
        if !self.spellings.contains_key(&entry) {
            let known = self.tx.project_spelling(&entry.0, audience).await?;
            self.spellings.insert(entry.clone(), known.unwrap_or(name.into()));
        }
        Ok(self.spellings[&entry].clone())
    }

    /// The record's project. The session's last project is no clue here, as it would differ the next time.
    async fn scope(&mut self, record: &Record, audience: Visibility) -> Outcome<Scope> {
        let Record { format, state, path, repo, remotes, .. } = record;
        let entry = (Location::new(&state.project, path, repo, remotes), audience);
        // An export has its names from a store, where `api` and `acme/api` may be two projects.
        if let Some(name) = format.and(state.project.as_deref()) {
            return Ok(Scope::new(project_names::new_name(name)?, ScopeSource::Explicit));
        }
        if !self.scopes.contains_key(&entry) {
            let scope = scope::stated(self.call, self.tx, &entry.0, audience).await?;
            self.scopes.insert(entry.clone(), scope.unwrap_or_else(Scope::fallback));
        }
        Ok(self.scopes[&entry].clone())
    }
}
