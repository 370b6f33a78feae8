//! `docs`: the sources of the knowledge base.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use agent_memory_client::terminal::{self, Output, Progress};
use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use crate::domain::caller::Tenant;
use crate::domain::document::{Folder, Source};
use crate::domain::note::MAX_PROJECT_BYTES;
use crate::host::installation::{Installation, Tenants};
use crate::service::call::Call;
use crate::service::curation::retract;
use crate::service::knowledge::sync::{self, Skipped, Synced};
use crate::service::sources::promotion::BRANCHES;
use crate::service::sources::{self, Repository, Task};
use crate::store::corpus::Index;

/// After so many files have been read, searches gain by a vacuum.
const MANY_FILES: usize = 100;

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

#[derive(Args)]
pub struct Add {
    path: PathBuf,
    /// Who can read it; repeat it for several [default: the only one]
    #[arg(long = "tenant", alias = "role", value_name = "TENANT", value_delimiter = ',')]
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
}

/// One tenant's source.
type Held = (Call, Source);

impl DocsCommand {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        match self {
            Self::Add(add) => add.run(installation, output).await,
            Self::List(tenants) => list(find(installation, &tenants, None).await?, output).await,
            Self::Remove { source, tenants } => {
                let mut removed = Vec::new();
                for (call, source) in find(installation, &tenants, Some(&source)).await? {
                    sync::remove(&call, &source).await?;
                    output.say(&format!("Removed {} from {}.", source.name, call.caller.tenant))?;
                    removed.push(json!({ "tenant": call.caller.tenant, "source": source.name }));
                }
                Ok(output.show(&json!({ "removed": removed }), String::new)?)
            }
            Self::Sync { source, fetch, wait, tenants } => {
                let mut sources = find(installation, &tenants, source.as_deref()).await?;
                for (_, source) in sources.iter_mut().filter(|_| fetch) {
                    let repository: Result<Option<Repository>> =
                        sources::ask(&source.folder, Task::Inspect).await;
                    source.fetch |=
                        repository.is_ok_and(|it| it.is_some_and(|it| it.remote.is_some()));
                }
                sync_all(installation, &sources, &tenants, Vec::new(), output).await?;
                if wait { wait_for_vectors(&sources).await } else { Ok(()) }
            }
        }
    }
}

impl Add {
    async fn run(self, installation: &Installation, output: Output) -> Result<()> {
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
        sync_all(installation, &added, &tenants, crossings(&all), output).await
    }

    async fn source(&self) -> Result<Source> {
        let cannot = || format!("cannot add {}", self.path.display());
        let path = self.path.canonicalize().with_context(cannot)?;
        ensure!(path.is_dir(), "{}: it is a file; add its folder", cannot());
        ensure!(path.to_str().is_some(), "{}: its path is not UTF-8", cannot());
        let folder = Folder { owner: path.metadata()?.uid(), path };
        let repository: Option<Repository> =
            sources::ask(&folder, Task::Inspect).await.with_context(cannot)?;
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
        Ok(Source { name, folder, project, fetch, promote, synced_at: None })
    }
}

async fn find(
    installation: &Installation,
    tenants: &Tenants,
    name: Option<&str>,
) -> Result<Vec<Held>> {
    let path = name.and_then(|name| std::fs::canonicalize(name).or(std::path::absolute(name)).ok());
    let mut found = Vec::new();
    for call in installation.calls(tenants, "docs").await? {
        let sources = call.read().await?.sources().await?;
        let by_name = sources.iter().any(|source| name == Some(&source.name));
        let is_meant = |source: &Source| match name {
            Some(name) if by_name => source.name == name,
            Some(_) => path.as_ref() == Some(&source.folder.path),
            None => true,
        };
        found.extend(sources.into_iter().filter(is_meant).map(|source| (call.another(), source)));
    }
    if let Some(name) = name {
        ensure!(!found.is_empty(), "there is no source {name:?}; `docs list` shows them");
    }
    Ok(found)
}

