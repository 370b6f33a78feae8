//! The coding agents, and where each keeps its settings.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use super::json;
use crate::settings::{self, read_if_present};

/// What an agent without hooks needs to be told, in its file of rules.
pub const RULES: &str = "\
## Team memory

- Before you start a task, and when you meet an error, search with `query_memories`. Pass `repo`.
- Once in a session, read the standing rules: `query_memories` with `pinned: true`.
- Save a decision, the cause of a bug or a trap with `add_memory`: one fact, with its reason. Give `when`, and `globs`, `commands` or `errors` where they fit.
- If `similar` shows a note that yours replaces, set `supersedes`. Check a `stale` note before you rely on it.
";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Agent {
    #[value(alias = "claude")]
    ClaudeCode,
    Codex,
    #[value(alias = "copilot-cli")]
    Copilot,
    Cursor,
    /// Its default agent reads Copilot's files, so it includes `copilot`
    #[value(alias = "vs-code")]
    Vscode,
    #[value(alias = "gemini-cli")]
    Gemini,
    Opencode,
}

impl Agent {
    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex",
            Self::Copilot => "Copilot CLI",
            Self::Cursor => "Cursor",
            Self::Vscode => "VS Code",
            Self::Gemini => "Gemini CLI",
            Self::Opencode => "OpenCode",
        }
    }

    /// As `--client` takes it.
    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self).expect("none is skipped").get_name().into()
    }

    /// The file of its servers, for a reader on another machine.
    pub fn usual_file(self) -> &'static str {
        match self {
            Self::ClaudeCode => "~/.claude.json",
            Self::Codex => "~/.codex/config.toml",
            Self::Copilot => "~/.copilot/mcp-config.json",
            Self::Cursor => "~/.cursor/mcp.json",
            Self::Vscode => "the file that `MCP: Open User Configuration` opens",
            Self::Gemini => "~/.gemini/settings.json",
            Self::Opencode => "~/.config/opencode/opencode.json",
        }
    }

    /// The file of its servers.
    pub fn file(self) -> Result<PathBuf> {
        let configuration = || settings::folder("XDG_CONFIG_HOME", ".config");
        Ok(match self {
            Self::ClaudeCode => settings::folder("CLAUDE_CONFIG_DIR", "")?.join(".claude.json"),
            Self::Codex => settings::folder("CODEX_HOME", ".codex")?.join("config.toml"),
            Self::Copilot => settings::folder("COPILOT_HOME", ".copilot")?.join("mcp-config.json"),
            Self::Cursor => settings::home()?.join(".cursor/mcp.json"),
            Self::Vscode => match env::consts::OS {
                "macos" => settings::home()?.join("Library/Application Support"),
                "windows" => settings::folder("APPDATA", "AppData/Roaming")?,
                _ => configuration()?,
            }
            .join("Code/User/mcp.json"),
            Self::Gemini => settings::folder("GEMINI_CLI_HOME", "")?.join(".gemini/settings.json"),
            Self::Opencode => {
                let commented = configuration()?.join("opencode/opencode.jsonc");
                if commented.exists() { commented } else { commented.with_extension("json") }
            }
        })
    }

    /// For OpenCode it is our plugin.
    pub fn hooks_file(self) -> Result<PathBuf> {
        Ok(match self {
            Self::ClaudeCode => {
                settings::folder("CLAUDE_CONFIG_DIR", ".claude")?.join("settings.json")
            }
            Self::Codex | Self::Cursor => self.file()?.with_file_name("hooks.json"),
            Self::Copilot | Self::Vscode => {
                Self::Copilot.file()?.with_file_name("hooks").join("agent-memory.json")
            }
            Self::Gemini => self.file()?,
            Self::Opencode => self.file()?.with_file_name("plugins").join("agent-memory.js"),
        })
    }

    pub fn is_installed(self) -> bool {
        // Claude Code keeps its servers beside its folder, and its hooks inside.
        let inside = match self {
            Self::ClaudeCode => self.hooks_file().ok(),
            _ => self.file().ok(),
        };
        self.file().is_ok_and(|file| file.exists())
            || inside.is_some_and(|file| file.with_file_name("").exists())
    }

    /// True if our plugin brings this agent its servers and its hooks.
    pub fn has_the_plugin(self) -> bool {
        let is_ours =
            |(name, is_on): (&String, &Value)| name.starts_with("agent-memory@") && *is_on == true;
        self.hook_settings().is_ok_and(|settings| {
            settings["enabledPlugins"].as_object().into_iter().flatten().any(is_ours)
        })
    }

    /// What its file of hooks holds. For OpenCode that is no JSON.
    pub fn hook_settings(self) -> Result<Value> {
        match self {
            Self::Opencode => Ok(Value::Null),
            _ => json::read(&read_if_present(&self.hooks_file()?)?),
        }
    }

    /// The header's value, with the variable as this agent expands it.
    pub fn authorization(self, variable: &str) -> String {
        match self {
            Self::Cursor | Self::Vscode => format!("Bearer ${{env:{variable}}}"),
            Self::Opencode => format!("Bearer {{env:{variable}}}"),
            Self::ClaudeCode | Self::Codex | Self::Copilot | Self::Gemini => {
                format!("Bearer ${{{variable}}}")
            }
        }
    }
}
