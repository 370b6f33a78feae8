//! Puts the model's files where the model service, which downloads nothing, reads them.

use std::cell::RefCell;
use std::path::Path;

use agent_memory_client::output::terminal::Progress;
use agent_memory_models::files;
use anyhow::{Result, ensure};

use crate::host::installer::{Installer, PUBLIC_FILE, PUBLIC_FOLDER};
use crate::host::local::folders::model_cache;
use crate::service::site::Site;
use crate::store::admin::Admin;

pub fn check_folder(site: &Site, offered: Option<&Path>) -> Result<()> {
    let Some(folder) = offered else { return Ok(()) };
    site.model_config
        .builtin
        .files()
        .into_iter()
        .try_for_each(|file| files::read(folder, file).map(drop))
}

/// Refuses a model that the stored vectors are not from.
pub async fn check_pinned(site: &Site) -> Result<()> {
    let pinned = async { Admin::connect(&site.owner_login()?).await?.pinned_model().await };
    if let Ok(pinned) = pinned.await {
        ensure!(
            pinned.is(&site.model_config.info()?),
            "the stored vectors are from {}; change the model with `agent-memory reembed --model \
             {}`",
            pinned.identity,
            site.model_config.builtin.name
        );
    }
    Ok(())
}

pub async fn provide(installer: &mut Installer, site: &Site, offered: Option<&Path>) -> Result<()> {
    if !site.model_config.uses_builtin() {
        return Ok(());
    }
    let (model, folder) = (site.model_config.builtin, &site.model_dir);
    installer.folder(folder, PUBLIC_FOLDER)?;
    let cached = model_cache().ok().map(|cache| files::folder(&cache, model));
    let mut is_missing = false;
    for file in model.files() {
        let sources = [Some(folder.as_path()), offered, cached.as_deref()];
        match sources.into_iter().flatten().find_map(|source| files::read(source, file).ok()) {
            Some(bytes) => drop(installer.file(folder.join(file.name), bytes, PUBLIC_FILE)?),
            None => is_missing = true,
        }
    }
    if is_missing && installer.will(format!("download the model {}", model.name)) {
        let progress = RefCell::new(Progress::default());
        let show = |done: u64, total: u64| {
            progress.borrow_mut().show(&format!("{} of {} MB", done / 1_000_000, total / 1_000_000))
        };
        files::download(model, folder, show).await?;
    }
    Ok(())
}
