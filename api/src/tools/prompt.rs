//! `recall_for_prompt`, which the prompt hook calls. Agents do not see it in the list of tools.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CodeClaim, Explanation, Workplace};
use crate::id::NoteId;
use crate::limits::*;
use crate::{Memory, Offer, Passage, is_false};

/// Judge which notes and sections bear on a user's prompt clearly enough to be shown unasked.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RecallForPrompt {
    /// What the user wrote.
    #[schemars(length(max = MAX_QUERY_BYTES))]
    pub prompt: String,
    #[serde(flatten)]
    pub workplace: Workplace,
    /// The agent's session, whose own captured turns are left out.
    #[schemars(length(max = MAX_NAME_BYTES))]
    pub session_id: Option<String>,
    /// For a prompt that follows up on an earlier one, the notes that were nearest to that.
    #[schemars(length(max = MAX_NEARBY))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<NoteId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recalled {
    /// The projects whose notes were searched, the user's own first. Empty if all were.
    pub projects: Vec<String>,
    /// Nothing is offered unless some candidate has this `confidence`.
    pub threshold: f64,
    /// The best notes, then the best of the archive, and then the best sections.
    pub candidates: Vec<PromptCandidate>,
    /// The notes that are nearest to the prompt's subject, the nearest first.
    pub nearby: Vec<Nearby>,
    /// True if the model does not read the prompt's language, so that only shared terms counted.
    #[serde(default, skip_serializing_if = "is_false")]
    pub by_terms_only: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Nearby {
    pub id: NoteId,
    pub confidence: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PromptCandidate {
    #[serde(flatten)]
    pub text: RecalledText,
    pub offer: Offer,
    /// How likely it is to bear on the prompt, from 0 to 1.
    pub confidence: f64,
    pub explanation: Explanation,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<CodeClaim>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecalledText {
    Memory(Box<Memory>),
    Passage(Passage),
}
