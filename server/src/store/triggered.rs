//! Lists a project's notes by their triggers.

use super::signals::{RATED_WRONG, STALE, holds};
use super::{MemberTx, notes};
use crate::domain::failure::Outcome;
use crate::domain::note::NoteId;

/// This many of a project's newest notes are searched for quoted errors and for everyday tasks.
const NEWEST: usize = 1000;

pub struct Listed {
    pub id: NoteId,
    pub version: i32,
    /// Whether it is stale, and whether it is rated wrong. Those change without a new version.
    pub marks: [bool; 2],
}

impl MemberTx {
    /// The `when` of a project's newest notes that have one and are not pinned, with their ids and versions.
    pub async fn tasks_of_notes(
        &self,
        project_key: &str,
    ) -> Outcome<Vec<(NoteId, i32, Vec<String>)>> {
        let sql = format!(
            "SELECT id, version, triggers FROM (
                 SELECT id, version, triggers, pinned FROM notes n
                 WHERE project BETWEEN $1 AND $1 AND NOT archived AND NOT handoff AND {}
                 ORDER BY project DESC, occurred_at DESC, created_at DESC LIMIT {NEWEST}) n
             WHERE triggers ? 'when' AND NOT pinned",
            holds("n")
        );
        let rows = self.rows(&sql, &[&project_key]).await?;
        rows.iter().map(|row| Ok((row.get(0), row.get(1), notes::triggers(row)?.when))).collect()
    }

    /// The notes of these projects that have patterns, and the newest others, in the order of their ids.
    pub async fn notes_for_triggers(&self, project_keys: &[String]) -> Outcome<Vec<Listed>> {
        let holds = holds("n");
        let sql = format!(
            "SELECT id, version, id IN ({STALE}), id IN ({RATED_WRONG})
             FROM unnest($1::text[]) p (key), LATERAL (
                 SELECT id, version FROM notes n
                 WHERE project = key AND triggers ?| '{{globs,commands,errors}}' AND {holds}
                 UNION
                 (SELECT id, version FROM notes n
                  WHERE project BETWEEN key AND key AND NOT archived AND {holds}
                  ORDER BY project DESC, occurred_at DESC, created_at DESC LIMIT {NEWEST})) n"
        );
        let rows = self.rows(&sql, &[&project_keys]).await?;
        let read = |row: tokio_postgres::Row| Listed {
            id: row.get(0),
            version: row.get(1),
            marks: [row.get(2), row.get(3)],
        };
        let mut listed = Vec::from_iter(rows.into_iter().map(read));
        listed.sort_by(|a, b| a.id.as_str().cmp(b.id.as_str()));
        Ok(listed)
    }
}
