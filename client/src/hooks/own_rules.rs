//! The rules that an agent loads by itself, such as `CLAUDE.md` for Claude Code. A note that only
//! repeats those is not told to that agent.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use agent_memory_api::Memory;
use walkdir::WalkDir;

use crate::agents::Agent;
use crate::user_files::decoded;
use crate::worktree::trigger_copy;

const MAX_FILES: usize = 100;
const MAX_FILE_BYTES: u64 = 256 << 10;

pub struct OwnRules {
    agent: Agent,
    folder: PathBuf,
    /// The lines of those files, without their markup. Most hooks have no note to hold against them,
    /// so they are read on first use.
    lines: OnceLock<HashSet<String>>,
}

impl OwnRules {
    /// For an agent that works in this folder.
    pub fn of(agent: Agent, folder: &Path) -> Self {
        Self { agent, folder: folder.into(), lines: OnceLock::new() }
    }

    /// Reads the files from the folder up to the top of the work tree, and those that they import.
    fn read(&self) -> HashSet<String> {
        let (agent, folder) = (self.agent, self.folder.as_path());
        let top = trigger_copy::work_tree_of(folder).unwrap_or(folder);
        let folders = folder.ancestors().take_while(|it| it.starts_with(top));
        let places =
            folders.flat_map(|it| agent.facts().rules_files.iter().map(|name| it.join(name)));
        let mut files =
            Vec::from_iter(places.chain(agent.personal_rules_file()).flat_map(files_at));
        let (mut lines, mut next) = (HashSet::new(), 0);
        while let Some(file) = files.get(next).filter(|_| next < MAX_FILES).cloned() {
            next += 1;
            let read = |file| io::read_to_string(decoded(File::open(file)?).take(MAX_FILE_BYTES));
            let Ok(text) = read(&file) else { continue };
            // Cursor loads a rule that is not marked so only when it sees fit.
            if file.extension().is_some_and(|it| it == "mdc") && !text.contains("alwaysApply: true")
            {
                continue;
            }
            // An agent may be given the file without its comments.
            let uncommented = text.split("<!--").enumerate().map(|(place, part)| match place {
                0 => part,
                _ => part.split_once("-->").map_or("", |(_, rest)| rest),
            });
            let text = String::from_iter(uncommented);
            lines.extend(lines_of(&text));
            if agent.facts().follows_imports {
                let imports = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
                let imports = imports.take(MAX_FILES).map(|path| file.with_file_name(path));
                let new = Vec::from_iter(imports.filter(|it| it.is_file() && !files.contains(it)));
                files.extend(new);
            }
        }
        lines
    }

    /// A note in doubt is told all the same, since the file does not say that it is.
    pub fn has(&self, note: &Memory) -> bool {
        let own = self.lines.get_or_init(|| self.read());
        if own.is_empty()
            || !note.stale.is_empty()
            || !note.conflicts.is_empty()
            || note.ratings.wrong.is_some()
        {
            return false;
        }
        is_among(note, own)
    }
}

/// The lines of a rules file, without their markup.
pub fn lines_of(text: &str) -> HashSet<String> {
    text.split(['\n', '\r']).map(plain).collect()
}

/// Whether a note only repeats such lines.
pub fn is_among(note: &Memory, own: &HashSet<String>) -> bool {
    let mut lines = Vec::from_iter(note.content.lines().map(plain).filter(|it| !it.is_empty()));
    if note.truncated {
        lines.pop();
    }
    // An import puts the headings that a rule stood under into its first line.
    let source = note.provenance.as_ref().and_then(|it| it.source.as_deref()).unwrap_or_default();
    let is_from_a_file = source.to_lowercase().contains(".md") || source.ends_with("rules");
    let has_a_heading = is_from_a_file && note.content.lines().nth(1) == Some("");
    let heading = usize::from(has_a_heading && lines.len() > 1);
    !lines.is_empty() && lines[heading..].iter().all(|line| own.contains(line))
}

/// The file itself, or those in a folder.
fn files_at(place: PathBuf) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(place).max_depth(4).into_iter().take(MAX_FILES).flatten();
    entries.map(|entry| entry.into_path()).filter(|path| path.is_file())
}

fn plain(line: &str) -> String {
    let line = line.trim_start_matches(['-', '*', '+', '#', '>', ' ', '\t']);
    let is_a_number = |(start, _): &(&str, _)| start.bytes().all(|byte| byte.is_ascii_digit());
    let line = line.split_once(". ").filter(is_a_number).map_or(line, |(_, rest)| rest);
    let line = line.replace("**", "").replace(['`', '\\'], "");
    Vec::from_iter(line.trim_end().trim_end_matches('.').split_whitespace()).join(" ")
}
