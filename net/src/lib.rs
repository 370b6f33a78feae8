//! How agent-memory connects to other hosts: which cryptography TLS uses, which addresses count as
//! this machine, and HTTP clients that send a secret only to the address that they were given.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::{Client, ClientBuilder, Url, redirect};
use rustls::crypto::CryptoProvider;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
/// Shorter than the time after which the HTTP door closes an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(10);

/// The cryptography behind every TLS connection.
pub fn crypto_provider() -> CryptoProvider {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, and needs no CMake")]
    rustls::crypto::ring::default_provider()
}

/// True if a URL's host, such as `localhost` or `[::1]`, can only mean this machine.
pub fn is_loopback_host(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

pub fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(is_loopback_host)
}

/// True if no one on the network can read what is sent to this URL.
pub fn is_confidential(url: &Url) -> bool {
    url.scheme() == "https" || is_loopback(url)
}

/// A client for public downloads. It trusts the platform's certificates and follows redirects.
pub fn download_builder() -> ClientBuilder {
    // This fails only when a provider is installed already.
    let _ = crypto_provider().install_default();
    Client::builder()
}

/// A client for requests to `url` that carry a secret. It follows no redirect, and never reaches
/// this machine through a proxy, since either would show the secret to another host.
pub fn builder_for(url: &Url) -> ClientBuilder {
    let builder = download_builder().redirect(redirect::Policy::none());
    let builder = if is_loopback(url) { builder.no_proxy() } else { builder };
    // Plain HTTP has to work on a machine that has no certificate store.
    if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

/// [`builder_for`] with the time-outs that suit the HTTP door and a token issuer.
pub fn client_for(url: &Url) -> reqwest::Result<Client> {
    builder_for(url).connect_timeout(CONNECT_TIMEOUT).pool_idle_timeout(IDLE_TIMEOUT).build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tls_and_loopback_are_confidential() {
        for (url, expected) in [
            ("https://memory.example.com", true),
            ("http://LocalHost:3102", true),
            ("http://127.8.0.1", true),
            ("http://[::1]:3102", true),
            ("http://memory.example.com", false),
            ("http://localhost.example.com", false),
            ("http://127.0.0.1.example.com", false),
            ("http://localhost@example.com", false),
            ("http://0.0.0.0", false),
        ] {
            assert_eq!(is_confidential(&url.parse().unwrap()), expected, "{url}");
        }
    }
}
