//! What the worker asks, in order to embed a folder once however many tenants read it.

use std::collections::BTreeMap;

use pgvector::Vector;

use super::WorkerTx;
use super::index::{Passage, Pending};
use crate::domain::failure::Outcome;

/// The folder that each of some sections is from, and the digest of all that its vectors depend on.
pub struct Wanted {
    folders: Vec<String>,
    digests: Vec<String>,
}

impl WorkerTx {
    pub async fn wanted(&self, sections: &[Pending]) -> Outcome<Wanted> {
        let sql = "SELECT coalesce(folder, ''), coalesce(digest, '')
                   FROM unnest($1::text[]) WITH ORDINALITY w (id, place) LEFT JOIN
                   LATERAL (SELECT folder, digest FROM sections s JOIN sources r ON r.name = s.source
                            WHERE s.tenant = :tenant AND r.tenant = :tenant AND s.id = w.id OFFSET 0) s
                   ON true ORDER BY place";
        let ids: Vec<_> = sections.iter().map(|section| &section.id).collect();
        let rows = self.rows(sql, &[&ids]).await?;
        let (folders, digests) =
            rows.iter().map(|row| (row.get::<_, String>(0), row.get::<_, String>(1))).unzip();
        Ok(Wanted { folders, digests })
    }

    /// The passages that this tenant has of those sections, by their places in the list.
    pub async fn passages_of(&self, wanted: &Wanted) -> Outcome<BTreeMap<usize, Vec<Passage>>> {
        let passages = "section_passages p WHERE p.tenant = :tenant AND p.note = s.id
                          AND p.revision = s.revision AND p.model = :model";
        let sql = format!(
            "SELECT w.place, p.start_byte, p.embedding::vector
             FROM unnest($1::text[], $2::text[]) WITH ORDINALITY w (folder, digest, place),
             LATERAL (SELECT id, revision FROM (SELECT * FROM sections
                                                WHERE tenant = :tenant AND digest = w.digest OFFSET 0) s
                      WHERE source IN (SELECT name FROM sources
                                       WHERE tenant = :tenant AND folder = w.folder)
                        AND EXISTS (SELECT FROM {passages} OFFSET 0) LIMIT 1) s,
             LATERAL (SELECT * FROM {passages} OFFSET 0) p"
        );
        let mut found = BTreeMap::<_, Vec<_>>::new();
        for row in self.rows(&sql, &[&wanted.folders, &wanted.digests]).await? {
            let (start_byte, vector): (i32, Vector) = (row.get(1), row.get(2));
            let passage = Passage { start_byte: start_byte as usize, vector: vector.into() };
            found.entry(super::search::place(&row, 0)).or_default().push(passage);
        }
        Ok(found)
    }
}
