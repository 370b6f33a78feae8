//! Posts MCP messages to the HTTP door. A token goes to its own connection's address and no other.

use std::collections::BTreeMap;
use std::time::Duration;

use agent_memory_api::{ErrorCode, ServerName};
use agent_memory_net::{client_for, is_confidential};
use anyhow::{Context, Result, ensure};
use backon::{ConstantBuilder, Retryable};
use reqwest::header::{
    ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION, RETRY_AFTER,
};
use reqwest::{Client, Response, StatusCode, Url};
use serde_json::{Value, json};

use super::sign_in::saved::Door;
use super::{default_port, sign_in};

pub const TOKEN_VARIABLE: &str = "AGENT_MEMORY_TOKEN";
pub const OTHER_CHOICES: &str = "No default connection is saved, so this was the built-in one. Give \
    --local for a private store, or --ssh HOST, --url URL or --connection NAME for a team's; \
    `agent-memory client-config` saves that as the default";

/// The time limit on a reply. It is longer than any tool takes.
const REPLY_LIMIT: Duration = Duration::from_secs(90);
/// How long a call waits in all for a busy server that says when to come back.
const BUSY_TIMEOUT: Duration = Duration::from_secs(4);
const SILENCE: Duration = Duration::from_secs(5);
const PROTOCOL: &str = "2025-11-25";

/// A row of `connections.toml`, or what `--url` stands for.
#[derive(Clone, Default, PartialEq)]
pub struct Remote {
    /// The door's address, with or without either server's path.
    pub url: String,
    pub bearer_token_env: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// Variables that take the place of the process's own.
    pub env: BTreeMap<String, String>,
    /// Nobody chose it, so its errors name the other choices.
    pub is_fallback: bool,
}

pub struct Endpoint {
    client: Client,
    url: Url,
    headers: HeaderMap,
    /// The door whose saved sign-in gives each request its token.
    signed_in_at: Option<Door>,
    advice: String,
}

/// Why a request got no reply. Only after `Lost` can the request have taken effect.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{code}: {0}", code = ErrorCode::ServerUnreachable)]
    Unreachable(String),
    #[error("{code}: {0}", code = ErrorCode::Unauthorized)]
    Refused(String),
    #[error("{}: {cause}; call again later", ErrorCode::ServerBusy)]
    Busy { cause: String, retry_after: Duration },
    #[error(
        "{code}: {0}, so the call may have taken effect. Adding the same note again is safe",
        code = ErrorCode::ConnectionLost
    )]
    Lost(String),
    #[error("{}", agent_memory_api::jsonrpc::TOO_LONG)]
    TooLarge,
}

impl Remote {
    pub fn at(url: &str) -> Self {
        Self { url: url.into(), bearer_token_env: Some(TOKEN_VARIABLE.into()), ..Self::default() }
    }

    /// The server whose path the address has.
    pub fn server(&self) -> Option<ServerName> {
        ServerName::ALL.into_iter().find(|it| self.url.trim_end_matches('/').ends_with(it.path()))
    }

    pub fn url_of(&self, server: ServerName) -> Result<Url> {
        let base = self.url.trim_end_matches('/');
        let base = &base[..base.len() - self.server().map_or(0, |it| it.path().len())];
        // It is not quoted, as it may hold a password.
        let url = Url::parse(&format!("{base}{}", server.path())).ok();
        let url = url.filter(|url| {
            ["http", "https"].contains(&url.scheme()) && url.path().ends_with(server.path())
        });
        let url = url.context("the URL has to be one such as https://memory.example.com")?;
        ensure!(
            url.username().is_empty() && url.password().is_none(),
            "the URL cannot hold credentials"
        );
        ensure!(
            is_confidential(&url) || self.bearer_token_env.is_none() && self.headers.is_empty(),
            "{url} is plain HTTP to another host, where a token could be read on the way; use https"
        );
        Ok(url)
    }

    /// What `login` signs in to.
    pub fn door(&self) -> Result<Door> {
        let url = self.url_of(ServerName::Memory)?;
        ensure!(is_confidential(&url), "{url} is plain HTTP to another host; use https");
        Ok(Door::of(&url))
    }

