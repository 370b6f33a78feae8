//! Turns text into the terms of the keyword index.
//!
//! Stored postings depend on every rule here, so a change needs a migration that indexes again.
//!
//! | term | from |
//! |---|---|
//! | `deploy` | a word, folded and stemmed; the parts of `camelCase` too |
//! | `=src/db/pool.rs` | a literal as written, then its path suffixes and segments |
//! | `备份` | each character and each pair, in scripts without spaces |
//! | `#backend` | a tag, whole |

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const MAX_TERM_BYTES: usize = 120;
const MAX_SUFFIXES: usize = 6;

static STOP_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "a about am an and are as at be been being but by can could d did do does \
    doing for from had has have having he her hers him his how i if in into is it its ll m me my \
    of on or our ours re s she should so t than that the their theirs them then there these they \
    this those to ve was we were what when where which who whom whose why will with would you \
    your yours"
        .split(' ')
        .collect()
});

#[derive(Debug, Default)]
pub struct Terms {
    pub frequencies: BTreeMap<String, i32>,
    /// Words only, so that a literal's many spellings do not make its note seem long.
    pub length: i32,
    /// The terms that name one thing exactly, such as a path, a ticket or an error code.
    pub identifiers: Vec<String>,
}

impl Terms {
    pub fn of(text: &str) -> Self {
        let mut terms = Self::default();
        terms.read(text);
        terms
    }

    /// A tag is found as a whole by the filter, and by its words in a search.
    pub fn of_note(content: &str, tags: &[String]) -> Self {
        let mut terms = Self::of(content);
        for tag in tags {
            terms.read(tag);
            terms.frequencies.insert(tag_term(tag), 1);
        }
        terms
    }

    fn read(&mut self, text: &str) {
        let text = without_accents(text);
        let stemmer = Stemmer::create(Algorithm::English);
        for token in text.split(|c| is_separator(c) || is_unspaced(c)) {
            let token =
                token.trim_end_matches(['.', ':', '-', '/', '=']).trim_start_matches([':', '=']);
            self.read_literal(token);
            // `ECONNRESET`, but not an abbreviation such as `HTTPS`.
            if token.len() > 5 && token.bytes().all(|byte| byte.is_ascii_uppercase()) {
                self.identifiers.push(bounded(stemmer.stem(&token.to_lowercase()).into()));
            }
            for word in token.split(|c: char| !is_letter(c)).filter(|word| !word.is_empty()) {
                self.read_word(word, &stemmer);
            }
        }
        for run in text.split(|c| !is_unspaced(c)) {
            let characters: Vec<char> = run.chars().collect();
            self.length += characters.len() as i32;
            for gram in characters.windows(1).chain(characters.windows(2)) {
                self.count(gram.iter().collect());
            }
        }
    }

    fn read_literal(&mut self, token: &str) {
        if !is_literal(token) {
            return;
        }
        let whole = token.to_lowercase().replace('\\', "/");
        let suffixes = whole.rmatch_indices('/').take(MAX_SUFFIXES).map(|(at, _)| &whole[at + 1..]);
        let segments = whole.split(['/', ':', '@', '=']);
        let mut spellings: Vec<&str> = suffixes.chain(segments).filter(|s| is_literal(s)).collect();
        // `src/db/pool.rs:42` names the same file as `src/db/pool.rs`.
        let parts = whole.split([':', '=']).filter(|part| is_literal(part) && *part != whole);
        spellings.extend(parts.clone());
        spellings.push(&whole);
        spellings.sort_unstable();
        spellings.dedup();
        for spelling in spellings {
            self.count(format!("={spelling}"));
        }
        let identifiers = parts.chain([&*whole]).filter(|literal| is_identifier(literal));
        self.identifiers.extend(identifiers.map(|literal| bounded(format!("={literal}"))));
    }

    fn read_word(&mut self, word: &str, stemmer: &Stemmer) {
        let parts = camel_case_parts(word);
        let whole = (parts.len() > 1).then_some(word);
        for part in parts.into_iter().chain(whole) {
            let part = bounded(part.to_lowercase());
            if !STOP_WORDS.contains(part.as_str()) {
                self.length += 1;
                self.count(stemmer.stem(&part).into_owned());
            }
        }
    }

    fn count(&mut self, term: String) {
        *self.frequencies.entry(bounded(term)).or_default() += 1;
    }
}

