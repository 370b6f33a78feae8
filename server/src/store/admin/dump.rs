//! Streams every row into an archive, as plain tables. So an archive holds no roles, policies,
//! chunks or extension types, and fits any installation.

use std::fmt;
use std::io::{self, BufWriter, Write};

use anyhow::{Result, bail};
use futures_util::TryStreamExt;
use postgres_protocol::escape::escape_literal;
use sha2::{Digest, Sha256};
use tokio_postgres::{GenericClient, IsolationLevel, Transaction};

use super::Admin;
use super::custom_format::Archive;
use crate::domain::caller::Tenant;

/// The schema that an archive's tables are in. No tenant is granted its use.
pub const STAGING: &str = "memory_backup";
/// The archive's last table, with the [`Checksum`] of each of the others.
pub(super) const CHECKSUMS: &str = "checksums";

/// What goes into an archive.
pub struct Contents<'a> {
    /// What the host has beside its database.
    pub manifest: &'a [u8],
    /// The one tenant whose rows are saved, or None for all.
    pub tenant: Option<&'a Tenant>,
}

pub(super) struct Table {
    pub name: String,
    /// Quoted names, each with its type.
    pub columns: Vec<(String, String)>,
}

/// The number of rows, and the sum of their hashes, so that their order does not matter.
#[derive(Default)]
pub(super) struct Checksum {
    pub rows: u64,
    sum: u128,
}

impl Admin {
    /// Saves the store as of one instant, while members go on writing.
    pub async fn dump(&mut self, out: impl Write, contents: &Contents<'_>) -> Result<()> {
        let tx = self.client.build_transaction().isolation_level(IsolationLevel::RepeatableRead);
        let tx = tx.start().await?;
        dump(&tx, out, contents).await?;
        Ok(tx.commit().await?)
    }
}

pub(super) async fn dump(
    tx: &Transaction<'_>,
    out: impl Write,
    contents: &Contents<'_>,
) -> Result<()> {
    let tables = tables(tx).await?;
    let mut definitions: Vec<_> =
        tables.iter().map(|it| (it.name.clone(), it.plain_columns())).collect();
    definitions.push((CHECKSUMS.into(), "name text, checksum text".into()));
    let mut archive =
        Archive::begin(BufWriter::new(out), contents.manifest, STAGING, &definitions)?;
    let mut checksums = String::new();
    for table @ Table { name, .. } in &tables {
        let mut rows = format!("memory.{name}");
        if let Some((tenant, column)) = contents.tenant.zip(table.tenant_column()?) {
            rows += &format!(" WHERE {column} = {}", escape_literal(tenant.as_str()));
        }
        let mut block = archive.next_table()?;
        let checksum = read_rows(tx, &rows, |row| block.add(row)).await?;
        block.finish()?;
        checksums += &format!("{name}\t{checksum}\n");
    }
    let mut block = archive.next_table()?;
    block.add(checksums.as_bytes())?;
    block.finish()?;
    Ok(archive.finish()?)
}

/// Hands over each row as `COPY` spells it, which is then the same on any server. `rows` is a table,
/// with a condition or without.
pub(super) async fn read_rows(
    tx: &Transaction<'_>,
    rows: &str,
    mut take: impl FnMut(&[u8]) -> io::Result<()>,
) -> Result<Checksum> {
    // A named time zone would need files that a private store's machine may lack.
    tx.batch_execute(
        "SET LOCAL TIME ZONE 0; SET LOCAL datestyle = 'ISO'; SET LOCAL extra_float_digits = 3;
         SET LOCAL bytea_output = 'hex'; SET LOCAL statement_timeout = 0",
    )
    .await?;
    let mut rows =
        std::pin::pin!(tx.copy_out(&format!("COPY (SELECT * FROM {rows}) TO STDOUT")).await?);
    let mut checksum = Checksum::default();
    while let Some(row) = rows.try_next().await? {
        let hash = u128::from_le_bytes(Sha256::digest(&row)[..16].try_into()?);
        checksum = Checksum { rows: checksum.rows + 1, sum: checksum.sum.wrapping_add(hash) };
        take(&row)?;
    }
    Ok(checksum)
}

impl Table {
    /// The column that says whose a row is. A table that all tenants share has none.
    pub fn tenant_column(&self) -> Result<Option<&'static str>> {
        match self.name.as_str() {
            "migrations" | "models" => Ok(None),
            "tenants" => Ok(Some("name")),
            _ if self.columns.iter().any(|(column, _)| column == "tenant") => Ok(Some("tenant")),
            name => bail!("the table {name} does not say whose its rows are"),
        }
    }

    fn plain_columns(&self) -> String {
        let plain = |(column, kind): &(String, String)| {
            format!("{column} {}", if kind == "halfvec" { "text" } else { kind })
        };
        self.columns.iter().map(plain).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{:032x}", self.rows, self.sum)
    }
}

/// From the catalog, so that a new table cannot be left out of a backup. The tallies are left out,
/// since loading the notes counts them again. The notes come before all that hangs on them.
pub(super) async fn tables(client: &impl GenericClient) -> Result<Vec<Table>> {
    let sql = "SELECT quote_ident(relname), array_agg(quote_ident(attname) ORDER BY attnum),
                      array_agg(format_type(atttypid, atttypmod) ORDER BY attnum)
               FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
                 AND NOT attisdropped
               WHERE relnamespace = 'memory'::regnamespace AND relkind IN ('r', 'p')
                 AND NOT relispartition AND relname <> 'tallies'
               GROUP BY relname ORDER BY relname <> 'notes', relname <> 'note_versions'";
    let table = |row: tokio_postgres::Row| {
        let (names, kinds): (Vec<String>, Vec<String>) = (row.get(1), row.get(2));
        Table { name: row.get(0), columns: names.into_iter().zip(kinds).collect() }
    };
    Ok(client.query(sql, &[]).await?.into_iter().map(table).collect())
}
