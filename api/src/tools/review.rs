//! The tools with which a person keeps the memory tidy. Agents see only `judge_proposal`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::argument::NoteText;
use crate::id::{DecisionId, NoteId, RunId};
use crate::limits::*;
use crate::{Concern, Memory, Passage, ReviewAction, ReviewState, Verdict};

/// Give a page of what waits for a person. It changes nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListConcerns {
    /// Only this kind.
    pub concern: Option<Concern>,
    /// Only this project.
    #[schemars(length(max = MAX_PROJECT_BYTES))]
    pub project: Option<String>,
    /// The last next_cursor.
    #[schemars(length(max = MAX_CURSOR_BYTES))]
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Concerns {
    pub items: Vec<ConcernItem>,
    /// How many of each kind wait in that project, or in all.
    pub counts: BTreeMap<String, i64>,
    pub may_change_documentation: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConcernItem {
    /// The proposal's, or else the note's.
    pub id: String,
    pub concern: Concern,
    pub reason: String,
    pub memory: Memory,
    /// Every concern that the note has, with its reason.
    pub concerns: BTreeMap<Concern, String>,
    /// The first few notes that it names as in conflict with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rivals: Vec<Memory>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal: Option<Proposal>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proposal {
    pub run: RunId,
    pub verdict: Verdict,
    /// The section that the note was compared with, as it then stood.
    pub compared_with: Option<Passage>,
    /// Where its bullet would go, as `review_proposal` takes that.
    pub destination: Option<String>,
    /// What the caller last asked for it.
    pub review: Option<ReviewRecord>,
}

/// Ask for a proposal to be accepted or rejected, or for that to be undone. A job carries it out.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReviewProposal {
    /// The proposal's id.
    pub id: DecisionId,
    /// To undo a review that is still queued takes it back.
    pub action: ReviewAction,
    /// Accept it with this verdict in place of the proposed one.
    pub verdict: Option<Verdict>,
    /// Reword the note, and so its bullet.
    pub text: Option<NoteText>,
    /// Where the bullet goes, as [SOURCE/]FILE[#HEADING].
    #[schemars(length(max = MAX_PATH_BYTES))]
    pub destination: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reviewed {
    /// Null if a queued review was taken back.
    pub review: Option<ReviewRecord>,
}

/// List notes proposed for the documentation, or give a verdict on one.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct JudgeProposal {
    /// Only this project.
    #[schemars(length(max = MAX_PROJECT_BYTES))]
    pub project: Option<String>,
    /// The proposal's id.
    pub id: Option<DecisionId>,
    /// Goes with id.
    pub verdict: Option<Verdict>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Judged {
    /// Those on the most used notes, and how many more wait.
    Listed {
        proposals: Vec<ConcernItem>,
        more: usize,
    },
    Queued {
        review: ReviewRecord,
    },
}

/// Give the caller's latest reviews of proposals, the newest first, with what became of each.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListReviews {
    /// Only those of this proposal.
    pub decision: Option<DecisionId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReviewRecord {
    pub decision: DecisionId,
    pub note: NoteId,
    pub action: ReviewAction,
    pub state: ReviewState,
    pub requested_at: Timestamp,
    /// What was done, or why it failed.
    pub outcome: Option<String>,
    /// The wording that was asked for, until the review is done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destination: Option<String>,
}
