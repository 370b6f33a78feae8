//! A session, and the summary of its notes.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::domain::ids::SummaryId;
use crate::domain::note::{Note, NoteId, Visibility, keywords};

/// The notes of one session that the same people may see. Each half has a summary of its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Half {
    pub author: String,
    pub session_id: String,
    pub visibility: Visibility,
}

impl Half {
    pub fn of(note: &Note) -> Self {
        let Note { author, session_id, visibility, .. } = note;
        Self { author: author.clone(), session_id: session_id.clone(), visibility: *visibility }
    }

    pub fn key(&self) -> [&str; 3] {
        [&self.author, &self.session_id, self.visibility.into()]
    }

    /// The same each time the summary is made.
    pub fn summary_id(&self) -> SummaryId {
        let digest = Sha256::digest(self.key().join("\0"));
        SummaryId::with_digits(&hex::encode(&digest[..7]))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub id: SummaryId,
    #[serde(flatten)]
    pub prose: Prose,
    pub model: Option<String>,
    pub projects: Vec<String>,
    pub authors: Vec<String>,
    pub notes: Vec<NoteId>,
    #[serde(flatten)]
    pub half: Half,
    pub started_at: Timestamp,
    pub ended_at: Timestamp,
    pub created_at: Timestamp,
}

/// The part that has to be written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prose {
    pub title: String,
    pub text: String,
    pub category: Category,
}

keywords! {
    Category { Bugfix, Feature, Refactoring, Decision, Operations, Documentation, Analysis, Other }
    /// How far a half's summary is. Of two halves, the earlier state is the session's.
    Stage { Running, Queued, Open, Failed, Done }
}
