//! Runs the rules over a text, and compiles only the patterns that may match it.

use std::sync::OnceLock;

use regex::{Captures, Regex, RegexBuilder};

use super::judgement::{self, Context};
use super::names::{self, Class, Name};
use super::rules::RULES;
use super::{Span, values};

pub struct Rule {
    /// What the mark calls the secret.
    pub kind: &'static str,
    /// The rule runs only on a text that has one of these, or on any text if there are none. Most
    /// processes therefore never pay for compiling a pattern. Hints are compared with the text in
    /// lower case, except for a [`Finder::Token`].
    pub hints: &'static [&'static str],
    pub finder: Finder,
}

pub enum Finder {
    /// A pattern that matches a long word. The function tells a secret from a look-alike.
    Token(&'static str, fn(&str) -> bool),
    /// A pattern whose group `secret` is masked if the function agrees.
    Place(&'static str, fn(&str) -> bool),
    /// A pattern that ends where a value starts, unless a group `value` says where that is. A group
    /// `name` gives the value's class. Without one, the value is a password.
    Lead(&'static str, Context),
    /// A function, for a format that no pattern describes.
    Scan(fn(&Text) -> Vec<Span>),
}

/// A text, with the names in it that suggest a secret.
pub struct Text<'a> {
    pub all: &'a str,
    pub names: Vec<Name>,
}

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
