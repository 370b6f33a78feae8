//! What `hook before-tool` and `hook after-tool` have in common. Both work from the copy of the
//! triggers, so a command and its output never leave the machine.

use std::time::Instant;

use agent_memory_api::tools::Claimed;
use agent_memory_api::{Memory, Reason};
use agent_memory_triggers::{commands, errors};
use anyhow::Result;

use super::block::{Record, Usual};
use super::told::Told;
use crate::worktree::checkout::Checkout;
use crate::worktree::examiner;
use crate::worktree::trigger_copy::{Entry, Reader, TriggerCopy};

/// At this moment a note is needed whole.
const CHARS: usize = 2000;

/// The notes whose `commands` match a script.
pub fn by_commands(reader: &mut Reader, script: &str) -> Result<Vec<Claimed>> {
    reader
        .notes_at(matching(&reader.index.commands, |patterns| commands::matching(patterns, script)))
}

/// The notes whose `errors` match an output.
pub fn by_errors(reader: &mut Reader, output: &str) -> Result<Vec<Claimed>> {
    reader.notes_at(matching(&reader.index.errors, |patterns| errors::matching(patterns, output)))
}

/// Where the notes of those entries begin, whose places `find` gives.
fn matching(entries: &[Entry], find: impl Fn(&[&str]) -> Vec<usize>) -> Vec<u64> {
    let patterns = Vec::from_iter(entries.iter().map(|(pattern, _)| pattern.as_str()));
    find(&patterns).into_iter().map(|place| entries[place].1).collect()
}

/// A note is told once before a call and once for an error, even if the session has had it in another way.
pub fn is_new(reason: Reason, note: &Claimed, told: &Told) -> bool {
    !told.has(&identity_for(reason, &note.memory))
}

/// Brings the notes' marks into line with the work tree.
pub async fn examine(
    copy: &TriggerCopy,
    reader: &Reader,
    notes: &mut [Claimed],
    deadline: Instant,
) {
    let checkout =
        |git_folder| Checkout { root: copy.root.clone(), prefix: String::new(), git_folder };
    examiner::examine(reader.index.git_folder.clone().map(checkout).as_ref(), notes, deadline)
        .await;
}

pub fn record(reason: Reason, note: &Memory, reader: &Reader) -> Record {
    let usual = Usual { project: Some(&reader.index.project), author: None };
    let mut record = Record::note(note, reason, CHARS, usual);
    record.also_tells.push(identity_for(reason, note));
    record
}

fn identity_for(reason: Reason, note: &Memory) -> String {
    let moment = if reason == Reason::Error { "error" } else { "command" };
    format!("{moment} {} {}", note.id, note.version)
}
