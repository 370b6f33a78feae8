//! What an agent's program sends a hook.

use std::io::{self, BufReader, Read};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::told::Told;

const MAX_BYTES: u64 = 16 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Input {
    pub hook_event_name: Option<String>,
    pub session_id: Option<String>,
    /// Present within a subagent.
    pub agent_id: Option<String>,
    /// How a session began, such as `startup`, `resume` or `fork`.
    pub source: Option<String>,
    pub cwd: Option<PathBuf>,
    pub transcript_path: Option<PathBuf>,
    pub prompt: Option<String>,
    pub last_assistant_message: Option<String>,
    pub tool_input: Option<ToolInput>,
}

#[derive(Default, Deserialize)]
pub struct ToolInput {
    #[serde(alias = "notebook_path")]
    file_path: Option<PathBuf>,
}

impl Input {
    /// Reads one JSON object, without waiting for the input to close.
    pub fn read() -> Result<Self> {
        let stdin = BufReader::new(io::stdin().lock().take(MAX_BYTES));
        Self::deserialize(&mut serde_json::Deserializer::from_reader(stdin))
            .context("its input is not the JSON of a hook")
    }

    pub fn folder(&self) -> io::Result<PathBuf> {
        self.cwd.clone().map_or_else(std::env::current_dir, Ok)
    }

    /// The absolute path of the file that a tool works on.
    pub fn file(&self) -> Option<PathBuf> {
        Some(self.folder().ok()?.join(self.tool_input.as_ref()?.file_path.as_ref()?))
    }

    /// A subagent has a context of its own, and so a record of its own.
    pub fn told(&self) -> Told {
        match (&self.session_id, &self.agent_id) {
            (Some(session), Some(agent)) => Told::of(Some(&format!("{session} {agent}"))),
            (session, _) => Told::of(session.as_deref()),
        }
    }
}
