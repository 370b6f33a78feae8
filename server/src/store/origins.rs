//! Finds notes by the places that their texts came from.

use tokio_postgres::Row;

use super::note_rows::read;
use super::{CuratorTx, MemberTx};
use crate::domain::failure::Outcome;
use crate::domain::git_rules;
use crate::domain::note::{Note, NoteId, TAKEN_BACK};

impl MemberTx {
    /// The notes from these origins, each with its first text. One that has several origins is given
    /// with the one that was asked for. A note whose import was taken back is left out.
    pub async fn notes_from(&self, origins: &[String]) -> Outcome<Vec<(Note, String)>> {
        let sql = "SELECT n.*, found.origin AS asked_for,
                          (SELECT content FROM note_versions WHERE tenant = this_tenant() AND id = n.id
                           ORDER BY version LIMIT 1) AS first_content
                   FROM (SELECT origin, id FROM notes WHERE tenant = this_tenant() AND origin = ANY ($1)
                         UNION ALL
                         SELECT origin, note FROM other_origins
                         WHERE tenant = this_tenant() AND origin = ANY ($1)) found
                   JOIN notes n ON (n.tenant, n.id) = (this_tenant(), found.id)
                   WHERE n.change_reason IS DISTINCT FROM $2 ORDER BY n.created_at";
        let rows = self.rows(sql, &[&origins, &TAKEN_BACK]).await?;
        let entry = |row: &Row| {
            Ok((Note { origin: row.get("asked_for"), ..read(row)? }, row.get("first_content")))
        };
        rows.iter().map(entry).collect()
    }

    /// Records that the text of each of these notes has also been found at that origin. It leaves out
    /// a note that has been hidden meanwhile.
    pub async fn add_origins(&self, found: &[(&NoteId, &str)]) -> Outcome<()> {
        let (ids, origins): (Vec<_>, Vec<_>) = found.iter().copied().unzip();
        let sql = "INSERT INTO other_origins (tenant, origin, note, audience)
                   SELECT n.tenant, f.origin, n.id, n.audience
                   FROM unnest($1::text[], $2::text[]) f (note, origin)
                   JOIN notes n ON (n.tenant, n.id) = (this_tenant(), f.note)
                   ORDER BY f.origin, f.note ON CONFLICT DO NOTHING";
        self.run(sql, &[&ids, &origins]).await
    }
}

impl CuratorTx {
    /// The notes that follow a source's rules files, or once did.
    pub async fn rules_of(&self, source: &str) -> Outcome<Vec<Note>> {
        let sql = "SELECT * FROM notes_with_signals WHERE author = $1 AND source = $2 ORDER BY occurred_at";
        self.notes(sql, &[&git_rules::author(source), &git_rules::SOURCE]).await
    }
}
