//! `recall_for_brief`, `recall_for_file` and `list_claims`.

use agent_memory_api::project;
use agent_memory_api::tools::{
    Brief, Claimed, Claims, ListClaims, Page, RecallForBrief, RecallForFile, Workplace,
};

use super::views;
use crate::domain::attributes::repository_path;
use crate::domain::failure::Outcome;
use crate::domain::note::Note;
use crate::domain::project_names::GENERAL;
use crate::service::call::Call;
use crate::service::notes::scope::{self, Location};
use crate::service::paging;
use crate::service::recall::brief;
use crate::store::MemberTx;
use crate::store::filter::Filter;
use crate::store::notes::Bookmark;

const CANDIDATES_OF_A_FILE: usize = 30;
const NOTES_PER_PAGE: usize = 500;

pub async fn for_brief(call: &Call, request: RecallForBrief) -> Outcome<Brief> {
    let tx = call.read().await?;
    let project = project_at(&tx, &request.workplace).await?;
    let brief::Found { notes, total, total_pinned } = brief::find(&tx, &project, &request).await?;
    let contradicted = tx.count_contradicted(&call.caller.user).await?;
    let (summaries, summarised) = match request.pinned {
        true => Default::default(),
        false => brief::sessions(&tx, &project).await?,
    };
    let summaries = summaries.iter().map(views::summary).collect();
    let summarised = claimed(&summarised, &project);
    let notes = commit(call, tx, claimed(&notes, &project)).await?;
    Ok(Brief { project, notes, total, total_pinned, contradicted, summaries, summarised })
}

pub async fn for_file(call: &Call, request: RecallForFile) -> Outcome<Page<Claimed>> {
    let (file, tx) = (repository_path("file", &request.file)?, call.read().await?);
    let project = project_at(&tx, &request.workplace).await?;
    let filter = Filter::chosen_in(&project);
    let notes = tx.notes_about(&[file], &request.names, &filter, CANDIDATES_OF_A_FILE).await?;
    Ok(Page { results: commit(call, tx, claimed(&notes, &project)).await?, next_cursor: None })
}

pub async fn list(call: &mut Call, request: ListClaims) -> Outcome<Claims> {
    let (tx, after) = (call.read().await?, paging::read_cursor(request.cursor.as_deref())?);
    let project = match scope::name_for_filter(call, &tx, request.project.as_deref()).await? {
        Some(project) => project,
        None => project_at(&tx, &request.workplace).await?,
    };
    tx.keep_to_index_order().await?;
    let notes = tx.newest(&Filter::chosen_in(&project), after.as_ref(), NOTES_PER_PAGE + 1).await?;
    let mut results = claimed(&notes[..notes.len().min(NOTES_PER_PAGE)], &project);
    let (shown, rest) = notes.split_at(results.len());
    let next_cursor =
        shown.last().filter(|_| !rest.is_empty()).map(Bookmark::at).map(paging::cursor);
    let mut shown = shown.iter();
    results.retain(|it| !shown.next().is_some_and(Note::is_a_commit_message) && it.code.is_some());
    Ok(Claims { project, results: commit(call, tx, results).await?, next_cursor })
}

async fn project_at(
    tx: &MemberTx,
    Workplace { path, repo, remotes }: &Workplace,
) -> Outcome<String> {
    let scope = scope::locate(tx, &Location::new(&None, path, repo, remotes)).await?;
    Ok(scope.map_or(GENERAL.into(), |scope| scope.project))
}

/// As many of the notes as fit a reply.
fn claimed(notes: &[Note], project: &str) -> Vec<Claimed> {
    let key = project::key(project);
    let claimed =
        |note| Claimed { memory: views::listed(note, 0), code: views::code_claim(note, &key) };
    paging::page(notes.iter().map(claimed), usize::MAX)
}

async fn commit(call: &Call, tx: MemberTx, shown: Vec<Claimed>) -> Outcome<Vec<Claimed>> {
    let ids: Vec<_> = shown.iter().map(|it| it.memory.id.clone()).collect();
    call.commit(tx, &ids).await.map(|()| shown)
}
