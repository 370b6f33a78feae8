//! The notes that were written just before and after a search's hits.

use postgres_from_row::FromRow;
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
        let (columns, texts) = (Candidate::COLUMNS, filter.index().tables().texts);
        let sql = format!(
            "SELECT {columns}, c.place, n.steps
             FROM unnest({sessions}::text[], {authors}::text[], {times}::timestamptz[])
                  WITH ORDINALITY c (session, author, at, place),
             LATERAL (
                 (SELECT *, row_number() OVER (ORDER BY created_at ROWS UNBOUNDED PRECEDING) AS steps FROM {texts} n
                  WHERE (tenant, session_id, author) = (this_tenant(), c.session, c.author)
                    AND created_at > c.at AND {standing} ORDER BY created_at LIMIT 2)
                 UNION ALL
                 (SELECT *, -row_number() OVER (ORDER BY created_at DESC ROWS UNBOUNDED PRECEDING) FROM {texts} n
                  WHERE (tenant, session_id, author) = (this_tenant(), c.session, c.author)
                    AND created_at < c.at AND {standing} ORDER BY created_at DESC LIMIT 2)) n
             WHERE {}",
            filter.condition(&mut bindings)
        );
        let neighbour = |row: &Row| Neighbour {
            place: place(row),
            steps: row.get("steps"),
            candidate: Candidate::from_row(row),
        };
        Ok(self.rows(&sql, &bindings.values()).await?.iter().map(neighbour).collect())
    }
}
