//! The issuer's public keys, fetched when they are needed and kept for a while.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use jsonwebtoken::jwk::Jwk;
use reqwest::Method;
use tokio::time::Instant;

use super::{Rejection, discover, issuer_is_down, reply_to, request};

/// After this the keys are fetched again, so one that the issuer has withdrawn stops working.
const REFRESH_AFTER: Duration = Duration::from_secs(300);
/// How long fetched keys stay in use while the issuer is down.
const MAX_KEY_AGE: Duration = Duration::from_secs(3600);
/// However many unknown keys are named, the issuer is asked no more often.
const MIN_FETCH_INTERVAL: Duration = Duration::from_secs(1);

pub struct SigningKeys {
    issuer: String,
    keys: Mutex<Option<(Vec<Jwk>, Instant)>>,
    /// When the last fetch began, and whether it worked. Its holder is the only one to fetch.
    last_fetch: tokio::sync::Mutex<Option<(Instant, bool)>>,
}

impl SigningKeys {
    pub fn new(issuer: &str) -> Self {
        Self { issuer: issuer.into(), keys: Mutex::default(), last_fetch: Default::default() }
    }

    /// The key with this id. It is none only if the issuer, asked since this request came, has no
    /// such key.
    pub async fn find(self: &Arc<Self>, id: Option<&str>) -> Result<Option<Jwk>, Rejection> {
        let cached = || {
            let keys = self.keys.lock().expect("no holder panics");
            let (keys, fetched) = keys.as_ref().filter(|(_, at)| at.elapsed() < MAX_KEY_AGE)?;
            let is_meant = |key: &&Jwk| {
                id.map_or(keys.len() == 1, |id| key.common.key_id.as_deref() == Some(id))
            };
            Some((keys.iter().find(is_meant)?.clone(), fetched.elapsed()))
        };
        if let Some((key, age)) = cached() {
            // The refresh runs in the background, so a slow issuer delays no one whose key is known.
            if age > REFRESH_AFTER && self.last_fetch.try_lock().is_ok() {
                let keys = self.clone();
                tokio::spawn(async move { keys.refresh().await });
            }
            return Ok(Some(key));
        }
        match self.refresh().await {
            true => Ok(cached().map(|(key, _)| key)),
            false => Err(issuer_is_down()),
        }
    }

    /// Says whether a fetch that began after this call has worked.
    async fn refresh(&self) -> bool {
        let arrived = Instant::now();
        let mut last = self.last_fetch.lock().await;
        if last.is_none_or(|(began, _)| began < arrived) {
            tokio::time::sleep_until(last.map_or(arrived, |(began, _)| began + MIN_FETCH_INTERVAL))
                .await;
            let (began, keys) = (Instant::now(), self.fetch().await);
            *last = Some((began, keys.is_ok()));
            match keys {
                Ok(keys) => *self.keys.lock().expect("no holder panics") = Some((keys, began)),
                Err(error) => tracing::error!("cannot get the keys of {}: {error:#}", self.issuer),
            }
        }
        last.is_some_and(|(_, has_worked)| has_worked)
    }

    async fn fetch(&self) -> Result<Vec<Jwk>> {
        let url = discover(&self.issuer, "jwks_uri").await?;
        let set = reply_to(request(Method::GET, &url)?).await?;
        // A key of a kind that is unknown here must not hide the others.
        let keys = set["keys"].as_array().context("its key set has no keys")?.iter();
        let keys = keys.filter(|key| key["use"] != "enc");
        Ok(keys.filter_map(|key| serde_json::from_value(key.clone()).ok()).collect())
    }
}
