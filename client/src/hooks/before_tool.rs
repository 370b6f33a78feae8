//! `hook before-tool`: the notes on a command that is about to run, or on a file that is about to
//! change. A guard stops the call once.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use agent_memory_api::code::normal_path;
use agent_memory_api::tools::Claimed;
use agent_memory_api::{Memory, Reason};
use agent_memory_triggers::shell::Script;
use anyhow::Result;

use super::answer::Answer;
use super::block;
use super::guards::Guards;
use super::nearby::NearbyNotes;
use super::own_rules::OwnRules;
use super::{code_edits, file_notes, refresh, tool_call};
use crate::agents::Agent;
use crate::agents::input::Input;
use crate::agents::touched;
use crate::transport::connection::Connection;
use crate::user_files;
use crate::worktree::trigger_copy::{self, Reader, TriggerCopy};

pub const MAX_NOTES_OF_A_COMMAND: usize = 3;
pub const STOPPED: &str = "This call was stopped so that you read these notes first. If it is still \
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
    input: Arc<Input>,
    connection: &Connection,
    deadline: Instant,
) -> Result<Option<Answer>> {
    let named = touched::named_files(&input.tool_input);
    if named.is_empty() && touched::command(&input.tool_input).is_none() {
        return Ok(None);
    }
    code_edits::notice(&input);
    let folder = input.folder()?;
    // A file may be in another repository than the agent is.
    let first_file = named.first().map(|file| resolved(&folder.join(file)));
    let home = first_file.as_deref().and_then(trigger_copy::work_tree_of).unwrap_or(&folder);
    let copy = TriggerCopy::for_folder(&connection.identity(), home)?;
    refresh::if_due(&copy).await;
    let Some(reader) = copy.open() else { return Ok(None) };

    // A huge script must not keep the hook past its time limit.
    let (shared, root, within) = (input.clone(), copy.root.clone(), folder.clone());
    let matching = move || Matches::of(&shared, reader, &within, &root);
    let Matches { reader, mut by_command, by_file, paths, is_an_edit } =
        tokio::task::spawn_blocking(matching).await??;
    let (guards, session_id) = (Guards::of(&input, connection), input.session_id.as_deref());
    let stoppable = by_command.iter().chain(by_file.iter().filter(|_| is_an_edit));
    let guarded = Vec::from_iter(stoppable.filter(|note| note.memory.triggers.guard));
    let (mut stopping, mut bytes) = (Vec::new(), 0);
    for &note in &guarded {
        let size = tool_call::record(Reason::Guard, &note.memory, &reader).bytes();
        // One that does not fit this block stops the next attempt.
        if (stopping.is_empty() || bytes + size <= block::MAX_BYTES / 2)
            && guards.spend(&note.memory)
        {
            bytes += size;
            stopping.push(note.clone());
        }
    }
    if !stopping.is_empty() {
        tool_call::examine(&copy, &reader, &mut stopping, deadline).await;
        let records =
            stopping.iter().map(|it| tool_call::record(Reason::Guard, &it.memory, &reader));
        let block = block::tell(|_| STOPPED.into(), records, session_id, &input.told())?;
        return Ok(Some(Answer::Stop(block)));
    }
    guards.record_outcomes(guarded.iter().map(|note| &note.memory));
    // The hooks after the call tell these to an agent that would drop them now.
    if by_command.is_empty() && by_file.is_empty() || !agent.facts().takes_context_before_a_call {
        return Ok(None);
    }

    let (own_rules, told) = (OwnRules::of(agent, &folder), input.told());
    by_command.retain(|note| tool_call::is_new(Reason::Command, note, &told));
    by_command.truncate(MAX_NOTES_OF_A_COMMAND);
    let of_files =
        Vec::from_iter(by_file.iter().map(|it| it.memory.clone()).filter(|it| !own_rules.has(it)));
    let is_new = |note: &&Memory| {
        !told.has(&block::identity_of(note))
            && by_command.iter().all(|other| other.memory.id != note.id)
    };
    let chosen = file_notes::choose(&of_files, &paths, &NearbyNotes::for_the_task_of(&input));
    let chosen = Vec::from_iter(chosen.into_iter().filter(is_new).map(|note| &note.id));
    let subject = if by_command.is_empty() { "this file" } else { "this command" };
    let (on_the_command, mut notes) = (by_command.len(), by_command);
    notes.extend(by_file.into_iter().filter(|note| chosen.contains(&&note.memory.id)));
    tool_call::examine(&copy, &reader, &mut notes, deadline).await;
    // A note that only the work tree shows to be stale has another identity than the copy gave it.
    let new =
        notes.iter().enumerate().filter(|(_, it)| tool_call::is_new(Reason::Command, it, &told));
    let records = new.map(|(place, note)| {
        let reason = if place < on_the_command { Reason::Command } else { Reason::File };
        tool_call::record(reason, &note.memory, &reader)
    });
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
                Some(rest) => user_files::home().ok()?.join(rest),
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
