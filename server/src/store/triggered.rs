//! Lists a project's notes by their triggers.

use super::{MemberTx, note_rows};
use crate::domain::failure::Outcome;
use crate::domain::note::NoteId;

/// This many of a project's newest notes are searched for quoted errors and for everyday tasks.
const NEWEST: i64 = 1000;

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

    /// A text that changes whenever a visible note of these projects does, or its marks. Each write of a
    /// note replaces a row of `tallies`, so this need not read the notes.
    pub async fn state_of_projects(&self, project_keys: &[String]) -> Outcome<String> {
        let sql = "SELECT concat(
                       ARRAY(SELECT concat(xmin, ' ', notes) FROM tallies
                             WHERE tenant = this_tenant() AND project = ANY ($1) ORDER BY 1),
                       ARRAY(SELECT note FROM stale_checks JOIN active_notes ON id = note
                             WHERE project = ANY ($1) ORDER BY 1),
                       ARRAY(SELECT note FROM objections JOIN active_notes ON id = note
                             WHERE project = ANY ($1) ORDER BY 1))";
        self.value(sql, &[&project_keys]).await
    }

    /// The notes of these projects that have patterns, and the newest others, in the order of their ids.
    pub async fn notes_for_triggers(&self, project_keys: &[String]) -> Outcome<Vec<(NoteId, i32)>> {
        let sql = "SELECT id, version
                   FROM unnest($1::text[]) p (key), LATERAL (
                       SELECT id, version FROM active_notes
                       WHERE project = key AND triggers ?| '{globs,commands,errors}'
                       UNION
                       (SELECT id, version FROM active_notes WHERE project BETWEEN key AND key AND NOT archived
                        ORDER BY project DESC, occurred_at DESC, created_at DESC LIMIT $2)) n
                   ORDER BY id";
        self.pairs(sql, &[&project_keys, &NEWEST]).await
    }
}
