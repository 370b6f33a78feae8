//! A pattern in `errors`: a line as it was printed, in which values may differ and `*` stands for
//! anything.

use std::collections::{HashMap, HashSet};

use crate::Refusal;
use crate::message::{self, Token, has_in_order, is_listed};

/// Nearly every failure has some of these, so a pattern needs another word.
const COMMON_WORDS: &str = "a an at call code command err error errors exception exit exited fail \
    failed failure fatal file in is last line most no not on recent status test tests the to \
    traceback warn warning was with";

#[derive(Debug)]
pub struct Pattern {
    runs: Vec<String>,
    /// The longest whole word that is not common, or an empty one. A line without it cannot match.
    key: String,
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        if message::lines(text).count() > 1 {
            return Err(Refusal("has several lines; give the one line that names the error"));
        }
        let text = with_stars_for_the_unknown(text);
        let (mut runs, mut words) = (Vec::new(), Vec::new());
        let parts = Vec::from_iter(text.split('*'));
        for (place, part) in parts.iter().enumerate() {
            let mut tokens = message::tokens(part);
            // A short message needs its label. The `E` of pytest is only a margin.
            let message = message::without_labels(&tokens);
            let is_long = message.iter().filter_map(Token::word).count() >= 3 || parts.len() > 1;
            if place == 0 && (is_long || tokens.first().and_then(Token::word) == Some("e")) {
                tokens = message.into();
            }
            // A word that a star touches may be part of a longer one.
            let is_in_a_word = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
            let is_word = |token: Option<&Token>| token.is_some_and(|it| it.word().is_some());
            let is_open_at_the_start =
                place > 0 && part.starts_with(is_in_a_word) && is_word(tokens.first());
            let is_open_at_the_end =
                place + 1 < parts.len() && part.ends_with(is_in_a_word) && is_word(tokens.last());
            let mut own = message::runs(&tokens);
            if is_open_at_the_start {
                own[0].remove(0);
            }
            if let Some(last) = own.last_mut().filter(|_| is_open_at_the_end) {
                last.pop();
            }
            runs.extend(own);
            words.extend(tokens.iter().filter_map(Token::word).map(String::from));
        }
        words.retain(|word| word.len() > 1 && !is_listed(COMMON_WORDS, word));
        if words.is_empty() {
            return Err(Refusal(
                "would match nearly any failure, since numbers and paths may differ; give more of the line",
            ));
        }
        words.retain(|word| runs.iter().any(|run| run.contains(&format!(" {word} "))));
        Ok(Self { key: words.into_iter().max_by_key(String::len).unwrap_or_default(), runs })
    }
}

/// Puts a star in the place of each secret that the server has masked, and of each path that has one.
fn with_stars_for_the_unknown(text: &str) -> String {
    let mut parts = text.split("[masked:");
    let first = parts.next().unwrap_or_default().to_owned();
    let text =
        parts.fold(first, |text, part| text + " * " + part.split_once(']').map_or("", |it| it.1));
    let is_a_path =
        |word: &str| word.contains('*') && word.contains(['/', '\\']) && !word.contains('@');
    let words = text.split_inclusive([' ', ':']);
    words.map(|word| if is_a_path(word) { " * " } else { word }).collect()
}

