//! A sign-in that `login` has saved: where its tokens are kept, and how they are renewed.
//!
//! | module | job |
//! |---|---|
//! | [`client`] | Asks the issuer for tokens, and revokes them |
//! | [`saved`] | The file that holds a sign-in |
//! | [`keyring`] | The system's store for the refresh token |
//! | [`renewal`] | Gets the next access token, in a process of its own |

pub mod client;
mod keyring;
pub mod renewal;
pub mod saved;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;

use self::saved::{Door, SavedLogin};
use super::notice;
use crate::user_files::session_files;

/// An access token for this door, other than `rejected`. It never asks the user for anything.
pub async fn access_token(door: &Door, rejected: Option<&str>) -> Result<String> {
    let saved = load(door)?;
    let now = Timestamp::now();
    let is_usable =
        rejected != Some(&saved.access_token) && saved.expires_at.is_none_or(|end| now < end);
    if is_usable {
        if saved.can_be_renewed() && saved.renew_at.is_some_and(|due| due < now) {
            // The call does not wait for this.
            let _ = renewal::start(door, &saved);
        }
        return Ok(saved.access_token);
    }
    if saved.can_be_renewed() {
        renewal::wait_for(renewal::start(door, &saved)?).await?;
    }
    let renewed = load(door)?;
    if renewed.serial != saved.serial {
        return Ok(renewed.access_token);
    }
    let advice = format!("the sign-in has ended; run `agent-memory login --url {door}`");
    if session_files::claim(&format!("the end of the sign-in {}", saved.serial)) {
        notice::leave(&advice);
    }
    bail!(advice)
}

fn load(door: &Door) -> Result<SavedLogin> {
    SavedLogin::load(door)?
        .with_context(|| format!("you are signed out; run `agent-memory login --url {door}`"))
}
