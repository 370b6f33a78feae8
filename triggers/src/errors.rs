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
    /// The longest word that is not common. A line without it cannot match.
    key: String,
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        if message::lines(text).count() > 1 {
            return Err(Refusal("has several lines; give the one line that names the error"));
        }
        let mut tokens = Vec::new();
        for (place, part) in text.split("[masked:").enumerate() {
            // The server has put a mark in the place of a secret.
            let part = if place == 0 { part } else { part.split_once(']').map_or("", |it| it.1) };
            for literal in part.split_whitespace() {
                match literal.trim_matches(|c: char| c != '*' && !c.is_alphanumeric()) {
                    // What a star touches is part of a longer word.
                    inner if inner.contains('*') => tokens.extend(around_stars(literal)),
                    _ => tokens.extend(message::tokens(literal)),
                }
            }
            tokens.push(Token::Value);
        }
        // A tool's margin, such as the `E` of pytest, is not part of the error.
        if tokens[0].word().is_some_and(|word| word.len() == 1) {
            tokens.remove(0);
        }
        let own = tokens.iter().filter_map(Token::word).filter(|it| !is_listed(COMMON_WORDS, it));
        let key = own.filter(|word| word.len() > 1).max_by_key(|word| word.len()).ok_or(Refusal(
            "would match nearly any failure, since numbers and paths may differ; give more of the line",
        ))?;
        Ok(Self { key: key.into(), runs: message::runs(&tokens) })
    }
}

/// The tokens of a text without spaces, in which each word that has a star is a value.
fn around_stars(text: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    for word in text.split(|c: char| !c.is_alphanumeric() && !"*/\\".contains(c)) {
        match word.contains('*') {
            true => tokens.push(Token::Value),
            false => tokens.extend(message::tokens(word)),
        }
    }
    tokens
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
            ("Mon Mar 3 10:00:01 lease expired after 30s", "Fri Jul 9 08:11:59 lease expired after 2m"),
            ("cannot open /tmp/a/b.db: locked", r"cannot open C:\Users\me\c.db: locked"),
            ("app.py:12: unused variable", "lib/other.py:7: unused variable"),
            ("worker3 lost its lease", "worker12 lost its lease"),
            ("E   KeyError: 'tenant'", "\u{1b}[1;31mKeyError\u{1b}[0m: \"tenant\""),
            ("relation \"*\" does not exist", "ERROR: relation \"order items\" does not exist"),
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
        for pattern in ["*", "Error: *", "exit code 1", "/a/b 404", "Traceback (most recent call last):"] {
            assert!(Pattern::parse(pattern).unwrap_err().to_string().contains("any failure"));
        }
        assert!(Pattern::parse("one\ntwo").unwrap_err().to_string().contains("several lines"));
    }
}
