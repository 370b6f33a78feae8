//! Do the notes on a function drift when its body changes, and only then?
//!
//! A function is cut out of its file by indentation and compared as text, which shares no code with
//! the product's parsers.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::quality::{mean, row};
use crate::stale::{definitions, git, note_on};

const CHANGES: [&str; 3] = [
    "whose body has changed",
    "with only other formatting or comments",
    "with a change only elsewhere in its file",
];

/// `drifted` has the text of each note that has drift.
pub fn report(clone: &Path, [old, new]: [&str; 2], drifted: &BTreeSet<String>) {
    let (before, after) = (definitions(clone, old), definitions(clone, new));
    let (mut files, mut outcomes) = (HashMap::new(), CHANGES.map(|_| Vec::new()));
    for (name, paths) in
        before.iter().filter(|(name, paths)| paths.len() == 1 && after.get(*name) == Some(paths))
    {
        let path = paths.first().unwrap();
        let read = || [old, new].map(|commit| git(clone, &["show", &format!("{commit}:{path}")]));
        let [old_file, new_file] = &*files.entry(path).or_insert_with(read);
        let Some((was, is)) = function(old_file, name).zip(function(new_file, name)) else {
            continue;
        };
        let kind = match () {
            _ if bare(&was, path) != bare(&is, path) => 0,
            _ if was != is => 1,
            _ if old_file != new_file => 2,
            _ => continue,
        };
        let has_drift = drifted.contains(&note_on(name));
        if has_drift != (kind == 0) {
            eprintln!(
                "{}: {name} in {path}",
                if has_drift { "false drift" } else { "missed drift" }
            );
        }
        outcomes[kind].push(has_drift);
    }
    for (change, outcomes) in CHANGES.into_iter().zip(outcomes) {
        let figure = format!("{:.3} of {}", mean(outcomes.clone()), outcomes.len());
        row(&format!("Notes on a function {change}, that have drift"), figure);
    }
}

/// From its name to its end. None unless the file has exactly one function of this name.
fn function(file: &str, name: &str) -> Option<String> {
    let opening =
        Regex::new(&format!(r"(?m)^([ \t]*)[\w@() ]*\b(?:def|fn|func|fun|function) {name}\b"))
            .unwrap();
    let [found] = &Vec::from_iter(opening.captures_iter(file))[..] else { return None };
    let mut lines = file[found.get_match().end()..].lines();
    let mut text = lines.next()?.to_owned();
    for line in lines {
        let (code, depth) = (line.trim_start(), line.len() - line.trim_start().len());
        let goes_on = depth == found[1].len()
            && (code.starts_with([')', '{', '}', '>']) || code.starts_with("where"));
        if !code.is_empty() && depth <= found[1].len() && !goes_on {
            break;
        }
        text += &format!("\n{line}");
    }
    Some(text.trim_end().into())
}

/// Without comments, and without the signs that a formatter adds or changes.
fn bare(function: &str, path: &str) -> String {
    static PYTHON: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?sm)^\s*r?""".*?"""|(^|\s)#[^\n]*"#).unwrap());
    static OTHERS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?sm)(^|\s)(/\*.*?\*/|//[^\n]*)").unwrap());
    let code = if path.ends_with(".py") { &PYTHON } else { &OTHERS }.replace_all(function, "");
    code.replace("u'", "'").replace(|c: char| c.is_whitespace() || "\"'\\,;(){}".contains(c), "")
}
