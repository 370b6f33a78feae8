//! The knowledge base's sources, and which of their files are indexed.

use std::collections::HashMap;

use agent_memory_api::project;
use serde_json::{Value, json};
use tokio_postgres::Row;

use super::CuratorTx;

use crate::domain::document::{Fingerprint, Folder, Source};
use crate::domain::failure::Outcome;

impl CuratorTx {
    pub async fn sources(&self) -> Outcome<Vec<Source>> {
        let sql = "SELECT * FROM sources WHERE tenant = this_tenant() ORDER BY name";
        Ok(self.rows(sql, &[]).await?.iter().map(read).collect())
    }

    /// No other sync writes to the source until this transaction ends.
    pub async fn lock_source(&self, name: &str) -> Outcome<Option<Source>> {
        let sql = "SELECT * FROM sources WHERE tenant = this_tenant() AND name = $1 FOR UPDATE";
        Ok(self.rows(sql, &[&name]).await?.first().map(read))
    }

    pub async fn set_source(&self, source: &Source) -> Outcome<()> {
        let Source { name, folder, project, fetch, promote, has_rules, .. } = source;
        let sql = "INSERT INTO sources (tenant, name, folder, owner, project, fetches, base_branch, has_rules)
                   VALUES (this_tenant(), $1, $2, $3, $4, $5, $6, $7)
                   ON CONFLICT (tenant, name) DO UPDATE
                   SET (folder, owner, project, fetches, base_branch, has_rules)
                     = ($2, $3, $4, $5, $6, $7)";
        let (path, owner) = (folder.path.to_string_lossy(), i64::from(folder.owner));
        self.run(sql, &[name, &path, &owner, project, fetch, promote, has_rules]).await?;
        let sql = "UPDATE sections SET project = $2
                   WHERE tenant = this_tenant() AND source = $1 AND project <> $2";
        self.run(sql, &[name, &project::key(project)]).await
    }

    pub async fn mark_synced(&self, source: &str) -> Outcome<()> {
        let sql = "UPDATE sources SET synced_at = now() WHERE tenant = this_tenant() AND name = $1";
        self.run(sql, &[&source]).await
    }

    /// Its documents have to be gone.
    pub async fn remove_source(&self, name: &str) -> Outcome<()> {
        self.run("DELETE FROM sources WHERE tenant = this_tenant() AND name = $1", &[&name]).await
    }

    /// By path.
    pub async fn fingerprints(&self, source: &str) -> Outcome<HashMap<String, Fingerprint>> {
        let sql = "SELECT path, stamp, digest FROM documents WHERE tenant = this_tenant() AND source = $1";
        let entry = |row: &Row| {
            (row.get("path"), Fingerprint { stamp: row.get("stamp"), digest: row.get("digest") })
        };
        Ok(self.rows(sql, &[&source]).await?.iter().map(entry).collect())
    }

    pub async fn set_fingerprints<'a>(
        &self,
        source: &str,
        documents: impl Iterator<Item = (&'a String, &'a Fingerprint)>,
    ) -> Outcome<()> {
        let rows = documents.map(|(path, it)| json!([path, it.stamp, it.digest]));
        let sql = "INSERT INTO documents SELECT this_tenant(), d ->> 0, $1, d ->> 1, d ->> 2
                   FROM jsonb_array_elements($2) d
                   ON CONFLICT (tenant, path, source) DO UPDATE
                   SET (stamp, digest) = (excluded.stamp, excluded.digest)";
        self.run(sql, &[&source, &rows.collect::<Value>()]).await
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
        has_rules: row.get("has_rules"),
        synced_at: row.get("synced_at"),
    }
}
