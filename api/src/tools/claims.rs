//! The tools that give a client notes to hold against its work tree. Agents do not see them in the
//! list of tools.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::code::{Anchoring, Claim};
use crate::limits::*;
use crate::{Memory, is_false};

/// Where a user works.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Workplace {
    /// Default: that of the path or the remote.
    #[schemars(length(max = MAX_PROJECT_BYTES))]
    pub project: Option<String>,
    /// The folder's absolute path.
    #[schemars(length(max = MAX_PATH_BYTES))]
    pub path: Option<String>,
    /// The git remote URL.
    #[schemars(length(max = MAX_PATH_BYTES))]
    pub repo: Option<String>,
    /// A fork's other remotes.
    #[schemars(length(max = MAX_REMOTES), inner(length(max = MAX_PATH_BYTES)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remotes: Vec<String>,
}

/// Give the notes that an agent should know when it starts, the most pressing first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RecallForBrief {
    #[serde(flatten)]
    pub workplace: Workplace,
    /// The files that the user's branch has changed.
    #[schemars(length(max = MAX_PLACES), inner(length(max = MAX_FILE_BYTES)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// The names that those files define.
    #[schemars(length(max = MAX_PLACES), inner(length(max = MAX_NAME_BYTES)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
    /// The branch that the user is on.
    #[schemars(length(max = MAX_BRANCH_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// Only the standing rules.
    #[serde(default, skip_serializing_if = "is_false")]
    pub pinned: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Brief {
    pub project: String,
    /// The pinned notes, then those on the changed files, the most useful, and those for everyday tasks.
    pub notes: Vec<Claimed>,
    /// The branch's handoffs, the newest first: the team's, and the caller's private one.
    pub handoffs: Vec<Memory>,
    /// The project's other notes, the newest first. If there are more than a brief could hold, it has
    /// only some of those that have no triggers.
    pub others: Vec<Claimed>,
    /// True if `others` has every note that has no triggers.
    pub has_all_without_triggers: bool,
    /// How many notes could be in it, and how many of those are pinned.
    pub total: i64,
    pub total_pinned: i64,
    /// How many of the caller's notes the documentation contradicts.
    pub contradicted: i64,
    /// The project's latest summaries that a chat model wrote.
    pub summaries: Vec<crate::Summary>,
    /// Those of their notes that speak of code, so that a client can tell which are stale.
    pub summarised: Vec<Claimed>,
}

/// Give the notes that may be about a file. The client finds out which of them are.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RecallForFile {
    /// From the top of the repository.
    #[schemars(length(max = MAX_FILE_BYTES))]
    pub file: String,
    /// The names that it defines, or did until lately.
    #[schemars(length(max = MAX_PLACES), inner(length(max = MAX_NAME_BYTES)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
    #[serde(flatten)]
    pub workplace: Workplace,
}

/// Give a page of the notes that the hooks match on the user's machine: those of the project and of
/// `general` that have globs, commands or errors, or that may quote an error.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RecallForTriggers {
    #[serde(flatten)]
    pub workplace: Workplace,
    /// The stamp of the copy that the client has. If it still holds, no note is given.
    #[schemars(length(max = MAX_NAME_BYTES))]
    pub stamp: Option<String>,
    /// The last next_cursor.
    #[schemars(length(max = MAX_CURSOR_BYTES))]
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TriggeredNotes {
    pub project: String,
    /// It changes when any of the notes does.
    pub stamp: String,
    /// True for a caller whom it is no use asking to save anything.
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_read_only: bool,
    pub results: Vec<Claimed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

/// Give a page of a project's active notes that say something of its code.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListClaims {
    #[serde(flatten)]
    pub workplace: Workplace,
    /// The last next_cursor.
    #[schemars(length(max = MAX_CURSOR_BYTES))]
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claims {
    pub project: String,
    pub results: Vec<Claimed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claimed {
    pub memory: Memory,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<CodeClaim>,
}

/// What a note of the caller's own project says of the code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CodeClaim {
    pub claim: Claim,
    /// What the server has found, which spares the client a search of the whole repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anchoring: Option<Anchoring>,
}
