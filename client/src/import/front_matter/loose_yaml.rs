//! People and agents write front matter that is not quite YAML. This mends it a line at a time, so
//! that the real parser can read it and line numbers stay true.

use std::sync::LazyLock;

use regex::Regex;

use super::tree::{self, Node, Remark};
use super::{FIELDS, privacy};

/// The fields whose values are sentences.
const PROSE: [&str; 3] = ["title", "name", "description"];

/// If the text is no mapping, a second try quotes each value that is not valid by itself.
pub fn parse(text: &str, first_line: u64) -> Result<Node, Remark> {
    match tree::yaml(&mend(text, false), first_line) {
        Ok(node @ Node::Map(_)) => Ok(node),
        _ => tree::yaml(&mend(text, true), first_line),
    }
}

/// Tells the lines of a block scalar, which are the indented ones below `key: |` or `key: >`.
#[derive(Default)]
pub struct BlockScalar {
    /// Of the key, while its scalar lasts.
    indentation: Option<usize>,
}

impl BlockScalar {
    /// It has to be given every line, in order.
    pub fn holds(&mut self, line: &str) -> bool {
        static HEADER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"[:-]\s+[|>][-+0-9]*(\s+#.*)?\s*$").expect("a valid pattern")
        });
        let indentation = line.len() - line.trim_start().len();
        if self.indentation.is_some_and(|key| indentation > key || line.trim().is_empty()) {
            return true;
        }
        self.indentation = HEADER.is_match(line).then_some(indentation);
        false
    }
}

fn mend(text: &str, is_second_try: bool) -> String {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        let line = r#"^(\s*)((?:- +)*)(?:(["']?\w[\w .-]*["']?):(\s*))?(.*)$"#;
        Regex::new(line).expect("a valid pattern")
    });
    let (mut mended, mut block_scalar) = (String::new(), BlockScalar::default());
    let mut is_in_errors = false;
    for line in text.lines() {
        let Some(parts) = LINE.captures(line).filter(|_| !block_scalar.holds(line)) else {
            mended.extend([line, "\n"]);
            continue;
        };
        let [indentation, dashes, key, space, value] =
            [1, 2, 3, 4, 5].map(|part| parts.get(part).map_or("", |part| part.as_str()));
        let (name, value) = (key.trim_matches(['"', '\'', ' ']).to_lowercase(), value.trim_end());
        if dashes.is_empty() && !key.is_empty() {
            is_in_errors = name == "errors";
        }
        // An error line is one text, whatever colons it has.
        let item = line[indentation.len() + dashes.len()..].trim_end();
        if is_in_errors && !dashes.is_empty() && !item.starts_with(['"', '\'', '|', '>']) {
            mended.extend([indentation, dashes, "'", &item.replace('\'', "''"), "'\n"]);
            continue;
        }
        // Without a space after its colon, a line can also be a URL or a list item such as `a:b`.
        let is_field = FIELDS.contains(&name.as_str())
            || is_second_try && indentation.is_empty() && !key.contains(' ');
        let has_key = !key.is_empty() && (!space.is_empty() || is_field && dashes.is_empty());
        let (lead, value) = match has_key {
            true => (format!("{key}: "), value),
            false => (String::new(), item),
        };
        let is_quoted = (has_key || !dashes.is_empty())
            && (would_be_misread(&name, value) || is_second_try && is_invalid(value, text))
            && is_closed(value)
            // Quoting `metadata: {type: user, a: b: c}` would hide its mark.
            && (PROSE.contains(&name.as_str()) || !privacy::has_field(value));
        let value =
            if is_quoted { format!("'{}'", value.replace('\'', "''")) } else { value.into() };
        let indentation = indentation.replace('\t', "    ").replace(char::is_whitespace, " ");
        mended.extend([&indentation, dashes, &lead, &value, "\n"]);
    }
    mended
}

/// Valid YAML that its writer did not mean: `{{date}}` is no mapping, and neither the number in
/// `title: Fix #12` nor `tags: #db` is a comment.
fn would_be_misread(key: &str, value: &str) -> bool {
    let is_attached = |after_hash: &str| after_hash.starts_with(char::is_alphanumeric);
    value.starts_with("{{")
        || key == "tags" && value.strip_prefix('#').is_some_and(is_attached)
        || PROSE.contains(&key)
            && value.starts_with(char::is_alphanumeric)
            && value.split_once(" #").is_some_and(|(_, after)| is_attached(after))
}

/// A value with an alias is never valid alone, so it is left to the parser.
fn is_invalid(value: &str, block: &str) -> bool {
    let mut words = value.split([' ', ',', '[', ']', '{', '}']);
    let is_anchor = |name: &str| !name.is_empty() && block.contains(&format!("&{name}"));
    let has_alias = words.any(|word| word.strip_prefix('*').is_some_and(is_anchor));
    !has_alias && tree::yaml(&format!("key: {value}"), 1).is_err()
}

/// A value that opens a bracket or a quote and does not close it may go on in the next line.
fn is_closed(value: &str) -> bool {
    match value.chars().next() {
        Some(quote @ ('"' | '\'')) => value[1..].replace("\\\"", "").contains(quote),
        Some('[' | '{') => value.matches(['[', '{']).count() == value.matches([']', '}']).count(),
        _ => true,
    }
}
