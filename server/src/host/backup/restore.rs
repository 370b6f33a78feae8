//! `restore`: loads an archive. On a new host it also brings back the server around it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use agent_memory_client::output::terminal::{Output, Progress};
use agent_memory_models::catalog::{DEFAULT, FIRST_DEFAULT};
use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Serialize;

use super::access::{self, Unused};
use super::archive::{Archive, PREFIX, dated_file, folder, save};
use super::inventory::{self, Item};
use super::manifest::Manifest;
use super::new_server::{self, HostOptions};
use super::{manifest_for, recipients_in_the_settings};
use crate::domain::caller::Tenant;
use crate::host::installation::{Installation, Kind};
use crate::host::installer::Installer;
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

#[derive(Serialize)]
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
        let Self { file, identity, replace, host } = self;
        let cannot = || format!("cannot restore {}", file.display());
        let layout = local.as_ref().map_or(Layout::team(), |local| local.site.layout.clone());
        let mut archive =
            Archive::open(&file, &layout, identity.as_deref()).with_context(cannot)?;
        let manifest = archive.manifest.take();
        let is_a_new_host = local.is_none() && !layout.key_ring().exists();
        let mut installer = Installer::new(false, Some(output));
        let (installation, unused) =
            prepare(&mut installer, local, manifest.as_ref(), host, output)
                .await
                .with_context(cannot)?;

        let mut admin = installation.admin().await?;
        let stored = admin.tenants().await?;
        let has_notes = stored.iter().any(|(_, notes)| *notes > 0);
        let tenant = manifest.as_ref().and_then(|manifest| manifest.tenant.as_ref());
        let (tenants, replaced) = if is_a_new_host && has_notes && tenant.is_none() && !replace {
            // The database has outlived its host, and is likely newer than the archive.
            installer.advice.push("the database has notes already, which stay; --replace would put the archive's in their place".into());
            (Vec::new(), None)
        } else {
            // On a new host the tenant is alone, and so keeps its own model.
            let tenant = tenant.filter(|_| !is_a_new_host || has_notes);
            let scope = Scope { tenant, may_replace: replace };
            load(&installation, &mut admin, archive, scope).await.with_context(cannot)?
        };
        if let Some((manifest, unused)) = manifest.as_ref().zip(unused) {
            access::restore(&mut installer, &installation, manifest, unused)?;
        }

        let Installer { changes, mut advice, .. } = installer;
        advice.extend(about_the_notes(&installation, &admin, &tenants).await?);
        advice.extend(
            adopt_or_report_model(&installation, &admin.pinned_model().await?, output).await?,
        );
        advice.extend(what_is_missing(&installation, manifest.as_ref()));
        let restored = tenants.iter().filter(|(name, _)| tenant.is_none_or(|only| only == name));
        let restored =
            Restored { notes: restored.map(|(_, notes)| notes).sum(), replaced, changes, advice };
        output.present(&restored)?;
        output.advise(&restored.advice);
        Ok(())
    }
}

/// Finds the installation or makes it. The part of it that is unused gets the backup's settings and tenants.
async fn prepare(
    installer: &mut Installer,
    local: Option<Local>,
    manifest: Option<&Manifest>,
    host: HostOptions,
    output: Output,
) -> Result<(Installation, Option<Unused>)> {
    if local.is_none() && !is_team_server() {
        let manifest = manifest.filter(|manifest| !manifest.roles.is_empty());
        let manifest = manifest
            .context("it does not describe a team server; run `agent-memory setup` first")?;
        // `uninstall` leaves the keys, with what has been revoked since the backup.
        let had_keys = Layout::team().key_ring().exists();
        new_server::set_up(installer, manifest, host, output).await?;
        let installation = Installation::find(None)?;
        let unused = if had_keys {
            unused_part(&installation, manifest).await?
        } else {
            Some(Unused::Everything)
        };
        return Ok((installation, unused));
    }
    ensure!(
        host == HostOptions::default(),
        "--database-url and --model-dir are for a host that is no server yet"
    );
    let installation = Installation::find(local)?;
    let is_of_its_kind =
        |manifest: &&Manifest| manifest.roles.is_empty() == installation.team().is_none();
    let Some(manifest) = manifest.filter(is_of_its_kind) else { return Ok((installation, None)) };
    let unused = unused_part(&installation, manifest).await?;
    match (&installation.kind, unused) {
        (_, None) => return Ok((installation, None)),
        (Kind::Private(local), _) => {
            new_server::configure_private_store(installer, manifest, local)?;
            return Ok((installation, unused));
        }
        (Kind::Team(_), _) if manifest.tenant.is_some() => {
            new_server::add_tenant(installer, manifest, output).await?
        }
        (Kind::Team(_), _) => new_server::set_up(installer, manifest, host, output).await?,
    }
    Ok((Installation::find(None)?, unused))
}

/// A part is unused if it has no notes, and nobody has a key to it.
async fn unused_part(installation: &Installation, saved: &Manifest) -> Result<Option<Unused>> {
    let mut with_notes = installation.admin().await?.tenants().await?;
    with_notes.retain(|(_, notes)| *notes > 0);
    let present = Manifest::of(installation)?;
    if with_notes.is_empty() && !present.grants_access() {
        return Ok(Some(Unused::Everything));
    }
    let Some(tenant) = &saved.tenant else { return Ok(None) };
    let is_used = with_notes.iter().any(|(name, _)| name == tenant)
        || present.narrow_to(tenant)?.grants_access();
    Ok(if is_used { None } else { Some(Unused::ItsTenant) })
}

/// Gives each tenant with its number of notes, and the archive of what was replaced.
async fn load(
    installation: &Installation,
    admin: &mut Admin,
    archive: Archive,
    scope: Scope<'_>,
) -> Result<(Vec<(Tenant, i64)>, Option<PathBuf>)> {
    admin.begin_staging().await?;
    let loaded = stage_and_swap(installation, admin, archive, scope).await;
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
) -> Result<(Vec<(Tenant, i64)>, Option<PathBuf>)> {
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
    let tenants = loaded?;
    swap.commit().await.map(|()| (tenants, replaced))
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

async fn about_the_notes(
    installation: &Installation,
    admin: &Admin,
    tenants: &[(Tenant, i64)],
) -> Result<Vec<String>> {
    let (reachable, mut advice) = (installation.tenants(), Vec::new());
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
