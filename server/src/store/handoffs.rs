//! Finds the handoffs that stand.

use super::MemberTx;
use crate::domain::failure::Outcome;
use crate::domain::note::Note;

impl MemberTx {
    /// Keeps others from leaving a handoff for this branch until the transaction ends. It comes
    /// before the locks of notes.
    pub async fn lock_branch(&self, project_key: &str, branch: &str) -> Outcome<()> {
        let sql = "SELECT pg_advisory_xact_lock(
                       hashtextextended(concat_ws(' ', this_tenant(), 'handoff', $1::text, $2::text), 0))";
        self.run(sql, &[&project_key, &branch]).await
    }

    /// A branch's active handoffs that the member can see, the newest first. Some may have expired.
    pub async fn handoffs(&self, project_key: &str, branch: &str) -> Outcome<Vec<Note>> {
        let sql = "SELECT * FROM notes_with_signals
                   WHERE handoff AND status = 'active' AND project = $1 AND branch = $2
                   ORDER BY asserted_at DESC";
        self.notes(sql, &[&project_key, &branch]).await
    }

    /// Of all of a project's branches.
    pub async fn count_handoffs(&self, project_key: &str) -> Outcome<i64> {
        let sql = "SELECT count(*) FROM active_notes WHERE handoff AND project = $1";
        self.value(sql, &[&project_key]).await
    }
}
