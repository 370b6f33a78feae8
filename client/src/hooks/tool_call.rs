//! What `hook before-tool` and `hook after-tool` have in common. Both work from the copy of the
//! triggers, so a command and its output never leave the machine.

use std::time::Instant;

use agent_memory_api::Memory;
use agent_memory_api::tools::Claimed;
use agent_memory_triggers::commands;
use anyhow::Result;

use super::block::{Record, Usual};
use super::told::Told;
use crate::checkout::Checkout;
use crate::examiner;
use crate::trigger_copy::{Entry, Reader, TriggerCopy};

/// At this moment a note is needed whole.
const CHARS: usize = 2000;

pub fn patterns(entries: &[Entry]) -> Vec<&str> {
    entries.iter().map(|(pattern, _)| pattern.as_str()).collect()
}

/// The notes whose `commands` match a script.
pub fn by_commands(reader: &mut Reader, script: &str) -> Result<Vec<Claimed>> {
    let entries = &reader.index.commands;
    let places = commands::matching(&patterns(entries), script);
    let offsets = Vec::from_iter(places.into_iter().map(|place| entries[place].1));
    reader.notes_at(offsets)
}

/// A note is told once at each kind of `moment`, even if the session has had it in another way.
pub fn is_new_at(moment: &str, note: &Claimed, told: &Told) -> bool {
    !told.has(&identity_at(moment, &note.memory))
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

pub fn record(moment: &str, note: &Memory, reader: &Reader) -> Record {
    let mut record =
        Record::note(note, CHARS, Usual { project: Some(&reader.index.project), author: None });
    record.also_tells.push(identity_at(moment, note));
    record
}

fn identity_at(moment: &str, note: &Memory) -> String {
    format!("{moment} {} {}", note.id, note.version)
}
