//! The tools that an agent may call without asking each time.

use agent_memory_api::ServerName;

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

impl Permissions<'_> {
    pub const NONE: Permissions<'static> = Permissions { servers: &[], allows_saving: false };

    pub fn tools(&self) -> impl Iterator<Item = (ServerName, &'static str)> {
        let saving = if self.allows_saving { &SAVING[..] } else { &[] };
        let all = READING.into_iter().chain(saving.iter().map(|tool| (ServerName::Memory, *tool)));
        all.filter(|(server, _)| self.servers.contains(server))
    }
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
