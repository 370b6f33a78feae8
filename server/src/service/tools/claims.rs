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
use crate::service::notes::scope;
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
    let brief::Found { notes, handoffs, others, has_all_without_triggers, total, total_pinned } =
        brief::find(&tx, &project, &request).await?;
    let contradicted = tx.count_contradicted(&call.caller.user).await?;
    let (summaries, summarised) = match request.pinned {
        true => Default::default(),
        false => brief::sessions(&tx, &project).await?,
    };
    let summaries = summaries.iter().map(views::summary).collect();
    let summarised = claimed(&summarised, &project);
    let key = project::key(&project);
    let whole = |notes: &[Note]| Vec::from_iter(notes.iter().map(|note| claim_of(note, &key)));
    let (notes, others) = (whole(&notes), whole(&others));
    let handoffs = Vec::from_iter(handoffs.iter().map(views::whole));
    let shown = notes.iter().chain(&others).map(|it| &it.memory).chain(&handoffs);
    let ids: Vec<_> = shown.map(|note| note.id.clone()).collect();
    call.commit(tx, &ids).await?;
    Ok(Brief {
        project,
        notes,
        handoffs,
        others,
        has_all_without_triggers,
        total,
        total_pinned,
        contradicted,
        summaries,
        summarised,
    })
}

pub async fn for_file(call: &Call, request: RecallForFile) -> Outcome<Page<Claimed>> {
    let (file, tx) = (repository_path("file", &request.file)?, call.read().await?);
    let project = project_at(&tx, &request.workplace).await?;
    let filter = Filter { handoff: Some(false), ..Filter::chosen_in(&project) };
    let notes = tx.notes_about(&[file], &request.names, &filter, CANDIDATES_OF_A_FILE).await?;
    Ok(Page { results: commit(call, tx, claimed(&notes, &project)).await?, next_cursor: None })
}

pub async fn list(call: &mut Call, request: ListClaims) -> Outcome<Claims> {
    let (tx, after) = (call.read().await?, paging::read_cursor(request.cursor.as_deref())?);
    let project =
        match scope::name_for_filter(call, &tx, request.workplace.project.as_deref()).await? {
            Some(project) => project,
            None => project_at(&tx, &request.workplace).await?,
        };
    let notes = tx.newest(&Filter::chosen_in(&project), after.as_ref(), NOTES_PER_PAGE + 1).await?;
    let mut results = claimed(&notes[..notes.len().min(NOTES_PER_PAGE)], &project);
    let (shown, rest) = notes.split_at(results.len());
    let next_cursor =
        shown.last().filter(|_| !rest.is_empty()).map(Bookmark::at).map(paging::cursor);
    results.retain(|it| it.code.is_some());
    Ok(Claims { project, results: commit(call, tx, results).await?, next_cursor })
}

pub(super) async fn project_at(tx: &MemberTx, workplace: &Workplace) -> Outcome<String> {
    let scope = scope::of_workplace(tx, workplace).await?;
    Ok(scope.map_or(GENERAL.into(), |scope| scope.project))
}

/// As many of the notes as fit a reply.
fn claimed(notes: &[Note], project: &str) -> Vec<Claimed> {
    let key = project::key(project);
    paging::page(notes.iter().map(|note| claim_of(note, &key)), usize::MAX)
}

fn claim_of(note: &Note, project_key: &str) -> Claimed {
    let mut memory = views::listed(note, 0);
    // A hook needs to know only whether there are any.
    memory.triggers.when.truncate(1);
    Claimed { memory, code: views::code_claim(note, project_key) }
}

async fn commit(call: &Call, tx: MemberTx, shown: Vec<Claimed>) -> Outcome<Vec<Claimed>> {
    let ids: Vec<_> = shown.iter().map(|it| it.memory.id.clone()).collect();
    call.commit(tx, &ids).await.map(|()| shown)
}
