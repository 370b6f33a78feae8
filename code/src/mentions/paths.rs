//! Paths with characters that usually end a word: the brackets and signs in a web framework's
//! routes, and Chinese or Japanese, which put no space around a name.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::MAX_MENTION_BYTES;
use crate::language::has_known_ending;

/// In a text without spaces, the first name of a path may begin at any of so many characters.
const MAX_READINGS: usize = 8;

fn is_unspaced(c: char) -> bool {
    c >= '\u{2e80}'
}

fn is_unusual(path: &str) -> bool {
    path.contains(|c| "[(+$".contains(c) || is_unspaced(c))
}

/// Where such paths are in a text, in order.
pub fn unusual(text: &str) -> Vec<Range<usize>> {
    static RUN: LazyLock<Regex> = LazyLock::new(|| {
        let plain = r"[A-Za-z0-9_.@+$=-]";
        let unspaced = r"[\x{3040}-\x{9fff}\x{ac00}-\x{d7af}]";
        let run = format!(r"(?:{plain}|{unspaced}|/|\[+{plain}+\]+|\({plain}+\))+");
        Regex::new(&run).expect("a valid pattern")
    });
    let mut found = Vec::new();
    // Most notes have none, and a process then need not compile the pattern.
    if !is_unusual(text) || !text.contains(['/', '.']) {
        return found;
    }
    for run in RUN.find_iter(text).filter(|run| is_unusual(run.as_str())) {
        let mut start = run.start();
        for end in ends(run.as_str()).map(|end| run.start() + end) {
            let path = text[start..end].trim_end_matches('.');
            let is_a_folder = ["/[", "/("].iter().any(|sign| path.contains(sign))
                || path.contains('/') && text[..start].ends_with('`');
            let is_a_path = has_known_ending(path) || is_a_folder;
            if is_a_path && is_unusual(path) && path.len() <= MAX_MENTION_BYTES {
                found.push(start..start + path.len());
            }
            start = end;
        }
    }
    found
}

/// A path ends with its run, or where unspaced text follows a file's extension.
fn ends(run: &str) -> impl Iterator<Item = usize> {
    let follows_an_extension = |&(at, c): &(usize, char)| {
        let before = &run[..at];
        is_unspaced(c)
            && before.ends_with(|c: char| c.is_ascii_alphanumeric())
            && before.trim_end_matches(|c: char| c.is_ascii_alphanumeric()).ends_with('.')
    };
    run.char_indices().filter(follows_an_extension).map(|(at, _)| at).chain([run.len()])
}

pub fn is_within(ranges: &[Range<usize>], offset: usize) -> bool {
    let next = ranges.partition_point(|range| range.end <= offset);
    ranges.get(next).is_some_and(|range| range.contains(&offset))
}

/// The paths that a range may mean. The repository tells which of them is one.
pub fn readings(text: &str, range: Range<usize>) -> Vec<&str> {
    let (is_quoted, path) = (text[..range.start].ends_with('`'), &text[range]);
    let first_name = path.split(['/', '.']).next().unwrap_or_default();
    let after_unspaced = first_name.char_indices().filter(|(_, c)| is_unspaced(*c) && !is_quoted);
    let starts = after_unspaced.map(|(at, c)| at + c.len_utf8());
    let starts = Vec::from_iter(starts.filter(|start| *start < first_name.len()));
    let shorter = starts[starts.len().saturating_sub(MAX_READINGS)..].iter().map(|at| &path[*at..]);
    let readings = Vec::from_iter([path].into_iter().chain(shorter));
    // Prose before a plain path is no part of it, and the plain path is found as any other is.
    if readings.iter().all(|reading| is_unusual(reading)) { readings } else { Vec::new() }
}
