//! `export_database` and `import_database`.

use serde::Deserialize;
use serde_json::{Value, json};
use strum::VariantNames;

use super::params::{Arguments, Kind, Param, optional, required};
use super::wire::{self, CURSOR, ID};
use super::write::{CONTENT, NAME, PLACE, PROJECT, REASON, VISIBILITY};
use super::{Effect, Tool};
use crate::call::Call;
use crate::failure::Outcome;
use crate::memory::record::{self, FORMAT};
use crate::memory::{self, scope};
use crate::note::{Change, Note, ScopeSource, Status, Visibility};
use crate::store::filter::Filter;

const EXPORTED_AT_ONCE: usize = 100;
const IMPORTED_AT_ONCE: usize = 500;

pub const EXPORT: Tool = Tool {
    name: "export_database",
    description: "Give a page of the notes that you can see, with their history, as records that \
                  import_database takes.",
    effect: Effect::Reads,
    params: &[
        optional("project", PROJECT, "Only this project."),
        optional("visibility", VISIBILITY, "Only team notes, or only your private ones."),
        CURSOR,
    ],
    run: |call, arguments| Box::pin(export(call, arguments)),
};

pub const IMPORT: Tool = Tool {
    name: "import_database",
    description: "Save many notes at once, as their author. Those already here are skipped, and \
                  bad records are listed under rejected.",
    effect: Effect::Adds,
    params: &[
        required(
            "records",
            Kind::Batch(&[RECORD, VERSION], IMPORTED_AT_ONCE),
            "Up to 500. Each has content, and may have the other arguments of add_memory.",
        ),
        optional("visibility", VISIBILITY, "private hides them all. A private record stays so."),
        optional("dry_run", Kind::Flag, "Count, and save nothing."),
    ],
    run: |call, arguments| Box::pin(import(call, arguments)),
};

const fn field(name: &'static str, kind: Kind) -> Param {
    optional(name, kind, "")
}

const RECORD: &[Param] = &[
    field("format", Kind::Count(FORMAT)),
    field("id", NAME),
    required("content", CONTENT, ""),
    field("path", PLACE),
    field("repo", PLACE),
    field("supersedes", ID.kind),
    field("session_id", NAME),
    field("occurred_at", Kind::Start),
    field("created_at", Kind::Start),
    field("author", NAME),
    field("source", NAME),
    field("provenance", Kind::Object(&[PROVENANCE])),
    field("history", Kind::List(&[&[field("content", CONTENT)], VERSION])),
];

const VERSION: &[Param] = &[
    field("project", PROJECT),
    field("scope_source", Kind::Choice(ScopeSource::VARIANTS)),
    field("review_reason", REASON),
    field("tags", Kind::Tags),
    field("visibility", VISIBILITY),
    field("status", Kind::Choice(Status::VARIANTS)),
    field("superseded_by", ID.kind),
    field("change", Kind::Choice(Change::VARIANTS)),
    field("reason", REASON),
    field("changed_by", NAME),
    field("changed_at", Kind::Start),
];

const PROVENANCE: &[Param] = &[
    field("author", NAME),
    field("id", NAME),
    field("source", PLACE),
    field("metadata", Kind::Text(64 * 1024)),
];

async fn export(call: &mut Call, arguments: Arguments) -> Outcome<Value> {
    #[derive(Deserialize)]
    struct Export {
        project: Option<String>,
        visibility: Option<Visibility>,
        cursor: Option<String>,
    }
    let Export { project, visibility, cursor } = arguments.read()?;
    let (tx, after) = (call.read().await?, wire::read_cursor(cursor.as_deref())?);
    let project = scope::name_for_filter(call, &tx, project.as_deref()).await?;
    let filter = Filter { project, visibility, ..Filter::default() };
    tx.keep_to_index_order().await?;
    let notes = tx.newest(&filter, after.as_ref(), EXPORTED_AT_ONCE + 1).await?;

    let (mut records, mut bytes) = (Vec::new(), 0);
    for note in notes.iter().take(EXPORTED_AT_ONCE) {
        let mut versions = match note.version {
            1 => vec![note.clone()],
            last => tx.history(&note.id, last, last as usize).await?,
        };
        // A team note's private drafts are no more for others than a private note is.
        let is_wanted =
            |it: &&Note| visibility != Some(Visibility::Team) || it.private_to().is_none();
        versions.truncate(versions.iter().take_while(is_wanted).count());
        versions.reverse();
        // It was hidden or purged a moment ago.
        if versions.is_empty() {
            versions.push(note.clone());
        }
        let record = record::write(&versions);
        bytes += record.to_string().len() + 1;
        if bytes > wire::LIST_BYTES && !records.is_empty() {
            break;
        }
        records.push(record);
    }
    let (shown, rest) = notes.split_at(records.len());
    call.commit(tx, &Vec::from_iter(shown.iter().map(|note| note.id.clone()))).await?;
    let next = shown.last().filter(|_| !rest.is_empty()).map(crate::store::notes::Bookmark::at);
    Ok(wire::list("records", records, next))
}

async fn import(call: &mut Call, arguments: Arguments) -> Outcome<Value> {
    #[derive(Deserialize)]
    struct Import {
        records: Vec<Result<record::Record, String>>,
        visibility: Option<Visibility>,
        #[serde(default)]
        dry_run: bool,
    }
    let Import { records, visibility, dry_run } = arguments.read()?;
    let make_private = visibility == Some(Visibility::Private);
    let mut report = json!(memory::import(call, records, make_private, dry_run).await?);
    report["dry_run"] = dry_run.into();
    Ok(report)
}
