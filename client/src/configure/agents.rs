//! Where each coding agent keeps its MCP servers, and in what shape.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use toml_edit::{Array, DocumentMut, value};

use super::hooks;
use crate::{ServerName, settings};

/// A server, and the command that reaches it.
pub type Entry = (ServerName, Vec<String>);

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
        entries.iter().try_fold(text.into(), |text: String, entry| self.merge_one(&text, entry))
    }

    fn merge_one(self, text: &str, (server, command): &Entry) -> Result<String> {
        let (program, arguments) = command.split_first().context("the command is empty")?;
        if self == Self::Codex {
            let mut document: DocumentMut = text.parse()?;
            let entry = settings::section(&mut document, "mcp_servers")?
                .entry(server.as_str())
                .or_insert(toml_edit::table());
            let entry = entry
                .as_table_like_mut()
                .with_context(|| format!("its {server} entry is not a table"))?;
            entry.insert("command", value(program));
            entry.insert("args", value(Array::from_iter(arguments)));
            // Codex passes on only the variables that are listed.
            entry.entry("env_vars").or_insert(value(Array::from_iter(["SSH_AUTH_SOCK"])));
            return Ok(document.to_string());
        }
        let root = CstRootNode::parse(text, &Default::default())?;
        let key = if self == Self::Vscode { "servers" } else { "mcpServers" };
        let entry = root.object_value_or_create().and_then(|all| {
            all.object_value_or_create(key)?.object_value_or_create(server.as_str())
        });
        let entry =
            entry.with_context(|| format!("it is not an object with the object `{key}`"))?;
        let fields: [(_, CstInputValue); 3] = [
            ("type", "stdio".into()),
            ("command", program.as_str().into()),
            ("args", arguments.to_vec().into()),
        ];
        for (name, field) in fields {
            match entry.get(name) {
                Some(old) => old.set_value(field),
                None => drop(entry.append(name, field)),
            }
        }
        Ok(root.to_string())
    }
}
