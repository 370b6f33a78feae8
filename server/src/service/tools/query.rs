//! `query_memories`: a search, or without a query a list, one page at a time.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use strum::VariantNames;

use super::params::{Arguments, Kind, Param, optional};
use super::wire::{self, CURSOR};
use super::write::{NAME, PLACE, PROJECT, REMOTES};
use super::{Effect, Tool};
use crate::domain::failure::{Notice, Outcome};
use crate::domain::note::NoteId;
use crate::service::call::Call;
use crate::service::notes::scope::{self, Whereabouts};
use crate::service::recall::{self, Hit, Mode, Ranked, Search};
use crate::store::MemberTx;
use crate::store::events::{Recall, RecallKey};
use crate::store::filter::Filter;
use crate::store::notes::Bookmark;

pub const DEFAULT_LIMIT: usize = 10;
/// How deep paging goes into one search. A list has no such limit.
const MAX_SHOWN: usize = 1000;

pub const QUESTION: Param =
    optional("query", Kind::Text(8192), "A question, a description or an identifier.");
pub const LIMIT: Param = optional("limit", Kind::Count(100), "Default 10, at most 100.");
pub const MODE: Param = optional(
    "mode",
    Kind::Choice(Mode::VARIANTS),
    "Default hybrid. The others rank by that signal alone.",
);

pub const QUERY: Tool = Tool {
    name: "query_memories",
    description: "Search the team's memory by meaning and by exact words, identifiers and paths. \
                  Use it before starting a task and on meeting an error. Without a query it lists \
                  the newest notes. A result with weak: true probably does not apply; with \
                  truncated: true, get_memory has the rest.",
    effect: Effect::Reads,
    params: &[
        QUESTION,
        optional("project", PROJECT, "Only this project."),
        optional("path", PLACE, "The absolute path you are working in. Favours its project."),
        optional("repo", PLACE, "The git remote URL you are working in. Favours its project."),
        REMOTES,
        optional("tags", Kind::Tags, "Only notes with all of these."),
        optional("author", NAME, "Only this member's notes."),
        optional("session_id", NAME, "Only this session's notes."),
        optional(
            "status",
            Kind::Choice(&["active", "superseded", "forgotten", "all"]),
            "Default: active.",
        ),
        optional("since", Kind::Start, "Occurred at or after this RFC 3339 time or date."),
        optional("until", Kind::End, "Occurred at or before this time or date."),
        optional("as_of", Kind::End, "Show what was known at this time."),
        optional("needs_review", Kind::Flag, "If true, only notes that await review."),
        LIMIT,
        CURSOR,
        MODE,
        optional("explain", Kind::Flag, "Adds the parts of each score."),
    ],
    run: |call, arguments| Box::pin(query(call, arguments)),
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    query: Option<String>,
    #[serde(flatten)]
    whereabouts: Whereabouts,
    tags: Vec<String>,
    author: Option<String>,
    session_id: Option<String>,
    status: Option<String>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    as_of: Option<Timestamp>,
    needs_review: bool,
    limit: Option<usize>,
    cursor: Option<String>,
    mode: Mode,
    explain: bool,
}

async fn query(call: &mut Call, arguments: Arguments) -> Outcome<Value> {
    let request: Query = arguments.read()?;
    let tx = call.read().await?;
    let project = scope::name_for_filter(call, &tx, request.whereabouts.project.as_deref()).await?;
    let filter = Filter {
        project,
        tags: request.tags.clone(),
        author: request.author.clone(),
        session_id: request.session_id.clone(),
        status: request.status.as_deref().unwrap_or("active").parse().ok(),
        or_contradicted: request.needs_review && request.status.is_none(),
        since: request.since,
        until: request.until,
        as_of: request.as_of,
        needs_review: request.needs_review,
        ..Filter::default()
    };
    let (result, ids) = match &request.query {
        Some(text) => search(call, &tx, text, &filter, &request).await?,
        None => list(&tx, &filter, &request).await?,
    };
    call.commit(tx, &ids).await?;
    Ok(result)
}

