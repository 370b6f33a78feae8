//! Forgets many notes in one run, and takes back all that a run has written.

use agent_memory_api::limits::MAX_RECORDS;
use agent_memory_api::tools::{ForgetNotes, Forgotten, SeenNote, UndoRun, Undone};
use serde::{Deserialize, Serialize};

use super::edit::forget_as_seen;
use super::{next_version, revise, sharing};
use crate::domain::failure::{Code, Outcome};
use crate::domain::ids::{self, RunId};
use crate::domain::note::{Change, Note, NoteId, Status, TAKEN_BACK, Visibility};
use crate::service::call::Call;
use crate::service::paging;
use crate::store::MemberTx;

const NOTES_PER_PAGE: usize = 200;

/// An undo goes through a run's notes twice. It first puts back those that were there before, so that
/// none is left with a successor that has been removed.
#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    is_removing: bool,
    after: String,
}

pub async fn forget(
    call: &mut Call,
    ForgetNotes { notes, reason, run }: ForgetNotes,
) -> Outcome<Forgotten> {
    if notes.len() > MAX_RECORDS {
        return Err(Code::LimitExceeded.because(format!("notes: give {MAX_RECORDS} at most")));
    }
    call.run = Some(run.unwrap_or_else(ids::random_run));
    let (tx, mut forgotten, mut failed) = (call.write().await?, Vec::new(), Vec::new());
    tx.lock_notes(notes.iter().map(|note| &note.id)).await?;
    for SeenNote { id, version } in notes {
        match forget_as_seen(call, &tx, &id, Some(version), reason.clone()).await {
            Ok(_) => forgotten.push(id),
            Err(failure) if failure.code == Code::VersionConflict => {
                failed.push(format!("{}: {id} has just been changed, so it stays", failure.code));
            }
            Err(failure) if matches!(failure.code, Code::Forbidden | Code::NotFound) => {
                failed.push(failure.to_string());
            }
            Err(failure) => return Err(failure),
        }
    }
    call.commit(tx, &forgotten).await?;
    Ok(Forgotten { forgotten: forgotten.len(), failed, run: call.run.clone() })
}

pub async fn undo(call: &mut Call, UndoRun { run, cursor, is_a_step }: UndoRun) -> Outcome<Undone> {
    let Cursor { is_removing, after } = paging::read_cursor(cursor.as_deref())?.unwrap_or_default();
    let tx = call.write().await?;
    let mut page = tx.notes_of_run(&run, &call.caller.user, &after, NOTES_PER_PAGE).await?;
    if page.is_empty() && cursor.is_none() {
        let message = format!("no run {:?} of yours has changed a note", run.as_str());
        return Err(Code::NotFound.because(message));
    }
    let next = match page.last() {
        Some((last, _)) if page.len() == NOTES_PER_PAGE => {
            Some(Cursor { is_removing, after: last.to_string() })
        }
        _ if is_removing => None,
        _ => Some(Cursor { is_removing: true, after: String::new() }),
    };
    page.retain(|(_, first)| (*first == 1) == is_removing);
    let ids = Vec::from_iter(page.iter().map(|(id, _)| id.clone()));
    tx.lock_notes(&ids).await?;
    let (mut notes, mut undone) = (tx.notes_among(&ids).await?, Undone::default());
    let (mut affected, mut to_hide) = (Vec::new(), Vec::new());
    for (id, first) in page {
        let Some(note) = notes.remove(&id) else { continue };
        if note.is_taken_back() || note.change_reason == Some(reason_of_undoing(&run)) {
            continue;
        }
        if note.run.as_ref() != Some(&run)
            || is_built_on(&tx, &note, first, (&run, is_a_step)).await?
        {
            undone.kept.push(id);
        } else if is_removing {
            to_hide.push(note);
        } else if put_back(call, &tx, &note, first - 1, (&run, is_a_step)).await? {
            affected.push(id);
        } else {
            undone.kept.push(id);
        }
    }
    (undone.restored, undone.removed) = (affected.len(), to_hide.len());
    affected.extend(to_hide.iter().map(|note| note.id.clone()));
    remove(call, &tx, &to_hide, (&run, is_a_step)).await?;
    call.commit(tx, &affected).await?;
    Ok(Undone { next_cursor: next.map(paging::cursor), ..undone })
}

fn reason_of_undoing(run: &RunId) -> String {
    format!("run {run} was undone")
}

