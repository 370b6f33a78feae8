//! A note as one bullet in a Markdown file. Removing one gives back the file, byte for byte.

use std::ops::Range;

use agent_memory_text::is_invisible;
use anyhow::{Context, Result, ensure};
use pulldown_cmark::{Event, Tag};
use serde::{Deserialize, Serialize};

use super::outline::MAX_TITLE_BYTES;
use super::outline::markdown::{self, Heading};
use super::passages::shorten;

const MAX_BYTES: usize = 1500;
/// The text of a page that is made for its first bullet.
pub const EMPTY_PAGE: &str = "# Team notes\n";

/// A heading, after those above it. Of several such, the one nearest to the line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    pub trail: Vec<String>,
    pub start_line: i32,
    /// True for the end of the page, under whatever heading is there. The page need not exist yet.
    #[serde(default)]
    pub is_at_end: bool,
}

/// How a bullet was written. A bullet is found again by its line, so each keeps its spelling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spelling {
    /// A code span is escaped like all other markup. Schema 11 and earlier wrote these.
    #[default]
    Plain,
    KeepsCode,
}

impl Place {
    pub const END: Self = Self { trail: Vec::new(), start_line: 0, is_at_end: true };
}

/// One line, in which nothing but a code span is markup to CommonMark, GitHub, MDX or a site
/// generator.
pub fn line(content: &str, note: &str, spelling: Spelling) -> String {
    let words = content.split(|c: char| c.is_whitespace() || is_invisible(c));
    let mut line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    if line.len() > MAX_BYTES || line.is_empty() {
        line = format!("{} (the rest is in note {note})", shorten(&line, MAX_BYTES));
    }
    let characters: Vec<char> = line.trim_start().chars().collect();
    let is_alphanumeric = |at: usize| characters.get(at).is_some_and(|c| c.is_alphanumeric());
    let first = characters.iter().position(|c| !c.is_ascii_digit());
    let spans = if spelling == Spelling::KeepsCode { code_spans(&characters) } else { Vec::new() };
    let mut escaped = String::new();
    for (at, &c) in characters.iter().enumerate() {
        let is_in_word = at > 0 && is_alphanumeric(at - 1) && is_alphanumeric(at + 1);
        let is_markup = "\\`*[]<>&~|${}".contains(c)
            // Claude Code reads `@path` in its guides as an import.
            || "_@".contains(c) && !is_in_word
            || Some(at) == first && c.is_ascii_punctuation() && !is_in_word;
        let is_code = spans.iter().any(|span| span.contains(&at));
        escaped.extend((is_markup && !is_code).then_some('\\'));
        escaped.push(c);
    }
    escaped
}

/// The spans between single or double backticks, with those.
fn code_spans(characters: &[char]) -> Vec<Range<usize>> {
    let (mut runs, mut start) = (Vec::new(), 0);
    for run in characters.chunk_by(|a, b| (*a == '`') == (*b == '`')) {
        runs.extend((run[0] == '`').then_some(start..start + run.len()));
        start += run.len();
    }
    // Site generators run their templates before they look for code.
    let has_template = |span: &Range<usize>| {
        characters[span.clone()].windows(2).any(|pair| matches!(pair, ['{', '{' | '%' | '#']))
    };
    let (mut spans, mut rest) = (Vec::new(), &runs[..]);
    while let [opening, later @ ..] = rest {
        let closing = later.iter().position(|run| run.len() == opening.len());
        let span = closing.map(|place| opening.start..later[place].end);
        spans.extend(span.filter(|span| opening.len() <= 2 && !has_template(span)));
        rest = &later[closing.map_or(0, |place| place + 1)..];
    }
    spans
}

/// `text` with the bullet at the end of what stands directly under the heading.
pub fn add(
    text: &str,
    Place { trail, start_line, is_at_end }: &Place,
    line: &str,
) -> Result<String> {
    let (mark, text) = text.split_at(text.len() - text.trim_start_matches('\u{feff}').len());
    let headings = markdown::headings(text);
    let is_it = |heading: &Heading| {
        heading.trail.iter().map(|title| shorten(title, MAX_TITLE_BYTES)).eq(trail.iter().cloned())
    };
    let next = match trail.last() {
        Some(title) => {
            let line_of = |heading: &Heading| 1 + text[..heading.range.start].matches('\n').count();
            let distance = |heading: &Heading| line_of(heading).abs_diff(*start_line as usize);
            let same = headings.iter().enumerate().filter(|(_, heading)| is_it(heading));
            let place = same.min_by_key(|(_, heading)| distance(heading)).map(|(place, _)| place);
            1 + place.with_context(|| format!("no heading {title:?} is committed"))?
        }
        None if *is_at_end => headings.len(),
        None => 0,
    };
    let end = headings.get(next).map_or(text.len(), |heading| heading.range.start);
    let content_end = text[..end].trim_end().len();
    let end = text[content_end..].find(['\r', '\n']).map_or(text.len(), |at| content_end + at);
    let ((before, after), newline) = (text.split_at(end), newline(text));

    let addition = match last_list_marker(before) {
        Some(marker) => format!("{newline}{marker} {line}"),
        None => format!("{newline}{newline}- {line}"),
    };
    let edited = format!("{before}{addition}{after}");
    let items = |text| markdown::parser(text).filter(|it| *it == Event::Start(Tag::Item)).count();
    ensure!(
        items(&edited) == items(text) + 1 && markdown::headings(&edited).len() == headings.len(),
        "a bullet there would not be one; close the code block or the HTML above it"
    );
    Ok(format!("{mark}{edited}"))
}

