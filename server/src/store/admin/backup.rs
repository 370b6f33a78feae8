//! Puts an archive's tables, which `pg_restore` has loaded into a staging schema, in the place of
//! the store.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use postgres_protocol::escape::{escape_identifier, escape_literal};
use tokio_postgres::{GenericClient, Transaction};

use super::Admin;
use super::dump::{self, Contents, STAGING, Table, tables};
use super::tenants::note_counts;
use super::vectors::{index_passages, queue_jobs, queue_missing_vectors};
use crate::domain::caller::Tenant;
use crate::store::migrations;

/// What an installation has recorded survives a restore into it.
const KEPT: [&str; 3] = ["audit_events", "bullets", "routes"];

/// The transaction of a restore. While it lasts, no call runs.
pub struct Swap<'a> {
    tx: Transaction<'a>,
    group_role: String,
    metrics_role: String,
}

impl Admin {
    /// Waits for its turn, and leaves the staging schema empty.
    pub async fn begin_staging(&self) -> Result<()> {
        self.client
            .batch_execute(&format!("SELECT pg_advisory_lock(hashtext('{STAGING}'))"))
            .await?;
        let sql = format!("DROP SCHEMA IF EXISTS {STAGING} CASCADE; CREATE SCHEMA {STAGING}");
        Ok(self.client.batch_execute(&sql).await?)
    }

    pub async fn end_staging(&self) -> Result<()> {
        let sql =
            format!("DROP SCHEMA IF EXISTS {STAGING} CASCADE; SELECT pg_advisory_unlock_all()");
        Ok(self.client.batch_execute(&sql).await?)
    }

    /// Checks the archive that has been loaded into the staging schema, and gives its schema version.
    pub async fn staged_version(&self) -> Result<i32> {
        staged_version(&self.client).await
    }

    /// The sources' names, each with its folder and the uid that has to own that.
    pub async fn source_folders(&self) -> Result<Vec<(String, String, i64)>> {
        let sql = "SELECT DISTINCT name, folder, owner FROM sources ORDER BY 1";
        let rows = self.client.query(sql, &[]).await?;
        Ok(rows.iter().map(|row| (row.get("name"), row.get("folder"), row.get("owner"))).collect())
    }

    /// Waits for the calls in progress, and holds up new ones. Every call reads `migrations` first,
    /// so those that wait hold no lock, and cannot deadlock with the swap.
    pub async fn begin_swap(&mut self) -> Result<Swap<'_>> {
        let tx = self.client.transaction().await?;
        tx.batch_execute("LOCK migrations").await?;
        Ok(Swap {
            tx,
            group_role: self.address.group_role(),
            metrics_role: self.address.metrics_role(),
        })
    }
}