/// Whether someone has built on what the run did to this note, by way of another note.
async fn is_built_on(
    tx: &MemberTx,
    note: &Note,
    first: i32,
    (run, is_a_step): (&RunId, bool),
) -> Outcome<bool> {
    let is_of_the_run = |it: &Note| it.run.as_ref() == Some(run);
    if is_a_step
        && tx.version(&note.id, first - 1).await?.is_none_or(|it| it.status != Status::Active)
    {
        // The undo would retire it, though another note may since have given way to it.
        let began = tx.version(&note.id, first).await?.map(|it| it.changed_at);
        let is_later = |old: &Note| !is_of_the_run(old) && Some(old.changed_at) >= began;
        if tx.superseded_by(&note.id).await?.iter().any(is_later) {
            return Ok(true);
        }
    }
    let Some(id) = note.successor().filter(|_| note.status == Status::Superseded) else {
        return Ok(false);
    };
    let Some(successor) = tx.note(id).await? else { return Ok(false) };
    let was_written_by_it = match is_a_step {
        true => tx.history(id, successor.version, usize::MAX >> 1).await?.iter().any(is_of_the_run),
        false => tx.version(id, 1).await?.as_ref().is_some_and(is_of_the_run),
    };
    let is_undone = successor.change_reason == Some(reason_of_undoing(run));
    Ok(was_written_by_it
        && !is_of_the_run(&successor)
        && !is_undone
        && successor.status != Status::Forgotten)
}

/// The restored version has its own run again, so that earlier runs can be undone in their turn.
/// False means that the note cannot be as it was.
async fn put_back(
    call: &Call,
    tx: &MemberTx,
    note: &Note,
    version: i32,
    (run, is_a_step): (&RunId, bool),
) -> Outcome<bool> {
    let Some(old) = tx.version(&note.id, version).await? else { return Ok(false) };
    let next = next_version(call, tx, note, Change::Restored).await?;
    let earlier_visibility = old.visibility;
    // A note must not be retired again in favour of one that its readers no longer get.
    if let Some(id) = old.successor().filter(|_| is_a_step && old.status == Status::Superseded) {
        let stands = |it: Note| {
            it.status != Status::Forgotten
                && (it.private_to().is_none() || old.private_to().is_some())
        };
        if !tx.note(id).await?.is_some_and(stands) {
            return Ok(false);
        }
    }
    let Note { version, revision, visibility, change, changed_by, changed_at, .. } = next;
    let change_reason = Some(reason_of_undoing(run));
    let mut next = Note {
        version,
        revision,
        visibility,
        change,
        change_reason,
        changed_by,
        changed_at,
        ..old
    };
    // The votes that a text has got since it was confirmed go on counting.
    if next.content == note.content && !note.signals.ratings.is_empty() {
        next.attributes.text_version = note.attributes.text_version;
    }
    if is_a_step && earlier_visibility != visibility {
        match sharing::change_visibility(call, tx, &mut next, earlier_visibility).await {
            Err(failure) if failure.code == Code::Forbidden => return Ok(false),
            outcome => outcome?,
        }
    }
    if (&next.content, next.visibility) != (&note.content, note.visibility) {
        tx.drop_reversals(&note.id).await?;
    }
    revise(tx, note, next).await.map(|_| true)
}

/// Forgets notes and hides them from the team, which may never have been meant to read them.
async fn remove(
    call: &Call,
    tx: &MemberTx,
    notes: &[Note],
    (run, is_a_step): (&RunId, bool),
) -> Outcome<()> {
    let mut hidden = Vec::<&NoteId>::new();
    for note in notes {
        // The team must be able to see the successor of a note that stays retired.
        let stays =
            |old: &Note| old.visibility == Visibility::Team && old.run.as_ref() != Some(run);
        if !tx.superseded_by(&note.id).await?.iter().any(stays) {
            hidden.push(&note.id);
        }
    }
    for note in notes {
        let mut next = next_version(call, tx, note, Change::Forgotten).await?;
        let reason = if is_a_step { reason_of_undoing(run) } else { TAKEN_BACK.into() };
        (next.status, next.change_reason) = (Status::Forgotten, Some(reason));
        if hidden.contains(&&note.id) {
            next.visibility = Visibility::Private;
        }
        tx.append(&next).await?;
    }
    Ok(())
}
