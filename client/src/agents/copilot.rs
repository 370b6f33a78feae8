//! Copilot CLI, whose harness is also that of VS Code's default agent.

use std::path::{Path, PathBuf};

use agent_memory_api::{AGENT_SESSION_HEADER, ServerName};
use anyhow::Result;
use jsonc_parser::cst::CstObject;
use serde_json::{Value, json};

use super::input::Input;
use super::settings::hooks::{self, Hooks, Registration, WindowsCommand};
use super::settings::json;
use super::settings::permissions::SAVING;
use super::settings::servers::{self, Reach};
use super::transcript::{self, Logged, Speaker};
use super::{Event, Facts, Profile};
use crate::user_files;

pub struct Copilot;

/// It runs each hook around all tools.
pub const HOOKS: Registration = Registration {
    client: Some("copilot"),
    events: &[
        ("SessionStart", Event::SessionStart, None),
        ("UserPromptSubmit", Event::Prompt, None),
        ("PreToolUse", Event::BeforeTool, None),
        ("PostToolUse", Event::File, None),
        ("PostToolUse", Event::AfterTool, None),
        ("SubagentStart", Event::SubagentStart, None),
        ("PreCompact", Event::PreCompact, None),
        ("Stop", Event::Stop, None),
        ("SessionEnd", Event::SessionEnd, None),
    ],
    has_groups: false,
    has_version: false,
    on_windows: WindowsCommand::PowerShell,
};

impl Profile for Copilot {
    fn facts(&self) -> Facts {
        Facts {
            logs_late: true,
            rules_files: &["AGENTS.md", ".github/copilot-instructions.md"],
            program: Some("copilot"),
            ..Facts::usual("Copilot CLI", "~/.copilot/mcp-config.json", &HOOKS)
        }
    }

    fn remaining_step(&self, _hooks: &Hooks, allows_saving: bool) -> Option<(String, String)> {
        if !allows_saving {
            return None;
        }
        let options = SAVING.map(|tool| format!(" --allow-tool '{}({tool})'", ServerName::Memory));
        let advice = "has no setting that allows saving everywhere. Approve it once in each repository, or run";
        Some((advice.into(), format!("copilot{}", options.concat())))
    }

    fn servers_file(&self) -> Result<PathBuf> {
        Ok(folder()?.join("mcp-config.json"))
    }

    fn describe_server(&self, entry: &CstObject, reach: &Reach) -> Result<()> {
        servers::describe(entry, reach, "${NAME}")?;
        if entry.get("tools").is_none() {
            json::set(entry, "tools", json!(["*"]));
        }
        if let Reach::Http { .. } = reach {
            let session = "${COPILOT_AGENT_SESSION_ID}".into();
            json::set_within(entry, "headers", AGENT_SESSION_HEADER, session)?;
        }
        Ok(())
    }

    fn hooks_file(&self) -> Result<PathBuf> {
        Ok(folder()?.join("hooks").join("agent-memory.json"))
    }

    fn has_sent(&self, input: &Input) -> bool {
        input.timestamp.is_some() && input.conversation_id.is_none()
    }

    fn exit_status(&self, _input: &Input, output: &str) -> Option<i64> {
        transcript::number_after(" completed with exit code ", output)
    }

    /// It reads the field at the top, and VS Code's older agent the usual one.
    fn context(&self, _event: Event, name: Option<&str>, text: &str) -> Value {
        let mut answer = hooks::usual_context(name, text);
        answer["additionalContext"] = text.into();
        answer
    }

    fn read_entry<'a>(&self, entry: &'a Value) -> Logged<'a> {
        let data = &entry["data"];
        let message = match entry["type"].as_str() {
            Some("user.message") => Some((Speaker::User, &data["content"])),
            Some("assistant.message") => Some((Speaker::Model, &data["content"])),
            _ => None,
        };
        let (session_id, folder) = (data["sessionId"].as_str(), data["context"]["cwd"].as_str());
        Logged { message, session_id, folder, ..Logged::default() }
    }

    fn fullness(&self, input: &Input) -> Option<f64> {
        let is_plain = |id: &&String| id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let session = input.session_id.as_ref().filter(is_plain)?;
        let events = folder().ok()?.join("session-state").join(session).join("events.jsonl");
        transcript::latest(&events, "maxPromptTokens", |entry| {
            let usage = &entry["data"]["usage"];
            Some(usage["inputTokens"].as_f64()? / (0.8 * usage["maxPromptTokens"].as_f64()?))
        })
    }

    fn has_logged_the_turn(&self, transcript: &Path) -> bool {
        let is_last = |entry: &Value| match entry["type"].as_str()? {
            "assistant.message" => {
                Some(entry["data"]["toolRequests"].as_array().is_none_or(Vec::is_empty))
            }
            "assistant.turn_start" => Some(false),
            _ => None,
        };
        transcript::latest(transcript, r#""type":"assistant."#, is_last) == Some(true)
    }

    fn personal_rules_file(&self) -> Option<PathBuf> {
        Some(folder().ok()?.join("copilot-instructions.md"))
    }
}

fn folder() -> Result<PathBuf> {
    user_files::folder("COPILOT_HOME", ".copilot")
}
