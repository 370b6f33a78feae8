//! Takes back the wording that a decision has given its note, when the decision fails or is undone.

use anyhow::Result;

use crate::domain::decision::Decision;
use crate::domain::note::{Change, Note, Visibility};
use crate::service::call::CuratorCall;
use crate::service::notes;
use crate::store::CuratorTx;

/// Gives a note the text that it had before a decision reworded it, unless it has changed since. If
/// it then says what was judged, this gives its version.
pub(super) async fn take_back(
    call: &CuratorCall,
    tx: &CuratorTx,
    decision: &Decision,
) -> Result<Option<i32>> {
    let id = &decision.note;
    let note = tx.lock_note(id).await?.filter(|note| note.visibility == Visibility::Team);
    let Some((note, decided)) = note.zip(tx.version(id, decision.version).await?) else {
        return Ok(None);
    };
    let is_reworded = decided.change == Change::Edited
        && decided.change_reason == Some(notes::reason_of(&decision.id));
    let before = if is_reworded {
        tx.version(id, decided.version - 1).await?
    } else {
        Some(decided.clone())
    };
    let Some(before) = before else { return Ok(None) };
    if note.content == before.content {
        return Ok(Some(note.version));
    }
    if note.content != decided.content {
        return Ok(None);
    }
    let put_back = |next: &mut Note| {
        next.content = before.content;
        next.attributes.text_version = before.attributes.text_version;
        if note.attributes == decided.attributes {
            next.attributes = before.attributes;
        }
    };
    notes::amend(call, tx, &note, (Change::Restored, &decision.id), put_back).await?;
    Ok(Some(note.version + 1))
}
