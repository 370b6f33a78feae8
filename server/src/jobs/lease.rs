//! Runs one claimed job: renews its lease meanwhile, and has it tried again if it fails.

use std::time::Duration;

use anyhow::{Result, bail};

use super::{reversals, summaries, vectors};
use crate::domain::job::JobKind;
use crate::service::call::Backend;
use crate::store::Store;
use crate::store::jobs::Job;

/// A lease is short, so that another worker soon takes over from a dead one.
pub const LEASE_TIME: Duration = Duration::from_secs(12);

/// Does a job's work. Each function calls `finish_job` in the transaction that stores its result.
/// It may be dropped at any await, which happens when the lease is lost.
async fn perform(backend: &Backend, job: &Job) -> Result<()> {
    match job.kind {
        JobKind::Summary => summaries::summarise(backend, job).await,
        JobKind::Vectors => vectors::embed_backlog(backend, job).await,
        JobKind::Reversals => reversals::pair_all(backend, job).await,
    }
}

pub async fn run(backend: &Backend, job: &Job) -> Result<()> {
    let (store, policy) = (&backend.store, job.kind.retry_policy());
    if !policy.allows(job.attempt) {
        let tx = store.begin_as_worker().await?;
        tx.fail_job(job).await?;
        tx.commit().await?;
        bail!("gave up on a job after {} attempts", job.attempt - 1);
    }
    let outcome = tokio::select! {
        outcome = perform(backend, job) => outcome,
        outcome = renew_until_lost(store, job) => outcome,
    };
    if outcome.is_err() {
        // If this fails too, the job is due again when its lease runs out.
        let _ = retry(store, job, policy.pause_after(job.attempt)).await;
    }
    outcome
}

async fn renew_until_lost(store: &Store, job: &Job) -> Result<()> {
    loop {
        tokio::time::sleep(LEASE_TIME / 4).await;
        let tx = store.begin_as_worker().await?;
        let is_held = tx.renew_lease(job, LEASE_TIME).await?;
        tx.commit().await?;
        if !is_held {
            return Ok(());
        }
    }
}

async fn retry(store: &Store, job: &Job, pause: Duration) -> Result<()> {
    let tx = store.begin_as_worker().await?;
    tx.retry_job(job, pause).await?;
    Ok(tx.commit().await?)
}
