//! Finds notes by the places that their texts came from.

use tokio_postgres::Row;

use super::notes::{COLUMNS, read};
use super::{CuratorTx, MemberTx};
use crate::domain::failure::Outcome;
use crate::domain::git_rules;
use crate::domain::note::{Note, NoteId, TAKEN_BACK};

impl MemberTx {
    /// The notes from these origins, each with its first text. One that has several origins is given
    /// with the one that was asked for. A note whose import was taken back is left out.
    pub async fn notes_from(&self, origins: &[String]) -> Outcome<Vec<(Note, String)>> {
        let sql = format!(
            "SELECT {COLUMNS}, q.origin AS asked_for,
                    (SELECT content FROM notes WHERE tenant = :tenant AND id = n.id
                     ORDER BY version LIMIT 1) AS first_content
             FROM unnest($1::text[]) q (origin), LATERAL (
                 (SELECT * FROM notes WHERE origin = q.origin OFFSET 0)
                 UNION ALL
                 SELECT found.* FROM other_origins o,
                 LATERAL (SELECT * FROM notes WHERE tenant = :tenant AND id = o.note OFFSET 0) found
                 WHERE o.tenant = :tenant AND o.origin = q.origin) n
             WHERE n.tenant = :tenant AND n.valid_to IS NULL AND n.change_reason IS DISTINCT FROM $2"
        );
        let rows = self.rows(&sql, &[&origins, &TAKEN_BACK]).await?;
        let entry = |row: &Row| {
            Ok((Note { origin: row.get("asked_for"), ..read(row)? }, row.get("first_content")))
        };
        rows.iter().map(entry).collect()
    }

    /// Records that the text of each of these notes has also been found at that origin. It leaves out
    /// a note that has been hidden meanwhile.
    pub async fn add_origins(&self, found: &[(&NoteId, &str)]) -> Outcome<()> {
        let (ids, origins): (Vec<_>, Vec<_>) = found.iter().copied().unzip();
        let sql = "INSERT INTO other_origins
                   SELECT :tenant, f.origin, f.note, n.private_to
                   FROM unnest($1::text[], $2::text[]) f (note, origin),
                   LATERAL (SELECT private_to FROM notes WHERE tenant = :tenant AND id = f.note
                            ORDER BY version DESC LIMIT 1) n
                   ORDER BY f.origin, f.note ON CONFLICT DO NOTHING";
        self.run(sql, &[&ids, &origins]).await
    }
}

impl CuratorTx {
    /// The notes that follow a source's rules files, or once did.
    pub async fn rules_of(&self, source: &str) -> Outcome<Vec<Note>> {
        let condition = "n.author BETWEEN $1 AND $1 AND n.source = $2 AND n.valid_to IS NULL
                         ORDER BY n.author, n.occurred_at";
        self.notes(condition, &[&git_rules::author(source), &git_rules::SOURCE]).await
    }
}
