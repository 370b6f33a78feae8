//! Finds where a value ends, given where it starts.

use super::Span;

/// A value is judged by this many bytes at most, so that the time stays linear in a text where
/// every few bytes start a value that never ends.
const WINDOW_BYTES: usize = 200;

const QUOTES: [(&str, &str); 12] = [
    ("\"\"\"", "\"\"\""),
    ("\\\\\\\"", "\\\\\\\""),
    ("\\\"", "\\\""),
    ("\\'", "\\'"),
    ("\"", "\""),
    ("'", "'"),
    ("`", "`"),
    ("“", "”"),
    ("‘", "’"),
    ("「", "」"),
    ("&quot;", "&quot;"),
    ("<![CDATA[", "]]>"),
];

#[derive(Clone)]
pub struct Value {
    /// The value without its quotes.
    pub span: Span,
    pub is_quoted: bool,
    /// True if the value goes on past its span. See [`whole`].
    pub is_cut: bool,
}

impl Value {
    /// A value whose end is known, as if it had quotes.
    pub fn delimited(span: Span) -> Self {
        Self { span, is_quoted: true, is_cut: false }
    }
}

/// The number of bytes at the start of the text whose characters pass the test.
pub fn length_of(text: &str, test: impl Fn(char) -> bool) -> usize {
    text.find(|c| !test(c)).unwrap_or(text.len())
}

/// The text from `start` on, as far as a reader may look.
pub fn window(text: &str, start: usize) -> &str {
    &text[start..text.floor_char_boundary(start + WINDOW_BYTES)]
}

/// The lines without their ends, each with its offset.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |offset, line| {
        let start = *offset;
        *offset += line.len();
        Some((start, line.trim_end_matches(['\n', '\r'])))
    })
}

/// The value at `start`: a string in quotes, the text of an XML element, or else a word.
pub fn read(text: &str, start: usize) -> Value {
    let rest = window(text, start);
    let is_full = start + rest.len() < text.len();
    // Languages mark kinds of strings with a letter, as in `b"…"` and `N'…'`.
    let prefix = usize::from(matches!(
        rest.as_bytes(),
        [b'b' | b'r' | b'u' | b'f' | b'N' | b'E' | b'L' | b'@' | b'$', b'"' | b'\'', ..]
    ));
    if let Some((open, close)) = QUOTES.iter().find(|(open, _)| rest[prefix..].starts_with(open)) {
        let (start, inside) = (start + prefix + open.len(), &rest[prefix + open.len()..]);
        let line = &inside[..length_of(inside, |c| c != '\n')];
        return match quoted_length(line, close) {
            Some(length) => Value::delimited(start..start + length),
            None if is_full && line.len() == inside.len() && !line.contains(' ') => {
                Value { span: start..start + line.len(), is_quoted: true, is_cut: true }
            }
            None => {
                Value { span: start..start + word_length(line), is_quoted: false, is_cut: false }
            }
        };
    }
    if text[..start].ends_with('>')
        && let Some(length) = rest.find('<').filter(|at| rest[*at..].starts_with("</"))
    {
        let inside = rest[..length].trim_start();
        let start = start + length - inside.len();
        return Value::delimited(start..start + inside.trim_end().len());
    }
    let length = word_length(rest);
    let is_cut = is_full && rest.len() - length < 4 && !rest[length..].contains(ends_word);
    Value { span: start..start + length, is_quoted: false, is_cut }
}

/// The span of a value to its real end. The caller must go on from there to stay linear.
pub fn whole(text: &str, value: Value) -> Span {
    let is_inside = |c| !ends_word(c) && !matches!(c, '\\' | '<' | '&' | ';' | ',' | '\'');
    let more = if value.is_cut { length_of(&text[value.span.end..], is_inside) } else { 0 };
    value.span.start..value.span.end + more
}

fn quoted_length(line: &str, close: &str) -> Option<usize> {
    let (bytes, mut at) = (line.as_bytes(), 0);
    while at < bytes.len() {
        match &bytes[at..] {
            // SQL and YAML escape a quote by doubling it.
            [b'\'', b'\'', ..] if close == "'" && at > 0 => at += 2,
            rest if rest.starts_with(close.as_bytes()) => return Some(at),
            [b'\\', ..] => at += 2,
            _ => at += 1,
        }
    }
    None
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || matches!(c, '"' | '`' | '”' | '，' | '。' | '；' | '、' | '）' | '\0')
}

/// A password may have any symbol in it, so a symbol ends the word only where the next field, tag
/// or line starts. Punctuation at the end belongs to the surroundings.
fn word_length(text: &str) -> usize {
    let ends_at = |&(at, c): &(usize, char)| {
        let rest = &text[at + c.len_utf8()..];
        match c {
            '&' => starts_field(rest) || rest.starts_with("amp;") || rest.starts_with("& "),
            ';' | ',' => starts_field(rest),
            '<' => rest.starts_with('/') || rest.starts_with("br"),
            '\\' => rest.starts_with(['"', '\'', 'n', 'r']),
            '\'' => !rest.starts_with(char::is_alphanumeric),
            _ => ends_word(c),
        }
    };
    let mut word = &text[..text.char_indices().find(ends_at).map_or(text.len(), |(at, _)| at)];
    let is_opened = ['(', '[', '{', '<'].map(|open| word.contains(open));
    while let Some(last) = word.chars().next_back() {
        let bracket = [')', ']', '}', '>'].iter().position(|close| *close == last);
        let is_outside = bracket.map_or(".,;:|\\".contains(last), |kind| !is_opened[kind]);
        if !is_outside {
            break;
        }
        word = &word[..word.len() - 1];
    }
    word.len()
}

/// True before `name=`, where the name may have a space, as `Initial Catalog=` has.
fn starts_field(text: &str) -> bool {
    let name = length_of(text, |c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.' | ' '));
    name > 0 && text[name..].starts_with('=') && !text[..name].contains(" -")
}
