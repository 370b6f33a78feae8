//! Reads and shows what waits for a member.

use std::collections::BTreeMap;

use agent_memory_api::tools::{ConcernItem, ListConcerns};
use agent_memory_api::{Concern, Memory, Passage, ReviewState, Visibility, id};
use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Chosen, Review, Row};
use crate::commands::peek;
use crate::output::render;
use crate::output::terminal::{self, Progress, quoted, word};
use crate::transport::session::Session;

/// Each page costs the server a count of the whole queue, so a longer one is worked off in turns.
const MAX_ITEMS: usize = 1000;

pub async fn read(review: &Review, session: &Session) -> Result<Vec<ConcernItem>> {
    // Every other kind is a verdict.
    let concern = review.kind.as_ref().map(|kind| kind.parse().unwrap_or(Concern::Proposal));
    let mut request = ListConcerns { concern, project: review.within.clone(), cursor: None };
    let (mut items, mut progress) = (Vec::new(), Progress::default());
    loop {
        let page = session.call(request.clone()).await?.result;
        items.extend(page.items.into_iter().filter(|item| admits(review, item)));
        request.cursor = page.next_cursor;
        if request.cursor.is_none() {
            return Ok(items);
        }
        if items.len() >= MAX_ITEMS {
            let message =
                format!("only the first {} are read; narrow it with --kind or --in", items.len());
            progress.aside(|| terminal::complain("warning:", &message));
            return Ok(items);
        }
        progress.show(&format!("{} items read", items.len()));
    }
}

fn admits(review: &Review, item: &ConcernItem) -> bool {
    let run = item.proposal.as_ref().map(|proposal| proposal.run.as_str());
    review.kind.as_ref().is_none_or(|wanted| *wanted == kind(item))
        && review.run.as_deref().is_none_or(|wanted| run == Some(wanted))
}

/// A note's id also stands for its proposal, and for a conflict that it is the other side of.
pub fn among(chosen: &Chosen, items: Vec<ConcernItem>) -> Result<Vec<ConcernItem>> {
    let find = |typed: &String| {
        let notes = items.iter().flat_map(|item| [&item.memory].into_iter().chain(&item.rivals));
        let known =
            items.iter().map(|item| item.id.as_str()).chain(notes.map(|note| note.id.as_str()));
        let id = id::complete(typed, known)?;
        let own = items
            .iter()
            .find(|it| it.id == id)
            .or(items.iter().find(|it| it.memory.id.as_str() == id));
        let turned = |item: &ConcernItem| {
            let memory = item.rivals.iter().find(|rival| rival.id.as_str() == id)?.clone();
            Some(ConcernItem {
                id: id.clone(),
                memory,
                rivals: vec![item.memory.clone()],
                ..item.clone()
            })
        };
        let found = own.cloned().or_else(|| items.iter().find_map(turned));
        found
            .with_context(|| format!("{id:?} is not in the queue for this; `review` lists what is"))
    };
    if chosen.all { Ok(items) } else { chosen.ids.iter().map(find).collect() }
}

/// The older note of each of these conflicts, once.
pub async fn older_sides(items: &[ConcernItem], session: &Session) -> Result<Vec<ConcernItem>> {
    let time = |note: &Memory| (note.occurred_at, note.created_at, note.id.clone());
    let mut older = BTreeMap::new();
    for item in items {
        for id in &item.memory.conflicts {
            // An item shows only its first few rivals.
            let rival = match item.rivals.iter().find(|rival| rival.id == *id) {
                Some(rival) => rival.clone(),
                None => peek(session, id.clone()).await?,
            };
            let mut pair = [item.memory.clone(), rival];
            pair.sort_by_key(time);
            let [memory, newer] = pair;
            // The team would lose its note to one that it cannot read.
            if memory.visibility == Visibility::Team && newer.visibility == Visibility::Private {
                continue;
            }
            older.insert(
                time(&memory),
                ConcernItem { id: memory.id.to_string(), memory, ..item.clone() },
            );
        }
    }
    Ok(older.into_values().collect())
}

/// A proposal's verdict, or else the concern.
fn kind(item: &ConcernItem) -> String {
    item.proposal.as_ref().map_or(item.concern.to_string(), |proposal| proposal.verdict.to_string())
}

/// It has the fields that an operator's list has too.
pub fn as_json(items: &[ConcernItem]) -> Value {
    let entry = |item: &ConcernItem| {
        let (mut entry, note) = (json!(item), &item.memory);
        let shared = json!({ "kind": kind(item), "note": note.id, "content": note.content, "author": note.author, "project": note.project });
        entry
            .as_object_mut()
            .into_iter()
            .zip(shared.as_object().cloned())
            .for_each(|(own, more)| own.extend(more));
        entry
    };
    json!({ "items": Vec::from_iter(items.iter().map(entry)) })
}

pub fn row(item: &ConcernItem) -> Row {
    let proposal = item.proposal.as_ref();
    let detail = match proposal.and_then(|it| it.review.as_ref()) {
        Some(review) if review.state == ReviewState::Queued => {
            format!("your {} is queued", review.action)
        }
        Some(review) if review.state == ReviewState::Failed => {
            format!("failed: {}", review.outcome.as_deref().unwrap_or_default())
        }
        _ => proposal.and_then(|it| it.destination.clone()).unwrap_or(item.reason.clone()),
    };
    let mark = if item.memory.visibility == Visibility::Private { "[private] " } else { "" };
    let text = format!("{mark}{}", item.memory.content);
    Row::new(&item.id, &kind(item), &item.memory.project, &text, &detail)
}

pub fn block(item: &ConcernItem) -> String {
    let mut parts = vec![word(&format!("{}  [{}]  {}", item.id, kind(item), item.reason))];
    parts.extend([&item.memory].into_iter().chain(&item.rivals).map(render::plain_note));
    if let Some(proposal) = &item.proposal {
        parts.extend(proposal.compared_with.as_ref().map(|Passage { section, excerpt }| {
            quoted(
                word(&format!(
                    "compared with {}/{}:{}",
                    section.source, section.path, section.start_line
                )),
                excerpt,
            )
        }));
        parts
            .extend(proposal.destination.as_ref().map(|it| format!("it would go to {}", word(it))));
    }
    parts.join("\n")
}
