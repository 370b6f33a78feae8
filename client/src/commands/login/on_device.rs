//! Signs in with a code that the user enters in a browser on any device (RFC 8628).

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::discovery::Discovery;
use crate::output::terminal;
use crate::transport::sign_in::client::{Denial, OAuthClient, Tokens};

const GRANT_TYPE: &str = "urn:ietf:params:oauth:grant-type:device_code";
/// The default pause between two polls, and what is added to it when the issuer asks.
const STEP_SECONDS: u64 = 5;

#[derive(Deserialize)]
struct DeviceCode {
    device_code: String,
    user_code: String,
    verification_uri: String,
    expires_in: u64,
    interval: Option<u64>,
}

pub async fn sign_in(discovery: &Discovery) -> Result<(OAuthClient, Tokens)> {
    let endpoint = discovery.issuer.device_authorization_endpoint.as_ref();
    let endpoint = endpoint.context("the issuer has no device codes; leave --device out")?;
    let client = discovery.client(GRANT_TYPE, None).await?;
    let code: DeviceCode = client.post(endpoint, &[("scope", &discovery.scopes.join(" "))]).await?;
    let DeviceCode { device_code, user_code, verification_uri, expires_in, interval } = &code;
    terminal::complain("On any device, open", &format!("{verification_uri} and enter {user_code}"));

    let (began, mut seconds) = (Instant::now(), interval.unwrap_or(STEP_SECONDS).max(1));
    while began.elapsed().as_secs() < *expires_in {
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        let error = match client
            .tokens(&[("grant_type", GRANT_TYPE), ("device_code", device_code)])
            .await
        {
            Ok(tokens) => return Ok((client, tokens)),
            Err(error) => error,
        };
        match error.downcast_ref::<Denial>().map(|denial| denial.code.as_str()) {
            Some("authorization_pending") => {}
            Some("slow_down") => seconds += STEP_SECONDS,
            None if error.is::<reqwest::Error>() => seconds += STEP_SECONDS,
            _ => return Err(error),
        }
    }
    bail!("the code has expired; run `agent-memory login` again")
}
