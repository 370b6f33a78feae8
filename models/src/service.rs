//! Answers on the socket from the first moment, with the chosen models and never with others.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};

use crate::builtin::{Builtin, Source};
use crate::choice::{Choice, Chosen};
use crate::protocol::{
    Embedded, MAX_REQUEST_BYTES, ModelInfo, Prompt, Provider, Purpose, Refusal, Reply, Request,
    Role,
};
use crate::remote::Remote;

struct Service {
    choice: Choice,
    builtin: Option<Builtin>,
    embedding: Reply<Remote>,
    chat: Reply<Remote>,
}

pub async fn serve(listener: UnixListener, choice: Choice, source: Source) -> ! {
    let service = Arc::new(Service {
        builtin: choice.uses_builtin().then(|| Builtin::start(choice.builtin, source)),
        embedding: remote(&choice.embedding),
        chat: remote(&choice.chat),
        choice,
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

fn remote(chosen: &Chosen) -> Reply<Remote> {
    let endpoint = chosen.clone().map_err(Refusal::Failed)?;
    Ok(Remote::new(endpoint.context("no such provider is set; restart the model service")?)?)
}

impl Service {
    async fn converse(self: Arc<Self>, mut stream: UnixStream) -> Result<()> {
        let (mut reader, mut writer) = stream.split();
        let mut line = Vec::new();
        BufReader::new((&mut reader).take(MAX_REQUEST_BYTES)).read_until(b'\n', &mut line).await?;
        let reply = tokio::select! {
            reply = self.answer(&line) => reply?,
            _hung_up = reader.read_u8() => return Ok(()),
        };
        Ok(writer.write_all(&reply).await?)
    }

    async fn answer(&self, line: &[u8]) -> serde_json::Result<Vec<u8>> {
        fn encode(reply: Reply<impl Serialize>) -> serde_json::Result<Vec<u8>> {
            serde_json::to_vec(&reply)
        }
        match serde_json::from_slice(line) {
            Ok(Request::Embed { purpose, texts }) => encode(self.embed(purpose, texts).await),
            Ok(Request::Chat(prompt)) => encode(self.chat(&prompt).await),
            Ok(Request::Status) => encode(self.status().await),
            Ok(Request::Providers) => encode(Ok(self.providers().await)),
            Ok(Request::Eviction) => encode(self.eviction().await),
            Err(error) => {
                encode(Reply::<()>::Err(Refusal::Failed(format!("bad request: {error}"))))
            }
        }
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
        match &self.builtin {
            Some(builtin) => drop(builtin.embed(Purpose::Query, Vec::new()).await?),
            None => usable(&self.embedding)?.check_embedding().await?,
        }
        Ok(self.choice.info()?)
    }

    async fn providers(&self) -> (Option<ModelInfo>, [Provider; 2]) {
        let chat = async { Reply::Ok(usable(&self.chat)?.check_chat().await?) };
        let (embedding, chat) = tokio::join!(self.status(), chat);
        let mut providers = [Role::Embedding, Role::Chat].map(|role| self.choice.describe(role));
        for (provider, outcome) in providers.iter_mut().zip([embedding.clone().map(drop), chat]) {
            if let Err(refusal) = outcome {
                provider.fail(&refusal, matches!(refusal, Refusal::Starting(_)));
            }
        }
        (embedding.ok(), providers)
    }

    async fn eviction(&self) -> Reply<bool> {
        let (Ok(embedding), Ok(chat)) = (&self.embedding, &self.chat) else { return Ok(false) };
        Ok(embedding.is_evicted_by(chat).await?)
    }
}

fn usable(remote: &Reply<Remote>) -> Reply<&Remote> {
    remote.as_ref().map_err(Refusal::clone)
}
