//! `connect`: stands between an agent and its server, since an agent does not start a server again
//! once it has ended. It dials when needed, and says where the agent is working.

mod greetings;
mod link;

use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, Read, Write};
use std::thread;
use std::time::{Duration, Instant};

use agent_memory_api::instructions::{WITH_THE_WORKSPACE, WITHOUT_THE_WORKSPACE};
use agent_memory_api::tools::Effect;
use agent_memory_api::{AGENT_SESSION, ErrorCode, ServerName, jsonrpc};
use anyhow::Result;
use backon::{BackoffBuilder, ConstantBuilder, ExponentialBuilder, Retryable};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use self::link::Link;
use super::connection::{Connection, Transport};
use super::http::{Endpoint, Fault};
use super::locator::{Locator, add_session, is_absent};
use super::refusal;
use crate::output::terminal;

/// One byte more than a server takes, so that it is the one to refuse.
const MAX_LINE_BYTES: u64 = agent_memory_api::jsonrpc::MAX_REQUEST_BYTES as u64 + 1;
const REDIAL_LIMIT: Duration = Duration::from_secs(8);
/// The pauses between the runs of a server's command.
const REDIAL_PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(100))
    .with_max_delay(Duration::from_millis(1600))
    .without_max_times();
/// The pause between two attempts over HTTP.
const REPOST_PAUSES: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(500)).without_max_times();

struct Shim {
    connection: Connection,
    server: ServerName,
    /// Over HTTP there is this, and never a link.
    endpoint: Option<Endpoint>,
    link: Option<Link>,
    /// A master ssh connection can be dead without knowing it.
    has_failed: bool,
    /// The client's `initialize`, for each new server to hear.
    greeting: Option<Value>,
    locator: Locator,
    /// For an agent that names no session.
    own_session_id: String,
}

/// Takes one request at a time, so a client's calls keep their order across a break.
pub async fn run(connection: Connection, server: ServerName) -> Result<()> {
    let mut shim = Shim {
        endpoint: match &connection.transport {
            Transport::Http(remote) => Some(remote.endpoint(server)?),
            _ => None,
        },
        connection,
        server,
        link: None,
        has_failed: false,
        greeting: None,
        locator: Locator::of_this_process()?,
        own_session_id: format!("connection-{:016x}", RandomState::new().hash_one(0)),
    };
    let mut lines = read_lines();
    while let Some(line) = lines.recv().await {
        match serde_json::from_slice::<Value>(&line) {
            Ok(request)
                if request["method"].is_string()
                    && (request["id"].is_i64() || request["id"].is_string()) =>
            {
                reply(&shim.answer(request).await)?
            }
            Ok(notification)
                if notification["method"].is_string() && notification.get("id").is_none() =>
            {
                shim.notify(&line).await
            }
            _ if line.trim_ascii().is_empty() => {}
            _ => shim.pass_malformed(&line).await?,
        }
    }
    if let Some(link) = shim.link {
        link.close().await;
    }
    Ok(())
}