/// One source that fails holds up no other. Then it retracts the withdrawn bullets of `tenants`,
/// also from repositories that are no longer sources.
async fn sync_all(
    installation: &Installation,
    sources: &[Held],
    Tenants { tenants }: &Tenants,
    mut advice: Vec<String>,
    output: Output,
) -> Result<()> {
    let (mut results, mut faults, mut files) = (Vec::new(), Vec::new(), 0);
    for (call, source) in sources {
        let (tenant, name) = (&call.caller.tenant, &source.name);
        let outcome = sync::sync(call, source, &mut Progress::default()).await;
        let mut result = match outcome {
            Ok(synced) => {
                let Synced { added, changed, renamed, removed, unchanged, .. } = synced;
                output.say(&format!(
                    "{name}, for {tenant}: {added} added, {changed} changed, {renamed} renamed, \
                     {removed} removed, {unchanged} unchanged."
                ))?;
                files += added + changed + renamed;
                advice.extend(remarks(name, &synced));
                faults.extend(
                    synced.fetch_error.iter().map(|it| format!("cannot fetch {name}: {it}")),
                );
                json!(synced)
            }
            Err(error) => {
                faults.push(format!("cannot sync {name} for {tenant}: {error:#}"));
                json!({ "error": format!("{error:#}") })
            }
        };
        (result["tenant"], result["source"]) = (json!(tenant), json!(name));
        results.push(result);
    }
    let admin = installation.admin().await?;
    for call in installation.calls_even_in_closed(&admin, "retract").await? {
        if tenants.is_empty() || tenants.contains(&call.caller.tenant) {
            advice.extend(retract::retract(&call).await?);
        }
    }
    if files >= MANY_FILES {
        admin.vacuum(Index::Sections).await?;
    }
    output.show(&json!({ "sources": results, "advice": advice }), || match sources {
        [] => "There is no source; `agent-memory docs add PATH` adds one.".into(),
        _ => String::new(),
    })?;
    output.advise(&advice);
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
    skipped.chain(masked).map(|remark| terminal::word(&remark)).collect()
}

fn overlap(one: &Source, other: &Source) -> bool {
    let (one, other) = (&one.folder.path, &other.folder.path);
    one.starts_with(other) || other.starts_with(one)
}

/// Where one tenant's notes can become what another reads.
fn crossings(sources: &[Held]) -> Vec<String> {
    let mut warnings = Vec::new();
    for (writer, source) in sources.iter().filter(|(_, source)| source.promote.is_some()) {
        for (reader, _) in sources.iter().filter(|(_, other)| overlap(source, other)) {
            let (writer, reader, name) =
                (&writer.caller.tenant, &reader.caller.tenant, &source.name);
            warnings.extend((writer != reader).then(|| {
                format!(
                    "the tenant {reader} also reads {name}, and so will read the notes of \
                     {writer} that are promoted there"
                )
            }));
        }
    }
    warnings
}

async fn list(sources: Vec<Held>, output: Output) -> Result<()> {
    let mut rows: Vec<Value> = Vec::new();
    for (call, source) in &sources {
        let mut row = json!(source);
        row["tenant"] = json!(call.caller.tenant);
        row["documents"] = call.read().await?.fingerprints(&source.name).await?.len().into();
        rows.push(row);
    }
    let columns =
        ["tenant", "name", "project", "documents", "fetch", "promote", "synced_at", "path"];
    let advice = crossings(&sources);
    output
        .show(&json!({ "sources": rows, "advice": advice }), || terminal::table(&rows, &columns))?;
    output.advise(&advice);
    Ok(())
}

async fn wait_for_vectors(sources: &[Held]) -> Result<()> {
    for (call, _) in sources {
        let left = async || Ok(call.read().await?.backlog_length(Index::Sections).await?);
        crate::host::reembed::wait_for_worker(left, &mut Progress::default()).await?;
    }
    Ok(())
}
