//! Team notes that supersede a private one, though their author has not said that the team may read
//! them. Row-level security hides the private note, so no colleague can tell that a note is one.

use std::sync::LazyLock;

use super::{Actor, Tx};
use crate::domain::failure::Outcome;
use crate::domain::note::{NoteId, SHARED_ON_PURPOSE};

/// The `tenant`, the `author`, the team `note` and its private `predecessor`, for each such note whose
/// id passes a comparison, such as `= n.id`.
pub(super) fn exposed(comparison: &str) -> String {
    format!(
        "SELECT p.tenant, p.author, p.superseded_by AS note, p.id AS predecessor
         FROM (SELECT * FROM notes WHERE superseded_by {comparison} AND private_to IS NOT NULL
               ORDER BY superseded_by OFFSET 0) p,
         LATERAL (SELECT author, private_to FROM notes s
                  WHERE (s.tenant, s.id) = (p.tenant, p.superseded_by) AND s.valid_to IS NULL
                  OFFSET 0) s
         WHERE p.valid_to IS NULL AND s.author = p.author AND s.private_to IS NULL
           AND NOT EXISTS (SELECT FROM notes v
                           WHERE (v.tenant, v.id, v.superseded_by) = (p.tenant, p.id, p.superseded_by)
                             AND v.change_reason = '{SHARED_ON_PURPOSE}' OFFSET 0)"
    )
}

/// All of them. A note's id starts with `m`.
pub(super) static EXPOSED: LazyLock<String> = LazyLock::new(|| exposed("BETWEEN 'm' AND 'n'"));

impl<A: Actor> Tx<A> {
    /// Each of this author's exposed notes, with the private note that it supersedes.
    pub async fn exposed_by(&self, author: &str) -> Outcome<Vec<(NoteId, NoteId)>> {
        let sql = format!(
            "SELECT note, predecessor FROM ({}) e WHERE tenant = :tenant AND author = $1",
            *EXPOSED
        );
        let rows = self.rows(&sql, &[&author]).await?;
        Ok(rows.iter().map(|row| (row.get("note"), row.get("predecessor"))).collect())
    }
}
