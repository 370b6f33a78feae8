//! `reembed`: moves to another model. The queue is in the database and the worker does the work, so
//! it goes on after a kill, and running this again finishes it.

use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use agent_memory_client::output::terminal::{Output, Progress};
use agent_memory_models::catalog::{self, Model};
use agent_memory_models::client::Error;
use agent_memory_models::files;
use agent_memory_models::protocol::{ModelError, ModelInfo};
use anyhow::{Result, bail, ensure};
use clap::Args;
use serde::Serialize;

use super::backlog::wait_for_worker;
use super::setup::Setup;
use crate::host::installation::{Installation, Kind};
use crate::host::local::Local;
use crate::host::local::components::Component;
use crate::host::local::folders::model_cache;
use crate::service::site::Site;
use crate::unix;

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const START_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Args)]
pub struct Reembed {
    /// granite-embedding-30m-english, e5-small-v2 or paraphrase-multilingual-MiniLM-L12-v2
    /// [default: the one in the settings]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Take the model's files from this folder
    #[arg(long, value_name = "DIR")]
    model_dir: Option<PathBuf>,
}

#[derive(Serialize)]
struct Reembedded {
    model: String,
    embedded: i64,
}

impl Reembed {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        let installation = self.switch(installation, output).await?;
        let (mut admin, mut progress) = (installation.admin().await?, Progress::default());
        let model = running_model(&installation.site, &mut progress).await?;

        // A write that was under way during the switch is caught by the next round.
        let mut total = 0;
        while let length @ 1.. = admin.queue_for(&model).await? {
            total += length;
            wait_for_worker(async || admin.backlog_length().await, &mut progress).await?;
        }
        admin.drop_other_models().await?;
        drop(progress);
        Ok(output.present(&Reembedded { model: model.identity, embedded: total })?)
    }

    /// Has the model service run the model that the stored vectors are already from.
    pub async fn adopt(model: &Model, installation: &Installation, output: Output) -> Result<()> {
        // On a host that cannot fetch the files, the settings stay as they are.
        files::download(model, &files::folder(&model_cache()?, model), |_, _| {}).await?;
        let choice = Self { model: Some(model.name.into()), model_dir: None };
        let installation = choice.switch(installation, output).await?;
        // This starts the parts of a private store again.
        installation.admin().await?;
        running_model(&installation.site, &mut Progress::default()).await.map(drop)
    }

    /// Changes the settings, and restarts what reads them.
    async fn switch(self, installation: &Installation, output: Output) -> Result<Installation> {
        let Self { model, model_dir } = self;
        installation.site.model_config.info()?;
        ensure!(
            model.is_none() || installation.site.model_config.uses_builtin(),
            "--model names a built-in model; first take [embedding] out of agent-memory.toml"
        );
        let Kind::Private(local) = &installation.kind else {
            let setup = Setup { model, model_dir, changes_model: true, ..Setup::default() };
            setup.install(output).await?.warn(output);
            return Installation::find(None);
        };
        let (file, mut settings) =
            (local.site.layout.settings_file(), local.site.layout.settings()?);
        if let Some(name) = model {
            settings.model = Some(catalog::find(&name)?.name.into());
        }
        settings.model_dir = model_dir.map(std::path::absolute).transpose()?.or(settings.model_dir);
        unix::replace_file(
            &file,
            super::settings_file::text_with(&file, &settings)?.as_bytes(),
            0o600,
            None,
        )?;
        local.end(Component::Models)?;
        Installation::find(Some(Local::at(Some(local.root()))?))
    }
}

/// Waits for the service to have the configured model, so that nothing is pinned that cannot run.
async fn running_model(site: &Site, progress: &mut Progress) -> Result<ModelInfo> {
    let (wanted, began) = (site.model_config.info()?.identity, Instant::now());
    loop {
        match site.models().examine().await {
            Ok(model) if model.identity == wanted => return Ok(model),
            Ok(model) => bail!(
                "the model service still runs {}; restart it, then run this again",
                model.identity
            ),
            Err(Error::Refused(ModelError::Starting(step))) => progress.show(&step),
            Err(Error::Unreachable(_)) if began.elapsed() < START_TIMEOUT => {}
            Err(error) => bail!("{error}; the stored vectors are unchanged"),
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

impl fmt::Display for Reembedded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Every note has its vectors from {}.", self.model)
    }
}
