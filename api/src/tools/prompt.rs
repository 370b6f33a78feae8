//! `recall_for_prompt`, which the prompt hook calls. Agents do not see it in the list of tools.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CodeClaim, Explanation};
use crate::limits::*;
use crate::{Memory, Offer, Open, Passage};

/// Judge which notes and sections bear on a user's prompt clearly enough to be shown unasked.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RecallForPrompt {
    /// What the user wrote.
    #[schemars(length(max = MAX_QUERY_BYTES))]
    pub prompt: String,
    /// The absolute path that the user works in.
    #[schemars(length(max = MAX_PATH_BYTES))]
    pub path: Option<String>,
    /// The git remote URL that the user works in.
    #[schemars(length(max = MAX_PATH_BYTES))]
    pub repo: Option<String>,
    /// Its other remotes, for a fork.
    #[schemars(length(max = MAX_REMOTES), inner(length(max = MAX_PATH_BYTES)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remotes: Vec<String>,
    /// The agent's session, whose own captured turns are left out.
    #[schemars(length(max = MAX_NAME_BYTES))]
    pub session_id: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recalled {
    /// The projects whose notes were searched, the user's own first. Empty if all were.
    pub projects: Vec<String>,
    /// Nothing is offered unless some candidate has this `confidence`.
    pub threshold: f64,
    /// The best notes, and then the best sections.
    pub candidates: Vec<PromptCandidate>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PromptCandidate {
    #[serde(flatten)]
    pub text: RecalledText,
    pub offer: Open<Offer>,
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
