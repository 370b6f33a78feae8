//! What has changed between two commits, in the terms by which notes can be looked up. With it, a
//! sync checks only the notes that a change can bear on.

use std::collections::{BTreeSet, HashSet};
use std::io;

use agent_memory_api::code::{folders, is_commit_id};
use serde::{Deserialize, Serialize};

use crate::git::{Git, Objects};
use crate::language::FileKind;
use crate::words;

/// Past either of these, checking every note is about as cheap.
const MAX_FILES: usize = 2000;
const MAX_WORDS: usize = 50_000;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Changes {
    /// The files that differ, and the folders above those that came or went.
    pub paths: BTreeSet<String>,
    /// The words on the lines that differ.
    pub words: BTreeSet<String>,
}

/// From a commit to `HEAD`. None if anything may have changed, as after a forced push.
pub fn since(git: &Git, commit: &str) -> io::Result<Option<Changes>> {
    if !is_commit_id(commit) || !git.is_ancestor(commit, &git.head) {
        return Ok(None);
    }
    let differences = git.differences(Some(commit), &git.head)?;
    if differences.len() > MAX_FILES {
        return Ok(None);
    }
    let (mut objects, mut changes) = (Objects::open(git)?, Changes::default());
    for difference in differences {
        if difference.before.is_none() || difference.after.is_none() {
            changes.paths.extend(folders(&difference.path).map(String::from));
        }
        let is_read = FileKind::of(&difference.path) != FileKind::Inert;
        let mut text = |content: Option<String>| match content.filter(|_| is_read) {
            Some(id) => objects.read(&id).map(|it| it.and_then(|it| it.text).unwrap_or_default()),
            None => Ok(String::new()),
        };
        let texts = [text(difference.before)?, text(difference.after)?];
        let [before, after] = texts.each_ref().map(|text| HashSet::<_>::from_iter(text.lines()));
        let differing = before.symmetric_difference(&after).flat_map(|line| words::all(line));
        changes.words.extend(differing.filter(|it| words::is_identifier(it)).map(String::from));
        changes.paths.insert(difference.path);
        if changes.words.len() > MAX_WORDS {
            return Ok(None);
        }
    }
    Ok(Some(changes))
}
