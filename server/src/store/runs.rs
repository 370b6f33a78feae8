//! Finds the notes that one import, or one `forget` by filters, has written to.

use super::MemberTx;
use crate::domain::failure::Outcome;
use crate::domain::ids::{NoteId, RunId};

impl MemberTx {
    /// Those after an id, in order, each with the first version that this member's run gave it.
    pub async fn notes_of_run(
        &self,
        run: &RunId,
        member: &str,
        after: &str,
        limit: usize,
    ) -> Outcome<Vec<(NoteId, i32)>> {
        let sql = "SELECT id, min(version) FROM note_versions
                   WHERE tenant = this_tenant() AND run = $1 AND id > $3 AND changed_by = $2
                   GROUP BY id ORDER BY id LIMIT $4";
        let rows = self.rows_by_custom_plan(sql, &[run, &member, &after, &(limit as i64)]).await?;
        Ok(rows.iter().map(|row| (row.get("id"), row.get("min"))).collect())
    }
}
