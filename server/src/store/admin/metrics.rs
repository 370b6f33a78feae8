//! The counts behind `metrics`. Calls are counted from the audit trail, so those of every door and
//! process are in them, and none is lost in a restart.

use std::collections::HashMap;

use agent_memory_api::Effects;
use anyhow::{Context, Result};
use jiff::Timestamp;
use postgres_from_row::FromRow;
use postgres_protocol::escape::escape_identifier;
use secrecy::SecretString;
use tokio_postgres::{Client, GenericClient};

use super::{Admin, provide_role};
use crate::store::Login;
use crate::store::effects::{self, BY_PROJECT, ProjectEffects, read_project};

/// The upper bounds of the latency histogram. Stored totals refer to them by their places.
pub const BOUNDS_MS: [f64; 11] =
    [5., 10., 25., 50., 100., 250., 500., 1000., 2500., 10000., 30000.];

#[derive(FromRow)]
pub struct Calls {
    pub tenant: String,
    pub tool: String,
    pub status: String,
    /// The place in [`BOUNDS_MS`], or one past its end.
    pub bucket: i32,
    pub count: i64,
    pub duration_ms: f64,
}

#[derive(FromRow)]
pub struct Queue {
    pub tenant: String,
    pub kind: String,
    pub waiting: i64,
    pub failed: i64,
    /// How long the job that has been due the longest has waited for a worker.
    pub age_seconds: f64,
}

#[derive(FromRow)]
pub struct TenantState {
    pub tenant: String,
    pub stale_notes: i64,
    pub pending_vectors: i64,
    /// Of the source that has gone longest without one. None without a source that has had a sync.
    pub synced_at: Option<Timestamp>,
}

/// A connection that counts. The listener's own login can do nothing else.
pub struct Counts(Client);

/// The bounds as the SQL functions take them.
fn negated_bounds() -> Vec<f64> {
    BOUNDS_MS.iter().rev().map(|bound| -bound).collect()
}

impl Counts {
    pub async fn connect(login: &Login) -> Result<Self> {
        Ok(Self(login.connect().await.context("cannot connect to the database")?))
    }

    pub async fn calls(&self) -> Result<Vec<Calls>> {
        let rows = self.0.query("SELECT * FROM count_calls($1)", &[&negated_bounds()]).await?;
        Ok(rows.iter().map(Calls::from_row).collect())
    }

    /// One for each tenant and each of these kinds of job. Members' reviews are the kind `review`.
    pub async fn queues(&self, kinds: &[&str]) -> Result<Vec<Queue>> {
        let rows = self.0.query("SELECT * FROM count_queues($1)", &[&kinds]).await?;
        Ok(rows.iter().map(Queue::from_row).collect())
    }

    /// Each with the effects of its team notes since that day.
    pub async fn tenants(&self, since: Timestamp) -> Result<Vec<(TenantState, Effects)>> {
        let rows = self.0.query("SELECT * FROM count_notes($1)", &[&since]).await?;
        Ok(rows.iter().map(|row| (TenantState::from_row(row), effects::read(row))).collect())
    }
}

impl Admin {
    /// Adds calls to the totals. The latest are left, since an earlier one may still commit.
    pub async fn add_up_calls(&self) -> Result<()> {
        let sql = format!(
            "LOCK migrations IN ACCESS SHARE MODE; LOCK call_totals IN EXCLUSIVE MODE;
             INSERT INTO call_totals AS c
             SELECT * FROM uncounted_calls(ARRAY{:?}, now() - interval '5 minutes')
             ON CONFLICT (tenant, key_id, tool, status, bucket) DO UPDATE
             SET (calls, duration_ms, last_at)
               = (c.calls + excluded.calls, c.duration_ms + excluded.duration_ms, excluded.last_at)",
            negated_bounds()
        );
        Ok(self.client.batch_execute(&sql).await?)
    }

    /// When each key to the HTTP door last called a tool, by its id.
    pub async fn last_uses(&self) -> Result<HashMap<String, Timestamp>> {
        let sql = "SELECT key_id, date_trunc('second', max(last_at))
                   FROM (TABLE call_totals UNION ALL SELECT * FROM uncounted_calls($1, 'infinity')) c
                   GROUP BY 1";
        let rows = self.client.query(sql, &[&negated_bounds()]).await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    /// For each tenant's projects, the counts of its team notes since that day.
    pub async fn effects(&self, since: Timestamp) -> Result<Vec<(String, ProjectEffects)>> {
        let rows = self.for_each_tenant(BY_PROJECT, &[&since]).await?.into_iter();
        Ok(rows.map(|(tenant, row)| (tenant, read_project(&row))).collect())
    }

    pub async fn provide_metrics_login(&mut self, password: &SecretString) -> Result<()> {
        let (tx, role) = (self.client.transaction().await?, self.address.metrics_role());
        let search_path: String = tx.query_one("SHOW search_path", &[]).await?.get(0);
        provide_role(&tx, &self.address, &role, password, "CONNECTION LIMIT 4", &search_path)
            .await?;
        grant_counts(&tx, &role).await?;
        Ok(tx.commit().await?)
    }
}

/// A private store has no such role, since its owner runs the listener.
pub(super) async fn grant_counts(client: &impl GenericClient, role: &str) -> Result<()> {
    if client.query_opt("SELECT FROM pg_roles WHERE rolname = $1", &[&role]).await?.is_none() {
        return Ok(());
    }
    let role = escape_identifier(role);
    let sql = format!("GRANT EXECUTE ON FUNCTION count_calls, count_queues, count_notes TO {role}");
    Ok(client.batch_execute(&sql).await?)
}
