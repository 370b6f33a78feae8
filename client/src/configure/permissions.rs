//! Lets an agent call our tools without asking each time. Claude Code and Gemini CLI ask before any
//! tool, and refuse it where nobody can answer. The others ask only before a write, or not at all.

use std::path::PathBuf;

use agent_memory_api::ServerName;
use anyhow::{Context, Result};
use jsonc_parser::cst::CstRootNode;
use serde_json::Value;

use super::agents::Agent;
use super::json;
use crate::settings::read_if_present;

/// `export_database` only reads too, but nobody wants all of it in a context unasked.
const READING: [(ServerName, &str); 11] = [
    (ServerName::Memory, "query_memories"),
    (ServerName::Memory, "get_memory"),
    (ServerName::Memory, "explore_graph"),
    (ServerName::Memory, "list_projects"),
    (ServerName::Memory, "query_summaries"),
    (ServerName::Memory, "resume_session"),
    (ServerName::Memory, "healthcheck"),
    (ServerName::KnowledgeBase, "query_documents"),
    (ServerName::KnowledgeBase, "get_document"),
    (ServerName::KnowledgeBase, "ask_knowledge_base"),
    (ServerName::KnowledgeBase, "healthcheck"),
];
/// Forgetting and importing still ask.
pub const SAVING: [&str; 3] = ["add_memory", "update_memory", "rate_memory"];

pub struct Permissions<'a> {
    /// The servers that the agent has from us. A stranger's of the same name gets nothing.
    pub servers: &'a [ServerName],
    pub allows_saving: bool,
}

impl Agent {
    /// None for an agent that needs none, or that keeps them where we cannot add any.
    pub fn permissions_file(self) -> Result<Option<PathBuf>> {
        Ok(match self {
            Self::ClaudeCode => Some(self.hooks_file()?),
            Self::Gemini => Some(self.file()?.with_file_name("policies").join("agent-memory.toml")),
            _ => None,
        })
    }

    pub fn is_allowed_to_save(self) -> Result<bool> {
        let Some(file) = self.permissions_file()? else { return Ok(false) };
        let text = read_if_present(&file)?;
        Ok(match self {
            Self::ClaudeCode => has_all_saving_rules(&json::read(&text)?),
            _ => text.contains(SAVING[0]),
        })
    }
}

impl Permissions<'_> {
    pub const NONE: Permissions<'static> = Permissions { servers: &[], allows_saving: false };

    /// The file's `text` with exactly these permissions of ours.
    pub fn merge(&self, agent: Agent, text: &str) -> Result<String> {
        if agent == Agent::ClaudeCode {
            return self.merge_for_claude(agent.has_the_plugin(), text);
        }
        // The lowest priority, so that any rule of the user's own wins.
        let rule = |(server, tool)| {
            format!(
                "\n[[rule]]\nmcpName = \"{server}\"\ntoolName = \"{tool}\"\ndecision = \"allow\"\npriority = 0\n"
            )
        };
        let rules = String::from_iter(self.tools().map(rule));
        Ok(if rules.is_empty() {
            rules
        } else {
            format!("# Kept by `agent-memory client-config`.\n{rules}")
        })
    }

    fn merge_for_claude(&self, has_the_plugin: bool, text: &str) -> Result<String> {
        // A user who has allowed only some of the saving tools did that by hand.
        let allows_saving = has_all_saving_rules(&json::read(text)?);
        let all = Permissions { servers: &ServerName::ALL, allows_saving };
        let ours = Vec::from_iter(
            all.tools().flat_map(|it| [false, true].map(|way| claude_rule(way, it))),
        );
        let mut wanted = Vec::from_iter(self.tools().map(|tool| claude_rule(has_the_plugin, tool)));
        if wanted.is_empty() && !ours.iter().any(|rule| text.contains(rule)) {
            return Ok(text.into());
        }
        let root = CstRootNode::parse(text, &Default::default())?;
        let settings = root.object_value_or_create().context("it is not an object")?;
        let permissions = settings
            .object_value_or_create("permissions")
            .context("`permissions` is not an object")?;
        let allowed =
            permissions.array_value_or_create("allow").context("`allow` is not a list")?;
        for entry in allowed.elements() {
            let Some(Value::String(rule)) = entry.to_serde_value() else { continue };
            match wanted.iter().position(|it| *it == rule) {
                Some(place) => drop(wanted.remove(place)),
                None if ours.contains(&rule) => entry.remove(),
                None => {}
            }
        }
        wanted.into_iter().for_each(|rule| drop(allowed.append(rule.into())));
        json::remove_if_empty(&permissions, "allow");
        json::remove_if_empty(&settings, "permissions");
        Ok(json::unless_empty(&root))
    }

    fn tools(&self) -> impl Iterator<Item = (ServerName, &'static str)> {
        let saving = if self.allows_saving { &SAVING[..] } else { &[] };
        let all = READING.into_iter().chain(saving.iter().map(|tool| (ServerName::Memory, *tool)));
        all.filter(|(server, _)| self.servers.contains(server))
    }
}

fn has_all_saving_rules(settings: &Value) -> bool {
    let allowed = settings["permissions"]["allow"].as_array().map_or(&[][..], |it| it);
    let has = |way, tool| allowed.contains(&claude_rule(way, (ServerName::Memory, tool)).into());
    [false, true].into_iter().any(|way| SAVING.into_iter().all(|tool| has(way, tool)))
}

fn claude_rule(is_of_the_plugin: bool, (server, tool): (ServerName, &str)) -> String {
    let plugin = if is_of_the_plugin { "plugin_agent-memory_" } else { "" };
    format!("mcp__{plugin}{server}__{tool}")
}

#[cfg(test)]
mod tests {
    use agent_memory_api::tools::Effect;

    use super::*;

    #[test]
    fn only_tools_that_read_are_allowed_by_default_and_none_that_removes() {
        assert!(READING.iter().all(|(_, tool)| Effect::of(tool) == Some(Effect::Reads)));
        assert!(
            SAVING
                .iter()
                .all(|tool| matches!(Effect::of(tool), Some(Effect::Adds | Effect::Alters)))
        );
    }
}
