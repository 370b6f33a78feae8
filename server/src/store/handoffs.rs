//! Finds the handoffs that stand.

use super::MemberTx;
use super::signals::holds;
use crate::domain::failure::Outcome;
use crate::domain::note::Note;

impl MemberTx {
    /// Keeps others from leaving a handoff for this branch until the transaction ends. It comes
    /// before the locks of notes.
    pub async fn lock_branch(&self, project_key: &str, branch: &str) -> Outcome<()> {
        let sql = "SELECT pg_advisory_xact_lock(
                       hashtextextended(concat_ws(' ', :tenant, 'handoff', $1::text, $2::text), 0))";
        self.run(sql, &[&project_key, &branch]).await
    }

    /// A branch's active handoffs that the member can see, the newest first. Some may have expired.
    pub async fn handoffs(&self, project_key: &str, branch: &str) -> Outcome<Vec<Note>> {
        let condition = "n.handoff AND n.valid_to IS NULL AND n.status = 'active'
                         AND n.project = $1 AND n.branch = $2";
        let mut notes = self.notes(condition, &[&project_key, &branch]).await?;
        notes.sort_by_key(|note| std::cmp::Reverse(note.attributes.asserted_at));
        Ok(notes)
    }

    /// Of all of a project's branches.
    pub async fn count_handoffs(&self, project_key: &str) -> Outcome<i64> {
        let sql = format!(
            "SELECT count(*) FROM notes n WHERE handoff AND project = $1 AND {}",
            holds("n")
        );
        Ok(self.row(&sql, &[&project_key]).await?.get(0))
    }
}
