//! Finds out from the door how to sign in, and from its issuer where.

use agent_memory_api::sign_in::{HINTS, LoginHints, METADATA_PATH};
use anyhow::{Context, Result, ensure};
use reqwest::{Method, Url};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::transport::default_port;
use crate::transport::sign_in::client::{OAuthClient, answer_to, request};
use crate::transport::sign_in::saved::Door;

pub const OFFLINE_ACCESS: &str = "offline_access";

pub struct Discovery {
    pub issuer: IssuerMetadata,
    pub hints: LoginHints,
    pub scopes: Vec<String>,
    resource: String,
}

#[derive(Deserialize)]
struct DoorMetadata {
    resource: String,
    authorization_servers: Vec<String>,
    #[serde(default)]
    scopes_supported: Vec<String>,
}

#[derive(Deserialize)]
pub struct IssuerMetadata {
    pub issuer: String,
    pub authorization_endpoint: Option<String>,
    pub device_authorization_endpoint: Option<String>,
    token_endpoint: String,
    registration_endpoint: Option<String>,
    revocation_endpoint: Option<String>,
    #[serde(default)]
    scopes_supported: Vec<String>,
    /// It names itself in each redirect (RFC 9207).
    #[serde(default, rename = "authorization_response_iss_parameter_supported")]
    pub sends_iss: bool,
    /// Only Microsoft Entra has this.
    pub cloud_instance_name: Option<String>,
}

impl Discovery {
    pub async fn of(door: &Door) -> Result<Self> {
        let url = format!("{door}{METADATA_PATH}");
        if let Some(cause) =
            default_port::address_of(&url.parse()?).and_then(default_port::objection)
        {
            anyhow::bail!("cannot connect to {door} ({cause})");
        }
        let response = request(Method::GET, &url)?.send().await?;
        let published: Value = response.json().await.unwrap_or_default();
        let metadata = DoorMetadata::deserialize(&published).ok().with_context(|| {
            format!("{door} has no OpenID Connect sign-in; ask an operator for a key, and put it in AGENT_MEMORY_TOKEN")
        })?;
        // Otherwise a door could have us fetch, and hand it, a token for another one.
        ensure!(
            Url::parse(&metadata.resource)
                .is_ok_and(|it| Door::of(&it).to_string() == door.to_string()),
            "{door} calls itself {:?}; sign in at that address",
            metadata.resource
        );
        let name = metadata.authorization_servers.first().context("the door names no issuer")?;
        let document = format!("{}/.well-known/openid-configuration", name.trim_end_matches('/'));
        let issuer: IssuerMetadata = answer_to(request(Method::GET, &document)?).await?;
        ensure!(issuer.issuer == *name, "the issuer {name:?} calls itself {:?}", issuer.issuer);

        let mut scopes = metadata.scopes_supported;
        for scope in ["openid", OFFLINE_ACCESS].map(String::from) {
            if issuer.scopes_supported.contains(&scope) && !scopes.contains(&scope) {
                scopes.push(scope);
            }
        }
        let hints = LoginHints::deserialize(&published[HINTS]).unwrap_or_default();
        Ok(Self { issuer, hints, scopes, resource: metadata.resource })
    }

    /// The client that the operator has registered, or else a new one (RFC 7591) with this grant type.
    pub async fn client(
        &self,
        grant_type: &str,
        redirect_uri: Option<&Url>,
    ) -> Result<OAuthClient> {
        let id = match &self.hints.client_id {
            Some(id) => id.clone(),
            None => self.register(grant_type, redirect_uri).await.context(
                "cannot register at the issuer; ask an operator to set `client_id` under [http.oidc], or give --client-id",
            )?,
        };
        Ok(OAuthClient {
            id,
            token_endpoint: self.issuer.token_endpoint.clone(),
            revocation_endpoint: self.issuer.revocation_endpoint.clone(),
            resource: if self.hints.omits_resource { None } else { Some(self.resource.clone()) },
        })
    }

    async fn register(&self, grant_type: &str, redirect_uri: Option<&Url>) -> Result<String> {
        let endpoint =
            self.issuer.registration_endpoint.as_ref().context("it takes no registrations")?;
        let description = json!({
            "client_name": "agent-memory",
            "application_type": "native",
            "token_endpoint_auth_method": "none",
            "grant_types": [grant_type, "refresh_token"],
            "response_types": Vec::from_iter(redirect_uri.map(|_| "code")),
            "redirect_uris": Vec::from_iter(redirect_uri.map(Url::as_str)),
        });
        let client: Value = answer_to(request(Method::POST, endpoint)?.json(&description)).await?;
        Ok(client["client_id"].as_str().context("it gave no client id")?.into())
    }
}
