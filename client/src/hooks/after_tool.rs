//! `hook after-tool`: the notes on an error that a command has just printed.

use std::time::Instant;

use agent_memory_api::tools::Claimed;
use agent_memory_triggers::shell::{Invocation, Script};
use agent_memory_triggers::{errors, quotes};
use anyhow::Result;
use serde_json::Value;

use super::input::Input;
use super::{before_tool, block, refresh, tool_call, touched};
use crate::configure::Agent;
use crate::connection::Connection;
use crate::trigger_copy::{Reader, TriggerCopy};

const MOMENT: &str = "error";
const MAX_NOTES: usize = 3;
/// A quotation is weaker evidence than a pattern.
const MAX_QUOTING_NOTES: usize = 2;
const READERS: [&str; 9] = ["cat", "cd", "grep", "head", "ls", "nl", "rg", "sed", "tail"];

pub async fn tell(
    agent: Agent,
    input: Input,
    connection: &Connection,
    deadline: Instant,
) -> Result<Option<String>> {
    let script = touched::command(&input.tool_input).map(String::from);
    // What another tool gives back is a file or a page, in which an error is only text.
    if script.is_none() && input.error.is_null() {
        return Ok(None);
    }
    let copy = TriggerCopy::for_folder(connection, &input.folder()?)?;
    refresh::if_due(&copy).await;
    let Some(mut reader) = copy.open() else { return Ok(None) };

    // A huge output must not keep the hook past its time limit.
    let matching = move || {
        let script = script.unwrap_or_default();
        let by_error = by_errors(&mut reader, &input, &script)?;
        let by_command = match agent.takes_context_before_a_call() {
            true => Vec::new(),
            false => tool_call::by_commands(&mut reader, &script)?,
        };
        anyhow::Ok((by_error, by_command, reader, input))
    };
    let (mut notes, mut by_command, reader, input) =
        tokio::task::spawn_blocking(matching).await??;
    let told = input.told();
    notes.retain(|note| tool_call::is_new_at(MOMENT, note, &told));
    by_command.retain(|note| {
        tool_call::is_new_at(before_tool::MOMENT, note, &told)
            && notes.iter().all(|other| other.memory.id != note.memory.id)
    });
    let on_the_error = notes.len();
    notes.extend(by_command.into_iter().take(MAX_NOTES));
    tool_call::examine(&copy, &reader, &mut notes, deadline).await;
    let records = notes.iter().enumerate().map(|(place, note)| {
        let moment = if place < on_the_error { MOMENT } else { before_tool::MOMENT };
        tool_call::record(moment, &note.memory, &reader)
    });
    let purpose = if on_the_error > 0 { "Notes on this error." } else { "Notes on this command." };
    block::tell(|_| purpose.into(), records, input.session_id.as_deref(), &told).map(Some)
}

/// The notes whose `errors` match, or else those that have none and quote the error.
fn by_errors(reader: &mut Reader, input: &Input, script: &str) -> Result<Vec<Claimed>> {
    let mut output = String::new();
    append_texts(&input.error, &mut output);
    append_texts(&input.tool_response, &mut output);
    let entries = &reader.index.errors;
    let places = errors::matching(&tool_call::patterns(entries), &output);
    let offsets = Vec::from_iter(places.into_iter().map(|place| entries[place].1));
    let mut notes = reader.notes_at(offsets)?;
    notes.truncate(MAX_NOTES);
    let tries_quotes =
        notes.is_empty() && may_have_failed(input, script) && quotes::may_quote_an_error(&output);
    // An error in a source file or in the history has not happened.
    if (tries_quotes || !notes.is_empty()) && input.error.is_null() && only_reads_code(script) {
        return Ok(Vec::new());
    }
    if !tries_quotes {
        return Ok(notes);
    }
    let mut others = reader.all_notes()?;
    others.retain(|note| note.memory.triggers.errors.is_empty());
    let texts = Vec::from_iter(others.iter().map(|note| note.memory.content.as_str()));
    let places = quotes::matching(&texts, script, &output).into_iter().take(MAX_QUOTING_NOTES);
    Ok(places.map(|place| others[place].clone()).collect())
}

/// Some agents do not say whether a command failed, and a pipe into `tail` hides it from all.
fn may_have_failed(input: &Input, script: &str) -> bool {
    let is_a_known_success = input.error.is_null() && input.tool_response["stdout"].is_string();
    let has_complained =
        input.tool_response["stderr"].as_str().is_some_and(|it| !it.trim().is_empty());
    !is_a_known_success || has_complained || script.contains('|')
}

fn only_reads_code(script: &str) -> bool {
    let reads_code = |Invocation { words, .. }: &Invocation| match words[0].as_str() {
        "git" => {
            words.get(1).is_some_and(|it| ["blame", "diff", "grep", "log", "show"].contains(&&**it))
        }
        program => {
            READERS.contains(&program)
                && !words.iter().any(|word| {
                    word.contains(".log") || word.contains("log/") || word.contains("logs/")
                })
        }
    };
    Script::parse(script).invocations.iter().all(reads_code)
}

/// Each agent wraps a command's output in its own way, and Cursor puts its JSON into a string.
fn append_texts(value: &Value, output: &mut String) {
    match value {
        Value::String(text) => match serde_json::from_str::<serde_json::Map<_, _>>(text) {
            Ok(wrapped) if wrapped.contains_key("exitCode") => {
                append_texts(&wrapped.into(), output)
            }
            _ => output.extend([text, "\n"]),
        },
        Value::Array(items) => items.iter().for_each(|item| append_texts(item, output)),
        Value::Object(fields) => fields.values().for_each(|field| append_texts(field, output)),
        _ => {}
    }
}
