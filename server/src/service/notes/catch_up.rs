//! Brings a note that was imported before up to date with a later record of it.

use super::record::number_versions;
use super::{lock, next_version, revise};
use crate::domain::failure::{Code, Failure, Outcome};
use crate::domain::note::{Change, Note, NoteId, Status, Visibility};
use crate::domain::text::masking;
use crate::service::call::Call;
use crate::store::MemberTx;

/// True if the record has nothing that the stored note lacks. False means that it may have.
pub fn is_current(stored: &Note, versions: &[Note]) -> bool {
    let last = &versions[versions.len() - 1];
    stored.changed_at == last.changed_at && says_the_same(stored, last)
}

/// Adds the versions that the note has gained elsewhere, or the edit that someone has made in the
/// file. Says whether it added any.
pub async fn catch_up(call: &Call, tx: &MemberTx, id: &NoteId, versions: &[Note]) -> Outcome<bool> {
    let (stored, last) = (lock(tx, id).await?, &versions[versions.len() - 1]);
    if let Some(version) = tx.first_version_at(id, last.changed_at).await? {
        let since = tx.history(id, stored.version, (stored.version - version + 1) as usize).await?;
        if since.iter().any(|note| says_the_same(note, last)) {
            return Ok(false);
        }
        if stored.changed_at != last.changed_at || stored.status == Status::Forgotten {
            return Err(conflict(id, "was edited in this file, and has changed here too"));
        }
        check_visibility(&stored, last)?;
        let mut next = next_version(call, tx, &stored, Change::Edited).await?;
        (next.content, next.tags) = (last.content.clone(), last.tags.clone());
        next.attributes.assert(next.changed_at, None)?;
        return revise(tx, &stored, next).await.map(|_| true);
    }
    let common = versions.iter().rposition(|version| version.changed_at == stored.changed_at);
    let newer = &versions[common.ok_or_else(|| conflict(id, "has changed here too"))? + 1..];
    newer.iter().try_for_each(|version| check_visibility(&stored, version))?;
    extend(tx, &stored, newer).await.map(|()| true)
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
    let twin = tx.version(id, first + place as i32).await?;
    if twin.is_none_or(|twin| twin.changed_at != common.changed_at) {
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
    let here = |version: &Note| Note { id: stored.id.clone(), ..version.clone() };
    let mut newer: Vec<_> = newer.iter().map(here).collect();
    number_versions(&mut newer, stored.version + 1);
    let last = newer[newer.len() - 1].clone();
    if stored.visibility != last.visibility {
        tx.reveal(&stored.id).await?;
    }
    tx.extend_history(newer).await?;
    tx.renew_checks(stored, &last).await
}

/// The stored text may be from before a masking rule that the record has just been through.
fn says_the_same(stored: &Note, imported: &Note) -> bool {
    let is_same = |stored: &str, new: &str| stored == new || masking::mask(stored).0 == new;
    is_same(stored.content.as_str(), imported.content.as_str())
        && stored.tags.len() == imported.tags.len()
        && stored.tags.iter().zip(&imported.tags).all(|(stored, new)| is_same(stored, new))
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
