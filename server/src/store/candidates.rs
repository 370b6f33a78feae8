//! Notes as a search sees them, and the notes that were written around them.

use jiff::Timestamp;
use tokio_postgres::Row;

use super::MemberTx;
use super::bindings::Bindings;
use super::corpus::{Corpus, Entry};
use super::filter::Filter;
use super::search::place;
use crate::domain::failure::Outcome;
use crate::domain::note::NoteId;

/// A version of a note that passes the filter.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub id: NoteId,
    pub version: i32,
    pub session_id: String,
    pub author: String,
    revision: i32,
    project: String,
    occurred_at: Timestamp,
    created_at: Timestamp,
    bytes: i32,
}

/// The note that was written `steps` after candidate `place`, in the same session.
pub struct Neighbour {
    pub place: usize,
    pub steps: i64,
    pub candidate: Candidate,
}

impl Entry for Candidate {
    type Id = NoteId;
    const COLUMNS: &str = "n.id, n.version, n.revision, n.project, n.occurred_at, n.session_id,
                           n.author, n.created_at, n.bytes";

    fn read(row: &Row) -> Self {
        Self {
            id: row.get("id"),
            version: row.get(1),
            revision: row.get(2),
            project: row.get(3),
            occurred_at: row.get(4),
            session_id: row.get(5),
            author: row.get(6),
            created_at: row.get(7),
            bytes: row.get(8),
        }
    }

    fn id(&self) -> &NoteId {
        &self.id
    }

    fn revision(&self) -> i32 {
        self.revision
    }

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

impl MemberTx {
    /// The two notes on either side of each candidate, where they pass the filter.
    pub async fn neighbours(
        &self,
        candidates: &[&Candidate],
        filter: &Filter,
    ) -> Outcome<Vec<Neighbour>> {
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let mut bindings = Bindings::default();
        let sessions =
            bindings.add(candidates.iter().map(|c| c.session_id.clone()).collect::<Vec<_>>());
        let authors = bindings.add(candidates.iter().map(|c| c.author.clone()).collect::<Vec<_>>());
        let times = bindings.add(candidates.iter().map(|c| c.created_at).collect::<Vec<_>>());
        let standing = Filter { as_of: filter.as_of, ..Filter::default() }.condition(&mut bindings);
        let side = |comparison, direction, sign| {
            format!(
                "(SELECT n.*, {sign} row_number() OVER (ORDER BY n.created_at {direction})
                 AS steps FROM (
                      SELECT * FROM notes n WHERE n.tenant = :tenant AND n.session_id = c.session
                        AND n.author = c.author AND n.created_at {comparison} c.at AND {standing}
                      ORDER BY n.created_at {direction} LIMIT 2) n)"
            )
        };
        let sql = format!(
            "SELECT {}, c.place, n.steps
             FROM unnest({sessions}::text[], {authors}::text[], {times}::timestamptz[])
                  WITH ORDINALITY c (session, author, at, place),
             LATERAL (SELECT * FROM ({} UNION ALL {}) n WHERE {} OFFSET 0) n",
            Candidate::COLUMNS,
            side(">", "ASC", "+"),
            side("<", "DESC", "-"),
            filter.condition(&mut bindings)
        );
        let neighbour = |row: &Row| Neighbour {
            place: place(row, 9),
            steps: row.get("steps"),
            candidate: Candidate::read(row),
        };
        Ok(self.rows(&sql, &bindings.values()).await?.iter().map(neighbour).collect())
    }
}
