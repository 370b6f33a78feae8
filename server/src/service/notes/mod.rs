//! Writing notes: the rules for duplicates, versions, supersession, visibility and scope.

mod add;
mod edit;
mod export;
pub mod from_git;
mod handoffs;
mod import;
mod pairs;
mod record;
pub mod runs;
pub mod scope;
mod sharing;

use agent_memory_api::limits::MAX_TAGS;

pub use self::add::add;
pub use self::edit::{forget, rate, update};
pub use self::export::export;
pub use self::import::import;
use crate::domain::failure::{Code, Failure, Notice, Outcome};
use crate::domain::ids::{DecisionId, Successor};
use crate::domain::note::{
    Change, Note, NoteId, Provenance, SHARED_ON_PURPOSE, Status, Visibility,
};
use crate::domain::text::terms::tag_term;
use crate::domain::{archive, git_rules, triggers};
use crate::service::call::Call;
use crate::service::call::CuratorCall;
use crate::service::embedding::InFlight;
use crate::service::recall::similar::Similar;
use crate::store::corpus::Index;
use crate::store::{CuratorTx, Editor, MemberTx, Tx};

/// Says the same whether the note is absent, a colleague's private one, or another tenant's.
pub fn not_found(id: &NoteId) -> Failure {
    Code::NotFound.because(format!("there is no note {:?}; a search gives the ids", id.as_str()))
}

async fn lock(tx: &MemberTx, id: &NoteId) -> Outcome<Note> {
    tx.lock_note(id).await?.ok_or_else(|| not_found(id))
}

/// Locks a note, and fails unless it is at the version that the caller has seen.
async fn lock_as_seen(tx: &MemberTx, id: &NoteId, expected: Option<i32>) -> Outcome<Note> {
    let note = lock(tx, id).await?;
    let Note { version, changed_by, .. } = &note;
    match expected {
        Some(expected) if expected != *version => Err(Code::VersionConflict.because(format!(
            "{id} is at version {version} (by {changed_by}), not {expected}; read it with \
             get_memory and try again"
        ))),
        _ => Ok(note),
    }
}

/// Locks the notes that a call may change. It fails if one that a person has seen is no longer so.
pub async fn lock_all<'a>(
    call: &'a Call,
    tx: &MemberTx,
    ids: impl IntoIterator<Item = &'a NoteId>,
) -> Outcome<()> {
    let mut all = Vec::from_iter(ids);
    all.extend(call.seen.iter().map(|it| &it.id));
    tx.lock_notes(all).await?;
    for seen in &call.seen {
        lock_as_seen(tx, &seen.id, Some(seen.version)).await?;
    }
    Ok(())
}

/// A copy of `note` to change and append.
async fn next_version<A: Editor>(
    call: &Call<A>,
    tx: &Tx<A>,
    note: &Note,
    change: Change,
) -> Outcome<Note> {
    Ok(Note {
        version: note.version + 1,
        change,
        change_reason: None,
        run: call.run.clone(),
        changed_by: call.caller.user.clone(),
        changed_at: tx.now().await?.max(note.changed_at),
        provenance: note
            .provenance
            .clone()
            .map(|claims| Provenance { changed_by: Some(call.caller.user.clone()), ..claims }),
        ..note.clone()
    })
}

/// Appends a member's or a reviewer's version.
async fn revise(tx: &Tx<impl Editor>, previous: &Note, next: Note) -> Outcome<Note> {
    git_rules::check_change(previous, &next)?;
    append(tx, previous, next).await
}

/// Appends `next`, with new search entries if those of `previous` no longer stand for it.
async fn append(tx: &Tx<impl Editor>, previous: &Note, mut next: Note) -> Outcome<Note> {
    if !next.is_indexed_like(previous) {
        next.revision = next.version;
    }
    tx.append(&next).await?;
    tx.renew_checks(previous, &next).await?;
    Ok(next)
}

/// Makes a note of an entry of the archive, which is locked.
async fn adopt(call: &Call, tx: &MemberTx, entry: &Note, reason: &str) -> Outcome<()> {
    if entry.attributes.archived {
        let mut note = next_version(call, tx, entry, Change::Edited).await?;
        (note.attributes.archived, note.change_reason) = (false, Some(reason.into()));
        revise(tx, entry, note).await?;
    }
    Ok(())
}

/// Adds a version on behalf of a decision, whose id goes into the history. `note` is locked.
pub async fn amend(
    call: &CuratorCall,
    tx: &CuratorTx,
    note: &Note,
    (change, decision): (Change, &DecisionId),
    edit: impl FnOnce(&mut Note),
) -> Outcome<()> {
    let mut next = next_version(call, tx, note, change).await?;
    next.change_reason = Some(reason_of(decision));
    edit(&mut next);
    if change == Change::Confirmed {
        next.attributes.text_version = next.version;
    }
    if next.content != note.content {
        if change != Change::Restored {
            next.start_new_text();
            next.attributes.assert(next.changed_at, None)?;
        }
        tx.drop_reversals(&note.id).await?;
    }
    archive::adopt_if_edited(&mut next, note);
    revise(tx, note, next).await.map(drop)
}

