//! One MCP conversation with a server.

use std::fs::File;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use serde_json::Value;
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::ServerName;
use crate::connection::Connection;
use crate::terminal::Progress;

/// The code of a private store that is on its way up. Its message says how far it is.
const STARTING: &str = "STARTING: ";
/// In a call's `_meta`: a hook made it, so it is no recall, and its disconnect ends no session.
pub const AUTOMATIC: &str = "agent-memory/automatic";

pub struct Session {
    service: RunningService<RoleClient, ()>,
    server: Child,
    is_automatic: bool,
}

impl Session {
    /// The server's standard error is ours, so a refusal reaches the user in its own words.
    pub async fn open(connection: &Connection, server: ServerName) -> Result<Self> {
        Self::start(connection.command(server)?.into(), false).await
    }

    pub async fn open_for_hook(connection: &Connection, errors: Option<File>) -> Result<Self> {
        let mut command = connection.command(ServerName::Memory)?;
        command.stderr(errors.map_or(Stdio::null(), Stdio::from));
        Self::start(command.into(), true).await
    }

    async fn start(mut command: Command, is_automatic: bool) -> Result<Self> {
        let program = command.as_std().get_program().display().to_string();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut server = command.spawn().with_context(|| format!("cannot start {program}"))?;
        let pipes = server.stdout.take().zip(server.stdin.take()).expect("both are piped");
        match ().serve(pipes).await {
            Ok(service) => Ok(Self { service, server, is_automatic }),
            Err(error) => match timeout(Duration::from_secs(2), server.wait()).await {
                Ok(status) => bail!("{program} ended before the server answered ({})", status?),
                Err(_) => bail!("the server's greeting is not MCP: {error}"),
            },
        }
    }

    /// Calls a tool, and waits out a private store's first start. A null argument is left out.
    pub async fn call(&self, tool: &'static str, arguments: Value) -> Result<Value> {
        let mut arguments = arguments.as_object().cloned().unwrap_or_default();
        arguments.retain(|_, value| !value.is_null());
        let mut progress = Progress::default();
        loop {
            let mut request = CallToolRequestParams::new(tool).with_arguments(arguments.clone());
            if self.is_automatic {
                request.meta.get_or_insert_default().insert(AUTOMATIC.into(), true.into());
            }
            let reply = self.service.call_tool(request).await.context("the connection broke")?;
            let failure = reply.content.first().and_then(|block| block.as_text());
            let failure = failure.map_or("the server gave no result", |block| &block.text);
            let result = reply.structured_content.filter(|_| reply.is_error != Some(true));
            // `healthcheck` describes a failure instead of failing.
            let cause = result.as_ref().map_or(Some(failure), |r| r["database"]["error"].as_str());
            match cause.and_then(|cause| cause.strip_prefix(STARTING)) {
                Some(step) => progress.show(step.split(';').next().unwrap_or(step)),
                None => return result.ok_or_else(|| anyhow!("{failure}")),
            }
        }
    }

    /// Ends the input, which lets the server finish and leave by itself.
    pub async fn close(mut self) {
        let _ = self.service.cancel().await;
        let _ = timeout(Duration::from_secs(2), self.server.wait()).await;
    }
}
