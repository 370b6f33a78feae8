//! Gemini CLI.

use std::path::PathBuf;

use anyhow::Result;
use jsonc_parser::cst::CstObject;
use serde_json::{Value, json};

use super::input::Input;
use super::settings::hooks::{Registration, WindowsCommand};
use super::settings::json;
use super::settings::permissions::{Permissions, SAVING};
use super::settings::servers::{self, Reach};
use super::{Event, Facts, Profile, transcript};
use crate::user_files;

pub struct Gemini;

const WINDOW_TOKENS: f64 = 1_048_576.0;
const BYTES_SINCE_A_PROMPT: u64 = 16 << 20;
/// It logs this answer after the summary of what it has compressed.
const AFTER_A_COMPRESSION: &str =
    r#""content":[{"text":"Got it. Thanks for the additional context!"}]}"#;

const HOOKS: Registration = Registration {
    client: Some("gemini"),
    events: &[
        ("SessionStart", Event::SessionStart, None),
        ("BeforeAgent", Event::Prompt, None),
        ("BeforeTool", Event::BeforeTool, Some("^(run_shell_command|write_file|replace)$")),
        ("AfterTool", Event::File, Some("^(read_file|write_file|replace|run_shell_command)$")),
        ("AfterTool", Event::AfterTool, Some("^run_shell_command$")),
        ("AfterAgent", Event::Stop, None),
        ("SessionEnd", Event::SessionEnd, None),
    ],
    has_groups: true,
    has_version: false,
    on_windows: WindowsCommand::PowerShell,
};

impl Profile for Gemini {
    fn facts(&self) -> Facts {
        Facts {
            shows_messages: true,
            takes_context_before_a_call: false,
            rules_files: &["GEMINI.md"],
            follows_imports: true,
            program: Some("gemini"),
            ..Facts::usual("Gemini CLI", "~/.gemini/settings.json", &HOOKS)
        }
    }

    fn servers_file(&self) -> Result<PathBuf> {
        Ok(folder()?.join("settings.json"))
    }

    fn describe_server(&self, entry: &CstObject, reach: &Reach) -> Result<()> {
        servers::describe(entry, reach, "${NAME}")?;
        // It holds back each variable that looks like a secret, unless it is listed.
        if let Reach::Command { token_env, .. } = reach {
            for name in token_env.as_deref().into_iter().chain(["SSH_AUTH_SOCK"]) {
                json::set_within(entry, "env", name, format!("${name}").into())?;
            }
        }
        Ok(())
    }

    /// It asks before any tool, and refuses it where nobody can answer.
    fn permissions_file(&self) -> Result<Option<PathBuf>> {
        Ok(Some(folder()?.join("policies").join("agent-memory.toml")))
    }

    /// The whole file is ours. Its rules have the lowest priority, so that the user's own win.
    fn with_permissions(&self, _text: &str, wanted: &Permissions) -> Result<String> {
        let rule = |(server, tool)| {
            format!(
                "\n[[rule]]\nmcpName = \"{server}\"\ntoolName = \"{tool}\"\ndecision = \"allow\"\npriority = 0\n"
            )
        };
        let rules = String::from_iter(wanted.tools().map(rule));
        let heading =
            if rules.is_empty() { "" } else { "# Kept by `agent-memory client-config`.\n" };
        Ok(format!("{heading}{rules}"))
    }

    fn allows_saving(&self, text: &str) -> Result<bool> {
        Ok(text.contains(SAVING[0]))
    }

    fn hooks_file(&self) -> Result<PathBuf> {
        self.servers_file()
    }

    fn exit_status(&self, input: &Input, output: &str) -> Option<i64> {
        match transcript::number_after("\nExit Code: ", output) {
            None if input.tool_response["llmContent"].is_string() => Some(0),
            status => status,
        }
    }

    fn refusal(&self, reason: &str) -> Value {
        json!({ "decision": "deny", "reason": reason })
    }

    fn drops_the_brief(&self, input: &Input) -> bool {
        input.source.as_deref() == Some("clear")
    }

    fn fullness(&self, input: &Input) -> Option<f64> {
        transcript::latest(input.transcript_path.as_ref()?, r#""tokens""#, |entry| {
            Some(entry["tokens"]["input"].as_f64()? / (0.5 * WINDOW_TOKENS))
        })
    }

    fn last_silent_compaction(&self, input: &Input) -> Option<String> {
        let lines = transcript::tail(input.transcript_path.as_ref()?, BYTES_SINCE_A_PROMPT)?;
        let line = lines.lines().rfind(|line| line.ends_with(AFTER_A_COMPRESSION))?;
        serde_json::from_str::<Value>(line).ok()?["id"].as_str().map(String::from)
    }

    fn personal_rules_file(&self) -> Option<PathBuf> {
        Some(folder().ok()?.join("GEMINI.md"))
    }
}

fn folder() -> Result<PathBuf> {
    Ok(user_files::folder("GEMINI_CLI_HOME", "")?.join(".gemini"))
}