    /// A token that the user has given comes first, and so does a variable that they have named.
    pub fn prefers_its_own_token(&self) -> bool {
        let is_given =
            |variable: &String| variable != TOKEN_VARIABLE || !self.value_of(variable).is_empty();
        self.bearer_token_env.as_ref().is_some_and(is_given)
            || self.headers.keys().any(|name| name.eq_ignore_ascii_case(AUTHORIZATION.as_str()))
    }

    /// The door, if this connection goes by a saved sign-in.
    pub fn signed_in_at(&self) -> Option<Door> {
        self.door().ok().filter(|door| !self.prefers_its_own_token() && door.has_login())
    }

    fn value_of(&self, variable: &str) -> String {
        let value = self.env.get(variable).cloned().or_else(|| std::env::var(variable).ok());
        value.unwrap_or_default().trim().into()
    }

    /// Looks up the token, and sends nothing yet.
    pub fn endpoint(&self, server: ServerName) -> Result<Endpoint> {
        let advice = if self.is_fallback { format!(". {OTHER_CHOICES}") } else { String::new() };
        let (mut url, mut headers) = (self.url_of(server)?, HeaderMap::new());
        if let Some(address) = default_port::address_of(&url) {
            // `localhost` has two addresses, and only one is checked.
            let _ = url.set_ip_host(address.ip());
        }
        for (name, value) in &self.headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            headers.extend([header.with_context(|| format!("the header {name:?} is malformed"))?]);
        }
        let signed_in_at = self.signed_in_at();
        if let (Some(variable), None) = (&self.bearer_token_env, &signed_in_at) {
            let token = self.value_of(variable);
            let or_sign_in = if variable == TOKEN_VARIABLE {
                "; set it, or run `agent-memory login`"
            } else {
                ""
            };
            ensure!(
                !token.is_empty(),
                "{url} needs a token, and {variable} is empty or not set{or_sign_in}{advice}"
            );
            let value = HeaderValue::try_from(format!("Bearer {token}")).ok();
            headers.insert(
                AUTHORIZATION,
                value.with_context(|| format!("{variable} has to hold one token"))?,
            );
        }
        headers.values_mut().for_each(|value| value.set_sensitive(true));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        Ok(Endpoint { client: client_for(&url)?, url, headers, signed_in_at, advice })
    }
}

