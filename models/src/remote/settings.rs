//! The `[embedding]` and `[chat]` tables of the settings, when they name another server.

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use reqwest::Url;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::protocol::ModelInfo;

/// pgvector indexes a vector's first 4,000 numbers, which have to be nearly all of it.
const MAX_DIMENSION: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Api {
    #[strum(to_string = "openai", serialize = "openai-compatible")]
    OpenAi,
    Ollama,
    Gemini,
}

/// A table as it is written.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Table {
    pub provider: String,
    pub url: Option<String>,
    /// A Unix socket that the server listens at.
    pub socket: Option<PathBuf>,
    pub model: String,
    pub key_file: Option<PathBuf>,
    pub keep_alive: Option<serde_json::Value>,
    pub timeout_seconds: Option<NonZero<u16>>,
    pub dimension: Option<NonZero<usize>>,
    /// Asks for `dimension`, from a model that can give fewer than its own.
    pub shorten: bool,
    pub query_prefix: String,
    pub passage_prefix: String,
}

/// A table that has been checked.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub api: Api,
    pub url: Url,
    pub table: Table,
}

impl Endpoint {
    pub fn new(table: Table) -> Result<Self> {
        let Table { provider, model, keep_alive, key_file, .. } = &table;
        let api = provider.parse().ok().with_context(|| {
            format!("provider is {provider:?}; choose openai, ollama or gemini")
        })?;
        ensure!(!model.trim().is_empty(), "model is missing");
        ensure!(keep_alive.is_none() || api != Api::Gemini, "gemini takes no keep_alive");
        ensure!(key_file.is_some() || api != Api::Gemini, "gemini needs a key_file");
        // Many servers speak OpenAI's format, so its name alone does not choose that cloud.
        let usual = match api {
            _ if table.socket.is_some() => Some("http://localhost"),
            Api::OpenAi => None,
            Api::Ollama => Some("http://127.0.0.1:11434"),
            Api::Gemini => Some("https://generativelanguage.googleapis.com/v1beta"),
        };
        let url = table.url.as_deref().or(usual);
        let url = url.context("url is missing; give one such as http://127.0.0.1:8080/v1")?;
        let url = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut url = url.context("url must start with http:// or https://")?;
        ensure!(
            url.password().is_none() && url.username().is_empty() && url.query().is_none(),
            "url must hold no credentials and no query; put the key in a key_file"
        );
        if url.path() == "/" {
            url.set_path(["/v1", "/", "/v1beta"][api as usize]);
        }
        Ok(Self { api, url, table })
    }

    /// With its port, unless that is the usual one.
    pub fn host(&self) -> &str {
        self.url.authority()
    }

    /// Whether text that is sent there stays on this machine.
    pub fn is_local(&self) -> bool {
        self.table.socket.is_some() || agent_memory_net::is_loopback(&self.url)
    }

    /// As an embedding model. The address is no part of it, so a server can move.
    pub fn info(&self) -> Result<ModelInfo> {
        let Table { model, dimension, passage_prefix, .. } = &self.table;
        let dimension = dimension.context("dimension is missing; give the size of its vectors")?;
        ensure!(
            dimension.get() <= MAX_DIMENSION,
            "dimension is {dimension}, and may be {MAX_DIMENSION} at most; choose a \
             smaller one, with shorten = true if the model supports that"
        );
        let mut identity = format!("{}:{model}@{dimension}", self.api);
        if !passage_prefix.is_empty() {
            identity += &format!("+{}", hex::encode(&Sha256::digest(passage_prefix)[..3]));
        }
        Ok(ModelInfo { identity, dimension: dimension.get(), fingerprint: None })
    }
}
