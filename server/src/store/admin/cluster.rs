//! The few steps that need the operator's own login: extensions, the owner, and how roles log in.
//! That is a superuser, or on a managed PostgreSQL the database's owner with `CREATEROLE`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use postgres_protocol::escape::escape_identifier;
use secrecy::SecretString;
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;

use super::extensions::{CLOSE_TIMESCALES_FUNCTIONS, numbers};
use super::provide_role;
use crate::store::{Address, Login};

pub const MIN_POSTGRES: i32 = 15;
/// The first with iterative index scans, without which a filter starves a search.
pub const MIN_PGVECTOR: [i32; 2] = [0, 8];

pub struct Cluster {
    client: Client,
    address: Address,
    pub is_superuser: bool,
    pub may_create_databases: bool,
}

impl Cluster {
    /// Connects, and refuses a server that cannot hold the store.
    pub async fn connect(superuser: &Login) -> Result<Self> {
        let address = superuser.address();
        let client =
            superuser.connect().await.with_context(|| format!("cannot connect to {address}"))?;
        let sql = "SELECT current_setting('is_superuser')::bool,
                          current_setting('server_version_num')::int / 10000,
                          current_setting('server_encoding'),
                          (SELECT coalesce(installed_version, default_version)
                           FROM pg_available_extensions WHERE name = 'vector'),
                          (SELECT rolcreaterole AND pg_has_role(datdba, 'USAGE')
                           FROM pg_roles, pg_database
                           WHERE rolname = current_user AND datname = current_database())";
        let row = client.query_one(sql, &[]).await?;
        let (major, encoding): (i32, &str) = (row.get(1), row.get(2));
        let is_superuser = row.get(0);
        ensure!(
            is_superuser || row.get(4),
            "the user in the database URL is not a superuser, and so has to own the database and \
             have CREATEROLE"
        );
        ensure!(
            major >= MIN_POSTGRES,
            "PostgreSQL {major} is too old; {MIN_POSTGRES} or later is needed"
        );
        ensure!(
            ["UTF8", "SQL_ASCII"].contains(&encoding),
            "the database's encoding is {encoding}; create one with ENCODING 'UTF8'"
        );
        let pgvector = row.get::<_, Option<&str>>(3).with_context(|| {
            format!(
                "this PostgreSQL lacks pgvector; install it (postgresql-{major}-pgvector on Debian)"
            )
        })?;
        ensure!(
            is_recent_pgvector(pgvector),
            "pgvector {pgvector} is too old; 0.8 or later is needed"
        );
        let may_create_databases = super::scratch::may_create_databases(&client).await?;
        Ok(Self { client, address, is_superuser, may_create_databases })
    }

    /// Whether [`Self::connect`] failed only because the server is not listening or recovering.
    pub fn is_starting(error: &anyhow::Error) -> bool {
        let error = error.downcast_ref::<tokio_postgres::Error>();
        error.is_some_and(|error| {
            error.code().is_none_or(|code| *code == SqlState::CANNOT_CONNECT_NOW)
        })
    }

    /// Creates the extensions, the owner and its empty schema.
    pub async fn prepare(&mut self, owner_password: &SecretString) -> Result<()> {
        let preloaded = "SELECT FROM pg_settings
                         WHERE name = 'shared_preload_libraries' AND setting LIKE '%timescaledb%'";
        if self.is_superuser && self.client.query_opt(preloaded, &[]).await?.is_some() {
            // It wants a transaction of its own.
            self.client.batch_execute("CREATE EXTENSION IF NOT EXISTS timescaledb").await?;
        }
        let tx = self.client.transaction().await?;
        tx.batch_execute("CREATE EXTENSION IF NOT EXISTS vector").await.context(
            "cannot add pgvector to the database; have its administrator run `CREATE EXTENSION vector`",
        )?;
        tx.batch_execute(CLOSE_TIMESCALES_FUNCTIONS).await?;
        let (group_name, owner_name) = (self.address.group_role(), self.address.owner_role());
        let [group, owner, database] =
            [&*group_name, &owner_name, self.address.name()].map(escape_identifier);
        if tx.query_opt("SELECT FROM pg_roles WHERE rolname = $1", &[&group_name]).await?.is_none()
        {
            tx.batch_execute(&format!("CREATE ROLE {group}")).await?;
        }
        let sql = "SELECT string_agg(DISTINCT extnamespace::regnamespace::text, ', ')
                   FROM pg_extension WHERE extname IN ('vector', 'timescaledb')";
        let extensions: String = tx.query_one(sql, &[]).await?.get(0);
        let search_path = format!("memory, {extensions}, pg_temp");
        provide_role(&tx, &self.address, &owner_name, owner_password, "CREATEROLE", &search_path)
            .await?;

        let sql =
            "SELECT FROM pg_namespace WHERE nspname = 'memory' AND pg_get_userbyid(nspowner) <> $1";
        ensure!(
            tx.query_opt(sql, &[&owner_name]).await?.is_none(),
            "this database has a schema `memory` that is not agent-memory's; use another database"
        );
        // Anyone but a superuser has to be a member of the role that it gives a schema to.
        tx.batch_execute(&format!(
            "GRANT {owner} TO CURRENT_USER;
             GRANT {group} TO {owner} WITH ADMIN OPTION;
             GRANT CONNECT ON DATABASE {database} TO {group};
             GRANT CREATE ON DATABASE {database} TO {owner};
             CREATE SCHEMA IF NOT EXISTS memory AUTHORIZATION {owner};
             GRANT USAGE ON SCHEMA memory, {extensions} TO {group};
             REVOKE {owner} FROM CURRENT_USER"
        ))
        .await?;
        tx.commit().await?;
        if self.may_create_databases { self.let_owner_create_databases().await } else { Ok(()) }
    }

    pub async fn let_owner_create_databases(&self) -> Result<()> {
        let owner = escape_identifier(&self.address.owner_role());
        Ok(self.client.batch_execute(&format!("ALTER ROLE {owner} CREATEDB")).await?)
    }

    /// The path of `pg_hba.conf` on the database's host, and its text.
    pub async fn login_rules(&self) -> Result<(PathBuf, String)> {
        let sql = "SELECT file, pg_read_file(file) FROM current_setting('hba_file') file";
        let row = self.client.query_one(sql, &[]).await?;
        Ok((row.get::<_, String>(0).into(), row.get(1)))
    }

    /// The lines of `pg_hba.conf` that let someone in without a password.
    pub async fn trust_rules(&self) -> Result<Vec<i32>> {
        if !self.is_superuser {
            return Ok(Vec::new());
        }
        let sql = "SELECT line_number FROM pg_hba_file_rules
                   WHERE auth_method = 'trust' AND database <> '{replication}'";
        Ok(self.client.query(sql, &[]).await?.iter().map(|row| row.get(0)).collect())
    }

    pub async fn reload(&self) -> Result<()> {
        Ok(self.client.batch_execute("SELECT pg_reload_conf()").await?)
    }
}

pub fn is_recent_pgvector(version: &str) -> bool {
    numbers(version) >= MIN_PGVECTOR.into()
}
