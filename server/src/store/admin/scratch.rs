//! The scratch database, in which a backup is tried. Its user holds the staging lock.

use anyhow::{Result, ensure};
use postgres_protocol::escape::escape_identifier;
use tokio_postgres::Client;

use super::Admin;
use super::backup::staged_version;
use super::dump::{CHECKSUMS, STAGING, read_rows};
use crate::store::Login;

impl Admin {
    pub async fn may_create_databases(&self) -> Result<bool> {
        may_create_databases(&self.client).await
    }

    /// Makes it, with an empty staging schema, and connects to it with the owner's `login`.
    pub async fn create_scratch(&self, login: &Login) -> Result<Self> {
        self.drop_scratch().await?;
        let address = self.address.scratch();
        let name = escape_identifier(address.name());
        let create = format!(
            "CREATE DATABASE {name} TEMPLATE template0 ENCODING 'UTF8' LOCALE_PROVIDER libc LOCALE 'C'"
        );
        self.client.batch_execute(&create).await?;
        self.client.batch_execute(&format!("REVOKE ALL ON DATABASE {name} FROM PUBLIC")).await?;
        let scratch = Self::connect(&login.in_database(address.name())).await?;
        scratch.client.batch_execute(&format!("CREATE SCHEMA {STAGING}")).await?;
        Ok(scratch)
    }

    pub async fn drop_scratch(&self) -> Result<()> {
        let name = escape_identifier(self.address.scratch().name());
        Ok(self.client.batch_execute(&format!("DROP DATABASE IF EXISTS {name}")).await?)
    }

    /// Holds the restored tables against the checksums that the backup took of the store. Gives the
    /// number of rows, or none for an archive from before there were checksums.
    pub async fn compare_staged(mut self) -> Result<Option<u64>> {
        const FIRST_VERSION_WITH_CHECKSUMS: i32 = 14;
        if staged_version(&self.client).await? < FIRST_VERSION_WITH_CHECKSUMS {
            return Ok(None);
        }
        let (tx, mut rows) = (self.client.transaction().await?, 0);
        let saved = tx.query(&format!("TABLE {STAGING}.{CHECKSUMS}"), &[]).await?;
        ensure!(!saved.is_empty(), "it has no checksums");
        for row in saved {
            let (name, saved): (&str, &str) = (row.try_get(0)?, row.try_get(1)?);
            let table = format!("{STAGING}.{}", escape_identifier(name));
            let restored = read_rows(&tx, &table, |_| Ok(())).await?;
            ensure!(restored.to_string() == saved, "its table {name} is not as it was saved");
            rows += restored.rows;
        }
        Ok(Some(rows))
    }
}

pub(super) async fn may_create_databases(client: &Client) -> Result<bool> {
    let sql = "SELECT rolcreatedb OR rolsuper FROM pg_roles WHERE rolname = current_user";
    Ok(client.query_one(sql, &[]).await?.get(0))
}