pub fn reason_of(decision: &DecisionId) -> String {
    format!("decision {decision}")
}

/// Stores the vectors and the reversals of a revision that has been committed, and gives the similar
/// notes. No transaction is open while the model works. If anything fails, the revision stays in the
/// backlog for the worker, and the call only gets a warning.
async fn add_vectors(
    call: &mut Call,
    note: &Note,
    request: InFlight,
    search: Similar,
) -> Vec<Note> {
    let reply = request.finish().await;
    let stored = async {
        // A crash that loses this commit brings the backlog's row back, so it need not be durable.
        let tx = call.read().await?;
        let vectors = match reply.check(&tx.model) {
            Ok(vectors) => vectors,
            Err(reason) => {
                tx.leave_vectors_to_worker();
                return tx.commit().await.map(|()| Err(reason));
            }
        };
        tx.keep_fingerprint(&vectors.model).await?;
        tx.store_passages(Index::Notes, (note.id.as_str(), note.revision), &vectors.passages)
            .await?;
        let similar =
            search.pair(&tx, note, &vectors.passages[0].vector, vectors.calibration).await?;
        tx.commit().await.map(|()| Ok(similar))
    };
    let (notice, reason) = match stored.await {
        Ok(Ok(similar)) => return similar,
        Ok(Err(reason)) => (reason.notice_or(Notice::EmbeddingPending), reason.to_string()),
        Err(failure) => (Notice::EmbeddingPending, failure.message),
    };
    let message = format!("saved, and found by keyword only until its vectors are made: {reason}");
    call.warnings.add(notice, message);
    Vec::new()
}

/// Those of the notes to be superseded that the caller can see, in the order given. Their successor
/// has one audience, so they must have one too.
async fn predecessors(tx: &MemberTx, ids: &[NoteId]) -> Outcome<Vec<Note>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let mut found = tx.notes_among(ids).await?;
    let notes = Vec::from_iter(ids.iter().filter_map(|id| found.remove(id)));
    let with = |visibility| notes.iter().find(|note| note.visibility == visibility);
    if let Some((private, team)) = with(Visibility::Private).zip(with(Visibility::Team)) {
        return Err(Code::InvalidArgument.because(format!(
            "supersedes: {} is private and {} is a team note; give notes of one visibility",
            private.id, team.id
        )));
    }
    Ok(notes)
}

/// Retires the note `old` in favour of `successor`. False means that this had been done already.
async fn supersede(
    call: &mut Call,
    tx: &MemberTx,
    old: &NoteId,
    successor: &Note,
) -> Outcome<bool> {
    if *old == successor.id {
        return Err(
            Code::InvalidArgument.because(format!("supersedes: {old} cannot supersede itself"))
        );
    }
    let old = lock(tx, old).await?;
    if old.status == Status::Superseded && old.successor() == Some(&successor.id) {
        return Ok(false);
    }
    if successor.visibility == Visibility::Private && old.visibility == Visibility::Team {
        return Err(Code::Forbidden.because(format!(
            "a private note cannot supersede the team note {}; make the new note a team note",
            old.id
        )));
    }
    for note in [&old, successor] {
        if note.status != Status::Active {
            let (id, status) = (&note.id, note.status);
            let advice = match note.successor() {
                Some(newer) => format!(" by {newer}; use that note instead"),
                None => "; restore it first, or leave `supersedes` out".into(),
            };
            return Err(Code::Conflict.because(format!("{id} is already {status}{advice}")));
        }
    }
    let mut retired = next_version(call, tx, &old, Change::Superseded).await?;
    retired.status = Status::Superseded;
    retired.superseded_by = Some(Successor::Note(successor.id.clone()));
    git_rules::check_change(&old, &retired)?;
    if !successor.visibility.may_draw_on(old.visibility) {
        retired.change_reason = Some(SHARED_ON_PURPOSE.into());
    }
    if triggers::ends_guard(&old.attributes.triggers, &successor.attributes.triggers) {
        let message = format!(
            "the guard of {} has ended; if it should still stop anything, give {} a guard with those patterns",
            old.id, successor.id
        );
        call.warnings.add(Notice::GuardEnded, message);
    }
    tx.append(&retired).await
}

/// The tags in order, each once whatever its letter case.
pub fn distinct_tags(tags: impl IntoIterator<Item = String>) -> Outcome<Vec<String>> {
    let mut distinct: Vec<String> = Vec::new();
    for tag in tags {
        if !distinct.iter().any(|known| tag_term(known) == tag_term(&tag)) {
            distinct.push(tag);
        }
    }
    if distinct.len() > MAX_TAGS {
        let message = format!(
            "tags: the note would have more than {MAX_TAGS}; remove some with update_memory"
        );
        return Err(Code::LimitExceeded.because(message));
    }
    Ok(distinct)
}
