//! `add_memory`, `update_memory`, `forget_memory`, `rate_memory` and `get_memory`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::argument::{Expiry, NoteText, Start};
use crate::id::{NoteId, ReadableId, Successor};
use crate::limits::*;
use crate::{
    Change, Concern, GivenTriggers, Memory, Passage, Provenance, Rating, Relation, Status, Summary,
    Triggers, Visibility, is_false,
};

/// Save one lasting fact for the team: a decision and its reason, the cause of a bug, a convention
/// or a trap. Say when it matters, so that colleagues are told at that moment: always give when, and
/// add globs, commands or errors where they fit. `similar` lists notes that this one may replace.
/// Secrets are masked.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct AddMemory {
    /// The fact, self-contained. Up to 64 KiB.
    pub content: NoteText,
    #[serde(flatten)]
    pub triggers: GivenTriggers,
    /// The project's name. Leave it out when you pass repo.
    #[schemars(length(max = MAX_PROJECT_BYTES))]
    pub project: Option<String>,
    /// The absolute path you are working in.
    #[schemars(length(max = MAX_PATH_BYTES))]
    pub path: Option<String>,
    /// The git remote URL you are working in.
    #[schemars(length(max = MAX_PATH_BYTES))]
    pub repo: Option<String>,
    /// A fork's other remotes.
    #[schemars(length(max = MAX_REMOTES), inner(length(max = MAX_PATH_BYTES)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remotes: Vec<String>,
    /// Up to 32 short labels.
    #[schemars(length(max = MAX_TAGS), inner(length(max = MAX_TAG_BYTES)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// team, or private to this user. Default: team, or that of the note it supersedes.
    pub visibility: Option<Visibility>,
    /// Ids of notes that this one replaces.
    #[schemars(length(max = MAX_PAIRS))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supersedes: Vec<NoteId>,
    /// When it happened, RFC 3339. Default: now.
    pub occurred_at: Option<Start>,
    /// Groups notes of one piece of work.
    #[schemars(length(max = MAX_NAME_BYTES))]
    pub session_id: Option<String>,
    /// Paths within the repository that it is about.
    #[schemars(length(max = MAX_FILES), inner(length(max = MAX_FILE_BYTES)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// The git branch you are on.
    #[schemars(length(max = MAX_BRANCH_BYTES))]
    pub branch: Option<String>,
    /// The id of its last commit.
    #[schemars(length(max = MAX_COMMIT_BYTES))]
    pub commit: Option<String>,
    /// A standing rule, told to every session.
    pub pinned: Option<bool>,
    /// It is unfinished work on branch, for the next session.
    #[serde(default, skip_serializing_if = "is_false")]
    pub handoff: bool,
    /// A date, or a span such as 30d.
    pub expires_at: Option<Expiry>,
    /// Ids of notes that cannot also be true.
    #[schemars(length(max = MAX_PAIRS))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts_with: Vec<NoteId>,
    /// Ids of similar notes that are true too.
    #[schemars(length(max = MAX_PAIRS))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub distinct_from: Vec<NoteId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Added {
    pub memory: Memory,
    /// True if the note was there already.
    pub duplicate: bool,
    /// The fields of that note which this call has changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    /// The earlier handoffs of its branch, which it has superseded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaced_handoffs: Vec<NoteId>,
    /// Notes that the new one may replace.
    pub similar: Vec<Memory>,
    /// What to do about those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
}

/// Correct, confirm, move or share a note, have it replace another, or restore a version. A list of
/// triggers replaces that list. Each change adds a version, so nothing is lost.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UpdateMemory {
    /// The note's id.
    pub id: NoteId,
    #[serde(flatten)]
    pub edit: Edit,
}

/// Take a wrong or useless note out of searches. update_memory with restore_version undoes it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ForgetMemory {
    /// The note's id.
    pub id: NoteId,
    /// Why, for the note's history.
    #[schemars(length(max = MAX_REASON_BYTES))]
    pub reason: Option<String>,
    /// Fails unless it is at this version.
    pub expected_version: Option<i32>,
}

/// Say whether a note helped. One rated wrong is marked, and goes to review.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RateMemory {
    /// The note's id.
    pub id: NoteId,
    /// Replaces your earlier one.
    pub rating: Rating,
    /// Why.
    #[schemars(length(max = MAX_REASON_BYTES))]
    pub reason: Option<String>,
    /// Fails unless it is at this version.
    pub expected_version: Option<i32>,
}

