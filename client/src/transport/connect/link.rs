//! One run of a server's command, spoken to line by line.

use std::io::{self, Write};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use crate::transport::refusal;

/// A server answers a ping at once, even during a slow call. One that does not is out of reach.
const SILENCE: Duration = Duration::from_secs(4);
/// ssh may first have to connect, and ask for a key.
const GREETING_LIMIT: Duration = Duration::from_secs(15);
/// How long a command that has ended may take to say why.
const LAST_WORDS: Duration = Duration::from_millis(200);
const OWN_ID: &str = "agent-memory-connect";

pub struct Link {
    server: Child,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
    pings: u64,
}

impl Link {
    /// Succeeds once the server has answered.
    pub async fn open(command: std::process::Command) -> Result<Self> {
        let mut command = Command::from(command);
        let program = command.as_std().get_program().display().to_string();
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        let mut server = command.spawn().with_context(|| format!("cannot start {program}"))?;
        let (output, input) =
            server.stdout.take().zip(server.stdin.take()).expect("both are piped");
        let complaints = tokio::spawn(pass_on(server.stderr.take().expect("it is piped")));
        let mut link = Self { server, input, output: BufReader::new(output).lines(), pings: 0 };
        let greeting = async {
            let id = link.send_ping().await?;
            link.relay_until(&id, GREETING_LIMIT).await
        };
        let Err(error) = greeting.await else { return Ok(link) };
        drop(link);
        match timeout(LAST_WORDS, complaints).await {
            Ok(Ok(Some(refusal))) => bail!("{refusal}"),
            _ => Err(error),
        }
    }

    /// Returns once the server has read all that was sent before.
    pub async fn ping(&mut self) -> Result<()> {
        let id = self.send_ping().await?;
        self.relay_until(&id, SILENCE).await.map(drop)
    }

    pub async fn request(&mut self, request: &Value) -> Result<Value> {
        self.send(request.to_string().as_bytes()).await?;
        self.relay_until(&request["id"], SILENCE).await
    }

    pub async fn send(&mut self, line: &[u8]) -> Result<()> {
        // In pieces, so that only a standstill runs out of time, and not a slow network.
        for piece in line.chunks(16 * 1024).chain([&b"\n"[..]]) {
            let written = timeout(2 * SILENCE, self.input.write_all(piece)).await;
            written.context("the server does not read")?.context("the connection closed")?;
        }
        Ok(self.input.flush().await?)
    }

    /// Ends the input, which lets the server finish and leave by itself.
    pub async fn close(self) {
        let Self { mut server, input, .. } = self;
        drop(input);
        let _ = timeout(Duration::from_secs(2), server.wait()).await;
    }

    async fn send_ping(&mut self) -> Result<Value> {
        self.pings += 1;
        let id = json!(format!("{OWN_ID}-{}", self.pings));
        let ping = json!({ "jsonrpc": "2.0", "id": id, "method": "ping" });
        self.send(ping.to_string().as_bytes()).await.map(|()| id)
    }

    /// Gives the reply to `id`. What else the server says, but for our own pings, goes to the client.
    async fn relay_until(&mut self, id: &Value, silence_limit: Duration) -> Result<Value> {
        let is_ours = |id: &Value| id.as_str().is_some_and(|id| id.starts_with(OWN_ID));
        let mut is_pinged = is_ours(id);
        loop {
            let Ok(line) = timeout(silence_limit, self.output.next_line()).await else {
                if std::mem::replace(&mut is_pinged, true) {
                    bail!("the server has gone silent");
                }
                self.send_ping().await?;
                continue;
            };
            // A shell's start-up file may print. That is no business of the client's.
            let line = line?.context("the connection closed")?;
            let Ok(message @ Value::Object(_)) = serde_json::from_str(&line) else { continue };
            if message["id"] == *id && message.get("method").is_none() {
                return Ok(message);
            }
            is_pinged = is_ours(id);
            if !is_ours(&message["id"]) {
                super::reply(&message)?;
            }
        }
    }
}

/// Copies a command's standard error to ours, and gives the line that tells of a refusal.
async fn pass_on(errors: ChildStderr) -> Option<String> {
    let (mut lines, mut refusal) = (BufReader::new(errors).split(b'\n'), None);
    while let Ok(Some(line)) = lines.next_segment().await {
        let line = String::from_utf8_lossy(&line);
        let _ = writeln!(io::stderr(), "{line}");
        if refusal::is_in(&line) {
            refusal = Some(line.trim().to_owned());
        }
    }
    refusal
}
