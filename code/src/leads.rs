//! The files and names by which a server can look up the notes on a piece of work, though it has
//! never seen the code. They are only leads: a check says which of those notes are about it.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use agent_memory_api::limits::{MAX_FILE_BYTES as MAX_PATH_BYTES, MAX_NAME_BYTES, MAX_PLACES};

use crate::git::{Git, MAX_FILE_BYTES, Objects, text_of};
use crate::language::FileKind;
use crate::symbols::Symbols;
use crate::words;

/// How many commits back a file is looked at, for the names that it has lost.
const GENERATIONS: [usize; 16] = [0, 1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256];
const MAX_LOST_NAMES: usize = 150;
/// Of a branch's files, this many are read.
const MAX_FILES_READ: usize = 12;
const TRUNKS: [&str; 6] =
    ["origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk"];

/// The names that a file has lately lost, and those that it defines.
pub fn names_of(git: &Git, path: &str) -> Vec<String> {
    if FileKind::of(path) == FileKind::Inert {
        return Vec::new();
    }
    let text = read(&git.root.join(path)).unwrap_or_default();
    let earlier = earlier_texts(git, path);
    let present: HashSet<_> = words::all(&text).collect();
    let lost = earlier.iter().flat_map(|it| words::all(it)).filter(|it| !present.contains(it));
    let (likely, others): (Vec<_>, Vec<_>) = lost.partition(|word| words::is_only_code(word));
    let lost = distinct(likely.into_iter().chain(others), MAX_LOST_NAMES);
    distinct(
        lost.iter().map(String::as_str).chain(Symbols::of(path, &text).telling_names()),
        MAX_PLACES,
    )
}

/// The files that are not committed or not on the trunk yet, and the names that the first define.
pub fn of_branch(git: &Git) -> (Vec<String>, Vec<String>) {
    let since = |trunk| {
        git.run(&["diff", "--name-only", "--no-renames", "-z", &format!("{trunk}...HEAD"), "--"])
            .ok()
    };
    let committed = TRUNKS.into_iter().find_map(since).unwrap_or_default();
    let mut files = git.uncommitted().unwrap_or_default();
    files.extend(committed.split_terminator('\0').map(String::from));
    files.retain(|path| path.len() <= MAX_PATH_BYTES && git.sees(path));
    files.truncate(MAX_PLACES);

    let symbols = |path: &String| Some(Symbols::of(path, &read(&git.root.join(path))?));
    let symbols: Vec<_> = files.iter().take(MAX_FILES_READ).filter_map(symbols).collect();
    let names = distinct(symbols.iter().flat_map(Symbols::telling_names), MAX_PLACES);
    (files, names)
}

fn earlier_texts(git: &Git, path: &str) -> Vec<String> {
    let Ok(mut objects) = Objects::open(git) else { return Vec::new() };
    let then = |back| objects.read(&format!("HEAD~{back}:{path}")).ok()??.text;
    let mut texts: Vec<_> = GENERATIONS.into_iter().filter_map(then).collect();
    texts.dedup();
    texts
}

fn read(file: &Path) -> Option<String> {
    file.symlink_metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_FILE_BYTES)?;
    text_of(&fs::read(file).ok()?)
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>, limit: usize) -> Vec<String> {
    let mut seen = HashSet::new();
    let is_name =
        |name: &&str| (3..=MAX_NAME_BYTES).contains(&name.len()) && words::is_identifier(name);
    names.filter(is_name).filter(|name| seen.insert(*name)).take(limit).map(String::from).collect()
}
