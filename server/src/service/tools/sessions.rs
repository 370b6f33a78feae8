//! `query_summaries`, `resume_session`, `end_session` and `check_private_reads`.

use std::time::Duration;

use agent_memory_api::limits::DEFAULT_RESULTS;
use agent_memory_api::tools::{
    CheckPrivateReads, EndSession, Page, PrivateReads, QuerySummaries, ResumeSession, SessionState,
    SummaryHit,
};
use agent_memory_api::{SessionStatus, SummaryProgress};

use super::views::{self, rounded};
use crate::domain::failure::Outcome;
use crate::domain::summary::SummaryState;
use crate::service::call::Call;
use crate::service::notes::scope;
use crate::service::recall::pages;
use crate::service::recall::summaries::{self, Found};
use crate::service::{paging, sessions};
use crate::store::MemberTx;
use crate::store::events::Recall;
use crate::store::filter::SummaryFilter;
use crate::store::sessions::SessionActivity;

pub async fn query(call: &mut Call, request: QuerySummaries) -> Outcome<Page<SummaryHit>> {
    let QuerySummaries { query, project, category, limit, cursor } = request;
    let (tx, limit) = (call.read().await?, limit.unwrap_or(DEFAULT_RESULTS));
    let project = scope::name_for_filter(call, &tx, project.as_deref()).await?;
    let filter = SummaryFilter { project, category, except: Vec::new() };
    let page = match query {
        Some(query) => search(call, &tx, &query, filter, cursor.as_deref(), limit).await?,
        None => list(&tx, &filter, cursor.as_deref(), limit).await?,
    };
    call.commit_summaries(
        tx,
        &Vec::from_iter(page.results.iter().map(|hit| hit.summary.id.clone())),
    )
    .await?;
    Ok(page)
}

async fn list(
    tx: &MemberTx,
    filter: &SummaryFilter,
    cursor: Option<&str>,
    limit: usize,
) -> Outcome<Page<SummaryHit>> {
    let newest = tx.newest_summaries(filter, paging::read_cursor(cursor)?, limit + 1).await?;
    let unranked = |summary| SummaryHit { summary, score: None, weak: false };
    let results = paging::page(newest.iter().map(views::summary).map(unranked), limit);
    let last = results.last().filter(|_| results.len() < newest.len());
    let next_cursor = last.map(|hit| paging::cursor((hit.summary.ended_at, &hit.summary.id)));
    Ok(Page { results, next_cursor })
}

async fn search(
    call: &mut Call,
    tx: &MemberTx,
    query: &str,
    mut filter: SummaryFilter,
    cursor: Option<&str>,
    limit: usize,
) -> Outcome<Page<SummaryHit>> {
    filter.except = pages::shown_before(tx, cursor).await?;
    let found = summaries::find(call, tx, query, &filter, limit + 1).await?;
    let results = paging::page(found.iter().map(ranked), limit);
    let mut shown = filter.except;
    shown.extend(results.iter().map(|hit| hit.summary.id.clone()));
    let recall = Recall { recalled: &[], shown: &shown, missed: false, query: None };
    let next_cursor = pages::turn(call, tx, recall, found.len() > results.len()).await?;
    Ok(Page { results, next_cursor })
}

fn ranked(Found { summary, score, is_weak }: &Found) -> SummaryHit {
    SummaryHit { summary: views::summary(summary), score: Some(rounded(*score)), weak: *is_weak }
}

pub async fn resume(
    call: &Call,
    ResumeSession { session_id }: ResumeSession,
) -> Outcome<SessionState> {
    let activity = sessions::resume(call, &session_id).await?;
    Ok(state(call, SessionStatus::Resumable, session_id, Some(activity)))
}

pub async fn end(call: &Call, EndSession { session_id }: EndSession) -> Outcome<SessionState> {
    let activity = sessions::end(call, session_id.as_deref()).await?;
    let session_id = session_id.unwrap_or_else(|| call.caller.session_id.clone());
    Ok(state(call, SessionStatus::Ended, session_id, activity))
}

pub async fn private_reads(call: &Call, request: CheckPrivateReads) -> Outcome<PrivateReads> {
    let tx = call.read().await?;
    let found = tx.has_read_private(Duration::from_millis(request.within_ms as u64)).await?;
    call.commit(tx, &[]).await.map(|()| PrivateReads { found })
}

fn state(
    call: &Call,
    status: SessionStatus,
    session_id: String,
    activity: Option<SessionActivity>,
) -> SessionState {
    let has_summary = activity.as_ref().is_some_and(|activity| activity.has_summary);
    let progress = match activity.as_ref().and_then(|activity| activity.state) {
        Some(SummaryState::Done) if has_summary => SummaryProgress::Completed,
        _ if call.backend.summarise_after.is_none() => SummaryProgress::Disabled,
        None | Some(SummaryState::Open | SummaryState::Done) => SummaryProgress::None,
        Some(SummaryState::Queued) => SummaryProgress::Pending,
        Some(SummaryState::Running) => SummaryProgress::InProgress,
        Some(SummaryState::Failed) => SummaryProgress::Failed,
    };
    SessionState {
        status,
        session_id,
        memory_count: activity.as_ref().map_or(0, |activity| activity.notes),
        last_activity_at: activity.map(|activity| activity.last_at),
        summarization_status: progress,
    }
}
