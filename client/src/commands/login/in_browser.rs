//! Signs in through a browser on this machine: the authorization code grant, with PKCE and a redirect
//! to loopback (RFC 8252).

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use agent_memory_net::is_loopback;
use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::http::{StatusCode, Uri};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use reqwest::Url;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use super::discovery::{Discovery, OFFLINE_ACCESS};
use crate::output::{browser, terminal};
use crate::transport::sign_in::client::{Denial, OAuthClient, Tokens, confidential_url};

const GRANT_TYPE: &str = "authorization_code";
const DEFAULT_REDIRECT: &str = "http://127.0.0.1/callback";
const TIME_LIMIT: Duration = Duration::from_mins(10);

type Query = HashMap<String, String>;

pub async fn sign_in(discovery: &Discovery, opens_browser: bool) -> Result<(OAuthClient, Tokens)> {
    let Discovery { issuer, hints, scopes, .. } = discovery;
    let endpoint =
        issuer.authorization_endpoint.as_ref().context("the issuer has no sign-in page")?;
    let (listener, redirect) =
        listen(hints.redirect_uri.as_deref().unwrap_or(DEFAULT_REDIRECT)).await?;
    let client = discovery.client(GRANT_TYPE, Some(&redirect)).await?;

    let (state, verifier, nonce, scope) = (random()?, random()?, random()?, scopes.join(" "));
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier));
    let mut fields = vec![
        ("response_type", "code"),
        ("redirect_uri", redirect.as_str()),
        ("scope", &scope),
        ("state", &state),
        ("code_challenge", &challenge),
        ("code_challenge_method", "S256"),
    ];
    // The ID token goes unused, but some issuers insist on this.
    if scopes.iter().any(|scope| scope == "openid") {
        fields.push(("nonce", &nonce));
    }
    // OpenID Connect gives offline access only on consent. Entra does without, and would turn away
    // the users whose administrator has consented for them.
    if scopes.iter().any(|scope| scope == OFFLINE_ACCESS) && issuer.cloud_instance_name.is_none() {
        fields.push(("prompt", "consent"));
    }
    let mut url = confidential_url(endpoint)?;
    url.query_pairs_mut().extend_pairs(client.with_own_fields(&fields));
    terminal::complain("Sign in with a browser on this machine, at", url.as_str());
    let _file = if opens_browser { browser::open(url.as_str()).ok() } else { None };

    let answer = tokio::time::timeout(TIME_LIMIT, wait_for_redirect(listener, state.clone())).await;
    let mut answer = answer.context("nobody signed in within 10 minutes")??;
    ensure!(
        answer.get("iss").map_or(!issuer.sends_iss, |iss| *iss == issuer.issuer),
        "the answer is not from {}",
        issuer.issuer
    );
    if let Some(code) = answer.remove("error") {
        return Err(Denial { code, description: answer.remove("error_description") }.into());
    }
    let grant = [
        ("grant_type", GRANT_TYPE),
        ("code", answer.get("code").context("the issuer sent no code")?),
        ("redirect_uri", redirect.as_str()),
        ("code_verifier", &verifier),
    ];
    let tokens = client.tokens(&grant).await?;
    Ok((client, tokens))
}

/// Gives the address with the port that it got.
async fn listen(redirect_uri: &str) -> Result<(TcpListener, Url)> {
    let url =
        Url::parse(redirect_uri).ok().filter(|url| url.scheme() == "http" && is_loopback(url));
    let mut url =
        url.with_context(|| format!("the redirect {redirect_uri:?} is not to loopback"))?;
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let address =
        (host.parse().unwrap_or(IpAddr::from(Ipv4Addr::LOCALHOST)), url.port().unwrap_or(0));
    let listener =
        TcpListener::bind(address).await.with_context(|| format!("cannot listen at {url}"))?;
    let _ = url.set_port(Some(listener.local_addr()?.port()));
    Ok((listener, url))
}

/// Any local process or web page can call this port, so a request without the state is turned away.
async fn wait_for_redirect(listener: TcpListener, state: String) -> Result<Query> {
    let (sender, mut answers) = mpsc::unbounded_channel();
    let take = move |uri: Uri| async move {
        let url = Url::parse(&format!("http://localhost/?{}", uri.query().unwrap_or_default()));
        let query: Query = url.iter().flat_map(|url| url.query_pairs().into_owned()).collect();
        if !query.get("state").is_some_and(|it| it.as_bytes().ct_eq(state.as_bytes()).into()) {
            return (
                StatusCode::BAD_REQUEST,
                "This is no answer to the sign-in that agent-memory began.",
            );
        }
        let _ = sender.send(query);
        (StatusCode::OK, "You can close this page. Your terminal shows the result.")
    };
    // It serves on until the program ends, so that the browser gets its page.
    tokio::spawn(axum::serve(listener, Router::new().fallback(take)).into_future());
    answers.recv().await.context("the listener has stopped")
}

fn random() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(anyhow::Error::msg)?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
