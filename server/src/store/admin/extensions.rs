//! Keeps TimescaleDB and pgvector in the database at the versions of their packages.
//!
//! A TimescaleDB package may drop the library of the version that the database has. From then on
//! every statement fails, except in the two kinds of session that are opened here.

use std::fmt;

use anyhow::Result;
use postgres_protocol::escape::escape_identifier;

use crate::store::Login;

/// TimescaleDB lets everyone call a function that runs with the superuser's rights.
pub(super) const CLOSE_TIMESCALES_FUNCTIONS: &str = "
    DO $$ DECLARE routine regprocedure; BEGIN
        FOR routine IN SELECT oid FROM pg_proc
            WHERE prosecdef AND pronamespace::regnamespace::text LIKE '%timescaledb%'
        LOOP EXECUTE format('REVOKE EXECUTE ON ROUTINE %s FROM PUBLIC', routine); END LOOP;
    END $$";

pub struct Outdated {
    pub name: String,
    installed: String,
    available: String,
}

pub async fn outdated(login: &Login) -> Result<Vec<Outdated>> {
    let client = login.with_option("-c timescaledb.disable_load=on").connect().await?;
    let sql = "SELECT name::text, installed_version, default_version FROM pg_available_extensions
               WHERE name IN ('timescaledb', 'vector') AND installed_version IS NOT NULL";
    let read = |row: &tokio_postgres::Row| Outdated {
        name: row.get("name"),
        installed: row.get("installed_version"),
        available: row.get("default_version"),
    };
    let rows = client.query(sql, &[]).await?;
    Ok(rows.iter().map(read).filter(|it| numbers(&it.installed) < numbers(&it.available)).collect())
}

impl Outdated {
    /// TimescaleDB takes this only as the first statement of a session.
    pub async fn update(&self, superuser: &Login) -> Result<()> {
        let sql = format!("ALTER EXTENSION {} UPDATE", escape_identifier(&self.name));
        let client = superuser.connect_without_a_check().await?;
        client.batch_execute(&sql).await?;
        Ok(client.batch_execute(CLOSE_TIMESCALES_FUNCTIONS).await?)
    }
}

impl fmt::Display for Outdated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the extension {} from {} to {}", self.name, self.installed, self.available)
    }
}

/// A version, in a form that sorts.
pub(super) fn numbers(version: &str) -> Vec<i32> {
    version.split('.').map(|part| part.parse().unwrap_or(0)).collect()
}
