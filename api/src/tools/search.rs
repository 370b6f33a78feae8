//! `query_memories` and `list_projects`.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::argument::{End, Start};
use crate::limits::*;
use crate::{Memory, Mode, StatusFilter, Visibility, is_false};

/// Search the team's memory by meaning and by exact words, identifiers and paths. Use it before
/// starting a task and on meeting an error. Without a query it lists the newest notes. A result
/// that is weak probably does not apply; if truncated, get_memory has the rest.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct QueryMemories {
    /// A question, a description or an identifier.
    #[schemars(length(max = MAX_QUERY_BYTES))]
    pub query: Option<String>,
    /// Only this project.
    #[schemars(length(max = MAX_PROJECT_BYTES))]
    pub project: Option<String>,
    /// Your absolute working path. Favours its project.
    #[schemars(length(max = MAX_PATH_BYTES))]
    pub path: Option<String>,
    /// Your git remote URL. Favours its project.
    #[schemars(length(max = MAX_PATH_BYTES))]
    pub repo: Option<String>,
    /// A fork's other remotes.
    #[schemars(length(max = MAX_REMOTES), inner(length(max = MAX_PATH_BYTES)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remotes: Vec<String>,
    /// Only notes with all of these.
    #[schemars(length(max = MAX_TAGS), inner(length(max = MAX_TAG_BYTES)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// Only this member's notes.
    #[schemars(length(max = MAX_NAME_BYTES))]
    pub author: Option<String>,
    /// Only this session's notes.
    #[schemars(length(max = MAX_NAME_BYTES))]
    pub session_id: Option<String>,
    /// Default: active.
    pub status: Option<StatusFilter>,
    /// Occurred at or after this time or date.
    pub since: Option<Start>,
    /// Occurred at or before this time or date.
    pub until: Option<End>,
    /// Show what was known at this time.
    pub as_of: Option<End>,
    /// Only notes that await review.
    #[serde(default, skip_serializing_if = "is_false")]
    pub needs_review: bool,
    /// Default 10, at most 100.
    #[schemars(range(max = MAX_RESULTS))]
    pub limit: Option<usize>,
    /// The last next_cursor.
    #[schemars(length(max = MAX_CURSOR_BYTES))]
    pub cursor: Option<String>,
    /// Default hybrid. The others rank by that signal alone.
    pub mode: Option<Mode>,
    /// Adds the parts of each score.
    #[serde(default, skip_serializing_if = "is_false")]
    pub explain: bool,
    /// Only about this file or folder.
    #[schemars(length(max = MAX_FILE_BYTES))]
    pub file: Option<String>,
    /// Only stale notes, or none.
    pub stale: Option<bool>,
    /// Only standing rules, or none.
    pub pinned: Option<bool>,
    /// Only archived commits, turns and prose, or none.
    pub archived: Option<bool>,
    /// Only notes with triggers, or without.
    pub has_triggers: Option<bool>,
    /// Only team or private notes.
    pub visibility: Option<Visibility>,
    /// Only this branch's notes.
    #[schemars(length(max = MAX_BRANCH_BYTES))]
    pub branch: Option<String>,
    /// Only handoffs, or none.
    pub handoff: Option<bool>,
    /// Only drifted notes, or none.
    pub drift: Option<bool>,
}

/// A note that a search has found, or that a list has, in which case it has no score.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MemoryHit {
    #[serde(flatten)]
    pub memory: Memory,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    /// True if the note probably does not bear on the query.
    #[serde(default, skip_serializing_if = "is_false")]
    pub weak: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
}

/// Why a note ranked where it did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explanation {
    pub parts: ScoreParts,
    /// The cosine between the query and the note's closest passage.
    pub cosine: Option<f64>,
    /// The terms of the query that the note has.
    pub terms: Vec<String>,
}

/// The parts whose sum is a score. `docs/tools.md` says what each is for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ScoreParts {
    pub meaning: f64,
    pub keywords: f64,
    pub exact: f64,
    pub brevity: f64,
    pub date: f64,
    pub project: f64,
    pub session: f64,
    #[serde(skip_serializing_if = "is_zero")]
    pub trust: f64,
}

fn is_zero(part: &f64) -> bool {
    *part == 0.0
}

impl ScoreParts {
    /// Every part, with its name.
    pub fn named(&self) -> impl Iterator<Item = (&str, f64)> {
        let Self { meaning, keywords, exact, brevity, date, project, session, trust } = *self;
        [
            ("meaning", meaning),
            ("keywords", keywords),
            ("exact", exact),
            ("brevity", brevity),
            ("date", date),
            ("project", project),
            ("session", session),
            ("trust", trust),
        ]
        .into_iter()
    }
}

/// List the projects that have notes. `current` is that of path or repo.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListProjects {
    /// The last next_cursor.
    #[schemars(length(max = MAX_CURSOR_BYTES))]
    pub cursor: Option<String>,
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Projects {
    pub projects: Vec<Project>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
    /// The project of the request's `path` or `repo`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current: Option<String>,
    /// How many of the caller's notes the documentation contradicts, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contradicted: Option<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Project {
    pub name: String,
    pub count: i64,
    pub last_activity_at: Timestamp,
}
