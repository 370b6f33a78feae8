//! `hook after-tool`: the notes on an error that a command has just printed, or the request for a
//! lesson when a command works at last.

use std::sync::Arc;
use std::time::Instant;

use agent_memory_api::Reason;
use agent_memory_api::tools::Claimed;
use agent_memory_triggers::quotes;
use agent_memory_triggers::shell::{Invocation, Script};
use anyhow::Result;

use super::block::{self, Block};
use super::command_result::CommandResult;
use super::outbox::Outbox;
use super::requests::Request;
use super::{attempts, code_edits, refresh, tool_call};
use crate::agents::Agent;
use crate::agents::input::Input;
use crate::agents::{Event, touched};
use crate::transport::connection::Connection;
use crate::worktree::trigger_copy::{Reader, TriggerCopy};

pub const ON_AN_ERROR: &str = "Notes on this error.";
pub const ON_A_COMMAND: &str = "Notes on this command.";

pub const MAX_NOTES: usize = 3;
/// A quotation is weaker evidence than a pattern.
const MAX_QUOTING_NOTES: usize = 2;
const READERS: [&str; 9] = ["cat", "cd", "grep", "head", "ls", "nl", "rg", "sed", "tail"];

pub async fn tell(
    agent: Agent,
    input: Arc<Input>,
    connection: &Connection,
    deadline: Instant,
) -> Result<Option<Block>> {
    code_edits::notice(&input);
    let script = touched::command(&input.tool_input).map(String::from);
    // What another tool gives back is a file or a page, in which an error is only text.
    if script.is_none() && input.error.is_null() {
        return Ok(None);
    }
    let copy = TriggerCopy::for_folder(&connection.identity(), &input.folder()?)?;
    refresh::if_due(&copy).await;
    let Some(mut reader) = copy.open() else { return Ok(None) };

    // A huge output must not keep the hook past its time limit.
    let shared = input.clone();
    let matching = move || {
        let script = script.unwrap_or_default();
        let result = CommandResult::of(agent, &shared, &script);
        let by_error = by_errors(&mut reader, &shared, &script, &result)?;
        let matched = Vec::from_iter(by_error.iter().map(|note| &note.memory));
        let upshot = attempts::follow(&shared, &script, &result, &matched).unwrap_or_default();
        let by_command = match agent.facts().takes_context_before_a_call {
            true => Vec::new(),
            false => tool_call::by_commands(&mut reader, &script)?,
        };
        anyhow::Ok((by_error, by_command, upshot, reader))
    };
    let (mut notes, mut by_command, upshot, reader) =
        tokio::task::spawn_blocking(matching).await??;
    Outbox::of(connection).add_outcomes(&input, Event::AfterTool, Reason::Error, upshot.outcomes);

    let told = input.told();
    notes.retain(|note| tool_call::is_new(Reason::Error, note, &told));
    by_command.retain(|note| {
        tool_call::is_new(Reason::Command, note, &told)
            && notes.iter().all(|other| other.memory.id != note.memory.id)
    });
    let on_the_error = notes.len();
    notes.extend(by_command.into_iter().take(MAX_NOTES));
    tool_call::examine(&copy, &reader, &mut notes, deadline).await;
    let records = notes.iter().enumerate().map(|(place, note)| {
        let reason = if place < on_the_error { Reason::Error } else { Reason::Command };
        tool_call::record(reason, &note.memory, &reader)
    });
    let purpose = if on_the_error > 0 { ON_AN_ERROR } else { ON_A_COMMAND };
    let block = block::tell(|_| purpose.into(), records, input.session_id.as_deref(), &told)?;
    if reader.index.is_read_only {
        return Ok(Some(block));
    }
    let lesson = match upshot.hard_won {
        Some(fix)
            if !code_edits::have_happened_since(fix.last_failed_at, &input, deadline).await =>
        {
            Request::for_a_fix(&input, fix)
        }
        _ => None,
    };
    Ok(Some(match lesson.or_else(|| Request::for_a_handoff(agent, &input)) {
        Some(request) => block.followed_by(request.ask(&input, connection, deadline).await),
        None => block,
    }))
}

/// The notes whose `errors` match, or else those that have none and quote the error.
fn by_errors(
    reader: &mut Reader,
    input: &Input,
    script: &str,
    result: &CommandResult,
) -> Result<Vec<Claimed>> {
    let output = &result.output;
    let mut notes = tool_call::by_errors(reader, output)?;
    notes.truncate(MAX_NOTES);
    let tries_quotes =
        notes.is_empty() && result.may_have_failed() && quotes::may_quote_an_error(output);
    // An error in a source file or in the history has not happened.
    if (tries_quotes || !notes.is_empty()) && input.error.is_null() && only_reads_code(script) {
        return Ok(Vec::new());
    }
    if tries_quotes { by_quotes(reader, script, output) } else { Ok(notes) }
}

pub fn by_quotes(reader: &mut Reader, script: &str, output: &str) -> Result<Vec<Claimed>> {
    let mut others = reader.all_notes()?;
    others.retain(|note| note.memory.triggers.errors.is_empty());
    let texts = Vec::from_iter(others.iter().map(|note| note.memory.content.as_str()));
    let places = quotes::matching(&texts, script, output).into_iter().take(MAX_QUOTING_NOTES);
    Ok(places.map(|place| others[place].clone()).collect())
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
