//! `docs sync`, which `docs add` also ends with.

use std::fmt;

use agent_memory_client::output::terminal::{self, Output, Progress};
use anyhow::{Result, ensure};
use serde::Serialize;

use super::lookup::TenantSource;
use crate::domain::caller::Tenant;
use crate::domain::document::Source;
use crate::host::backlog::wait_for_worker;
use crate::host::installation::{Installation, Tenants};
use crate::service::call::CuratorCall;
use crate::service::curation::{merges, retract};
use crate::service::knowledge::sync::{self, Skipped, Synced};
use crate::service::notes::from_git::Followed;
use crate::service::rules::{self, SyncedRules};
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
    #[serde(skip_serializing_if = "Option::is_none")]
    rules: Option<SyncedRules>,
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
        let rules = match outcome {
            SyncOutcome::Synced(_) => sync_rules(call, source).await,
            SyncOutcome::Failed { .. } => None,
        };
        report.advice.extend(rules.iter().flat_map(|it| &it.remarks).map(|it| terminal::word(it)));
        let result =
            SourceSync { outcome, rules, tenant: &call.caller.tenant, source: &source.name };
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
    let faults: Vec<_> = report.sources.iter().flat_map(SourceSync::faults).collect();
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

/// None for a source that has no rules, and had none.
async fn sync_rules(call: &CuratorCall, source: &Source) -> Option<SyncedRules> {
    let failed =
        |error| SyncedRules { errors: vec![format!("{error:#}")], ..SyncedRules::default() };
    let synced = rules::sync(call, source).await.unwrap_or_else(failed);
    let is_news = source.has_rules || synced.notes.removed > 0 || !synced.errors.is_empty();
    is_news.then_some(synced)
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
    fn faults(&self) -> impl Iterator<Item = String> {
        let Self { outcome, rules, tenant, source } = self;
        let of_rules = rules.iter().flat_map(|it| &it.errors);
        let of_rules = of_rules
            .map(move |error| format!("some rules stay as they were for {tenant}: {error}"));
        let of_files = match outcome {
            SyncOutcome::Synced(synced) => {
                synced.fetch_error.as_ref().map(|error| format!("cannot fetch {source}: {error}"))
            }
            SyncOutcome::Failed { error } => {
                Some(format!("cannot sync {source} for {tenant}: {error}"))
            }
        };
        of_files.into_iter().chain(of_rules)
    }
}

/// A failure has no text here, since it goes to standard error at the end.
impl fmt::Display for SourceSync<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { outcome: SyncOutcome::Synced(synced), rules, tenant, source } = self else {
            return Ok(());
        };
        let Synced { added, changed, renamed, removed, unchanged, .. } = synced;
        write!(
            f,
            "{source}, for {tenant}: {added} added, {changed} changed, {renamed} renamed, \
             {removed} removed, {unchanged} unchanged."
        )?;
        let Some(SyncedRules { notes, .. }) = rules else { return Ok(()) };
        let Followed { added, changed, removed, unchanged, .. } = notes;
        write!(
            f,
            "\nIts rules: {added} added, {changed} changed, {removed} removed, {unchanged} unchanged."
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
