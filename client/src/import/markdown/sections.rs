//! Cuts a Markdown text at its headings, but not within a procedure or between a rule and its examples.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use agent_memory_api::limits::{MAX_FILE_BYTES as MAX_ORIGIN_BYTES, MAX_REPLACED};
use agent_memory_api::split::{self, Limit};
use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;
use sha2::{Digest, Sha256};

use super::lists;

/// A note has 64 KiB at most, with its headings.
const MAX_SECTION_BYTES: usize = 60_000;
const MAX_HEADING_CHARS: usize = 150;

pub struct Section {
    /// Those that it stands under, so that its note can be read alone.
    pub headings: Vec<String>,
    pub range: Range<usize>,
    pub origin: Option<String>,
    /// The origins of the later sections that have been joined to it.
    pub parts: Vec<String>,
}

pub struct Heading<'a> {
    pub level: usize,
    pub words: &'a str,
    pub range: Range<usize>,
}

/// Gives the sections of one file the names by which a later import knows them.
pub struct Origins<'a> {
    file: &'a str,
    salt: String,
    /// How many sections each heading has had so far.
    namesakes: RefCell<HashMap<String, usize>>,
}

impl<'a> Origins<'a> {
    pub fn of(file: &'a str) -> Self {
        Self { file, salt: String::new(), namesakes: RefCell::default() }
    }

    /// For a file that is read more than once, each time with another `salt`.
    pub fn apart_from(self, salt: Option<String>) -> Self {
        Self { salt: salt.unwrap_or_default(), ..self }
    }

    pub fn next(&self, heading: &str) -> Option<String> {
        let mut namesakes = self.namesakes.borrow_mut();
        let number = namesakes.entry(heading.into()).and_modify(|count| *count += 1).or_insert(1);
        // The origin stays when the text is edited or erased, so it must not quote the heading.
        let heading = hex::encode(&Sha256::digest(format!("{}{heading}", self.salt))[..8]);
        Some(format!("{}#{heading}#{number}", self.file)).filter(|it| it.len() <= MAX_ORIGIN_BYTES)
    }
}

/// Nothing before the offset `from` is a heading.
pub fn headings(text: &str, from: usize) -> Vec<Heading<'_>> {
    let heading = |(event, range): (Event, Range<usize>)| {
        let Event::Start(Tag::Heading { level, .. }) = event else { return None };
        let range = from + range.start..from + range.end;
        Some(Heading { level: level as usize, words: words(&text[range.clone()]), range })
    };
    Parser::new(&text[from..]).into_offset_iter().filter_map(heading).collect()
}

/// Each section, with the level of its heading and where that starts.
pub fn of(
    text: &str,
    markdown: usize,
    title: Option<String>,
    origins: &Origins,
) -> Vec<(Section, Heading<'static>)> {
    let cut = |heading: &str| heading.chars().take(MAX_HEADING_CHARS).collect::<String>();
    let mut trail = Vec::from_iter(title.map(|title| (0, cut(&title))));
    let (mut sections, mut last) = (Vec::new(), Heading { level: 0, words: "", range: 0..0 });
    // The end of the text closes the last section, as a heading above all others would.
    let end = Heading { level: 0, words: "", range: text.len()..text.len() };
    for next in headings(text, markdown).into_iter().chain([end]) {
        let mut range = last.range.end..next.range.start;
        let mut headings = Vec::from_iter(trail.iter().map(|(_, heading)| heading.clone()));
        let is_leaf = text[range.clone()].trim().is_empty() && last.level >= next.level;
        if is_leaf && !last.range.is_empty() {
            // A heading with nothing under it is a note in itself.
            headings.pop();
            let start = last.words.as_ptr().addr() - text.as_ptr().addr();
            range = start..start + last.words.len();
        } else if !last.range.is_empty() && headings.last().is_some_and(|short| short != last.words)
        {
            // A heading that was cut is also kept whole, as text.
            range.start = last.range.start;
        }
        headings.dedup();
        let origin = origins.next(&headings.join(" > "));
        sections.push((
            Section { headings, range, origin, parts: Vec::new() },
            Heading { words: "", ..last },
        ));
        trail.retain(|(above, _)| *above < next.level);
        trail.push((next.level, cut(next.words.lines().next().unwrap_or_default())));
        last = next;
    }
    sections
}

