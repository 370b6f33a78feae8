//! Brings a note that was imported before up to date with a later record of it.

use super::arrival::Arrival;
use crate::domain::failure::{Code, Failure, Outcome};
use crate::domain::note::{Change, Note, NoteId, ScopeSource, Status, Visibility};
use crate::domain::text::masking;
use crate::domain::{archive, project_names};
use crate::service::call::Call;
use crate::service::notes::record::number_versions;
use crate::service::notes::{lock, next_version, revise};
use crate::store::MemberTx;

/// True if the record has nothing that the stored note lacks. False means that it may have.
pub fn is_current(stored: &Note, arrival: &Arrival) -> bool {
    stored.changed_at == arrival.last().changed_at && with_edits(stored, arrival) == *stored
}

/// Adds the versions that the note has gained elsewhere, or the edit that someone has made in the
/// file. Says whether it added any.
pub async fn catch_up(call: &Call, tx: &MemberTx, id: &NoteId, arrival: &Arrival) -> Outcome<bool> {
    let (stored, last) = (lock(tx, id).await?, arrival.last());
    let says_the_same = |note: &Note| with_edits(note, arrival) == *note;
    if let Some(version) = tx.first_version_at(id, last.changed_at).await? {
        let since = tx.history(id, stored.version, (stored.version - version + 1) as usize).await?;
        if since.iter().any(says_the_same) {
            return Ok(false);
        }
        if stored.changed_at != last.changed_at || stored.status == Status::Forgotten {
            return Err(conflict(id, "was edited in this file, and has changed here too"));
        }
        check_visibility(&stored, last)?;
        let mut next = with_edits(&next_version(call, tx, &stored, Change::Edited).await?, arrival);
        if next.content != stored.content {
            next.start_new_text();
            next.attributes.assert(next.changed_at, None)?;
            tx.drop_reversals(id).await?;
        }
        archive::adopt_if_edited(&mut next, &stored);
        return revise(tx, &stored, next).await.map(|_| true);
    }
    let versions = &arrival.versions;
    let Some(common) = versions.iter().rposition(|it| it.changed_at == stored.changed_at) else {
        // A record that is dated ahead gets other dates at each import.
        let history = tx.history(id, stored.version, stored.version as usize).await?;
        return match history.iter().any(says_the_same) {
            true => Ok(false),
            false => Err(conflict(id, "has changed here too")),
        };
    };
    let newer = &versions[common + 1..];
    newer.iter().try_for_each(|version| check_visibility(&stored, version))?;
    extend(tx, &stored, newer).await.map(|()| true)
}

/// A stored version, with each field that a file's edit can change as the record has it.
fn with_edits(stored: &Note, arrival: &Arrival) -> Note {
    let (mut note, imported) = (stored.clone(), arrival.last());
    let (own, theirs) = (&mut note.attributes, &imported.attributes);
    if !is_same(stored.content.as_str(), imported.content.as_str()) {
        note.content = imported.content.clone();
    }
    let triggers = own.triggers.lists_mut().into_iter().zip(theirs.triggers.lists().map(|it| it.1));
    let lists = [(&mut note.tags, &imported.tags), (&mut own.files, &theirs.files)];
    for (own, theirs) in lists.into_iter().chain(triggers) {
        if own.len() != theirs.len() || own.iter().zip(theirs).any(|(a, b)| !is_same(a, b)) {
            own.clone_from(theirs);
        }
    }
    (own.pinned, own.expires_at) = (theirs.pinned, theirs.expires_at);
    own.triggers.guard = theirs.triggers.guard;
    own.branch.clone_from(&theirs.branch);
    own.handoff = theirs.handoff;
    note
}

/// The fields that were edited in a record, and which no import changes. Where the note has moved on
/// since the export, a value that it has had since is no edit.
pub async fn fixed_edits(
    tx: &MemberTx,
    stored: &Note,
    arrival: &Arrival,
) -> Outcome<Vec<&'static str>> {
    let (mut fields, exported_at) = (fixed_differences(stored, arrival), arrival.last().changed_at);
    if fields.is_empty() || stored.changed_at == exported_at {
        return Ok(fields);
    }
    let first = tx.first_version_at(&stored.id, exported_at).await?;
    let Some(first) = first.filter(|first| *first <= stored.version) else { return Ok(Vec::new()) };
    let count = (stored.version - first + 1) as usize;
    for version in tx.history(&stored.id, stored.version, count).await? {
        let differing = fixed_differences(&version, arrival);
        fields.retain(|field| differing.contains(field));
    }
    Ok(fields)
}

