//! The checks of `Host` and `Origin`. They keep out web pages, including one whose own name has
//! been pointed at this address (DNS rebinding).

use std::net::IpAddr;

use agent_memory_net::is_loopback_host;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Uri};

use super::rejection::Rejection;
use super::settings::HttpSettings;

pub fn check(settings: &HttpSettings, headers: &HeaderMap) -> Result<(), Rejection> {
    let host = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let Some(host) = host.filter(|host| is_our_host(settings, host.host())) else {
        return Err(Rejection::Forbidden("this Host is not the server's public_url".into()));
    };
    let own = [format!("http://{host}")];
    let is_allowed = |origin: &HeaderValue| {
        let mut allowed = own.iter().chain(&settings.public_url).chain(&settings.allowed_origins);
        allowed.any(|allowed| origin == allowed.trim_end_matches('/'))
    };
    if !headers.get_all(ORIGIN).iter().all(is_allowed) {
        return Err(Rejection::Forbidden("this Origin is not among allowed_origins".into()));
    }
    Ok(())
}

fn is_our_host(settings: &HttpSettings, host: &str) -> bool {
    let public = settings.public_url.as_ref().and_then(|url| url.parse::<Uri>().ok());
    is_loopback_host(host)
        || host.trim_matches(['[', ']']).parse::<IpAddr>() == Ok(settings.listen.ip())
        || public.as_ref().and_then(Uri::host).is_some_and(|name| name.eq_ignore_ascii_case(host))
}
