//! What `client-config` does for each agent: the changes to its files, or the steps that it prints.

use agent_memory_api::ServerName;
use anyhow::Result;

use super::agents::{Agent, RULES};
use super::edits::Edits;
use super::entries::{self, Entry};
use super::hooks::Hooks;
use super::permissions::{Permissions, SAVING};
use super::{Configure, Step, step};

impl Configure {
    /// Plans one agent's servers, hooks and permissions, and gives what its user should then know or do.
    pub(super) fn plan_agent(
        &self,
        agent: Agent,
        entries: &[Entry],
        hooks: &Hooks,
        edits: &mut Edits,
    ) -> Result<Vec<Step>> {
        let (has_the_plugin, mut servers) = (agent.has_the_plugin(), Vec::from(ServerName::ALL));
        edits.plan(&agent.file()?, |text| {
            if has_the_plugin {
                return agent.without_servers(text);
            }
            let text = agent.with_servers(text, entries)?;
            servers = agent.our_servers(&text)?;
            Ok(text)
        })?;
        let own_hooks = if has_the_plugin { &Hooks::NONE } else { hooks };
        edits.plan(&agent.hooks_file()?, |text| own_hooks.merge(agent, text))?;

        let (title, mut steps) = (agent.title(), Vec::new());
        if let Some(file) = agent.permissions_file()? {
            let permissions = Permissions { servers: &servers, allows_saving: self.allow_saving };
            if edits.plan(&file, |text| permissions.merge(agent, text))? {
                let what = match self.allow_saving {
                    true => "search, read, save, edit and rate notes without asking",
                    false if agent.is_allowed_to_save()? => {
                        "search and read, and no longer to save. --allow-saving gives that back"
                    }
                    false => "search and read without asking. With --allow-saving it may save too",
                };
                steps.push(step(format!("{title} is allowed to {what}"), ""));
            }
        }
        if agent == Agent::Copilot && self.allow_saving {
            let options =
                SAVING.map(|tool| format!(" --allow-tool '{}({tool})'", ServerName::Memory));
            let advice = "has no setting that allows saving everywhere. Approve it once in each repository, or run";
            steps.push(step(format!("{title} {advice}"), format!("copilot{}", options.concat())));
        }
        if !has_the_plugin && !hooks.are_wanted {
            steps.push(rules_step(title));
        } else if agent == Agent::Codex {
            steps.push(step(
                "Codex runs a new hook only once you trust it. In Codex, run",
                "/hooks",
            ));
        }
        Ok(steps)
    }

    pub(super) fn hook_steps(&self, hooks: &Hooks) -> Result<Vec<Step>> {
        if !hooks.are_wanted {
            return Ok(vec![rules_step("An agent without hooks")]);
        }
        let describe = |agent: Agent| {
            let (title, file) = (agent.title(), agent.hooks_file()?);
            Ok(match agent {
                Agent::Opencode => step(
                    format!("{title}: its hooks are a plugin, which --write puts in"),
                    file.display().to_string(),
                ),
                Agent::Vscode => step(format!("{title}: it runs the hooks of Copilot CLI"), ""),
                _ => step(
                    format!("{title}: add these hooks to {}", file.display()),
                    hooks.merge(agent, "")?,
                ),
            })
        };
        self.agents().map(describe).collect()
    }

    pub(super) fn agent_steps(&self, entries: &[Entry]) -> Result<Vec<Step>> {
        let describe = |agent: Agent| match agent {
            Agent::ClaudeCode => Ok(step(
                "Claude Code: run",
                entries.iter().map(entries::claude_line).collect::<String>(),
            )),
            _ => Ok(step(
                format!("{}: add this to {}", agent.title(), agent.usual_file()),
                agent.with_servers("", entries)?,
            )),
        };
        self.agents().map(describe).collect()
    }
}

pub(super) fn rules_step(who: &str) -> Step {
    step(format!("{who} has to ask by itself. Add this to its rules, such as AGENTS.md"), RULES)
}
