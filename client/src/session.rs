//! One MCP conversation with a server.

use std::fs::File;
use std::process::Stdio;
use std::time::Duration;

use agent_memory_api::AUTOMATIC;
use anyhow::{Context, Result, anyhow, bail};
use rmcp::model::{CallToolRequestParams, CallToolResult};
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::connection::{Connection, Way};
use crate::http::Endpoint;
use crate::terminal::Progress;
use agent_memory_api::ServerName;

/// The code of a private store that is on its way up. Its message says how far it is.
const STARTING: &str = "STARTING: ";

pub struct Session {
    channel: Channel,
    is_automatic: bool,
}

enum Channel {
    Pipes(RunningService<RoleClient, ()>, Child),
    /// The door is stateless, so it needs no greeting.
    Http(Endpoint),
}

impl Session {
    /// The server's standard error is ours, so a refusal reaches the user in its own words.
    pub async fn open(connection: &Connection, server: ServerName) -> Result<Self> {
        if let Way::Http(remote) = &connection.way {
            let endpoint = remote.endpoint(server)?;
            endpoint.ping().await?;
            return Ok(Self { channel: Channel::Http(endpoint), is_automatic: false });
        }
        Self::start(connection.command(server)?.into(), false).await
    }

    pub async fn open_for_hook(connection: &Connection, errors: Option<File>) -> Result<Self> {
        if let Way::Http(remote) = &connection.way {
            return Ok(Self {
                channel: Channel::Http(remote.endpoint(ServerName::Memory)?),
                is_automatic: true,
            });
        }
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
            Ok(service) => Ok(Self { channel: Channel::Pipes(service, server), is_automatic }),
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
            let reply = self.channel.call(request).await?;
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
    pub async fn close(self) {
        if let Channel::Pipes(service, mut server) = self.channel {
            let _ = service.cancel().await;
            let _ = timeout(Duration::from_secs(2), server.wait()).await;
        }
    }
}

impl Channel {
    async fn call(&self, params: CallToolRequestParams) -> Result<CallToolResult> {
        match self {
            Self::Pipes(service, _) => {
                service.call_tool(params).await.context("the connection broke")
            }
            Self::Http(endpoint) => {
                let request =
                    json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
                let mut reply = endpoint.post(request.to_string().as_bytes()).await?;
                if let Some(message) = reply["error"]["message"].as_str() {
                    bail!("{message}");
                }
                serde_json::from_value(reply["result"].take()).context("the reply is not MCP")
            }
        }
    }
}
