//! Follows a session of Claude Code through `/clear`, which gives it a new id and tells only the
//! hooks. `connect` goes on running with the first one.
//!
//! The old session's end and the new one's start come in turn, in one folder.

use std::fs;
use std::path::PathBuf;

use super::input::Input;
use super::told;

/// A damaged record must not send `connect` in circles.
const MAX_CLEARS: usize = 1000;

pub(super) fn note_the_end(input: &Input) -> Option<()> {
    input.reason.as_ref().filter(|reason| *reason == "clear")?;
    write(ending_in(input)?, input.session_id.as_ref()?)
}

pub(super) fn note_the_start(input: &Input) -> Option<()> {
    input.source.as_ref().filter(|source| *source == "clear")?;
    let (ending, new) = (ending_in(input)?, input.session_id.as_ref()?);
    let old = fs::read_to_string(&ending).ok().filter(|old| old != new)?;
    fs::remove_file(ending).ok()?;
    write(successor_of(&old)?, new)
}

/// The id that a session has now.
pub fn latest(session_id: &str) -> String {
    let next = |id: &String| fs::read_to_string(successor_of(id)?).ok().filter(|it| !it.is_empty());
    let ids = std::iter::successors(Some(session_id.to_owned()), next);
    ids.take(MAX_CLEARS).last().expect("it begins with one")
}

fn ending_in(input: &Input) -> Option<PathBuf> {
    told::file_for(&format!("cleared in {}", input.folder().ok()?.display()))
}

fn successor_of(session_id: &str) -> Option<PathBuf> {
    told::file_for(&format!("successor of {session_id}"))
}

fn write(file: PathBuf, text: &str) -> Option<()> {
    fs::create_dir_all(file.parent()?).and_then(|()| fs::write(file, text)).ok()
}