impl Endpoint {
    /// Makes the handshake, and gives the server's release. The door is stateless, so it changes nothing.
    pub async fn version(&self) -> Result<Option<String>, Fault> {
        let client = json!({ "name": "agent-memory", "version": env!("CARGO_PKG_VERSION") });
        let params =
            json!({ "protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": client });
        let reply = self
            .probe(json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params }))
            .await?;
        Ok(reply["result"]["serverInfo"]["version"].as_str().map(String::from))
    }

    pub async fn ping(&self) -> Result<(), Fault> {
        self.probe(json!({ "jsonrpc": "2.0", "id": 0, "method": "ping" })).await.map(drop)
    }

    /// For a request that has no effect, so that a lost reply is only a server out of reach.
    async fn probe(&self, request: Value) -> Result<Value, Fault> {
        match self.post(request.to_string().as_bytes()).await {
            Err(Fault::Lost(cause)) => Err(Fault::Unreachable(cause)),
            outcome => outcome,
        }
    }

    /// Gives the JSON-RPC reply. A busy server has not begun the call, so that is sent again.
    pub async fn post(&self, message: &[u8]) -> Result<Value, Fault> {
        if message.len() > agent_memory_api::jsonrpc::MAX_REQUEST_BYTES {
            return Err(Fault::TooLarge);
        }
        let mut waited = Duration::ZERO;
        let pause = |fault: &Fault, _| {
            let Fault::Busy { retry_after, .. } = fault else { return None };
            waited += *retry_after;
            (waited <= BUSY_TIMEOUT).then_some(*retry_after)
        };
        (|| self.post_once(message))
            .retry(ConstantBuilder::new().without_max_times())
            .adjust(pause)
            .await
    }

    /// A token from a sign-in that the door refuses is renewed, once.
    async fn post_once(&self, message: &[u8]) -> Result<Value, Fault> {
        let Some(door) = &self.signed_in_at else {
            return self.read(self.send(message, None).await?).await;
        };
        let refused = |error| Fault::Refused(format!("{error:#}"));
        let first = sign_in::access_token(door, None).await.map_err(refused)?;
        let mut response = self.send(message, Some(&first)).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            let second = sign_in::access_token(door, Some(&first)).await.map_err(refused)?;
            response = self.send(message, Some(&second)).await?;
        }
        self.read(response).await
    }

    async fn send(&self, message: &[u8], token: Option<&str>) -> Result<Response, Fault> {
        let Self { client, url, advice, .. } = self;
        let unreachable =
            |cause| Fault::Unreachable(format!("cannot connect to {url} ({cause}){advice}"));
        if let Some(cause) = default_port::address_of(url).and_then(default_port::objection) {
            return Err(unreachable(cause));
        }
        let mut headers = self.headers.clone();
        headers.extend(routing_headers(&serde_json::from_slice(message).unwrap_or_default()));
        let mut request = client.post(url.clone()).headers(headers).body(message.to_vec());
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        let sent = tokio::select! {
            sent = request.timeout(REPLY_LIMIT).send() => sent,
            () = self.falls_silent() => return Err(Fault::Lost(format!("{url} has gone silent"))),
        };
        sent.map_err(|error| {
            let (is_unsent, error) = (error.is_connect(), anyhow::Error::from(error));
            let cause = error.root_cause();
            match is_unsent {
                true => unreachable(cause.to_string()),
                false => Fault::Lost(format!("{url} did not answer ({cause})")),
            }
        })
    }

    /// A door gives some answer to anything at once, even during a slow call.
    async fn falls_silent(&self) {
        loop {
            tokio::time::sleep(SILENCE).await;
            let probe = self.client.head(self.url.clone()).timeout(SILENCE).send().await;
            if probe.is_err_and(|error| error.is_timeout()) {
                return;
            }
        }
    }

    async fn read(&self, response: Response) -> Result<Value, Fault> {
        let (url, status) = (&self.url, response.status());
        let target =
            response.headers().get(LOCATION).and_then(|it| it.to_str().ok()).map(String::from);
        let seconds =
            response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
        let retry_after = Duration::from_secs(seconds.unwrap_or(1_u32).max(1).into());
        let reply: Value = response.json().await.unwrap_or_default();
        let words = reply["error"]["message"].as_str().and_then(|it| it.split_once(": "));
        let cause = format!(
            "{url} answered {status}{}",
            words.map(|(_, it)| format!(": {it}")).unwrap_or_default()
        );
        match status.as_u16() {
            401 | 403 => Err(Fault::Refused(cause + &self.advice)),
            429 | 503 => Err(Fault::Busy { cause, retry_after }),
            413 => Err(Fault::TooLarge),
            300..400 => Err(Fault::Unreachable(format!(
                "{cause}, and no redirect is followed; if you trust it, connect to {:?}",
                target.unwrap_or_default()
            ))),
            _ if reply["jsonrpc"] == "2.0" && (status != 404 || !reply["id"].is_null()) => {
                Ok(reply)
            }
            400..500 => Err(Fault::Unreachable(cause)),
            _ => Err(Fault::Lost(format!("{cause} without an MCP reply"))),
        }
    }
}

/// What the transport wants repeated outside the message.
fn routing_headers(message: &Value) -> HeaderMap {
    let params = &message["params"];
    let stated = params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str();
    let version = stated.or((message["method"] != "initialize").then_some(PROTOCOL));
    let all = [
        ("mcp-protocol-version", version),
        ("mcp-method", message["method"].as_str()),
        ("mcp-name", params["name"].as_str()),
    ];
    let header = |(name, value): (_, Option<&str>)| {
        Some((HeaderName::from_static(name), value?.parse().ok()?))
    };
    all.into_iter().filter_map(header).collect()
}
