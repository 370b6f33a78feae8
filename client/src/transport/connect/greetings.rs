//! A server's last answers to a client's opening requests, for an agent that starts offline.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use crate::transport::connection::{Connection, Transport};
use crate::user_files;
use agent_memory_api::ServerName;

/// Codex allows 10 s for both of its opening requests.
pub const TIMEOUT: Duration = Duration::from_secs(4);

pub fn recall(connection: &Connection, server: ServerName, request: &Value) -> Option<Value> {
    serde_json::from_slice(&fs::read(file(connection, server, request)?).ok()?).ok()
}

pub fn remember(
    connection: &Connection,
    server: ServerName,
    request: &Value,
    reply: &Value,
) -> Option<()> {
    let (file, result) = (file(connection, server, request)?, reply.get("result")?);
    fs::create_dir_all(file.parent()?).ok()?;
    fs::write(file, result.to_string()).ok()
}

fn file(connection: &Connection, server: ServerName, request: &Value) -> Option<PathBuf> {
    let is_opening =
        |method: &&str| ["initialize", "server/discover", "tools/list"].contains(method);
    let (method, params) = (request["method"].as_str().filter(is_opening)?, &request["params"]);
    let versions =
        [&params["protocolVersion"], &params["_meta"]["io.modelcontextprotocol/protocolVersion"]];
    let mut hasher = DefaultHasher::new();
    let place = match &connection.transport {
        Transport::Http(remote) => vec![remote.url_of(server).ok()?.into()],
        _ => connection.words(server).ok()?,
    };
    (place, method, versions.map(Value::as_str)).hash(&mut hasher);
    Some(user_files::state_folder().ok()?.join(format!("greeting-{:016x}.json", hasher.finish())))
}
