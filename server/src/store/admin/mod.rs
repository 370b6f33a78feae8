//! The operator's way into the database, as the owner of the schema.

mod authors;
pub mod backup;
pub mod cluster;
pub mod custom_format;
pub mod dump;
pub mod events;
pub mod extensions;
mod inspection;
mod keyword_index;
pub mod metrics;
pub mod purge;
mod rewrite;
mod scratch;
pub mod secrets;
mod tenants;
mod vacuum;
mod vector_indexes;
mod vectors;

use agent_memory_models::config::ModelConfig;
use anyhow::{Context, Result, ensure};
use postgres_protocol::escape::{escape_identifier, escape_literal};
use secrecy::{ExposeSecret, SecretString};
use tokio_postgres::{Client, GenericClient, Row};

use super::corpus::{Index, Tables};
use super::tx::Parameters;
use super::{Address, Login};

const MAX_NAME_BYTES: usize = 63;

pub struct Admin {
    client: Client,
    address: Address,
    login: Login,
}

impl Admin {
    pub async fn connect(login: &Login) -> Result<Self> {
        let client =
            login.connect().await.context("cannot connect to the database as its owner")?;
        Ok(Self { client, address: login.address(), login: login.clone() })
    }

    /// Brings the schema up to date, and pins the chosen model if none is. Gives the version it found.
    pub async fn migrate(&mut self, model_config: &ModelConfig) -> Result<i32> {
        let tx = self.client.transaction().await?;
        let found = keyword_index::migrate_and_rebuild(&tx).await?;
        if tx.query_opt("SELECT FROM models WHERE is_current", &[]).await?.is_none() {
            vectors::pin(&tx, &model_config.info()?).await?;
        }
        tx.batch_execute("CALL create_partitions()").await?;
        vector_indexes::guard_from_autovacuum(&tx).await?;
        tx.commit().await?;
        Ok(found)
    }

    /// The rows of one statement for each tenant in turn, each with that tenant's name.
    async fn for_each_tenant(
        &self,
        sql: &str,
        values: &Parameters<'_>,
    ) -> Result<Vec<(String, Row)>> {
        let mut rows = Vec::new();
        for tenant in self.client.query("SELECT name FROM tenants ORDER BY name", &[]).await? {
            let name: &str = tenant.get("name");
            work_for(&self.client, name).await?;
            rows.extend(
                self.client.query(sql, values).await?.into_iter().map(|row| (name.into(), row)),
            );
        }
        Ok(rows)
    }

    /// After a load, this lets searches stay within the indexes, without waiting for autovacuum.
    pub async fn vacuum(&self, index: Index) -> Result<()> {
        let Tables { texts, postings, passages } = index.tables();
        let sql = format!("VACUUM (ANALYZE) {texts}, {postings}, {passages}");
        Ok(self.client.batch_execute(&sql).await?)
    }
}

/// Makes `this_tenant()` give this one, so that the views and a tenant's statements serve the operator too.
/// Their plans hold only for that tenant, so no statement may be prepared before this and used after it.
async fn work_for(client: &impl GenericClient, tenant: &str) -> Result<()> {
    Ok(client
        .execute("SELECT set_config('memory.tenant', $1, false)", &[&tenant])
        .await
        .map(drop)?)
}

/// Creates or updates a login role in this installation's group.
async fn provide_role(
    client: &impl GenericClient,
    address: &Address,
    name: &str,
    password: &SecretString,
    attributes: &str,
    search_path: &str,
) -> Result<()> {
    ensure!(
        name.len() <= MAX_NAME_BYTES,
        "the role name {name} is longer than PostgreSQL's {MAX_NAME_BYTES} bytes; use a shorter \
         name for the tenant or the database"
    );
    let (role, group) = (escape_identifier(name), address.group_role());
    let sql = "SELECT pg_has_role(oid, $2::name, 'MEMBER') AND NOT rolsuper AND NOT rolbypassrls
               FROM pg_roles WHERE rolname = $1";
    match client.query_opt(sql, &[&name, &group]).await? {
        Some(row) => {
            ensure!(
                row.get::<_, bool>(0),
                "the database role {name} exists and is not agent-memory's"
            )
        }
        None => {
            client
                .batch_execute(&format!("CREATE ROLE {role} IN ROLE {}", escape_identifier(&group)))
                .await?
        }
    }
    // Sent as a verifier, so that the password is in no statement that the server might log.
    let verifier = postgres_protocol::password::scram_sha_256(password.expose_secret().as_bytes());
    let statements = format!(
        "ALTER ROLE {role} LOGIN PASSWORD {} {attributes};
         ALTER ROLE {role} SET search_path = {search_path}",
        escape_literal(&verifier)
    );
    Ok(client.batch_execute(&statements).await?)
}
