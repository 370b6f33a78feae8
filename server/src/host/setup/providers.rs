//! Checks the providers that the settings name, and gives the model service their keys.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::units;
use crate::host::installer::{Installer, Rights};
use crate::host::team::Team;
use crate::service::embedding;
use crate::service::site::{MODELS_ACCOUNT, Site};
use crate::store::admin::Admin;

const START_TIMEOUT: Duration = Duration::from_secs(15);
/// How long the stack's own chat model may take to load.
const LOAD_TIMEOUT: Duration = Duration::from_secs(120);

pub fn check_settings(site: &Site) -> Result<()> {
    let folder = site.layout.provider_keys();
    for file in site.model_config.endpoints()?.iter().filter_map(|it| it.table.key_file.as_ref()) {
        ensure!(
            file.parent() == Some(&folder) && file.is_file() && !file.is_symlink(),
            "key_file {} has to be a file in {}, where only the model service reads it",
            file.display(),
            folder.display()
        );
    }
    Ok(())
}

pub fn provide_keys(installer: &mut Installer, site: &Site) -> Result<()> {
    installer.folder(site.layout.provider_keys(), Rights("root", MODELS_ACCOUNT, 0o750))?;
    for file in site.model_config.endpoints()?.iter().filter_map(|it| it.table.key_file.as_ref()) {
        installer.rights(file, Rights("root", MODELS_ACCOUNT, 0o640))?;
    }
    Ok(())
}

/// Checks that each provider works, and advises `reembed` if the stored vectors are from another.
pub async fn check_answers(installer: &mut Installer, team: &Team) -> Result<()> {
    let site = team.site()?;
    let is_started = team.stack.is_some() || units::has_systemd();
    if site.model_config.endpoints()?.is_empty() || installer.dry_run || !is_started {
        return Ok(());
    }
    let began = Instant::now();
    let (running, providers) = loop {
        match site.models().providers().await {
            Err(_) if began.elapsed() < START_TIMEOUT => {
                tokio::time::sleep(Duration::from_millis(100)).await
            }
            Ok((_, [_, chat]))
                if chat.error.is_some()
                    && team.settings.chat_model.is_some()
                    && began.elapsed() < LOAD_TIMEOUT =>
            {
                tokio::time::sleep(Duration::from_millis(500)).await
            }
            outcome => break outcome.context("see `agent-memory doctor`")?,
        }
    };
    for provider in providers.iter().filter(|provider| provider.host.is_some()) {
        if let Some(error) = &provider.error {
            bail!("all is in place, but the {} provider does not work: {error}", provider.role);
        }
    }
    let pinned = Admin::connect(&site.owner_login()?).await?.pinned_model().await?;
    if running.is_some_and(|model| embedding::check_model(&model, &pinned).is_err()) {
        installer.advice.push(format!(
            "searches use only keywords until `agent-memory reembed` replaces the vectors from {}",
            pinned.identity
        ));
    }
    Ok(())
}
