//! Answers on the socket from the first moment, and says how far the model is until it is loaded.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::catalog::Model;
use crate::embedder::Embedder;
use crate::files;
use crate::protocol::{Embedded, MAX_REQUEST_BYTES, Refusal, Reply, Request};
use crate::queue::Queue;

/// Loading from disk takes about a second. Waiting it out beats answering without vectors.
const WAIT_FOR_LOADING: Duration = Duration::from_secs(4);
const RETRY_AFTER: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Source {
    pub model: &'static Model,
    pub folder: PathBuf,
    /// Whether the service fetches missing files itself, as part of a private store's first start.
    pub download: bool,
}

#[derive(Clone)]
enum State {
    Loading,
    Unavailable(Refusal),
    Ready(Arc<Queue>),
}

pub async fn serve(listener: UnixListener, source: Source) -> ! {
    let (state, observed) = watch::channel(State::Loading);
    let model = source.model;
    tokio::spawn(async move {
        while let Err(error) = load(&source, &state).await {
            tracing::error!("{error:#}");
            state.send_replace(State::Unavailable(failed(error)));
            sleep(RETRY_AFTER).await;
        }
    });
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(converse(stream, model, observed.clone()))),
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn load(source: &Source, state: &watch::Sender<State>) -> Result<()> {
    let from_disk = || {
        let Source { model, folder, .. } = source.clone();
        tokio::task::spawn_blocking(move || Embedder::load(model, &folder))
    };
    let mut loaded = from_disk().await?;
    if loaded.is_err() && source.download {
        let report = |done: u64, total: u64| {
            let (name, done, total) = (source.model.name, done / 1_000_000, total / 1_000_000);
            let step = format!("downloading {name}, {done} of {total} MB");
            state.send_replace(State::Unavailable(Refusal::Starting(step)));
        };
        report(0, source.model.files().iter().map(|file| file.bytes).sum());
        files::download(source.model, &source.folder, report).await?;
        state.send_replace(State::Loading);
        loaded = from_disk().await?;
    }
    state.send_replace(State::Ready(Queue::start(loaded?)?));
    tracing::info!("{} is loaded", source.model.name);
    Ok(())
}

async fn converse(
    mut stream: UnixStream,
    model: &Model,
    state: watch::Receiver<State>,
) -> Result<()> {
    let (mut reader, mut writer) = stream.split();
    let mut line = Vec::new();
    BufReader::new((&mut reader).take(MAX_REQUEST_BYTES)).read_until(b'\n', &mut line).await?;
    let reply = tokio::select! {
        reply = answer(&line, model, state) => reply,
        _hung_up = reader.read_u8() => return Ok(()),
    };
    Ok(writer.write_all(&serde_json::to_vec(&reply)?).await?)
}

async fn answer(line: &[u8], model: &Model, mut state: watch::Receiver<State>) -> Reply {
    let request = serde_json::from_slice(line).context("bad request").map_err(failed)?;
    let _ =
        timeout(WAIT_FOR_LOADING, state.wait_for(|state| !matches!(state, State::Loading))).await;
    let queue = match state.borrow().clone() {
        State::Ready(queue) => queue,
        State::Loading => return Err(Refusal::Starting(format!("loading {}", model.name))),
        State::Unavailable(reason) => return Err(reason),
    };
    let vectors = match request {
        Request::Status => Vec::new(),
        Request::Embed { purpose, texts } => queue.embed(purpose, texts).await.map_err(failed)?,
    };
    Ok(Embedded { model: model.info(), vectors })
}

fn failed(error: anyhow::Error) -> Refusal {
    Refusal::Failed(format!("{error:#}"))
}
