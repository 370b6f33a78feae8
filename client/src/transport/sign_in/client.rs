//! This program as a public OAuth client of one issuer.

use std::time::Duration;

use agent_memory_net::{client_for, is_confidential};
use anyhow::{Context, Result, ensure};
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const REPLY_LIMIT: Duration = Duration::from_secs(15);

#[derive(Clone, Serialize, Deserialize)]
pub struct OAuthClient {
    pub id: String,
    pub token_endpoint: String,
    pub revocation_endpoint: Option<String>,
    /// The door, as the audience that tokens are asked for (RFC 8707).
    pub resource: Option<String>,
}

#[derive(Deserialize)]
pub struct Tokens {
    pub access_token: String,
    token_type: String,
    /// Some issuers send it as a text.
    #[serde(default)]
    expires_in: Value,
    pub refresh_token: Option<String>,
}

/// The issuer has answered, and said no.
#[derive(Debug, thiserror::Error)]
#[error("the issuer says {code}{}", description.as_ref().map(|it| format!(": {it}")).unwrap_or_default())]
pub struct Denial {
    pub code: String,
    pub description: Option<String>,
}

impl OAuthClient {
    pub async fn tokens(&self, grant: &[(&str, &str)]) -> Result<Tokens> {
        let tokens: Tokens = self.post(&self.token_endpoint, grant).await?;
        ensure!(
            tokens.token_type.eq_ignore_ascii_case("bearer"),
            "the issuer gave no bearer token"
        );
        Ok(tokens)
    }

    /// Sends a form, with this client's id and resource.
    pub async fn post<T: DeserializeOwned>(
        &self,
        endpoint: &str,
        fields: &[(&str, &str)],
    ) -> Result<T> {
        answer_to(request(Method::POST, endpoint)?.form(&self.with_own_fields(fields))).await
    }

    pub fn with_own_fields<'a>(&'a self, fields: &[(&'a str, &'a str)]) -> Vec<(&'a str, &'a str)> {
        let resource = self.resource.as_deref().map(|resource| ("resource", resource));
        fields.iter().copied().chain([("client_id", self.id.as_str())]).chain(resource).collect()
    }

    /// `kind` is `refresh_token` or `access_token`.
    pub async fn revoke(&self, token: &str, kind: &str) -> Result<()> {
        let endpoint = self.revocation_endpoint.as_ref().context("the issuer revokes no tokens")?;
        let form = [("token", token), ("token_type_hint", kind), ("client_id", &self.id)];
        answer_to::<Value>(request(Method::POST, endpoint)?.form(&form)).await.map(drop)
    }
}

impl Tokens {
    pub fn lifetime(&self) -> Option<Duration> {
        let seconds = self.expires_in.as_u64().or_else(|| self.expires_in.as_str()?.parse().ok());
        seconds.map(Duration::from_secs)
    }
}

pub fn confidential_url(text: &str) -> Result<Url> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| url.scheme().starts_with("http") && is_confidential(url));
    url.with_context(|| format!("{text:?} is not an https URL"))
}

/// It follows no redirect, and goes over plain HTTP only to loopback.
pub fn request(method: Method, url: &str) -> Result<RequestBuilder> {
    let url = confidential_url(url)?;
    Ok(client_for(&url)?
        .request(method, url)
        .header("accept", "application/json")
        .timeout(REPLY_LIMIT))
}

/// An OAuth error in the reply becomes a [`Denial`].
pub async fn answer_to<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let response = request.send().await?;
    let (url, status) = (response.url().clone(), response.status());
    let reply: Value = response.json().await.unwrap_or_default();
    if let Some(code) = reply["error"].as_str().filter(|_| !status.is_server_error()) {
        let description = reply["error_description"].as_str().map(String::from);
        return Err(Denial { code: code.into(), description }.into());
    }
    // Glewlwyd gives no reason for refusing a grant.
    if status == StatusCode::BAD_REQUEST {
        return Err(Denial { code: status.to_string(), description: None }.into());
    }
    ensure!(status.is_success(), "{url} answered {status}");
    // The parser's own message could quote a token.
    serde_json::from_value(reply).ok().with_context(|| format!("cannot read the answer of {url}"))
}
