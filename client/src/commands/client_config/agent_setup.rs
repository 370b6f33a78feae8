//! What `client-config` does for each agent: the changes to its files, or the steps that it prints.

use agent_memory_api::ServerName;
use anyhow::Result;

use super::installed::is_allowed_to_save;
use super::{Configure, Step, step};
use crate::agents::Agent;
use crate::agents::settings::hooks::Hooks;
use crate::agents::settings::permissions::Permissions;
use crate::agents::settings::servers::Entry;
use crate::user_files::edits::Edits;

/// What an agent without hooks needs to be told, in its file of rules.
const RULES: &str = "\
## Team memory

- Before you start a task, and when you meet an error, search with `query_memories`. Pass `repo`.
- Once in a session, read the standing rules: `query_memories` with `pinned: true`.
- Save a decision, the cause of a bug or a trap with `add_memory`: one fact, with its reason. Give `when`, and `globs`, `commands` or `errors` where they fit.
- If `similar` shows a note that yours replaces, set `supersedes`. Check a `stale` note before you rely on it.
";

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
        edits.plan(&agent.servers_file()?, |text| {
            if has_the_plugin {
                return agent.without_servers(text);
            }
            let text = agent.with_servers(text, entries)?;
            servers = agent.our_servers(&text)?;
            Ok(text)
        })?;
        let own_hooks = if has_the_plugin { &Hooks::NONE } else { hooks };
        edits.plan(&agent.hooks_file()?, |text| agent.with_hooks(text, own_hooks))?;

        let (title, mut steps) = (agent.facts().title, Vec::new());
        if let Some(file) = agent.permissions_file()? {
            let permissions = Permissions { servers: &servers, allows_saving: self.allow_saving };
            if edits.plan(&file, |text| agent.with_permissions(text, &permissions))? {
                let what = match self.allow_saving {
                    true => "search, read, save, edit and rate notes without asking",
                    false if is_allowed_to_save(agent)? => {
                        "search and read, and no longer to save. --allow-saving gives that back"
                    }
                    false => "search and read without asking. With --allow-saving it may save too",
                };
                steps.push(step(format!("{title} is allowed to {what}"), ""));
            }
        }
        if let Some((advice, command)) = agent.remaining_step(hooks, self.allow_saving) {
            steps.push(step(format!("{title} {advice}"), command));
        }
        if !has_the_plugin && !hooks.are_wanted {
            steps.push(rules_step(title));
        }
        Ok(steps)
    }

    pub(super) fn hook_steps(&self, hooks: &Hooks) -> Result<Vec<Step>> {
        if !hooks.are_wanted {
            return Ok(vec![rules_step("An agent without hooks")]);
        }
        let describe = |agent: Agent| {
            let (advice, text) = agent.describe_hooks(hooks)?;
            Ok(step(format!("{}: {advice}", agent.facts().title), text))
        };
        self.agents().map(describe).collect()
    }

    pub(super) fn agent_steps(&self, entries: &[Entry]) -> Result<Vec<Step>> {
        let describe = |agent: Agent| {
            let (title, file) = (agent.facts().title, agent.facts().usual_servers_file);
            Ok(
                match entries.iter().map(|it| agent.command_to_add(it)).collect::<Option<String>>()
                {
                    Some(commands) => step(format!("{title}: run"), commands),
                    None => step(
                        format!("{title}: add this to {file}"),
                        agent.with_servers("", entries)?,
                    ),
                },
            )
        };
        self.agents().map(describe).collect()
    }
}

pub(super) fn rules_step(who: &str) -> Step {
    step(format!("{who} has to ask by itself. Add this to its rules, such as AGENTS.md"), RULES)
}