impl Shim {
    async fn answer(&mut self, mut request: Value) -> Value {
        if request["method"] == "ping" {
            return own_result(&request, json!({}));
        }
        self.fill_in(&mut request);
        let tool = request["params"]["name"].as_str().filter(|_| request["method"] == "tools/call");
        // Only a tool that is known to read may be called twice.
        let is_write = tool.is_some_and(|tool| Effect::of(tool) != Some(Effect::Reads));
        let remembered = greetings::recall(&self.connection, self.server, &request);
        // A client that waits too long for its greeting gives the server up for good.
        let outcome = match remembered {
            Some(_) => {
                tokio::time::timeout(greetings::TIMEOUT, self.forward(&request, false)).await.ok()
            }
            None => Some(self.forward(&request, is_write).await),
        };
        if request["method"] == "initialize" {
            self.greeting = Some(request.clone());
        }
        let id = &request["id"];
        match (outcome, remembered) {
            (Some(Ok(mut reply)), _) => {
                if let Some(Value::String(text)) = reply.pointer_mut("/result/instructions") {
                    *text = text.replace(WITHOUT_THE_WORKSPACE, WITH_THE_WORKSPACE);
                }
                greetings::remember(&self.connection, self.server, &request, &reply);
                reply
            }
            (Some(Err(text)), None) if tool.is_some() => {
                let result =
                    json!({ "content": [{ "type": "text", "text": text }], "isError": true });
                own_result(&request, result)
            }
            (Some(Err(text)), None) => {
                json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32603, "message": text } })
            }
            (_, result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
        }
    }

    /// What the agent says itself is left alone.
    fn fill_in(&self, request: &mut Value) {
        if request["method"] != "tools/call" {
            return;
        }
        let names_its_session = request["params"]["_meta"][AGENT_SESSION].is_string();
        let Some(params) = request["params"].as_object_mut() else { return };
        let Some(tool) = params.get("name").and_then(Value::as_str).map(String::from) else {
            return;
        };
        crate::worktree::trigger_copy::outdate_after(&tool);
        let arguments = params.entry("arguments").or_insert(Value::Null);
        if arguments.is_null() {
            *arguments = json!({});
        }
        let Some(arguments) = arguments.as_object_mut() else { return };
        if self.locator.fill_in(&tool, arguments) && is_absent(arguments.get("path")) {
            arguments.insert("path".into(), self.locator.folder().to_str().into());
        }
        if !names_its_session {
            add_session(&tool, arguments, || self.own_session_id.clone());
        }
    }

    /// A write is sent only over a link that has just answered, and never a second time.
    async fn forward(&mut self, request: &Value, is_write: bool) -> Result<Value, String> {
        if let Some(endpoint) = &self.endpoint {
            return post(endpoint, request, is_write).await.map_err(|fault| fault.to_string());
        }
        let (began, mut pauses) = (Instant::now(), REDIAL_PAUSES.build());
        let mut is_first_attempt = true;
        loop {
            let error = match self.dial(is_write).await {
                Ok(mut link) => match link.request(request).await {
                    Ok(reply) => {
                        self.link = Some(link);
                        return Ok(reply);
                    }
                    Err(error) if is_write => {
                        self.has_failed = true;
                        return Err(format!(
                            "{}: {error:#} before the reply, so the call may have taken \
                             effect. Adding the same note again is safe; get_memory shows an edit",
                            ErrorCode::ConnectionLost
                        ));
                    }
                    Err(error) => error,
                },
                Err(error) => error,
            };
            self.has_failed = true;
            let has_time = std::mem::take(&mut is_first_attempt) || began.elapsed() <= REDIAL_LIMIT;
            let is_refused = refusal::is_in(&error.to_string());
            let Some(pause) = pauses.next().filter(|_| has_time && !is_refused) else {
                terminal::complain("agent-memory connect:", &format!("{error:#}"));
                return Err(format!(
                    "{}: {error:#}, and nothing was changed; call again later, or \
                     have the user run `agent-memory doctor`",
                    ErrorCode::ServerUnreachable
                ));
            };
            tokio::time::sleep(pause).await;
        }
    }

    async fn dial(&mut self, must_answer: bool) -> Result<Link> {
        if let Some(mut link) = self.link.take() {
            if must_answer {
                link.ping().await?;
            }
            return Ok(link);
        }
        refusal::check(&self.connection)?;
        let command = if self.has_failed {
            self.connection.fresh_command(self.server)
        } else {
            self.connection.command(self.server)
        };
        let mut link = Link::open(command?).await.inspect_err(|error| {
            refusal::notice(&self.connection, &error.to_string());
        })?;
        if let Some(greeting) = &self.greeting {
            link.request(greeting).await?;
            link.send(br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#).await?;
        }
        Ok(link)
    }

    /// Passes on a notification, unless the link is down: a new server has not heard what it is about.
    async fn notify(&mut self, line: &[u8]) {
        if let Some(mut link) = self.link.take() {
            self.link = link.send(line).await.ok().map(|()| link);
        }
    }

    /// Passes on a line that is no request, since the server knows best what is wrong with it.
    async fn pass_malformed(&mut self, line: &[u8]) -> io::Result<()> {
        if let Some(endpoint) = &self.endpoint {
            let refusal = |fault: Fault| jsonrpc::refusal_of(line, -32600, &fault.to_string());
            return reply(&endpoint.post(line).await.unwrap_or_else(refusal));
        }
        let passed = async {
            let mut link = self.dial(true).await?;
            link.send(line).await?;
            link.ping().await.map(|()| link)
        };
        self.link = passed.await.ok();
        let error = json!({ "code": -32700, "message": "not a JSON-RPC request" });
        if self.link.is_some() {
            Ok(())
        } else {
            reply(&json!({ "jsonrpc": "2.0", "id": null, "error": error }))
        }
    }
}

/// A reply that no server has made. In the stateless revision, every result says its type.
fn own_result(request: &Value, mut result: Value) -> Value {
    if request["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"].is_string() {
        result["resultType"] = "complete".into();
    }
    json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })
}

/// Forwards a request over HTTP, by the same rules as [`Shim::forward`] has for a link.
async fn post(endpoint: &Endpoint, request: &Value, is_write: bool) -> Result<Value, Fault> {
    let began = Instant::now();
    let attempt = || async {
        if is_write {
            endpoint.ping().await?;
        }
        match endpoint.post(request.to_string().as_bytes()).await {
            Err(Fault::Lost(cause)) if !is_write => Err(Fault::Unreachable(cause)),
            outcome => outcome,
        }
    };
    let may_pass =
        |fault: &Fault| matches!(fault, Fault::Unreachable(_)) && began.elapsed() < REDIAL_LIMIT;
    attempt.retry(REPOST_PAUSES).when(may_pass).await
}

fn read_lines() -> mpsc::Receiver<Vec<u8>> {
    let (sender, lines) = mpsc::channel(1);
    thread::spawn(move || -> Option<()> {
        let mut input = io::stdin().lock();
        loop {
            let mut line = Vec::new();
            input
                .by_ref()
                .take(MAX_LINE_BYTES)
                .read_until(b'\n', &mut line)
                .ok()
                .filter(|&n| n > 0)?;
            if line.pop_if(|last| *last == b'\n').is_none() {
                input.skip_until(b'\n').ok()?;
            }
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
            sender.blocking_send(line.into()).ok()?;
        }
    });
    lines
}

fn reply(message: &Value) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(format!("{message}\n").as_bytes())?;
    output.flush()
}
