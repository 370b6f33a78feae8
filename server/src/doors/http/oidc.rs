//! Access tokens of one OpenID Connect issuer, as signed JSON web tokens.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_memory_api::ServerName;
use agent_memory_net::{client_for, is_confidential};
use anyhow::{Context, Result, ensure};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use reqwest::Url;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::time::Instant;

use super::rejection::Rejection;
use super::settings::{OidcRole, OidcSettings};
use crate::domain::caller::Tenant;

/// After this the keys are fetched again, so one that the issuer has withdrawn stops working.
const REFRESH_AFTER: Duration = Duration::from_secs(300);
/// How long fetched keys stay in use while the issuer is down.
const MAX_KEY_AGE: Duration = Duration::from_secs(3600);
/// However many unknown keys are named, the issuer is asked no more often.
const MIN_FETCH_INTERVAL: Duration = Duration::from_secs(1);
const FETCH_TIMEOUT: Duration = Duration::from_secs(4);
const CLOCK_SKEW_SECONDS: u64 = 5;
const MAX_SUBJECT_BYTES: usize = 180;

pub struct Oidc {
    settings: OidcSettings,
    public_url: String,
    keys: Mutex<Option<(Vec<Jwk>, Instant)>>,
    /// When the last fetch began, and whether it worked. Its holder is the only one to fetch.
    last_fetch: tokio::sync::Mutex<Option<(Instant, bool)>>,
}

impl Oidc {
    pub fn new(settings: OidcSettings, public_url: String) -> Self {
        Self { settings, public_url, keys: Mutex::default(), last_fetch: Default::default() }
    }

    /// The metadata of RFC 9728 for the resource at this path.
    pub fn metadata(&self, path: &str) -> Value {
        let mut metadata = json!({
            "resource": format!("{}{path}", self.public_url),
            "authorization_servers": [self.settings.issuer],
            "bearer_methods_supported": ["header"],
        });
        if !self.settings.scopes.is_empty() {
            metadata["scopes_supported"] = json!(self.settings.scopes);
        }
        metadata
    }

