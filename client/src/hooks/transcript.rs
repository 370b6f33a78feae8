//! What an agent's own log of a session tells, where its hooks' input does not.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::input::Input;
use crate::configure::Agent;

/// Enough for the entries of the latest call, with its output.
const LATEST_BYTES: u64 = 256 << 10;
const BYTES_SINCE_A_PROMPT: u64 = 16 << 20;
/// Gemini CLI puts this answer after the summary of what it has compressed.
const AFTER_A_COMPRESSION: &str =
    r#""content":[{"text":"Got it. Thanks for the additional context!"}]}"#;
const GEMINI_WINDOW: f64 = 1_048_576.0;
/// Claude Code and OpenCode keep about this many tokens of the window free.
const RESERVE: f64 = 33_000.0;

/// The last bytes of a file. Its first line may be cut.
pub fn tail(transcript: &Path, bytes: u64) -> Option<String> {
    let length = transcript.metadata().ok().filter(|file| file.is_file())?.len();
    let (mut file, mut read) = (File::open(transcript).ok()?, Vec::new());
    file.seek(SeekFrom::Start(length.saturating_sub(bytes))).ok()?;
    file.take(bytes).read_to_end(&mut read).ok()?;
    Some(String::from_utf8_lossy(&read).into())
}

/// The exit status of a command, which Codex gives no hook.
pub fn exit_status_in_codex(input: &Input) -> Option<i64> {
    let call = input.tool_use_id.as_deref()?;
    latest(input.transcript_path.as_ref()?, r#""exit_code""#, |entry| {
        let item = &entry["payload"]["item"];
        if item["id"] == call { item["exit_code"].as_i64() } else { None }
    })
}

/// Names Gemini CLI's latest compression of the context, of which it tells no hook.
pub fn last_compression_in_gemini(input: &Input) -> Option<String> {
    let lines = tail(input.transcript_path.as_ref()?, BYTES_SINCE_A_PROMPT)?;
    let line = lines.lines().rfind(|line| line.ends_with(AFTER_A_COMPRESSION))?;
    serde_json::from_str::<Value>(line).ok()?["id"].as_str().map(String::from)
}

/// Copilot writes its log a moment late, so at the end of a turn the last answer may not be in it yet.
pub async fn wait_for_the_turn_in_copilot(input: &Input) {
    let is_written = |transcript| {
        let state =
            latest(transcript, r#""type":"assistant."#, |entry| match entry["type"].as_str()? {
                "assistant.message" => {
                    Some(entry["data"]["toolRequests"].as_array().is_none_or(Vec::is_empty))
                }
                "assistant.turn_start" => Some(false),
                _ => None,
            });
        state == Some(true)
    };
    let Some(transcript) = &input.transcript_path else { return };
    for _ in 0..10 {
        tokio::time::sleep(Duration::from_millis(50)).await;
        if is_written(transcript) {
            return;
        }
    }
}

/// The context's size, as a share of that at which the agent compacts it by default.
pub fn fullness(agent: Agent, input: &Input) -> Option<f64> {
    let transcript = input.transcript_path.as_deref();
    let before_the_reserve = |used: f64| {
        let window = input.context_window["context_window_size"].as_f64()?;
        Some(used / (window - RESERVE).max(window / 2.0))
    };
    match agent {
        Agent::ClaudeCode => {
            input.context_window.as_object()?;
            before_the_reserve(latest(transcript?, r#""usage""#, |entry| {
                let usage = entry["message"]["usage"].as_object()?;
                let parts =
                    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
                Some(parts.iter().filter_map(|part| usage.get(*part)?.as_f64()).sum())
            })?)
        }
        Agent::Opencode => before_the_reserve(input.context_window["used_tokens"].as_f64()?),
        Agent::Codex => latest(transcript?, r#""token_count""#, |entry| {
            let info = &entry["payload"]["info"];
            let used = info["last_token_usage"]["total_tokens"].as_f64()?;
            Some(used / (0.95 * info["model_context_window"].as_f64()?))
        }),
        Agent::Gemini => latest(transcript?, r#""tokens""#, |entry| {
            Some(entry["tokens"]["input"].as_f64()? / (0.5 * GEMINI_WINDOW))
        }),
        Agent::Copilot | Agent::Vscode => {
            let is_plain = |id: &&String| id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
            let session = input.session_id.as_ref().filter(is_plain)?;
            let sessions = Agent::Copilot.file().ok()?.with_file_name("session-state");
            latest(&sessions.join(session).join("events.jsonl"), "maxPromptTokens", |entry| {
                let usage = &entry["data"]["usage"];
                Some(usage["inputTokens"].as_f64()? / (0.8 * usage["maxPromptTokens"].as_f64()?))
            })
        }
        Agent::Cursor => None,
    }
}

/// What `read` makes of the last entry that it can read. Only the lines with `sign` are parsed.
fn latest<T>(transcript: &Path, sign: &str, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
    let lines = tail(transcript, LATEST_BYTES)?;
    let mut entries = lines.rsplit('\n').filter(|line| line.contains(sign));
    entries.find_map(|line| read(&serde_json::from_str(line).ok()?))
}
