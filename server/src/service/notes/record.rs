//! A note as it travels between stores: one line of an export. `docs/moving.md` has the format.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::distinct_tags;
use super::scope::{self, Whereabouts};
use crate::domain::failure::Outcome;
use crate::domain::note::{
    Change, Content, Note, NoteId, Provenance, ScopeSource, Status, Visibility,
};

pub const FORMAT: i32 = 1;

#[derive(Deserialize)]
pub struct Record {
    /// Present when an export made the record.
    pub format: Option<i32>,
    pub id: Option<String>,
    /// In a further part of a long history, the number of the version that it begins with.
    pub continues: Option<i32>,
    pub content: Content,
    #[serde(flatten)]
    pub whereabouts: Whereabouts,
    pub supersedes: Option<NoteId>,
    pub session_id: Option<String>,
    pub occurred_at: Option<Timestamp>,
    pub created_at: Option<Timestamp>,
    author: Option<String>,
    source: Option<String>,
    provenance: Option<Provenance>,
    #[serde(flatten)]
    pub last: Version,
    /// The versions before it, oldest first.
    #[serde(default)]
    history: Vec<Version>,
}

/// In a history, what is left out is as in the version after it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Version {
    content: Option<Content>,
    project: Option<String>,
    scope_source: Option<ScopeSource>,
    review_reason: Option<String>,
    tags: Option<Vec<String>>,
    pub visibility: Option<Visibility>,
    status: Option<Status>,
    superseded_by: Option<crate::domain::ids::Successor>,
    change: Option<Change>,
    reason: Option<String>,
    changed_by: Option<String>,
    changed_at: Option<Timestamp>,
}

impl Record {
    /// How much text its versions hold, once each has its own copy.
    pub fn expanded_bytes(&self) -> usize {
        let Whereabouts { path, repo, .. } = &self.whereabouts;
        let metadata = self.provenance.as_ref().and_then(|it| it.metadata.as_ref());
        let shared: usize = path.iter().chain(repo).chain(metadata).map(String::len).sum();
        let (mut content, mut total) = (&self.content, 0);
        for version in [&self.last].into_iter().chain(self.history.iter().rev()) {
            content = version.content.as_ref().unwrap_or(content);
            total += content.as_str().len() + shared;
        }
        total
    }

    /// Its versions, oldest first. `blank` gives the importer, the scope and the defaults.
    pub fn versions(&self, blank: Note, make_private: bool) -> Outcome<Vec<Note>> {
        let mut notes: Vec<Note> = Vec::new();
        for version in [&self.last].into_iter().chain(self.history.iter().rev()).cloned() {
            let after = notes.last().unwrap_or(&blank).clone();
            let status = version.status.unwrap_or(Status::Active);
            let is_reviewed = version.scope_source.is_some();
            notes.push(Note {
                content: version.content.unwrap_or(after.content),
                project: version.project.map_or(Ok(after.project), |it| scope::new_name(&it))?,
                scope_source: version.scope_source.unwrap_or(after.scope_source),
                review_reason: version
                    .review_reason
                    .or(after.review_reason.filter(|_| !is_reviewed)),
                tags: distinct_tags(version.tags.unwrap_or(after.tags))?,
                visibility: match make_private {
                    true => Visibility::Private,
                    false => version.visibility.unwrap_or(after.visibility),
                },
                status,
                superseded_by: version.superseded_by.filter(|_| status != Status::Active),
                change: version.change.unwrap_or(Change::Edited),
                change_reason: version.reason,
                changed_at: version.changed_at.unwrap_or(blank.created_at),
                provenance: self.provenance(version.changed_by),
                ..after
            });
        }
        notes.reverse();
        notes[0].change = Change::Added;
        number_versions(&mut notes, 1);
        Ok(notes)
    }

    /// The earliest claim stands, however often a note is moved.
    fn provenance(&self, changed_by: Option<String>) -> Option<Provenance> {
        let earlier = self.provenance.clone().unwrap_or_default();
        let author = earlier.author.or(self.author.clone());
        let provenance = Provenance {
            changed_by: changed_by.filter(|editor| Some(editor) != author.as_ref()),
            author,
            id: earlier.id.or(self.id.clone().filter(|_| self.format.is_none())),
            source: earlier.source.or(self.source.clone()),
            metadata: earlier.metadata,
        };
        (provenance != Provenance::default()).then_some(provenance)
    }
}

/// Numbers a history from `first` on. A run of versions with one text is indexed once, as its last.
pub(super) fn number_versions(versions: &mut [Note], first: i32) {
    let mut earliest = Timestamp::MIN;
    for (note, number) in versions.iter_mut().zip(first..) {
        earliest = earliest.max(note.changed_at);
        (note.version, note.changed_at) = (number, earliest);
    }
    for run in
        versions.chunk_by_mut(|a, b| (&a.content, a.visibility) == (&b.content, b.visibility))
    {
        let revision = run[run.len() - 1].version;
        run.iter_mut().for_each(|note| note.revision = revision);
    }
}

/// `versions` are all that the exporter can see of one note, oldest first.
pub fn write(versions: &[Note]) -> Value {
    let last = &versions[versions.len() - 1];
    let mut record = json!({
        "format": FORMAT,
        "id": last.id,
        "content": last.content,
        "author": last.author,
        "source": last.source,
        "session_id": last.session_id,
        "path": last.path,
        "repo": last.repo,
        "occurred_at": last.occurred_at,
        "created_at": last.created_at,
        "provenance": last.provenance.clone().map(|it| Provenance { changed_by: None, ..it }),
    });
    let fields = record.as_object_mut().expect("an object");
    fields.extend(version(last, None));
    let history: Vec<_> =
        versions.windows(2).map(|pair| version(&pair[0], Some(&pair[1]))).collect();
    fields.extend((!history.is_empty()).then(|| ("history".into(), json!(history))));
    fields.retain(|_, value| !value.is_null());
    record
}

fn version(note: &Note, next: Option<&Note>) -> serde_json::Map<String, Value> {
    let claimed =
        note.provenance.as_ref().and_then(|it| it.changed_by.clone().or(it.author.clone()));
    let version = json!(Version {
        content: next.filter(|next| next.content != note.content).map(|_| note.content.clone()),
        project: Some(note.project.clone()),
        scope_source: Some(note.scope_source),
        review_reason: note.review_reason.clone(),
        tags: Some(note.tags.clone()),
        visibility: Some(note.visibility),
        status: Some(note.status),
        superseded_by: note.superseded_by.clone(),
        change: Some(note.change),
        reason: note.change_reason.clone(),
        changed_by: Some(claimed.unwrap_or(note.changed_by.clone())),
        changed_at: Some(note.changed_at),
    });
    let Value::Object(fields) = version else { unreachable!("a struct is an object") };
    fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
}
