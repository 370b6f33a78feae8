//! `docs add`.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use agent_memory_client::output::terminal::Output;
use anyhow::{Context, Result, ensure};
use clap::Args;

use super::lookup::{cross_tenant_warnings, find, overlap};
use super::sync::sync_all;
use crate::domain::caller::Tenant;
use crate::domain::document::{Folder, Source};
use crate::domain::note::MAX_PROJECT_BYTES;
use crate::host::installation::{Installation, Tenants};
use crate::service::sources::promotion::BRANCHES;
use crate::service::sources::{self, Repository, Task};

#[derive(Args)]
pub struct Add {
    path: PathBuf,
    /// Who can read it; repeat it for several [default: the only one]
    #[arg(long = "tenant", value_name = "TENANT", value_delimiter = ',')]
    tenants: Vec<Tenant>,
    /// What results call it [default: the folder's name]
    #[arg(long)]
    name: Option<String>,
    /// [default: that of its git remote, or its name]
    #[arg(long)]
    project: Option<String>,
    /// Fetch and fast-forward before each sync
    #[arg(long)]
    fetch: bool,
    /// Let these tenants' lasting notes be committed here, for the branch that is checked out
    #[arg(long)]
    promote: bool,
    /// Make notes of its rules files, which follow them. With --project general, for all projects
    #[arg(long)]
    rules: bool,
}

impl Add {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        let tenants = match &self.tenants[..] {
            [] => vec![installation.tenant(None)?],
            named => named.iter().map(|it| installation.tenant(Some(it))).collect::<Result<_>>()?,
        };
        let (source, mut added) = (self.source().await?, Vec::new());
        let tenants = Tenants { tenants };
        for call in installation.calls(&tenants, "docs").await? {
            let (mut source, tenant) = (source.clone(), &call.caller.tenant);
            for other in call.read().await?.sources().await? {
                if other.folder.path == source.folder.path && self.name.is_none() {
                    source.name.clone_from(&other.name);
                }
                ensure!(
                    (other.folder.path == source.folder.path) == (other.name == source.name),
                    "{tenant} already has {} as {:?}; give another --name, or `docs remove` that",
                    other.folder.path.display(),
                    other.name
                );
            }
            added.push((call, source));
        }
        for (call, source) in &added {
            let tx = call.write().await?;
            tx.set_source(source).await?;
            call.commit(tx, &[]).await?;
        }
        let mut all = find(installation, &Tenants::default(), None).await?;
        all.retain(|(_, other)| overlap(other, &source));
        sync_all(installation, &added, &tenants, cross_tenant_warnings(&all), output).await
    }

    async fn source(&self) -> Result<Source> {
        let cannot = || format!("cannot add {}", self.path.display());
        let path = self.path.canonicalize().with_context(cannot)?;
        ensure!(path.is_dir(), "{}: it is a file; add its folder", cannot());
        ensure!(path.to_str().is_some(), "{}: its path is not UTF-8", cannot());
        let folder = Folder { owner: path.metadata()?.uid(), path };
        let repository: Option<Repository> =
            sources::run_as_owner(&folder, Task::Inspect).await.with_context(cannot)?;
        ensure!(
            repository.is_some() || !self.promote && !self.fetch,
            "{}: --promote and --fetch need git, and a repository of the folder's owner",
            cannot()
        );
        let base = repository
            .as_ref()
            .and_then(|it| it.branch.clone())
            .filter(|it| !it.starts_with(BRANCHES));
        ensure!(
            base.is_some() || !self.promote,
            "{}: check out the branch that promotions are for",
            cannot()
        );
        let usual = folder.path.file_name().map(|name| name.to_string_lossy().into());
        let name: String = self.name.clone().or(usual).unwrap_or_default().trim().into();
        let remote = repository.and_then(|it| agent_memory_api::project::of_remote(&it.remote?));
        let project = self.project.clone().or(remote).unwrap_or(name.clone()).trim().to_owned();
        for text in [&name, &project] {
            ensure!(
                (1..=MAX_PROJECT_BYTES).contains(&text.len()) && !text.contains(char::is_control),
                "--name and --project take one line of 1 to {MAX_PROJECT_BYTES} bytes"
            );
        }
        ensure!(!name.contains('/'), "a source's name cannot have a slash");
        let (fetch, promote) = (self.fetch, base.filter(|_| self.promote));
        Ok(Source { name, folder, project, fetch, promote, has_rules: self.rules, synced_at: None })
    }
}
