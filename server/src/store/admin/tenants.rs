//! Tenants, and their maps from places to projects.

use std::time::{Duration, Instant};

use anyhow::Result;
use secrecy::SecretString;
use tokio_postgres::GenericClient;
use tokio_postgres::error::SqlState;

use super::{Admin, MAX_NAME_BYTES, provide_role};
use crate::domain::caller::{Permission, Tenant};
use crate::domain::note::{Route, RouteKind};
use crate::store::projects::read_route;

/// Enough for 75 busy clients of one tenant, and a bound on what one tenant can take from others.
const CONNECTION_LIMIT: i32 = 160;
const MAX_WAIT_FOR_LOCKS: Duration = Duration::from_mins(5);
const PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(200);

impl Admin {
    /// Creates the tenant's roles and partitions, or restores the roles' passwords and settings.
    pub async fn provide_tenant(&mut self, tenant: &Tenant, password: &SecretString) -> Result<()> {
        let deadline = Instant::now() + MAX_WAIT_FOR_LOCKS;
        loop {
            match self.try_to_provide_tenant(tenant, password).await {
                Err(error) if is_lock_conflict(&error) && Instant::now() < deadline => {
                    tokio::time::sleep(PAUSE_BETWEEN_TRIES).await;
                }
                outcome => return outcome,
            }
        }
    }

    async fn try_to_provide_tenant(
        &mut self,
        tenant: &Tenant,
        password: &SecretString,
    ) -> Result<()> {
        let (login, permissions) = (self.address.tenant_role(tenant), self.permissions_of(tenant));
        let tx = self.client.transaction().await?;
        // Each new partition locks its whole table, which other tenants are using. This gives way
        // before PostgreSQL would look for a deadlock, so that none of their calls is aborted.
        tx.batch_execute("SET LOCAL lock_timeout = '300ms'").await?;
        let register = "INSERT INTO tenants VALUES ($1, $2) ON CONFLICT (name) DO NOTHING";
        tx.execute(register, &[&tenant.as_str(), &login]).await?;
        let search_path: String = tx.query_one("SHOW search_path", &[]).await?.get(0);
        let attributes = format!("CONNECTION LIMIT {CONNECTION_LIMIT}");
        for permission in permissions {
            let (role, password) = self.address.credentials(tenant, password, permission);
            provide_role(&tx, &self.address, &role, &password, &attributes, &search_path).await?;
        }
        tx.batch_execute("CALL create_partitions()").await?;
        super::vector_indexes::guard_from_autovacuum(&tx).await?;
        Ok(tx.commit().await?)
    }

    /// Those for which the tenant has a login. The longest names leave no room for a second one.
    pub fn permissions_of(&self, tenant: &Tenant) -> Vec<Permission> {
        let reader = self.address.read_only_role(tenant);
        let read_only = (reader.len() <= MAX_NAME_BYTES).then_some(Permission::ReadOnly);
        [Permission::ReadWrite].into_iter().chain(read_only).collect()
    }

    pub async fn has_tenant(&self, tenant: &Tenant) -> Result<bool> {
        let sql = "SELECT FROM tenants WHERE name = $1";
        Ok(self.client.query_opt(sql, &[&tenant.as_str()]).await?.is_some())
    }

    /// Each tenant, with its number of notes.
    pub async fn tenants(&self) -> Result<Vec<(Tenant, i64)>> {
        note_counts(&self.client).await
    }

    pub async fn routes(&self, tenant: &Tenant) -> Result<Vec<Route>> {
        let sql =
            "SELECT kind, pattern, project FROM routes WHERE tenant = $1 ORDER BY kind, pattern";
        let rows = self.client.query(sql, &[&tenant.as_str()]).await?;
        rows.iter().map(|row| Ok(read_route(row)?)).collect()
    }

    pub async fn set_route(&self, tenant: &Tenant, route: &Route) -> Result<()> {
        let sql = "INSERT INTO routes VALUES ($1, $2, $3, $4)
                   ON CONFLICT (tenant, kind, pattern) DO UPDATE SET project = $4";
        let kind = route.kind.to_string();
        self.client
            .execute(sql, &[&tenant.as_str(), &kind, &route.pattern, &route.project])
            .await?;
        Ok(())
    }

    /// Says whether there was such a route.
    pub async fn remove_route(
        &self,
        tenant: &Tenant,
        kind: RouteKind,
        pattern: &str,
    ) -> Result<bool> {
        let sql = "DELETE FROM routes WHERE tenant = $1 AND kind = $2 AND pattern = $3";
        Ok(self.client.execute(sql, &[&tenant.as_str(), &kind.to_string(), &pattern]).await? > 0)
    }
}

fn is_lock_conflict(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref().and_then(tokio_postgres::Error::code);
    matches!(code, Some(&SqlState::LOCK_NOT_AVAILABLE | &SqlState::T_R_DEADLOCK_DETECTED))
}

pub(super) async fn note_counts(client: &impl GenericClient) -> Result<Vec<(Tenant, i64)>> {
    let sql = "SELECT name, (SELECT count(*) FROM notes WHERE tenant = name)
         FROM tenants ORDER BY name";
    let rows = client.query(sql, &[]).await?;
    rows.iter().map(|row| Ok((row.get::<_, &str>(0).parse()?, row.get(1)))).collect()
}
