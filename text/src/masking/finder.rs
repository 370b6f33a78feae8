//! Runs the rules over a text, and compiles only the patterns that may match it.

use std::sync::OnceLock;

use regex::{Captures, Regex, RegexBuilder};

use super::judgement::{self, Context};
use super::names::{self, Class};
use super::rule::{Finder, Text};
use super::rules::RULES;
use super::{Span, values};

/// No vendor's token is shorter.
const MIN_TOKEN_BYTES: usize = 12;

/// Every rule's spans, each with the number of its rule.
pub fn find_all(all: &str) -> Vec<(Span, usize)> {
    let lower_case = all.to_ascii_lowercase();
    let long_words: String =
        all.split_ascii_whitespace().filter(|word| word.len() >= MIN_TOKEN_BYTES).collect();
    let (text, mut found) = (Text { all, names: names::find(all, &lower_case) }, Vec::new());
    for (number, rule) in RULES.iter().enumerate() {
        let searched = match rule.finder {
            Finder::Token(..) => &long_words,
            Finder::Lead(pattern, _) if text.names.is_empty() && pattern.contains("<name>") => {
                continue;
            }
            _ => &lower_case,
        };
        if rule.hints.is_empty() || rule.hints.iter().any(|hint| searched.contains(hint)) {
            found.extend(run(number, &text).into_iter().map(|span| (span, number)));
        }
    }
    found
}

fn run(number: usize, text: &Text) -> Vec<Span> {
    match RULES[number].finder {
        Finder::Token(pattern, is_secret) | Finder::Place(pattern, is_secret) => {
            let secrets = compiled(number, pattern)
                .captures_iter(text.all)
                .map(|captures| captures.name("secret").unwrap_or(captures.get_match()));
            secrets.filter(|secret| is_secret(secret.as_str())).map(|it| it.range()).collect()
        }
        Finder::Lead(pattern, context) => {
            let mut spans: Vec<Span> = Vec::new();
            for captures in compiled(number, pattern).captures_iter(text.all) {
                if spans.last().is_none_or(|last| last.end < captures.get_match().end()) {
                    spans.extend(led_value(text.all, &captures, context));
                }
            }
            spans
        }
        Finder::Scan(scan) => scan(text),
    }
}

fn led_value(text: &str, captures: &Captures, context: Context) -> Option<Span> {
    let class = match captures.name("name") {
        Some(name) => names::classify(name.as_str())?,
        None => Class::Password,
    };
    let start = captures.name("value").map_or(captures.get_match().end(), |value| value.start());
    judgement::secret(text, values::read(text, start), class, context)
}

pub fn compiled(number: usize, pattern: &str) -> &'static Regex {
    static COMPILED: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    let compile = || RegexBuilder::new(pattern).unicode(false).build().expect("a valid rule");
    COMPILED[number].get_or_init(compile)
}
