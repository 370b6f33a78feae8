//! The job queue. A worker claims a job with a lease, and its later statements on that job take
//! effect only while it still holds the lease.
//!
//! A trigger notifies the tenant's workers whenever a job is queued, so no statement here has to.

use std::time::Duration;

use tokio_postgres::Row;

use super::note_rows::keyword;
use super::{Actor, Tx, WorkerTx};
use crate::domain::failure::Outcome;
use crate::domain::job::JobKind;
use crate::domain::random;

/// Ends an `INSERT INTO jobs`. A job that exists starts afresh, and a worker that is running it
/// loses its lease. This is for jobs whose result would be stale.
pub(super) const OR_RESTART: &str = "
    ON CONFLICT (tenant, kind, subject) DO UPDATE
    SET (state, due_at, lease, attempts, needs_rerun) = ('queued', excluded.due_at, NULL, 0, false)";

/// Ends an `INSERT INTO jobs`. A job that is running keeps its lease and runs again afterwards,
/// and any other becomes due at once. This is for jobs that only have more to do.
pub(super) const OR_RERUN: &str = "
    ON CONFLICT (tenant, kind, subject) DO UPDATE
    SET state = CASE jobs.state WHEN 'running' THEN jobs.state ELSE 'queued' END,
        due_at = CASE jobs.state WHEN 'running' THEN jobs.due_at ELSE excluded.due_at END,
        attempts = 0, needs_rerun = jobs.state = 'running'";

/// Matches a job, given as `$1` to `$3`, if its worker still holds the lease.
const IS_HELD: &str = "(tenant, kind, subject, lease) = (this_tenant(), $1, $2, $3)";

/// A job that this worker has claimed.
#[derive(Debug)]
pub struct Job {
    pub kind: JobKind,
    pub subject: String,
    /// How often the job has been claimed, this time included.
    pub attempt: i32,
    lease: String,
}

impl<A: Actor> Tx<A> {
    /// Queues a job that every member of the tenant may know of.
    pub async fn queue_job(&self, kind: JobKind, subject: &str) -> Outcome<()> {
        let sql = format!(
            "INSERT INTO jobs (tenant, kind, subject) VALUES (this_tenant(), $1, $2) {OR_RERUN}"
        );
        self.run(&sql, &[&kind.to_string(), &subject]).await
    }
}

impl WorkerTx {
    /// Takes the job of this kind that has been due the longest. A running job is due when its
    /// lease has run out.
    pub async fn claim_job(&self, kind: JobKind, lease_time: Duration) -> Outcome<Option<Job>> {
        let sql = "UPDATE jobs SET (state, due_at, lease, attempts, needs_rerun)
                     = ('running', now() + make_interval(secs => $2), $3, attempts + 1, false)
                   WHERE tenant = this_tenant() AND kind = $1 AND subject = (
                       SELECT subject FROM jobs
                       WHERE tenant = this_tenant() AND kind = $1 AND state <> 'failed' AND due_at <= now()
                       ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
                   RETURNING kind, subject, attempts";
        let lease = random::digits::<16>();
        let rows = self.rows(sql, &[&kind.to_string(), &lease_time.as_secs_f64(), &lease]).await?;
        let job = |row: &Row| {
            let (subject, attempt) = (row.get("subject"), row.get("attempts"));
            Ok(Job { kind: keyword(row, "kind")?, subject, attempt, lease })
        };
        rows.first().map(job).transpose()
    }

    /// How long it is until a job of this kind is due, by the database's clock.
    pub async fn next_job_in(&self, kind: JobKind) -> Outcome<Option<Duration>> {
        let sql = "SELECT date_part('epoch', min(due_at) - clock_timestamp()) FROM jobs
                   WHERE tenant = this_tenant() AND kind = $1 AND state <> 'failed'";
        Ok(time_left(&self.row(sql, &[&kind.to_string()]).await?))
    }

    /// False means that the lease is lost.
    pub async fn renew_lease(&self, job: &Job, lease_time: Duration) -> Outcome<bool> {
        let sql = format!(
            "UPDATE jobs SET due_at = now() + make_interval(secs => $4) WHERE {IS_HELD}
             RETURNING true"
        );
        let (kind, seconds) = (job.kind.to_string(), lease_time.as_secs_f64());
        Ok(!self.rows(&sql, &[&kind, &job.subject, &job.lease, &seconds]).await?.is_empty())
    }

    /// Ends the job together with this transaction, or queues it again if more work has arrived.
    /// False means that the lease is lost, and that the job's result must not be stored.
    pub async fn finish_job(&self, job: &Job) -> Outcome<bool> {
        let delete = format!("DELETE FROM jobs WHERE {IS_HELD} AND NOT needs_rerun");
        Ok(self.change_job(&delete, job).await? || self.retry_job(job, Duration::ZERO).await?)
    }

    /// Gives the job back, due after `pause`, or at once if more work has arrived. False means that
    /// the lease was lost.
    pub async fn retry_job(&self, job: &Job, pause: Duration) -> Outcome<bool> {
        let sql = format!(
            "UPDATE jobs SET state = 'queued', lease = NULL, needs_rerun = false,
                    due_at = now() + make_interval(secs => CASE WHEN needs_rerun THEN 0
                                                                ELSE $4::float8 END)
             WHERE {IS_HELD} RETURNING true"
        );
        let (kind, seconds) = (job.kind.to_string(), pause.as_secs_f64());
        Ok(!self.rows(&sql, &[&kind, &job.subject, &job.lease, &seconds]).await?.is_empty())
    }

    /// Gives up on the job until something queues it again.
    pub async fn fail_job(&self, job: &Job) -> Outcome<()> {
        let sql = format!("UPDATE jobs SET state = 'failed', lease = NULL WHERE {IS_HELD}");
        self.change_job(&sql, job).await.map(drop)
    }

    /// Says whether more work has arrived for a running job. If so, the caller has to do it.
    pub async fn take_rerun(&self, job: &Job) -> Outcome<bool> {
        let sql = format!("UPDATE jobs SET needs_rerun = false WHERE {IS_HELD} AND needs_rerun");
        self.change_job(&sql, job).await
    }

    async fn change_job(&self, sql: &str, job: &Job) -> Outcome<bool> {
        let (sql, kind) = (format!("{sql} RETURNING true"), job.kind.to_string());
        Ok(!self.rows(&sql, &[&kind, &job.subject, &job.lease]).await?.is_empty())
    }
}

/// Reads a number of seconds that may be null. A time in the past gives zero.
pub(super) fn time_left(row: &Row) -> Option<Duration> {
    let seconds: Option<f64> = row.get(0);
    seconds.map(|seconds| Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX))
}
