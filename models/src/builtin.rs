//! The model that runs in this process. It says how far it is until it is loaded.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use backon::{ConstantBuilder, Retryable};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::catalog::Model;
use crate::embedder::Embedder;
use crate::files;
use crate::protocol::{Embedded, ModelError, Purpose};
use crate::queue::Queue;

/// Loading from disk takes about a second. Waiting it out beats answering without vectors.
const WAIT_FOR_LOADING: Duration = Duration::from_secs(4);
const UNTIL_LOADED: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_secs(10)).without_max_times();

/// Where the built-in model's files are.
#[derive(Clone)]
pub struct ModelFolder {
    pub path: PathBuf,
    /// Whether the service fetches missing files itself, as part of a private store's first start.
    pub download: bool,
}

#[derive(Clone)]
enum State {
    Loading,
    Unavailable(ModelError),
    Ready(Arc<Queue>),
}

pub(crate) struct Builtin {
    model: &'static Model,
    state: watch::Receiver<State>,
}

impl Builtin {
    pub fn start(model: &'static Model, folder: ModelFolder) -> Self {
        let (state, observed) = watch::channel(State::Loading);
        tokio::spawn(async move {
            let report = |error: &anyhow::Error, _| {
                tracing::error!("{error:#}");
                state.send_replace(State::Unavailable(ModelError::Failed(format!("{error:#}"))));
            };
            (|| load(model, &folder, &state)).retry(UNTIL_LOADED).notify(report).await
        });
        Self { model, state: observed }
    }

    pub async fn embed(
        &self,
        purpose: Purpose,
        texts: Vec<String>,
    ) -> Result<Embedded, ModelError> {
        let (model, mut state) = (self.model, self.state.clone());
        let has_loaded = |state: &State| !matches!(state, State::Loading);
        let _ = timeout(WAIT_FOR_LOADING, state.wait_for(has_loaded)).await;
        let queue = match state.borrow().clone() {
            State::Ready(queue) => queue,
            State::Loading => return Err(ModelError::Starting(format!("loading {}", model.name))),
            State::Unavailable(reason) => return Err(reason),
        };
        let vectors = queue.embed(purpose, texts).await?;
        Ok(Embedded { model: model.info(), calibration: model.calibration, vectors })
    }
}

async fn load(
    model: &'static Model,
    folder: &ModelFolder,
    state: &watch::Sender<State>,
) -> Result<()> {
    let from_disk = || {
        let folder = folder.path.clone();
        tokio::task::spawn_blocking(move || Embedder::load(model, &folder))
    };
    let mut loaded = from_disk().await?;
    if loaded.is_err() && folder.download {
        let report = |done: u64, total: u64| {
            let (name, done, total) = (model.name, done / 1_000_000, total / 1_000_000);
            let step = format!("downloading {name}, {done} of {total} MB");
            state.send_replace(State::Unavailable(ModelError::Starting(step)));
        };
        report(0, model.files().iter().map(|file| file.bytes).sum());
        files::download(model, &folder.path, report).await?;
        state.send_replace(State::Loading);
        loaded = from_disk().await?;
    }
    state.send_replace(State::Ready(Queue::start(loaded?)?));
    tracing::info!("{} is loaded", model.name);
    Ok(())
}