pub fn tag_term(tag: &str) -> String {
    format!("#{}", tag.to_lowercase())
}

/// Whether a literal is more than what prose is full of: amounts, years, dates and hyphens.
fn is_identifier(literal: &str) -> bool {
    let is_word = |part: &str| !part.is_empty() && part.chars().all(char::is_alphabetic);
    let number = ["st", "nd", "rd", "th", "s", "am", "pm"]
        .iter()
        .fold(literal, |rest, ending| rest.trim_end_matches(ending));
    if number.starts_with(|c: char| c.is_ascii_digit()) && !number.contains(char::is_alphabetic) {
        let is_code = number.parse().is_ok_and(|code: u64| {
            code > 1000 && !code.is_multiple_of(100) && !(1900..2100).contains(&code)
        });
        return is_code || number.matches('.').count() > 1;
    }
    let is_hyphenated = literal.contains('-') && literal.split('-').all(is_word);
    !is_hyphenated && !["e.g", "i.e", "a.m", "p.m", "and/or"].contains(&literal)
}

fn without_accents(text: &str) -> String {
    // Only the marks of Latin, Greek and Cyrillic: elsewhere a mark makes another letter.
    let plain: String =
        text.nfkd().filter(|c| !('\u{300}'..='\u{36f}').contains(c)).nfc().collect();
    plain.replace('ß', "ss")
}

fn bounded(mut term: String) -> String {
    term.truncate(term.floor_char_boundary(MAX_TERM_BYTES));
    term
}

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || is_combining_mark(c)
}

fn is_separator(c: char) -> bool {
    !is_letter(c) && !"-_./\\:@#+$%~=".contains(c)
}

/// Thai, Lao, kana, Han and Hangul: word boundaries are absent, or hide behind particles.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e01}'..='\u{eff}' | '\u{3041}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{323af}')
}

fn is_literal(token: &str) -> bool {
    let has_symbol_or_digit = token.contains(|c: char| !is_letter(c) || c.is_ascii_digit());
    token.len() > 1
        && token.contains(is_letter)
        && (has_symbol_or_digit || camel_case_parts(token).len() > 1)
}

fn camel_case_parts(word: &str) -> Vec<&str> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (previous, (at, c)) in word.chars().zip(word.char_indices().skip(1)) {
        if previous.is_lowercase() && c.is_uppercase() {
            parts.push(&word[start..at]);
            start = at;
        }
    }
    parts.push(&word[start..]);
    parts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn check(text: &str, expected: &str) {
        let terms: Vec<_> = Terms::of(text).frequencies.into_keys().collect();
        assert_eq!(terms.join(" "), expected, "{text}");
    }

    #[test]
    fn words_lose_their_case_accents_and_endings() {
        check("The Déploys were FAILING at the Straße.", "deploy fail strass");
        check("' % a & ( \\", "");
    }

    #[test]
    fn literals_are_kept_whole_beside_their_words() {
        check("C++, C# (and C)", "=c# =c++ c");
        check("`rm -rf`", "=-rf rf rm");
        check("ERR_CONN_RESET.", "=err_conn_reset conn err reset");
        check("src/db/pool.rs", "=db/pool.rs =pool.rs =src/db/pool.rs db pool rs src");
        check("getUser()", "=getuser get getus user");
    }

    #[test]
    fn scripts_without_spaces_are_cut_into_characters_and_pairs() {
        check("先备份db", "db 份 先 先备 备 备份");
    }

    #[test]
    fn identifiers_are_told_from_prose() {
        let named = Terms::of("PROJ-1234 -rf C++ ECONNRESET 1045 10.0.0.7 getUser").identifiers;
        assert_eq!(named.join(" "), "=proj-1234 =-rf =c++ econnreset =1045 =10.0.0.7 =getuser");
        assert_eq!(
            Terms::of("well-known HTTPS, e.g. 5000 on 8th May 2026-03-01 or in 2026").identifiers,
            [""; 0]
        );
    }

    proptest! {
        #[test]
        fn any_text_gives_bounded_terms_that_are_not_reserved(text in "\\PC{0,300}") {
            for term in Terms::of(&text).frequencies.keys() {
                prop_assert!((1..=MAX_TERM_BYTES).contains(&term.len()) && !term.starts_with('#'));
            }
        }
    }
}
