//! Answers on the socket from the first moment, with the chosen models and never with others.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::time::timeout;

use crate::builtin::{Builtin, ModelFolder};
use crate::config::{EndpointSetting, ModelConfig};
use crate::protocol::{
    Embedded, MAX_REQUEST_BYTES, ModelError, ModelInfo, Prompt, Provider, Purpose, Reply, Request,
    Role,
};
use crate::remote::Remote;

/// A model that keeps a caller waiting this long has stalled. A client waits a little longer.
const STALL_LIMIT: Duration = Duration::from_secs(5);
const MAX_PROBE_LIMIT: Duration = Duration::from_secs(60);
const PROBE_PAUSE: Duration = Duration::from_secs(1);

struct Service {
    model_config: ModelConfig,
    /// While this is set, callers are refused at once, and a probe waits for the model instead.
    is_stalled: AtomicBool,
    builtin: Option<Builtin>,
    embedding: Reply<Remote>,
    chat: Reply<Remote>,
}

pub async fn serve(listener: UnixListener, model_config: ModelConfig, folder: ModelFolder) -> ! {
    let service = Arc::new(Service {
        is_stalled: AtomicBool::new(false),
        builtin: model_config.uses_builtin().then(|| Builtin::start(model_config.builtin, folder)),
        embedding: remote(&model_config.embedding),
        chat: remote(&model_config.chat),
        model_config,
    });
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(service.clone().converse(stream))),
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

fn remote(chosen: &EndpointSetting) -> Reply<Remote> {
    let endpoint = chosen.clone().map_err(ModelError::Failed)?;
    Ok(Remote::new(endpoint.context("no such provider is set; restart the model service")?)?)
}

impl Service {
    async fn converse(self: Arc<Self>, mut stream: UnixStream) -> Result<()> {
        let (mut reader, mut writer) = stream.split();
        writer.write_all(b" ").await?;
        let mut line = Vec::new();
        BufReader::new((&mut reader).take(MAX_REQUEST_BYTES)).read_until(b'\n', &mut line).await?;
        let reply = tokio::select! {
            reply = self.answer(&line) => reply?,
            _hung_up = reader.read_u8() => return Ok(()),
        };
        Ok(writer.write_all(&reply).await?)
    }

    async fn answer(self: &Arc<Self>, line: &[u8]) -> serde_json::Result<Vec<u8>> {
        fn encode(reply: Reply<impl Serialize>) -> serde_json::Result<Vec<u8>> {
            serde_json::to_vec(&reply)
        }
        match serde_json::from_slice(line) {
            Ok(Request::Embed { purpose: purpose @ Purpose::Backfill, texts }) => {
                encode(self.embed(purpose, texts).await)
            }
            Ok(Request::Embed { purpose, texts }) => {
                // A hook hangs up before the limit, and the next caller should still be spared.
                let task = tokio::spawn(self.clone().embed_unless_stalled(purpose, texts));
                encode(
                    task.await.unwrap_or_else(|error| Err(ModelError::Failed(error.to_string()))),
                )
            }
            Ok(Request::Chat(prompt)) => encode(self.chat(&prompt).await),
            Ok(Request::Status) => encode(self.status().await),
            Ok(Request::Providers) => encode(Ok(self.providers().await)),
            Ok(Request::Eviction) => encode(self.eviction().await),
            Err(error) => {
                encode(Reply::<()>::Err(ModelError::Failed(format!("bad request: {error}"))))
            }
        }
    }

    async fn embed_unless_stalled(
        self: Arc<Self>,
        purpose: Purpose,
        texts: Vec<String>,
    ) -> Reply<Embedded> {
        self.refuse_if_stalled()?;
        if let Ok(reply) = timeout(STALL_LIMIT, self.embed(purpose, texts)).await {
            return reply;
        }
        if !self.is_stalled.swap(true, Ordering::Relaxed) {
            tokio::spawn(self.probe_until_it_answers());
        }
        Err(stalled())
    }

    async fn probe_until_it_answers(self: Arc<Self>) {
        let probe = || self.embed(Purpose::Query, vec!["probe".into()]);
        // The limit grows, since a provider may stop loading its model when a request is dropped.
        let mut limit = STALL_LIMIT;
        while !matches!(timeout(limit, probe()).await, Ok(Ok(_))) {
            limit = MAX_PROBE_LIMIT.min(2 * limit);
            tokio::time::sleep(PROBE_PAUSE).await;
        }
        self.is_stalled.store(false, Ordering::Relaxed);
    }

    fn refuse_if_stalled(&self) -> Reply<()> {
        if self.is_stalled.load(Ordering::Relaxed) { Err(stalled()) } else { Ok(()) }
    }

    async fn embed(&self, purpose: Purpose, texts: Vec<String>) -> Reply<Embedded> {
        match &self.builtin {
            Some(builtin) => builtin.embed(purpose, texts).await,
            None => Ok(usable(&self.embedding)?.embed(purpose, &texts).await?),
        }
    }

    async fn chat(&self, prompt: &Prompt) -> Reply<Value> {
        Ok(usable(&self.chat)?.chat(prompt).await?)
    }

    async fn status(&self) -> Reply<ModelInfo> {
        self.refuse_if_stalled()?;
        match &self.builtin {
            Some(builtin) => Ok(builtin.embed(Purpose::Query, Vec::new()).await?.model),
            None => Ok(usable(&self.embedding)?.check_embedding().await?),
        }
    }

    async fn providers(&self) -> (Option<ModelInfo>, [Provider; 2]) {
        let chat = async { Reply::Ok(usable(&self.chat)?.check_chat().await?) };
        let (embedding, chat) = tokio::join!(self.status(), chat);
        let mut providers =
            [Role::Embedding, Role::Chat].map(|role| self.model_config.describe(role));
        for (provider, outcome) in providers.iter_mut().zip([embedding.clone().map(drop), chat]) {
            if let Err(refusal) = outcome {
                provider.fail(&refusal, matches!(refusal, ModelError::Starting(_)));
            }
        }
        (embedding.ok(), providers)
    }

    async fn eviction(&self) -> Reply<bool> {
        let (Ok(embedding), Ok(chat)) = (&self.embedding, &self.chat) else { return Ok(false) };
        Ok(embedding.is_evicted_by(chat).await?)
    }
}

fn stalled() -> ModelError {
    ModelError::Failed(format!("the model did not answer within {} s", STALL_LIMIT.as_secs()))
}

fn usable(remote: &Reply<Remote>) -> Reply<&Remote> {
    remote.as_ref().map_err(ModelError::clone)
}
