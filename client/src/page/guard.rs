//! Keeps other users of this machine, and other sites in the browser, away from the page.
//!
//! A call needs the token, in a header that only the page's own script can send. The page's files
//! need the token in their address, or the cookie that such a request has set. A browser sends a
//! cookie to every port of a host, so that one is another secret, and opens no call.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use axum::extract::{Request, State};
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::http::{StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";
const HEADERS: [(&str, &str); 7] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-dns-prefetch-control", "off"),
];
const NO_TOKEN: &str =
    "This page needs its token. Open the address that `agent-memory ui` printed.";

pub struct Guard {
    address: SocketAddr,
    token: String,
    /// With its name.
    cookie: String,
}

impl Guard {
    pub fn new(address: SocketAddr) -> Result<Self> {
        let secret = || {
            let mut bytes = [0; 24];
            getrandom::fill(&mut bytes).map_err(|error| anyhow!("cannot make a token: {error}"))?;
            anyhow::Ok(hex::encode(bytes))
        };
        let cookie = format!("agent-memory-{}={}", address.port(), secret()?);
        Ok(Self { address, token: secret()?, cookie })
    }

    pub fn url(&self) -> String {
        format!("http://{}/?token={}", self.address, self.token)
    }

    fn check(&self, request: &Request) -> Result<(), (StatusCode, &'static str)> {
        let text = |name| request.headers().get(name).map(|it| it.to_str().unwrap_or_default());
        // A site that has its name resolve to loopback still sends that name.
        let hosts = [self.address.to_string(), format!("localhost:{}", self.address.port())];
        let Some(host) = text(header::HOST).filter(|host| hosts.iter().any(|own| own == host))
        else {
            return Err((StatusCode::FORBIDDEN, "This page answers only to its own address."));
        };
        if text(header::ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
            return Err((StatusCode::FORBIDDEN, "This page takes no requests from other sites."));
        }
        let bearer = text(header::AUTHORIZATION).and_then(|it| it.strip_prefix("Bearer "));
        // The cookies of other programs on this host come too, and need not be ASCII.
        let cookies = request.headers().get(header::COOKIE).map(HeaderValue::as_bytes);
        let cookies = String::from_utf8_lossy(cookies.unwrap_or_default());
        let mut cookies = cookies.split("; ");
        let opens_files = self.is_in(request.uri()) || cookies.any(|it| is_same(it, &self.cookie));
        let is_admitted = bearer.is_some_and(|token| is_same(token, &self.token))
            || opens_files && !request.uri().path().starts_with("/api/");
        if is_admitted { Ok(()) } else { Err((StatusCode::UNAUTHORIZED, NO_TOKEN)) }
    }

    /// Whether an address has the token.
    fn is_in(&self, address: &Uri) -> bool {
        let pairs = address.query().unwrap_or_default().split('&');
        pairs
            .filter_map(|pair| pair.strip_prefix("token="))
            .any(|token| is_same(token, &self.token))
    }
}

pub async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let earns_the_cookie = guard.is_in(request.uri());
    let mut response = match guard.check(&request) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    let cookie = HeaderValue::try_from(format!("{}; HttpOnly; SameSite=Lax; Path=/", guard.cookie));
    let cookie = cookie.ok().filter(|_| earns_the_cookie && response.status().is_success());
    response.headers_mut().extend(cookie.map(|cookie| (header::SET_COOKIE, cookie)));
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .insert(HeaderName::from_static(name), HeaderValue::from_static(value));
    }
    response
}

fn is_same(given: &str, secret: &str) -> bool {
    given.as_bytes().ct_eq(secret.as_bytes()).into()
}
