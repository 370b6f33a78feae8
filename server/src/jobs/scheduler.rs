//! Decides when to look at one tenant's queue, and starts the jobs that are due.
//!
//! It looks when it is notified, when one of its jobs ends, when the next job is due, and at each
//! sweep. A look is one transaction. Notifications only make it prompt: if one is lost, the sweep
//! finds the work.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use strum::VariantArray;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::{FaultLog, lease, pass_on_panic};
use crate::domain::caller::{Permission, Tenant};
use crate::domain::job::JobKind;
use crate::service::call::Backend;
use crate::service::site::Site;
use crate::store::Login;
use crate::store::listener::Listener;

/// An idle worker runs one transaction in this time. It is shorter than the least time after which
/// a session counts as idle, so a write need not tell the worker that it has opened one.
const SWEEP_INTERVAL: Duration = Duration::from_secs(30);
/// The pause before another try while the database cannot be used or listened to.
const OUTAGE_PAUSE: Duration = Duration::from_secs(2);
/// The least time between two looks, unless a job has ended. It bounds the cost of a flood of
/// notifications, and of a job that is due but locked by a writer.
const MIN_PAUSE: Duration = Duration::from_millis(50);

pub struct Scheduler {
    backend: Backend,
    login: Login,
    listener: Option<Listener>,
    wake: Arc<Notify>,
    next_sweep: Instant,
    jobs: JoinSet<(JobKind, Result<()>)>,
    /// The kinds of which a job is running in `jobs`.
    busy: BTreeSet<JobKind>,
    log: FaultLog,
}

impl Scheduler {
    pub fn new(site: &Site, passwords: &Path, tenant: &Tenant) -> Result<Self> {
        let backend = site.backend(passwords, tenant, Permission::ReadWrite)?;
        Ok(Self {
            backend,
            login: site.tenant_login(passwords, tenant, Permission::ReadWrite)?,
            listener: None,
            wake: Arc::default(),
            next_sweep: Instant::now(),
            jobs: JoinSet::new(),
            busy: BTreeSet::new(),
            log: FaultLog::default(),
        })
    }

    pub async fn run(mut self) {
        loop {
            // Listening comes first, so that a job which the look misses is announced.
            self.listen().await;
            let outcome = self.start_due_jobs().await;
            let mut pause = self.record("queue", outcome).unwrap_or(OUTAGE_PAUSE);
            if self.listener.is_none() {
                pause = pause.min(OUTAGE_PAUSE);
            }
            self.wait(pause).await;
        }
    }

    async fn listen(&mut self) {
        self.listener.take_if(|listener| listener.is_closed());
        if self.listener.is_none() {
            let tenant = self.backend.store.tenant();
            let started = Listener::start(&self.login, tenant, self.wake.clone()).await;
            self.listener = self.record("listener", started);
            // Whatever broke the connection may also have stopped a writer short of its vectors.
            self.next_sweep = Instant::now();
        }
    }

    /// Claims one job of each kind that is not running, and says how long nothing else is due.
    async fn start_due_jobs(&mut self) -> Result<Duration> {
        let tx = self.backend.store.begin_as_worker().await?;
        let mut due_in = Vec::new();
        if let Some(idle) = self.backend.summarise_after {
            due_in.extend(tx.end_idle_sessions(idle).await?);
        }
        let is_sweep = Instant::now() >= self.next_sweep;
        if is_sweep {
            tx.queue_forgotten_vectors().await?;
            tx.queue_expired_summaries().await?;
            if let Some(listener) = &self.listener
                && !tx.reaches(listener).await?
            {
                self.listener = None;
            }
        }
        let mut claimed = Vec::new();
        for &kind in JobKind::VARIANTS {
            let is_off = kind == JobKind::Summary && self.backend.summarise_after.is_none();
            if is_off || self.busy.contains(&kind) {
                continue;
            }
            match tx.claim_job(kind, lease::LEASE_TIME).await? {
                Some(job) => claimed.push(job),
                None => due_in.extend(tx.next_job_in(kind).await?),
            }
        }
        tx.commit().await?;

        for job in claimed {
            self.busy.insert(job.kind);
            let backend = self.backend.clone();
            self.jobs.spawn(async move { (job.kind, lease::run(&backend, &job).await) });
        }
        if is_sweep {
            self.next_sweep = Instant::now() + SWEEP_INTERVAL;
        }
        let sweep_in = self.next_sweep.saturating_duration_since(Instant::now());
        Ok(due_in.into_iter().fold(sweep_in, Duration::min))
    }

    async fn wait(&mut self, pause: Duration) {
        let began = Instant::now();
        let notified = async {
            sleep_until(began + MIN_PAUSE).await;
            self.wake.notified().await;
        };
        let ended = tokio::select! {
            Some(ended) = self.jobs.join_next() => ended,
            () = notified => return,
            () = sleep_until(began + pause.max(MIN_PAUSE)) => return,
        };
        match ended {
            Ok((kind, outcome)) => {
                self.busy.remove(&kind);
                self.record(kind.into(), outcome);
            }
            Err(error) => pass_on_panic(error),
        }
    }

    fn record<T>(&mut self, activity: &str, outcome: Result<T>) -> Option<T> {
        self.log.record(&format!("tenant {}: {activity}", self.backend.store.tenant()), outcome)
    }
}
