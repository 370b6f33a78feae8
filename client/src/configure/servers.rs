//! Our servers in an agent's settings, in the shape that this agent takes.

use agent_memory_api::{AGENT_SESSION_HEADER, ServerName};
use anyhow::{Context, Result};
use jsonc_parser::cst::CstRootNode;
use serde_json::{Value, json};
use toml_edit::{Array, DocumentMut, value};

use super::agents::Agent;
use super::entries::{Entry, Reach};
use super::json;
use crate::settings::{self, read_if_present};

/// Codex passes on only the variables that are listed. These lead to ssh's keys and to our files.
pub const VARIABLES_FOR_CODEX: [&str; 5] =
    ["SSH_AUTH_SOCK", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"];

impl Agent {
    /// The file's `text` with our servers in it. Comments, other keys and other servers stay, also
    /// a stranger's server of the same name.
    pub fn with_servers(self, text: &str, entries: &[Entry]) -> Result<String> {
        let listed = self.servers_in(text)?;
        let is_free = |(server, _): &&Entry| {
            let entry = &listed[server.as_str()];
            !entry.is_object() || is_ours(*server, entry)
        };
        entries.iter().filter(is_free).try_fold(text.into(), |text: String, entry| match self {
            Self::Codex => merge_toml(&text, entry),
            _ => self.merge_json(&text, entry),
        })
    }

    /// The file's `text` without them. A stranger's server of the same name stays.
    pub fn without_servers(self, text: &str) -> Result<String> {
        let (ours, key) = (self.our_servers(text)?, self.key());
        if ours.is_empty() {
            return Ok(text.into());
        }
        if self == Self::Codex {
            let mut document: DocumentMut = text.parse()?;
            let servers = settings::section(&mut document, key)?;
            ours.iter().for_each(|server| drop(servers.remove(server.as_str())));
            return Ok(document.to_string());
        }
        let root = CstRootNode::parse(text, &Default::default())?;
        let all = root.object_value_or_set();
        let servers = all.object_value_or_set(key);
        ours.iter().for_each(|server| json::set(&servers, server.as_str(), Value::Null));
        json::remove_if_empty(&all, key);
        Ok(json::unless_empty(&root))
    }

    /// Those of our servers that the file's `text` has.
    pub fn our_servers(self, text: &str) -> Result<Vec<ServerName>> {
        let listed = self.servers_in(text)?;
        Ok(ServerName::ALL.into_iter().filter(|it| is_ours(*it, &listed[it.as_str()])).collect())
    }

    /// The agent's entry for the memory server, as it stands in its file.
    pub fn installed_server(self) -> Result<Option<Value>> {
        let servers = self.servers_in(&read_if_present(&self.file()?)?)?;
        Ok(servers.get(ServerName::Memory.as_str()).cloned())
    }

    fn servers_in(self, text: &str) -> Result<Value> {
        let all = if self == Self::Codex { toml::from_str(text)? } else { json::read(text)? };
        Ok(all[self.key()].clone())
    }

    fn key(self) -> &'static str {
        match self {
            Self::Codex => "mcp_servers",
            Self::Vscode => "servers",
            Self::Opencode => "mcp",
            Self::ClaudeCode | Self::Copilot | Self::Cursor | Self::Gemini => "mcpServers",
        }
    }

    fn merge_json(self, text: &str, (server, reach): &Entry) -> Result<String> {
        let (root, key) = (CstRootNode::parse(text, &Default::default())?, self.key());
        let entry = root.object_value_or_create().and_then(|all| {
            all.object_value_or_create(key)?.object_value_or_create(server.as_str())
        });
        let entry =
            entry.with_context(|| format!("it is not an object with the object `{key}`"))?;
        let fields = match (reach, self) {
            (Reach::Command { words, .. }, Self::Opencode) => {
                json!({ "type": "local", "command": words, "oauth": null })
            }
            (Reach::Command { words, .. }, _) => {
                json!({ "type": "stdio", "command": words.first(), "args": words.get(1..) })
            }
            (Reach::Http { url, token_env }, Self::Opencode) => {
                json!({ "type": "remote", "url": url, "oauth": token_env.as_ref().map(|_| false) })
            }
            (Reach::Http { url, .. }, _) => json!({ "type": "http", "url": url }),
        };
        let others: &[_] = match reach {
            Reach::Command { .. } => &["url", "headers"],
            Reach::Http { .. } => &["command", "args", "env"],
        };
        others.iter().for_each(|name| json::set(&entry, name, Value::Null));
        for (name, value) in fields.as_object().into_iter().flatten() {
            json::set(&entry, name, value.clone());
        }
        if self == Self::Copilot && entry.get("tools").is_none() {
            json::set(&entry, "tools", json!(["*"]));
        }
        let set_within = |outer: &str, name: &str, value: Value| {
            let object = entry.object_value_or_create(outer);
            json::set(&object.with_context(|| format!("`{outer}` is not an object"))?, name, value);
            anyhow::Ok(())
        };
        match (reach, self) {
            (Reach::Http { token_env, .. }, _) => {
                let header = token_env.as_ref().map(|variable| self.authorization(variable));
                set_within("headers", "Authorization", json!(header))?;
                if self == Self::Copilot {
                    set_within(
                        "headers",
                        AGENT_SESSION_HEADER,
                        "${COPILOT_AGENT_SESSION_ID}".into(),
                    )?;
                }
            }
            // Cursor may start a server outside the workspace. Plain ssh has no use for it.
            (Reach::Command { words, .. }, Self::Cursor) if words[0] != "ssh" => {
                set_within("env", "CLAUDE_PROJECT_DIR", "${workspaceFolder}".into())?;
            }
            // Gemini CLI holds back each variable that looks like a secret, unless it is listed.
            (Reach::Command { token_env, .. }, Self::Gemini) => {
                for name in token_env.as_deref().into_iter().chain(["SSH_AUTH_SOCK"]) {
                    set_within("env", name, format!("${name}").into())?;
                }
            }
            (Reach::Command { .. }, _) => {}
        }
        Ok(root.to_string())
    }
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

/// Codex refuses an entry that has keys of both transports.
fn merge_toml(text: &str, (server, reach): &Entry) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    let entry = settings::section(&mut document, "mcp_servers")?
        .entry(server.as_str())
        .or_insert(toml_edit::table());
    let entry =
        entry.as_table_like_mut().with_context(|| format!("its {server} entry is not a table"))?;
    match reach {
        Reach::Command { words, token_env } => {
            let (program, arguments) = words.split_first().context("the command is empty")?;
            for key in ["url", "bearer_token_env_var", "http_headers", "env_http_headers"] {
                entry.remove(key);
            }
            entry.insert("command", value(program));
            entry.insert("args", value(Array::from_iter(arguments)));
            let listed = entry.entry("env_vars").or_insert(value(Array::new())).as_array_mut();
            let listed =
                listed.with_context(|| format!("env_vars of its {server} entry is not a list"))?;
            for variable in VARIABLES_FOR_CODEX.into_iter().chain(token_env.as_deref()) {
                if listed.iter().all(|name| name.as_str() != Some(variable)) {
                    listed.push(variable);
                }
            }
        }
        Reach::Http { url, token_env } => {
            for key in ["command", "args", "env", "env_vars", "cwd", "bearer_token_env_var"] {
                entry.remove(key);
            }
            entry.insert("url", value(url));
            token_env
                .as_ref()
                .map(|variable| entry.insert("bearer_token_env_var", value(variable)));
        }
    }
    Ok(document.to_string())
}
