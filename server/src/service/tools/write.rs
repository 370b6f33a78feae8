//! `add_memory`, `update_memory` and `forget_memory`.

use serde::Deserialize;
use serde_json::{Value, json};
use strum::VariantNames;

use super::params::{Arguments, Kind, Param, optional, required};
use super::wire::{self, ID};
use super::{Effect, Tool};
use crate::domain::failure::Outcome;
use crate::domain::note::{Content, MAX_PROJECT_BYTES, NoteId, Visibility};
use crate::service::call::Call;
use crate::service::notes;

pub const CONTENT: Kind = Kind::Prose(Content::MAX_BYTES);
pub const VISIBILITY: Kind = Kind::Choice(Visibility::VARIANTS);
pub const PROJECT: Kind = Kind::Text(MAX_PROJECT_BYTES);
pub const PLACE: Kind = Kind::Text(4096);
pub const NAME: Kind = Kind::Text(200);
pub const REASON: Kind = Kind::Text(1024);

pub const REMOTES: Param = optional("remotes", Kind::Remotes, "Its other remotes, for a fork.");

pub const ADD: Tool = Tool {
    name: "add_memory",
    description: "Save one lasting fact for the team: a decision and its reason, the cause of a \
                  bug, a convention or a trap. Identical text gives back the existing note with \
                  duplicate: true. `similar` lists notes that this one may replace. Secrets are \
                  masked.",
    effect: Effect::Adds,
    params: &[
        required("content", CONTENT, "The fact, self-contained. Up to 64 KiB."),
        optional("project", PROJECT, "The project's name. Leave it out when you pass repo."),
        optional("path", PLACE, "The absolute path you are working in."),
        optional("repo", PLACE, "The git remote URL you are working in."),
        REMOTES,
        optional("tags", Kind::Tags, "Up to 32 short labels."),
        optional("visibility", VISIBILITY, "team (the default), or private to this user."),
        optional("supersedes", ID.kind, "The id of a note that this one replaces."),
        optional("occurred_at", Kind::Start, "When it happened, RFC 3339. Default: now."),
        optional(
            "session_id",
            NAME,
            "Groups notes of one piece of work. Default: this connection.",
        ),
    ],
    run: |call, arguments| Box::pin(add(call, arguments)),
};

pub const UPDATE: Tool = Tool {
    name: "update_memory",
    description: "Correct a note, move it, share it, mark it as replacing another, or restore an \
                  earlier version. Each change adds a version, so nothing is lost.",
    effect: Effect::Alters,
    params: &[
        ID,
        optional("content", CONTENT, "The whole new text."),
        optional("project", PROJECT, "Moves the note, or confirms a guessed project."),
        optional("tags", Kind::Tags, "Replaces all tags."),
        optional("visibility", VISIBILITY, "Only the author can change it."),
        optional("supersedes", ID.kind, "The id of a note that this one replaces."),
        optional(
            "restore_version",
            Kind::Count(i32::MAX),
            "Brings that version back as active. Undoes forgetting.",
        ),
        optional(
            "expected_version",
            Kind::Count(i32::MAX),
            "Fails if the note is no longer at this version.",
        ),
    ],
    run: |call, arguments| Box::pin(update(call, arguments)),
};

pub const FORGET: Tool = Tool {
    name: "forget_memory",
    description: "Take a wrong or useless note out of searches. update_memory with \
                  restore_version undoes it.",
    effect: Effect::Alters,
    params: &[ID, optional("reason", REASON, "Why, for the note's history.")],
    run: |call, arguments| Box::pin(forget(call, arguments)),
};

async fn add(call: &mut Call, arguments: Arguments) -> Outcome<Value> {
    let added = notes::add(call, arguments.read()?).await?;
    let similar: Vec<_> = added.similar.iter().map(|note| wire::listed(note, 0)).collect();
    let memory = wire::whole(&added.note);
    Ok(json!({ "memory": memory, "duplicate": added.is_duplicate, "similar": similar }))
}

async fn update(call: &mut Call, arguments: Arguments) -> Outcome<Value> {
    Ok(json!({ "memory": wire::whole(&notes::update(call, arguments.read()?).await?) }))
}

async fn forget(call: &mut Call, arguments: Arguments) -> Outcome<Value> {
    #[derive(Deserialize)]
    struct Forget {
        id: NoteId,
        reason: Option<String>,
    }
    let Forget { id, reason } = arguments.read()?;
    Ok(json!({ "memory": wire::whole(&notes::forget(call, &id, reason).await?) }))
}