async fn list(tx: &MemberTx, filter: &Filter, request: &Query) -> Outcome<(Value, Vec<NoteId>)> {
    let limit = request.limit.unwrap_or(DEFAULT_LIMIT);
    let after = wire::read_cursor(request.cursor.as_deref())?;
    let notes = tx.newest(filter, after.as_ref(), limit + 1).await?;

    let page = wire::page(notes.iter().map(|note| wire::listed(note, 0)), limit);
    let (shown, rest) = notes.split_at(page.len());
    let next = shown.last().filter(|_| !rest.is_empty()).map(Bookmark::at);
    Ok((wire::list("results", page, next), shown.iter().map(|note| note.id.clone()).collect()))
}

/// Ranks move as notes are written, so a cursor names what has been shown rather than an offset.
async fn search(
    call: &mut Call,
    tx: &MemberTx,
    query: &str,
    filter: &Filter,
    request: &Query,
) -> Outcome<(Value, Vec<NoteId>)> {
    let limit = request.limit.unwrap_or(DEFAULT_LIMIT);
    let mut shown = shown_before(tx, request.cursor.as_deref()).await?;
    let favoured = scope::locate(tx, &request.whereabouts).await?;
    let favoured_project = favoured.as_ref().map(|scope| scope.project.as_str());
    let hits = recall::search(
        call,
        tx,
        Search {
            query,
            mode: request.mode,
            filter,
            favoured_project,
            shown: &shown,
            limit: limit + 1,
        },
    )
    .await?;

    let page = wire::page(hits.iter().map(|hit| result(hit, request.explain)), limit);
    let (hits, rest) = hits.split_at(page.len());
    let ids: Vec<_> = hits.iter().map(|hit| hit.note.id.clone()).collect();
    let counts = |hit: &&Hit| !hit.rank.is_weak;
    let recalled: Vec<_> = hits.iter().filter(counts).map(|hit| hit.note.id.clone()).collect();
    shown.extend(ids.iter().cloned());
    let missed = recalled.is_empty() && request.cursor.is_none();
    let recall = Recall { recalled: &recalled, shown: &shown, missed, query: Some(query) };
    let next = turn_page(call, tx, recall, !rest.is_empty()).await?;
    Ok((wire::list("results", page, next), ids))
}

pub async fn shown_before<Id: From<String>>(
    tx: &MemberTx,
    cursor: Option<&str>,
) -> Outcome<Vec<Id>> {
    let Some((at, request_id)) = wire::read_cursor(cursor)? else { return Ok(Vec::new()) };
    tx.shown_by(&RecallKey { at, request_id }).await?.ok_or_else(wire::bad_cursor)
}

/// Records a page of a search, and gives the place to go on from.
pub async fn turn_page(
    call: &mut Call,
    tx: &MemberTx,
    recall: Recall<'_, impl AsRef<str> + Sync>,
    has_more: bool,
) -> Outcome<Option<(Timestamp, String)>> {
    let is_too_deep = has_more && recall.shown.len() >= MAX_SHOWN;
    let event = call.record_recall(tx, recall).await?;
    if is_too_deep {
        let message =
            format!("a search ends after {MAX_SHOWN} results; narrow it, or list without a query");
        call.warnings.add(Notice::PagingLimit, message);
    }
    Ok((has_more && !is_too_deep).then_some((event.at, event.request_id)))
}

fn result(hit: &Hit, explain: bool) -> Value {
    let mut result = wire::listed(&hit.note, hit.start_byte);
    result["score"] = rounded(hit.rank.score());
    if hit.rank.is_weak {
        result["weak"] = true.into();
    }
    if explain {
        result["explanation"] = explanation(&hit.rank);
    }
    result
}

fn explanation<E>(Ranked { parts, closest, terms, .. }: &Ranked<E>) -> Value {
    let mut parts = json!(parts);
    for part in parts.as_object_mut().into_iter().flat_map(|parts| parts.values_mut()) {
        *part = rounded(part.as_f64().unwrap_or_default());
    }
    let cosine = closest.map(|passage| rounded(passage.cosine.into()));
    json!({ "parts": parts, "cosine": cosine, "terms": terms })
}

pub fn rounded(number: f64) -> Value {
    ((number * 1e4).round() / 1e4).into()
}
