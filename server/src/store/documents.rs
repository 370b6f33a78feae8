//! Writes the knowledge base. These statements need the operator's login.

use std::collections::HashMap;

use agent_memory_api::project;
use serde_json::{Value, json};
use tokio_postgres::Row;

use super::Tx;
use super::index::postings_of;
use crate::domain::document::{Fingerprint, Folder, Part, Source};
use crate::domain::failure::Outcome;
use crate::domain::note::NoteId;
use crate::domain::text::outline;

pub struct Document {
    pub path: String,
    pub fingerprint: Fingerprint,
    pub parts: Vec<Part>,
}

impl Tx {
    pub async fn sources(&self) -> Outcome<Vec<Source>> {
        let sql = "SELECT * FROM sources WHERE tenant = :tenant ORDER BY name";
        Ok(self.rows(sql, &[]).await?.iter().map(read).collect())
    }

    /// No other sync writes to the source until this transaction ends.
    pub async fn lock_source(&self, name: &str) -> Outcome<Option<Source>> {
        let sql = "SELECT * FROM sources WHERE tenant = :tenant AND name = $1 FOR UPDATE";
        Ok(self.rows(sql, &[&name]).await?.first().map(read))
    }

    pub async fn set_source(&self, source: &Source) -> Outcome<()> {
        let Source { name, folder, project, fetch, promote, .. } = source;
        let sql = "INSERT INTO sources VALUES (:tenant, $1, $2, $3, $4, $5, $6)
                   ON CONFLICT (tenant, name) DO UPDATE
                   SET (folder, owner, project, fetches, base_branch) = ($2, $3, $4, $5, $6)";
        let (path, owner) = (folder.path.to_string_lossy(), i64::from(folder.owner));
        self.run(sql, &[name, &path, &owner, project, fetch, promote]).await?;
        let sql = "UPDATE sections SET project = $2
                   WHERE tenant = :tenant AND source = $1 AND project <> $2";
        self.run(sql, &[name, &project::key(project)]).await
    }

    pub async fn mark_synced(&self, source: &str) -> Outcome<()> {
        let sql = "UPDATE sources SET synced_at = now() WHERE tenant = :tenant AND name = $1";
        self.run(sql, &[&source]).await
    }

    /// Its documents have to be gone.
    pub async fn remove_source(&self, name: &str) -> Outcome<()> {
        self.run("DELETE FROM sources WHERE tenant = :tenant AND name = $1", &[&name]).await
    }

    /// By path.
    pub async fn fingerprints(&self, source: &str) -> Outcome<HashMap<String, Fingerprint>> {
        let sql =
            "SELECT path, stamp, digest FROM documents WHERE tenant = :tenant AND source = $1";
        let entry = |row: &Row| (row.get(0), Fingerprint { stamp: row.get(1), digest: row.get(2) });
        Ok(self.rows(sql, &[&source]).await?.iter().map(entry).collect())
    }

