//! `restore`: loads an archive. On a new host it also brings back the server around it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use agent_memory_client::output::terminal::{Output, Progress};
use agent_memory_models::catalog::{DEFAULT, FIRST_DEFAULT};
use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Serialize;

use super::access;
use super::archive::{Archive, PREFIX, dated_file, save};
use super::inventory::{self, Item};
use super::manifest::Manifest;
use super::new_server::{self, HostOptions, NewServer};
use super::target::Target;
use super::{manifest_for, recipients_in_the_settings};
use crate::domain::caller::Tenant;
use crate::host::backup_status::folder;
use crate::host::installation::{Installation, Kind};
use crate::host::installer::{Installer, PUBLIC_FOLDER};
use crate::host::local::Local;
use crate::host::reembed::Reembed;
use crate::host::team::is_team_server;
use crate::service::site::Layout;
use crate::store::PinnedModel;
use crate::store::admin::Admin;
use crate::store::admin::backup::Swap;
use crate::store::admin::dump::Contents;
use crate::store::corpus::Index;

#[derive(Args)]
pub struct Restore {
    file: PathBuf,
    /// The age key that opens an encrypted archive [default: the installation's own]
    #[arg(long, value_name = "FILE")]
    identity: Option<PathBuf>,
    /// Back up the notes that are here, then put the archive in their place
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    host: HostOptions,
}

#[derive(Default, Serialize)]
struct Restored {
    notes: i64,
    /// The archive of what the store held before.
    replaced: Option<PathBuf>,
    /// What was changed beside the database.
    changes: Vec<String>,
    advice: Vec<String>,
}

/// Which notes a restore replaces, and whether it may.
struct Scope<'a> {
    tenant: Option<&'a Tenant>,
    may_replace: bool,
}

impl Restore {
    pub async fn run(self, local: Option<Local>, output: Output) -> Result<()> {
        let file = self.file.clone();
        let restored = self.restore(local, output).await;
        let restored = restored.with_context(|| format!("cannot restore {}", file.display()))?;
        output.present(&restored)?;
        output.advise(&restored.advice);
        Ok(())
    }

    async fn restore(self, local: Option<Local>, output: Output) -> Result<Restored> {
        let layout = local.as_ref().map_or(Layout::team(), |local| local.site.layout.clone());
        let mut archive = Archive::open(&self.file, &layout, self.identity.as_deref())?;
        let manifest = archive.manifest.take();
        let is_installed = local.is_some() || is_team_server();
        let installation = if is_installed { Some(Installation::find(local)?) } else { None };
        let target = match &manifest {
            Some(manifest) => Target::find(installation.as_ref(), &layout, manifest).await?,
            None => Target::InUse,
        };
        ensure!(
            target == Target::NewHost || self.host == HostOptions::default(),
            "--database-url and --model-dir are for a new host, and a backup of release 0.2.0 or later"
        );
        let mut installer = Installer::new(false, Some(output));
        let (installation, mut restored) = match &manifest {
            Some(manifest) if target != Target::InUse => {
                self.bring_back(&mut installer, installation, archive, manifest, target, output)
                    .await?
            }
            _ => {
                let installation =
                    installation.context("it holds only notes; run `agent-memory setup` first")?;
                let tenant = manifest.as_ref().and_then(|manifest| manifest.tenant.as_ref());
                let restored =
                    load(&installation, archive, Scope { tenant, may_replace: self.replace })
                        .await?;
                (installation, restored)
            }
        };

        let admin = installation.admin().await?;
        restored.changes = installer.changes;
        restored.advice.extend(installer.advice);
        restored.advice.extend(about_the_notes(&installation, &admin).await?);
        restored.advice.extend(
            adopt_or_report_model(&installation, &admin.pinned_model().await?, output).await?,
        );
        restored.advice.extend(what_is_missing(&installation, manifest.as_ref()));
        Ok(restored)
    }

