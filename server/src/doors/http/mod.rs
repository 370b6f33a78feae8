//! The HTTP door: stateless Streamable HTTP, where each request proves anew who is calling.
//!
//! One thread accepts connections, finds out who is calling and reads the body. Parsing the body
//! and running the call then happen on threads that belong to the caller's tenant.

mod identity;
mod listen;
mod oidc;
mod origin;
pub mod port;
mod rejection;
mod routes;
mod session;
pub mod settings;
mod tenants;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

pub use self::listen::on_tcp;
use self::oidc::Oidc;
pub use self::routes::LIVENESS;
use self::settings::HttpSettings;
use self::tenants::Tenants;
use super::admission::EnsureRunning;
use crate::domain::caller::Tenant;
use crate::service::site::Site;

/// The state that all requests share.
struct HttpDoor {
    site: Site,
    settings: HttpSettings,
    ensure_running: Option<EnsureRunning>,
    oidc: Option<Oidc>,
    /// Counts requests by tenant and user.
    rate_limiter: DefaultKeyedRateLimiter<(Tenant, String)>,
    tenants: Tenants,
}

impl HttpDoor {
    fn new(
        site: Site,
        passwords: PathBuf,
        ensure_running: Option<EnsureRunning>,
        settings: HttpSettings,
    ) -> Self {
        let rate = settings.requests_per_second;
        let quota = Quota::per_second(rate).allow_burst(rate.saturating_add(rate.get()));
        let oidc = settings.oidc.clone().zip(settings.public_url.clone());
        let secrets = site.layout.http_passwords();
        Self {
            site,
            settings,
            ensure_running,
            oidc: oidc.map(|(settings, public_url)| Oidc::new(settings, public_url, &secrets)),
            rate_limiter: RateLimiter::keyed(quota),
            tenants: Tenants::new(passwords),
        }
    }
}

/// Serves until it is dropped. `passwords` is the folder with the tenants' database passwords.
///
/// This starts threads, so a caller that runs as root has to give that up first.
pub async fn serve(
    site: Site,
    passwords: PathBuf,
    ensure_running: Option<EnsureRunning>,
    settings: HttpSettings,
) -> Result<()> {
    let address = settings.listen;
    ensure!(
        !address.ip().is_unspecified() || settings.public_url.is_some(),
        "to listen on {address}, set public_url under [http], so that Host can be checked"
    );
    if !address.ip().is_loopback() {
        tracing::warn!(
            "{address} is not loopback, and this door has no TLS; let only a proxy reach it"
        );
    }
    let socket = settings.proxy.as_ref().map(|_| site.proxy_socket.clone());
    // Only a team server, which nothing here has to start, has its port held.
    let listener = port::listen(address, ensure_running.is_none())?;
    let app = routes::app(HttpDoor::new(site, passwords, ensure_running, settings));
    let for_the_proxy = async {
        let Some(socket) = &socket else { return Ok(()) };
        listen::for_the_proxy(app.clone(), socket).await
    };
    tokio::try_join!(for_the_proxy, on_tcp(app.clone(), listener)).map(drop)
}
