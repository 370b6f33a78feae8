//! Lists a project's notes by their triggers.

use postgres_from_row::FromRow;

use super::{MemberTx, note_rows};
use crate::domain::failure::Outcome;
use crate::domain::note::NoteId;

/// This many of a project's newest notes are searched for quoted errors and for everyday tasks.
const NEWEST: i64 = 1000;

#[derive(FromRow)]
pub struct Listed {
    pub id: NoteId,
    pub version: i32,
    /// Whether it is stale, and whether it is rated wrong. Those change without a new version.
    pub marks: Vec<bool>,
}

impl MemberTx {
    /// The `when` of a project's newest notes that have one and are not pinned, with their ids and versions.
    pub async fn tasks_of_notes(
        &self,
        project_key: &str,
    ) -> Outcome<Vec<(NoteId, i32, Vec<String>)>> {
        let sql = "SELECT id, version, triggers FROM (
                       SELECT id, version, triggers, pinned FROM active_notes
                       WHERE project BETWEEN $1 AND $1 AND NOT archived AND NOT handoff
                       ORDER BY project DESC, occurred_at DESC, created_at DESC LIMIT $2) n
                   WHERE triggers ? 'when' AND NOT pinned";
        let rows = self.rows(sql, &[&project_key, &NEWEST]).await?;
        rows.iter()
            .map(|it| Ok((it.get("id"), it.get("version"), note_rows::triggers(it)?.when)))
            .collect()
    }

    /// The notes of these projects that have patterns, and the newest others, in the order of their ids.
    pub async fn notes_for_triggers(&self, project_keys: &[String]) -> Outcome<Vec<Listed>> {
        let sql = "SELECT id, version, ARRAY[id IN (TABLE stale_checks), id IN (SELECT note FROM objections)] AS marks
                   FROM unnest($1::text[]) p (key), LATERAL (
                       SELECT id, version FROM active_notes
                       WHERE project = key AND triggers ?| '{globs,commands,errors}'
                       UNION
                       (SELECT id, version FROM active_notes WHERE project BETWEEN key AND key AND NOT archived
                        ORDER BY project DESC, occurred_at DESC, created_at DESC LIMIT $2)) n
                   ORDER BY id";
        self.fetch(sql, &[&project_keys, &NEWEST]).await
    }
}
