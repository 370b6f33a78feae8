//! The resident worker: makes the vectors that writes could not wait for, and summarises sessions.

mod backfill;
mod summaries;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};

use self::backfill::Backfill;
use crate::domain::caller::Tenant;
use crate::service::call::Backend;

use crate::service::site::Site;

const PAUSE: Duration = Duration::from_secs(1);

/// The two kinds of work run side by side, so that a slow chat model holds up no vectors.
pub async fn run(site: &Site) -> ! {
    let mut backfill = Backfill::default();
    tokio::select! {
        never = take_turns(site, async |backend| backfill.step(backend).await) => never,
        never = take_turns(site, summaries::run_next) => never,
    }
}

/// Serves each tenant that it has a password for, in turn, and outlasts any outage. `step` says
/// whether it did something.
async fn take_turns(site: &Site, mut step: impl AsyncFnMut(&Backend) -> Result<bool>) -> ! {
    let mut backends = BTreeMap::new();
    let mut last_faults = Vec::new();
    loop {
        let (mut is_busy, mut faults) = (false, Vec::new());
        faults.extend(admit_tenants(site, &mut backends).err().map(|error| format!("{error:#}")));
        for (tenant, backend) in &backends {
            match step(backend).await {
                Ok(has_worked) => is_busy |= has_worked,
                Err(error) => faults.push(format!("tenant {tenant}: {error:#}")),
            }
        }
        for fault in faults.iter().filter(|fault| !last_faults.contains(*fault)) {
            tracing::warn!("{fault}");
        }
        last_faults = faults;
        if !is_busy {
            tokio::time::sleep(PAUSE).await;
        }
    }
}

fn admit_tenants(site: &Site, backends: &mut BTreeMap<Tenant, Backend>) -> Result<()> {
    let folder = site.layout.worker_passwords();
    for entry in folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))? {
        let name = entry?.file_name();
        let tenant = name.to_str().and_then(|name| name.strip_suffix(".password")?.parse().ok());
        if let Some(tenant) = tenant.filter(|tenant| !backends.contains_key(tenant)) {
            backends.insert(tenant.clone(), site.backend(&folder, &tenant)?);
        }
    }
    Ok(())
}
