//! The pairs of notes of which the later one seems to reverse the earlier.

use pgvector::Vector;

use super::{Actor, Tx, WorkerTx};
use crate::domain::failure::Outcome;
use crate::domain::note::NoteId;

impl<A: Actor> Tx<A> {
    /// Forgets a note's twins, which were found for an earlier text.
    pub async fn drop_twins(&self, id: &NoteId) -> Outcome<()> {
        let sql = "DELETE FROM twins WHERE tenant = :tenant AND (note = $1 OR newer = $1)";
        self.run(sql, &[id]).await
    }

    /// Each pair is an earlier note and the later one that it is to show under `newer`.
    pub async fn add_twins(&self, pairs: &[(&NoteId, &NoteId)]) -> Outcome<()> {
        if pairs.is_empty() {
            return Ok(());
        }
        let (earlier, later): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        let sql = "INSERT INTO twins
                   SELECT :tenant, earlier, later, max(n.private_to)
                   FROM unnest($1::text[], $2::text[]) p (earlier, later),
                   LATERAL (SELECT private_to FROM notes WHERE tenant = :tenant
                              AND id IN (earlier, later) AND valid_to IS NULL OFFSET 0) n
                   GROUP BY earlier, later HAVING count(*) = 2 ON CONFLICT DO NOTHING";
        self.run(sql, &[&earlier, &later]).await
    }
}

impl WorkerTx {
    /// Whether a revision stands for the present version of its note.
    pub async fn is_present(&self, id: &str, revision: i32) -> Outcome<bool> {
        let sql = "SELECT FROM notes
                   WHERE tenant = :tenant AND id = $1 AND revision = $2 AND valid_to IS NULL";
        Ok(!self.rows(sql, &[&id, &revision]).await?.is_empty())
    }
    /// The active notes outside the archive after this id that have vectors, each with that of its first passage.
    pub async fn embedded_notes(
        &self,
        after: &str,
        limit: i64,
    ) -> Outcome<Vec<(NoteId, Vec<f32>)>> {
        let sql = "SELECT n.id, p.embedding::vector FROM notes n,
                   LATERAL (SELECT embedding FROM passages WHERE tenant = :tenant AND note = n.id
                              AND revision = n.revision AND model = :model
                            ORDER BY start_byte LIMIT 1) p
                   WHERE n.tenant = :tenant AND n.id > $1 AND valid_to IS NULL AND status = 'active'
                     AND NOT archived
                   ORDER BY n.id LIMIT $2";
        let rows = self.rows(sql, &[&after, &limit]).await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get::<_, Vector>(1).into())).collect())
    }
}
