//! `login` and `logout`, for an HTTP door that takes an OpenID Connect issuer's tokens.

mod discovery;
mod in_browser;
mod on_device;

use std::{env, fmt};

use agent_memory_api::ServerName;
use agent_memory_api::tools::Healthcheck;
use anyhow::{Context, Result, bail};
use clap::Args;
use serde::Serialize;

use self::discovery::Discovery;
use crate::output::terminal::{self, Output};
use crate::transport::connection::{Connection, Transport};
use crate::transport::http::{Remote, TOKEN_VARIABLE};
use crate::transport::notice;
use crate::transport::session::Session;
use crate::transport::sign_in::saved::{RefreshToken, SavedLogin};
use crate::worktree::findings;

#[derive(Args)]
pub struct Login {
    /// Enter a code in a browser on any device [default on a machine without a display]
    #[arg(long)]
    device: bool,
    /// Only print the address, and do not open a browser
    #[arg(long, conflicts_with = "device")]
    no_open: bool,
    /// A public client at the issuer [default: the one that the server names, or a new one]
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
}

#[derive(Serialize)]
struct SignedIn {
    url: String,
    user: String,
    tenant: String,
    /// Where the refresh token is. None if the issuer gave none.
    kept_in: Option<String>,
}

#[derive(Serialize)]
struct SignedOut {
    url: String,
    was_signed_in: bool,
}

impl Login {
    pub async fn run(self, connection: Option<Connection>, output: Output) -> Result<()> {
        let remote = remote_of(connection)?;
        let door = remote.door()?;
        let mut discovery = Discovery::of(&door).await?;
        discovery.hints.client_id = self.client_id.or(discovery.hints.client_id);
        let has_device_codes = discovery.issuer.device_authorization_endpoint.is_some();
        let (client, tokens) =
            if self.device || has_device_codes && !self.no_open && !has_a_display() {
                on_device::sign_in(&discovery).await?
            } else {
                in_browser::sign_in(&discovery, !self.no_open).await?
            };
        // An earlier sign-in stays, unless the door takes this one.
        let (user, tenant) = caller_with(&remote, &tokens.access_token).await?;

        let _lock = door.lock().await?;
        let earlier = SavedLogin::load(&door).unwrap_or_default();
        let refresh_token = match &tokens.refresh_token {
            Some(token) => Some(RefreshToken::keep(token).await),
            None => None,
        };
        let kept_in = match &refresh_token {
            Some(RefreshToken::InKeyring(_)) => Some("the system's keyring".into()),
            Some(RefreshToken::InFile(_)) => Some(door.file()?.display().to_string()),
            None => None,
        };
        SavedLogin::new(client, &tokens, refresh_token).save(&door)?;
        // It is not revoked, since an issuer may then end the new sign-in with it.
        if let Some(token) = earlier.and_then(|earlier| earlier.refresh_token) {
            let _ = token.delete().await;
        }
        // The copies may hold the private notes of whoever was signed in before.
        findings::delete_all()?;
        notice::take();
        if remote.prefers_its_own_token() {
            terminal::complain(
                "warning:",
                "this connection has a token of its own, which is used in place of the sign-in",
            );
        }
        Ok(output.present(&SignedIn { url: door.to_string(), user, tenant, kept_in })?)
    }
}

pub async fn logout(connection: Option<Connection>, output: Output) -> Result<()> {
    let door = remote_of(connection)?.door()?;
    let (_lock, was_signed_in) = (door.lock().await?, door.has_login());
    let saved = SavedLogin::load(&door).unwrap_or_default();
    SavedLogin::delete(&door)?;
    findings::delete_all()?;
    if let Some(saved) = saved
        && let Err(error) = revoke(&saved).await
    {
        terminal::complain(
            "warning:",
            &format!("the sign-in is not revoked at the issuer: {error:#}"),
        );
    }
    Ok(output.present(&SignedOut { url: door.to_string(), was_signed_in })?)
}

async fn revoke(saved: &SavedLogin) -> Result<()> {
    // Most issuers cannot revoke a signed access token. It ends by itself.
    let _ = saved.client.revoke(&saved.access_token, "access_token").await;
    let Some(kept) = &saved.refresh_token else { return Ok(()) };
    let token = kept.read().await?;
    let revoked = saved.client.revoke(&token, "refresh_token").await;
    kept.delete().await.and(revoked)
}

fn remote_of(connection: Option<Connection>) -> Result<Remote> {
    match connection.map(|connection| connection.transport) {
        Some(Transport::Http(remote)) => Ok(remote),
        _ => bail!("give the server's address with --url; only the HTTP door has a sign-in"),
    }
}

/// The name and the tenant that the door gives the holder of this token.
async fn caller_with(remote: &Remote, token: &str) -> Result<(String, String)> {
    let mut remote = Remote { bearer_token_env: Some(TOKEN_VARIABLE.into()), ..remote.clone() };
    remote.env.insert(TOKEN_VARIABLE.into(), token.into());
    let health = async {
        let session = Session::open(&Transport::Http(remote).into(), ServerName::Memory).await?;
        session.call(Healthcheck {}).await
    };
    let caller = health
        .await
        .context("the issuer signed you in, but the server does not let you in")?
        .result
        .caller;
    Ok((caller.user, caller.tenant))
}

fn has_a_display() -> bool {
    let is_set = |name: &str| env::var_os(name).is_some_and(|value| !value.is_empty());
    match cfg!(target_os = "linux") {
        true => is_set("DISPLAY") || is_set("WAYLAND_DISPLAY"),
        false => !is_set("SSH_CONNECTION"),
    }
}

impl fmt::Display for SignedIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { url, user, tenant, kept_in } = self;
        writeln!(f, "Signed in to {url} as {user}, in {tenant}.")?;
        match kept_in {
            Some(place) => writeln!(f, "The refresh token is in {place}.")?,
            None => writeln!(
                f,
                "The issuer gave no refresh token, so this ends when the access token expires."
            )?,
        }
        write!(f, "`agent-memory client-config --write --url {url}` has your agents use it.")
    }
}

impl fmt::Display for SignedOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.was_signed_in { "Signed out of" } else { "You were not signed in to" };
        write!(f, "{verb} {}.", self.url)
    }
}
