//! The counts behind `metrics`. Calls are counted from the audit trail, so those of every door and
//! process are in them, and none is lost in a restart.

use std::collections::HashMap;

use anyhow::Result;
use jiff::Timestamp;
use postgres_from_row::FromRow;

use super::Admin;
use crate::store::effects::{BY_PROJECT, ProjectEffects, read_project};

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

/// The calls that `call_totals` does not have yet, in its columns. `condition` is on `at`. Raw SQL
/// can record any text and number, and must not be able to make this fail.
fn uncounted(condition: &str) -> String {
    format!(
        "SELECT e.* FROM tenants t, LATERAL (
             SELECT tenant, left(coalesce(key_id, ''), 64), left(tool, 64), left(status, 64),
                    {} - width_bucket(-duration_ms, ARRAY{:?}::float8[]), count(*),
                    sum(least(abs(duration_ms), 1e9)), max(at)
             FROM audit_events WHERE tenant = t.name AND door NOT IN ('worker', 'operator')
               AND at > (SELECT coalesce(max(last_at), '-infinity') FROM call_totals WHERE tenant = t.name)
               AND {condition}
             GROUP BY 1, 2, 3, 4, 5) e",
        BOUNDS_MS.len(),
        // `width_bucket` takes lower bounds, and these are upper ones.
        Vec::from_iter(BOUNDS_MS.iter().rev().map(|bound| -bound)),
    )
}

fn all_calls() -> String {
    format!("(TABLE call_totals UNION ALL {}) c", uncounted("true"))
}

impl Admin {
    /// Adds calls to the totals. The latest are left, since an earlier one may still commit.
    pub async fn add_up_calls(&self) -> Result<()> {
        let sql = format!(
            "LOCK migrations IN ACCESS SHARE MODE; LOCK call_totals IN EXCLUSIVE MODE;
             INSERT INTO call_totals AS c {}
             ON CONFLICT (tenant, key_id, tool, status, bucket) DO UPDATE
             SET (calls, duration_ms, last_at)
               = (c.calls + excluded.calls, c.duration_ms + excluded.duration_ms, excluded.last_at)",
            uncounted("at < now() - interval '5 minutes'")
        );
        Ok(self.client.batch_execute(&sql).await?)
    }

    pub async fn calls(&self) -> Result<Vec<Calls>> {
        let sql = format!(
            "SELECT tenant, tool, status, bucket, sum(calls)::int8 AS count, sum(duration_ms) AS duration_ms
             FROM {}             GROUP BY 1, 2, 3, 4",
            all_calls()
        );
        Ok(self.client.query(&sql, &[]).await?.iter().map(Calls::from_row).collect())
    }

    /// When each key to the HTTP door last called a tool, by its id.
    pub async fn last_uses(&self) -> Result<HashMap<String, Timestamp>> {
        let sql = format!(
            "SELECT key_id, date_trunc('second', max(last_at)) FROM {} GROUP BY 1",
            all_calls()
        );
        Ok(self.client.query(&sql, &[]).await?.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    /// One for each tenant and each of these kinds of job. Members' reviews are the kind `review`.
    pub async fn queues(&self, kinds: &[&str]) -> Result<Vec<Queue>> {
        let sql = "SELECT name AS tenant, k.kind, count(*) FILTER (WHERE state <> 'failed') AS waiting,
                          count(*) FILTER (WHERE state = 'failed') AS failed,
                          greatest(date_part('epoch', now() - min(due_at) FILTER (WHERE state <> 'failed')), 0)
                            AS age_seconds
                   FROM tenants CROSS JOIN unnest($1::text[]) k (kind) LEFT JOIN (
                       SELECT tenant, kind, state, due_at FROM jobs UNION ALL
                       SELECT tenant, 'review', state, requested_at FROM reviews WHERE state = 'queued') j
                     ON (j.tenant, j.kind) = (name, k.kind)
                   GROUP BY 1, 2 ORDER BY 1, 2";
        Ok(self.client.query(sql, &[&kinds]).await?.iter().map(Queue::from_row).collect())
    }

    /// For each tenant's projects, the counts of its team notes since that day.
    pub async fn effects(&self, since: Timestamp) -> Result<Vec<(String, ProjectEffects)>> {
        let rows = self.for_each_tenant(BY_PROJECT, &[&since]).await?.into_iter();
        Ok(rows.map(|(tenant, row)| (tenant, read_project(&row))).collect())
    }

    pub async fn tenant_states(&self) -> Result<Vec<TenantState>> {
        let sql = "SELECT this_tenant() AS tenant,
                          (SELECT count(DISTINCT note) FROM concerns JOIN active_notes ON id = note
                           WHERE concern = 'stale' AND audience = '') AS stale_notes,
                          (SELECT count(*) FROM backlog WHERE tenant = this_tenant())
                          + (SELECT count(*) FROM section_backlog WHERE tenant = this_tenant()) AS pending_vectors,
                          (SELECT min(synced_at) FROM sources WHERE tenant = this_tenant()) AS synced_at";
        let rows = self.for_each_tenant(sql, &[]).await?;
        Ok(rows.iter().map(|(_, row)| TenantState::from_row(row)).collect())
    }
}
