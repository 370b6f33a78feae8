//! Asks the issuer about an opaque token, as RFC 7662 describes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use secrecy::ExposeSecret;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::sync::{OnceCell, Semaphore};

use super::{
    CLOCK_SKEW_SECONDS, EARLY, EXPIRED, FOREIGN, ISSUER_TIMEOUT, Rejection, bad, discover, has,
    issuer_is_down, misdirected, reply_to, request,
};
use crate::doors::http::settings::IntrospectionSettings;
use crate::service::site::read_secret;

/// So a token that the issuer has revoked works for this long at most.
const ANSWER_STANDS: Duration = Duration::from_secs(30);
const MAX_ANSWERS: usize = 10_000;
/// Anyone can send a token, and must not be able to flood the issuer that way.
const MAX_QUESTIONS_AT_ONCE: usize = 16;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub struct Introspection {
    issuer: String,
    client_id: String,
    secret_file: PathBuf,
    url: OnceCell<String>,
    questions: Semaphore,
    /// By the token's hash.
    answers: Mutex<HashMap<[u8; 32], (Instant, Value)>>,
}

impl Introspection {
    pub fn new(issuer: &str, settings: IntrospectionSettings, secrets: &Path) -> Self {
        Self {
            issuer: issuer.into(),
            client_id: settings.client_id,
            secret_file: secrets.join(settings.secret_file),
            url: OnceCell::new_with(settings.url),
            questions: Semaphore::new(MAX_QUESTIONS_AT_ONCE),
            answers: Mutex::default(),
        }
    }

    pub async fn claims(&self, token: &str, audiences: &[String]) -> Result<Value, Rejection> {
        let answer = self.answer(token).await.map_err(|error| {
            tracing::error!("cannot ask {} about a token: {error:#}", self.issuer);
            issuer_is_down()
        })?;
        check(&answer, &self.issuer, audiences).map(|()| answer)
    }

    async fn answer(&self, token: &str) -> Result<Value> {
        let (hash, asked_at) = (Sha256::digest(token).into(), Instant::now());
        let answers = || self.answers.lock().expect("no holder panics");
        if let Some((_, answer)) = answers().get(&hash).filter(|it| it.0.elapsed() < ANSWER_STANDS)
        {
            return Ok(answer.clone());
        }
        let answer = self.ask(token).await?;
        let mut answers = answers();
        if answers.len() >= MAX_ANSWERS {
            answers.clear();
        }
        answers.insert(hash, (asked_at, answer.clone()));
        Ok(answer)
    }

    async fn ask(&self, token: &str) -> Result<Value> {
        let turn = tokio::time::timeout(ISSUER_TIMEOUT, self.questions.acquire()).await;
        let _turn = turn.context("too many tokens are waiting")?;
        let url = self.url.get_or_try_init(|| discover(&self.issuer, "introspection_endpoint"));
        let secret = read_secret(&self.secret_file)?;
        let [id, secret, token] = [&self.client_id, secret.expose_secret(), token]
            .map(|text| utf8_percent_encode(text, ESCAPED).to_string());
        let request = request(Method::POST, url.await?)?
            .basic_auth(id, Some(secret))
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(format!("token={token}&token_type_hint=access_token"));
        let answer = reply_to(request).await?;
        ensure!(answer["active"].is_boolean(), "its answer lacks `active`");
        Ok(answer)
    }
}

/// An issuer may call any of its tokens active, so the rest of its answer is checked too.
fn check(answer: &Value, issuer: &str, audiences: &[String]) -> Result<(), Rejection> {
    let (now, skew) = (Timestamp::now().as_second() as f64, CLOCK_SKEW_SECONDS as f64);
    let fails = |claim: &str, test: &dyn Fn(&Value) -> bool| {
        !answer[claim].is_null() && !test(&answer[claim])
    };
    let is_for_access = |kind: &Value| {
        let kind = kind.as_str().unwrap_or_default().to_lowercase();
        ["bearer", "access", "access_token"].contains(&&*kind)
    };
    Err(if answer["active"] != true {
        bad("is unknown or revoked, or has expired")
    } else if fails("exp", &|end| end.as_f64().is_some_and(|end| now <= end + skew)) {
        bad(EXPIRED)
    } else if fails("nbf", &|start| start.as_f64().is_some_and(|start| start <= now + skew)) {
        bad(EARLY)
    } else if fails("iss", &|name| name == issuer) {
        bad(FOREIGN)
    } else if ["token_type", "token_use", "typ"].iter().any(|claim| fails(claim, &is_for_access))
        || !answer["cnf"].is_null()
    {
        bad("is no bearer access token")
    } else if !audiences.iter().any(|audience| has(&answer["aud"], audience)) {
        misdirected(audiences)
    } else {
        return Ok(());
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_live_bearer_token_for_this_audience_passes() {
        let fault = |claim: &str, value: Value| {
            let mut answer = json!({ "active": true, "aud": ["other", "ours"] });
            answer[claim] = value;
            match check(&answer, "issuer", &["ours".into()]) {
                Err(Rejection::BadToken(cause)) => cause,
                _ => "passes".into(),
            }
        };
        for (claim, value, expected) in [
            ("token_type", json!("Bearer"), "passes"),
            ("aud", json!("ours"), "passes"),
            ("active", json!(false), "unknown or revoked"),
            ("exp", json!(1), "expired"),
            ("exp", json!("never"), "expired"),
            ("nbf", json!(1e12), "not valid yet"),
            ("iss", json!("another"), "not from the issuer"),
            ("token_use", json!("refresh_token"), "no bearer"),
            ("typ", json!("ID"), "no bearer"),
            ("cnf", json!({ "jkt": "thumbprint" }), "no bearer"),
            ("aud", Value::Null, "another audience"),
        ] {
            assert!(fault(claim, value).contains(expected), "{claim}");
        }
    }
}
