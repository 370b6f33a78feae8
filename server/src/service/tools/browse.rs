//! `get_memory` and `list_projects`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::params::{Arguments, Kind, optional};
use super::wire::{self, CURSOR, ID};
use super::write::{PLACE, REMOTES};
use super::{Effect, Tool};
use crate::domain::failure::{Code, Outcome};
use crate::domain::note::{Note, NoteId, Provenance};
use crate::service::call::Call;
use crate::service::knowledge;
use crate::service::notes::not_found;
use crate::service::notes::scope::{self, Whereabouts};
use crate::service::recall::excerpt::excerpt;
use crate::service::recall::namesakes;
use crate::store::MemberTx;

const MAX_HISTORY: usize = 100;
const PROJECTS_PER_PAGE: usize = 200;

pub const GET: Tool = Tool {
    name: "get_memory",
    description: "Read one note whole, with its history and what is related: the notes it \
                  supersedes or is superseded by, its session's summary, documentation, and \
                  notes that name the same file or identifier.",
    effect: Effect::Reads,
    params: &[
        ID,
        optional(
            "version",
            Kind::Count(i32::MAX),
            "An earlier version to read. Default: the latest.",
        ),
    ],
    run: |call, arguments| Box::pin(get(call, arguments)),
};

pub const PROJECTS: Tool = Tool {
    name: "list_projects",
    description: "List the projects that have notes, with their counts and last activity.",
    effect: Effect::Reads,
    params: &[
        CURSOR,
        optional("path", PLACE, "With it or repo, `current` names the project you are in."),
        optional("repo", PLACE, "The git remote URL you are working in."),
        REMOTES,
    ],
    run: |call, arguments| Box::pin(projects(call, arguments)),
};

async fn get(call: &mut Call, arguments: Arguments) -> Outcome<Value> {
    #[derive(Deserialize)]
    struct Get {
        id: NoteId,
        version: Option<i32>,
    }
    let Get { id, version } = arguments.read()?;
    let tx = call.read().await?;
    let mut note = tx.note(&id).await?.ok_or_else(|| not_found(&id))?;
    if let Some(version) = version {
        let missing =
            || Code::NotFound.because(format!("{id} has no version {version}; leave version out"));
        note = tx.version(&id, version).await?.ok_or_else(missing)?;
    }
    let versions = tx.history(&id, note.version, MAX_HISTORY).await?;
    let mut history = wire::page(versions.iter().map(history_entry), MAX_HISTORY);
    history.reverse();
    let related = related(&tx, &note).await?;
    call.commit(tx, &[id]).await?;
    Ok(json!({ "memory": wire::whole(&note), "history": history, "related": related }))
}

fn history_entry(note: &Note) -> Value {
    let content = excerpt(note.content.as_str(), 0);
    let mut entry = json!({
        "version": note.version,
        "change": note.change,
        "changed_by": note.changed_by,
        "changed_at": note.changed_at,
        "content": content,
        "truncated": (content != note.content.as_str()).then_some(true),
        "project": note.project,
        "tags": note.tags,
        "visibility": note.visibility,
        "status": note.status,
        "superseded_by": note.superseded_by,
        "reason": note.change_reason,
        "provenance": note.provenance.clone().map(|claims| Provenance { metadata: None, ..claims }),
    });
    entry.as_object_mut().expect("an object").retain(|_, value| !value.is_null());
    entry
}

async fn related(tx: &MemberTx, note: &Note) -> Outcome<Vec<Value>> {
    let successor = match note.successor() {
        Some(id) => tx.note(id).await?,
        None => None,
    };
    let retired = tx.superseded_by(&note.id).await?;
    let entry = |relation: &str, mut entry: Value| {
        entry["relation"] = relation.into();
        entry
    };
    let mut entries = Vec::new();
    entries.extend(successor.iter().map(|newer| entry("superseded_by", wire::listed(newer, 0))));
    for (relation, section) in knowledge::read::linked_to(tx, note).await? {
        let mut shown = wire::section(&section, section.part.lines());
        shown["excerpt"] = excerpt(&section.part.content, 0).trim_end().into();
        entries.push(entry(relation, shown));
    }
    entries.extend(tx.summary_of(note).await?.map(|it| entry("summary", wire::summary(&it))));
    entries.extend(retired.iter().map(|older| entry("supersedes", wire::listed(older, 0))));
    for (other, names) in namesakes::find(tx, note).await? {
        if Some(&other.id) != note.successor() {
            let mut namesake = entry("same_identifier", wire::listed(&other, 0));
            namesake["identifiers"] = names.into();
            entries.push(namesake);
        }
    }
    Ok(wire::page(entries, MAX_HISTORY))
}

async fn projects(call: &mut Call, arguments: Arguments) -> Outcome<Value> {
    #[derive(Deserialize)]
    struct Projects {
        cursor: Option<String>,
        #[serde(flatten)]
        whereabouts: Whereabouts,
    }
    let Projects { cursor, whereabouts } = arguments.read()?;
    let (after,): (String,) = wire::read_cursor(cursor.as_deref())?.unwrap_or_default();
    let tx = call.read().await?;
    let current = scope::locate(&tx, &whereabouts).await?;
    let projects = tx.projects(&after, PROJECTS_PER_PAGE + 1).await?;
    let contradicted = tx.count_contradicted(&call.caller.user).await?;
    call.commit(tx, &[]).await?;

    let page = wire::page(projects.iter().map(|project| json!(project)), PROJECTS_PER_PAGE);
    let next = (page.len() < projects.len()).then(|| [&projects[page.len() - 1].name]);
    let mut result = wire::list("projects", page, next);
    if let Some(scope) = current {
        result["current"] = scope.project.into();
    }
    if contradicted > 0 {
        result["contradicted"] = contradicted.into();
    }
    Ok(result)
}
