//! One MCP conversation with a server.

use std::fs::File;
use std::process::Stdio;
use std::time::Duration;

use agent_memory_api::tools::{Health, Healthcheck, Reply, Request};
use agent_memory_api::{AUTOMATIC, ERASED_AT, ErrorCode, ServerName, Verbatim};
use anyhow::{Context, Result, anyhow, bail};
use rmcp::model::{CallToolRequestParams, CallToolResult};
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::connection::{Connection, Transport};
use crate::http::Endpoint;
use crate::terminal::{self, Progress};
use crate::{findings, refusal, trigger_copy};

/// A tool's result and warnings. It serialises as the server sent it, so `--json` loses no field.
pub type Received<T> = Verbatim<Reply<T>>;

pub struct Session {
    channel: Channel,
    is_automatic: bool,
}

enum Channel {
    /// With the server's process, if this one has started it.
    Pipes(RunningService<RoleClient, ()>, Option<Child>),
    /// The door is stateless, so it needs no greeting.
    Http(Endpoint),
}

impl Session {
    /// The server's standard error is ours, so a refusal reaches the user in its own words.
    pub async fn open(connection: &Connection, server: ServerName) -> Result<Self> {
        if let Transport::Http(remote) = &connection.transport {
            let endpoint = remote.endpoint(server)?;
            endpoint.ping().await?;
            return Ok(Self { channel: Channel::Http(endpoint), is_automatic: false });
        }
        let session = Self::start(connection.command(server)?.into(), false).await?;
        refusal::forget(connection);
        Ok(session)
    }

    pub async fn open_for_hook(connection: &Connection, errors: Option<File>) -> Result<Self> {
        if let Transport::Http(remote) = &connection.transport {
            return Ok(Self {
                channel: Channel::Http(remote.endpoint(ServerName::Memory)?),
                is_automatic: true,
            });
        }
        #[cfg(unix)]
        if let Transport::Local(store) = &connection.transport
            && let Some(session) = Self::with_worker_of(store).await
        {
            return Ok(session);
        }
        refusal::check(connection)?;
        let mut command = connection.command(ServerName::Memory)?;
        command.stderr(errors.map_or(Stdio::null(), Stdio::from));
        Self::start(command.into(), true).await
    }

    /// None unless the private store's worker greets at once.
    #[cfg(unix)]
    async fn with_worker_of(store: &std::path::Path) -> Option<Self> {
        let greeting = ().serve(crate::hook_socket::connect(store).await?);
        let service = timeout(Duration::from_millis(150), greeting).await.ok()?.ok()?;
        Some(Self { channel: Channel::Pipes(service, None), is_automatic: true })
    }

    async fn start(mut command: Command, is_automatic: bool) -> Result<Self> {
        let program = command.as_std().get_program().display().to_string();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut server = command.spawn().with_context(|| format!("cannot start {program}"))?;
        let pipes = server.stdout.take().zip(server.stdin.take()).expect("both are piped");
        match ().serve(pipes).await {
            Ok(service) => {
                Ok(Self { channel: Channel::Pipes(service, Some(server)), is_automatic })
            }
            Err(error) => match timeout(Duration::from_secs(2), server.wait()).await {
                Ok(status) => bail!("{program} ended before the server answered ({})", status?),
                Err(_) => bail!("the server's greeting is not MCP: {error}"),
            },
        }
    }

    /// Calls the request's tool.
    pub async fn call<R: Request + Serialize>(&self, request: R) -> Result<Received<R::Result>> {
        self.call_as(request).await
    }

    /// Calls a tool with a command's options laid over the request. They go as the user typed them,
    /// so that the server is the one judge of `--limit five`.
    pub async fn call_with<R: Request + Serialize>(
        &self,
        request: R,
        options: &impl Serialize,
    ) -> Result<Received<R::Result>> {
        let mut arguments = given(&request)?;
        arguments.extend(given(options)?);
        self.send(R::TOOL, arguments, self.is_automatic).await
    }

    /// Calls a tool for the program's own needs, so that it does not count as use of a note.
    pub async fn peek<R: Request + Serialize>(&self, request: R) -> Result<Received<R::Result>> {
        self.send(R::TOOL, given(&request)?, true).await
    }

    /// Calls a tool and reads its result as a `T`, such as one that keeps its items [`Verbatim`].
    pub async fn call_as<R: Request + Serialize, T: DeserializeOwned>(
        &self,
        request: R,
    ) -> Result<Received<T>> {
        self.send(R::TOOL, given(&request)?, self.is_automatic).await
    }

    /// Calls a tool for the web page, which has made up the arguments. It counts as no use of a note.
    pub async fn relay(&self, tool: &'static str, arguments: Map<String, Value>) -> Result<Value> {
        Ok(serde_json::to_value(self.send::<Map<String, Value>>(tool, arguments, true).await?)?)
    }

    /// Calls again for as long as a private store says that it is starting, and shows how far it is.
    async fn send<T: DeserializeOwned>(
        &self,
        tool: &'static str,
        arguments: Map<String, Value>,
        is_automatic: bool,
    ) -> Result<Received<T>> {
        let mut progress = Progress::default();
        loop {
            let mut request = CallToolRequestParams::new(tool).with_arguments(arguments.clone());
            if is_automatic {
                request.meta.get_or_insert_default().insert(AUTOMATIC.into(), true.into());
            }
            let reply = self.channel.call(request).await?;
            if !self.is_automatic {
                trigger_copy::outdate_after(tool);
            }
            let erased_at =
                reply.meta.as_ref().and_then(|meta| meta.get(ERASED_AT)?.as_str()?.parse().ok());
            if let Some(Err(error)) = erased_at.map(findings::drop_after) {
                terminal::complain("warning:", &format!("{error:#}"));
            }
            let failure = reply.content.first().and_then(|block| block.as_text());
            let failure = failure.map_or("the server gave no result", |block| &block.text);
            let result = reply.structured_content.filter(|_| reply.is_error != Some(true));
            let cause = match &result {
                None => Some(failure.to_owned()),
                // `healthcheck` describes a failure instead of failing.
                Some(result) if tool == Healthcheck::TOOL => {
                    Health::deserialize(result).ok().and_then(|health| health.database.error)
                }
                Some(_) => None,
            };
            let Some(step) = cause.as_ref().and_then(|it| ErrorCode::Starting.message_in(it))
            else {
                return Verbatim::read(result.ok_or_else(|| anyhow!("{failure}"))?).with_context(|| {
                    format!("cannot read the result of {tool}; use the server's release of agent-memory")
                });
            };
            progress.show(step.split(';').next().unwrap_or(step));
        }
    }

    /// Ends the input, which lets the server finish and leave by itself.
    pub async fn close(self) {
        if let Channel::Pipes(service, Some(mut server)) = self.channel {
            let _ = service.cancel().await;
            let _ = timeout(Duration::from_secs(2), server.wait()).await;
        }
    }
}

/// The fields that are not null, as the arguments of a call.
fn given(fields: &impl Serialize) -> Result<Map<String, Value>> {
    let Value::Object(mut arguments) = serde_json::to_value(fields)? else {
        bail!("a tool's arguments must be an object");
    };
    arguments.retain(|_, value| !value.is_null());
    Ok(arguments)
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
