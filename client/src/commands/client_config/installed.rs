//! What an agent's settings have of ours, and which of it `client-config --write` would now write otherwise.

use agent_memory_api::ServerName;
use anyhow::Result;
use serde_json::Value;

use super::alias;
use crate::agents::Agent;
use crate::agents::settings::hooks::{Hooks, InstalledHooks};
use crate::agents::settings::permissions::Permissions;
use crate::agents::settings::servers::words_of;
use crate::user_files::{self, read_if_present};

pub struct Installed {
    agent: Agent,
    /// The entry of the memory server.
    pub server: Option<Value>,
    pub hooks: InstalledHooks,
    allows_saving: bool,
}

impl Installed {
    pub fn of(agent: Agent) -> Result<Self> {
        let hooks = agent.hooks_in(&text_of(&agent.hooks_file()?)?)?;
        let servers = agent.servers_in(&read_if_present(&agent.servers_file()?)?)?;
        let server = servers.get(ServerName::Memory.as_str()).cloned();
        Ok(Self { agent, server, hooks, allows_saving: is_allowed_to_save(agent)? })
    }

    /// The command that writes the settings anew, with the choices that they show.
    pub fn repair(&self) -> String {
        let mut line = format!("agent-memory client-config --write --client {}", self.agent.name());
        if self.server_words().contains(&"connect".into()) {
            line += " --connect";
        }
        match self.hooks.capture.as_deref() {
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
        let capture = self.hooks.capture.as_deref();
        let hooks =
            Hooks { program: &program, are_wanted: true, capture, is_on_windows: cfg!(windows) };
        let text = text_of(&self.agent.hooks_file()?)?;
        Ok(self.agent.with_hooks(&text, &hooks)? != text)
    }

    /// None on Windows for a line, which PowerShell reads in its own way.
    fn program_of_the_hooks(&self) -> Option<Vec<String>> {
        let mut words = words_of(&self.hooks.all.first()?.1);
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
            false => self.agent.our_servers(&text_of(&self.agent.servers_file()?)?)?,
        };
        let (permissions, text) =
            (Permissions { servers: &servers, allows_saving: self.allows_saving }, text_of(&file)?);
        Ok(self.agent.with_permissions(&text, &permissions)? != text)
    }

    fn lacks_variables(&self) -> bool {
        self.server.as_ref().is_some_and(|entry| self.agent.lacks_variables(entry))
    }

    fn has_an_outdated_alias(&self) -> Result<bool> {
        let config = text_of(&user_files::home()?.join(".ssh/config"))?;
        let words = self.server_words();
        Ok(words.iter().filter_map(|name| alias::block_in(name, &config)).any(alias::is_outdated))
    }

    fn server_words(&self) -> Vec<String> {
        self.server.as_ref().map(words_of).unwrap_or_default()
    }
}

pub fn is_allowed_to_save(agent: Agent) -> Result<bool> {
    let Some(file) = agent.permissions_file()? else { return Ok(false) };
    agent.allows_saving(&read_if_present(&file)?)
}

/// As an edit would see it.
fn text_of(file: &std::path::Path) -> Result<String> {
    Ok(read_if_present(file)?.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}