    pub async fn set_fingerprints<'a>(
        &self,
        source: &str,
        documents: impl Iterator<Item = (&'a String, &'a Fingerprint)>,
    ) -> Outcome<()> {
        let rows = documents.map(|(path, it)| json!([path, it.stamp, it.digest]));
        let sql = "INSERT INTO documents SELECT :tenant, d ->> 0, $1, d ->> 1, d ->> 2
                   FROM jsonb_array_elements($2) d
                   ON CONFLICT (tenant, path, source) DO UPDATE
                   SET (stamp, digest) = (excluded.stamp, excluded.digest)";
        self.run(sql, &[&source, &rows.collect::<Value>()]).await
    }

    /// Puts these in place of the documents at their paths.
    pub async fn replace_documents(&self, source: &Source, documents: &[Document]) -> Outcome<()> {
        let paths: Vec<_> = documents.iter().map(|document| document.path.as_str()).collect();
        let old = self.section_ids(&source.name, &paths).await?;
        let (mut rows, mut terms, mut ids) = (Vec::new(), Vec::new(), Vec::new());
        for Document { path, parts, .. } in documents {
            for (place, part) in parts.iter().enumerate() {
                let id = NoteId::random_section().to_string();
                rows.push(json!({
                    "id": id, "path": path, "place": place, "kind": part.kind, "trail": part.trail,
                    "start_line": part.start_line, "content": part.content, "digest": part.digest(),
                    "links": outline::markdown::links(path, &part.content),
                }));
                terms.push(outline::terms(path, part));
                ids.push(id);
            }
        }
        let sql = "INSERT INTO sections
                   SELECT :tenant, id, 1, $1, path, place, $2, kind, trail, start_line, content,
                          octet_length(content), digest, links
                   FROM jsonb_populate_recordset(NULL::sections, $3)";
        self.run(sql, &[&source.name, &project::key(&source.project), &Value::from(rows)]).await?;

        let mut columns: (Vec<&str>, Vec<&str>, Vec<i32>, Vec<i32>) = Default::default();
        for (id, terms) in ids.iter().zip(&terms) {
            let (texts, frequencies) = postings_of(terms);
            let postings = texts.into_iter().zip(frequencies);
            columns.extend(postings.map(|(term, count)| (term, id.as_str(), count, terms.length)));
        }
        let sql = "INSERT INTO section_postings (tenant, revision, term, note, frequency, length)
                   SELECT :tenant, 1, * FROM unnest($1::text[], $2::text[], $3::int[], $4::int[])";
        self.run(sql, &[&columns.0, &columns.1, &columns.2, &columns.3]).await?;

        self.inherit_vectors(&ids).await?;
        self.remove_sections(&old).await?;
        let fingerprints = documents.iter().map(|it| (&it.path, &it.fingerprint));
        self.set_fingerprints(&source.name, fingerprints).await
    }

    pub async fn remove_documents(&self, source: &str, paths: &[&str]) -> Outcome<()> {
        self.remove_sections(&self.section_ids(source, paths).await?).await?;
        let sql =
            "DELETE FROM documents WHERE tenant = :tenant AND path = ANY ($2) AND source = $1";
        self.run(sql, &[&source, &paths]).await
    }

    /// A new section takes the vectors of any with the same text, or else waits for the worker.
    async fn inherit_vectors(&self, ids: &[String]) -> Outcome<()> {
        let sql = "WITH pairs AS MATERIALIZED (
                       SELECT new.id, (SELECT id FROM sections old
                                       WHERE tenant = :tenant AND digest = new.digest
                                         AND (SELECT true FROM section_passages WHERE tenant = :tenant
                                              AND note = old.id AND model = :model LIMIT 1)
                                       LIMIT 1) AS twin
                       FROM sections new WHERE tenant = :tenant AND id = ANY ($1)
                   ), copied AS (
                       INSERT INTO section_passages
                       SELECT :tenant, id, 1, :model, start_byte, embedding FROM pairs,
                       LATERAL (SELECT start_byte, embedding FROM section_passages
                                WHERE tenant = :tenant AND note = twin AND model = :model OFFSET 0) p
                   )
                   INSERT INTO section_backlog SELECT :tenant, id, 1 FROM pairs WHERE twin IS NULL";
        self.run(sql, &[&ids]).await
    }

    async fn section_ids(&self, source: &str, paths: &[&str]) -> Outcome<Vec<String>> {
        let sql = "SELECT id FROM (SELECT id, source FROM sections
                                   WHERE tenant = :tenant AND path = ANY ($2) OFFSET 0) s
                   WHERE source = $1";
        Ok(self.rows(sql, &[&source, &paths]).await?.iter().map(|row| row.get(0)).collect())
    }

    async fn remove_sections(&self, ids: &[String]) -> Outcome<()> {
        // The backlog comes before the passages: its row lock waits for a worker that is adding some.
        for (table, column) in [
            ("sections", "id"),
            ("section_backlog", "note"),
            ("section_passages", "note"),
            ("section_postings", "note"),
        ] {
            let sql = format!("DELETE FROM {table} WHERE tenant = :tenant AND {column} = ANY ($1)");
            self.run(&sql, &[&ids]).await?;
        }
        Ok(())
    }
}

fn read(row: &Row) -> Source {
    let (path, owner): (String, i64) = (row.get("folder"), row.get("owner"));
    Source {
        name: row.get("name"),
        folder: Folder { path: path.into(), owner: owner as u32 },
        project: row.get("project"),
        fetch: row.get("fetches"),
        promote: row.get("base_branch"),
        synced_at: row.get("synced_at"),
    }
}
