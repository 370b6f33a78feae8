//! `recall_for_triggers`, from which the hooks make their copy.

use agent_memory_api::tools::{Claimed, RecallForTriggers, TriggeredNotes};
use agent_memory_api::{Triggers, project};
use agent_memory_triggers::quotes;
use sha2::{Digest, Sha256};

use super::{claims, views};
use crate::domain::failure::Outcome;
use crate::domain::note::{Note, NoteId};
use crate::domain::project_names::GENERAL;
use crate::service::call::Call;
use crate::service::paging;

const NOTES_PER_PAGE: usize = 250;
/// A note is searched for quoted errors up to here.
const MAX_TEXT_BYTES: usize = 8000;

pub async fn recall(call: &Call, request: RecallForTriggers) -> Outcome<TriggeredNotes> {
    let (after,): (String,) = paging::read_cursor(request.cursor.as_deref())?.unwrap_or_default();
    let tx = call.read().await?;
    let project = claims::project_at(&tx, &request.workplace).await?;
    let mut keys = vec![project::key(&project), GENERAL.into()];
    keys.dedup();
    let (state, is_read_only) = (tx.state_of_projects(&keys).await?, call.caller.is_read_only());
    let erased_at = call.backend.store.erased_at();
    let stamp =
        hex::encode(Sha256::digest(format!("{project} {erased_at:?} {is_read_only} {state}")));

    let is_current = request.stamp.as_ref() == Some(&stamp);
    let mut listed = if is_current { Vec::new() } else { tx.notes_for_triggers(&keys).await? };
    listed.retain(|(id, _)| id.as_str() > after.as_str());
    let (page, rest) = listed.split_at(listed.len().min(NOTES_PER_PAGE));
    let next_cursor = rest.first().and(page.last()).map(|(id, _)| paging::cursor([id]));
    let notes = tx.versions(page).await?;
    let results = Vec::from_iter(notes.iter().filter_map(|note| for_the_copy(note, &keys[0])));
    let ids: Vec<NoteId> = results.iter().map(|it| it.memory.id.clone()).collect();
    call.commit(tx, &ids).await?;
    Ok(TriggeredNotes { project, stamp, is_read_only, results, next_cursor })
}

/// None for a note that no command, file or output can match.
fn for_the_copy(note: &Note, project_key: &str) -> Option<Claimed> {
    if note.attributes.handoff {
        return None;
    }
    let mut memory = views::listed(note, 0);
    let text = note.content.as_str();
    memory.content = text[..text.floor_char_boundary(MAX_TEXT_BYTES)].into();
    memory.truncated = text.len() > MAX_TEXT_BYTES;
    memory.triggers = Triggers { when: Vec::new(), ..memory.triggers };
    if memory.triggers.is_empty() && !quotes::may_quote_an_error(&memory.content) {
        return None;
    }
    Some(Claimed { memory, code: views::code_claim(note, project_key) })
}
