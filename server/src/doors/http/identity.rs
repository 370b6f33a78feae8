//! Who is calling: by a key, by an issuer's token, or on a trusted proxy's word. There is no fourth
//! way, and a request is judged by one alone.

use std::net::IpAddr;

use agent_memory_api::ServerName;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;

use super::HttpDoor;
use super::rejection::Rejection;
use crate::domain::caller::{Caller, Door, Permission};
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
        let mut caller = match (bearer_token(headers)?, &self.oidc, peer) {
            // A key of ours is never shown to the issuer.
            (Some(token), Some(oidc), _)
                if oidc.may_have_issued(token) && ring.find(&token.into()).is_none() =>
            {
                linked(oidc.verify(token, server).await?, &ring)?
            }
            (Some(token), ..) => holder_of(token, &ring)?,
            (None, _, Peer::Proxy) => linked(self.vouched_for(headers)?, &ring)?,
            (None, _, Peer::Tcp(_)) => {
                return Err(Rejection::NoCredential(
                    "send a token, as `Authorization: Bearer TOKEN`".into(),
                ));
            }
        };
        let tenant = &caller.tenant;
        if !ring.opens_stdio(&site::service(server), tenant) {
            return Err(Rejection::Forbidden(format!(
                "the role {tenant} is closed; ask an operator"
            )));
        }
        if !caller.is_read_only() {
            caller.permission = ring.permission_of(&caller.user);
        }
        Ok(Caller { address: peer.address(headers), ..caller })
    }

    fn vouched_for(&self, headers: &HeaderMap) -> Result<Caller, Rejection> {
        let [first, second] = PROXY_HEADERS.map(|name| only(headers, name));
        let user = [first?, second?].into_iter().flatten().find(|user| !user.is_empty());
        let user = user.ok_or(Rejection::NoCredential("the proxy named no user".into()))?;
        let tenant = self.settings.proxy.as_ref().and_then(|proxy| proxy.users.get(user));
        let unknown = || Rejection::Forbidden(format!("{user:?} is in no tenant; ask an operator"));
        Ok(Caller::new(tenant.ok_or_else(unknown)?.clone(), user, Door::HttpProxy))
    }
}

/// The member whom the operator has tied the caller to, or else the caller as they are.
fn linked(caller: Caller, ring: &KeyRing) -> Result<Caller, Rejection> {
    match ring.links.iter().find(|link| link.identity == caller.user) {
        Some(link) if link.blocked => Err(Rejection::Forbidden(format!(
            "{} is no longer a member; ask an operator",
            link.user
        ))),
        Some(link) => Ok(Caller { user: link.user.clone(), readable_name: None, ..caller }),
        None => Ok(caller),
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

/// The holder of an HTTP key. A role's key for ssh gets the same answer as an unknown key, so the
/// door reveals nothing about it.
fn holder_of(key: &str, ring: &KeyRing) -> Result<Caller, Rejection> {
    let refused = |fault: &str| {
        Rejection::BadToken(format!(
            "the key {fault}; an operator makes one with `agent-memory key new`"
        ))
    };
    let found = ring.find(&key.into()).and_then(|entry| Some((entry, entry.http_user()?)));
    let (entry, user) = found.ok_or_else(|| refused("is unknown or revoked"))?;
    if let Some(end) = entry.expires_at.filter(|_| entry.has_expired()) {
        return Err(refused(&format!("expired at {end:.0}")));
    }
    let (permission, key_id) = (Permission::new(entry.read_only), Some(entry.id()));
    Ok(Caller { permission, key_id, ..Caller::new(entry.role.clone(), user, Door::HttpKey) })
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
