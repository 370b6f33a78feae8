//! The two MCP servers.

use std::fmt;

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, ValueEnum)]
pub enum ServerName {
    #[default]
    #[value(name = "agent-memory")]
    Memory,
    KnowledgeBase,
}

impl ServerName {
    pub const ALL: [Self; 2] = [Self::Memory, Self::KnowledgeBase];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Memory => "agent-memory",
            Self::KnowledgeBase => "knowledge-base",
        }
    }

    /// At the HTTP door.
    pub fn path(self) -> &'static str {
        match self {
            Self::Memory => "/mc/mcp",
            Self::KnowledgeBase => "/kb/mcp",
        }
    }

    /// What makes `stdio` or `connect` serve it.
    pub fn options(self) -> Vec<String> {
        match self {
            Self::Memory => Vec::new(),
            Self::KnowledgeBase => vec!["--server".into(), self.to_string()],
        }
    }
}

impl fmt::Display for ServerName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
