//! `[http]` in `agent-memory.toml`.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::num::NonZero;

use agent_memory_api::DEFAULT_HTTP_ADDRESS;
use agent_memory_net::is_confidential;
use anyhow::{Context, Result, ensure};
use reqwest::Url;
use serde::Deserialize;

use crate::domain::caller::Tenant;
use crate::service::site::Settings;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HttpSettings {
    /// Whether `setup` keeps the door running.
    pub enabled: bool,
    pub listen: SocketAddr,
    /// The scheme and host that clients use, without a trailing slash.
    pub public_url: Option<String>,
    pub allowed_origins: Vec<String>,
    /// The rate for each caller. A burst may have twice as many.
    pub requests_per_second: NonZero<u32>,
    pub oidc: Option<OidcSettings>,
    pub proxy: Option<ProxySettings>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OidcSettings {
    pub issuer: String,
    pub groups_claim: Option<String>,
    /// The first match wins.
    pub roles: Vec<OidcRole>,
    /// What clients are told to ask the issuer for.
    #[serde(default)]
    pub scopes: Vec<String>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OidcRole {
    pub name: Tenant,
    pub group: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProxySettings {
    /// The account that the proxy runs as. For a private store it is the store's owner.
    pub account: Option<String>,
    #[serde(default)]
    pub users: BTreeMap<String, Tenant>,
}

impl Default for HttpSettings {
    fn default() -> Self {
        Self {
            enabled: false,
            listen: DEFAULT_HTTP_ADDRESS.parse().expect("a valid address"),
            public_url: None,
            allowed_origins: Vec::new(),
            requests_per_second: NonZero::new(100).expect("not zero"),
            oidc: None,
            proxy: None,
        }
    }
}

impl HttpSettings {
    pub fn of(settings: &Settings) -> Result<Self> {
        let read = |table: toml::Value| Self::checked(table.try_into()?);
        settings
            .http
            .clone()
            .map_or(Ok(Self::default()), read)
            .context("[http] in agent-memory.toml")
    }

    /// The tenants that a token's groups or the proxy's users can lead to.
    pub fn tenants(&self) -> impl Iterator<Item = &Tenant> {
        let by_group = self.oidc.iter().flat_map(|oidc| &oidc.roles).map(|role| &role.name);
        by_group.chain(self.proxy.iter().flat_map(|proxy| proxy.users.values()))
    }

    fn checked(mut self) -> Result<Self> {
        if let Some(text) = &mut self.public_url {
            let origin =
                Url::parse(text).ok().filter(|url| url.path() == "/" && url.query().is_none());
            let origin = origin.filter(|url| ["http", "https"].contains(&url.scheme()));
            let origin = origin
                .context("public_url is a scheme and a host, as in https://memory.example.com")?;
            *text = origin.origin().ascii_serialization();
        }
        if let Some(OidcSettings { issuer, .. }) = &self.oidc {
            ensure!(
                self.public_url.is_some(),
                "oidc needs public_url, which is the tokens' audience"
            );
            ensure!(
                Url::parse(issuer).is_ok_and(|url| is_confidential(&url)),
                "the issuer has to be an https URL"
            );
        }
        let is_a_name = |name: &String| (1..=200).contains(&name.len()) && !name.contains(':');
        ensure!(
            self.proxy.iter().all(|proxy| proxy.users.keys().all(is_a_name)),
            "a proxy user's name has 1 to 200 bytes, and no colon"
        );
        Ok(self)
    }
}
