//! Accepts connections: over TCP from anyone, and on a Unix socket from the proxy alone.

use std::convert::Infallible;
use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hyper::HeaderMap;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, UnixListener};
use tokio::sync::Semaphore;

use super::HttpDoor;
use crate::unix;

/// For each listener. More wait in the kernel's queue, so the door never runs out of descriptors.
const MAX_CONNECTIONS: usize = 400;
/// For a request's head, and so for an idle connection.
const HEAD_LIMIT: Duration = Duration::from_secs(20);
const MAX_HEAD_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy)]
pub enum Peer {
    Tcp(IpAddr),
    /// The kernel says that it is the proxy's account.
    Proxy,
}

impl Peer {
    /// For the audit record. What stands before the door on this host says where it was called from.
    pub fn address(self, headers: &HeaderMap) -> String {
        let passed_on = || headers.get("x-real-ip")?.to_str().ok()?.parse::<IpAddr>().ok();
        match self {
            Self::Tcp(ip) => passed_on().filter(|_| ip.is_loopback()).unwrap_or(ip).to_string(),
            Self::Proxy => passed_on().map(|ip| ip.to_string()).unwrap_or_default(),
        }
    }
}

pub async fn on_tcp(door: Arc<HttpDoor>, address: SocketAddr) -> Result<()> {
    let listener =
        TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    tracing::info!("listening on http://{}", listener.local_addr()?);
    let accept = async || {
        let (stream, from) = listener.accept().await?;
        stream.set_nodelay(true)?;
        Ok((stream, Peer::Tcp(from.ip().to_canonical())))
    };
    serve(door, accept).await
}

/// The folder's owner is the proxy's account, which is how a container knows it too.
pub async fn for_the_proxy(door: Arc<HttpDoor>, socket: &Path) -> Result<()> {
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
    serve(door, accept).await
}

async fn serve<S>(door: Arc<HttpDoor>, accept: impl AsyncFn() -> Result<(S, Peer)>) -> !
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let place = places.clone().acquire_owned().await;
        let (stream, peer) = match accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!("a connection was not accepted: {error}");
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            }
        };
        let door = door.clone();
        tokio::spawn(async move {
            let answer = service_fn(|request| async {
                Ok::<_, Infallible>(door.answer(request, peer).await)
            });
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new())
                .header_read_timeout(HEAD_LIMIT)
                .max_buf_size(MAX_HEAD_BYTES);
            let _ = http.serve_connection(TokioIo::new(stream), answer).await;
            drop(place);
        });
    }
}
