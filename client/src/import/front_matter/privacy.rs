//! The marks that make a Markdown file private. A missed one shows a personal note to the team, so
//! they are looked for more widely than other fields.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

use super::tree::Node;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// Whether there is a mark at any depth.
pub fn is_marked(node: &Node) -> bool {
    let is_marking = |(key, value): &(String, Node)| {
        // In `{type:user}`, YAML sees a key without a value.
        key.split_once(':').is_some_and(|(key, value)| is_mark(key, value))
            || value.scalars().iter().any(|value| is_mark(key, &value.text))
    };
    node.entries().iter().any(is_marking) || node.children().any(is_marked)
}

fn is_mark(key: &str, value: &str) -> bool {
    let marks: &[&str] = match key.rsplit('.').next().unwrap_or_default().trim() {
        "visibility" => &["private"],
        "private" => &["true", "yes", "on", "y", "1"],
        "type" => &["user"],
        _ => return false,
    };
    value.split([',', '#']).any(|part| {
        let word = part.trim_matches(|c: char| !c.is_alphanumeric());
        marks.iter().any(|mark| mark.eq_ignore_ascii_case(word))
    })
}

/// Whether text that cannot be parsed has any word on who may see the note.
pub fn is_mentioned(text: &str) -> bool {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)visibility|priva(te|cy)|(?-u:\b)type\W+user(?-u:\b)"));
    WORD.is_match(text)
}

/// Whether the text seems to set one of the fields that can be a mark.
pub fn has_field(text: &str) -> bool {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?i)(visibility|private)["']?\s*[:=]|type["']?\s*[:=]\W*user|visibility private"#,
        )
    });
    FIELD.is_match(text)
}

/// The first line outside code blocks that is nothing but a mark. It catches front matter in a
/// place or between fences where no program would read it. `body` is where the Markdown starts.
pub fn stray_mark(file: &str, body: usize) -> Option<u64> {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?ix) ^ [\s>*_"'%-]* (?:<!--\s*)?
            (?: visibility [\s*_"'“:：=\[]+ private
              | private [\s*_"']* [:：=] [\s*_"'“:]* (?:true|yes|on)
              | (type) [\s"']* [:：=] [\s"'“]* user )
            [\s*_"'”,;%\]]* (?:\#.*|-->\s*)? $"#,
        )
    });
    let mut code = std::iter::once_with(|| Parser::new(&file[body..]).into_offset_iter())
        .flatten()
        .filter(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(_))))
        .map(|(_, range)| body + range.start..body + range.end)
        .peekable();
    let (mut end, mut is_below_fence) = (0, false);
    for (number, line) in (1..).zip(file.split_inclusive('\n')) {
        end += line.len();
        let line = line.trim();
        is_below_fence =
            line.starts_with("---") || line == "+++" || is_below_fence && !line.is_empty();
        // Away from a fence, `type: user` is more likely about something else than the note.
        if MARK.captures(line).is_some_and(|mark| is_below_fence || mark.get(1).is_none()) {
            while code.next_if(|block| block.end < end - 1).is_some() {}
            if code.peek().is_none_or(|block| block.start >= end) {
                return Some(number);
            }
        }
    }
    None
}
