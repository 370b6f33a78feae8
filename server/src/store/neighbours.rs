//! The notes that were written just before and after a search's hits.

use tokio_postgres::Row;

use super::MemberTx;
use super::bindings::Bindings;
use super::candidates::Candidate;
use super::corpus::{Corpus, Entry};
use super::filter::Filter;
use super::search::place;
use crate::domain::failure::Outcome;

/// The note that was written `steps` after candidate `place`, in the same session.
pub struct Neighbour {
    pub place: usize,
    pub steps: i64,
    pub candidate: Candidate,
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
