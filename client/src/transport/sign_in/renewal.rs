//! Trades the refresh token for the next access token.
//!
//! An issuer may void the old refresh token as it hands out a new one. A hook can be ended at any
//! moment, and would then lose the sign-in. So this runs in a process that outlives its caller.

use std::env;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use reqwest::Url;
use tokio::process::{Child, Command};

use super::client::Denial;
use super::saved::{Door, SavedLogin};

/// Renewals that wait for one which hangs give up after this.
const WAIT_FOR_LOCK: Duration = Duration::from_secs(20);

#[derive(Args)]
pub struct RenewLogin {
    door: Url,
    /// That of the access token which is to be replaced
    serial: String,
}

pub(super) fn start(door: &Door, saved: &SavedLogin) -> Result<Child> {
    let mut command = Command::new(env::current_exe()?);
    command.args(["renew-login", &door.to_string(), &saved.serial]);
    #[cfg(unix)]
    command.process_group(0);
    Ok(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?)
}

pub(super) async fn wait_for(renewal: Child) -> Result<()> {
    let output = renewal.wait_with_output().await?;
    let cause = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "cannot renew the sign-in: {}",
        cause.trim().trim_start_matches("error: ")
    );
    Ok(())
}

impl RenewLogin {
    pub async fn run(self) -> Result<()> {
        let door = Door::of(&self.door);
        let lock = tokio::time::timeout(WAIT_FOR_LOCK, door.lock()).await;
        let _lock = lock.context("an earlier renewal has not ended")??;
        // Another process may have renewed it meanwhile.
        let Some(mut saved) = SavedLogin::load(&door)?.filter(|saved| saved.serial == self.serial)
        else {
            return Ok(());
        };
        let Some(kept) = saved.refresh_token.take() else { return Ok(()) };
        let token = kept.read().await.context("run `agent-memory login` if this lasts")?;
        let grant = [("grant_type", "refresh_token"), ("refresh_token", &token)];
        match saved.client.tokens(&grant).await {
            Ok(tokens) => {
                let kept = match &tokens.refresh_token {
                    Some(next) if *next != token => kept.replace(next).await,
                    _ => kept,
                };
                SavedLogin::new(saved.client, &tokens, Some(kept)).save(&door)
            }
            // Without its refresh token, the sign-in ends with its access token.
            Err(error) if error.downcast_ref().is_some_and(is_final) => {
                let _ = kept.delete().await;
                saved.save(&door)
            }
            Err(error) => Err(error),
        }
    }
}

fn is_final(denial: &Denial) -> bool {
    !["temporarily_unavailable", "server_error", "slow_down", "too_many_requests"]
        .contains(&&*denial.code)
}
