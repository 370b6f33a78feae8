//! What state the database is in.

use agent_memory_models::protocol::Fingerprint;
use anyhow::Result;
use jiff::Timestamp;

use super::Admin;
use crate::store::{PinnedModel, migrations};

impl Admin {
    /// Zero before the first migration.
    pub async fn schema_version(&self) -> Result<i32> {
        if self.client.query_one("SELECT to_regclass('migrations') IS NULL", &[]).await?.get(0) {
            return Ok(0);
        }
        Ok(self.client.query_one("SELECT max(version) FROM migrations", &[]).await?.get(0))
    }

    pub async fn created_at(&self) -> Result<Timestamp> {
        Ok(self.client.query_one("SELECT min(applied_at) FROM migrations", &[]).await?.get(0))
    }

    pub async fn pinned_model(&self) -> Result<PinnedModel> {
        let sql = "SELECT id, identity, dimension FROM models WHERE is_current";
        let model = PinnedModel::read(&self.client.query_one(sql, &[]).await?);
        // `setup` also asks before it has migrated.
        if self.schema_version().await? < migrations::VERSION {
            return Ok(model);
        }
        let sql = "SELECT fingerprint FROM fingerprints WHERE model = $1";
        let rows = self.client.query(sql, &[&model.id]).await?;
        let fingerprints = rows.iter().map(|row| Fingerprint(row.get(0))).collect();
        Ok(PinnedModel { fingerprints, ..model })
    }

    pub async fn backlog_length(&self) -> Result<i64> {
        let sql = "SELECT (SELECT count(*) FROM backlog) + (SELECT count(*) FROM section_backlog)";
        Ok(self.client.query_one(sql, &[]).await?.get(0))
    }

    /// How many exposed notes each author of each tenant has.
    pub async fn count_exposed(&self) -> Result<Vec<(String, String, i64)>> {
        let sql = "SELECT author, count(DISTINCT note) FROM exposures GROUP BY 1 ORDER BY 1";
        let rows = self.for_each_tenant(sql, &[]).await?.into_iter();
        Ok(rows.map(|(tenant, row)| (tenant, row.get("author"), row.get("count"))).collect())
    }

    /// The openings of some active notes. Ids are random, so the first are a sample of all.
    pub async fn sample_notes(&self) -> Result<Vec<String>> {
        let sql = "SELECT left(content, 1000) FROM notes
                   WHERE status = 'active' AND NOT archived ORDER BY id LIMIT 200";
        Ok(self.client.query(sql, &[]).await?.iter().map(|row| row.get(0)).collect())
    }

    /// Every hole in the walls, each with the SQL that closes it.
    pub async fn breaches(&self) -> Result<Vec<(String, String)>> {
        let rows = self.client.query(include_str!("breaches.sql"), &[]).await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    }
}
