//! JSON over HTTP to a provider, with bounded time, size and retries.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use backon::{ExponentialBuilder, Retryable};
use reqwest::header::{HeaderValue, RETRY_AFTER};
use reqwest::{StatusCode, Url};
use serde_json::Value;
use tokio::time::timeout;

use super::settings::{Api, Endpoint};

/// Three retries, after 250 ms, 500 ms and 1 s, unless the provider asks for another pause.
const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_max_times(3);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const DEFAULT_TIMEOUT_SECONDS: u16 = 120;
const MAX_REPLY_BYTES: usize = 32 << 20;
const MAX_ERROR_CHARS: usize = 300;

/// The provider will not take this text, though it may take others.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Rejected(String);

pub struct Http {
    client: reqwest::Client,
    endpoint: Endpoint,
}

/// An attempt that did not succeed.
enum Failed {
    Answered(Answer),
    Unanswered(anyhow::Error),
}

struct Answer {
    status: StatusCode,
    retry_after: Option<f64>,
    /// A string, if it was not JSON.
    body: Value,
}

impl Http {
    pub fn new(endpoint: &Endpoint) -> Result<Self> {
        let builder = agent_memory_net::builder_for(&endpoint.url).connect_timeout(CONNECT_TIMEOUT);
        let builder = match &endpoint.table.socket {
            Some(socket) => builder.unix_socket(socket.clone()),
            None => builder,
        };
        Ok(Self { client: builder.build()?, endpoint: endpoint.clone() })
    }

    /// Posts `body`, or without one gets. `path` is below the URL, or below its host if absolute.
    pub async fn ask(&self, path: &str, body: Option<&Value>) -> Result<Value> {
        let base = self.endpoint.url.as_str().trim_end_matches('/');
        let url = Url::parse(&format!("{base}/"))?.join(path)?;
        let seconds =
            self.endpoint.table.timeout_seconds.map_or(DEFAULT_TIMEOUT_SECONDS, Into::into);
        let limit = Duration::from_secs(seconds.into());
        let outcome = timeout(limit, self.send_with_retries(&url, body, limit)).await;
        let outcome = outcome.unwrap_or_else(|_| Err(anyhow!("no answer within {seconds} s")));
        outcome.with_context(|| format!("{} at {}", self.endpoint.api, self.endpoint.host()))
    }

    /// Sends the request again after a fault that may pass, unless the pause would outlast `limit`.
    async fn send_with_retries(
        &self,
        url: &Url,
        body: Option<&Value>,
        limit: Duration,
    ) -> Result<Value> {
        let key = self.key()?;
        let attempt = || async {
            match self.send(url, body, key.as_deref()).await {
                Ok(answer) if answer.status.is_success() => Ok(answer.body),
                Ok(answer) => Err(Failed::Answered(answer)),
                Err(error) => Err(Failed::Unanswered(error)),
            }
        };
        let pause = |failed: &Failed, backoff: Option<Duration>| {
            let pause = match failed {
                Failed::Answered(answer) => answer.pause(backoff?),
                Failed::Unanswered(_) => backoff,
            };
            pause.filter(|pause| *pause < limit)
        };
        attempt.retry(BACKOFF).adjust(pause).await.map_err(|failed| match failed {
            Failed::Answered(answer) => answer.error(key.as_deref()),
            Failed::Unanswered(error) => anyhow!("{}", error.root_cause()),
        })
    }

    /// The provider's key. It is read each time, so that a new key needs no restart.
    fn key(&self) -> Result<Option<String>> {
        let Some(file) = &self.endpoint.table.key_file else { return Ok(None) };
        let text = std::fs::read_to_string(file)
            .with_context(|| format!("cannot read {}", file.display()))?;
        let key = text.trim_start_matches('\u{feff}').trim();
        ensure!(
            !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic()),
            "{} must hold the key and nothing else",
            file.display()
        );
        Ok(Some(key.into()))
    }

    async fn send(&self, url: &Url, body: Option<&Value>, key: Option<&str>) -> Result<Answer> {
        let mut request = match body {
            Some(body) => self.client.post(url.clone()).json(body),
            None => self.client.get(url.clone()),
        };
        request = match (key, self.endpoint.api) {
            (Some(key), Api::Gemini) => request.header("x-goog-api-key", key),
            (Some(key), Api::OpenAi | Api::Ollama) => request.bearer_auth(key),
            (None, _) => request,
        };
        let (mut response, mut bytes) = (request.send().await?, Vec::new());
        while let Some(chunk) = response.chunk().await? {
            ensure!(bytes.len() + chunk.len() <= MAX_REPLY_BYTES, "its reply is too long");
            bytes.extend_from_slice(&chunk);
        }
        let seconds = |value: &HeaderValue| value.to_str().ok()?.parse().ok();
        Ok(Answer {
            status: response.status(),
            retry_after: response.headers().get(RETRY_AFTER).and_then(seconds),
            body: serde_json::from_slice(&bytes)
                .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into()),
        })
    }
}

impl Answer {
    /// How long to wait before another attempt, if one can help.
    fn pause(&self, backoff: Duration) -> Option<Duration> {
        let error = &self.body["error"];
        let is_passing = matches!(self.status.as_u16(), 408 | 429 | 500 | 502..=504)
            && error["type"] != "insufficient_quota";
        // Gemini puts the delay in the body, such as "43s".
        let mut details = error["details"].as_array().into_iter().flatten();
        let delay = |detail: &Value| detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok();
        let asked = self.retry_after.or_else(|| details.find_map(delay));
        let asked = asked.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        is_passing.then(|| asked.unwrap_or(backoff))
    }

    /// The provider's error, without the key: members see it, and some providers quote the key.
    fn error(&self, key: Option<&str>) -> anyhow::Error {
        let places = [&self.body["error"]["message"], &self.body["error"], &self.body];
        let words = places.into_iter().find_map(Value::as_str).unwrap_or_default();
        let words = key.map_or(words.into(), |key| words.replace(key, "[the key]"));
        let words: String =
            words.chars().filter(|c| !c.is_control()).take(MAX_ERROR_CHARS).collect();
        let message = format!("{}: {words}", self.status);
        // Gemini answers a bad key with the status of a bad text.
        let mut details = self.body["error"]["details"].as_array().into_iter().flatten();
        let is_the_key =
            details.any(|it| it["reason"].as_str().is_some_and(|it| it.starts_with("API_KEY")));
        match self.status.as_u16() {
            400 | 413 | 422 if !is_the_key => Rejected(message).into(),
            _ => anyhow!(message),
        }
    }
}
