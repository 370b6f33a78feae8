//! What an agent's settings have of ours, and which of it `client-config --write` would now write otherwise.

use agent_memory_api::ServerName;
use anyhow::Result;
use serde_json::{Value, json};

use super::agents::Agent;
use super::hooks::Hooks;
use super::permissions::Permissions;
use super::servers::{VARIABLES_FOR_CODEX, words_of};
use super::{alias, opencode};
use crate::hooks::Event;
use crate::settings::{self, read_if_present};

pub struct Installed {
    agent: Agent,
    /// The entry of the memory server.
    pub server: Option<Value>,
    /// OpenCode's plugin counts as one hook.
    pub hooks: Vec<(Event, Value)>,
    capture: Option<String>,
    allows_saving: bool,
}

impl Installed {
    pub fn of(agent: Agent) -> Result<Self> {
        let mut hooks = agent.installed_hooks()?;
        let stop = hooks.iter().find(|(event, _)| *event == Event::Stop);
        let is_for_the_team = stop.map(|(_, hook)| hook.to_string().contains("--capture=team"));
        let mut capture = is_for_the_team.map(|it| if it { "team" } else { "private" }.to_owned());
        if agent == Agent::Opencode
            && let Some(plugin) = opencode::Settings::of(&text_of(&agent.hooks_file()?)?)
        {
            hooks.push((
                Event::Prompt,
                json!({ "command": plugin.program, "args": ["hook", "prompt"] }),
            ));
            capture = plugin.capture;
        }
        let (server, allows_saving) = (agent.installed_server()?, agent.is_allowed_to_save()?);
        Ok(Self { agent, server, hooks, capture, allows_saving })
    }

    /// The command that writes the settings anew, with the choices that they show.
    pub fn repair(&self) -> String {
        let mut line = format!("agent-memory client-config --write --client {}", self.agent.name());
        if self.server_words().contains(&"connect".into()) {
            line += " --connect";
        }
        match self.capture.as_deref() {
            Some("team") => line += " --capture=team",
            Some(_) => line += " --capture",
            None => {}
        }
        if self.allows_saving { line + " --allow-saving" } else { line }
    }

    pub fn outdated_parts(&self) -> Result<Vec<&'static str>> {
        let checks = [
            ("the hooks", self.has_outdated_hooks()?),
            ("the tools that it may call", self.has_outdated_permissions()?),
            ("the variables of its server", self.lacks_variables()),
            ("the ssh alias", self.has_an_outdated_alias()?),
        ];
        Ok(checks
            .into_iter()
            .filter(|(_, is_outdated)| *is_outdated)
            .map(|(part, _)| part)
            .collect())
    }

    fn has_outdated_hooks(&self) -> Result<bool> {
        let Some(program) = self.program_of_the_hooks() else { return Ok(false) };
        let capture = self.capture.as_deref();
        let hooks =
            Hooks { program: &program, are_wanted: true, capture, is_on_windows: cfg!(windows) };
        let text = text_of(&self.agent.hooks_file()?)?;
        Ok(hooks.merge(self.agent, &text)? != text)
    }

    /// None on Windows for a line, which PowerShell reads in its own way.
    fn program_of_the_hooks(&self) -> Option<Vec<String>> {
        let mut words = words_of(&self.hooks.first()?.1);
        if let [line] = &words[..] {
            words = if cfg!(windows) { None } else { shlex::split(line) }?;
        }
        words.truncate(words.iter().rposition(|word| word == "hook")?);
        Some(words)
    }

    fn has_outdated_permissions(&self) -> Result<bool> {
        let Some(file) = self.agent.permissions_file()? else { return Ok(false) };
        let servers = match self.agent.has_the_plugin() {
            true => ServerName::ALL.into(),
            false => self.agent.our_servers(&text_of(&self.agent.file()?)?)?,
        };
        let (permissions, text) =
            (Permissions { servers: &servers, allows_saving: self.allows_saving }, text_of(&file)?);
        Ok(permissions.merge(self.agent, &text)? != text)
    }

    fn lacks_variables(&self) -> bool {
        let listed = self.server.as_ref().and_then(|entry| entry["env_vars"].as_array());
        let is_listed = |name: &&str| listed.is_some_and(|it| it.contains(&json!(name)));
        self.agent == Agent::Codex
            && !self.server_words().is_empty()
            && !VARIABLES_FOR_CODEX.iter().all(is_listed)
    }

    fn has_an_outdated_alias(&self) -> Result<bool> {
        let config = text_of(&settings::home()?.join(".ssh/config"))?;
        let words = self.server_words();
        Ok(words.iter().filter_map(|name| alias::block_in(name, &config)).any(alias::is_outdated))
    }

    fn server_words(&self) -> Vec<String> {
        self.server.as_ref().map(words_of).unwrap_or_default()
    }
}

/// As an edit would see it.
fn text_of(file: &std::path::Path) -> Result<String> {
    Ok(read_if_present(file)?.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}
