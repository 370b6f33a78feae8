//! Claude Code.

use std::path::PathBuf;

use agent_memory_api::ServerName;
use anyhow::{Context, Result};
use jsonc_parser::cst::CstRootNode;
use serde_json::Value;

use super::input::Input;
use super::settings::hooks::{self, Registration, WindowsCommand};
use super::settings::json;
use super::settings::permissions::{Permissions, SAVING};
use super::settings::servers::{Entry, Reach};
use super::transcript::{self, Logged, Speaker};
use super::{Event, Facts, Profile};
use crate::output::terminal::shell_line;
use crate::user_files::{self, read_if_present};

pub struct ClaudeCode;

const HOOKS: Registration = Registration {
    client: None,
    events: &[
        ("SessionStart", Event::SessionStart, None),
        ("UserPromptSubmit", Event::Prompt, None),
        (
            "PreToolUse",
            Event::BeforeTool,
            Some("Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit"),
        ),
        (
            "PostToolUse",
            Event::File,
            Some("Read|Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell"),
        ),
        ("PostToolUse", Event::AfterTool, Some("Bash|PowerShell")),
        ("PostToolUseFailure", Event::AfterTool, Some("Bash|PowerShell")),
        ("SubagentStart", Event::SubagentStart, None),
        ("PreCompact", Event::PreCompact, None),
        ("Stop", Event::Stop, None),
        ("SessionEnd", Event::SessionEnd, None),
    ],
    has_groups: true,
    has_version: false,
    // It may have either of two shells there.
    on_windows: WindowsCommand::Program,
};

impl Profile for ClaudeCode {
    fn facts(&self) -> Facts {
        Facts {
            shows_messages: true,
            starts_anew_after_compacting: true,
            rules_files: &["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules"],
            follows_imports: true,
            program: Some("claude"),
            ..Facts::usual("Claude Code", "~/.claude.json", &HOOKS)
        }
    }

    /// It keeps its servers beside its folder.
    fn has_settings(&self) -> bool {
        [self.servers_file(), folder()].iter().flatten().any(|path| path.exists())
    }

    fn has_the_plugin(&self) -> bool {
        let is_ours =
            |(name, is_on): (&String, &Value)| name.starts_with("agent-memory@") && *is_on == true;
        let settings = self.hooks_file().and_then(|file| json::read(&read_if_present(&file)?));
        settings.is_ok_and(|it| it["enabledPlugins"].as_object().into_iter().flatten().any(is_ours))
    }

    fn servers_file(&self) -> Result<PathBuf> {
        Ok(user_files::folder("CLAUDE_CONFIG_DIR", "")?.join(".claude.json"))
    }

    fn command_to_add(&self, (server, reach): &Entry) -> Option<String> {
        let mut words = ["claude", "mcp", "add", "--scope", "user"].map(String::from).to_vec();
        match reach {
            Reach::Command { words: command, .. } => {
                words.extend([server.to_string(), "--".into()].into_iter().chain(command.clone()));
            }
            Reach::Http { url, token_env } => {
                words.extend([
                    "--transport".into(),
                    "http".into(),
                    server.to_string(),
                    url.clone(),
                ]);
                let header =
                    token_env.as_ref().map(|it| format!("Authorization: Bearer ${{{it}}}"));
                words.extend(header.into_iter().flat_map(|header| ["--header".into(), header]));
            }
        }
        Some(shell_line(&words) + "\n")
    }

    /// It asks before any tool, and refuses it where nobody can answer.
    fn permissions_file(&self) -> Result<Option<PathBuf>> {
        self.hooks_file().map(Some)
    }

