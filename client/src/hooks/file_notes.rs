//! Chooses which of a file's notes are told. A few are all told. Of many, only those that bear on
//! the session's task are, since the rest would crowd them out.

use agent_memory_api::Memory;
use agent_memory_api::tools::Claimed;
use agent_memory_triggers::globs;
use anyhow::Result;

use super::nearby::NearbyNotes;
use crate::worktree::trigger_copy::Reader;

const MAX_NOTES: usize = 5;
/// Of many notes, one is told if it was among so many that were nearest to a prompt.
const NEAREST: usize = 20;

/// Why a note is about a file, the strongest reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Pinned,
    /// It is a rule for a kind of file.
    Wildcard,
    /// Its `globs` name the file.
    Named,
    Anchored,
}

/// The notes in the copy whose `globs` match one of these paths.
pub fn by_globs(copy: &mut Reader, paths: &[String]) -> Result<Vec<Claimed>> {
    let is_match = |glob: &str| paths.iter().any(|path| globs::matches(glob, path));
    let offsets = copy.index.globs.iter().filter(|(glob, _)| is_match(glob)).map(|it| it.1);
    let offsets = Vec::from_iter(offsets);
    copy.notes_at(offsets)
}

pub fn choose<'a>(notes: &'a [Memory], paths: &[String], nearby: &NearbyNotes) -> Vec<&'a Memory> {
    let mut notes = Vec::from_iter(notes.iter().map(|note| (reason_of(note, paths), note)));
    notes
        .sort_by_key(|(reason, note)| (*reason, note.provenance.is_some(), !note.stale.is_empty()));
    let (mut chosen, mut rest) = (Vec::new(), Vec::new());
    for group in notes.chunk_by(|a, b| a.0 == b.0) {
        let fits = rest.is_empty() && chosen.len() + group.len() <= MAX_NOTES;
        let list = if fits || group[0].0 == Reason::Pinned { &mut chosen } else { &mut rest };
        list.extend(group.iter().map(|(_, note)| *note));
    }
    if nearby.is_known() {
        rest.retain(|note| nearby.place_of(&note.id).is_some_and(|place| place < NEAREST));
        rest.sort_by_key(|note| nearby.place_of(&note.id));
    }
    chosen.extend(rest);
    chosen.truncate(MAX_NOTES);
    chosen
}

fn reason_of(note: &Memory, paths: &[String]) -> Reason {
    let is_match = |glob: &&String| paths.iter().any(|path| globs::matches(glob, path));
    match note.triggers.globs.iter().find(is_match) {
        _ if note.pinned => Reason::Pinned,
        Some(glob) if glob.contains('*') => Reason::Wildcard,
        Some(_) => Reason::Named,
        None => Reason::Anchored,
    }
}
