//! One MCP conversation with a server.

use agent_memory_api::tools::{Health, Healthcheck, Reply, Request};
use agent_memory_api::{AUTOMATIC, ERASED_AT, ErrorCode, STEP, ServerName};
use anyhow::{Context, Result, anyhow, bail};
use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::connection::{Connection, Transport};
use super::http::Endpoint;
#[cfg(unix)]
use super::keeper::Keeper;
use super::stdio::StdioServer;
use super::{notice, refusal, release};
use crate::output::terminal::{self, Progress};
use crate::user_files::session_files;
use crate::worktree::{findings, trigger_copy};

pub struct Session {
    channel: Channel,
    /// True for a hook's, whose calls do not count as use of a note.
    is_automatic: bool,
}

enum Channel {
    Stdio(Box<StdioServer>),
    #[cfg(unix)]
    Kept(Keeper),
    Http(Endpoint),
}

impl Session {
    /// For a command. It warns if the server is of another release.
    pub async fn open(connection: &Connection, server: ServerName) -> Result<Self> {
        let channel = match &connection.transport {
            Transport::Http(remote) => Channel::Http(remote.endpoint(server)?),
            _ => Channel::Stdio(StdioServer::start(connection.command(server)?).await?.into()),
        };
        Self::greet(connection, channel).await
    }

    /// For `doctor`, which goes by the cause of a failure. The last words of ssh are in the error.
    pub async fn open_for_diagnosis(connection: &Connection) -> Result<Self> {
        let Transport::Ssh(_) = connection.transport else {
            return Self::open(connection, ServerName::Memory).await;
        };
        let server = StdioServer::start_quietly(connection.command(ServerName::Memory)?).await?;
        Self::greet(connection, Channel::Stdio(server.into())).await
    }

    async fn greet(connection: &Connection, channel: Channel) -> Result<Self> {
        if let Some(advice) = channel.mismatch().await? {
            terminal::complain("warning:", &advice);
        }
        refusal::forget(connection);
        Ok(Self { channel, is_automatic: false })
    }

    /// For a hook. If the server is of another release, a [`notice`] says so once.
    pub async fn open_for_hook(connection: &Connection) -> Result<Self> {
        let open = async {
            let channel = Channel::for_hook(connection).await?;
            // Over HTTP a handshake costs a round trip, so one a day will do.
            let today =
                format!("{} on {}", connection.identity(), jiff::Timestamp::now().strftime("%F"));
            if (!matches!(channel, Channel::Http(_)) || session_files::claim(&today))
                && let Some(advice) = channel.mismatch().await?
                && session_files::claim(&advice)
            {
                notice::leave(&advice);
            }
            anyhow::Ok(Self { channel, is_automatic: true })
        };
        open.await.inspect_err(|error| refusal::notice(connection, &error.to_string()))
    }

    /// Calls the request's tool.
    pub async fn call<R: Request + Serialize>(&self, request: R) -> Result<Reply<R::Result>> {
        self.call_as(request).await
    }

    /// Calls a tool with a command's options laid over the request. They go as the user typed them,
    /// so that the server is the one judge of `--limit five`.
    pub async fn call_with<R: Request + Serialize>(
        &self,
        request: R,
        options: &impl Serialize,
    ) -> Result<Reply<R::Result>> {
        let mut arguments = given(&request)?;
        arguments.extend(given(options)?);
        self.send(R::TOOL, arguments, self.is_automatic).await
    }

    /// Calls a tool for the program's own needs, so that it does not count as use of a note.
    pub async fn peek<R: Request + Serialize>(&self, request: R) -> Result<Reply<R::Result>> {
        self.send(R::TOOL, given(&request)?, true).await
    }

    /// Calls a tool and reads its result as a `T`, such as one that keeps its items as JSON.
    pub async fn call_as<R: Request + Serialize, T: DeserializeOwned>(
        &self,
        request: R,
    ) -> Result<Reply<T>> {
        self.send(R::TOOL, given(&request)?, self.is_automatic).await
    }

    /// Calls a tool for the web page, which has made up the arguments. It counts as no use of a note.
    pub async fn relay(&self, tool: &'static str, arguments: Map<String, Value>) -> Result<Value> {
        let reply = self.send::<Map<String, Value>>(tool, arguments, true).await;
        trigger_copy::outdate_after(tool);
        Ok(serde_json::to_value(reply?)?)
    }

    /// Calls again for as long as a private store says that it is starting, and shows how far it is. An
    /// argument named [`STEP`] goes in the call's `_meta`.
    async fn send<T: DeserializeOwned>(
        &self,
        tool: &'static str,
        mut arguments: Map<String, Value>,
        is_automatic: bool,
    ) -> Result<Reply<T>> {
        let (mut progress, step) = (Progress::default(), arguments.remove(STEP));
        loop {
            let mut request = CallToolRequestParams::new(tool).with_arguments(arguments.clone());
            if is_automatic {
                request.meta.get_or_insert_default().insert(AUTOMATIC.into(), true.into());
            }
            if let Some(step) = &step {
                request.meta.get_or_insert_default().insert(STEP.into(), step.clone());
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
                return serde_json::from_value(result.ok_or_else(|| anyhow!("{failure}"))?).with_context(|| {
                    format!("cannot read the result of {tool}; use the server's release of agent-memory")
                });
            };
            progress.show(step.split(';').next().unwrap_or(step));
        }
    }

    /// Ends the input, which lets the server finish and leave by itself.
    pub async fn close(self) {
        if let Channel::Stdio(server) = self.channel {
            server.close().await;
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
    /// A hook starts the server's command itself only where no keeper can run.
    async fn for_hook(connection: &Connection) -> Result<Self> {
        if let Transport::Http(remote) = &connection.transport {
            return Ok(Self::Http(remote.endpoint(ServerName::Memory)?));
        }
        #[cfg(unix)]
        if let Ok(keeper) = Keeper::of(connection) {
            return Ok(Self::Kept(keeper));
        }
        refusal::check(connection)?;
        let command = connection.command(ServerName::Memory)?;
        Ok(Self::Stdio(StdioServer::start_quietly(command).await?.into()))
    }

    /// Completes the handshake, and says which side to upgrade if their releases differ.
    async fn mismatch(&self) -> Result<Option<String>> {
        let version = match self {
            Self::Stdio(server) => server.version(),
            #[cfg(unix)]
            Self::Kept(keeper) => keeper.version().await?,
            Self::Http(endpoint) => endpoint.version().await?,
        };
        Ok(version.and_then(|version| release::mismatch(&version)))
    }

    async fn call(&self, params: CallToolRequestParams) -> Result<CallToolResult> {
        match self {
            Self::Stdio(server) => {
                server.service.call_tool(params).await.context("the connection broke")
            }
            #[cfg(unix)]
            Self::Kept(keeper) => keeper.call(params).await,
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