/// None if `text` has no such bullet. Nothing is left of a page that was made for it.
pub fn remove(text: &str, line: &str) -> Option<String> {
    let newline = newline(text);
    let split = |marker| {
        let bullet = format!("{newline}{marker} {line}");
        let mut places = text.rmatch_indices(&bullet).map(|(at, _)| at);
        let is_whole =
            |at: &usize| text[at + bullet.len()..].lines().next().is_none_or(str::is_empty);
        places.find(is_whole).map(|at| (&text[..at], &text[at + bullet.len()..]))
    };
    let (before, after) = ['-', '*', '+'].into_iter().find_map(split)?;
    // The blank line above it goes too, unless another bullet needs it.
    let is_last = !after.starts_with(&format!("{newline}- "));
    let rest =
        before.strip_suffix(newline).filter(|_| is_last).unwrap_or(before).to_owned() + after;
    Some(if rest == EMPTY_PAGE { String::new() } else { rest })
}

/// If `text` ends with a list of bullets.
fn last_list_marker(text: &str) -> Option<char> {
    let (event, range) = markdown::parser(text).into_offset_iter().last()?;
    let is_list = event == Event::End(pulldown_cmark::TagEnd::List(false));
    let marker = text[range.clone()].chars().next().filter(|c| "-*+".contains(*c));
    marker.filter(|_| is_list && range.end == text.len())
}

fn newline(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn under_a(start_line: i32) -> Place {
        Place { trail: vec!["A".into()], start_line, is_at_end: false }
    }

    fn check(text: &str, expected: &str) {
        let added = add(text, &under_a(1), "new").unwrap();
        assert_eq!(added, expected);
        assert_eq!(remove(&added, "new").unwrap(), text);
    }

    #[test]
    fn a_bullet_joins_the_list_that_ends_its_section_or_starts_one() {
        check("# A\n\ntext\n\n## B\n", "# A\n\ntext\n\n- new\n\n## B\n");
        check("# A\n* old\n# B", "# A\n* old\n* new\n# B");
        check("\u{feff}# A\r\n\r\n1. old  \r\n", "\u{feff}# A\r\n\r\n1. old  \r\n\r\n- new\r\n");
        check("A\n=\n```\n- code\n```", "A\n=\n```\n- code\n```\n\n- new");
        assert!(add("# A\n```\nnever closed\n", &under_a(1), "new").is_err());
        assert_eq!(
            add("# A\n- x\n# A\n- y", &under_a(3), "new").unwrap(),
            "# A\n- x\n# A\n- y\n- new"
        );
        assert_eq!(remove("# A\n- newer\n", "new"), None);
    }

    #[test]
    fn ordinary_words_need_no_escapes() {
        let note = "5.4 of ERR_CONN_RESET (see src/db.rs) goes to ops@example.com, #ops - C++!";
        assert_eq!(line(note, "m", Spelling::KeepsCode), note);
    }

    #[test]
    fn a_code_span_stays_code_unless_a_template_could_run_in_it() {
        let spelt = |note| line(note, "m", Spelling::KeepsCode);
        assert_eq!(spelt("`Vec<_>` and ``a ` b`` are *code"), r"`Vec<_>` and ``a ` b`` are \*code");
        assert_eq!(spelt("run `{{ x }}`, or `"), r"run \`\{\{ x \}\}\`, or \`");
        assert_eq!(line("`a`", "m", Spelling::Plain), r"\`a\`");
    }

    #[test]
    fn a_page_that_was_made_for_a_bullet_goes_with_its_last_one() {
        let page = add(&add(EMPTY_PAGE, &Place::END, "a").unwrap(), &Place::END, "b").unwrap();
        assert_eq!(page, "# Team notes\n\n- a\n- b\n");
        assert_eq!(remove(&remove(&page, "a").unwrap(), "b").unwrap(), "");
    }

    proptest! {
        #[test]
        fn any_note_is_one_bullet_of_plain_text(note in "([ -~]|\n|\n\n|# |1\\. |- |`|``|```|<b>|\\]\\(|é){1,60}") {
            let list = format!("- {}", line(&note, "m", Spelling::KeepsCode));
            let markup = markdown::parser(&list).filter(|it| !matches!(it, Event::Text(_) | Event::Code(_)));
            prop_assert_eq!(markup.count(), 4, "{}", list);

            let list = format!("- {}", line(&note, "m", Spelling::Plain));
            let markup = markdown::parser(&list).filter(|it| !matches!(it, Event::Text(_)));
            prop_assert_eq!(markup.count(), 4, "{}", list);
            let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
            prop_assert!(words(&markdown::plain(&list)).starts_with(&words(&note)));
        }
    }
}