    /// Restores the settings and the limits, then the notes, and last the ways in.
    async fn bring_back(
        self,
        installer: &mut Installer,
        installation: Option<Installation>,
        archive: Archive,
        manifest: &Manifest,
        target: Target,
        output: Output,
    ) -> Result<(Installation, Restored)> {
        let layout = installation.as_ref().map_or(Layout::team(), |it| it.site.layout.clone());
        if installation.is_none() {
            installer.folder(&layout.root, PUBLIC_FOLDER)?;
            installer.folder(layout.key_dir(), PUBLIC_FOLDER)?;
        }
        target.record(&layout, manifest)?;
        if target != Target::NewTenant {
            access::restore_limits(&layout, manifest)?;
        }
        let (mut server, mut private) = (None, None);
        match installation.map(|it| it.kind) {
            Some(Kind::Private(local)) => {
                new_server::configure_private_store(installer, manifest, &local)?;
                private = Some(*local);
            }
            _ if target == Target::NewTenant => {
                new_server::add_tenant(installer, manifest, output).await?
            }
            _ => server = Some(NewServer::set_up(installer, manifest, self.host, output).await?),
        }
        access::restore_revocations(installer, &layout, manifest)?;

        let mut installation = Installation::find(private)?;
        let mut with_notes = installation.admin().await?.tenants().await?;
        with_notes.retain(|(_, notes)| *notes > 0);
        let tenant = manifest.tenant.as_ref();
        let has_notes = with_notes.iter().any(|(name, _)| tenant.is_none_or(|only| only == name));
        let restored = if has_notes && !self.replace {
            // The database has outlived its host, or an interrupted run has loaded them.
            let advice = "the database has notes already, which stay; --replace would put the archive's in their place";
            Restored { advice: vec![advice.into()], ..Restored::default() }
        } else {
            // A tenant that is alone on a new host keeps its own model.
            let tenant = tenant.filter(|_| target != Target::NewHost || !with_notes.is_empty());
            load(&installation, archive, Scope { tenant, may_replace: self.replace }).await?
        };

        access::let_in(installer, &installation, manifest, target)?;
        if let Some(server) = server {
            server.finish(installer, output).await?;
            installation = Installation::find(None)?;
        }
        Target::forget(&layout).map(|()| (installation, restored))
    }
}

async fn load(installation: &Installation, archive: Archive, scope: Scope<'_>) -> Result<Restored> {
    let mut admin = installation.admin().await?;
    admin.begin_staging().await?;
    let loaded = stage_and_swap(installation, &mut admin, archive, scope).await;
    let cleared = admin.end_staging().await;
    let loaded = loaded?;
    cleared?;
    for index in Index::ALL {
        admin.vacuum(index).await?;
    }
    Ok(loaded)
}

/// No call runs from before the store is saved until the swap, so none is acknowledged and then lost.
async fn stage_and_swap(
    installation: &Installation,
    admin: &mut Admin,
    mut archive: Archive,
    Scope { tenant, may_replace }: Scope<'_>,
) -> Result<Restored> {
    let mut progress = Progress::default();
    progress.show("restoring");
    archive.load(installation, &installation.site.database)?;
    let version = admin.staged_version().await?;
    let swap = admin.begin_swap().await?;
    ensure!(
        may_replace || !swap.has_notes(tenant).await?,
        "{} has notes; give --replace to back them up and put the archive in their place",
        tenant.map_or("this store", Tenant::as_str)
    );
    let replaced =
        if may_replace { Some(save_present(installation, &swap, tenant).await?) } else { None };
    progress.show("restoring");
    let loaded = swap.load(version, tenant).await;
    if let Some(file) = replaced.as_ref().filter(|_| loaded.is_err()) {
        // Nothing was replaced. After a failed commit that is not known, and the file stays.
        let _ = fs::remove_file(file);
    }
    let mut counts = loaded?;
    swap.commit().await?;
    counts.retain(|(name, _)| tenant.is_none_or(|only| only == name));
    Ok(Restored {
        notes: counts.iter().map(|(_, notes)| notes).sum(),
        replaced,
        ..Restored::default()
    })
}

