//! `restore`: loads an archive with `pg_restore`.

use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use agent_memory_client::output::terminal::{Output, Progress};
use agent_memory_models::catalog::{DEFAULT, FIRST_DEFAULT};
use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Serialize;

use super::archive::{self, dated_file, folder, save};
use super::inventory::{self, Item};
use crate::domain::caller::Tenant;
use crate::host::installation::Installation;
use crate::host::reembed::Reembed;
use crate::store::PinnedModel;
use crate::store::admin::Admin;
use crate::store::corpus::Index;

#[derive(Args)]
pub struct Restore {
    file: PathBuf,
    /// Back up the notes that are here, then put the archive in their place
    #[arg(long)]
    replace: bool,
}

#[derive(Serialize)]
struct Restored {
    notes: i64,
    /// The archive of what the store held before.
    replaced: Option<PathBuf>,
    advice: Vec<String>,
}

impl Restore {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        let cannot = || format!("cannot restore {}", self.file.display());
        let archive = File::open(&self.file).with_context(cannot)?;
        let mut admin = installation.admin().await?;
        let replaced =
            self.replace.then(|| dated_file(&folder(installation)).with_extension("replaced"));
        admin.begin_staging().await?;
        let loaded = load(installation, &mut admin, archive, replaced.as_deref()).await;
        let cleared = admin.end_staging().await;
        let (tenants, listed) = loaded.with_context(cannot)?;
        cleared?;
        for index in Index::ALL {
            admin.vacuum(index).await?;
        }

        let reachable = installation.tenants();
        let unreachable =
            tenants.iter().filter(|(tenant, notes)| *notes > 0 && !reachable.contains(tenant));
        let mut advice: Vec<_> = unreachable
            .map(|(tenant, _)| {
                format!(
                    "nobody can reach the notes of {tenant} until `agent-memory tenant add \
                     {tenant}=GROUP`"
                )
            })
            .collect();
        let revived = admin.purged_but_present().await?.join(" ");
        advice.extend(
            (!revived.is_empty())
                .then(|| format!("these notes had been purged, in whole or in part: {revived}")),
        );
        advice.extend(
            adopt_or_report_model(installation, &admin.pinned_model().await?, output).await?,
        );
        advice.extend(what_is_missing(installation, listed));
        let notes: i64 = tenants.iter().map(|(_, notes)| notes).sum();
        let restored = Restored { notes, replaced, advice };
        output.present(&restored)?;
        output.advise(&restored.advice);
        Ok(())
    }
}

/// Names what the archive's host had beside its database, and this one lacks.
fn what_is_missing(installation: &Installation, listed: Option<String>) -> Vec<String> {
    let lacks = "a backup holds no keys, key limits, identity links, members or settings";
    match listed.map(|listed| inventory::record_missing(installation, &listed)) {
        None => {
            vec![format!("{lacks}, and this one does not list them; on a new host, add them again")]
        }
        Some(Err(error)) => {
            vec![format!("{lacks}, and its list of them cannot be compared: {error:#}")]
        }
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

/// Puts the archive in the place of the store, which is first saved to `replaced`. No call runs from
/// before that backup until the swap, so none is acknowledged and then lost. Gives each tenant with
/// its number of restored notes, and the archive's inventory.
async fn load(
    installation: &Installation,
    admin: &mut Admin,
    archive: File,
    replaced: Option<&Path>,
) -> Result<(Vec<(Tenant, i64)>, Option<String>)> {
    let mut progress = Progress::default();
    progress.show("restoring");
    archive::load(installation, &installation.site.database, archive)?;
    let version = admin.staged_version().await?;
    let listed = admin.staged_inventory().await?;
    let swap = admin.begin_swap().await?;
    match replaced {
        Some(file) => {
            let items = serde_json::to_string(&inventory::take(installation)?)?;
            save(installation, file, async |file| swap.dump(file, &items).await).await?
        }
        None => ensure!(
            !swap.has_notes().await?,
            "this store has notes; give --replace to back them up and put the archive in their \
             place"
        ),
    }
    progress.show("restoring");
    let loaded = swap.load(version).await;
    if let Some(file) = replaced.filter(|_| loaded.is_err()) {
        // Nothing was replaced. After a failed commit that is not known, and the file stays.
        let _ = fs::remove_file(file);
    }
    let tenants = loaded?;
    swap.commit().await.map(|()| (tenants, listed))
}

impl fmt::Display for Restored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Restored {} note(s).", self.notes)?;
        self.replaced
            .iter()
            .try_for_each(|file| write!(f, " What was here is in {}.", file.display()))
    }
}
