//! Codex.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use toml_edit::{Array, DocumentMut, value};

use super::input::Input;
use super::settings::hooks::{self, Hooks, Registration, WindowsCommand};
use super::settings::servers::{Entry, Reach, words_of};
use super::transcript::{self, Logged, Speaker};
use super::{Event, Facts, Profile};
use crate::user_files;

pub struct Codex;

/// It gives a server only the variables that are listed. These lead to ssh's keys and to our files.
const VARIABLES: [&str; 5] =
    ["SSH_AUTH_SOCK", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"];

const HOOKS: Registration = Registration {
    client: Some("codex"),
    events: &[
        ("SessionStart", Event::SessionStart, None),
        ("UserPromptSubmit", Event::Prompt, None),
        ("PreToolUse", Event::BeforeTool, Some("Bash|apply_patch")),
        ("PostToolUse", Event::File, Some("Bash|apply_patch")),
        ("PostToolUse", Event::AfterTool, Some("Bash")),
        ("SubagentStart", Event::SubagentStart, None),
        ("Stop", Event::Stop, None),
        ("SessionEnd", Event::SessionEnd, None),
    ],
    has_groups: true,
    has_version: false,
    on_windows: WindowsCommand::AnyShell,
};

impl Profile for Codex {
    fn facts(&self) -> Facts {
        Facts {
            servers_key: "mcp_servers",
            shows_messages: true,
            starts_anew_after_compacting: true,
            program: Some("codex"),
            ..Facts::usual("Codex", "~/.codex/config.toml", &HOOKS)
        }
    }

    fn remaining_step(&self, hooks: &Hooks, _allows_saving: bool) -> Option<(String, String)> {
        let advice = "runs a new hook only once you trust it. In Codex, run";
        if hooks.are_wanted { Some((advice.into(), "/hooks".into())) } else { None }
    }

    fn servers_file(&self) -> Result<PathBuf> {
        Ok(user_files::folder("CODEX_HOME", ".codex")?.join("config.toml"))
    }

    fn servers_in(&self, text: &str) -> Result<Value> {
        Ok(toml::from_str::<Value>(text)?[self.facts().servers_key].clone())
    }

    /// It refuses an entry that has keys of both transports.
    fn with_server(&self, text: &str, (server, reach): &Entry) -> Result<String> {
        let mut document: DocumentMut = text.parse()?;
        let entry = user_files::section(&mut document, self.facts().servers_key)?
            .entry(server.as_str())
            .or_insert(toml_edit::table());
        let entry = entry
            .as_table_like_mut()
            .with_context(|| format!("its {server} entry is not a table"))?;
        match reach {
            Reach::Command { words, token_env } => {
                let (program, arguments) = words.split_first().context("the command is empty")?;
                for key in ["url", "bearer_token_env_var", "http_headers", "env_http_headers"] {
                    entry.remove(key);
                }
                entry.insert("command", value(program));
                entry.insert("args", value(Array::from_iter(arguments)));
                let listed = entry.entry("env_vars").or_insert(value(Array::new())).as_array_mut();
                let listed = listed
                    .with_context(|| format!("env_vars of its {server} entry is not a list"))?;
                for variable in VARIABLES.into_iter().chain(token_env.as_deref()) {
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

    fn without_server(&self, text: &str, name: &str) -> Result<String> {
        let mut document: DocumentMut = text.parse()?;
        user_files::section(&mut document, self.facts().servers_key)?.remove(name);
        Ok(document.to_string())
    }

    fn lacks_variables(&self, entry: &Value) -> bool {
        let listed = entry["env_vars"].as_array().map_or(&[][..], |it| it);
        !words_of(entry).is_empty() && VARIABLES.iter().any(|name| !listed.contains(&json!(name)))
    }

    fn hooks_file(&self) -> Result<PathBuf> {
        Ok(self.servers_file()?.with_file_name("hooks.json"))
    }

    fn exit_status(&self, input: &Input, _output: &str) -> Option<i64> {
        let call = input.tool_use_id.as_deref()?;
        transcript::latest(input.transcript_path.as_ref()?, r#""exit_code""#, |entry| {
            let item = &entry["payload"]["item"];
            if item["id"] == call { item["exit_code"].as_i64() } else { None }
        })
    }

    fn context(&self, event: Event, name: Option<&str>, text: &str) -> Value {
        hooks::plain_or_usual_context(event, name, text)
    }

    /// It logs each message as an item and as an event. Its older files have items without a wrapper.
    fn read_entry<'a>(&self, entry: &'a Value) -> Logged<'a> {
        let payload = &entry["payload"];
        let item = |item: &'a Value| match item["role"].as_str()? {
            "user" => Some((Speaker::User, &item["content"])),
            "assistant" => Some((Speaker::Model, &item["content"])),
            _ => None,
        };
        let message = match (entry["type"].as_str(), payload["type"].as_str()) {
            (Some("response_item"), Some("message")) => item(payload),
            (Some("message"), _) => item(entry),
            (Some("event_msg"), Some("user_message")) => Some((Speaker::User, &payload["message"])),
            (Some("event_msg"), Some("agent_message")) => {
                Some((Speaker::Model, &payload["message"]))
            }
            _ => None,
        };
        let meta = if entry["type"] == "session_meta" { payload } else { &Value::Null };
        Logged {
            message,
            session_id: meta["id"].as_str(),
            folder: payload["cwd"].as_str(),
            remote: payload["git"]["repository_url"].as_str(),
            begins_a_subagent: meta["thread_source"] == "subagent"
                || meta["source"].get("subagent").is_some(),
        }
    }

    fn fullness(&self, input: &Input) -> Option<f64> {
        transcript::latest(input.transcript_path.as_ref()?, r#""token_count""#, |entry| {
            let info = &entry["payload"]["info"];
            let used = info["last_token_usage"]["total_tokens"].as_f64()?;
            Some(used / (0.95 * info["model_context_window"].as_f64()?))
        })
    }

    fn personal_rules_file(&self) -> Option<PathBuf> {
        Some(self.servers_file().ok()?.with_file_name("AGENTS.md"))
    }
}
