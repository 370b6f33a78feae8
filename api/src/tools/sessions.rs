//! `query_summaries`, `resume_session` and `end_session`.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::*;
use crate::{Category, SessionStatus, Summary, SummaryProgress, is_false};

/// Search the summaries of past sessions: who worked on what, with links to their notes. Without a
/// query it lists the newest.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct QuerySummaries {
    /// A question, a description or an identifier.
    #[schemars(length(max = MAX_QUERY_BYTES))]
    pub query: Option<String>,
    /// Only sessions with notes in this project.
    #[schemars(length(max = MAX_PROJECT_BYTES))]
    pub project: Option<String>,
    /// Only this kind of work.
    pub category: Option<Category>,
    /// Default 10, at most 100.
    #[schemars(range(max = MAX_RESULTS))]
    pub limit: Option<usize>,
    /// The last next_cursor.
    #[schemars(length(max = MAX_CURSOR_BYTES))]
    pub cursor: Option<String>,
}

/// A summary that a search has found, or that a list has, in which case it has no score.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SummaryHit {
    #[serde(flatten)]
    pub summary: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    /// True if the summary probably does not bear on the query.
    #[serde(default, skip_serializing_if = "is_false")]
    pub weak: bool,
}

/// Check that one of your sessions is still open. To go on with it, pass its session_id to
/// add_memory.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ResumeSession {
    /// The session.
    #[schemars(length(max = MAX_NAME_BYTES))]
    pub session_id: String,
}

/// Have a finished piece of work summarised now. Disconnecting does the same.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct EndSession {
    /// Default: this connection's.
    #[schemars(length(max = MAX_NAME_BYTES))]
    pub session_id: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SessionState {
    pub status: SessionStatus,
    pub session_id: String,
    pub memory_count: i64,
    /// Null for a session without notes.
    pub last_activity_at: Option<Timestamp>,
    pub summarization_status: SummaryProgress,
}

/// Say whether the caller has lately saved or been given a private note, other than by a hook.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CheckPrivateReads {
    /// How far to look back. It is no time of day, since two clocks can differ.
    pub within_ms: i32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PrivateReads {
    pub found: bool,
}
