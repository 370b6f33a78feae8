//! Records what a member says of two notes: that they conflict, or that both are true.

use super::{lock, next_version, revise};
use crate::domain::attributes::Pairing;
use crate::domain::failure::{Code, Outcome};
use crate::domain::note::{Change, Note, NoteId, Status, Visibility};
use crate::service::call::Call;
use crate::store::MemberTx;

/// Changes `note`, which is yet to be stored, and adds a version to the other notes if need be.
pub async fn set_all(
    call: &Call,
    tx: &MemberTx,
    note: &mut Note,
    conflicts_with: &[NoteId],
    distinct_from: &[NoteId],
) -> Outcome<()> {
    if let Some(id) = conflicts_with.iter().find(|id| distinct_from.contains(id)) {
        let message = format!("{id} is under both conflicts_with and distinct_from; choose one");
        return Err(Code::InvalidArgument.because(message));
    }
    for (others, pairing) in
        [(conflicts_with, Pairing::Conflict), (distinct_from, Pairing::Distinct)]
    {
        for other in others {
            set(call, tx, note, other, pairing).await?;
        }
    }
    Ok(())
}

async fn set(
    call: &Call,
    tx: &MemberTx,
    note: &mut Note,
    other: &NoteId,
    pairing: Pairing,
) -> Outcome<()> {
    if *other == note.id {
        return Err(Code::InvalidArgument.because(format!("{other} is this note; name another")));
    }
    let other = lock(tx, other).await?;
    if pairing == Pairing::Conflict && other.status != Status::Active {
        let (id, status) = (&other.id, other.status);
        return Err(Code::Conflict.because(format!("{id} is already {status}; nothing conflicts")));
    }
    // A team note must not name a private one.
    let is_on_other =
        (note.visibility, other.visibility) == (Visibility::Team, Visibility::Private);
    note.attributes.set_pairing(&other.id, Some(pairing).filter(|_| !is_on_other))?;

    let mut attributes = other.attributes.clone();
    let is_overruled = pairing == Pairing::Conflict && attributes.distinct_from.contains(&note.id);
    if is_on_other || is_overruled {
        attributes.set_pairing(&note.id, Some(pairing).filter(|_| is_on_other))?;
    }
    if attributes != other.attributes {
        let next = Note { attributes, ..next_version(call, tx, &other, Change::Edited).await? };
        revise(tx, &other, next).await?;
    }
    Ok(())
}