    pub async fn verify(
        self: &Arc<Self>,
        token: &str,
        server: ServerName,
    ) -> Result<(Tenant, String), Rejection> {
        let bad = |fault: &str| Rejection::BadToken(format!("the token {fault}"));
        let header =
            jsonwebtoken::decode_header(token).map_err(|_| bad("is unsigned or malformed"))?;
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(bad("is not signed with a public key"));
        }
        let key =
            self.key(header.kid.as_deref()).await?.ok_or_else(|| bad("is not from the issuer"))?;
        let (url, mut rules) = (&self.public_url, Validation::new(header.alg));
        rules.set_issuer(&[&self.settings.issuer]);
        // A client that follows the metadata asks for the address of the server that it calls.
        rules.set_audience(&["", "/", server.path()].map(|path| format!("{url}{path}")));
        rules.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        (rules.validate_nbf, rules.leeway) = (true, CLOCK_SKEW_SECONDS);
        let decoded = DecodingKey::from_jwk(&key)
            .and_then(|key| jsonwebtoken::decode::<Value>(token, &key, &rules));
        let decoded = decoded.map_err(|error| match error.kind() {
            ErrorKind::ExpiredSignature => bad("has expired; get a new one"),
            ErrorKind::ImmatureSignature => bad("is not valid yet; check the clocks"),
            ErrorKind::InvalidAudience => bad(&format!("is for another audience than {url}")),
            ErrorKind::MissingRequiredClaim(claim) => bad(&format!("lacks the claim {claim}")),
            _ => bad("is not from the issuer"),
        })?;
        let user = self.user(&decoded.claims).ok_or_else(|| bad("has no usable sub"))?;
        let unknown = Rejection::Forbidden(
            "none of the token's groups is in a tenant; ask an operator".into(),
        );
        Ok((self.tenant(&decoded.claims).ok_or(unknown)?, user))
    }

    /// The caller's name, made only of what a user cannot choose. No member's name has a colon, so
    /// it cannot be a member's.
    fn user(&self, claims: &Value) -> Option<String> {
        let is_usable = |it: &&str| {
            (1..=MAX_SUBJECT_BYTES).contains(&it.len()) && !it.contains(char::is_control)
        };
        let issuer = hex::encode(&Sha256::digest(&self.settings.issuer)[..4]);
        Some(format!("oidc:{issuer}:{}", claims["sub"].as_str().filter(is_usable)?))
    }

    fn tenant(&self, claims: &Value) -> Option<Tenant> {
        let name = self.settings.groups_claim.as_deref().unwrap_or("groups");
        let groups =
            claims.get(name).or_else(|| claims.pointer(&format!("/{}", name.replace('.', "/"))))?;
        let groups = groups.as_array().map_or(std::slice::from_ref(groups), Vec::as_slice);
        let is_held = |role: &&OidcRole| groups.iter().any(|group| *group == role.group);
        self.settings.roles.iter().find(is_held).map(|role| role.name.clone())
    }

    /// The issuer's key with this id. It is none only if the issuer, asked since this request
    /// came, has no such key.
    async fn key(self: &Arc<Self>, id: Option<&str>) -> Result<Option<Jwk>, Rejection> {
        let cached = || {
            let keys = self.keys.lock().expect("no holder panics");
            let (keys, fetched) = keys.as_ref().filter(|(_, at)| at.elapsed() < MAX_KEY_AGE)?;
            let is_meant = |key: &&Jwk| {
                id.map_or(keys.len() == 1, |id| key.common.key_id.as_deref() == Some(id))
            };
            Some((keys.iter().find(is_meant)?.clone(), fetched.elapsed()))
        };
        if let Some((key, age)) = cached() {
            // The refresh runs in the background, so a slow issuer delays no one whose key is known.
            if age > REFRESH_AFTER && self.last_fetch.try_lock().is_ok() {
                let oidc = self.clone();
                tokio::spawn(async move { oidc.refresh().await });
            }
            return Ok(Some(key));
        }
        match self.refresh().await {
            true => Ok(cached().map(|(key, _)| key)),
            false => Err(Rejection::Unavailable("the token's issuer does not answer".into())),
        }
    }

    /// Says whether a fetch that began after this call has worked.
    async fn refresh(&self) -> bool {
        let arrived = Instant::now();
        let mut last = self.last_fetch.lock().await;
        if last.is_none_or(|(began, _)| began < arrived) {
            tokio::time::sleep_until(last.map_or(arrived, |(began, _)| began + MIN_FETCH_INTERVAL))
                .await;
            let (began, keys) = (Instant::now(), self.fetch_keys().await);
            *last = Some((began, keys.is_ok()));
            match keys {
                Ok(keys) => *self.keys.lock().expect("no holder panics") = Some((keys, began)),
                Err(error) => {
                    tracing::error!("cannot get the keys of {}: {error:#}", self.settings.issuer)
                }
            }
        }
        last.is_some_and(|(_, has_worked)| has_worked)
    }

    async fn fetch_keys(&self) -> Result<Vec<Jwk>> {
        let issuer = &self.settings.issuer;
        let discovery =
            get(&format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/')))
                .await?;
        ensure!(discovery["issuer"] == *issuer, "it calls itself {}", discovery["issuer"]);
        let set = get(discovery["jwks_uri"].as_str().context("it names no jwks_uri")?).await?;
        // A key of a kind that is unknown here must not hide the others.
        let keys = set["keys"].as_array().context("its key set has no keys")?.iter();
        let keys = keys.filter(|key| key["use"] != "enc");
        Ok(keys.filter_map(|key| serde_json::from_value(key.clone()).ok()).collect())
    }
}

async fn get(url: &str) -> Result<Value> {
    let url = Url::parse(url)?;
    ensure!(is_confidential(&url), "{url} is not https");
    let response = client_for(&url)?.get(url).timeout(FETCH_TIMEOUT).send().await?;
    Ok(response.error_for_status()?.json().await?)
}
