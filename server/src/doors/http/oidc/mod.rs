//! Access tokens of one OpenID Connect issuer: signed ones, and opaque ones that it vouches for.

mod introspection;
mod signing_keys;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use agent_memory_api::ServerName;
use agent_memory_api::sign_in::{HINTS, LoginHints};
use agent_memory_net::{client_for, is_confidential};
use anyhow::{Context, Result, ensure};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use reqwest::{Method, RequestBuilder, Url};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use self::introspection::Introspection;
use self::signing_keys::SigningKeys;
use super::rejection::Rejection;
use super::settings::{OidcRole, OidcSettings};
use crate::domain::caller::{Caller, Door, Tenant};

const ISSUER_TIMEOUT: Duration = Duration::from_secs(4);
const CLOCK_SKEW_SECONDS: u64 = 5;
const MAX_NAME_CHARS: usize = 100;

pub struct Oidc {
    settings: OidcSettings,
    public_url: String,
    keys: Arc<SigningKeys>,
    introspection: Option<Introspection>,
}

impl Oidc {
    /// `secrets` is the folder with the door's own secret at the issuer.
    pub fn new(settings: OidcSettings, public_url: String, secrets: &Path) -> Self {
        let (keys, introspection) = (
            SigningKeys::new(&settings.issuer).into(),
            settings
                .introspection
                .clone()
                .map(|it| Introspection::new(&settings.issuer, it, secrets)),
        );
        Self { settings, public_url, keys, introspection }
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
        let is_the_door = |audience: &String| audience.trim_end_matches('/') == self.public_url;
        metadata[HINTS] = json!(LoginHints {
            client_id: self.settings.client_id.clone(),
            redirect_uri: self.settings.redirect_uri.clone(),
            omits_resource: self
                .settings
                .audience
                .as_ref()
                .is_some_and(|it| !it.all().iter().any(is_the_door)),
        });
        metadata
    }

    /// Those that a client is to ask the issuer for.
    pub fn scopes(&self) -> &[String] {
        &self.settings.scopes
    }

    /// Whether the token could be the issuer's. No key has a dot, and every signed token has two.
    pub fn may_have_issued(&self, token: &str) -> bool {
        self.introspection.is_some() || token.contains('.')
    }

    pub async fn verify(&self, token: &str, server: ServerName) -> Result<Caller, Rejection> {
        let audiences = match &self.settings.audience {
            Some(audience) => audience.all().to_vec(),
            // A client that follows the metadata asks for the address of the server that it calls.
            None => ["", "/", server.path()].map(|path| self.public_url.clone() + path).into(),
        };
        let claims = match &self.introspection {
            Some(introspection) if jsonwebtoken::decode_header(token).is_err() => {
                introspection.claims(token, &audiences).await?
            }
            _ => self.signed_claims(token, &audiences).await?,
        };
        // Such a token is worth nothing without a proof of its holder's key, which this door does not check.
        if claims.get("cnf").is_some() {
            return Err(bad("is bound to a key; ask the issuer for a bearer token"));
        }
        let user = claims["sub"].as_str().and_then(|subject| self.settings.user(subject));
        let user = user.ok_or_else(|| bad("has no usable sub"))?;
        let tenant = self.tenant(&claims).ok_or(Rejection::Forbidden(
            "none of the token's groups is in a tenant; ask an operator".into(),
        ))?;
        let readable_name = readable_name(&claims, &user);
        Ok(Caller { readable_name, ..Caller::new(tenant, &user, Door::HttpOidc) })
    }

    async fn signed_claims(&self, token: &str, audiences: &[String]) -> Result<Value, Rejection> {
        let header =
            jsonwebtoken::decode_header(token).map_err(|_| bad("is unsigned or malformed"))?;
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(bad("is not signed with a public key"));
        }
        let key = self.keys.find(header.kid.as_deref()).await?.ok_or_else(|| bad(FOREIGN))?;
        let mut rules = Validation::new(header.alg);
        rules.set_issuer(&[&self.settings.issuer]);
        rules.set_audience(audiences);
        rules.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        (rules.validate_nbf, rules.leeway) = (true, CLOCK_SKEW_SECONDS);
        let decoded = DecodingKey::from_jwk(&key)
            .and_then(|key| jsonwebtoken::decode::<Value>(token, &key, &rules));
        let claims = decoded.map(|token| token.claims).map_err(|error| match error.kind() {
            ErrorKind::ExpiredSignature => bad(EXPIRED),
            ErrorKind::ImmatureSignature => bad(EARLY),
            ErrorKind::InvalidAudience => misdirected(audiences),
            ErrorKind::MissingRequiredClaim(claim) => bad(&format!("lacks the claim {claim}")),
            _ => bad(FOREIGN),
        })?;
        match is_an_access_token(header.typ.as_deref(), &claims) {
            true => Ok(claims),
            false => Err(bad("is no access token; an ID token will not do")),
        }
    }

    fn tenant(&self, claims: &Value) -> Option<Tenant> {
        let name = self.settings.groups_claim.as_deref().unwrap_or("groups");
        let groups =
            claims.get(name).or_else(|| claims.pointer(&format!("/{}", name.replace('.', "/"))))?;
        let is_held = |role: &&OidcRole| has(groups, &role.group);
        self.settings.roles.iter().find(is_held).map(|role| role.name.clone())
    }
}

