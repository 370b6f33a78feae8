//! What a user or an agent says in one entry of a transcript.

use serde_json::Value;

use super::own_words;
use crate::agents::transcript::{Logged, Speaker};

#[derive(Debug, PartialEq)]
pub enum Speech {
    User(String),
    /// What the user has typed while the agent was at work.
    Interjection(String),
    Agent(String),
    /// Something without words of the user's that begins a turn, such as a slash command or a notice.
    Event,
}

/// What the entries have that begin a turn without a prompt.
const EVENTS: [&str; 4] =
    ["<command-name>", "<task-notification>", "<teammate-message", "Stop hook feedback:"];

/// None for a tool's call or result, for reasoning, and for what the agent's program has added.
pub fn speech(entry: &Logged) -> Option<Speech> {
    let (speaker, content) = entry.message?;
    let text = match content {
        Value::String(text) => text.clone(),
        blocks => {
            let texts = blocks.as_array()?.iter().filter_map(|block| block["text"].as_str());
            Vec::from_iter(texts).join("\n")
        }
    };
    let begins_a_turn = || EVENTS.iter().any(|sign| text.contains(sign));
    match (speaker, own_words(&text)) {
        (Speaker::User, Some(words)) => Some(Speech::User(words)),
        (Speaker::User | Speaker::Program, _) if begins_a_turn() => Some(Speech::Event),
        (Speaker::InterruptingUser, Some(words)) => Some(Speech::Interjection(words)),
        (Speaker::Model, Some(words)) => Some(Speech::Agent(words)),
        _ => None,
    }
}
