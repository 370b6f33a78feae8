//! Reads one line of a saved conversation, as Claude Code, Codex or Copilot writes it.

use serde_json::Value;

use super::own_words;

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
pub fn speech(entry: &Value) -> Option<Speech> {
    let marks = ["isSidechain", "isCompactSummary", "isApiErrorMessage"];
    if marks.iter().any(|mark| entry[mark] == true) || entry["message"]["model"] == "<synthetic>" {
        return None;
    }
    // Codex also logs each message as an event. It once wrote its items without a wrapping.
    let (role, content) = match (entry["type"].as_str()?, &entry["payload"]) {
        (role @ ("user" | "assistant"), _) => (role, &entry["message"]["content"]),
        ("response_item", item) if item["type"] == "message" => {
            (item["role"].as_str()?, &item["content"])
        }
        ("attachment", _) if entry["attachment"]["type"] == "queued_command" => {
            ("queued", &entry["attachment"]["prompt"])
        }
        ("message", _) => (entry["role"].as_str()?, &entry["content"]),
        ("event_msg", event) if event["type"] == "user_message" => ("user", &event["message"]),
        ("event_msg", event) if event["type"] == "agent_message" => {
            ("assistant", &event["message"])
        }
        ("user.message", _) => ("user", &entry["data"]["content"]),
        ("assistant.message", _) => ("assistant", &entry["data"]["content"]),
        _ => return None,
    };
    let text = match content {
        Value::String(text) => text.clone(),
        blocks => {
            let texts = blocks.as_array()?.iter().filter_map(|block| block["text"].as_str());
            Vec::from_iter(texts).join("\n")
        }
    };
    match (role, own_words(&text).filter(|_| entry["isMeta"] != true)) {
        ("user", Some(words)) => Some(Speech::User(words)),
        ("user", None) if EVENTS.iter().any(|sign| text.contains(sign)) => Some(Speech::Event),
        ("queued", Some(words)) => Some(Speech::Interjection(words)),
        ("assistant", Some(words)) => Some(Speech::Agent(words)),
        _ => None,
    }
}

/// True for the entry with which Codex begins the file of a subagent. Its prompts are another agent's.
pub fn begins_a_subagent(entry: &Value) -> bool {
    let meta = &entry["payload"];
    entry["type"] == "session_meta"
        && (meta["thread_source"] == "subagent" || meta["source"].get("subagent").is_some())
}

/// The folder that the agent worked in, if the entry tells.
pub fn folder(entry: &Value) -> Option<&str> {
    [entry, &entry["payload"], &entry["data"]["context"]].iter().find_map(|it| it["cwd"].as_str())
}

pub fn remote(entry: &Value) -> Option<&str> {
    entry["payload"]["git"]["repository_url"].as_str()
}

pub fn session(entry: &Value) -> Option<&str> {
    let of_codex = entry["payload"]["id"].as_str().filter(|_| entry["type"] == "session_meta");
    entry["sessionId"].as_str().or(of_codex).or(entry["data"]["sessionId"].as_str())
}
