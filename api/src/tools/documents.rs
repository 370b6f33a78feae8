//! `query_documents`, `get_document` and `ask_knowledge_base`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::*;
use crate::{DocumentKind, Mode, Passage, Section, is_false};

/// Search the team's documentation and source code by meaning and by exact words. Each result is a
/// passage, with its path, heading and lines. One with weak: true probably does not apply.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct QueryDocuments {
    /// A question, a description or an identifier.
    #[schemars(length(max = MAX_QUERY_BYTES))]
    pub query: String,
    /// Only this project's or source's files.
    #[schemars(length(max = MAX_PROJECT_BYTES))]
    pub project: Option<String>,
    /// Only prose, or only code.
    pub kind: Option<DocumentKind>,
    /// Default 10, at most 100.
    #[schemars(range(max = MAX_RESULTS))]
    pub limit: Option<usize>,
    /// Default hybrid. The others rank by that signal alone.
    pub mode: Option<Mode>,
}

/// A passage that a search has found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PassageHit {
    #[serde(flatten)]
    pub passage: Passage,
    pub score: f64,
    /// True if the passage probably does not bear on the query.
    #[serde(default, skip_serializing_if = "is_false")]
    pub weak: bool,
}

/// Read a document, or what stands under one of its headings, a page at a time.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetDocument {
    /// Its path within its source, as a result gives it.
    #[schemars(length(max = MAX_PATH_BYTES))]
    pub path: String,
    /// Needed when several sources have that path.
    #[schemars(length(max = MAX_NAME_BYTES))]
    pub source: Option<String>,
    /// A heading or a code item, as a result gives it.
    #[schemars(length(max = MAX_PATH_BYTES))]
    pub heading: Option<String>,
    /// Of several such headings, the one above this line.
    pub line: Option<i32>,
    /// The last next_cursor.
    #[schemars(length(max = MAX_CURSOR_BYTES))]
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DocumentPage {
    pub source: String,
    pub path: String,
    pub start_line: i32,
    pub end_line: i32,
    pub content: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

/// Answer a question from the team's documentation, citing paths and lines. With generated: false,
/// the answer is the best passages themselves.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct AskKnowledgeBase {
    /// A question, a description or an identifier.
    #[schemars(length(max = MAX_QUERY_BYTES))]
    pub query: String,
    /// Only this project's or source's files.
    #[schemars(length(max = MAX_PROJECT_BYTES))]
    pub project: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    pub answer: String,
    /// What the answer cites, in the order of its numbers.
    pub references: Vec<Section>,
    /// True if a chat model wrote the answer.
    pub generated: bool,
}
