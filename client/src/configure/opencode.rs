//! OpenCode has no settings for hooks, so it gets a plugin that runs them.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::hooks::Hooks;

const PLUGIN: &str = include_str!("../../opencode/agent-memory.js");
const START_OF_THE_SETTINGS: &str = "const SETTINGS = ";

/// The one line of the plugin that differs between machines.
#[derive(Serialize, Deserialize)]
pub struct Settings {
    pub program: Vec<String>,
    pub capture: Option<String>,
}

impl Settings {
    /// None unless the text is our plugin.
    pub fn of(plugin: &str) -> Option<Self> {
        let line = plugin.lines().find_map(|line| line.strip_prefix(START_OF_THE_SETTINGS))?;
        serde_json::from_str(line.trim_end().strip_suffix(';')?).ok()
    }
}

/// What is to take the place of the plugin file's `text`.
pub fn plugin(hooks: &Hooks, text: &str) -> Result<String> {
    let is_free = text.is_empty() || Settings::of(text).is_some();
    if !hooks.are_wanted {
        return Ok(if is_free { String::new() } else { text.into() });
    }
    ensure!(is_free, "it is another plugin of the same name");
    let settings =
        Settings { program: hooks.program.into(), capture: hooks.capture.map(String::from) };
    let settings = format!("{START_OF_THE_SETTINGS}{};", serde_json::to_string(&settings)?);
    let line = |line| if str::starts_with(line, START_OF_THE_SETTINGS) { &settings } else { line };
    Ok(PLUGIN.lines().flat_map(|it| [line(it), "\n"]).collect())
}