impl Swap<'_> {
    /// Whether this tenant has notes, or any tenant.
    pub async fn has_notes(&self, tenant: Option<&Tenant>) -> Result<bool> {
        let sql = "SELECT FROM notes WHERE tenant = coalesce($1, tenant) LIMIT 1";
        Ok(self.tx.query_opt(sql, &[&tenant.map(Tenant::as_str)]).await?.is_some())
    }

    pub async fn dump(&self, out: impl Write, contents: &Contents<'_>) -> Result<()> {
        dump::dump(&self.tx, out, contents).await
    }

    /// Replaces all notes, or those of the tenant `only`, by those that are staged: it builds the
    /// schema `version` that they were saved from, loads them, migrates, and puts back what is to
    /// stay. Gives each tenant with its number of notes.
    pub async fn load(&self, version: i32, only: Option<&Tenant>) -> Result<Vec<(Tenant, i64)>> {
        let Self { tx, group_role: group, .. } = self;
        let kept = self.set_aside(only).await?;
        let grant = format!("GRANT USAGE ON SCHEMA memory TO {}", escape_identifier(group));
        tx.batch_execute(&format!(
            "DROP TABLE audit_events CASCADE; DROP TABLE recall_events CASCADE;
             DROP SCHEMA memory CASCADE; CREATE SCHEMA memory; {grant}"
        ))
        .await?;
        migrations::apply(tx, version).await?;
        let register = format!(
            "INSERT INTO tenants SELECT name, $1 || '_' || name
             FROM (SELECT name FROM kept_tenants UNION SELECT name FROM {STAGING}.tenants) t"
        );
        tx.execute(&register, &[group]).await?;
        tx.batch_execute("CALL create_partitions()").await?;
        for table in tables(tx)
            .await?
            .iter()
            .filter(|table| !["tenants", "migrations"].contains(&&*table.name))
        {
            // Loading a note has also stored its latest version.
            let skip = if table.name == "note_versions" { "ON CONFLICT DO NOTHING" } else { "" };
            let load = table.load_from(&format!("{STAGING}.{}", table.name));
            tx.batch_execute(&format!("{load} {skip}")).await?;
        }
        tx.batch_execute(
            "SET LOCAL maintenance_work_mem = '512MB';
             SET LOCAL max_parallel_maintenance_workers = 0",
        )
        .await?;
        super::keyword_index::migrate_and_rebuild(tx).await?;
        tx.batch_execute("CALL create_partitions()").await?;
        if only.is_some() {
            self.fit_vectors_to_the_kept_model().await?;
        }
        for table in kept.iter().filter(|table| table.name != "tenants") {
            let load = table.load_from(&format!("kept_{}", table.name));
            tx.batch_execute(&format!("{load} ON CONFLICT DO NOTHING")).await?;
        }
        super::vector_indexes::guard_from_autovacuum(tx).await?;
        super::metrics::grant_counts(tx, &self.metrics_role).await?;
        for model in tx.query("SELECT id, dimension FROM models", &[]).await? {
            index_passages(tx, model.get(0), model.get(1)).await?;
        }
        if only.is_some() {
            let current = tx.query_one("SELECT id FROM models WHERE is_current", &[]).await?;
            queue_missing_vectors(tx, current.get("id")).await?;
        }
        // The notes that were here are gone, so clients drop what they have cached of them.
        tx.batch_execute("UPDATE tenants SET erased_at = clock_timestamp()").await?;
        // A lease in an archive belongs to no worker of this installation.
        tx.batch_execute(
            "UPDATE jobs SET (state, due_at, lease) = ('queued', now(), NULL)
             WHERE state = 'running'",
        )
        .await?;
        queue_jobs(tx, None).await?;
        note_counts(tx).await
    }

    /// Copies the rows that outlast the restore into temporary tables, and gives their tables.
    async fn set_aside(&self, only: Option<&Tenant>) -> Result<Vec<Table>> {
        let mut kept = Vec::new();
        for table in tables(&self.tx).await? {
            let name = table.name.as_str();
            let condition = match only {
                _ if KEPT.contains(&name) || name == "tenants" => "true".into(),
                Some(_) if name == "models" => "true".into(),
                Some(tenant) if name != "migrations" => {
                    format!("tenant <> {}", escape_literal(tenant.as_str()))
                }
                _ => continue,
            };
            let copy = format!(
                "CREATE TEMPORARY TABLE kept_{name} ON COMMIT DROP AS SELECT * FROM {name} WHERE {condition}"
            );
            self.tx.batch_execute(&copy).await?;
            kept.push(table);
        }
        Ok(kept)
    }

    /// A tenant that joins others takes their model. Its vectors stay only if they are from that one.
    async fn fit_vectors_to_the_kept_model(&self) -> Result<()> {
        for table in ["passages", "past_passages", "section_passages", "fingerprints"] {
            let sql = format!(
                "DELETE FROM {table} WHERE model NOT IN (
                     SELECT m.id FROM models m JOIN kept_models k USING (identity, dimension) WHERE k.is_current);
                 UPDATE {table} SET model = k.id FROM kept_models k WHERE k.is_current AND model <> k.id"
            );
            self.tx.batch_execute(&sql).await?;
        }
        Ok(self.tx.batch_execute("DELETE FROM models").await?)
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.tx.commit().await?)
    }
}

impl Table {
    fn load_from(&self, source: &str) -> String {
        let values: Vec<_> =
            self.columns.iter().map(|(column, kind)| format!("{column}::{kind}")).collect();
        format!("INSERT INTO memory.{} SELECT {} FROM {source}", self.name, values.join(", "))
    }
}

pub(super) async fn staged_version(client: &impl GenericClient) -> Result<i32> {
    let is_ours = format!("SELECT to_regclass('{STAGING}.migrations') IS NOT NULL");
    ensure!(
        client.query_one(&is_ours, &[]).await?.get::<_, bool>(0),
        "it is not a backup of agent-memory"
    );
    let sql = format!("SELECT max(version) FROM {STAGING}.migrations");
    let version: Option<i32> = client.query_one(&sql, &[]).await?.get(0);
    let version = version.context("it is not a whole backup of agent-memory")?;
    ensure!(
        version <= migrations::VERSION,
        "it has schema version {version}, and this agent-memory knows only up to {}; upgrade it",
        migrations::VERSION
    );
    Ok(version)
}
