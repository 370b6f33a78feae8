//! Where each coding agent keeps its MCP servers, and in what shape.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use toml_edit::{Array, DocumentMut, value};

use super::entries::{Entry, Reach};
use super::hooks;
use crate::settings;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Agent {
    #[value(alias = "claude")]
    ClaudeCode,
    Codex,
    Cursor,
    #[value(alias = "vs-code")]
    Vscode,
}

impl Agent {
    pub fn title(self) -> &'static str {
        ["Claude Code", "Codex", "Cursor", "VS Code"][self as usize]
    }

    /// For a reader on another machine.
    pub fn usual_file(self) -> &'static str {
        [
            "~/.claude.json",
            "~/.codex/config.toml",
            "~/.cursor/mcp.json",
            "the file that `MCP: Open User Configuration` opens",
        ][self as usize]
    }

    pub fn file(self) -> Result<PathBuf> {
        Ok(match self {
            Self::ClaudeCode => settings::folder("CLAUDE_CONFIG_DIR", "")?.join(".claude.json"),
            Self::Codex => settings::folder("CODEX_HOME", ".codex")?.join("config.toml"),
            Self::Cursor => settings::home()?.join(".cursor/mcp.json"),
            Self::Vscode => match env::consts::OS {
                "macos" => settings::home()?.join("Library/Application Support"),
                "windows" => settings::folder("APPDATA", "AppData/Roaming")?,
                _ => settings::folder("XDG_CONFIG_HOME", ".config")?,
            }
            .join("Code/User/mcp.json"),
        })
    }

    pub fn is_installed(self) -> bool {
        // Claude Code keeps its servers beside its folder, and its hooks inside.
        let inside = if self == Self::ClaudeCode { hooks::file() } else { self.file() };
        self.file().is_ok_and(|file| file.exists())
            || inside.is_ok_and(|file| file.with_file_name("").exists())
    }

    /// The file's `text` with our servers in it. Comments, other servers and other keys stay.
    pub fn merge(self, text: &str, entries: &[Entry]) -> Result<String> {
        entries.iter().try_fold(text.into(), |text: String, entry| match self {
            Self::Codex => merge_toml(&text, entry),
            _ => self.merge_json(&text, entry),
        })
    }

    /// The header's value, with the variable as this agent expands it.
    pub fn authorization(self, variable: &str) -> String {
        format!("Bearer ${{{}{variable}}}", if self == Self::ClaudeCode { "" } else { "env:" })
    }

    fn merge_json(self, text: &str, (server, reach): &Entry) -> Result<String> {
        let root = CstRootNode::parse(text, &Default::default())?;
        let key = if self == Self::Vscode { "servers" } else { "mcpServers" };
        let entry = root.object_value_or_create().and_then(|all| {
            all.object_value_or_create(key)?.object_value_or_create(server.as_str())
        });
        let entry =
            entry.with_context(|| format!("it is not an object with the object `{key}`"))?;
        let set = |object: &CstObject, name: &str, value: Option<CstInputValue>| match (
            object.get(name),
            value,
        ) {
            (Some(old), Some(value)) => old.set_value(value),
            (Some(old), None) => old.remove(),
            (None, value) => drop(value.map(|value| object.append(name, value))),
        };
        let words = reach.words().and_then(<[_]>::split_first);
        set(&entry, "type", Some(if words.is_some() { "stdio" } else { "http" }.into()));
        set(&entry, "command", words.map(|(program, _)| program.as_str().into()));
        set(&entry, "args", words.map(|(_, arguments)| arguments.to_vec().into()));
        if let Reach::Http { url, token_env } = reach {
            set(&entry, "url", Some(url.as_str().into()));
            let headers =
                entry.object_value_or_create("headers").context("`headers` is not an object")?;
            set(
                &headers,
                "Authorization",
                token_env.as_ref().map(|it| self.authorization(it).into()),
            );
        } else {
            ["url", "headers"].iter().for_each(|name| set(&entry, name, None));
        }
        Ok(root.to_string())
    }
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
            // Codex passes on only the variables that are listed.
            let listed =
                entry.entry("env_vars").or_insert(value(Array::from_iter(["SSH_AUTH_SOCK"])));
            if let Some((listed, variable)) = listed.as_array_mut().zip(token_env.as_deref())
                && listed.iter().all(|name| name.as_str() != Some(variable))
            {
                listed.push(variable);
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
