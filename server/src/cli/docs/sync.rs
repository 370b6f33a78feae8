//! `docs sync`, which `docs add` also ends with.

use std::fmt;

use agent_memory_client::terminal::{self, Output, Progress};
use anyhow::{Result, ensure};
use serde::Serialize;

use super::lookup::TenantSource;
use crate::domain::caller::Tenant;
use crate::host::backlog::wait_for_worker;
use crate::host::installation::{Installation, Tenants};
use crate::service::curation::{merges, retract};
use crate::service::knowledge::sync::{self, Skipped, Synced};
use crate::store::corpus::Index;

/// After so many files have been read, searches gain by a vacuum.
const MANY_FILES: usize = 100;

#[derive(Serialize)]
struct SyncReport<'a> {
    sources: Vec<SourceSync<'a>>,
    advice: Vec<String>,
}

#[derive(Serialize)]
struct SourceSync<'a> {
    #[serde(flatten)]
    outcome: SyncOutcome,
    tenant: &'a Tenant,
    source: &'a str,
}

#[derive(Serialize)]
#[serde(untagged)]
enum SyncOutcome {
    Synced(Synced),
    Failed { error: String },
}

/// Syncs each source, and goes on after one that fails. Then it marks the merged promotions of
/// `tenants` and retracts their withdrawn bullets, also from repositories that are no longer sources.
pub async fn sync_all(
    installation: &Installation,
    sources: &[TenantSource],
    Tenants { tenants }: &Tenants,
    advice: Vec<String>,
    output: Output,
) -> Result<()> {
    let (mut report, mut files) = (SyncReport { sources: Vec::new(), advice }, 0);
    for (call, source) in sources {
        let outcome = match sync::sync(call, source, Progress::callback()).await {
            Ok(synced) => {
                files += synced.added + synced.changed + synced.renamed;
                report.advice.extend(remarks(&source.name, &synced));
                SyncOutcome::Synced(synced)
            }
            Err(error) => SyncOutcome::Failed { error: format!("{error:#}") },
        };
        let result = SourceSync { outcome, tenant: &call.caller.tenant, source: &source.name };
        output.say(&result.to_string())?;
        report.sources.push(result);
    }
    let admin = installation.admin().await?;
    for call in installation.calls_even_in_closed(&admin, "retract").await? {
        if tenants.is_empty() || tenants.contains(&call.caller.tenant) {
            merges::mark(&call).await?;
            report.advice.extend(retract::retract(&call).await?);
        }
    }
    if files >= MANY_FILES {
        admin.vacuum(Index::Sections).await?;
    }
    output.present(&report)?;
    output.advise(&report.advice);
    let faults: Vec<_> = report.sources.iter().filter_map(SourceSync::fault).collect();
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

fn remarks(name: &str, synced: &Synced) -> Vec<String> {
    let skipped = synced.skipped.iter();
    let skipped =
        skipped.map(|Skipped { path, reason }| format!("skipped {name}/{path}: {reason}"));
    let masked = synced.masked.first().map(|path| {
        format!("a secret was masked in {} file(s), such as {name}/{path}", synced.masked.len())
    });
    let unchecked = synced.check_error.iter();
    let unchecked = unchecked.map(|error| format!("cannot check notes against {name}: {error}"));
    skipped.chain(masked).chain(unchecked).map(|remark| terminal::word(&remark)).collect()
}

pub async fn wait_for_vectors(sources: &[TenantSource]) -> Result<()> {
    for (call, _) in sources {
        let left = async || Ok(call.read().await?.backlog_length(Index::Sections).await?);
        wait_for_worker(left, &mut Progress::default()).await?;
    }
    Ok(())
}

impl SourceSync<'_> {
    fn fault(&self) -> Option<String> {
        let Self { outcome, tenant, source } = self;
        match outcome {
            SyncOutcome::Synced(synced) => {
                synced.fetch_error.as_ref().map(|error| format!("cannot fetch {source}: {error}"))
            }
            SyncOutcome::Failed { error } => {
                Some(format!("cannot sync {source} for {tenant}: {error}"))
            }
        }
    }
}

/// A failure has no text here, since it goes to standard error at the end.
impl fmt::Display for SourceSync<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { outcome: SyncOutcome::Synced(synced), tenant, source } = self else {
            return Ok(());
        };
        let Synced { added, changed, renamed, removed, unchanged, .. } = synced;
        write!(
            f,
            "{source}, for {tenant}: {added} added, {changed} changed, {renamed} renamed, \
             {removed} removed, {unchanged} unchanged."
        )
    }
}

/// Each source's line has been printed as it was synced.
impl fmt::Display for SyncReport<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.sources.is_empty() {
            f.write_str("There is no source; `agent-memory docs add PATH` adds one.")?;
        }
        Ok(())
    }
}
