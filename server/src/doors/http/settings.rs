//! `[http]` in `agent-memory.toml`.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::num::NonZero;
use std::path::PathBuf;

use agent_memory_api::DEFAULT_HTTP_ADDRESS;
use agent_memory_net::{is_confidential, is_loopback};
use anyhow::{Context, Result, ensure};
use reqwest::Url;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::domain::caller::{OIDC_USER, Tenant};
use crate::service::site::Settings;

const MAX_SUBJECT_BYTES: usize = 180;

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
    /// What a token has to be for, in place of `public_url`.
    pub audience: Option<Audience>,
    pub introspection: Option<IntrospectionSettings>,
    /// The public client that `login` uses, at an issuer that does not let clients register themselves.
    pub client_id: Option<String>,
    pub redirect_uri: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "audience is a text, or a list of texts")]
pub enum Audience {
    One(String),
    AnyOf(Vec<String>),
}

/// The door's own login at the issuer.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntrospectionSettings {
    pub client_id: String,
    /// A file in the folder of the door's secrets.
    pub secret_file: PathBuf,
    /// For an issuer whose discovery document names none.
    pub url: Option<String>,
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

impl OidcSettings {
    /// A caller's name, made only of what a user cannot choose. None if the subject is unusable.
    pub fn user(&self, subject: &str) -> Option<String> {
        let is_usable =
            (1..=MAX_SUBJECT_BYTES).contains(&subject.len()) && !subject.contains(char::is_control);
        let issuer = hex::encode(&Sha256::digest(&self.issuer)[..4]);
        is_usable.then(|| format!("{OIDC_USER}{issuer}:{subject}"))
    }

    fn check(&self) -> Result<()> {
        let is_safe = |url: &String| Url::parse(url).is_ok_and(|url| is_confidential(&url));
        ensure!(is_safe(&self.issuer), "the issuer has to be an https URL");
        ensure!(
            self.introspection.iter().flat_map(|it| &it.url).all(is_safe),
            "the url for introspection has to be an https URL"
        );
        let is_on_loopback = |url: &String| {
            Url::parse(url).is_ok_and(|url| url.scheme() == "http" && is_loopback(&url))
        };
        ensure!(
            self.redirect_uri.iter().all(is_on_loopback),
            "redirect_uri has to be on loopback, such as http://localhost/callback"
        );
        let is_named = |all: &[String]| !all.is_empty() && all.iter().all(|it| !it.is_empty());
        ensure!(self.audience.iter().all(|it| is_named(it.all())), "audience cannot be empty");
        Ok(())
    }
}

impl Audience {
    pub fn all(&self) -> &[String] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::AnyOf(all) => all,
        }
    }
}

/// Whether a proxy can vouch for a user of this name.
pub fn is_a_proxy_user(name: &str) -> bool {
    (1..=200).contains(&name.len()) && !name.contains(':')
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
        if let Some(oidc) = &self.oidc {
            ensure!(
                self.public_url.is_some(),
                "oidc needs public_url, which is the tokens' audience"
            );
            oidc.check()?;
        }
        ensure!(
            self.proxy.iter().all(|proxy| proxy.users.keys().all(|name| is_a_proxy_user(name))),
            "a proxy user's name has 1 to 200 bytes, and no colon"
        );
        Ok(self)
    }
}