/// The arguments of `update_memory` beside the note's id.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = refer_to_add_memory)]
pub struct Edit {
    /// The whole new text.
    pub content: Option<NoteText>,
    #[serde(flatten)]
    pub triggers: GivenTriggers,
    /// Moves it, or confirms a guessed project.
    #[schemars(length(max = MAX_PROJECT_BYTES))]
    pub project: Option<String>,
    /// Replaces all tags.
    #[schemars(length(max = MAX_TAGS), inner(length(max = MAX_TAG_BYTES)))]
    pub tags: Option<Vec<String>>,
    /// Only the author can change it.
    pub visibility: Option<Visibility>,
    /// Ids of notes that this one replaces.
    #[schemars(length(max = MAX_PAIRS))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supersedes: Vec<NoteId>,
    /// Brings that version back as active. Undoes forgetting.
    pub restore_version: Option<i32>,
    /// Fails unless it is at this version.
    pub expected_version: Option<i32>,
    /// Replaces the paths that it is about.
    #[schemars(length(max = MAX_FILES), inner(length(max = MAX_FILE_BYTES)))]
    pub files: Option<Vec<String>>,
    /// The git branch on which a new text holds.
    #[schemars(length(max = MAX_BRANCH_BYTES))]
    pub branch: Option<String>,
    /// The git commit at which it holds.
    #[schemars(length(max = MAX_COMMIT_BYTES))]
    pub commit: Option<String>,
    /// Whether it is a standing rule.
    pub pinned: Option<bool>,
    /// Whether it is a handoff.
    pub handoff: Option<bool>,
    /// A date, a span, or never.
    pub expires_at: Option<Expiry>,
    /// Ids of notes that cannot also be true.
    #[schemars(length(max = MAX_PAIRS))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts_with: Vec<NoteId>,
    /// Ids of similar notes that are true too.
    #[schemars(length(max = MAX_PAIRS))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub distinct_from: Vec<NoteId>,
    /// You checked, and it still holds. Clears stale.
    #[serde(default, skip_serializing_if = "is_false")]
    pub confirm: bool,
}

/// Every agent pays for each byte of the list of tools, so the triggers are explained only once.
fn refer_to_add_memory(schema: &mut schemars::Schema) {
    for name in ["when", "globs", "commands", "errors", "guard"] {
        if let Some(description) = schema.pointer_mut(&format!("/properties/{name}/description")) {
            *description = "As in add_memory.".into();
        }
    }
}

impl Edit {
    /// True if it asks for no change.
    pub fn is_empty(&self) -> bool {
        *self == Self { expected_version: self.expected_version, ..Self::default() }
    }
}

/// The note as an edit has left it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Changed {
    pub memory: Memory,
    /// The fields that `update_memory` has changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
}

/// Read one note whole, with its history and the related notes, summary and documentation.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GetMemory {
    /// The note's id.
    pub id: ReadableId,
    /// Default: the latest.
    pub version: Option<i32>,
}

/// What `get_memory` found under an id.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Shown {
    Note(Box<ShownNote>),
    Summary { summary: Box<Summary> },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShownNote {
    pub memory: Memory,
    /// The versions up to this one, oldest first.
    pub history: Vec<HistoryEntry>,
    pub related: Vec<Related>,
    /// Every reason for which it awaits review.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub concerns: BTreeMap<Concern, String>,
    /// The caller's rating of its present text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own_rating: Option<Rating>,
}

/// One version of a note, and what made it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HistoryEntry {
    pub version: i32,
    pub change: Change,
    /// The fields that differ from the version before, if the caller can see that one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    pub changed_by: String,
    pub changed_at: Timestamp,
    pub content: String,
    /// True if `content` is only an excerpt.
    #[serde(default, skip_serializing_if = "is_false")]
    pub truncated: bool,
    pub project: String,
    pub tags: Vec<String>,
    pub visibility: Visibility,
    pub status: Status,
    #[serde(default, skip_serializing_if = "is_false")]
    pub pinned: bool,
    #[serde(flatten)]
    pub triggers: Triggers,
    #[serde(default, skip_serializing_if = "is_false")]
    pub archived: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    pub handoff: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<Successor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
}

/// Something that bears on a note.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Related {
    #[serde(flatten)]
    pub item: RelatedItem,
    pub relation: Relation,
    /// For `same_identifier`, the files and identifiers that both notes name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identifiers: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum RelatedItem {
    Note(Box<Memory>),
    Passage(Box<Passage>),
    Summary(Box<Summary>),
}

/// List a few ids of notes, summaries and proposals that begin with a prefix. Agents do not see this tool.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CompleteId {
    /// The first characters.
    #[schemars(length(max = MAX_ID_BYTES))]
    pub prefix: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Completions {
    pub ids: Vec<String>,
}