    fn with_permissions(&self, text: &str, permitted: &Permissions) -> Result<String> {
        // A user who has allowed only some of the saving tools did that by hand.
        let allows_saving = has_all_saving_rules(&json::read(text)?);
        let all = Permissions { servers: &ServerName::ALL, allows_saving };
        let ours =
            Vec::from_iter(all.tools().flat_map(|it| [false, true].map(|way| permission(way, it))));
        let mut wanted =
            Vec::from_iter(permitted.tools().map(|tool| permission(self.has_the_plugin(), tool)));
        if wanted.is_empty() && !ours.iter().any(|rule| text.contains(rule)) {
            return Ok(text.into());
        }
        let root = CstRootNode::parse(text, &Default::default())?;
        let settings = root.object_value_or_create().context("it is not an object")?;
        let permissions = settings
            .object_value_or_create("permissions")
            .context("`permissions` is not an object")?;
        let allowed =
            permissions.array_value_or_create("allow").context("`allow` is not a list")?;
        for entry in allowed.elements() {
            let Some(Value::String(rule)) = entry.to_serde_value() else { continue };
            match wanted.iter().position(|it| *it == rule) {
                Some(place) => drop(wanted.remove(place)),
                None if ours.contains(&rule) => entry.remove(),
                None => {}
            }
        }
        wanted.into_iter().for_each(|rule| drop(allowed.append(rule.into())));
        json::remove_if_empty(&permissions, "allow");
        json::remove_if_empty(&settings, "permissions");
        Ok(json::unless_empty(&root))
    }

    fn allows_saving(&self, text: &str) -> Result<bool> {
        Ok(has_all_saving_rules(&json::read(text)?))
    }

    fn hooks_file(&self) -> Result<PathBuf> {
        Ok(folder()?.join("settings.json"))
    }

    fn context(&self, event: Event, name: Option<&str>, text: &str) -> Value {
        hooks::plain_or_usual_context(event, name, text)
    }

    fn read_entry<'a>(&self, entry: &'a Value) -> Logged<'a> {
        let (content, attachment) = (&entry["message"]["content"], &entry["attachment"]);
        let marks = ["isSidechain", "isCompactSummary", "isApiErrorMessage"];
        let is_added = marks.iter().any(|mark| entry[mark] == true)
            || entry["message"]["model"] == "<synthetic>";
        let message = match entry["type"].as_str() {
            _ if is_added => None,
            Some("user") if entry["isMeta"] == true => Some((Speaker::Program, content)),
            _ if entry["isMeta"] == true => None,
            Some("user") => Some((Speaker::User, content)),
            Some("assistant") => Some((Speaker::Model, content)),
            Some("attachment") if attachment["type"] == "queued_command" => {
                Some((Speaker::InterruptingUser, &attachment["prompt"]))
            }
            _ => None,
        };
        let (session_id, folder) = (entry["sessionId"].as_str(), entry["cwd"].as_str());
        Logged { message, session_id, folder, ..Logged::default() }
    }

    fn fullness(&self, input: &Input) -> Option<f64> {
        input.context_window.as_object()?;
        let used = transcript::latest(input.transcript_path.as_ref()?, r#""usage""#, |entry| {
            let usage = entry["message"]["usage"].as_object()?;
            let parts = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
            Some(parts.iter().filter_map(|part| usage.get(*part)?.as_f64()).sum())
        });
        input.share_of_the_window(used?)
    }

    fn personal_rules_file(&self) -> Option<PathBuf> {
        Some(folder().ok()?.join("CLAUDE.md"))
    }
}

fn folder() -> Result<PathBuf> {
    user_files::folder("CLAUDE_CONFIG_DIR", ".claude")
}

fn has_all_saving_rules(settings: &Value) -> bool {
    let allowed = settings["permissions"]["allow"].as_array().map_or(&[][..], |it| it);
    let has = |way, tool| allowed.contains(&permission(way, (ServerName::Memory, tool)).into());
    [false, true].into_iter().any(|way| SAVING.into_iter().all(|tool| has(way, tool)))
}

fn permission(is_of_the_plugin: bool, (server, tool): (ServerName, &str)) -> String {
    let plugin = if is_of_the_plugin { "plugin_agent-memory_" } else { "" };
    format!("mcp__{plugin}{server}__{tool}")
}
