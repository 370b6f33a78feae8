//! `export_database` and `import_database`.

use agent_memory_api::parts;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::VariantNames;

use super::params::{Arguments, Kind, Param, optional, required};
use super::wire::{self, CURSOR, ID};
use super::write::{CONTENT, NAME, PLACE, PROJECT, REASON, REMOTES, VISIBILITY};
use super::{Effect, Tool};
use crate::domain::failure::Outcome;
use crate::domain::note::{Change, Note, ScopeSource, Status, Visibility};
use crate::service::call::Call;
use crate::service::notes::record::{self, FORMAT};
use crate::service::notes::{self, scope};
use crate::store::MemberTx;
use crate::store::filter::Filter;
use crate::store::notes::Bookmark;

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

/// An identity from a token can be longer than a name that a caller may give.
const MEMBER: Kind = Kind::Text(1024);

const RECORD: &[Param] = &[
    field("continues", Kind::Count(i32::MAX / 2)),
    field("format", Kind::Count(FORMAT)),
    field("id", NAME),
    required("content", CONTENT, ""),
    field("path", PLACE),
    field("repo", PLACE),
    REMOTES,
    field("supersedes", ID.kind),
    field("session_id", NAME),
    field("occurred_at", Kind::Start),
    field("created_at", Kind::Start),
    field("author", MEMBER),
    field("source", PLACE),
    field("provenance", Kind::Object(&[PROVENANCE])),
    field("history", Kind::List(&[&[field("content", CONTENT)], VERSION])),
];

const VERSION: &[Param] = &[
    field("project", PROJECT),
    field("scope_source", Kind::Choice(ScopeSource::VARIANTS)),
    field("review_reason", PLACE),
    field("tags", Kind::Tags),
    field("visibility", VISIBILITY),
    field("status", Kind::Choice(Status::VARIANTS)),
    field("superseded_by", ID.kind),
    field("change", Kind::Choice(Change::VARIANTS)),
    field("reason", REASON),
    field("changed_by", MEMBER),
    field("changed_at", Kind::Start),
];

const PROVENANCE: &[Param] = &[
    field("author", MEMBER),
    field("id", NAME),
    field("source", PLACE),
    field("metadata", Kind::Text(64 * 1024)),
];

/// Where the next page of an export begins.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Cursor {
    After(Bookmark),
    /// Among the parts of one note, of which so many have been sent.
    Within(Bookmark, usize),
}

async fn export(call: &mut Call, arguments: Arguments) -> Outcome<Value> {
    #[derive(Deserialize)]
    struct Export {
        project: Option<String>,
        visibility: Option<Visibility>,
        cursor: Option<String>,
    }
    let Export { project, visibility, cursor } = arguments.read()?;
    let (tx, cursor) = (call.read().await?, wire::read_cursor(cursor.as_deref())?);
    let project = scope::name_for_filter(call, &tx, project.as_deref()).await?;
    let filter = Filter { project, visibility, ..Filter::default() };
    tx.keep_to_index_order().await?;
    let (after, unfinished, mut sent) = match cursor {
        Some(Cursor::Within(place, sent)) => {
            let is_wanted = |note: &Note| visibility.is_none_or(|only| only == note.visibility);
            let note = tx.note(place.id()).await?.filter(is_wanted);
            let sent = if note.is_some() { sent } else { 0 };
            (Some(place), note, sent)
        }
        Some(Cursor::After(place)) => (Some(place), None, 0),
        None => (None, None, 0),
    };
    let following = tx.newest(&filter, after.as_ref(), EXPORTED_AT_ONCE + 1).await?;

    let (mut records, mut shown, mut bytes) = (Vec::new(), Vec::new(), 0);
    let (mut place, mut next) = (None, None);
    'page: for note in unfinished.iter().chain(&following) {
        let parts = parts::split(record::write(&history(&tx, note, visibility).await?));
        let count = parts.len();
        for (number, part) in parts.into_iter().enumerate().skip(std::mem::take(&mut sent)) {
            bytes += part.to_string().len() + 1;
            if !records.is_empty() && (bytes > wire::LIST_BYTES || shown.len() == EXPORTED_AT_ONCE)
            {
                next = place;
                break 'page;
            }
            records.push(part);
            shown.push(note.id.clone());
            place = Some(match number + 1 {
                sent if sent < count => Cursor::Within(Bookmark::at(note), sent),
                _ => Cursor::After(Bookmark::at(note)),
            });
        }
    }
    call.commit(tx, &shown).await?;
    Ok(wire::list("records", records, next))
}

/// The versions to export, oldest first.
async fn history(tx: &MemberTx, note: &Note, visibility: Option<Visibility>) -> Outcome<Vec<Note>> {
    let mut versions = match note.version {
        1 => Vec::new(),
        last => tx.history(&note.id, last, last as usize).await?,
    };
    // A team note's private drafts are no more for others than a private note is.
    let is_wanted = |it: &&Note| visibility != Some(Visibility::Team) || it.private_to().is_none();
    versions.truncate(versions.iter().take_while(is_wanted).count());
    versions.reverse();
    // It has no history, or was hidden or purged a moment ago.
    if versions.is_empty() {
        versions.push(note.clone());
    }
    Ok(versions)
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
    let mut report = json!(notes::import(call, records, make_private, dry_run).await?);
    report["dry_run"] = dry_run.into();
    Ok(report)
}
