//! Turns a record of an export into the versions of a note, and back.

use agent_memory_api::Basis;
use agent_memory_api::argument::{Expiry, NoteText, Start};
use agent_memory_api::code::Anchor;
use agent_memory_api::limits::MAX_RATING_REASONS;
use agent_memory_api::record::{FORMAT, PastVersion, Record, VersionState};
use jiff::Timestamp;

use super::distinct_tags;
use crate::domain::attributes::{Attributes, repository_path};
use crate::domain::failure::{Code, Outcome};
use crate::domain::note::{Change, Note, Provenance, Status, Visibility};
use crate::domain::{archive, handoff, project_names, triggers};

const MAX_ANCHORS: usize = 1000;

/// A record's versions, oldest first. `blank` gives the importer, the defaults, and the last
/// version's text and project. A date of saving that lies ahead becomes `now`.
pub fn versions(
    record: &Record,
    blank: Note,
    make_private: bool,
    now: Timestamp,
) -> Outcome<Vec<Note>> {
    let state = VersionState { project: None, ..record.state.clone() };
    let earlier = record.history.iter().rev().cloned();
    let mut notes: Vec<Note> = Vec::new();
    for PastVersion { content, state } in
        [PastVersion { content: None, state }].into_iter().chain(earlier)
    {
        let after = notes.last().unwrap_or(&blank).clone();
        let status = state.status.unwrap_or(Status::Active);
        let is_reviewed = state.scope_source.is_some();
        let changed_at = state.changed_at.map_or(blank.created_at, |it| it.0.min(now));
        let mut attributes = attributes(&state, changed_at, now)?;
        let mut claims = provenance(record, state.changed_by, now);
        // Nobody speaks for a colleague.
        if attributes.confirmed_by.as_ref() != Some(&blank.author) {
            claims.confirmed_by = attributes.confirmed_by.take();
            claims.confirmed_at = attributes.confirmed_at.take().map(Start);
        }
        if notes.is_empty() {
            add_feedback(&mut claims, record);
        }
        notes.push(Note {
            attributes,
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
            changed_at,
            provenance: (claims != Provenance::default()).then_some(claims),
            ..after
        });
    }
    notes.reverse();
    notes[0].change = Change::Added;
    sort_into_the_archive(&mut notes, record);
    number_versions(&mut notes, None);
    Ok(notes)
}

/// An export of an earlier release does not say which versions are archived.
fn sort_into_the_archive(versions: &mut [Note], record: &Record) {
    let states = record.history.iter().map(|version| &version.state).chain([&record.state]);
    for (place, state) in states.enumerate() {
        let by_default = record.ratings.helpful.is_none()
            && archive::is_archived_by_default(&versions[place], versions[..place].last());
        let attributes = &mut versions[place].attributes;
        // The hooks would never tell an entry of the archive, whatever it asks for.
        let asks_to_be_told = attributes.pinned || !attributes.triggers.is_empty();
        attributes.archived = state.archived.unwrap_or(by_default) && !asks_to_be_told;
    }
}

fn attributes(state: &VersionState, changed_at: Timestamp, now: Timestamp) -> Outcome<Attributes> {
    let mut attributes = Attributes {
        branch: state.branch.clone(),
        confirmed_by: state.confirmed_by.clone(),
        confirmed_at: state.confirmed_at.map(|it| it.0.min(now)),
        pinned: state.pinned,
        handoff: state.handoff,
        expires_at: state.expires_at.and_then(Expiry::instant),
        conflicts_with: state.conflicts_with.clone(),
        distinct_from: state.distinct_from.clone(),
        ..Attributes::default()
    };
    attributes.set_files(&state.files)?;
    triggers::apply(&mut attributes.triggers, &state.triggers.clone().into())?;
    let asserted_at = state.asserted_at.map_or(changed_at, |it| it.0.min(now));
    attributes.assert(asserted_at, state.commit.as_deref())?;
    attributes.basis = state.basis.unwrap_or(attributes.basis);
    if state.handoff && (state.expires_at.is_none() || state.branch.is_none()) {
        handoff::begin(&mut attributes, changed_at)?;
    }
    handoff::check(&attributes)?;
    Ok(attributes)
}

