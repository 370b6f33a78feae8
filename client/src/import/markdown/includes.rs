//! The files that a rules file includes with `@path`, as Claude Code and Gemini CLI do.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

use super::{Document, is_markdown, sections};
use crate::import::personal;

/// Both agents follow so many inclusions in a row.
const MAX_DEPTH: usize = 5;
const MAX_PER_FILE: usize = 200;
/// `claude /init` opens every file with this sentence.
const BOILERPLATE: &str = "This file provides guidance to ";

/// The rules file's own text, without its comments and the lines that only include a file, and the
/// files to read next. None of those is outside `boundary`.
pub fn take_out(
    document: &Document,
    boundary: &Path,
    depth: usize,
) -> io::Result<(String, Vec<PathBuf>)> {
    let start = document.fields.markdown;
    let text = sections::blanked(document.text, sections::comments(document.text, start));
    let (mut files, mut unwanted) = (Vec::new(), Vec::new());
    // Where git cannot make links, it writes a file with only the target's path.
    let is_a_path = !text.contains(char::is_whitespace) && !text.starts_with('@');
    let references = match document.is_link || is_a_path {
        true => vec![(0..text.len(), text.clone())],
        false => references(&text, start),
    };
    if let Some((range, _)) = references.get(MAX_PER_FILE) {
        let message = format!("only the first {MAX_PER_FILE} files that it includes are read");
        document.warn(Document::line_after(&text, range.start), message)?;
    }
    for (range, target) in references.into_iter().take(MAX_PER_FILE) {
        let number = Document::line_after(&text, range.start);
        let file = match resolve(document, &target, boundary) {
            Ok(None) if document.is_link => Err("is no file of rules"),
            Ok(Some(_)) if depth >= MAX_DEPTH => Err("is more than five inclusions deep"),
            file => file,
        };
        match file {
            Ok(Some(file)) => files.push(file),
            Ok(None) => continue,
            Err(why) => document.warn(number, format!("{target:.200} {why}, so it is not read"))?,
        }
        let line = line_around(&text, range.start);
        let is_a_reference =
            |word: &str| word.starts_with('@') || !word.contains(char::is_alphabetic);
        if text[line.clone()].split_whitespace().all(is_a_reference)
            || text[line.clone()].trim() == target
        {
            unwanted.push(line);
        }
    }
    let opening = text[start..].find(BOILERPLATE).map(|at| line_around(&text, start + at));
    unwanted.extend(opening.filter(|line| {
        text[line.clone()].trim_end().ends_with("in this repository.")
            && text[line.clone()].starts_with(BOILERPLATE)
    }));
    Ok((sections::blanked(&text, unwanted), files))
}

/// Each `@path` outside code.
fn references(text: &str, start: usize) -> Vec<(Range<usize>, String)> {
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:^|[\s(])@((?:\\ |[^\s)`*])+)").expect("a valid pattern"));
    let events = Parser::new(&text[start..]).into_offset_iter();
    let code = events
        .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))));
    let prose = sections::blanked(
        text,
        code.map(|(_, it)| start + it.start..start + it.end).chain(Some(0..start)),
    );
    let reference = |found: regex::Match| {
        let path = found.as_str().split('#').next().unwrap_or_default();
        (found.range(), path.trim_end_matches(['.', ',', ';', ':', '!', '?']).replace("\\ ", " "))
    };
    REFERENCE.captures_iter(&prose).filter_map(|it| it.get(1)).map(reference).collect()
}

/// None for what is no file of text, such as `@scope/package` or `@package.json`.
fn resolve(
    from: &Document,
    target: &str,
    boundary: &Path,
) -> Result<Option<PathBuf>, &'static str> {
    let (file, name) = (from.path.with_file_name("").join(target), Path::new(target));
    // Cline and Cursor read a path from the top of the repository.
    let mut places = [file, boundary.join(target)].into_iter();
    let real = places.find_map(|it| it.canonicalize().ok().filter(|it| it.is_file()));
    let is_text =
        name.extension().is_none_or(|it| it.eq_ignore_ascii_case("txt")) && real.is_some();
    let is_a_build_file = name.file_name().is_some_and(|it| it.to_string_lossy().ends_with("file"));
    if !is_markdown(name) && (!is_text || is_a_build_file) {
        return Ok(None);
    }
    let Some(real) = real else {
        return Err(if target.starts_with('~') {
            "is outside the repository"
        } else {
            "does not exist"
        });
    };
    let Ok(within) = real.strip_prefix(boundary) else { return Err("is outside the repository") };
    // A hidden file that is no Markdown holds settings or secrets, as `.env` and `.git/config` do.
    let is_hidden = within.iter().any(|name| name.to_string_lossy().starts_with('.'));
    if is_hidden
        && !is_markdown(&real)
        && agent_memory_api::markdown_files::folder_of_rules(&within.to_string_lossy()).is_none()
    {
        return Ok(None);
    }
    if !from.is_private() && personal::is_personal(&real).unwrap_or(true) {
        return Err("is a personal file");
    }
    Ok(Some(real))
}

fn line_around(text: &str, offset: usize) -> Range<usize> {
    let start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
    start..text[offset..].find('\n').map_or(text.len(), |at| offset + at)
}
