//! `query_summaries`, `resume_session` and `end_session`.

use serde::Deserialize;
use serde_json::{Value, json};
use strum::VariantNames;

use super::params::{Arguments, Kind, optional, required};
use super::query::{DEFAULT_LIMIT, LIMIT, QUESTION, rounded, shown_before, turn_page};
use super::wire::{self, CURSOR};
use super::write::{NAME, PROJECT};
use super::{Effect, Tool};
use crate::domain::failure::Outcome;
use crate::domain::summary::{Category, SummaryState};
use crate::service::call::Call;
use crate::service::notes::scope;
use crate::service::recall::summaries::{self, Found};
use crate::service::sessions;
use crate::store::events::Recall;
use crate::store::sessions::SessionActivity;
use crate::store::summaries::SummaryFilter;

pub const SUMMARIES: Tool = Tool {
    name: "query_summaries",
    description: "Search the summaries of past sessions: who worked on what, with links to their \
                  notes. Without a query it lists the newest.",
    effect: Effect::Reads,
    params: &[
        QUESTION,
        optional("project", PROJECT, "Only sessions with notes in this project."),
        optional("category", Kind::Choice(Category::VARIANTS), "Only this kind of work."),
        LIMIT,
        CURSOR,
    ],
    run: |call, arguments| Box::pin(query(call, arguments)),
};

pub const RESUME: Tool = Tool {
    name: "resume_session",
    description: "Check that one of your sessions is still open. To go on with it, pass its \
                  session_id to add_memory.",
    effect: Effect::Reads,
    params: &[required("session_id", NAME, "The session.")],
    run: |call, arguments| Box::pin(resume(call, arguments)),
};

pub const END: Tool = Tool {
    name: "end_session",
    description: "Have a finished piece of work summarised now. Disconnecting does the same.",
    effect: Effect::Adds,
    params: &[optional("session_id", NAME, "Default: this connection's.")],
    run: |call, arguments| Box::pin(end(call, arguments)),
};

#[derive(Deserialize)]
struct Named {
    session_id: Option<String>,
}

async fn query(call: &mut Call, arguments: Arguments) -> Outcome<Value> {
    #[derive(Deserialize)]
    struct Query {
        query: Option<String>,
        project: Option<String>,
        category: Option<Category>,
        limit: Option<usize>,
        cursor: Option<String>,
    }
    let Query { query, project, category, limit, cursor } = arguments.read()?;
    let (tx, limit) = (call.read().await?, limit.unwrap_or(DEFAULT_LIMIT));
    let project = scope::name_for_filter(call, &tx, project.as_deref()).await?;
    let mut filter = SummaryFilter { project, category, except: Vec::new() };

    let Some(query) = query else {
        let after = wire::read_cursor(cursor.as_deref())?;
        let newest = tx.newest_summaries(&filter, after, limit + 1).await?;
        let page = wire::page(newest.iter().map(wire::summary), limit);
        let (shown, rest) = newest.split_at(page.len());
        call.commit_summaries(tx, &Vec::from_iter(shown.iter().map(|summary| summary.id.clone())))
            .await?;
        let next = shown.last().filter(|_| !rest.is_empty()).map(|last| (last.ended_at, &last.id));
        return Ok(wire::list("results", page, next));
    };
    filter.except = shown_before(&tx, cursor.as_deref()).await?;
    let found = summaries::find(call, &tx, &query, &filter, limit + 1).await?;
    let page = wire::page(found.iter().map(hit), limit);
    let ids: Vec<_> = found[..page.len()].iter().map(|found| found.summary.id.clone()).collect();
    let shown = [&filter.except[..], &ids].concat();
    let recall = Recall { shown: &shown, recalled: &[], missed: false, query: None };
    let next = turn_page(call, &tx, recall, found.len() > page.len()).await?;
    call.commit_summaries(tx, &ids).await?;
    Ok(wire::list("results", page, next))
}

fn hit(Found { summary, score, is_weak }: &Found) -> Value {
    let mut result = wire::summary(summary);
    result["score"] = rounded(*score);
    if *is_weak {
        result["weak"] = true.into();
    }
    result
}

async fn resume(call: &mut Call, arguments: Arguments) -> Outcome<Value> {
    let id = arguments.read::<Named>()?.session_id.unwrap_or_default();
    let activity = sessions::resume(call, &id).await?;
    Ok(report(call, "resumable", &id, Some(activity)))
}

async fn end(call: &mut Call, arguments: Arguments) -> Outcome<Value> {
    let named = arguments.read::<Named>()?.session_id;
    let activity = sessions::end(call, named.as_deref()).await?;
    Ok(report(call, "ended", named.as_ref().unwrap_or(&call.caller.session_id), activity))
}

fn report(call: &Call, status: &str, id: &str, activity: Option<SessionActivity>) -> Value {
    let summarization = match activity.as_ref().and_then(|activity| activity.state) {
        Some(SummaryState::Done) => "completed",
        _ if call.backend.summarise_after.is_none() => "disabled",
        None | Some(SummaryState::Open) => "none",
        Some(SummaryState::Queued) => "pending",
        Some(SummaryState::Running) => "in_progress",
        Some(SummaryState::Failed) => "failed",
    };
    json!({
        "status": status,
        "session_id": id,
        "memory_count": activity.as_ref().map_or(0, |activity| activity.notes),
        "last_activity_at": activity.map(|activity| activity.last_at),
        "summarization_status": summarization,
    })
}
