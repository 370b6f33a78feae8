//! The values that a note quotes and that code assigns, in one spelling so that they compare.

use crate::words;

const MAX_VALUE_BYTES: usize = 100;
/// An assignment is read this far, since a generated file may be all one line.
const MAX_LINE_BYTES: usize = 300;
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// The numbers, truth values and quoted strings in a text.
pub fn literals(text: &str) -> Vec<String> {
    let is_in_token = |c: char| c.is_ascii_alphanumeric() || "_.,".contains(c);
    let tokens = text.split(|c| !is_in_token(c)).map(|token| token.trim_matches(['.', ',']));
    let mut found: Vec<_> = tokens.filter_map(|it| number(it).or_else(|| truth(it))).collect();
    for quote in QUOTES {
        // A quote within a word is an apostrophe.
        let is_delimiter = |&at: &usize| {
            !text[..at].ends_with(char::is_alphanumeric)
                || !text[at + 1..].starts_with(char::is_alphanumeric)
        };
        let places: Vec<_> =
            text.match_indices(quote).map(|it| it.0).filter(is_delimiter).collect();
        found.extend(places.chunks_exact(2).filter_map(|ends| normal(&text[ends[0] + 1..ends[1]])));
    }
    found
}

/// A value as it is compared, or none for one that is empty or too long to be quoted.
pub fn normal(value: &str) -> Option<String> {
    let value = value.trim().trim_matches(QUOTES);
    let text = || (1..=MAX_VALUE_BYTES).contains(&value.len()).then(|| value.to_owned());
    number(value).or_else(|| truth(value)).or_else(text)
}

/// `30_000`, `30,000`, `30000.0` and `30000ms` are one number.
fn number(token: &str) -> Option<String> {
    let end = token.find(|c: char| !c.is_ascii_digit() && !"_.,".contains(c));
    let (digits, unit) = token.split_at(end.unwrap_or(token.len()));
    let is_unit = unit.chars().all(|c| c.is_ascii_alphanumeric());
    if !token.starts_with(|c: char| c.is_ascii_digit()) || !is_unit {
        return None;
    }
    let digits = digits.replace(['_', ','], "");
    let is_hexadecimal = digits == "0" && unit.starts_with(['x', 'b', 'o']);
    match digits.strip_suffix(".0").filter(|whole| !whole.contains('.')) {
        _ if is_hexadecimal => Some(token.to_lowercase()),
        Some(whole) => Some(whole.into()),
        None => Some(digits),
    }
    .filter(|number| number.len() <= MAX_VALUE_BYTES)
}

fn truth(token: &str) -> Option<String> {
    ["true", "false"].into_iter().find(|it| it.eq_ignore_ascii_case(token)).map(String::from)
}

/// Each assignment to `name` in some code, from the name to the end of the value.
pub fn assignments<'a>(code: &'a str, name: &'a str) -> impl Iterator<Item = Assignment<'a>> {
    words::places(code, name).filter_map(|at| {
        let line = code[at..code.floor_char_boundary(at + MAX_LINE_BYTES)].lines().next()?;
        let start = line.len() - value_after(line.get(name.len()..)?)?.len();
        let text = line[..start + expression_length(&line[start..])].trim_end();
        Some(Assignment { text, value: text.get(start..).filter(|it| !it.trim().is_empty())? })
    })
}

pub struct Assignment<'a> {
    pub text: &'a str,
    value: &'a str,
}

impl Assignment<'_> {
    pub fn values(&self) -> impl Iterator<Item = String> {
        normal(self.value).into_iter().chain(literals(self.value))
    }
}

/// Passes over a type and the sign in `: u64 = 30`, `": 30`, ` => 30`, or a macro's ` 30`.
fn value_after(rest: &str) -> Option<&str> {
    let rest = rest.strip_prefix(QUOTES).unwrap_or(rest).trim_start_matches(']');
    if let Some((between, value)) = rest.split_once('=')
        && !between.contains(['(', ')', ',', '!', '.', '"', '+', '-'])
        && between.matches('<').count() == between.matches('>').count()
    {
        return (!value.starts_with('=')).then(|| value.trim_start_matches('>'));
    }
    let is_literal = |it: &&str| it.trim_start().starts_with(|c: char| c.is_numeric() || c == '"');
    let after_colon = rest.trim_start().strip_prefix(':').filter(|it| !it.starts_with(':'));
    after_colon.or(rest.strip_prefix([' ', '\t']).filter(is_literal))
}

/// An expression ends at a comma or a semicolon, or at a bracket that it did not open.
fn expression_length(text: &str) -> usize {
    let (mut depth, mut quote) = (0, None);
    for (at, c) in text.char_indices() {
        match c {
            _ if quote.is_some() => drop(quote.take_if(|open| *open == c)),
            '"' | '\'' => quote = Some(c),
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' if depth > 0 => depth -= 1,
            ')' | ']' | '}' | ',' | ';' if depth == 0 => return at,
            _ => {}
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_assignment_is_read_in_each_syntax() {
        let has = |code, value: &str| {
            assignments(code, "LIMIT")
                .flat_map(|it| Vec::from_iter(it.values()))
                .any(|it| it == value)
        };
        for code in [
            "LIMIT = 30",
            "const LIMIT: u64 = 30;",
            "static LIMIT: Duration = Duration::from_secs(30);",
            "#define LIMIT 30",
            "{\"LIMIT\": 30.0, \"OTHER\": 5}",
            "LIMIT := 30",
            "connect(LIMIT=30, other=5)",
            "LIMIT: 30s",
        ] {
            assert!(has(code, "30") && !has(code, "5") && !has(code, "64"), "{code}");
        }
        for code in ["if LIMIT == 30", "if LIMIT >= 30", "f(LIMIT, x = 30)", "MY_LIMIT = 30"] {
            assert!(!has(code, "30"), "{code}");
        }
        assert!(has("LIMIT = 'eu-west'", "eu-west") && has("LIMIT = 30_000", "30000"));
    }
}
