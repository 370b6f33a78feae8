//! What a hook and a keeper say to each other: a greeting, one request and its reply, each a line of
//! JSON. Each side asks the kernel who the other is, and talks only to its own user.

use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

use agent_memory_api::ErrorCode;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

const STOP_LIMIT: Duration = Duration::from_secs(5);

/// The reply is a `Result` with the error as text.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Version,
    Call(Box<CallToolRequestParams>),
    /// It has no reply. The connection closes when the keeper has exited.
    Stop,
}

pub struct Wire(BufReader<UnixStream>);

impl Wire {
    pub fn to_own_user(stream: UnixStream) -> io::Result<Self> {
        if stream.peer_cred()?.uid() != nix::unistd::geteuid().as_raw() {
            return Err(io::Error::other("another user's process is at the other end"));
        }
        Ok(Self(BufReader::new(stream)))
    }

    pub async fn connect(socket: &Path) -> io::Result<Self> {
        Self::greeted(UnixStream::connect(socket).await?.into_std()?).await
    }

    /// Waits for the keeper's greeting.
    pub async fn greeted(stream: std::os::unix::net::UnixStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        let mut wire = Self::to_own_user(UnixStream::from_std(stream)?)?;
        wire.receive::<()>().await.map(|()| wire)
    }

    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.0.write_all(&line_of(message)?).await
    }

    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = Vec::new();
        if self.0.read_until(b'\n', &mut line).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(serde_json::from_slice(&line)?)
    }

    /// Resolves when the other side has hung up.
    pub async fn closed(&mut self) {
        let _ = self.0.fill_buf().await;
    }
}

/// Tells a keeper to stop, and waits until it has.
pub fn stop(socket: &Path) -> io::Result<()> {
    let mut stream = std::os::unix::net::UnixStream::connect(socket)?;
    stream.set_read_timeout(Some(STOP_LIMIT))?;
    stream.write_all(&line_of(&Request::Stop)?)?;
    stream.read_to_end(&mut Vec::new()).map(drop)
}

pub fn has_failed_with(code: ErrorCode, result: &CallToolResult) -> bool {
    let text = result.content.first().and_then(|block| block.as_text());
    text.is_some_and(|it| code.message_in(&it.text).is_some())
}

fn line_of(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
