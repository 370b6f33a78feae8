//! Turns a record of an export into the versions of a note, and back.

use agent_memory_api::argument::{NoteText, Start};
use agent_memory_api::record::{FORMAT, PastVersion, Record, VersionState};
use jiff::Timestamp;

use super::distinct_tags;
use crate::domain::failure::Outcome;
use crate::domain::note::{Change, Note, Provenance, Status, Visibility};
use crate::domain::project_names;

/// A record's versions, oldest first. `blank` gives the importer, the defaults, and the last
/// version's text and project.
pub fn versions(record: &Record, blank: Note, make_private: bool) -> Outcome<Vec<Note>> {
    let state = VersionState { project: None, ..record.state.clone() };
    let earlier = record.history.iter().rev().cloned();
    let mut notes: Vec<Note> = Vec::new();
    for PastVersion { content, state } in
        [PastVersion { content: None, state }].into_iter().chain(earlier)
    {
        let after = notes.last().unwrap_or(&blank).clone();
        let status = state.status.unwrap_or(Status::Active);
        let is_reviewed = state.scope_source.is_some();
        notes.push(Note {
            content: content.map_or(after.content, Into::into),
            project: state.project.map_or(Ok(after.project), |it| project_names::new_name(&it))?,
            scope_source: state.scope_source.unwrap_or(after.scope_source),
            review_reason: state.review_reason.or(after.review_reason.filter(|_| !is_reviewed)),
            tags: distinct_tags(state.tags.unwrap_or(after.tags))?,
            visibility: match make_private {
                true => Visibility::Private,
                false => state.visibility.unwrap_or(after.visibility),
            },
            status,
            superseded_by: state.superseded_by.filter(|_| status != Status::Active),
            change: state.change.unwrap_or(Change::Edited),
            change_reason: state.reason,
            changed_at: state.changed_at.map_or(blank.created_at, Into::into),
            provenance: provenance(record, state.changed_by),
            ..after
        });
    }
    notes.reverse();
    notes[0].change = Change::Added;
    number_versions(&mut notes, 1);
    Ok(notes)
}

/// What a record claims of one version. The earliest claim stands, however often a note is moved.
fn provenance(record: &Record, changed_by: Option<String>) -> Option<Provenance> {
    let earlier = record.provenance.clone().unwrap_or_default();
    let author = earlier.author.or(record.author.clone());
    let provenance = Provenance {
        changed_by: changed_by.filter(|editor| Some(editor) != author.as_ref()),
        author,
        id: earlier.id.or(record.id.clone().filter(|_| record.format.is_none())),
        source: earlier.source.or(record.source.clone()),
        metadata: earlier.metadata,
    };
    (provenance != Provenance::default()).then_some(provenance)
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

/// The record of a note. `versions` are all that the exporter can see of it, oldest first.
pub fn write(versions: &[Note]) -> Record {
    let last = &versions[versions.len() - 1];
    let text = |note: &Note| NoteText(note.content.as_str().into());
    let past = |pair: &[Note]| PastVersion {
        content: (pair[0].content != pair[1].content).then(|| text(&pair[0])),
        state: state(&pair[0]),
    };
    Record {
        format: Some(FORMAT),
        id: Some(last.id.to_string()),
        content: text(last),
        author: Some(last.author.clone()),
        source: Some(last.source.clone()),
        session_id: Some(last.session_id.clone()),
        path: last.path.clone(),
        repo: last.repo.clone(),
        occurred_at: Some(Start(last.occurred_at)),
        created_at: Some(Start(last.created_at)),
        provenance: last.provenance.clone().map(|it| Provenance { changed_by: None, ..it }),
        state: state(last),
        history: versions.windows(2).map(past).collect(),
        ..Record::default()
    }
}

fn state(note: &Note) -> VersionState {
    let claimed =
        note.provenance.as_ref().and_then(|it| it.changed_by.clone().or(it.author.clone()));
    VersionState {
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
        changed_at: Some(Start(note.changed_at)),
    }
}
