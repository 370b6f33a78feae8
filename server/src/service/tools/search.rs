//! `query_memories`, which searches or without a query lists, and `list_projects`.

use agent_memory_api::limits::DEFAULT_RESULTS;
use agent_memory_api::tools::{ListProjects, MemoryHit, Page, Project, Projects, QueryMemories};
use agent_memory_api::{Mode, StatusFilter};

use super::views::{self, rounded};
use crate::domain::attributes::repository_path;
use crate::domain::failure::Outcome;
use crate::domain::note::NoteId;
use crate::service::call::Call;
use crate::service::notes::scope::{self, Location};
use crate::service::paging;
use crate::service::recall::{self, Hit, Query, Search, pages};
use crate::store::MemberTx;
use crate::store::events::Recall;
use crate::store::filter::Filter;
use crate::store::notes::Bookmark;

const PROJECTS_PER_PAGE: usize = 200;

pub async fn query(call: &mut Call, request: QueryMemories) -> Outcome<Page<MemoryHit>> {
    let mode = request.mode.unwrap_or(Mode::Hybrid);
    let query = request.query.as_deref().map(|text| (text, Query::start(call, text, mode)));
    let tx = call.read().await?;
    // A note that the documentation has superseded can need review too.
    let usual_status = if request.needs_review { StatusFilter::All } else { StatusFilter::Active };
    let filter = Filter {
        project: scope::name_for_filter(call, &tx, request.project.as_deref()).await?,
        tags: request.tags.clone(),
        author: request.author.clone(),
        session_id: request.session_id.clone(),
        status: request.status.unwrap_or(usual_status).only(),
        since: request.since.map(Into::into),
        until: request.until.map(Into::into),
        as_of: request.as_of.map(Into::into),
        needs_review: request.needs_review,
        file: request.file.as_deref().map(|path| repository_path("file", path)).transpose()?,
        branch: request.branch.clone(),
        stale: request.stale,
        drift: request.drift,
        handoff: request.handoff,
        pinned: request.pinned,
        archived: request.archived,
        has_triggers: request.has_triggers,
        visibility: request.visibility,
        ..Filter::default()
    };
    let page = match query {
        Some(query) => search(call, &tx, query, &filter, &request).await?,
        None => list(&tx, &filter, &request).await?,
    };
    call.commit(tx, &ids(&page.results)).await?;
    Ok(page)
}

async fn list(tx: &MemberTx, filter: &Filter, request: &QueryMemories) -> Outcome<Page<MemoryHit>> {
    let limit = request.limit.unwrap_or(DEFAULT_RESULTS);
    let after = paging::read_cursor(request.cursor.as_deref())?;
    let notes = tx.newest(filter, after.as_ref(), limit + 1).await?;

    let listed = notes.iter().map(|note| views::listed(note, 0));
    let unranked = |memory| MemoryHit { memory, score: None, weak: false, explanation: None };
    let results = paging::page(listed.map(unranked), limit);
    let (shown, rest) = notes.split_at(results.len());
    let next = shown.last().filter(|_| !rest.is_empty()).map(Bookmark::at);
    Ok(Page { results, next_cursor: next.map(paging::cursor) })
}

async fn search(
    call: &mut Call,
    tx: &MemberTx,
    (query, started): (&str, Query),
    filter: &Filter,
    request: &QueryMemories,
) -> Outcome<Page<MemoryHit>> {
    let QueryMemories { path, repo, remotes, limit, cursor, explain, .. } = request;
    let (limit, mode) = (limit.unwrap_or(DEFAULT_RESULTS), started.mode);
    let mut shown = pages::shown_before(tx, cursor.as_deref()).await?;
    let favoured = scope::locate(tx, &Location::new(&None, path, repo, remotes)).await?;
    let favoured_project = favoured.as_ref().map(|scope| scope.project.as_str());
    let search = Search { query, mode, filter, favoured_project, shown: &shown, limit: limit + 1 };
    let hits = recall::search_started(call, tx, started, search).await?;

    let results = paging::page(hits.iter().map(|hit| ranked(hit, *explain)), limit);
    let recalled = ids(results.iter().filter(|hit| !hit.weak));
    shown.extend(ids(&results));
    let missed = recalled.is_empty() && cursor.is_none();
    let recall = Recall { recalled: &recalled, shown: &shown, missed, query: Some(query) };
    let next_cursor = pages::turn(call, tx, recall, hits.len() > results.len()).await?;
    Ok(Page { results, next_cursor })
}

fn ids<'a>(hits: impl IntoIterator<Item = &'a MemoryHit>) -> Vec<NoteId> {
    hits.into_iter().map(|hit| hit.memory.id.clone()).collect()
}

fn ranked(Hit { note, rank, start_byte }: &Hit, explain: bool) -> MemoryHit {
    MemoryHit {
        memory: views::listed(note, *start_byte),
        score: Some(rounded(rank.score())),
        weak: rank.is_weak(),
        explanation: explain.then(|| views::explanation(rank)),
    }
}

pub async fn projects(call: &Call, request: ListProjects) -> Outcome<Projects> {
    let ListProjects { cursor, path, repo, remotes } = &request;
    let (after,): (String,) = paging::read_cursor(cursor.as_deref())?.unwrap_or_default();
    let tx = call.read().await?;
    let current = scope::locate(&tx, &Location::new(&None, path, repo, remotes)).await?;
    let found = tx.projects(&after, PROJECTS_PER_PAGE + 1).await?;
    let contradicted = tx.count_contradicted(&call.caller.user).await?;
    call.commit(tx, &[]).await?;

    let listed = found.iter().map(|project| Project {
        name: project.name.clone(),
        count: project.count,
        last_activity_at: project.last_activity_at,
    });
    let projects = paging::page(listed, PROJECTS_PER_PAGE);
    let last = projects.last().filter(|_| projects.len() < found.len());
    Ok(Projects {
        next_cursor: last.map(|project| paging::cursor([&project.name])),
        projects,
        current: current.map(|scope| scope.project),
        contradicted: (contradicted > 0).then_some(contradicted),
    })
}