fn fixed_differences(stored: &Note, arrival: &Arrival) -> Vec<&'static str> {
    let imported = arrival.last();
    let (own, theirs) = (&stored.attributes, &imported.attributes);
    let is_redated = stored.provenance.as_ref().is_some_and(|it| it.created_at.is_some());
    names_of(&[
        ("project", arrival.states_project && !is_same_project(stored, imported)),
        ("visibility", stored.visibility != imported.visibility),
        ("status", stored.status != imported.status),
        ("superseded_by", stored.superseded_by != imported.superseded_by),
        ("occurred_at", stored.occurred_at != imported.occurred_at && !is_redated),
        ("commit", own.commit != theirs.commit),
        ("conflicts_with", adds_to(&own.conflicts_with, &theirs.conflicts_with)),
        ("distinct_from", adds_to(&own.distinct_from, &theirs.distinct_from)),
    ])
}

/// The fields in which a record says more than another note that has its text.
pub fn additions(stored: &Note, imported: &Note) -> Vec<&'static str> {
    let (own, theirs) = (&stored.attributes, &imported.attributes);
    let lists = own.triggers.lists().into_iter().zip(theirs.triggers.lists());
    let triggers =
        Vec::from_iter(lists.map(|((name, own), (_, theirs))| (name, adds_to(own, theirs))));
    let others = names_of(&[
        ("tags", adds_to(&stored.tags, &imported.tags)),
        ("guard", theirs.triggers.guard && !own.triggers.guard),
        ("files", adds_to(&own.files, &theirs.files)),
        ("pinned", theirs.pinned && !own.pinned),
        ("expires_at", own.expires_at != theirs.expires_at),
        ("conflicts_with", adds_to(&own.conflicts_with, &theirs.conflicts_with)),
        ("distinct_from", adds_to(&own.distinct_from, &theirs.distinct_from)),
    ]);
    [names_of(&triggers), others].concat()
}

fn is_same_project(stored: &Note, imported: &Note) -> bool {
    // An earlier release gave some repositories' projects a shorter name.
    let is_shortened = stored.scope_source == ScopeSource::Repo
        && project_names::resolve(&[stored.project_key()], &imported.project).is_some();
    is_shortened
        || stored.project_key() == imported.project_key()
        || is_same(&stored.project, &imported.project)
}

fn adds_to<T: PartialEq>(stored: &[T], imported: &[T]) -> bool {
    imported.iter().any(|item| !stored.contains(item))
}

fn names_of(fields: &[(&'static str, bool)]) -> Vec<&'static str> {
    fields.iter().filter(|(_, differs)| *differs).map(|(name, _)| *name).collect()
}

/// Adds a further part of a long history. `versions` begins with the one numbered `first`.
pub async fn continue_history(
    tx: &MemberTx,
    id: &NoteId,
    first: i32,
    versions: &[Note],
) -> Outcome<()> {
    let stored = lock(tx, id).await?;
    let Ok(place) = usize::try_from(stored.version - first) else {
        return Err(conflict(id, "lacks the part of its history before this one"));
    };
    let place = place.min(versions.len() - 1);
    let (common, newer) = (&versions[place], &versions[place + 1..]);
    let here = tx.version(id, first + place as i32).await?;
    if here.is_none_or(|it| it.changed_at != common.changed_at) {
        return Err(conflict(id, "has changed here too"));
    }
    // A private draft may go on to be shared, but a part never hides what the team has seen.
    let is_shared = |note: &&Note| note.visibility == Visibility::Team;
    let shared = newer.iter().position(|note| is_shared(&note)).unwrap_or(newer.len());
    newer[..shared].iter().try_for_each(|version| check_visibility(&stored, version))?;
    newer[shared..].iter().try_for_each(|version| check_visibility(&newer[shared], version))?;
    if newer.is_empty() {
        return Ok(());
    }
    check_visibility(&stored, common)?;
    extend(tx, &stored, newer).await
}

async fn extend(tx: &MemberTx, stored: &Note, newer: &[Note]) -> Outcome<()> {
    if newer.iter().any(|version| version.author != stored.author) {
        return Err(conflict(&stored.id, "is another member's here"));
    }
    let here = |version: &Note| Note {
        id: stored.id.clone(),
        import_session: stored.import_session.clone(),
        ..version.clone()
    };
    let mut newer: Vec<_> = newer.iter().map(here).collect();
    number_versions(&mut newer, Some(stored));
    let last = newer[newer.len() - 1].clone();
    tx.extend_history(&newer).await?;
    tx.renew_checks(stored, &last).await
}

/// The stored text may be from before a masking rule that the record has just been through.
fn is_same(stored: &str, imported: &str) -> bool {
    stored == imported || masking::mask(stored).0 == imported
}

fn check_visibility(stored: &Note, imported: &Note) -> Outcome<()> {
    if stored.visibility == imported.visibility {
        return Ok(());
    }
    Err(conflict(&stored.id, &format!("is a {} note here and not there", stored.visibility)))
}

fn conflict(id: &NoteId, cause: &str) -> Failure {
    let advice = "have an agent change it with update_memory";
    Code::Conflict.because(format!("{id} {cause}, so it stays as it is; {advice}"))
}
