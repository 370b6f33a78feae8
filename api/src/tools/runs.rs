//! The tools that change many notes in one run, and take a run back. Agents do not see them in the
//! list of tools.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::id::{NoteId, RunId};
use crate::limits::*;

/// Forget up to 500 notes. One that has changed since the caller saw it stays.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ForgetNotes {
    pub notes: Vec<SeenNote>,
    /// Why, for the notes' history.
    #[schemars(length(max = MAX_REASON_BYTES))]
    pub reason: Option<String>,
    /// The run of the previous page.
    pub run: Option<RunId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SeenNote {
    pub id: NoteId,
    pub version: i32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Forgotten {
    pub forgotten: usize,
    /// Why each of the others stays.
    pub failed: Vec<String>,
    pub run: Option<RunId>,
}

/// One thing that a person does, in any number of calls. `undo_run` takes it back as a whole.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub run: Option<RunId>,
    /// The call fails if one of these notes is no longer as the person saw it.
    #[serde(default)]
    pub seen: Vec<ShownVersion>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ShownVersion {
    pub id: NoteId,
    pub version: i32,
    /// How many ratings called it wrong, and how many of its anchors were stale. Neither adds a
    /// version, and an edit may clear both.
    pub wrong: Option<i32>,
    pub stale: Option<i32>,
}

/// Take back a page of what one of the caller's runs has written.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UndoRun {
    pub run: RunId,
    /// The last next_cursor.
    #[schemars(length(max = MAX_CURSOR_BYTES))]
    pub cursor: Option<String>,
    /// True for a person's step. Unlike an import's, its undo also puts back who may read a note.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub is_a_step: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Undone {
    /// How many notes that the run had added are gone, and how many others are as before it.
    pub removed: usize,
    pub restored: usize,
    /// The notes that stay as they are, since someone has built on what the run did.
    pub kept: Vec<NoteId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}
