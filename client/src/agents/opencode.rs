//! OpenCode. It has no settings for hooks, so it gets a plugin that runs them.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use jsonc_parser::cst::CstObject;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::input::Input;
use super::settings::hooks::{Hooks, InstalledHooks, Registration, WindowsCommand};
use super::settings::servers::{self, Reach};
use super::{Event, Facts, Profile};
use crate::user_files;

pub struct Opencode;

const NO_HOOKS: Registration = Registration {
    client: Some("opencode"),
    events: &[],
    has_groups: false,
    has_version: false,
    on_windows: WindowsCommand::Program,
};
const PLUGIN: &str = include_str!("../../opencode/agent-memory.js");
const START_OF_THE_SETTINGS: &str = "const SETTINGS = ";

/// The one line of the plugin that differs between machines.
#[derive(Serialize, Deserialize)]
struct Settings {
    program: Vec<String>,
    capture: Option<String>,
}

impl Settings {
    /// None unless the text is our plugin.
    fn of(plugin: &str) -> Option<Self> {
        let line = plugin.lines().find_map(|line| line.strip_prefix(START_OF_THE_SETTINGS))?;
        serde_json::from_str(line.trim_end().strip_suffix(';')?).ok()
    }
}

impl Profile for Opencode {
    fn facts(&self) -> Facts {
        Facts {
            servers_key: "mcp",
            starts_anew_after_compacting: true,
            program: Some("opencode"),
            ..Facts::usual("OpenCode", "~/.config/opencode/opencode.json", &NO_HOOKS)
        }
    }

    fn servers_file(&self) -> Result<PathBuf> {
        let commented = folder()?.join("opencode.jsonc");
        Ok(if commented.exists() { commented } else { commented.with_extension("json") })
    }

    fn describe_server(&self, entry: &CstObject, reach: &Reach) -> Result<()> {
        let fields = match reach {
            Reach::Command { words, .. } => {
                json!({ "type": "local", "command": words, "oauth": null })
            }
            Reach::Http { url, token_env } => {
                json!({ "type": "remote", "url": url, "oauth": token_env.as_ref().map(|_| false) })
            }
        };
        servers::set_fields(entry, reach, &fields, "{env:NAME}")
    }

    fn hooks_file(&self) -> Result<PathBuf> {
        Ok(folder()?.join("plugins").join("agent-memory.js"))
    }

    fn with_hooks(&self, text: &str, hooks: &Hooks) -> Result<String> {
        let is_free = text.is_empty() || Settings::of(text).is_some();
        if !hooks.are_wanted {
            return Ok(if is_free { String::new() } else { text.into() });
        }
        ensure!(is_free, "it is another plugin of the same name");
        let settings =
            Settings { program: hooks.program.into(), capture: hooks.capture.map(String::from) };
        let settings = format!("{START_OF_THE_SETTINGS}{};", serde_json::to_string(&settings)?);
        let line =
            |line| if str::starts_with(line, START_OF_THE_SETTINGS) { &settings } else { line };
        Ok(PLUGIN.lines().flat_map(|it| [line(it), "\n"]).collect())
    }

    /// The plugin counts as one hook.
    fn hooks_in(&self, text: &str) -> Result<InstalledHooks> {
        let Some(Settings { program, capture }) = Settings::of(text) else {
            return Ok(InstalledHooks::default());
        };
        let hook = json!({ "command": program, "args": ["hook", "prompt"] });
        Ok(InstalledHooks { all: vec![(Event::Prompt, hook)], capture, are_disabled: false })
    }

    fn describe_hooks(&self, _wanted: &Hooks) -> Result<(String, String)> {
        let file = self.hooks_file()?.display().to_string();
        Ok(("its hooks are a plugin, which --write puts in".into(), file))
    }

    fn fullness(&self, input: &Input) -> Option<f64> {
        input.share_of_the_window(input.context_window["used_tokens"].as_f64()?)
    }

    fn personal_rules_file(&self) -> Option<PathBuf> {
        Some(folder().ok()?.join("AGENTS.md"))
    }
}

fn folder() -> Result<PathBuf> {
    Ok(user_files::folder("XDG_CONFIG_HOME", ".config")?.join("opencode"))
}
