//! `connections.toml`: the user's named connections, and which is the default.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use toml_edit::DocumentMut;

use super::connection::{Connection, Transport};
use super::http::Remote;
use crate::user_files::{self, read_if_present, section};
use agent_memory_api::{DEFAULT_HTTP_ADDRESS, ServerName};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Rows {
    default: Option<String>,
    connections: BTreeMap<String, Row>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Row {
    local: Option<PathBuf>,
    ssh: Option<String>,
    command: Option<Vec<String>>,
    url: Option<String>,
    bearer_token_env: Option<String>,
    /// Either can hold a secret, so only the user writes them.
    #[serde(skip_serializing)]
    headers: BTreeMap<String, String>,
    #[serde(skip_serializing)]
    env: BTreeMap<String, String>,
}

pub fn file() -> Result<PathBuf> {
    Ok(user_files::folder("XDG_CONFIG_HOME", ".config")?.join("agent-memory/connections.toml"))
}

pub fn default() -> Result<Option<Connection>> {
    with_rows(|mut rows| rows.default.take().map(|name| rows.take(&name)).transpose())
}

pub fn named(name: &str) -> Result<Connection> {
    with_rows(|mut rows| rows.take(name))
}

pub fn or_default(named: Option<Connection>) -> Result<Option<Connection>> {
    named.map_or_else(default, |named| Ok(Some(named)))
}

pub fn or_fallback(chosen: Result<Option<Connection>>, server: ServerName) -> Result<Connection> {
    chosen?.map_or_else(|| fallback(server), |it| leading_to(server, it))
}

/// For a user who has chosen nothing. It never starts a private store.
pub fn fallback(server: ServerName) -> Result<Connection> {
    let mut connection = named(built_in_name(server))?;
    if let Transport::Http(remote) = &mut connection.transport {
        remote.is_fallback = true;
    }
    Ok(connection)
}

/// The row `memory` has the row `knowledge-base` beside it. Any other leads to both servers.
pub fn leading_to(server: ServerName, connection: Connection) -> Result<Connection> {
    let is_paired = connection.name.as_deref() == Some(built_in_name(ServerName::Memory));
    let name = built_in_name(server);
    match is_paired && server != ServerName::Memory {
        true => with_rows(|mut rows| {
            if rows.connections.contains_key(name) { rows.take(name) } else { Ok(connection) }
        }),
        false => Ok(connection),
    }
}

/// The file's `text` with this connection in it, under `name` unless it is a row already. It is the
/// default if there is none or `insist`.
pub fn with(text: &str, name: &str, connection: &Connection, insist: bool) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    if insist || !document.contains_key("default") {
        document["default"] = toml_edit::value(connection.name.as_deref().unwrap_or(name));
    }
    let mut row = Row::default();
    match connection.transport.clone() {
        // Its user may have added a token of its own.
        Transport::Http(_) if section(&mut document, "connections")?.contains_key(name) => {
            return Ok(document.to_string());
        }
        _ if connection.name.is_some() => return Ok(document.to_string()),
        Transport::Local(folder) => row.local = Some(folder),
        Transport::Ssh(host) => row.ssh = Some(host),
        Transport::Command { words, .. } => row.command = Some(words),
        Transport::Http(remote) => {
            (row.url, row.bearer_token_env) = (Some(remote.url), remote.bearer_token_env)
        }
    }
    section(&mut document, "connections")?
        .insert(name, toml_edit::ser::to_document(&row)?.into_item());
    Ok(document.to_string())
}

/// The file's `text` without this row. One that its user has given variables or headers stays.
pub fn without(text: &str, name: &str) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    if document.get("default").and_then(|it| it.as_str()) == Some(name) {
        document.remove("default");
    }
    let rows = section(&mut document, "connections")?;
    let is_the_users = |key| rows.get(name).is_some_and(|row| row.get(key).is_some());
    if !["env", "headers", "command"].into_iter().any(is_the_users) {
        rows.remove(name);
    }
    Ok(document.to_string())
}

fn with_rows<T>(take: impl FnOnce(Rows) -> Result<T>) -> Result<T> {
    let file = file()?;
    let text = read_if_present(&file)?;
    // The parser's own message would quote the line, which can hold a token.
    let rows = toml::from_str(&text).map_err(|error| {
        let line = 1 + text[..error.span().map_or(0, |span| span.start)].matches('\n').count();
        anyhow!(
            "line {line}: {}",
            error.message().split('"').step_by(2).collect::<Vec<_>>().join("…")
        )
    });
    rows.and_then(take).with_context(|| format!("cannot use {}", file.display()))
}

fn built_in_name(server: ServerName) -> &'static str {
    match server {
        ServerName::Memory => "memory",
        ServerName::KnowledgeBase => "knowledge-base",
    }
}

impl Rows {
    fn take(&mut self, name: &str) -> Result<Connection> {
        let built_in = ServerName::ALL.into_iter().find(|server| built_in_name(*server) == name);
        let transport = match (self.connections.remove(name), built_in) {
            (Some(row), _) => row.transport().with_context(|| format!("[connections.{name}]"))?,
            (None, Some(server)) => Transport::Http(Remote::at(&format!(
                "http://{DEFAULT_HTTP_ADDRESS}{}",
                server.path()
            ))),
            (None, None) => bail!("it has no [connections.{name}]"),
        };
        Ok(Connection { transport, name: Some(name.into()) })
    }
}

impl Row {
    fn transport(self) -> Result<Transport> {
        let Self { local, ssh, command, url, bearer_token_env, headers, env } = self;
        ensure!(
            url.is_some() || bearer_token_env.is_none() && headers.is_empty(),
            "bearer_token_env and headers go with url"
        );
        ensure!(
            url.is_some() || command.is_some() || env.is_empty(),
            "env goes with url or command"
        );
        ensure!(
            bearer_token_env.is_none()
                || !headers.keys().any(|it| it.eq_ignore_ascii_case("authorization")),
            "it is ambiguous, with both bearer_token_env and an Authorization header; keep one"
        );
        // A token that was pasted here by mistake must not be printed as a variable's name.
        let is_name = |name: &String| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        ensure!(
            bearer_token_env.iter().all(is_name),
            "bearer_token_env is a variable's name, not the token"
        );
        Ok(match (local, ssh, command, url) {
            (Some(folder), None, None, None) => Transport::Local(folder),
            (None, Some(host), None, None) => Transport::Ssh(host),
            (None, None, Some(words), None) => Transport::Command { words, env },
            (None, None, None, Some(url)) => {
                Transport::Http(Remote { url, bearer_token_env, headers, env, is_fallback: false })
            }
            _ => bail!("it needs exactly one of ssh, url, local and command"),
        })
    }
}
