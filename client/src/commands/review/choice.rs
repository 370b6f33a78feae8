//! What accepting, rejecting and retagging come to, for each kind of item.

use agent_memory_api::argument::NoteText;
use agent_memory_api::tools::{ConcernItem, Edit, ForgetMemory, ReviewProposal, UpdateMemory};
use agent_memory_api::{Concern, ReviewAction, Verdict, Visibility};
use anyhow::Result;

use crate::transport::session::Session;

pub const QUEUED: &str = "queued for the server's job; `review log` tells what came of it";

pub const CONFLICT_RULE: &str =
    "of each conflict, the older note is forgotten and the newer one kept";

/// The visibility that an exposed note gets when it is accepted or rejected, and that in words.
pub fn visibility_after_review(is_accepted: bool) -> (Visibility, &'static str) {
    match is_accepted {
        true => (Visibility::Team, "it stays a team note"),
        false => (Visibility::Private, "made private"),
    }
}

pub enum Choice {
    Accept { verdict: Option<Verdict>, text: Option<String>, destination: Option<String> },
    Reject,
    Retag { project: Option<String>, tags: Vec<String> },
}

impl Choice {
    pub fn suits(&self, item: &ConcernItem) -> bool {
        match self {
            Self::Accept { verdict: None, text: None, destination: None } | Self::Reject => true,
            Self::Accept { .. } => item.concern == Concern::Proposal,
            Self::Retag { .. } => item.concern == Concern::Scope,
        }
    }

    /// Says what it has done.
    pub async fn apply(&self, item: &ConcernItem, session: &Session) -> Result<&'static str> {
        let (note, none) = (&item.memory, Edit::default());
        if item.concern == Concern::Proposal {
            let (action, verdict, text, destination) = match self {
                Self::Accept { verdict, text, destination } => (
                    ReviewAction::Accept,
                    *verdict,
                    text.clone().map(NoteText),
                    destination.clone(),
                ),
                _ => (ReviewAction::Reject, None, None, None),
            };
            let request =
                ReviewProposal { id: item.id.clone().into(), action, verdict, text, destination };
            return session.call(request).await.map(|_| QUEUED);
        }
        let (edits, result) = match self {
            Self::Retag { project, tags } => {
                let project = project.clone().or(Some(note.project.clone()));
                (
                    vec![Edit { project, tags: Some([&note.tags[..], tags].concat()), ..none }],
                    "retagged",
                )
            }
            _ if item.concern == Concern::Exposed => {
                let (visibility, result) = visibility_after_review(!matches!(self, Self::Reject));
                (vec![Edit { visibility: Some(visibility), ..none }], result)
            }
            Self::Reject if item.concern == Concern::Scope => {
                (vec![Edit { project: Some("general".into()), ..none }], "moved to general")
            }
            Self::Reject => {
                let request = ForgetMemory {
                    id: note.id.clone(),
                    reason: Some("rejected in review".into()),
                    expected_version: Some(note.version),
                };
                return session.call(request).await.map(|_| "forgotten");
            }
            _ if item.concern == Concern::Scope => (
                vec![Edit { project: Some(note.project.clone()), ..none }],
                "its project is confirmed",
            ),
            _ if item.concern == Concern::Overruled => {
                (vec![Edit { restore_version: Some(note.version - 1), ..none }], "restored")
            }
            _ if item.concern == Concern::Conflict => {
                let apart = |rival: &agent_memory_api::Memory| Edit {
                    distinct_from: vec![rival.id.clone()],
                    ..Edit::default()
                };
                (item.rivals.iter().map(apart).collect(), "both are true")
            }
            _ => (vec![Edit { confirm: true, ..none }], "confirmed"),
        };
        let mut version = note.version;
        for edit in edits {
            let edit = Edit { expected_version: Some(version), ..edit };
            version =
                session.call(UpdateMemory { id: note.id.clone(), edit }).await?.memory.version;
        }
        Ok(result)
    }
}
