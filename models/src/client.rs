//! Asks the service.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::time::timeout;

use crate::protocol::{Embedded, ModelInfo, Prompt, Provider, Purpose, Refusal, Reply, Request};

/// Past this, a caller is better served by keywords alone.
const CALLER_PATIENCE: Duration = Duration::from_secs(6);
const WORKER_PATIENCE: Duration = Duration::from_secs(300);
/// The service has its own limit on a provider, which the operator sets. This outlasts it.
const CHAT_PATIENCE: Duration = Duration::from_secs(3600);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the model service is not running ({0})")]
    Unreachable(#[from] io::Error),
    #[error("the model service did not answer within {} s", .0.as_secs())]
    TimedOut(Duration),
    #[error(transparent)]
    Refused(Refusal),
}

#[derive(Clone)]
pub struct Client {
    pub socket: PathBuf,
}

impl Client {
    pub async fn embed(&self, purpose: Purpose, texts: Vec<String>) -> Result<Embedded, Error> {
        let patience = if purpose == Purpose::Backfill { WORKER_PATIENCE } else { CALLER_PATIENCE };
        self.ask(&Request::Embed { purpose, texts }, patience).await
    }

    pub async fn chat(&self, prompt: Prompt) -> Result<Value, Error> {
        self.ask(&Request::Chat(prompt), CHAT_PATIENCE).await
    }

    pub async fn status(&self) -> Result<ModelInfo, Error> {
        self.ask(&Request::Status, CALLER_PATIENCE).await
    }

    /// The embedding model if it works, then its provider and that of chat.
    pub async fn providers(&self) -> Result<(Option<ModelInfo>, [Provider; 2]), Error> {
        self.ask(&Request::Providers, CALLER_PATIENCE).await
    }

    pub async fn chat_evicts_embedding(&self) -> Result<bool, Error> {
        self.ask(&Request::Eviction, WORKER_PATIENCE).await
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        request: &Request,
        patience: Duration,
    ) -> Result<T, Error> {
        let reply = timeout(patience, self.exchange(request)).await;
        reply.map_err(|_| Error::TimedOut(patience))??.map_err(Error::Refused)
    }

    async fn exchange<T: DeserializeOwned>(&self, request: &Request) -> io::Result<Reply<T>> {
        let mut stream = UnixStream::connect(&self.socket).await?;
        let mut line = serde_json::to_vec(request)?;
        line.push(b'\n');
        stream.write_all(&line).await?;
        let mut reply = Vec::new();
        stream.read_to_end(&mut reply).await?;
        Ok(serde_json::from_slice(&reply)?)
    }
}
