//! Mentions of several words: a parameter of a function, a task, a pinned version and a line of code.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::MAX_MENTION_BYTES;
use crate::words;

const NAME: &str = "[A-Za-z_][A-Za-z0-9_]*";
const PARAMETER: &str = "(?:keyword )?(?:argument|parameter|kwarg|param|arg)";
/// A shorter quotation would be found in code that the note does not mean.
const MIN_QUOTE_BYTES: usize = 12;

fn pattern(source: &str) -> Regex {
    Regex::new(&source.replace(r"\b", r"(?-u:\b)")).expect("a valid pattern")
}

/// The words that a sentence gives an owner, by their offsets, each spelt with that owner. A
/// parameter whose function is not named has none, as in `(app=)`.
pub fn members(text: &str) -> HashMap<usize, String> {
    static PHRASES: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        let (owner, word) = (format!("(?<owner>{NAME})"), format!("(?<word>{NAME})"));
        let member = "attribute|method|field|property|member";
        [
            format!(r"`{word}(?:=`|` {PARAMETER}\b)"),
            format!(r"\b{owner}(?:\(\))?`?['’]s `?{word}(?:=`?|(?:\(\))?`? (?:{PARAMETER}|(?<member>{member}))\b)"),
            format!(r"\b{word}=?`? {PARAMETER} (?:of|to|on|in) (?:the )?`?(?:{NAME}\.)*{owner}"),
            format!(r"\b{owner}\((?:[^()=:\n]*, *)?{word}(?: ?=[^=]|=|:[^:])"),
        ]
        .map(|source| pattern(&source))
    });
    let spelt = |found: Captures| {
        let (word, owner) = (found.name("word")?, found.name("owner").map(|it| it.as_str()));
        let name = match found.name("member") {
            Some(_) => format!("{}.{}", owner?, word.as_str()),
            None => format!("{}({}=)", owner.unwrap_or_default(), word.as_str()),
        };
        Some((word.start(), name)).filter(|(_, name)| name.len() <= MAX_MENTION_BYTES)
    };
    if !["=", "(", "'s ", "’s ", " arg", " kwarg", " param"].iter().any(|sign| text.contains(sign))
    {
        return HashMap::new();
    }
    // A later phrase says more, and replaces an earlier one.
    PHRASES.iter().flat_map(|phrase| phrase.captures_iter(text)).filter_map(spelt).collect()
}

/// Each as its runner and its name, such as `make lint`.
pub fn tasks(text: &str) -> impl Iterator<Item = String> {
    static TASK: LazyLock<Regex> = LazyLock::new(|| {
        let runner = "make|just|(?:npm|pnpm|yarn|bun|composer)(?: run(?:-script)?)?";
        let options = "(?: -C [A-Za-z0-9_./-]+| -[A-Za-z0-9=-]+| [A-Z_]+=[A-Za-z0-9_.-]*)*";
        pattern(&format!(r"\b({runner}){options} ([A-Za-z0-9_][A-Za-z0-9_:./-]{{0,99}})"))
    });
    let task = |found: Captures| {
        let (runner, name) = (&found[1], found[2].trim_end_matches(['.', ':']));
        let before = text[..found.get_match().start()].trim_end_matches(' ');
        let last_word = before.rsplit([' ', '\n']).next().unwrap_or_default().to_lowercase();
        // `make` and `just` are also English words, so those have to look like a command.
        let is_a_command = !["make", "just"].contains(&runner)
            || name.contains(['-', '_', ':'])
            || before.ends_with(['`', ':'])
            || ["", "$", "&&", "run", "runs", "running", "with", "use"].contains(&&*last_word);
        if is_a_command { Some(format!("{runner} {name}")) } else { None }
    };
    let has_a_runner = ["make ", "just ", "npm ", "yarn ", "bun ", "composer "];
    let has_a_runner = has_a_runner.iter().any(|runner| text.contains(runner));
    has_a_runner.then(|| TASK.captures_iter(text)).into_iter().flatten().filter_map(task)
}

/// Each package with its version, as in `twine==5.1.0`, `react@18` or "Node 20.11".
pub fn pins(text: &str) -> impl Iterator<Item = (String, String)> {
    static PIN: LazyLock<Regex> = LazyLock::new(|| {
        let package = r"(@?[A-Za-z][A-Za-z0-9_./-]{0,99})(?:\[[a-z0-9,-]+\])?";
        let with_a_sign = r#" ?(?:===?|~=|>=|@) ?[v^~]?([0-9]+(?:\.[0-9A-Za-z]+)*)"#;
        let between = r#"(?:["`]?[:=]? ?=? ?["`]?|`? (?:is )?(?:pinned )?(?:to|at|version) `?)"#;
        let dotted = format!(r#"\b{between}[v^~]?([0-9]+(?:\.[0-9][0-9A-Za-z]*)+)"#);
        pattern(&format!("{package}(?:{with_a_sign}|{dotted})"))
    });
    let pin = |found: Captures| {
        let (package, version) = (&found[1], found.get(2).or(found.get(3))?.as_str());
        let is_a_name = package.ends_with(|c: char| c.is_ascii_alphanumeric()) && package.len() > 1;
        if is_a_name && package != "version" {
            Some((package.into(), version.into()))
        } else {
            None
        }
    };
    let has_a_digit = text.contains(|c: char| c.is_ascii_digit());
    has_a_digit.then(|| PIN.captures_iter(text)).into_iter().flatten().filter_map(pin)
}

/// The code spans, and the lines of fenced blocks, that are more than a name or a command.
pub fn quotes(text: &str) -> impl Iterator<Item = &str> {
    let mut is_fenced = false;
    let of_a_line = move |line| {
        let line: &str = str::trim(line);
        if line.starts_with("```") || line.starts_with("~~~") {
            is_fenced = !is_fenced;
            return Vec::new();
        }
        if is_fenced { vec![line] } else { line.split('`').skip(1).step_by(2).collect() }
    };
    text.lines().flat_map(of_a_line).filter(|quote| {
        (MIN_QUOTE_BYTES..=MAX_MENTION_BYTES).contains(&quote.len())
            && (quote.contains(['(', '=', '[', '<', '>']) || quote.contains(": "))
            && (!quote.ends_with("()") || quote.contains(' '))
            && words::all(quote).filter(|word| words::is_identifier(word)).count() >= 2
    })
}
