//! One turn of a conversation, as a note. The same turn always gives the same text, so a hook that
//! runs again adds nothing.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use serde_json::Value;

use super::Input;
use super::block::cut;
use super::own_words::own_words;

const TAIL_BYTES: u64 = 2 << 20;
const PROMPT_CHARS: usize = 2000;
const ANSWER_CHARS: usize = 6000;

/// None for a turn without an answer.
pub(super) fn turn(input: &Input) -> Option<String> {
    let entries = input.transcript_path.as_deref().and_then(tail).unwrap_or_default();
    let last = |role| entries.rsplit('\n').find_map(|line| spoken(line, role));
    let answer = input.last_assistant_message.as_deref().and_then(own_words);
    let answer = cut(&answer.or_else(|| last("assistant"))?, ANSWER_CHARS);
    Some(match input.prompt.as_deref().and_then(own_words).or_else(|| last("user")) {
        Some(prompt) => format!("User: {}\n\nAgent: {answer}", cut(&prompt, PROMPT_CHARS)),
        None => answer,
    })
}

fn tail(transcript: &Path) -> Option<String> {
    let length = transcript.metadata().ok().filter(|file| file.is_file())?.len();
    let (mut file, mut bytes) = (File::open(transcript).ok()?, Vec::new());
    file.seek(SeekFrom::Start(length.saturating_sub(TAIL_BYTES))).ok()?;
    file.take(TAIL_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}

/// The text of a transcript's entry, unless it is a tool's result or Claude Code's own addition.
fn spoken(line: &str, role: &str) -> Option<String> {
    let entry: Value = serde_json::from_str(line).ok()?;
    let is_added =
        ["isMeta", "isSidechain", "isCompactSummary"].iter().any(|mark| entry[mark] == true);
    match &entry["message"]["content"] {
        _ if entry["type"] != role || is_added => None,
        Value::String(text) => own_words(text),
        blocks => {
            let texts = blocks.as_array()?.iter().filter_map(|block| block["text"].as_str());
            own_words(&texts.collect::<Vec<_>>().join("\n"))
        }
    }
}
