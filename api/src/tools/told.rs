//! The record of what the hooks have told. Agents do not see these tools.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::argument::Start;
use crate::id::NoteId;
use crate::limits::*;
use crate::{Rating, Reason, Sequel, Visibility};

/// Add to the record of one of the caller's sessions. A row that is there already changes nothing.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RecordTold {
    /// The agent's name for the session.
    #[schemars(length(max = MAX_NAME_BYTES))]
    pub session_id: String,
    /// Up to 500, oldest first.
    pub tellings: Vec<Telling>,
}

/// That a session was told a note, or what then followed. It has no prompt, command or output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Telling {
    /// The note's id.
    pub id: NoteId,
    /// The version that was told.
    pub version: i32,
    /// The hook that told it, such as `before-tool`.
    #[schemars(length(max = MAX_ID_BYTES))]
    pub hook: String,
    /// Why.
    pub reason: Reason,
    /// What followed, if this row is about that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Sequel>,
    /// When.
    pub at: Start,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recorded {}

/// Give a page of what one of the caller's sessions was told, oldest first.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListTold {
    /// The agent's name for the session.
    #[schemars(length(max = MAX_NAME_BYTES))]
    pub session_id: String,
    /// The last next_cursor.
    #[schemars(length(max = MAX_CURSOR_BYTES))]
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToldNote {
    pub id: NoteId,
    pub hook: String,
    pub reason: Reason,
    /// Null if nothing is known to have followed.
    pub outcome: Option<Sequel>,
    pub at: Timestamp,
    pub version: i32,
    pub visibility: Visibility,
    /// The opening of that version's text.
    pub content: String,
    /// The caller's rating of the note's present text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own_rating: Option<Rating>,
}

/// Give a page of the caller's sessions that were told anything, the latest first.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListToldSessions {
    /// The last next_cursor.
    #[schemars(length(max = MAX_CURSOR_BYTES))]
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToldSession {
    pub session_id: String,
    pub started_at: Timestamp,
    /// Those of the notes that it was told.
    pub projects: Vec<String>,
    pub notes: i64,
}
