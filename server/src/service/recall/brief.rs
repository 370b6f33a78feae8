//! Chooses the notes that an agent is told of when it starts.

use std::collections::HashSet;

use agent_memory_api::project;
use agent_memory_api::tools::RecallForBrief;

use crate::domain::failure::Outcome;
use crate::domain::note::Note;
use crate::domain::project_names::GENERAL;
use crate::domain::summary::Summary;
use crate::domain::triggers::everyday_tasks;
use crate::store::MemberTx;
use crate::store::filter::{Filter, SummaryFilter};

const PINNED: usize = 60;
const ON_CHANGED_FILES: usize = 6;
const USEFUL: usize = 4;
const EVERYDAY: usize = 10;
/// No brief could hold more notes than this, however short they are.
const MAX_NOTES: usize = 120;
/// Where there are more without triggers, a brief has only this many of the newest.
const NEWEST: usize = 8;
const SESSIONS: usize = 3;

#[derive(Default)]
pub struct Found {
    /// The pinned ones, those on the changed files, the most useful and those for everyday tasks.
    pub notes: Vec<Note>,
    pub handoffs: Vec<Note>,
    /// The rest, the newest first. Of too many, it has only some that have no triggers.
    pub others: Vec<Note>,
    pub has_all_without_triggers: bool,
    pub total: i64,
    pub total_pinned: i64,
}

pub async fn find(tx: &MemberTx, project: &str, request: &RecallForBrief) -> Outcome<Found> {
    let projects = Some(vec![project::key(project), GENERAL.into()]);
    let rules = Filter { projects, pinned: Some(true), handoff: Some(false), ..Filter::active() };
    let entries = tx.entries(&rules, 10 * PINNED).await?;
    let total_pinned = entries.len() as i64;
    let mut notes = super::load(tx, entries.iter()).await?;
    notes.sort_by_key(|note| (note.project == GENERAL, note.created_at));
    notes.truncate(PINNED);
    if request.pinned {
        return Ok(Found { notes, total: total_pinned, total_pinned, ..Found::default() });
    }

    let all = Filter::chosen_in(project);
    let unpinned = Filter { pinned: Some(false), handoff: Some(false), ..all.clone() };
    let key = project::key(project);
    let (on_files, used, mut tasks, extent, all_handoffs) = tokio::try_join!(
        tx.notes_about(&request.files, &request.names, &unpinned, ON_CHANGED_FILES),
        tx.most_used(&unpinned, 4 * USEFUL),
        tx.tasks_of_notes(&key),
        tx.extent(&all),
        tx.count_handoffs(&key),
    )?;
    let mut handoffs = match &request.branch {
        Some(branch) if all_handoffs > 0 => tx.handoffs(&key, branch).await?,
        _ => Vec::new(),
    };
    // An import or a restored version can leave more than one of a kind.
    let mut kinds = HashSet::new();
    handoffs.retain(|note| !note.attributes.is_expired() && kinds.insert(note.visibility));
    let mut useful = tx.versions(&used).await?;
    let votes = |note: &Note| {
        let ratings = note.signals.ratings;
        ratings.helpful.unwrap_or(0) - ratings.irrelevant.unwrap_or(0)
    };
    // A note in doubt is often read only to be checked.
    useful.retain(|note| note.signals.doubt().is_none() && votes(note) >= 0);
    useful.sort_by_key(|note| -votes(note));
    useful.truncate(USEFUL);

    tasks.retain(|(.., when)| everyday_tasks(when) > 0);
    tasks.sort_by_cached_key(|(.., when)| std::cmp::Reverse(everyday_tasks(when)));
    tasks.truncate(EVERYDAY);
    let everyday =
        tx.versions(&Vec::from_iter(tasks.into_iter().map(|(id, it, _)| (id, it)))).await?;

    for note in on_files.into_iter().chain(useful).chain(everyday) {
        if notes.iter().all(|other| other.id != note.id) {
            notes.push(note);
        }
    }

    let total = (extent.all * extent.share).round() as i64 - all_handoffs;
    let has_triggers = if total as usize > MAX_NOTES { Some(false) } else { None };
    let candidates = Filter { has_triggers, ..unpinned };
    let has_all_without_triggers =
        has_triggers.is_none() || tx.entries(&candidates, MAX_NOTES + 1).await?.len() <= MAX_NOTES;
    let limit = if has_all_without_triggers { MAX_NOTES } else { NEWEST };
    let mut others = tx.newest(&candidates, None, limit).await?;
    others.retain(|note| notes.iter().all(|other| other.id != note.id));
    let from_elsewhere = notes.iter().filter(|it| it.project_key() != key).count();
    Ok(Found {
        total: total + from_elsewhere as i64,
        notes,
        handoffs,
        others,
        has_all_without_triggers,
        total_pinned,
    })
}

/// The project's latest written summaries, and those of their notes that speak of code.
pub async fn sessions(tx: &MemberTx, project: &str) -> Outcome<(Vec<Summary>, Vec<Note>)> {
    let filter = SummaryFilter { project: Some(project.into()), ..SummaryFilter::default() };
    let mut summaries = tx.newest_summaries(&filter, None, 3 * SESSIONS).await?;
    // An extractive summary, or that of a single note, only repeats notes.
    summaries.retain(|summary| summary.model.is_some() && summary.notes.len() > 1);
    summaries.truncate(SESSIONS);
    let ids: Vec<_> = summaries.iter().flat_map(|summary| summary.notes.clone()).collect();
    if ids.is_empty() {
        return Ok(Default::default());
    }
    let mut found = tx.notes_among(&ids).await?;
    let notes = ids.iter().filter_map(|id| found.remove(id));
    Ok((summaries, notes.filter(|note| !note.claim().is_empty()).collect()))
}
