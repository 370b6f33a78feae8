//! The pairs of notes of which the later one seems to reverse the earlier.

use pgvector::Vector;

use super::{Actor, Tx, WorkerTx};
use crate::domain::failure::Outcome;
use crate::domain::note::NoteId;

impl<A: Actor> Tx<A> {
    /// Forgets a note's pairs, which were found for an earlier text.
    pub async fn drop_reversals(&self, id: &NoteId) -> Outcome<()> {
        let sql =
            "DELETE FROM reversals WHERE tenant = this_tenant() AND (note = $1 OR newer = $1)";
        self.run(sql, &[id]).await
    }

    /// Each pair is an earlier note and the later one that it is to show under `newer`. A note that is
    /// being hidden or shared is left out, since that drops its pairs anyway.
    pub async fn add_reversals(&self, pairs: &[(&NoteId, &NoteId)]) -> Outcome<()> {
        if pairs.is_empty() {
            return Ok(());
        }
        let (earlier, later): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        let sql = "INSERT INTO reversals (tenant, note, audience, newer, newer_audience)
                   SELECT a.tenant, a.id, a.audience, b.id, b.audience
                   FROM unnest($1::text[], $2::text[]) p (earlier, later)
                   JOIN notes a ON (a.tenant, a.id) = (this_tenant(), earlier)
                   JOIN notes b ON (b.tenant, b.id) = (this_tenant(), later)
                   FOR KEY SHARE OF a, b SKIP LOCKED ON CONFLICT DO NOTHING";
        self.run(sql, &[&earlier, &later]).await
    }
}

impl WorkerTx {
    /// The active notes outside the archive after this id that have vectors, each with that of its first passage.
    pub async fn embedded_notes(
        &self,
        after: &str,
        limit: i64,
    ) -> Outcome<Vec<(NoteId, Vec<f32>)>> {
        let sql = "SELECT n.id, p.embedding::vector FROM active_notes n,
                   LATERAL (SELECT embedding FROM passages
                            WHERE (tenant, note, revision, model) = (this_tenant(), n.id, n.revision, $3)
                            ORDER BY start_byte LIMIT 1) p
                   WHERE n.id > $1 AND NOT archived ORDER BY n.id LIMIT $2";
        let found = self.pairs::<_, Vector>(sql, &[&after, &limit, &self.model.id]).await?;
        Ok(found.into_iter().map(|(id, vector)| (id, vector.into())).collect())
    }
}
