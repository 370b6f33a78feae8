//! Notes as a search sees them.

use jiff::Timestamp;
use postgres_from_row::FromRow;

use super::corpus::Entry;
use crate::domain::fusion::Scorable;
use crate::domain::note::NoteId;

/// A version of a note that passes the filter.
#[derive(Clone, Debug, FromRow)]
pub struct Candidate {
    pub id: NoteId,
    pub version: i32,
    pub session_id: String,
    pub author: String,
    revision: i32,
    project: String,
    occurred_at: Timestamp,
    pub(super) created_at: Timestamp,
    bytes: i32,
}

impl Entry for Candidate {
    type Id = NoteId;
    const COLUMNS: &str = "n.id, n.version, n.revision, n.project, n.occurred_at, n.session_id,
                           n.author, n.created_at, n.bytes";

    fn id(&self) -> &NoteId {
        &self.id
    }

    fn revision(&self) -> i32 {
        self.revision
    }
}

impl Scorable for Candidate {
    fn project(&self) -> &str {
        &self.project
    }

    fn bytes(&self) -> i32 {
        self.bytes
    }

    fn occurred_at(&self) -> Option<Timestamp> {
        Some(self.occurred_at)
    }
}
