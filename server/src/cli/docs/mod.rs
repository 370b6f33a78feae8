//! `docs`: the sources of the knowledge base.

mod add;
mod lookup;
mod sync;

use std::fmt;

use agent_memory_client::output::terminal::Output;
use agent_memory_client::table;
use anyhow::Result;
use clap::Subcommand;
use serde::Serialize;

use self::add::Add;
use self::lookup::{TenantSource, cross_tenant_warnings, find};
use self::sync::{sync_all, wait_for_vectors};
use crate::domain::caller::Tenant;
use crate::domain::document::Source;
use crate::host::installation::{Installation, Tenants};
use crate::service::sources::{self, Repository, Task};
use crate::service::{knowledge, rules};

#[derive(Subcommand)]
pub enum DocsCommand {
    /// Index a git repository or a folder. Run it again to change the options
    Add(Add),
    /// List the sources
    List(Tenants),
    /// Take a source out of the index; its files stay
    Remove {
        /// Its name or its path
        source: String,
        #[command(flatten)]
        tenants: Tenants,
    },
    /// Read what has changed since the last time
    Sync {
        /// Its name or its path [default: every source]
        source: Option<String>,
        /// First fetch and fast-forward, also where that was not asked for with `docs add`
        #[arg(long)]
        fetch: bool,
        /// Then wait until every section has its vectors
        #[arg(long)]
        wait: bool,
        #[command(flatten)]
        tenants: Tenants,
    },
}

#[derive(Serialize)]
struct SourceList {
    sources: Vec<ListedSource>,
    advice: Vec<String>,
}

#[derive(Serialize)]
struct ListedSource {
    #[serde(flatten)]
    source: Source,
    tenant: Tenant,
    documents: usize,
}

#[derive(Serialize)]
struct RemovedSources {
    removed: Vec<RemovedSource>,
}

#[derive(Serialize)]
struct RemovedSource {
    tenant: Tenant,
    source: String,
}

impl DocsCommand {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        match self {
            Self::Add(add) => add.run(installation, output).await,
            Self::List(tenants) => list(find(installation, &tenants, None).await?, output).await,
            Self::Remove { source, tenants } => {
                remove(find(installation, &tenants, Some(&source)).await?, output).await
            }
            Self::Sync { source, fetch, wait, tenants } => {
                let mut sources = find(installation, &tenants, source.as_deref()).await?;
                for (_, source) in sources.iter_mut().filter(|_| fetch) {
                    let repository: Result<Option<Repository>> =
                        sources::run_as_owner(&source.folder, Task::Inspect).await;
                    source.fetch |=
                        repository.is_ok_and(|it| it.is_some_and(|it| it.remote.is_some()));
                }
                sync_all(installation, &sources, &tenants, Vec::new(), output).await?;
                if wait { wait_for_vectors(&sources).await } else { Ok(()) }
            }
        }
    }
}

async fn list(sources: Vec<TenantSource>, output: Output) -> Result<()> {
    let mut list = SourceList { sources: Vec::new(), advice: cross_tenant_warnings(&sources) };
    for (call, source) in sources {
        let documents = call.read().await?.fingerprints(&source.name).await?.len();
        list.sources.push(ListedSource { source, tenant: call.caller.tenant.clone(), documents });
    }
    output.present(&list)?;
    output.advise(&list.advice);
    Ok(())
}

async fn remove(sources: Vec<TenantSource>, output: Output) -> Result<()> {
    let mut removed = Vec::new();
    for (call, source) in sources {
        rules::sync(&call, &Source { has_rules: false, ..source.clone() }).await?;
        knowledge::sync::remove(&call, &source).await?;
        let one = RemovedSource { tenant: call.caller.tenant.clone(), source: source.name };
        output.say(&one.to_string())?;
        removed.push(one);
    }
    Ok(output.show(&RemovedSources { removed }, String::new)?)
}

impl fmt::Display for SourceList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&table!(
            self.sources,
            tenant,
            source.name,
            source.project,
            documents,
            source.fetch,
            source.promote,
            source.has_rules,
            source.synced_at,
            source.folder.path
        ))
    }
}

impl fmt::Display for RemovedSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Removed {} from {}.", self.source, self.tenant)
    }
}