async fn save_present(
    installation: &Installation,
    swap: &Swap<'_>,
    tenant: Option<&Tenant>,
) -> Result<PathBuf> {
    let recipients = recipients_in_the_settings(installation)?;
    let manifest = manifest_for(installation, tenant, recipients.is_some())?.to_json();
    let file = dated_file(&folder(installation), PREFIX, "replaced", recipients.is_some());
    let contents = Contents { manifest: &manifest, tenant };
    let dump = async |out: &mut dyn std::io::Write| swap.dump(out, &contents).await;
    save(installation, &file, recipients.as_ref(), dump).await.map(|()| file)
}

async fn about_the_notes(installation: &Installation, admin: &Admin) -> Result<Vec<String>> {
    let (tenants, reachable, mut advice) =
        (admin.tenants().await?, installation.tenants(), Vec::new());
    for (tenant, _) in
        tenants.iter().filter(|(name, notes)| *notes > 0 && !reachable.contains(name))
    {
        advice.push(format!(
            "nobody can reach the notes of {tenant} until `agent-memory tenant add {tenant}=GROUP`"
        ));
    }
    let revived = admin.purged_but_present().await?.join(" ");
    if !revived.is_empty() {
        advice.push(format!("these notes had been purged, in whole or in part: {revived}"));
    }
    for (name, folder, owner) in admin.source_folders().await? {
        if !Path::new(&folder).metadata().is_ok_and(|found| i64::from(found.uid()) == owner) {
            advice.push(format!(
                "the source {name} can be searched but not synced; put its files in {folder}, and \
                 run `agent-memory docs add` for it again"
            ));
        }
    }
    Ok(advice)
}

/// Names what the archive's host had beside its database, and this one lacks.
fn what_is_missing(installation: &Installation, manifest: Option<&Manifest>) -> Vec<String> {
    match manifest.map(|manifest| inventory::record_missing(installation, manifest)) {
        None => vec![
            "this backup holds no keys, identity links, members or settings; on a new host, add them again".into(),
        ],
        Some(Err(error)) => vec![format!("its keys, members and settings cannot be compared with this host's: {error:#}")],
        Some(Ok(items)) => {
            let advice = |Item { name, remedy }| format!("{name} is missing here; {remedy}");
            items.into_iter().map(advice).collect()
        }
    }
}

/// Gives advice if the restored vectors are from another model than the store's. A backup from the
/// time of the first default brings that model along, so that a new store can search it at once.
async fn adopt_or_report_model(
    installation: &Installation,
    pinned: &PinnedModel,
    output: Output,
) -> Result<Option<String>> {
    let configured = installation.site.model_config.info().ok();
    let Some(configured) = configured.filter(|model| !pinned.is(model)) else { return Ok(None) };
    let is_adopted = pinned.is(&FIRST_DEFAULT.info())
        && configured.identity == DEFAULT.info().identity
        && installation.site.layout.settings()?.model_dir.is_none();
    let from = format!("the vectors are from {}", pinned.identity);
    if !is_adopted {
        return Ok(Some(format!("{from}; run `agent-memory reembed`")));
    }
    let reembed = format!("`agent-memory reembed --model {}`", DEFAULT.name);
    Ok(Some(match Reembed::adopt(FIRST_DEFAULT, installation, output).await {
        Ok(()) => format!("{from}, which this store now runs; {reembed} moves it on"),
        Err(error) => format!("{from}, which cannot run here: {error:#}; run {reembed}"),
    }))
}

impl fmt::Display for Restored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Restored {} note(s).", self.notes)?;
        self.replaced
            .iter()
            .try_for_each(|file| write!(f, " What was here is in {}.", file.display()))
    }
}
