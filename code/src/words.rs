//! Identifiers, as all the languages spell them.

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub fn all(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_word(c)).filter(|word| !word.is_empty())
}

/// The offset of each place at which `word` stands whole.
pub fn places<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> {
    text.match_indices(word).map(|(at, _)| at).filter(|&at| {
        !text[..at].ends_with(is_in_word) && !text[at + word.len()..].starts_with(is_in_word)
    })
}

pub fn is_identifier(text: &str) -> bool {
    text.chars().all(is_in_word) && text.starts_with(|c: char| is_in_word(c) && !c.is_numeric())
}

/// True for a name of several words, such as `retry_count` or `RetryBudget`.
pub fn is_compound(name: &str) -> bool {
    let has_hump = name
        .as_bytes()
        .windows(2)
        .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let follows_acronym = name.as_bytes().windows(4).any(|four| {
        four[1].is_ascii_uppercase()
            && !four[0].is_ascii_lowercase()
            && four[0] != b'_'
            && four[2..].iter().all(u8::is_ascii_lowercase)
    });
    has_hump || follows_acronym || name.contains('_')
}

/// True for a compound name that prose has no use for. `PostgreSQL` is compound, but not this.
pub fn is_only_code(name: &str) -> bool {
    let is_camel_case = name.bytes().take(2).all(|it| it.is_ascii_lowercase())
        && name.ends_with(|c: char| !c.is_ascii_uppercase());
    name.trim_matches('_').contains('_') || is_camel_case && is_compound(name)
}

/// The owner and the last part of a name such as `Context.invoke`, `Walk::new`, `User#save` or
/// `Client(app=)`.
pub fn split(name: &str) -> (Option<&str>, &str) {
    let mut parts =
        name.trim_end_matches("=)").rsplit(['.', ':', '#', '(']).filter(|part| !part.is_empty());
    let last = parts.next().unwrap_or_default();
    (parts.next(), last)
}

/// True for a name that is spelt as a parameter is, like `Client(app=)`.
pub fn is_parameter(name: &str) -> bool {
    name.ends_with("=)")
}

/// Code without its layout: its words and signs, each between spaces. Quotation marks, commas and
/// semicolons are left out, since formatters change them.
pub fn without_layout(code: &str) -> String {
    let mut tokens = String::from(" ");
    for c in code.chars() {
        if is_in_word(c) {
            tokens.push(c);
            continue;
        }
        if !tokens.ends_with(' ') {
            tokens.push(' ');
        }
        if !c.is_whitespace() && !"\"',;\\".contains(c) {
            tokens.extend([c, ' ']);
        }
    }
    if !tokens.ends_with(' ') {
        tokens.push(' ');
    }
    tokens
}
