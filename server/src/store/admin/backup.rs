//! Puts an archive's tables, which `pg_restore` has loaded into a staging schema, in the place of
//! the store.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use postgres_protocol::escape::escape_identifier;
use tokio_postgres::{GenericClient, Transaction};

use super::Admin;
use super::dump::{self, INVENTORY, STAGING, Table, tables};
use super::tenants::note_counts;
use super::vectors::{index_passages, queue_jobs};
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

    /// The list that the staged archive has of its host's keys and settings, if it has one.
    pub async fn staged_inventory(&self) -> Result<Option<String>> {
        let table = format!("{STAGING}.{INVENTORY}");
        if self.client.query_one("SELECT to_regclass($1) IS NULL", &[&table]).await?.get(0) {
            return Ok(None);
        }
        let sql = format!("SELECT convert_from(items, 'UTF8') FROM {table}");
        Ok(self.client.query_one(&sql, &[]).await?.get(0))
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
    pub async fn has_notes(&self) -> Result<bool> {
        Ok(self.tx.query_opt("SELECT FROM notes LIMIT 1", &[]).await?.is_some())
    }

    pub async fn dump(&self, out: impl Write, inventory: &str) -> Result<()> {
        dump::dump(&self.tx, out, inventory).await
    }

    /// Replaces all notes by those that are staged: it builds the schema `version` that they were
    /// saved from, loads them, and migrates. Gives each tenant with its number of notes.
    pub async fn load(&self, version: i32) -> Result<Vec<(Tenant, i64)>> {
        let Self { tx, group_role: group, .. } = self;
        for name in KEPT.iter().chain(&["tenants"]) {
            tx.batch_execute(&format!(
                "CREATE TEMPORARY TABLE kept_{name} ON COMMIT DROP AS TABLE {name}"
            ))
            .await?;
        }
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
        super::vector_indexes::guard_from_autovacuum(tx).await?;
        super::metrics::grant_counts(tx, &self.metrics_role).await?;
        for model in tx.query("SELECT id, dimension FROM models", &[]).await? {
            index_passages(tx, model.get(0), model.get(1)).await?;
        }
        for table in tables(tx).await?.iter().filter(|table| KEPT.contains(&&*table.name)) {
            tx.batch_execute(
                &(table.load_from(&format!("kept_{}", table.name)) + " ON CONFLICT DO NOTHING"),
            )
            .await?;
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
