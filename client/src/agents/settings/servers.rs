//! Our MCP servers in an agent's settings.

use agent_memory_api::ServerName;
use anyhow::{Context, Result};
use jsonc_parser::cst::{CstObject, CstRootNode};
use serde_json::{Value, json};

use super::json;
use crate::agents::Agent;

/// A server, and how an agent reaches it.
pub type Entry = (ServerName, Reach);

pub enum Reach {
    /// `token_env` is a variable that the command needs.
    Command { words: Vec<String>, token_env: Option<String> },
    /// Without `token_env`, the agent signs in by itself.
    Http { url: String, token_env: Option<String> },
}

impl Reach {
    pub fn words(&self) -> Option<&[String]> {
        if let Self::Command { words, .. } = self { Some(words) } else { None }
    }
}

impl Agent {
    /// The file's `text` with our servers in it. Comments, other keys and other servers stay, also
    /// a stranger's server of the same name.
    pub fn with_servers(self, text: &str, entries: &[Entry]) -> Result<String> {
        let listed = self.servers_in(text)?;
        let is_free = |(server, _): &&Entry| {
            let entry = &listed[server.as_str()];
            !entry.is_object() || is_ours(*server, entry)
        };
        entries
            .iter()
            .filter(is_free)
            .try_fold(text.to_owned(), |text, it| self.with_server(&text, it))
    }

    /// The file's `text` without them. A stranger's server of the same name stays.
    pub fn without_servers(self, text: &str) -> Result<String> {
        let ours = self.our_servers(text)?;
        ours.iter().try_fold(text.to_owned(), |text, it| self.without_server(&text, it.as_str()))
    }

    /// Those of our servers that the file's `text` has.
    pub fn our_servers(self, text: &str) -> Result<Vec<ServerName>> {
        let listed = self.servers_in(text)?;
        Ok(ServerName::ALL.into_iter().filter(|it| is_ours(*it, &listed[it.as_str()])).collect())
    }
}

/// Lets `edit` change a server's entry under `key`, and creates the entry if need be.
pub fn edit_json(
    text: &str,
    key: &str,
    server: ServerName,
    edit: impl FnOnce(&CstObject) -> Result<()>,
) -> Result<String> {
    let root = CstRootNode::parse(text, &Default::default())?;
    let entry = root
        .object_value_or_create()
        .and_then(|all| all.object_value_or_create(key)?.object_value_or_create(server.as_str()));
    edit(&entry.with_context(|| format!("it is not an object with the object `{key}`"))?)?;
    Ok(root.to_string())
}

pub fn remove_from_json(text: &str, key: &str, name: &str) -> Result<String> {
    let root = CstRootNode::parse(text, &Default::default())?;
    let all = root.object_value_or_set();
    json::set(&all.object_value_or_set(key), name, Value::Null);
    json::remove_if_empty(&all, key);
    Ok(json::unless_empty(&root))
}

/// Sets the fields that most agents take. `variable` is how the agent refers to a variable `NAME`.
pub fn describe(entry: &CstObject, reach: &Reach, variable: &str) -> Result<()> {
    let fields = match reach {
        Reach::Command { words, .. } => {
            json!({ "type": "stdio", "command": words.first(), "args": words.get(1..) })
        }
        Reach::Http { url, .. } => json!({ "type": "http", "url": url }),
    };
    set_fields(entry, reach, &fields, variable)
}

/// Sets `fields` and any token's header, and removes the fields of the other transport.
pub fn set_fields(entry: &CstObject, reach: &Reach, fields: &Value, variable: &str) -> Result<()> {
    let others: &[_] = match reach {
        Reach::Command { .. } => &["url", "headers"],
        Reach::Http { .. } => &["command", "args", "env"],
    };
    others.iter().for_each(|name| json::set(entry, name, Value::Null));
    for (name, value) in fields.as_object().into_iter().flatten() {
        json::set(entry, name, value.clone());
    }
    let Reach::Http { token_env, .. } = reach else { return Ok(()) };
    let header =
        token_env.as_ref().map(|name| format!("Bearer {}", variable.replace("NAME", name)));
    json::set_within(entry, "headers", "Authorization", json!(header))
}

/// The program and the arguments of an entry that has a command.
pub fn words_of(entry: &Value) -> Vec<String> {
    let parts = [&entry["command"], &entry["args"]];
    let words =
        parts.into_iter().flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), |it| it));
    words.filter_map(Value::as_str).map(String::from).collect()
}

fn is_ours(server: ServerName, entry: &Value) -> bool {
    let words = words_of(entry);
    // Our wrapper is the program itself, or what ssh or sudo runs. For `npx`, it names a package.
    let runs_its_arguments = words
        .first()
        .is_some_and(|it| ["ssh", "ssh.exe", "sudo"].iter().any(|name| it.ends_with(name)));
    let programs = &words[..if runs_its_arguments { words.len() } else { words.len().min(1) }];
    let is_the_wrapper = |word: &String| {
        ["mcp ", "mcp-"].iter().any(|start| word.ends_with(&format!("{start}{server}")))
    };
    server == ServerName::Memory && entry.is_object()
        || words.iter().any(|word| word.contains("agent-memory"))
        || programs.iter().any(is_the_wrapper)
        || entry["url"].as_str().is_some_and(|url| url.ends_with(server.path()))
}
