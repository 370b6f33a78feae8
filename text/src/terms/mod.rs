//! Turns text into the terms of the keyword index.
//!
//! Stored postings depend on every rule here, so a change needs a migration that indexes again.
//!
//! | term | from |
//! |---|---|
//! | `deploy` | a word, folded and stemmed; the parts of `camelCase` too |
//! | `=src/db/pool.rs` | a literal, and its [parts](literals::spellings) |
//! | `=?.` | an [operator](operators) |
//! | `备份` | each character and each pair, in scripts without spaces |
//! | `#backend` | a tag, whole |
//! | `@src/Pool.rs`, `$openPool` | a path or a name that a note mentions, which no search asks for |

mod literals;
mod operators;

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use agent_memory_api::code::Claim;
use agent_memory_code::mentions;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

pub use self::literals::is_distinctive;

const MAX_TERM_BYTES: usize = 120;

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

    /// Adds the words of the tasks in a note's `when`. Those name no identifier on the note's behalf.
    pub fn add_words_of(&mut self, text: &str) {
        let Self { frequencies, length, .. } = Self::of(text);
        for (term, count) in frequencies.into_iter().filter(|(term, _)| !term.starts_with('=')) {
            *self.frequencies.entry(term).or_default() += count;
        }
        self.length += length;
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
        for operator in operators::find(&text) {
            let term = format!("={}", operator.text);
            self.identifiers.extend(operator.stands_alone.then(|| term.clone()));
            self.count(term);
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
        if !literals::is_literal(token) {
            return;
        }
        let literal = literals::normal(token);
        for spelling in literals::spellings(&literal) {
            self.count(format!("={spelling}"));
        }
        let names = literals::names(&literal).map(str::to_lowercase);
        let identifiers = names.filter(|name| literals::is_identifier(name));
        self.identifiers.extend(identifiers.map(|name| bounded(format!("={name}"))));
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

pub fn path_term(path: &str) -> String {
    format!("@{path}")
}

pub fn name_term(word: &str) -> String {
    format!("${word}")
}

/// The terms by which a file or a change of the code leads to a note.
pub fn claim_terms(claim: &Claim) -> impl Iterator<Item = String> {
    let words = claim.names.iter().flat_map(|name| mentions::words_of(name));
    claim.files.iter().chain(&claim.paths).map(|path| path_term(path)).chain(words.map(name_term))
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

/// `HTTPRetryBudget` has three parts and `S3Client` two, but `URLs` and `IPv6` have one.
fn camel_case_parts(word: &str) -> Vec<&str> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (previous, (at, c)) in word.chars().zip(word.char_indices().skip(1)) {
        let starts_word =
            || word[at..].chars().skip(1).take(2).filter(|c| c.is_lowercase()).count() == 2;
        if c.is_uppercase() && (previous.is_lowercase() || starts_word()) {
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
    fn what_is_asked_for_is_found_inside_a_longer_name() {
        for (note, query) in [
            ("call click.testing.CliRunner.invoke()", "CliRunner"),
            ("call click.testing.CliRunner.invoke()", "CliRunner.invoke"),
            ("call click.testing.CliRunner.invoke()", "click.testing"),
            ("see crate::store::Pool::try_open", "Pool::try_open"),
            ("see crate::store::Pool::try_open", "try_open"),
            ("User#full_name is slow", "User.full_name"),
            ("at src/db/pool.rs:42", "db/pool.rs"),
            ("fixed in v2.4.1.", "2.4.1"),
            ("fixed in 2.4.1", "V2.4.1"),
            ("app-2.4.1.tar.gz", "2.4.1"),
            ("pin urllib3==2.4.1-rc1", "2.4.1"),
            ("HTTPRetryBudget", "retry budget"),
            ("S3Client and IOError", "client io error"),
            ("write user?.name", "?."),
            ("prefer `??` here", "why ???"),
            ("the `?` operator", "?"),
        ] {
            let (note_terms, asked) = (Terms::of(note).frequencies, Terms::of(query));
            let has = |term: &String| note_terms.contains_key(term);
            let is_found = match asked.identifiers.is_empty() {
                true => asked.frequencies.keys().all(has),
                false => asked.identifiers.iter().any(has),
            };
            assert!(is_found && !asked.frequencies.is_empty(), "{query} in {note}: {note_terms:?}");
        }
        check("v2.1.4", "1 4 =2.1 =2.1.4 v2");
        check("URLs over IPv6", "=ipv6 ipv6 over url");
    }

    #[test]
    fn punctuation_is_no_operator() {
        check("What?? No... really?!", "no realli");
        check("a ?? b", "=?? b");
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

    #[test]
    fn what_every_project_has_is_not_distinctive() {
        let distinctive = |text| Terms::of(text).identifiers.iter().any(|it| is_distinctive(it));
        assert!(
            ["PROJ-1234", "ECONNRESET", "CliRunner", "db/pool.rs", "app.retry_cap"]
                .into_iter()
                .all(distinctive)
        );
        assert!(!distinctive(
            "URGENT README package.json src/main.rs GitHub v2.4.1 --verbose ?. C++"
        ));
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