/// The places of those patterns that match a line of the output, the longest pattern first.
pub fn matching(patterns: &[&str], output: &str) -> Vec<usize> {
    let mut by_key: HashMap<String, Vec<(usize, Vec<String>)>> = HashMap::new();
    for (place, text) in patterns.iter().enumerate() {
        if let Ok(Pattern { runs, key }) = Pattern::parse(text) {
            by_key.entry(key).or_default().push((place, runs));
        }
    }
    let mut found = Vec::new();
    for line in message::lines(output).take_while(|_| !patterns.is_empty()) {
        let (wording, mut tried) = (message::wording(line), HashSet::new());
        for word in wording.split(' ') {
            if let Some(open) = by_key.get_mut(word).filter(|_| tried.insert(word)) {
                found.extend(open.extract_if(.., |(_, runs)| has_in_order(&wording, runs)));
            }
        }
    }
    let length = |runs: &[String]| runs.iter().map(String::len).sum::<usize>();
    found.sort_by_key(|(place, runs)| (std::cmp::Reverse(length(runs)), *place));
    found.into_iter().map(|(place, _)| place).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_match(pattern: &str, line: &str) -> bool {
        matching(&[pattern], &format!("Building\r\n{line}\nDone")) == [0]
    }

    #[test]
    fn values_may_differ() {
        for (pattern, line) in [
            ("connect ECONNREFUSED 127.0.0.1:5432", "Error: connect ECONNREFUSED ::1:6543"),
            ("Could not resolve host: a.example.com", "curl: Could not resolve host: b.test.org"),
            ("bad object a1b2c3d", "fatal: bad object deadbeef"),
            ("pod web-7d9f8c6b5-xkqzp evicted", "pod web-55c7b9d4f8-lmnwq evicted"),
            (
                "Mon Mar 3 10:00:01 lease expired after 30s",
                "Fri Jul 9 08:11:59 lease expired after 2m",
            ),
            ("cannot open /tmp/a/b.db: locked", r"cannot open C:\Users\me\c.db: locked"),
            ("app.py:12: unused variable", "lib/other.py:7: unused variable"),
            ("worker3 lost its lease", "worker12 lost its lease"),
            ("E   KeyError: 'tenant'", "\u{1b}[1;31mKeyError\u{1b}[0m: \"tenant\""),
            ("relation \"*\" does not exist", "ERROR: relation \"order items\" does not exist"),
            ("*Network is unreachable*", "OSError: [Errno 101] Network is unreachable"),
            ("*ECONNRESET*", "read ECONNRESET"),
            ("cannot parse src/*.py today", "cannot parse src/a.py today"),
            ("FAILED a/b.py::test_date*", "FAILED tests/b.py::test_dates - assert"),
            (
                "ERROR:  relation \"a\" does not exist",
                "UndefinedTable: relation \"a\" does not exist",
            ),
            ("OperationalError: too many", "django.db.utils.OperationalError: too many"),
            ("table tmp_* is locked", "table tmp_orders is locked"),
            ("Unknown*Error raised by hook", "UnknownHostError raised by hook"),
            ("bad token [masked:github-token] given", "bad token ghp_abc given"),
        ] {
            assert!(is_match(pattern, line), "{pattern} on {line}");
        }
    }

    #[test]
    fn other_words_count() {
        for (pattern, line) in [
            ("No module named 'yaml'", "No module named 'numpy', which yaml needs"),
            ("No module named 'yaml'", "No module named 'yamllint'"),
            ("No module named 'psycopg2'", "No module named 'numpy'"),
            ("No module named 'h2'", "No module named 'h11'"),
            ("Cannot find module '@acme/ui'", "Cannot find module '@acme/db'"),
            ("error[E0502]: *", "error[E0499]: cannot borrow"),
            ("Unknown*Error raised by hook", "ValueError raised by hook"),
            ("No module named 'yaml'", "No module named 'yaml_include'"),
            ("Cannot find module 'socket.io'", "Cannot find module 'express'"),
            ("Cannot find module 'react-dom/client'", "Cannot find module 'express'"),
            ("no entry for github.com/lib/pq", "no entry for golang.org/x/text"),
            ("ORA-00942", "ORA-01017: invalid username"),
            ("lease expired", "lease\nexpired"),
            ("deadlock detected", "detected deadlock"),
        ] {
            assert!(!is_match(pattern, line), "{pattern} on {line}");
        }
    }

    #[test]
    fn the_most_exact_pattern_comes_first() {
        let patterns = ["No module named *", "unrelated words", "No module named 'yaml'"];
        assert_eq!(matching(&patterns, "No module named 'yaml'"), [2, 0]);
    }

    #[test]
    fn a_pattern_that_any_failure_has_is_refused() {
        for pattern in
            ["*", "Error: *", "exit code 1", "/a/b 404", "Traceback (most recent call last):"]
        {
            assert!(Pattern::parse(pattern).unwrap_err().to_string().contains("any failure"));
        }
        assert!(Pattern::parse("one\ntwo").unwrap_err().to_string().contains("several lines"));
    }
}
