//! Claude Code's memory: `~/.claude/projects/<folder>/memory/`, with an index and a file per topic.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::front_matter::FrontMatter;
use crate::agents::read_transcript_entry;
use crate::worktree::workspace::Workspace;

const KINDS: [&str; 4] = ["user", "feedback", "project", "reference"];
const MAX_SLUG_BYTES: usize = 200;
/// A conversation's folder is looked for in this much of its start.
const MAX_TRANSCRIPT_BYTES: u64 = 16 << 20;

/// A topic file is one fact, and its front matter says what about.
pub fn topic_heading(fields: &FrontMatter) -> Option<String> {
    let is_kind = |kind: &String| KINDS.contains(&kind.to_lowercase().as_str());
    let is_topic = fields.name.is_some() || fields.types.iter().any(is_kind);
    let parts = [fields.name.as_deref(), fields.description.as_deref()];
    is_topic.then(|| parts.into_iter().flatten().collect::<Vec<_>>().join(": "))
}

/// The index repeats each topic in a line, the personal ones too. Its other lines are notes.
pub fn without_index_lines(file: &Path, text: &str) -> String {
    static POINTER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\]\([^):]*\.md(#[^)]*)?\)|^\W*[\w./-]+\.md\b").expect("a valid pattern")
    });
    if !file.file_name().is_some_and(|name| name.eq_ignore_ascii_case("MEMORY.md")) {
        return text.into();
    }
    text.split_inclusive('\n').filter(|line| !POINTER.is_match(line)).collect()
}

/// The working folder that a memory folder belongs to. Its name is that folder's path with most
/// characters replaced, so several can fit. The transcripts beside it tell which is meant.
pub fn workspace(folder: &Path) -> Option<Workspace> {
    let is_named = |folder: &Path, name| folder.file_name().is_some_and(|it| it == name);
    let project = folder.ancestors().find(|folder| is_named(folder, "memory"))?.parent()?;
    project.parent().filter(|above| is_named(above, "projects"))?;
    let slug = project.file_name()?.to_str()?;
    let below_root = slug.strip_prefix('-').or_else(|| Some(slug.split_once("--")?.1))?;
    let mut fitting = folders_of_transcripts(project, slug);
    if fitting.is_empty() {
        fitting.extend(find(folder.ancestors().last()?, below_root));
    }
    Some(match fitting.pop_first().filter(|_| fitting.is_empty()) {
        Some(found) => Workspace::even_without_git(&found),
        // The server guesses a project from this, and puts the notes up for review.
        None => {
            let is_home = below_root.starts_with("home-") || below_root.starts_with("Users-");
            let path = format!("/{}", below_root.replacen('-', "/", if is_home { 2 } else { 0 }));
            Workspace { path: Some(path), ..Workspace::default() }
        }
    })
}

/// The folders with this slug in or below which the project's conversations began.
fn folders_of_transcripts(project: &Path, slug: &str) -> BTreeSet<PathBuf> {
    let first_folder = |transcript: PathBuf| {
        let start = BufReader::new(File::open(transcript).ok()?.take(MAX_TRANSCRIPT_BYTES));
        let folder = start.split(b'\n').map_while(Result::ok).find_map(|line| {
            read_transcript_entry(&serde_json::from_slice(&line).ok()?).folder.map(PathBuf::from)
        })?;
        // A long slug is cut short, and ends in a hash.
        let fits = |it: &&Path| {
            let own = slug_of(&it.to_string_lossy());
            own == slug || own.get(..MAX_SLUG_BYTES).is_some_and(|start| slug.starts_with(start))
        };
        folder.ancestors().find(fits).map(PathBuf::from)
    };
    let files = project.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    files
        .filter(|it| it.extension().is_some_and(|it| it == "jsonl"))
        .filter_map(first_folder)
        .collect()
}

/// The folders below this one whose further path has this slug.
fn find(folder: &Path, slug: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let fitting = entries.filter_map(|entry| {
        Some(match slug.strip_prefix(&slug_of(entry.file_name().to_str()?))? {
            "" => Vec::from_iter(Some(entry.path()).filter(|it| it.is_dir())),
            rest => find(&entry.path(), rest.strip_prefix('-')?),
        })
    });
    fitting.flatten().collect()
}

/// It has a hyphen for each UTF-16 unit that is no ASCII letter or digit.
fn slug_of(path: &str) -> String {
    let letter = |unit| char::from_u32(u32::from(unit)).filter(char::is_ascii_alphanumeric);
    path.encode_utf16().map(|unit| letter(unit).unwrap_or('-')).collect()
}
