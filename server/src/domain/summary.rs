//! Sessions and their summaries.

pub use agent_memory_api::Category;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::domain::ids::SummaryId;
use crate::domain::note::{Note, NoteId, Visibility};

/// A session's team notes, or its private notes. Each part has a summary of its own, so that
/// private text never reaches the team's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SessionPart {
    pub author: String,
    pub session_id: String,
    pub visibility: Visibility,
}

impl SessionPart {
    pub fn of(note: &Note) -> Self {
        let Note { author, session_id, visibility, .. } = note;
        Self { author: author.clone(), session_id: session_id.clone(), visibility: *visibility }
    }

    /// The columns that identify the part in the database.
    pub fn key(&self) -> [&str; 3] {
        [&self.author, &self.session_id, self.visibility.into()]
    }

    /// The id of the part's summary, which is the same each time that the summary is made.
    pub fn summary_id(&self) -> SummaryId {
        let digest = Sha256::digest(self.key().join("\0"));
        SummaryId::with_digits(&hex::encode(&digest[..7]))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub id: SummaryId,
    #[serde(flatten)]
    pub prose: SummaryText,
    /// The chat model that wrote the text. None for an extractive summary.
    pub model: Option<String>,
    pub projects: Vec<String>,
    pub authors: Vec<String>,
    /// The same as they are shown. These are looked up when a summary is read.
    #[serde(default)]
    pub author_names: Vec<String>,
    pub notes: Vec<NoteId>,
    /// Those of them that are stale, and those in a conflict or rated wrong. These are looked up too.
    pub stale: Vec<NoteId>,
    pub disputed: Vec<NoteId>,
    #[serde(flatten)]
    pub session: SessionPart,
    pub started_at: Timestamp,
    pub ended_at: Timestamp,
    pub created_at: Timestamp,
}

/// What a chat model writes, or what is extracted from the notes without one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SummaryText {
    pub title: String,
    pub text: String,
    pub category: Category,
}

/// How far the summary of a session part has got. A session reports whichever of its two parts'
/// states comes first here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SummaryState {
    Running,
    Queued,
    Open,
    Failed,
    Done,
}
