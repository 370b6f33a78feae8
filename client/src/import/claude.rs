//! Claude Code's memory: `~/.claude/projects/<folder>/memory/`, with an index and a file per topic.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::front_matter::FrontMatter;
use crate::workspace::Workspace;

const KINDS: [&str; 4] = ["user", "feedback", "project", "reference"];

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

/// The working folder that a memory folder belongs to.
pub fn workspace(folder: &Path) -> Option<Workspace> {
    let is_named = |folder: &Path, name| folder.file_name().is_some_and(|it| it == name);
    let project = folder.ancestors().find(|folder| is_named(folder, "memory"))?.parent()?;
    project.parent().filter(|above| is_named(above, "projects"))?;
    let slug = project.file_name()?.to_str()?;
    let below_root = slug.strip_prefix('-').or_else(|| Some(slug.split_once("--")?.1))?;
    Some(match find(folder.ancestors().last()?, below_root) {
        Some(found) => Workspace::even_without_git(&found),
        // The server guesses a project from this, and puts the notes up for review.
        None => {
            let is_home = below_root.starts_with("home-") || below_root.starts_with("Users-");
            let path = format!("/{}", below_root.replacen('-', "/", if is_home { 2 } else { 0 }));
            Workspace { path: Some(path), ..Workspace::default() }
        }
    })
}

/// The name has a hyphen for each character of the path that is no letter or digit.
fn find(folder: &Path, slug: &str) -> Option<PathBuf> {
    folder.read_dir().ok()?.flatten().find_map(|entry| {
        let name = entry.file_name().to_str()?.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        match slug.strip_prefix(&name)? {
            "" => Some(entry.path()),
            rest => find(&entry.path(), rest.strip_prefix('-')?),
        }
    })
}
