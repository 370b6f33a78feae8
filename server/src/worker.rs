//! Makes the vectors that writes could not wait for.

use std::collections::BTreeMap;
use std::time::Duration;

use agent_memory_models::protocol::Purpose;
use anyhow::{Context, Result};

use crate::caller::Tenant;
use crate::embedding;
use crate::site::Site;
use crate::store::{Access, Store};

const BATCH: usize = 16;
const PAUSE: Duration = Duration::from_secs(1);

/// Serves each tenant that it has a password for, in turn, and outlasts any outage.
pub async fn run(site: &Site) -> ! {
    let mut stores = BTreeMap::new();
    let mut last_faults = Vec::new();
    loop {
        let (mut is_busy, mut faults) = (false, Vec::new());
        faults.extend(admit_tenants(site, &mut stores).err().map(|error| format!("{error:#}")));
        for (tenant, store) in &stores {
            match backfill(site, store).await {
                Ok(count) => is_busy |= count > 0,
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

fn admit_tenants(site: &Site, stores: &mut BTreeMap<Tenant, Store>) -> Result<()> {
    let folder = site.layout.worker_passwords();
    for entry in folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))? {
        let name = entry?.file_name();
        let tenant = name.to_str().and_then(|name| name.strip_suffix(".password")?.parse().ok());
        if let Some(tenant) = tenant.filter(|tenant| !stores.contains_key(tenant)) {
            let login = site.tenant_login(&folder, &tenant)?;
            stores.insert(tenant.clone(), Store::new(tenant, login));
        }
    }
    Ok(())
}

/// Gives the number of revisions done. No transaction is open while the model works.
async fn backfill(site: &Site, store: &Store) -> Result<usize> {
    let tx = store.begin(Access::Worker).await?;
    let batch = tx.backlog(BATCH).await?;
    tx.commit().await?;
    for pending in &batch {
        let vectors = embedding::embed(&site.models(), Purpose::Backfill, &pending.content).await;
        let tx = store.begin(Access::Worker).await?;
        tx.settle(pending, &vectors.check(&tx.model)?.passages).await?;
        tx.commit().await?;
    }
    Ok(batch.len())
}
