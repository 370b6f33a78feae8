//! `metrics`: prints the metrics once, or serves them to Prometheus.

mod exposition;
mod gather;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use agent_memory_client::output::terminal::Output;
use anyhow::{Context, Result};
use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use clap::Args;
use tokio::sync::Mutex;
use tower_http::normalize_path::NormalizePath;

use self::gather::Reader;
use super::installation::Installation;
use crate::doors::http::{on_tcp, port};
use crate::service::site::METRICS_ACCOUNT;
use crate::unix;

/// However often anyone asks, the database is asked no more often.
const ANSWER_STANDS: Duration = Duration::from_secs(5);

#[derive(Args)]
pub struct Metrics {
    /// Serve them at /metrics, to anyone who reaches it [default ADDR: `metrics_listen` in the
    /// settings]
    #[arg(long, value_name = "ADDR")]
    listen: Option<Option<SocketAddr>>,
}

impl Metrics {
    pub fn is_listener(&self) -> bool {
        self.listen.is_some()
    }

    pub async fn run(self, installation: Installation, output: Output) -> Result<()> {
        let Some(given) = self.listen else {
            return Ok(output.present(&gather::all(&installation, Reader::Operator).await)?);
        };
        let address = given.or(installation.site.layout.settings()?.metrics_listen);
        let address = address.context("give --listen an address, such as 127.0.0.1:3103")?;
        let listener = port::listen(address, false)?;
        if installation.team().is_some() {
            if unix::is_root() {
                unix::become_user(&unix::user(METRICS_ACCOUNT)?)?;
            }
            installation.site.metrics_login()?;
        }
        let state = Arc::new((installation, Mutex::new(None::<(Instant, String)>)));
        let answer = move || async move {
            let (installation, last) = &*state;
            let mut last = last.lock().await;
            last.take_if(|(at, _)| at.elapsed() > ANSWER_STANDS);
            let text = match &*last {
                Some((_, text)) => text.clone(),
                None => gather::all(installation, Reader::Anyone).await.to_string(),
            };
            last.get_or_insert((Instant::now(), text.clone()));
            ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text)
        };
        let app = NormalizePath::trim_trailing_slash(Router::new().route("/metrics", get(answer)));
        on_tcp(app, listener).await
    }
}
