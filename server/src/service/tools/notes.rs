//! `add_memory`, `update_memory`, `forget_memory`, `rate_memory` and `get_memory`.

use agent_memory_api::Relation;
use agent_memory_api::id::ReadableId;
use agent_memory_api::tools::{
    AddMemory, Added, Changed, CompleteId, Completions, ForgetMemory, GetMemory, RateMemory,
    Related, RelatedItem, Shown, ShownNote, UpdateMemory,
};

use super::views;
use crate::domain::failure::Outcome;
use crate::service::call::Call;
use crate::service::reading::{self, MAX_HISTORY, Relative, WholeNote};
use crate::service::{notes, paging};

const MAX_RELATED: usize = 100;

pub async fn add(call: &mut Call, request: AddMemory) -> Outcome<Added> {
    let added = notes::add(call, request).await?;
    call.session_added_to = (!added.is_duplicate).then(|| added.note.session_id.clone());
    let advice = format!(
        "Answer for all of these in one call of update_memory with id {}. List under supersedes those \
         that this note replaces, under conflicts_with those of which you cannot tell which is \
         right, and under distinct_from those that are true too.",
        added.note.id
    );
    Ok(Added {
        advice: (!added.similar.is_empty()).then_some(advice),
        memory: views::whole(&added.note),
        duplicate: added.is_duplicate,
        changed: added.changed,
        replaced_handoffs: added.replaced_handoffs,
        similar: added.similar.iter().map(|note| views::listed(note, 0)).collect(),
    })
}

pub async fn update(call: &mut Call, UpdateMemory { id, edit }: UpdateMemory) -> Outcome<Changed> {
    let (note, changed) = notes::update(call, &id, edit).await?;
    Ok(Changed { memory: views::whole(&note), changed })
}

pub async fn forget(call: &mut Call, request: ForgetMemory) -> Outcome<Changed> {
    Ok(Changed { memory: views::whole(&notes::forget(call, request).await?), changed: Vec::new() })
}

pub async fn rate(call: &Call, request: RateMemory) -> Outcome<Changed> {
    Ok(Changed { memory: views::whole(&notes::rate(call, request).await?), changed: Vec::new() })
}

pub async fn get(call: &Call, GetMemory { id, version }: GetMemory) -> Outcome<Shown> {
    Ok(match id {
        ReadableId::Note(id) => Shown::Note(shown(reading::note(call, id, version).await?).into()),
        ReadableId::Summary(id) => {
            let summary = reading::summary(call, &id, version).await?;
            Shown::Summary { summary: views::summary(&summary).into() }
        }
    })
}

pub async fn complete_id(call: &Call, CompleteId { prefix }: CompleteId) -> Outcome<Completions> {
    let tx = call.read().await?;
    let ids = tx.ids_beginning(&prefix).await?;
    call.commit(tx, &[]).await.map(|()| Completions { ids })
}

fn shown(WholeNote { note, history, related, own_rating }: WholeNote) -> ShownNote {
    // The oldest versions are the ones to leave out if not all fit.
    let entry_at = |place| views::history_entry(&history[place], history.get(place + 1));
    let mut history = paging::page((0..history.len()).map(entry_at), MAX_HISTORY);
    history.reverse();
    let related = paging::page(related.into_iter().map(entry), MAX_RELATED);
    ShownNote {
        memory: views::whole(&note),
        history,
        related,
        concerns: views::concerns(&note),
        own_rating,
    }
}

fn entry((relation, relative): (Relation, Relative)) -> Related {
    let listed = |note| RelatedItem::Note(views::listed(&note, 0).into());
    let (item, identifiers) = match relative {
        Relative::Note(note) => (listed(note), None),
        Relative::Namesake(note, names) => (listed(note), Some(names)),
        Relative::Section(section) => (RelatedItem::Passage(views::opening(&section).into()), None),
        Relative::Summary(summary) => (RelatedItem::Summary(views::summary(&summary).into()), None),
    };
    Related { item, relation, identifiers }
}