const EXPIRED: &str = "has expired; get a new one";
const EARLY: &str = "is not valid yet; check the clocks";
const FOREIGN: &str = "is not from the issuer";

fn bad(fault: &str) -> Rejection {
    Rejection::BadToken(format!("the token {fault}"))
}

fn misdirected(audiences: &[String]) -> Rejection {
    bad(&format!("is for another audience than {}", audiences[0]))
}

fn issuer_is_down() -> Rejection {
    Rejection::Unavailable("the token's issuer does not answer".into())
}

/// An issuer signs ID tokens and others with the same key. RFC 9068 marks an access token in its header,
/// Keycloak and Cognito do so in a claim, and with the rest only an ID token's own claims tell.
fn is_an_access_token(kind: Option<&str>, claims: &Value) -> bool {
    let kind = kind.unwrap_or("jwt").to_lowercase();
    match (
        kind.trim_start_matches("application/"),
        claims["typ"].as_str().or(claims["token_use"].as_str()),
    ) {
        ("at+jwt", _) => true,
        ("jwt", Some(purpose)) => ["bearer", "access"].contains(&&*purpose.to_lowercase()),
        ("jwt", None) => {
            ["nonce", "at_hash", "c_hash", "events"].iter().all(|it| claims.get(it).is_none())
        }
        _ => false,
    }
}

/// Whether a claim, which is one text or a list, has this one.
fn has(claim: &Value, wanted: &str) -> bool {
    claim == wanted || claim.as_array().is_some_and(|all| all.iter().any(|it| it == wanted))
}

/// A user may have chosen it, so it ends in a mark that no member has, and no namesake either.
fn readable_name(claims: &Value, user: &str) -> Option<String> {
    let is_plain = |c: char| c.is_alphanumeric() || " .,'’-_@+".contains(c);
    let usable = |claim: &str| {
        let name = claims[claim].as_str()?.chars().filter(|c| is_plain(*c)).take(MAX_NAME_CHARS);
        Some(name.collect::<String>().trim().to_owned()).filter(|name| !name.is_empty())
    };
    let name = ["name", "preferred_username", "email"].into_iter().find_map(usable)?;
    Some(format!("{name} (OIDC {})", hex::encode(&Sha256::digest(user)[..3])))
}

/// One of the addresses in the issuer's discovery document.
async fn discover(issuer: &str, name: &str) -> Result<String> {
    let url = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
    let discovery = reply_to(request(Method::GET, &url)?).await?;
    ensure!(discovery["issuer"] == *issuer, "it calls itself {}", discovery["issuer"]);
    Ok(discovery[name].as_str().with_context(|| format!("it names no {name}"))?.into())
}

fn request(method: Method, url: &str) -> Result<RequestBuilder> {
    let url = Url::parse(url)?;
    ensure!(is_confidential(&url), "{url} is not https");
    Ok(client_for(&url)?.request(method, url).timeout(ISSUER_TIMEOUT))
}

async fn reply_to(request: RequestBuilder) -> Result<Value> {
    Ok(request.send().await?.error_for_status()?.json().await?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_issuers_access_token_is_told_from_its_others() {
        for (kind, claims, expected) in [
            (Some("application/AT+JWT"), json!({}), true),
            (Some("JWT"), json!({ "typ": "Bearer", "nonce": "n" }), true),
            (None, json!({ "token_use": "access" }), true),
            (Some("JWT"), json!({ "scp": "memory" }), true),
            (Some("JWT"), json!({ "typ": "ID" }), false),
            (None, json!({ "token_use": "id" }), false),
            (Some("JWT"), json!({ "at_hash": "h" }), false),
            (Some("logout+jwt"), json!({}), false),
        ] {
            assert_eq!(is_an_access_token(kind, &claims), expected, "{kind:?} {claims}");
        }
    }

    #[test]
    fn a_readable_name_is_one_plain_line_with_its_mark() {
        for (claims, expected) in [
            (
                json!({ "name": "Zoë O’Dev", "email": "z@example.com" }),
                Some("Zoë O’Dev (OIDC ba7816)"),
            ),
            (json!({ "name": " ", "preferred_username": "dev1" }), Some("dev1 (OIDC ba7816)")),
            (json!({ "name": "dev1\n<b>\u{202e}" }), Some("dev1b (OIDC ba7816)")),
            (json!({ "name": 7 }), None),
        ] {
            assert_eq!(readable_name(&claims, "abc").as_deref(), expected);
        }
    }
}
