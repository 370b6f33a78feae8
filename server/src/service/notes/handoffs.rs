//! A branch's latest handoff supersedes the one before. The team has one, and each member a private one.

use jiff::Timestamp;

use crate::domain::failure::Outcome;
use crate::domain::note::{Note, NoteId};
use crate::store::MemberTx;

/// Locks the branch of a note that is a handoff, and gives the ids of those that it replaces, if it
/// counts as written at that time.
pub async fn replaced_by(
    tx: &MemberTx,
    note: &Note,
    written_at: Timestamp,
) -> Outcome<Vec<NoteId>> {
    let Some(branch) = note.handoff_branch() else { return Ok(Vec::new()) };
    tx.lock_branch(&note.project_key(), branch).await?;
    let mut earlier = tx.handoffs(&note.project_key(), branch).await?;
    earlier.retain(|it| {
        it.visibility == note.visibility
            && it.id != note.id
            && it.attributes.asserted_at <= written_at
    });
    Ok(earlier.into_iter().map(|it| it.id).collect())
}
