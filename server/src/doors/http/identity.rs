//! Who is calling: by a key, by an issuer's token, or on a trusted proxy's word. There is no fourth
//! way, and a request is judged by one alone.

use std::net::IpAddr;

use agent_memory_api::ServerName;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use jiff::Timestamp;

use super::HttpDoor;
use super::rejection::Rejection;
use crate::domain::caller::{Caller, DAILY_SESSION, Door, Tenant};
use crate::doors::keys::KeyRing;
use crate::service::site;

const PROXY_HEADERS: [&str; 2] = ["x-preferred-username", "x-auth-request-preferred-username"];

/// The other end of a connection.
#[derive(Clone, Copy)]
pub enum Peer {
    Tcp(IpAddr),
    /// A process on the Unix socket that, by the kernel's word, runs as the proxy's account.
    Proxy,
}

impl Peer {
    /// The caller's address, for the audit record. Only a proxy on this host is believed when it
    /// passes one on.
    pub fn address(self, headers: &HeaderMap) -> String {
        let passed_on = || headers.get("x-real-ip")?.to_str().ok()?.parse::<IpAddr>().ok();
        match self {
            Self::Tcp(ip) => passed_on().filter(|_| ip.is_loopback()).unwrap_or(ip).to_string(),
            Self::Proxy => passed_on().map(|ip| ip.to_string()).unwrap_or_default(),
        }
    }
}

impl HttpDoor {
    pub(super) async fn identify(
        &self,
        server: ServerName,
        headers: &HeaderMap,
        peer: Peer,
    ) -> Result<Caller, Rejection> {
        let ring = KeyRing::load(&self.site.layout.key_ring()).map_err(|error| {
            tracing::error!("{error:#}");
            Rejection::Unavailable("the server cannot read its keys; tell an operator".into())
        })?;
        let (door, (tenant, user)) = match (bearer_token(headers)?, &self.oidc, peer) {
            // No key has a dot, and every JSON web token has two.
            (Some(token), Some(oidc), _) if token.contains('.') => {
                (Door::HttpOidc, oidc.verify(token, server).await?)
            }
            (Some(token), ..) => (Door::HttpKey, holder_of(token, &ring)?),
            (None, _, Peer::Proxy) => (Door::HttpProxy, self.vouched_for(headers)?),
            (None, _, Peer::Tcp(_)) => {
                return Err(Rejection::NoCredential(
                    "send a token, as `Authorization: Bearer TOKEN`".into(),
                ));
            }
        };
        if !ring.opens_stdio(&site::service(server), &tenant) {
            return Err(Rejection::Forbidden(format!(
                "the role {tenant} is closed; ask an operator"
            )));
        }
        let session_id = format!("{DAILY_SESSION}{}", Timestamp::now().strftime("%F"));
        Ok(Caller { tenant, user, door, address: peer.address(headers), session_id })
    }

    fn vouched_for(&self, headers: &HeaderMap) -> Result<(Tenant, String), Rejection> {
        let [first, second] = PROXY_HEADERS.map(|name| only(headers, name));
        let user = [first?, second?].into_iter().flatten().find(|user| !user.is_empty());
        let user = user.ok_or(Rejection::NoCredential("the proxy named no user".into()))?;
        let tenant = self.settings.proxy.as_ref().and_then(|proxy| proxy.users.get(user));
        let unknown = || Rejection::Forbidden(format!("{user:?} is in no tenant; ask an operator"));
        Ok((tenant.ok_or_else(unknown)?.clone(), user.into()))
    }
}

/// Any `Authorization` header counts as a claim, so one that is no token is refused, not passed over.
fn bearer_token(headers: &HeaderMap) -> Result<Option<&str>, Rejection> {
    let Some(value) = only(headers, AUTHORIZATION.as_str())? else { return Ok(None) };
    match value.split_once(' ') {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(Some(token.trim())),
        _ => Err(Rejection::BadToken("Authorization has to be `Bearer TOKEN`".into())),
    }
}

/// The tenant and user of an HTTP key. A role's key for ssh gets the same answer as an unknown
/// key, so the door reveals nothing about it.
fn holder_of(key: &str, ring: &KeyRing) -> Result<(Tenant, String), Rejection> {
    let entry = ring.find(&key.into());
    let holder = entry.and_then(|entry| Some((entry.role.clone(), entry.http_user()?.into())));
    let advice = "the key is unknown or revoked; an operator makes one with `agent-memory key new`";
    holder.ok_or(Rejection::BadToken(advice.into()))
}

/// The header's one value. Two are refused, since one may be the proxy's and one the client's.
fn only<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>, Rejection> {
    let mut values = headers.get_all(name).iter().map(|value| str::from_utf8(value.as_bytes()));
    match (values.next(), values.next()) {
        (None, _) => Ok(None),
        (Some(Ok(value)), None) => Ok(Some(value.trim())),
        _ => Err(Rejection::BadToken(format!("send the header {name} once, as UTF-8"))),
    }
}
