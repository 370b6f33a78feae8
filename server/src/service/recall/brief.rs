//! Chooses the notes that an agent is told of when it starts.

use agent_memory_api::project;
use agent_memory_api::tools::RecallForBrief;

use crate::domain::failure::Outcome;
use crate::domain::note::Note;
use crate::domain::project_names::GENERAL;
use crate::domain::summary::Summary;
use crate::store::MemberTx;
use crate::store::filter::{Filter, SummaryFilter};

const PINNED: usize = 60;
const ON_CHANGED_FILES: usize = 6;
const USEFUL: usize = 4;
/// The newest notes fill the brief up to this many that are not pinned.
const OTHERS: usize = 8;
const SESSIONS: usize = 3;

pub struct Found {
    /// The pinned ones, those on the changed files, the most useful and the newest, in that order.
    pub notes: Vec<Note>,
    pub total: i64,
    pub total_pinned: i64,
}

pub async fn find(tx: &MemberTx, project: &str, request: &RecallForBrief) -> Outcome<Found> {
    let projects = Some(vec![project::key(project), GENERAL.into()]);
    let rules = Filter { projects, pinned: Some(true), ..Filter::active() };
    let entries = tx.entries(&rules, 10 * PINNED).await?;
    let total_pinned = entries.len() as i64;
    let mut notes = super::load(tx, entries.iter()).await?;
    notes.sort_by_key(|note| (note.project == GENERAL, note.created_at));
    notes.truncate(PINNED);
    if request.pinned {
        return Ok(Found { notes, total: total_pinned, total_pinned });
    }

    let pinned = notes.len();
    let unpinned = Filter { pinned: Some(false), ..Filter::chosen_in(project) };
    let (on_files, used, newest, total) = tokio::try_join!(
        tx.notes_about(&request.files, &request.names, &unpinned, ON_CHANGED_FILES),
        tx.most_used(&unpinned, 4 * USEFUL),
        tx.newest(&unpinned, None, OTHERS),
        tx.count_standing(project),
    )?;
    let mut useful = tx.versions(&Vec::from_iter(used.iter().map(|(id, it)| (id, *it)))).await?;
    let votes = |note: &Note| {
        let ratings = note.signals.ratings;
        ratings.helpful.unwrap_or(0) - ratings.irrelevant.unwrap_or(0)
    };
    // A note in doubt is often read only to be checked.
    useful.retain(|note| note.signals.doubt().is_none() && votes(note) >= 0);
    useful.sort_by_key(|note| -votes(note));
    useful.truncate(USEFUL);

    let wanted = pinned + OTHERS.max(on_files.len() + useful.len() + 2);
    for note in on_files.into_iter().chain(useful).chain(newest) {
        if notes.len() < wanted && notes.iter().all(|other| other.id != note.id) {
            notes.push(note);
        }
    }
    let from_elsewhere =
        notes.iter().filter(|it| it.project_key() != project::key(project)).count();
    Ok(Found { total: total + from_elsewhere as i64, notes, total_pinned })
}

/// The project's latest summaries, and those of their notes that speak of code.
pub async fn sessions(tx: &MemberTx, project: &str) -> Outcome<(Vec<Summary>, Vec<Note>)> {
    let filter = SummaryFilter { project: Some(project.into()), ..SummaryFilter::default() };
    let mut summaries = tx.newest_summaries(&filter, None, 3 * SESSIONS).await?;
    // The summary of a single note only repeats it.
    summaries.retain(|summary| summary.notes.len() > 1);
    summaries.truncate(SESSIONS);
    let ids: Vec<_> = summaries.iter().flat_map(|summary| summary.notes.clone()).collect();
    if ids.is_empty() {
        return Ok(Default::default());
    }
    let mut found = tx.notes_among(&ids).await?;
    let notes = ids.iter().filter_map(|id| found.remove(id));
    Ok((summaries, notes.filter(|note| !note.claim().is_empty()).collect()))
}
