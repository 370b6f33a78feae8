//! `ui`: a web page on the member's own machine. It speaks MCP as that member, so it has no rights
//! of its own.
//!
//! | module | job |
//! |---|---|
//! | [`guard`] | Lets in only the member's own browser |
//! | [`files`] | The page's files, which are in the program |
//! | [`relay`] | Passes the page's calls on to the servers |
//! | [`shelf`] | Keeps drafts and steps between runs |
//! | [`differences`] | Compares two texts |
//! | [`markdown`] | Reads a document into elements that are safe to show |

mod differences;
mod files;
mod guard;
mod markdown;
mod relay;
mod shelf;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use clap::Args;
use serde_json::json;
use tokio::net::TcpListener;

use self::guard::Guard;
use self::relay::Relay;
use crate::output::browser;
use crate::output::terminal::{self, Output};
use crate::transport::connection::Connection;

/// With the same port each time, a bookmark goes on working.
const USUAL_PORT: u16 = 3104;
/// How long a browser has to read the file that leads it to the page.
const TIME_TO_OPEN: Duration = Duration::from_secs(60);

#[derive(Args)]
pub struct Ui {
    /// A loopback address and a port, or 0 for any [default: 127.0.0.1:3104, or else a free port]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Only print the address, and do not open a browser
    #[arg(long)]
    no_open: bool,
}

impl Ui {
    /// Serves until the process is ended.
    pub async fn run(self, connection: Option<Connection>, output: Output) -> Result<()> {
        let (relay, listener) = (Relay::to(connection)?, self.bind().await?);
        let guard = Arc::new(Guard::new(listener.local_addr()?)?);
        let url = guard.url();
        output.show(&json!({ "url": url }), || url.clone())?;
        output.say("Open that address in a browser. It works until you end this with Ctrl-C.")?;
        if !self.no_open
            && let Err(error) = open_browser(&url)
        {
            terminal::complain("warning:", &format!("cannot open a browser: {error:#}"));
        }
        let routes = Router::new()
            .route("/api/{call}", post(relay::answer))
            .with_state(Arc::new(relay))
            .fallback(get(files::serve))
            .layer(from_fn_with_state(guard, guard::admit));
        Ok(axum::serve(listener, routes).await?)
    }

    async fn bind(&self) -> Result<TcpListener> {
        let Some(typed) = &self.listen else {
            let ports = [USUAL_PORT, 0].map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
            return TcpListener::bind(&ports[..]).await.context("cannot listen on loopback");
        };
        let address = typed.replacen("localhost:", "127.0.0.1:", 1).parse::<SocketAddr>();
        let address = address.with_context(|| format!("{typed:?} is not like 127.0.0.1:3104"))?;
        ensure!(
            address.ip().is_loopback(),
            "the page acts as you, so it listens only on loopback; reach it from elsewhere with `ssh -L`"
        );
        TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
    }
}

fn open_browser(url: &str) -> Result<()> {
    let file = browser::open(url)?;
    std::thread::spawn(move || {
        std::thread::sleep(TIME_TO_OPEN);
        drop(file);
    });
    Ok(())
}
