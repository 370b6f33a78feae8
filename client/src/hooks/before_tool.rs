//! `hook before-tool`: the notes on a command that is about to run, or on a file that is about to
//! change. A guard stops the call once.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Instant;

use agent_memory_api::Memory;
use agent_memory_api::code::normal_path;
use agent_memory_api::tools::Claimed;
use agent_memory_triggers::shell::Script;
use anyhow::Result;
use jiff::Timestamp;

use super::block::{self, Record};
use super::dialect::Answer;
use super::input::Input;
use super::nearby::NearbyNotes;
use super::own_rules::OwnRules;
use super::{file_notes, refresh, told, tool_call, touched};
use crate::configure::Agent;
use crate::connection::Connection;
use crate::settings;
use crate::trigger_copy::{self, Reader, TriggerCopy};

pub const MOMENT: &str = "command";
const MAX_NOTES_OF_A_COMMAND: usize = 3;
const STOPPED: &str = "This call was stopped so that you read these notes first. If it is still \
                       right, make it again, and it will go ahead.";

/// What a tool call matches.
struct Matches {
    reader: Reader,
    by_command: Vec<Claimed>,
    by_file: Vec<Claimed>,
    /// From the top of the work tree.
    paths: Vec<String>,
    /// False for a file that is only read.
    is_an_edit: bool,
}

pub async fn serve(
    agent: Agent,
    input: Input,
    connection: &Connection,
    deadline: Instant,
) -> Result<Option<Answer>> {
    let named = touched::named_files(&input.tool_input);
    if named.is_empty() && touched::command(&input.tool_input).is_none() {
        return Ok(None);
    }
    let folder = input.folder()?;
    // A file may be in another repository than the agent is.
    let first_file = named.first().map(|file| resolved(&folder.join(file)));
    let home = first_file.as_deref().and_then(trigger_copy::work_tree_of).unwrap_or(&folder);
    let copy = TriggerCopy::for_folder(connection, home)?;
    refresh::if_due(&copy).await;
    let Some(reader) = copy.open() else { return Ok(None) };

    // A huge script must not keep the hook past its time limit.
    let (root, within) = (copy.root.clone(), folder.clone());
    let matching = move || Matches::of(&input, reader, &within, &root).map(|found| (found, input));
    let (Matches { reader, mut by_command, by_file, paths, is_an_edit }, input) =
        tokio::task::spawn_blocking(matching).await??;
    if by_command.is_empty() && by_file.is_empty() {
        return Ok(None);
    }
    let (told, session_id) = (input.told(), input.session_id.as_deref());

    let (mut guards, mut bytes) = (Vec::new(), 0);
    let stoppable = by_command.iter().chain(by_file.iter().filter(|_| is_an_edit));
    for note in stoppable.filter(|note| note.memory.triggers.guard) {
        let size = tool_call::record(MOMENT, &note.memory, &reader).bytes();
        // One that does not fit this block stops the next attempt.
        if (guards.is_empty() || bytes + size <= block::MAX_BYTES / 2)
            && spend_guard(&input, &note.memory)
        {
            bytes += size;
            guards.push(note.clone());
        }
    }
    if !guards.is_empty() {
        tool_call::examine(&copy, &reader, &mut guards, deadline).await;
        let records = guards.iter().map(|note| tool_call::record(MOMENT, &note.memory, &reader));
        return block::tell(|_| STOPPED.into(), records, session_id, &told)
            .map(Answer::Stop)
            .map(Some);
    }
    // The hooks after the call tell these to an agent that would drop them now.
    if !agent.takes_context_before_a_call() {
        return Ok(None);
    }

    let own_rules = OwnRules::of(agent, &folder);
    by_command.retain(|note| tool_call::is_new_at(MOMENT, note, &told));
    by_command.truncate(MAX_NOTES_OF_A_COMMAND);
    let of_files =
        Vec::from_iter(by_file.iter().map(|it| it.memory.clone()).filter(|it| !own_rules.has(it)));
    let is_new = |note: &&Memory| {
        !told.has(&Record::note(note, 0, Default::default()).identity)
            && by_command.iter().all(|other| other.memory.id != note.id)
    };
    let chosen = file_notes::choose(&of_files, &paths, &NearbyNotes::of(session_id));
    let chosen = Vec::from_iter(chosen.into_iter().filter(is_new).map(|note| &note.id));
    let subject = if by_command.is_empty() { "this file" } else { "this command" };
    let mut notes = by_command;
    notes.extend(by_file.into_iter().filter(|note| chosen.contains(&&note.memory.id)));
    tool_call::examine(&copy, &reader, &mut notes, deadline).await;
    // A note that only the work tree shows to be stale has another identity than the copy gave it.
    let records = notes.iter().filter(|note| tool_call::is_new_at(MOMENT, note, &told));
    let records = records.map(|note| tool_call::record(MOMENT, &note.memory, &reader));
    block::tell(|_| format!("Notes on {subject}."), records, session_id, &told)
        .map(Answer::Context)
        .map(Some)
}

impl Matches {
    fn of(input: &Input, mut reader: Reader, folder: &Path, root: &Path) -> Result<Self> {
        let (mut files, mut by_command) = (touched::named_files(&input.tool_input), Vec::new());
        let tool_name = input.tool_name.as_deref().unwrap_or_default();
        let mut is_an_edit = touched::is_an_editor(tool_name, &input.tool_input);
        if let Some(script) = touched::command(&input.tool_input) {
            by_command = tool_call::by_commands(&mut reader, &script)?;
            if files.is_empty() && !reader.index.globs.is_empty() && Script::may_write(&script) {
                (files, is_an_edit) = (Script::parse(&script).written_files, true);
            }
        }
        files.sort();
        files.dedup();
        let path_of = |file: &String| {
            let file = match file.strip_prefix("~/") {
                Some(rest) => settings::home().ok()?.join(rest),
                None => folder.join(file),
            };
            normal_path(resolved(&file).strip_prefix(root).ok()?.to_str()?)
        };
        let paths = Vec::from_iter(files.iter().filter_map(path_of));
        let by_file = file_notes::by_globs(&mut reader, &paths)?;
        Ok(Self { reader, by_command, by_file, paths, is_an_edit })
    }
}

/// A path with the links in its folder resolved. The file need not exist.
fn resolved(file: &Path) -> PathBuf {
    let real =
        |folder: &Path| Some(folder.canonicalize().ok()?.join(file.strip_prefix(folder).ok()?));
    file.ancestors().skip(1).find_map(real).unwrap_or(file.into())
}

/// True only the first time for a note and a session. It is false too if that cannot be recorded,
/// since the call could then never go ahead. Compacting the context does not renew a guard.
fn spend_guard(input: &Input, note: &Memory) -> bool {
    // Without an id, a day in one folder counts as a session.
    let today = || format!("{:?} {}", input.folder().ok(), Timestamp::now().strftime("%F"));
    let session = input.context_id().unwrap_or_else(today);
    told::file_for(&format!("guard {} in {session}", note.id)).is_some_and(|file| {
        fs::create_dir_all(file.with_file_name("")).and_then(|()| File::create_new(file)).is_ok()
    })
}
