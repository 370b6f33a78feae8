//! The resident worker. It serves every tenant that it has a password for, each in a task of its
//! own, so that one tenant's backlog does not delay another's.
//!
//! `scheduler` decides when to look at a tenant's queue, and `lease` runs one job. The other
//! modules each do one kind of job.

mod lease;
mod reversals;
mod scheduler;
mod summaries;
mod vectors;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use tokio::task::{AbortHandle, JoinError, JoinSet};

use self::scheduler::Scheduler;
use crate::domain::caller::Tenant;
use crate::service::site::Site;

/// How often the folder of passwords is read for new tenants. This does not use the database.
const TENANT_SCAN_INTERVAL: Duration = Duration::from_secs(1);

/// Runs until the process ends, and outlasts any outage.
pub async fn run(site: &Site) -> ! {
    let (mut tenants, mut log) = (Tenants::default(), FaultLog::default());
    loop {
        log.record("tenants", tenants.follow_passwords(site));
        tokio::select! {
            () = tokio::time::sleep(TENANT_SCAN_INTERVAL) => {}
            Some(Err(error)) = tenants.tasks.join_next() => pass_on_panic(error),
        }
    }
}

/// The tenants that are being served.
#[derive(Default)]
struct Tenants {
    /// When each tenant's password was written, and the task that uses it.
    served: BTreeMap<Tenant, (SystemTime, AbortHandle)>,
    tasks: JoinSet<()>,
}

impl Tenants {
    /// Starts a scheduler for each new or replaced password, and ends those whose password is gone.
    fn follow_passwords(&mut self, site: &Site) -> Result<()> {
        let folder = site.layout.worker_passwords();
        let found =
            passwords_in(&folder).with_context(|| format!("cannot read {}", folder.display()))?;
        let is_outdated =
            |tenant: &Tenant, (written_at, _): &mut (_, _)| found.get(tenant) != Some(written_at);
        for (_, (_, task)) in self.served.extract_if(.., is_outdated) {
            task.abort();
        }

        // A password that cannot be read does not keep the tenants after it from being served.
        let mut outcome = Ok(());
        for (tenant, written_at) in found {
            if self.served.contains_key(&tenant) {
                continue;
            }
            match Scheduler::new(site, &folder, &tenant) {
                Ok(scheduler) => {
                    self.served.insert(tenant, (written_at, self.tasks.spawn(scheduler.run())));
                }
                Err(error) => outcome = Err(error),
            }
        }
        outcome
    }
}

fn passwords_in(folder: &Path) -> std::io::Result<BTreeMap<Tenant, SystemTime>> {
    let mut found = BTreeMap::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let name = entry.file_name();
        let tenant = name.to_str().and_then(|name| name.strip_suffix(".password")?.parse().ok());
        if let Some(tenant) = tenant {
            found.insert(tenant, entry.metadata()?.modified()?);
        }
    }
    Ok(found)
}

/// A panic in any task ends the worker, which its supervisor then starts afresh.
fn pass_on_panic(error: JoinError) {
    if let Ok(panic) = error.try_into_panic() {
        std::panic::resume_unwind(panic);
    }
}

/// Logs a fault once, however long it lasts. It holds the current fault of each activity.
#[derive(Default)]
struct FaultLog(BTreeMap<String, String>);

impl FaultLog {
    fn record<T>(&mut self, activity: &str, outcome: Result<T>) -> Option<T> {
        match &outcome {
            Ok(_) => drop(self.0.remove(activity)),
            Err(error) => {
                let fault = format!("{error:#}");
                if self.0.insert(activity.into(), fault.clone()).as_ref() != Some(&fault) {
                    tracing::warn!("{activity}: {fault}");
                }
            }
        }
        outcome.ok()
    }
}
