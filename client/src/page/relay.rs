//! Passes the page's calls on to the servers, and dials again when a connection has broken.

use std::sync::Arc;
use std::time::Duration;

use agent_memory_api::tools::Effect;
use agent_memory_api::{ErrorCode, ServerName};
use anyhow::{Context, Result, anyhow};
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::IntoResponse;
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::shelf::Shelf;
use super::{differences, markdown};
use crate::hooks::trial::Trial;
use crate::output::failure::Failure;
use crate::transport::connection::{Connection, Transport};
use crate::transport::saved_connections::or_fallback;
use crate::transport::session::Session;

/// The only tools that the page can call.
const OF_MEMORY: [&str; 18] = [
    "add_memory",
    "undo_run",
    "suggest",
    "list_told",
    "list_told_sessions",
    "query_memories",
    "get_memory",
    "update_memory",
    "forget_memory",
    "rate_memory",
    "explore_graph",
    "list_projects",
    "query_summaries",
    "list_concerns",
    "review_proposal",
    "list_reviews",
    "get_overview",
    "healthcheck",
];
const OF_THE_KNOWLEDGE_BASE: [&str; 2] = ["query_documents", "get_document"];
const TIME_LIMIT: Duration = Duration::from_secs(30);

pub struct Relay {
    memory: Line,
    knowledge_base: Line,
    shelf: Shelf,
}

/// The way to one server, which is opened when it is first needed.
struct Line {
    connection: Connection,
    server: ServerName,
    session: Mutex<Option<Arc<Session>>>,
}

/// A failure is part of the reply and not its status, as it is in MCP.
pub async fn answer(
    State(relay): State<Arc<Relay>>,
    Path(call): Path<String>,
    body: Bytes,
) -> impl IntoResponse {
    // A task of its own finishes a write even if the browser has stopped waiting for it.
    let outcome = tokio::spawn(async move { relay.perform(&call, &body).await }).await;
    let reply = outcome.map_err(Into::into).flatten();
    let reply =
        reply.unwrap_or_else(|error| json!({ "error": Failure::of(&format!("{error:#}")) }));
    ([(header::CONTENT_TYPE, "application/json")], reply.to_string())
}

impl Relay {
    pub fn to(chosen: Option<Connection>) -> Result<Self> {
        let line = |server| {
            let connection = or_fallback(Ok(chosen.clone()), server)?;
            anyhow::Ok(Line { connection, server, session: Mutex::default() })
        };
        let (memory, knowledge_base) =
            (line(ServerName::Memory)?, line(ServerName::KnowledgeBase)?);
        Ok(Self { shelf: Shelf::of(&memory.connection.identity())?, memory, knowledge_base })
    }

    async fn perform(&self, call: &str, body: &[u8]) -> Result<Value> {
        let arguments: Map<String, Value> =
            serde_json::from_slice(body).context("the request is no JSON object")?;
        let text = |name| arguments.get(name).and_then(Value::as_str);
        match call {
            "read_markdown" => {
                return Ok(json!({ "nodes": markdown::read(text("text").unwrap_or_default()) }));
            }
            "compare_texts" => {
                let [before, after] = ["before", "after"].map(|it| text(it).unwrap_or_default());
                return Ok(json!({ "runs": differences::between(before, after) }));
            }
            "read_shelf" => return Ok(json!({ "items": self.shelf.all() })),
            "put_on_shelf" => {
                let value = arguments.get("value").unwrap_or(&Value::Null);
                return self.shelf.put(text("key").unwrap_or_default(), value).map(|()| json!({}));
            }
            "try_hook" => return self.memory.try_hook(serde_json::from_slice(body)?).await,
            "list_guards" => return self.memory.guards(text("project")).await,
            _ => {}
        }
        let among = |tools: &[&'static str]| tools.iter().copied().find(|tool| *tool == call);
        let found = among(&OF_MEMORY).map(|tool| (&self.memory, tool));
        let found =
            found.or(among(&OF_THE_KNOWLEDGE_BASE).map(|tool| (&self.knowledge_base, tool)));
        let (line, tool) =
            found.with_context(|| format!("{}: the page has no such call", ErrorCode::NotFound))?;
        let result = line.call(tool, arguments).await?;
        if tool == "review_proposal" {
            line.hasten_reviews().await?;
        }
        Ok(result)
    }
}

impl Line {
    async fn try_hook(&self, trial: Trial) -> Result<Value> {
        self.check().await?;
        let work = async { trial.run(&*self.session().await?, &self.connection.identity()).await };
        Ok(json!(timeout(TIME_LIMIT, work).await.context("the server did not answer")??))
    }

    /// The guards that hold in a project, which are its own and those of `general`.
    async fn guards(&self, project: Option<&str>) -> Result<Value> {
        let (mut guards, mut cursor) = (Vec::new(), Value::Null);
        loop {
            let arguments =
                Map::from_iter([("project".into(), json!(project)), ("cursor".into(), cursor)]);
            let mut page = self.call("recall_for_triggers", arguments).await?;
            let notes = page["results"].as_array().into_iter().flatten().map(|it| &it["memory"]);
            guards.extend(notes.filter(|note| note["guard"] == true).cloned());
            cursor = page["next_cursor"].take();
            if cursor.is_null() {
                return Ok(json!({ "results": guards }));
            }
        }
    }

    /// Makes sure that the connection answers, and dials again if it does not.
    async fn check(&self) -> Result<()> {
        Box::pin(self.call("list_reviews", Map::new())).await.map(drop)
    }

    /// A read is tried again over a new connection. A write is sent only over one that has just answered.
    async fn call(&self, tool: &'static str, arguments: Map<String, Value>) -> Result<Value> {
        let is_read = Effect::of(tool) == Some(Effect::Reads);
        if !is_read {
            self.check().await?;
        } else if let Ok(reply) = self.attempt(tool, arguments.clone()).await {
            return reply;
        }
        let code = if is_read { ErrorCode::ServerUnreachable } else { ErrorCode::ConnectionLost };
        self.attempt(tool, arguments)
            .await
            .unwrap_or_else(|error| Err(anyhow!("{code}: {error:#}")))
    }

    /// The outer error says that the server did not answer, and the inner one is its answer.
    async fn attempt(
        &self,
        tool: &'static str,
        arguments: Map<String, Value>,
    ) -> Result<Result<Value>> {
        let work = async { self.session().await?.relay(tool, arguments).await };
        match timeout(TIME_LIMIT, work).await.context("the server did not answer").flatten() {
            Err(error) if Failure::of(&format!("{error:#}")).code.parse::<ErrorCode>().is_err() => {
                self.session.lock().await.take();
                Err(error)
            }
            answer => Ok(answer),
        }
    }

    async fn session(&self) -> Result<Arc<Session>> {
        let mut session = self.session.lock().await;
        Ok(match &*session {
            Some(open) => open.clone(),
            None => {
                session.insert(Session::open(&self.connection, self.server).await?.into()).clone()
            }
        })
    }

    /// A private store has no timer, and its owner is its operator. If this fails, the review stays queued.
    async fn hasten_reviews(&self) -> Result<()> {
        if matches!(self.connection.transport, Transport::Local(_)) {
            let words = self.connection.this_program()?;
            tokio::process::Command::new(&words[0])
                .args(&words[1..])
                .args(["review", "work"])
                .output()
                .await?;
        }
        Ok(())
    }
}
