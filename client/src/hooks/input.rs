//! What an agent's program sends a hook.

use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use super::told::Told;
use super::touched;

const MAX_BYTES: u64 = 16 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Input {
    #[serde(alias = "hookEventName")]
    pub hook_event_name: Option<String>,
    #[serde(alias = "sessionId")]
    pub session_id: Option<String>,
    /// Cursor's name for the session.
    pub conversation_id: Option<String>,
    /// Cursor runs a hook in a folder of its own, and names the user's here.
    pub workspace_roots: Vec<PathBuf>,
    /// VS Code sends it, and Claude Code does not.
    pub timestamp: Option<Value>,
    /// How a session ended.
    pub reason: Option<String>,
    /// Present within a subagent.
    pub agent_id: Option<String>,
    /// How a session began, such as `startup`, `resume` or `fork`.
    pub source: Option<String>,
    pub cwd: Option<PathBuf>,
    pub transcript_path: Option<PathBuf>,
    pub prompt: Option<String>,
    #[serde(alias = "text", alias = "prompt_response")]
    pub last_assistant_message: Option<String>,
    pub tool_input: Value,
}

impl Input {
    /// Reads one JSON object, without waiting for the input to close.
    pub fn read() -> Result<Self> {
        let mut stdin = BufReader::new(io::stdin().lock().take(MAX_BYTES));
        // PowerShell begins its pipes with a byte order mark.
        let mark = "\u{feff}".as_bytes();
        if stdin.fill_buf()?.starts_with(mark) {
            stdin.consume(mark.len());
        }
        let input = Self::deserialize(&mut serde_json::Deserializer::from_reader(stdin));
        let input = input.context("its input is not the JSON of a hook")?;
        Ok(Self { session_id: input.session_id.or(input.conversation_id.clone()), ..input })
    }

    pub fn folder(&self) -> io::Result<PathBuf> {
        let named = self.cwd.iter().chain(&self.workspace_roots);
        named
            .into_iter()
            .find(|it| !it.as_os_str().is_empty())
            .cloned()
            .map_or_else(std::env::current_dir, Ok)
    }

    /// The absolute paths of the files that a tool works on.
    pub fn files(&self) -> Vec<PathBuf> {
        let Ok(folder) = self.folder() else { return Vec::new() };
        let files = touched::files(&self.tool_input, |word| folder.join(word).is_file());
        files.iter().map(|file| folder.join(file)).collect()
    }

    /// A subagent has a context of its own, and so a record of its own.
    pub fn told(&self) -> Told {
        match (&self.session_id, &self.agent_id) {
            (Some(session), Some(agent)) => Told::of(Some(&format!("{session} {agent}"))),
            (session, _) => Told::of(session.as_deref()),
        }
    }
}
