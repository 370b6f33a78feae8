//! Copies all rows to and from a schema of plain tables, which is what `pg_dump` and `pg_restore`
//! see. So an archive holds no roles, policies, chunks or extension types, and fits any
//! installation.

use anyhow::{Result, ensure};
use postgres_protocol::escape::escape_identifier;
use tokio_postgres::{GenericClient, IsolationLevel};

use super::Admin;
use super::vectors::index_passages;
use crate::store::corpus::Index;
use crate::store::migrations;

/// No tenant is granted its use.
pub const STAGING: &str = "memory_backup";
/// What an installation has recorded survives a restore into it.
const KEPT: [&str; 2] = ["audit_events", "routes"];

struct Table {
    name: String,
    /// Quoted names, each with its type.
    columns: Vec<(String, String)>,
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
        let sql = format!("DROP SCHEMA {STAGING} CASCADE; SELECT pg_advisory_unlock_all()");
        Ok(self.client.batch_execute(&sql).await?)
    }

    /// Copies every table as of one instant, while members go on writing.
    pub async fn stage(&mut self) -> Result<()> {
        let tx = self
            .client
            .build_transaction()
            .isolation_level(IsolationLevel::RepeatableRead)
            .start()
            .await?;
        for Table { name, columns } in tables(&tx).await? {
            let portable = |(column, kind): &(String, String)| {
                if kind == "halfvec" { format!("{column}::text") } else { column.clone() }
            };
            let columns = columns.iter().map(portable).collect::<Vec<_>>().join(", ");
            let copy = format!(
                "CREATE UNLOGGED TABLE {STAGING}.{name} AS SELECT {columns} FROM memory.{name}"
            );
            tx.batch_execute(&copy).await?;
        }
        Ok(tx.commit().await?)
    }

    /// Replaces all notes by the staged ones, in one transaction: it builds the schema that they
    /// were saved from, loads them, and migrates.
    pub async fn unstage(&mut self, may_replace: bool) -> Result<()> {
        let tx = self.client.transaction().await?;
        let is_ours = format!("SELECT to_regclass('{STAGING}.migrations') IS NOT NULL");
        ensure!(
            tx.query_one(&is_ours, &[]).await?.get::<_, bool>(0),
            "it is not a backup of agent-memory"
        );
        let version = tx
            .query_one(&format!("SELECT max(version) FROM {STAGING}.migrations"), &[])
            .await?
            .get(0);
        ensure!(
            version <= migrations::VERSION,
            "it has schema version {version}, and this agent-memory knows only up to {}; upgrade \
             it",
            migrations::VERSION
        );
        tx.batch_execute("LOCK notes").await?;
        ensure!(
            may_replace || tx.query_opt("SELECT FROM notes LIMIT 1", &[]).await?.is_none(),
            "this store has notes; give --replace to back them up and put the archive in their \
             place"
        );

        for name in KEPT.iter().chain(&["tenants"]) {
            tx.batch_execute(&format!(
                "CREATE TEMPORARY TABLE kept_{name} ON COMMIT DROP AS TABLE {name}"
            ))
            .await?;
        }
        let group = self.address.group_role();
        let grant = format!("GRANT USAGE ON SCHEMA memory TO {}", escape_identifier(&group));
        tx.batch_execute(&format!(
            "DROP TABLE audit_events CASCADE; DROP TABLE recall_events CASCADE;
             DROP SCHEMA memory CASCADE; CREATE SCHEMA memory; {grant}"
        ))
        .await?;
        migrations::apply(&tx, version).await?;
        let register = format!(
            "INSERT INTO tenants SELECT name, $1 || '_' || name
             FROM (SELECT name FROM kept_tenants UNION SELECT name FROM {STAGING}.tenants) t"
        );
        tx.execute(&register, &[&group]).await?;
        tx.batch_execute("CALL create_partitions()").await?;
        for table in tables(&tx)
            .await?
            .iter()
            .filter(|table| !["tenants", "migrations"].contains(&&*table.name))
        {
            tx.batch_execute(&table.load_from(&format!("{STAGING}.{}", table.name))).await?;
        }
        tx.batch_execute(
            "SET LOCAL maintenance_work_mem = '512MB';
             SET LOCAL max_parallel_maintenance_workers = 0",
        )
        .await?;
        migrations::apply(&tx, migrations::VERSION).await?;
        tx.batch_execute("CALL create_partitions()").await?;
        for model in tx.query("SELECT id, dimension FROM models", &[]).await? {
            index_passages(&tx, model.get(0), model.get(1)).await?;
        }
        for table in tables(&tx).await?.iter().filter(|table| KEPT.contains(&&*table.name)) {
            tx.batch_execute(
                &(table.load_from(&format!("kept_{}", table.name)) + " ON CONFLICT DO NOTHING"),
            )
            .await?;
        }
        tx.commit().await?;
        self.vacuum(Index::Notes).await?;
        self.vacuum(Index::Sections).await
    }
}

impl Table {
    fn load_from(&self, source: &str) -> String {
        let values: Vec<_> =
            self.columns.iter().map(|(column, kind)| format!("{column}::{kind}")).collect();
        format!("INSERT INTO memory.{} SELECT {} FROM {source}", self.name, values.join(", "))
    }
}

/// From the catalog, so that a new table cannot be left out of a backup.
async fn tables(client: &impl GenericClient) -> Result<Vec<Table>> {
    let sql = "SELECT quote_ident(relname), array_agg(quote_ident(attname) ORDER BY attnum),
                      array_agg(format_type(atttypid, atttypmod) ORDER BY attnum)
               FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
                 AND NOT attisdropped
               WHERE relnamespace = 'memory'::regnamespace AND relkind IN ('r', 'p')
                 AND NOT relispartition
               GROUP BY relname";
    let table = |row: tokio_postgres::Row| {
        let (names, kinds): (Vec<String>, Vec<String>) = (row.get(1), row.get(2));
        Table { name: row.get(0), columns: names.into_iter().zip(kinds).collect() }
    };
    Ok(client.query(sql, &[]).await?.into_iter().map(table).collect())
}
