//! A version of a note as a row. `notes` and `note_versions` have the same columns.

use std::str::FromStr;

use agent_memory_api::Triggers;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_postgres::Row;
use tokio_postgres::types::Json;

use crate::domain::attributes::Attributes;
use crate::domain::failure::{Code, Outcome};
use crate::domain::ids::Successor;
use crate::domain::note::{Content, Note};
use crate::domain::signals::Signals;

pub(super) fn read(row: &Row) -> Outcome<Note> {
    Ok(Note {
        id: row.get("id"),
        version: row.get("version"),
        revision: row.get("revision"),
        content: Content::from_store(row.get("content")),
        project: row.get::<_, Option<_>>("project_spelling").unwrap_or_else(|| row.get("project")),
        scope_source: keyword(row, "scope_source")?,
        path: row.get("path"),
        repo: row.get("repo"),
        tags: row.get("tags"),
        visibility: keyword(row, "visibility")?,
        author: row.get("author"),
        source: row.get("source"),
        session_id: row.get("session_id"),
        occurred_at: row.get("occurred_at"),
        created_at: row.get("created_at"),
        status: keyword(row, "status")?,
        superseded_by: row.get::<_, Option<String>>("superseded_by").map(Successor::from),
        review_reason: row.get("review_reason"),
        change: keyword(row, "change")?,
        change_reason: row.get("change_reason"),
        changed_by: row.get("changed_by"),
        changed_at: row.get("changed_at"),
        provenance: json(row, "provenance")?,
        origin: row.get("origin"),
        import_session: row.get("import_session"),
        run: row.get("run"),
        attributes: Attributes {
            files: row.get("files"),
            branch: row.get("branch"),
            commit: row.get("commit"),
            basis: keyword(row, "basis")?,
            asserted_at: row.get("asserted_at"),
            text_version: row.get("text_version"),
            confirmed_by: row.get("confirmed_by"),
            confirmed_at: row.get("confirmed_at"),
            pinned: row.get("pinned"),
            triggers: triggers(row)?,
            archived: row.get("archived"),
            handoff: row.get("handoff"),
            expires_at: row.get("expires_at"),
            conflicts_with: row.get("conflicts_with"),
            distinct_from: row.get("distinct_from"),
        },
        signals: signals(row)?,
    })
}

/// The columns as JSON, without `tenant`, `audience`, `content` and `digest`.
pub(super) fn write(note: &Note) -> Value {
    let (key, attributes) = (note.project_key(), &note.attributes);
    let mut row = json!(Note { content: Content::default(), ..note.clone() });
    row.as_object_mut().expect("a note is an object").remove("content");
    row["project_spelling"] = json!(Some(&note.project).filter(|name| **name != key));
    row["project"] = key.into();
    row["bytes"] = note.content.as_str().len().into();
    row["triggers"] = json!(Some(&attributes.triggers).filter(|it| !it.is_empty()));
    for (column, instant) in [
        ("occurred_at", Some(note.occurred_at)),
        ("created_at", Some(note.created_at)),
        ("changed_at", Some(note.changed_at)),
        ("asserted_at", Some(attributes.asserted_at)),
        ("confirmed_at", attributes.confirmed_at),
        ("expires_at", attributes.expires_at),
    ] {
        row[column] = json!(instant.map(sql_time));
    }
    row
}

/// PostgreSQL has no year 0, which some programs write for an unknown date, and no negative ones.
pub(super) fn sql_time(instant: Timestamp) -> String {
    match TimeZone::UTC.to_datetime(instant).year() {
        1.. => instant.to_string(),
        year => format!("{:04}-{} BC", 1 - year, instant.strftime("%m-%d %T%.f+00")),
    }
}

pub(super) fn triggers(row: &Row) -> Outcome<Triggers> {
    Ok(json(row, "triggers")?.unwrap_or_default())
}

/// An earlier version has none, and a statement that needs none does not select them.
fn signals(row: &Row) -> Outcome<Signals> {
    if row.columns().iter().all(|column| column.name() != "signals") {
        return Ok(Signals::default());
    }
    json(row, "signals").map(Option::unwrap_or_default).map_err(|_| {
        let id: &str = row.get("id");
        Code::Internal.because(format!("the stored marks of {id} are damaged; tell an operator"))
    })
}

pub(super) fn json<T: DeserializeOwned>(row: &Row, column: &str) -> Outcome<Option<T>> {
    Ok(row.try_get::<_, Option<Json<T>>>(column)?.map(|json| json.0))
}

pub(super) fn keyword<T: FromStr>(row: &Row, column: &str) -> Outcome<T> {
    let text: &str = row.get(column);
    text.parse()
        .map_err(|_| Code::Internal.because(format!("unknown {column} {text:?} in the database")))
}
