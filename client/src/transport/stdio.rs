//! A server that this process has started, and speaks MCP with over its standard streams.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use tokio::process::{Child, Command};
use tokio::time::timeout;

/// How long a server gets to exit by itself.
const EXIT_LIMIT: Duration = Duration::from_secs(2);

pub struct StdioServer {
    pub service: RunningService<RoleClient, ()>,
    pub process: Child,
}

impl StdioServer {
    /// Its standard error is ours, so a refusal reaches the user in its own words.
    pub async fn start(command: std::process::Command) -> Result<Self> {
        let (program, mut command) = (command.get_program().to_owned(), Command::from(command));
        let program = program.display();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut process = command.spawn().with_context(|| format!("cannot start {program}"))?;
        let pipes = process.stdout.take().zip(process.stdin.take()).expect("both are piped");
        match ().serve(pipes).await {
            Ok(service) => Ok(Self { service, process }),
            Err(error) => match timeout(EXIT_LIMIT, process.wait()).await {
                Ok(status) => bail!("{program} ended before the server answered ({})", status?),
                Err(_) => bail!("the server's greeting is not MCP: {error}"),
            },
        }
    }

    /// Hides its standard error. If it fails to start, the last line of that is in the error.
    pub async fn start_quietly(mut command: std::process::Command) -> Result<Self> {
        // A pipe would do, but a master ssh process keeps it open long after.
        let errors = tempfile::tempfile().ok();
        let copy = errors.as_ref().and_then(|file| file.try_clone().ok());
        command.stderr(copy.map_or(Stdio::null(), Stdio::from));
        Self::start(command).await.map_err(|error| match errors.and_then(last_line) {
            Some(line) => anyhow!("{error:#}: {line}"),
            None => error,
        })
    }

    /// The release that it named in the handshake.
    pub fn version(&self) -> Option<String> {
        Some(self.service.peer_info()?.server_info.as_ref()?.version.clone())
    }

    /// Ends its input, which lets it finish and exit.
    pub async fn close(mut self) {
        let _ = self.service.cancel().await;
        let _ = timeout(EXIT_LIMIT, self.process.wait()).await;
    }
}

fn last_line(mut file: File) -> Option<String> {
    file.rewind().ok()?;
    io::read_to_string(file.take(4096)).ok()?.lines().last().map(String::from)
}
