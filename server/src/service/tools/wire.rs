//! The shapes that results have on the wire, and the size that a list may reach.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::params::{Kind, Param, optional, required};
use crate::domain::document::Section;
use crate::domain::failure::{Code, Failure, Outcome};
use crate::domain::note::{Note, NoteId, Provenance, ScopeSource, Status, Visibility};
use crate::domain::summary::Summary;
use crate::service::recall::excerpt::excerpt;

/// Leaves room for a cursor and warnings within a reply of 40,000 bytes.
pub const LIST_BYTES: usize = 35_000;
/// Of one summary, so that it always fits a reply.
const MAX_PROJECTS: usize = 50;

pub const ID: Param = required("id", Kind::Text(64), "The note's id.");
pub const CURSOR: Param =
    optional("cursor", Kind::Text(2048), "The next_cursor of the previous page.");

#[derive(Serialize)]
pub struct Memory<'a> {
    id: &'a NoteId,
    content: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
    project: &'a str,
    scope_source: ScopeSource,
    tags: &'a [String],
    visibility: Visibility,
    author: &'a str,
    source: &'a str,
    session_id: &'a str,
    occurred_at: Timestamp,
    created_at: Timestamp,
    version: i32,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    updated_by: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    updated_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    superseded_by: Option<&'a agent_memory_api::id::Successor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    review_reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provenance: Option<Provenance>,
}

pub fn whole(note: &Note) -> Value {
    memory(note, note.content.as_str(), note.provenance.clone())
}

/// A note as a list shows it: if long, only from `start_byte` and a few passages on.
pub fn listed(note: &Note, start_byte: usize) -> Value {
    let provenance = note.provenance.clone().map(|claims| Provenance { metadata: None, ..claims });
    memory(note, excerpt(note.content.as_str(), start_byte), provenance)
}

fn memory(note: &Note, content: &str, provenance: Option<Provenance>) -> Value {
    let is_updated = note.version > 1;
    json!(Memory {
        id: &note.id,
        content,
        truncated: content.len() < note.content.as_str().len(),
        project: &note.project,
        scope_source: note.scope_source,
        tags: &note.tags,
        visibility: note.visibility,
        author: &note.author,
        source: &note.source,
        session_id: &note.session_id,
        occurred_at: note.occurred_at,
        created_at: note.created_at,
        version: note.version,
        status: note.status,
        updated_by: is_updated.then_some(&note.changed_by),
        updated_at: is_updated.then_some(note.changed_at),
        superseded_by: note.superseded_by.as_ref(),
        review_reason: note.review_reason.as_deref(),
        provenance,
    })
}

pub fn summary(summary: &Summary) -> Value {
    let Summary { id, prose, model, projects, authors, notes, session, .. } = summary;
    json!({
        "id": id,
        "title": prose.title,
        "text": prose.text,
        "category": prose.category,
        "generated": model.is_some(),
        "method": if model.is_some() { "chat" } else { "extractive" },
        "model": model,
        "projects": projects[..projects.len().min(MAX_PROJECTS)],
        "authors": authors,
        "memory_ids": notes,
        "session_id": session.session_id,
        "visibility": session.visibility,
        "started_at": summary.started_at,
        "ended_at": summary.ended_at,
        "created_at": summary.created_at,
    })
}

/// Where these lines of a section are.
pub fn section(Section { source, path, part, .. }: &Section, (first, last): (i32, i32)) -> Value {
    json!({
        "source": source,
        "path": path,
        "kind": part.kind,
        "heading": part.heading(),
        "trail": part.trail,
        "start_line": first,
        "end_line": last,
    })
}

/// As many of `items` as fit a reply, and always the first.
pub fn page(items: impl IntoIterator<Item = Value>, limit: usize) -> Vec<Value> {
    let mut bytes = 0;
    let fits = |item: &Value| {
        let is_first = bytes == 0;
        bytes += item.to_string().len() + 1;
        is_first || bytes <= LIST_BYTES
    };
    items.into_iter().take(limit).take_while(fits).collect()
}

/// A result with a list, and with a cursor if there is a place to go on from.
pub fn list(name: &str, items: Vec<Value>, next: Option<impl Serialize>) -> Value {
    let mut result = json!({ name: items });
    add_cursor(&mut result, next);
    result
}

pub fn add_cursor(result: &mut Value, next: Option<impl Serialize>) {
    if let Some(place) = next {
        result["next_cursor"] = BASE64_URL_SAFE_NO_PAD.encode(json!(place).to_string()).into();
    }
}

pub fn read_cursor<T: DeserializeOwned>(cursor: Option<&str>) -> Outcome<Option<T>> {
    let read = |cursor| {
        let json = BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?;
        // No text in the database has a NUL, so no cursor that it gave has.
        serde_json::from_slice(&json)
            .ok()
            .filter(|_| !json.windows(6).any(|part| part == br"\u0000"))
    };
    cursor.map(|cursor| read(cursor).ok_or_else(bad_cursor)).transpose()
}

pub fn bad_cursor() -> Failure {
    Code::InvalidArgument
        .because("cursor is not one that this kind of call gave you; start again without it")
}
