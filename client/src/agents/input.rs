//! What an agent's program sends a hook.

use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use anyhow::{Context, Result};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::touched;

const MAX_BYTES: u64 = 16 << 20;
/// Claude Code and OpenCode keep about this much of the window free.
const RESERVED_TOKENS: f64 = 33_000.0;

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
    #[serde(alias = "toolName")]
    pub tool_name: Option<String>,
    pub tool_use_id: Option<String>,
    pub tool_input: Value,
    /// True if the user broke the call off.
    pub is_interrupt: Value,
    /// Claude Code gives its size, and the plugin for OpenCode also how much of it is used.
    pub context_window: Value,
    /// What a tool gave back, in whatever shape.
    pub tool_response: Value,
    /// Present if the tool failed.
    pub error: Value,
    /// Copilot's and Cursor's names for those two.
    tool_result: Value,
    tool_output: Value,
    error_message: Value,
}

impl Input {
    pub fn of_prompt(prompt: String) -> Self {
        Self { prompt: Some(prompt), ..Self::default() }
    }

    /// Reads one JSON object, without waiting for the input to close.
    pub fn read(stdin: impl Read) -> Result<Self> {
        let mut stdin = BufReader::new(stdin.take(MAX_BYTES));
        // PowerShell begins its pipes with a byte order mark.
        let mark = "\u{feff}".as_bytes();
        if stdin.fill_buf()?.starts_with(mark) {
            stdin.consume(mark.len());
        }
        let json = Box::<RawValue>::deserialize(&mut serde_json::Deserializer::from_reader(stdin));
        let input = json.and_then(|json| {
            // An agent that cuts a tool's output short can leave half of a surrogate pair.
            serde_json::from_str::<Self>(json.get()).or_else(|_| {
                let surrogate = Regex::new(r"\\u[dD][89a-fA-F]").expect("a valid pattern");
                serde_json::from_str(&surrogate.replace_all(json.get(), r"\uf8"))
            })
        });
        let mut input = input.context("its input is not the JSON of a hook")?;
        if input.tool_response.is_null() {
            input.tool_response = [input.tool_result.take(), input.tool_output.take()].into();
        }
        if input.error.is_null() {
            input.error = input.error_message.take();
        }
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
        files.iter().map(|file| folder.join(file)).filter(|file| !file.is_dir()).collect()
    }

    /// Names the conversation that the hook runs in. A subagent has one of its own.
    pub fn context_id(&self) -> Option<String> {
        match (&self.session_id, &self.agent_id) {
            (Some(session), Some(agent)) => Some(format!("{session} {agent}")),
            (session, _) => session.clone(),
        }
    }

    /// `used` tokens as a share of those at which the context is compacted, for an agent that gives
    /// the size of its window.
    pub fn share_of_the_window(&self, used: f64) -> Option<f64> {
        let window = self.context_window["context_window_size"].as_f64()?;
        Some(used / (window - RESERVED_TOKENS).max(window / 2.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_without_an_end_is_refused_at_the_limit() {
        let mut endless = br#"{"prompt":""#.chain(io::repeat(b'x')).take(u64::MAX);
        let error = Input::read(&mut endless).err().unwrap();
        assert_eq!(error.to_string(), "its input is not the JSON of a hook");
        assert_eq!(u64::MAX - endless.limit(), MAX_BYTES);
    }
}
