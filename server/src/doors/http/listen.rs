//! Accepts connections: over TCP from anyone, and on a Unix socket from the proxy alone.
//!
//! `axum::serve` neither caps connections nor limits the time for a request's head, so this drives
//! hyper itself.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, UnixListener};
use tokio::sync::Semaphore;
use tower::ServiceExt;

use super::identity::Peer;
use super::routes::App;
use crate::unix;

/// The most open connections of one listener. More wait in the kernel's queue, so the door
/// never runs out of descriptors.
const MAX_CONNECTIONS: usize = 400;
/// How long a request's head may take to arrive. This also closes an idle connection.
const HEAD_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_HEAD_BYTES: usize = 64 * 1024;

pub async fn on_tcp(app: App, listener: TcpListener) -> Result<()> {
    tracing::info!("listening on http://{}", listener.local_addr()?);
    let accept = async || {
        let (stream, from) = listener.accept().await?;
        stream.set_nodelay(true)?;
        Ok((stream, Peer::Tcp(from.ip().to_canonical())))
    };
    serve(app, accept).await
}

/// Accepts only the account that owns the socket's folder. That names the proxy's account in a
/// container too, where the host's user database is out of reach.
pub async fn for_the_proxy(app: App, socket: &Path) -> Result<()> {
    let folder = socket.parent().context("no folder")?;
    let found =
        fs::metadata(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    ensure!(
        found.mode() & 0o007 == 0,
        "others can enter {}; run `agent-memory setup`",
        folder.display()
    );
    let listener: UnixListener = unix::listen(socket).await?;
    tracing::info!("listening for the proxy at {}", socket.display());
    let accept = async || {
        let (stream, _) = listener.accept().await?;
        let uid = stream.peer_cred()?.uid();
        ensure!(uid == found.uid(), "uid {uid} is not the proxy's account");
        Ok((stream, Peer::Proxy))
    };
    serve(app, accept).await
}

async fn serve<S>(app: App, accept: impl AsyncFn() -> Result<(S, Peer)>) -> !
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let permit = permits.clone().acquire_owned().await;
        let (stream, peer) = match accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!("a connection was not accepted: {error}");
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            }
        };
        let app = app.clone();
        tokio::spawn(async move {
            let answer = service_fn(|mut request: Request<Incoming>| {
                request.extensions_mut().insert(peer);
                app.clone().oneshot(request)
            });
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new())
                .header_read_timeout(HEAD_TIMEOUT)
                .max_buf_size(MAX_HEAD_BYTES);
            let _ = http.serve_connection(TokioIo::new(stream), answer).await;
            drop(permit);
        });
    }
}