/// Joins each step and each example to the section before it, with all that stands under them.
pub fn joined(sections: Vec<(Section, Heading)>, text: &str) -> Vec<Section> {
    static DEPENDENT: LazyLock<Regex> = LazyLock::new(|| {
        let examples = r"((good|bad|correct|incorrect|wrong|right|usage) )?(examples?|usage)\b|(good|bad|correct|incorrect|wrong|right|before|after|why|rationale|reason)\W*$";
        Regex::new(&format!(r"(?i)^\W*(step \w+|{examples})")).expect("a valid pattern")
    });
    let mut joined = Vec::<Section>::new();
    // The level of the last section that stands by itself, and that of a heading that was joined to it.
    let (mut own_level, mut joined_level) = (0, None);
    let is_a_step = |heading: &str| {
        heading.trim_start_matches(|c: char| !c.is_alphabetic()).to_lowercase().starts_with("step ")
    };
    for (section, Heading { level, range, .. }) in sections {
        let heading = words(&text[range]);
        let is_numbered = heading
            .split_once(['.', ')'])
            .is_some_and(|(number, rest)| number.parse::<u8>().is_ok() && rest.starts_with(' '));
        let is_dependent = |earlier: &Section| {
            let parent = earlier.headings.last().map_or("", String::as_str);
            joined_level.is_some_and(|above| level > above)
                || is_a_step(parent)
                    && (level > own_level || level == own_level && is_a_step(heading))
                || level > own_level
                    && (DEPENDENT.is_match(heading)
                        || is_numbered && lists::announces_steps(parent))
        };
        match joined.last_mut() {
            Some(earlier) if is_dependent(earlier) && earlier.parts.len() < MAX_REPLACED => {
                earlier.range.end = section.range.end;
                earlier.parts.extend(section.origin);
                joined_level = Some(joined_level.map_or(level, |above: usize| above.min(level)));
            }
            _ => {
                (own_level, joined_level) = (level, None);
                joined.push(section);
            }
        }
    }
    joined
}

/// The heading that a text opens with, and the rest.
pub fn split_off_title(text: &str) -> (Option<String>, &str) {
    match headings(text, 0).first().filter(|first| text[..first.range.start].trim().is_empty()) {
        Some(first) => (Some(first.words.into()), &text[first.range.end..]),
        None => (None, text),
    }
}

/// A heading without its hashes, or without the line that underlines it.
fn words(heading: &str) -> &str {
    match heading.trim_end().rsplit_once('\n') {
        Some((words, _underline)) => words.trim(),
        None => heading.trim_end().trim_start_matches('#').trim_end_matches(" #").trim(),
    }
}

/// Without the blank lines around it, or a rule that only sets it off from the next section.
pub fn trimmed(section: &str) -> String {
    let section = section.trim_end();
    let section = match section.rsplit_once('\n').unwrap_or(("", section)) {
        (rest, "---" | "***" | "___") if rest.is_empty() || rest.ends_with('\n') => rest.trim_end(),
        _ => section,
    };
    let blank = section.len() - section.trim_start().len();
    section[section[..blank].rfind('\n').map_or(0, |at| at + 1)..].into()
}

/// The text with each range blanked. Every offset and every line keeps its number.
pub fn blanked(text: &str, ranges: impl IntoIterator<Item = Range<usize>>) -> String {
    let mut bytes = text.as_bytes().to_vec();
    for range in ranges {
        bytes[range].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The comments that stand by themselves. They are for the people who edit the file.
pub fn comments(text: &str, from: usize) -> Vec<Range<usize>> {
    let blocks = Parser::new(&text[from..]).into_offset_iter();
    let blocks = blocks.filter(|(event, _)| *event == Event::Start(Tag::HtmlBlock));
    let comment = |(_, range): (_, Range<usize>)| {
        let (start, block) = (from + range.start, &text[from..][range]);
        Some(start..start + block.find("-->")? + 3)
            .filter(|_| block.trim_start().starts_with("<!--"))
    };
    blocks.filter_map(comment).collect()
}

pub fn within_the_limit(body: &str) -> Vec<&str> {
    match body.len() {
        0 => Vec::new(),
        1..=MAX_SECTION_BYTES => vec![body],
        _ => {
            let limit = Limit::Chars(MAX_SECTION_BYTES / char::MAX_LEN_UTF8);
            split::ranges(body, limit).into_iter().map(|range| &body[range]).collect()
        }
    }
}
