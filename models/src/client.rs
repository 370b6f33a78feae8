//! Asks the service.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::time::timeout;

use crate::protocol::{Embedded, ModelError, ModelInfo, Prompt, Provider, Purpose, Reply, Request};

/// Past this, a caller is better served by keywords alone.
const CALLER_TIMEOUT: Duration = Duration::from_secs(6);
const WORKER_TIMEOUT: Duration = Duration::from_secs(300);
/// The service has its own limit on a provider, which the operator sets. This outlasts it.
const CHAT_TIMEOUT: Duration = Duration::from_secs(3600);
/// The service acknowledges a connection at once, however busy its model is. If it does not, its
/// process is frozen.
const ACKNOWLEDGEMENT_TIMEOUT: Duration = Duration::from_millis(500);
/// Once it has been silent, this is all that a caller spends to see whether it is back.
const RECHECK_TIMEOUT: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the model service is not running ({0})")]
    Unreachable(#[from] io::Error),
    #[error("the model service did not answer within {} s", .0.as_secs_f32())]
    TimedOut(Duration),
    #[error(transparent)]
    Refused(ModelError),
}

#[derive(Clone)]
pub struct Client {
    socket: PathBuf,
    caller_timeout: Duration,
    /// Whether the service failed to acknowledge the last connection.
    was_silent: Arc<AtomicBool>,
}

impl Client {
    pub fn new(socket: PathBuf) -> Self {
        Self { socket, caller_timeout: CALLER_TIMEOUT, was_silent: Arc::default() }
    }

    /// The same client, for a caller who cannot wait as long as usual.
    pub fn with_timeout(self, caller_timeout: Duration) -> Self {
        Self { caller_timeout, ..self }
    }

    pub async fn embed(&self, purpose: Purpose, texts: Vec<String>) -> Result<Embedded, Error> {
        let request = Request::Embed { purpose, texts };
        match purpose {
            Purpose::Backfill => self.ask(&request, WORKER_TIMEOUT).await,
            Purpose::Query | Purpose::Write => self.ask_for_a_caller(&request).await,
        }
    }

    pub async fn chat(&self, prompt: Prompt) -> Result<Value, Error> {
        self.ask(&Request::Chat(prompt), CHAT_TIMEOUT).await
    }

    pub async fn status(&self) -> Result<ModelInfo, Error> {
        self.ask(&Request::Status, CALLER_TIMEOUT).await
    }

    /// As [`Self::status`], with a fingerprint that is taken now.
    pub async fn examine(&self) -> Result<ModelInfo, Error> {
        self.status().await?;
        Ok(self.embed(Purpose::Backfill, Vec::new()).await?.model)
    }

    /// The embedding model if it works, then its provider and that of chat.
    pub async fn providers(&self) -> Result<(Option<ModelInfo>, [Provider; 2]), Error> {
        self.ask_for_a_caller(&Request::Providers).await
    }

    pub async fn chat_evicts_embedding(&self) -> Result<bool, Error> {
        self.ask(&Request::Eviction, WORKER_TIMEOUT).await
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        request: &Request,
        limit: Duration,
    ) -> Result<T, Error> {
        within(limit, async { read_reply(self.send(request).await?).await })
            .await?
            .map_err(Error::Refused)
    }

    /// Gives up early on a service that is frozen.
    async fn ask_for_a_caller<T: DeserializeOwned>(&self, request: &Request) -> Result<T, Error> {
        let was_silent = self.was_silent.load(Ordering::Relaxed);
        let limit = if was_silent { RECHECK_TIMEOUT } else { ACKNOWLEDGEMENT_TIMEOUT };
        let acknowledged = within(limit, async {
            let stream = self.send(request).await?;
            stream.readable().await.map(|()| stream)
        });
        let stream = acknowledged.await;
        self.was_silent.store(matches!(stream, Err(Error::TimedOut(_))), Ordering::Relaxed);
        within(self.caller_timeout, read_reply(stream?)).await?.map_err(Error::Refused)
    }

    async fn send(&self, request: &Request) -> io::Result<UnixStream> {
        let mut stream = UnixStream::connect(&self.socket).await?;
        let mut line = serde_json::to_vec(request)?;
        line.push(b'\n');
        stream.write_all(&line).await.map(|()| stream)
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = io::Result<T>>) -> Result<T, Error> {
    Ok(timeout(limit, work).await.map_err(|_| Error::TimedOut(limit))??)
}

async fn read_reply<T: DeserializeOwned>(mut stream: UnixStream) -> io::Result<Reply<T>> {
    // This holds one vector of a built-in model, so that one read gets it.
    let mut reply = Vec::with_capacity(8192);
    stream.read_to_end(&mut reply).await?;
    Ok(serde_json::from_slice(&reply)?)
}