/// Refuses a record whose anchors leave the repository, or that has more than a check could find.
pub fn check_anchors(record: &Record) -> Outcome<()> {
    if record.anchors.len().max(record.stale.len()).max(record.drift.len()) > MAX_ANCHORS {
        return Err(
            Code::LimitExceeded.because(format!("a note has {MAX_ANCHORS} anchors at most"))
        );
    }
    let check = |Anchor { path, .. }: &Anchor| repository_path("anchors", path).map(drop);
    record.anchors.iter().try_for_each(check)
}

/// What a record claims of one version. The earliest claim stands, however often a note is moved.
fn provenance(record: &Record, changed_by: Option<String>, now: Timestamp) -> Provenance {
    let earlier = record.provenance.clone().unwrap_or_default();
    let author = earlier.author.or(record.author.clone());
    Provenance {
        changed_by: changed_by.filter(|editor| Some(editor) != author.as_ref()),
        author,
        id: earlier.id.or(record.id.clone().filter(|_| record.format.is_none())),
        source: earlier.source.or(record.source.clone()),
        metadata: earlier.metadata,
        created_at: earlier.created_at.or(record.created_at.filter(|it| it.0 > now)),
        ..Provenance::default()
    }
}

/// Adds what readers elsewhere have said of a record's last text, in every store that it has been in.
fn add_feedback(claims: &mut Provenance, record: &Record) {
    let earlier = record.provenance.clone().unwrap_or_default();
    if claims.confirmed_by.is_none() {
        (claims.confirmed_by, claims.confirmed_at) = (earlier.confirmed_by, earlier.confirmed_at);
    }
    claims.ratings = record.ratings.plus(earlier.ratings);
    let reasons = record.rating_reasons.iter().cloned().chain(earlier.rating_reasons);
    claims.rating_reasons = reasons.take(MAX_RATING_REASONS).collect();
}

/// Numbers a history, which may go on from a `stored` version. A run of versions with one text is
/// indexed once, as its last.
pub(super) fn number_versions(versions: &mut [Note], stored: Option<&Note>) {
    let mut before = stored;
    for note in versions.iter_mut() {
        note.version = before.map_or(1, |it| it.version + 1);
        note.changed_at = before.map_or(note.changed_at, |it| it.changed_at.max(note.changed_at));
        note.attributes.text_version = match before {
            Some(it) if it.content == note.content && note.change != Change::Confirmed => {
                it.attributes.text_version
            }
            _ => note.version,
        };
        before = Some(note);
    }
    for run in versions.chunk_by_mut(Note::is_embedded_like) {
        let revision = run[run.len() - 1].version;
        run.iter_mut().for_each(|note| note.revision = revision);
    }
}

/// The record of a note. `versions` are all that the exporter can see of it, oldest first.
pub fn write(versions: &[Note]) -> Record {
    let last = &versions[versions.len() - 1];
    let text = |note: &Note| NoteText(note.content.as_str().into());
    let state_at = |place: usize| state(&versions[place], versions[..place].last());
    let past = |(place, pair): (usize, &[Note])| PastVersion {
        content: (pair[0].content != pair[1].content).then(|| text(&pair[0])),
        state: state_at(place),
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
        origin: last.origin.clone(),
        anchors: last.signals.anchors().unwrap_or_default(),
        stale: last.signals.stale(),
        drift: last.signals.drift(),
        ratings: last.signals.ratings,
        state: state_at(versions.len() - 1),
        history: versions.windows(2).enumerate().map(past).collect(),
        ..Record::default()
    }
}

fn state(note: &Note, previous: Option<&Note>) -> VersionState {
    let claimed =
        note.provenance.as_ref().and_then(|it| it.changed_by.clone().or(it.author.clone()));
    let attributes = note.attributes.clone();
    let usual_basis = if attributes.commit.is_some() { Basis::Commit } else { Basis::Date };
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
        files: attributes.files,
        branch: attributes.branch,
        commit: attributes.commit,
        basis: Some(attributes.basis).filter(|basis| *basis != usual_basis),
        asserted_at: Some(Start(attributes.asserted_at)).filter(|at| at.0 != note.changed_at),
        confirmed_by: attributes.confirmed_by,
        confirmed_at: attributes.confirmed_at.map(Start),
        pinned: attributes.pinned,
        triggers: attributes.triggers,
        archived: match attributes.archived || archive::is_archived_by_default(note, previous) {
            true => Some(attributes.archived),
            false => None,
        },
        handoff: attributes.handoff,
        expires_at: attributes.expires_at.map(Expiry::At),
        conflicts_with: attributes.conflicts_with,
        distinct_from: attributes.distinct_from,
    }
}
