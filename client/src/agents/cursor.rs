//! Cursor, by its documentation. No test runs it.

use std::path::PathBuf;

use anyhow::Result;
use jsonc_parser::cst::CstObject;
use serde_json::{Value, json};

use super::input::Input;
use super::settings::hooks::{Registration, WindowsCommand};
use super::settings::json;
use super::settings::servers::{self, Reach};
use super::{Event, Facts, Profile};
use crate::user_files;

pub struct Cursor;

const HOOKS: Registration = Registration {
    client: Some("cursor"),
    events: &[
        ("sessionStart", Event::SessionStart, None),
        ("beforeSubmitPrompt", Event::Prompt, None),
        ("preToolUse", Event::BeforeTool, Some("Shell|Write|StrReplace|Delete")),
        ("postToolUse", Event::File, Some("Read|Write|Shell")),
        ("postToolUse", Event::AfterTool, Some("Shell")),
        ("postToolUseFailure", Event::AfterTool, Some("Shell")),
        ("preCompact", Event::PreCompact, None),
        ("afterAgentResponse", Event::Stop, None),
        ("sessionEnd", Event::SessionEnd, None),
    ],
    has_groups: false,
    has_version: true,
    on_windows: WindowsCommand::AnyShell,
};

impl Profile for Cursor {
    fn facts(&self) -> Facts {
        Facts {
            takes_context_before_a_call: false,
            rules_files: &["AGENTS.md", ".cursorrules", ".cursor/rules"],
            ..Facts::usual("Cursor", "~/.cursor/mcp.json", &HOOKS)
        }
    }

    fn servers_file(&self) -> Result<PathBuf> {
        Ok(user_files::home()?.join(".cursor/mcp.json"))
    }

    fn describe_server(&self, entry: &CstObject, reach: &Reach) -> Result<()> {
        servers::describe(entry, reach, "${env:NAME}")?;
        // It may start a server outside the workspace. Plain ssh has no use for the folder.
        if reach.words().is_some_and(|words| words[0] != "ssh") {
            json::set_within(entry, "env", "CLAUDE_PROJECT_DIR", "${workspaceFolder}".into())?;
        }
        Ok(())
    }

    fn hooks_file(&self) -> Result<PathBuf> {
        Ok(self.servers_file()?.with_file_name("hooks.json"))
    }

    fn has_sent(&self, input: &Input) -> bool {
        input.conversation_id.is_some()
    }

    fn context(&self, event: Event, _name: Option<&str>, text: &str) -> Value {
        match event {
            Event::Prompt => json!({ "continue": true, "additional_context": text }),
            _ => json!({ "additional_context": text }),
        }
    }

    fn refusal(&self, reason: &str) -> Value {
        json!({ "permission": "deny", "agent_message": reason })
    }
}
