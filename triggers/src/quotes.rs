//! Finds the notes that quote an error of a failed command, though they have no `errors`.
//!
//! Nobody has said which part of such a note is the error. So the test runs the other way: a whole
//! sentence of the output has to be in the note, and has to read like a complaint.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::launchers::file_name;
use crate::message::{self, Token, has_in_order, is_listed};

/// A complaint has one of these words, or a word that ends in `error` or `exception`.
const COMPLAINTS: &str = "abort aborted already ambiguous bad broken busy cannot conflict corrupt \
    crashed denied deprecated err exceeded expired fail failed failure fatal fault forbidden illegal \
    incompatible invalid killed locked malformed mismatch missing must no not panic panicked pending \
    refused rejected required t timed timeout too unable unauthorized unavailable undefined \
    unexpected unhandled unknown unmet unreachable unrecognized unresolved unsupported usage warning";
/// Messages of the operating system that have none of those words.
const SYSTEM_ERRORS: [&str; 4] =
    ["is a directory", "out of memory", "read-only file system", "reset by peer"];
/// These are in the complaints of every program, so they do not tell one from another.
const COMMON_WORDS: &str = "a an and at be been build by code command could did directory does due \
    e err error errors exist exit exited fail failed failure fatal file for found has have in is \
    it line mean no not of on or see some status such t test tests the this to warning was with you";
/// The word after one of these names what was asked for, as in `unknown command 'biuld'`.
const REQUESTS: &str = "command subcommand operation task option flag choice";
/// A sentence needs this many words besides its values.
const MIN_WORDS: usize = 3;
/// Of a long output, only the start and the end are read, and their first and last complaints tried.
const BYTES_OF_EACH_END: usize = 64 << 10;
const MAX_COMPLAINTS: usize = 40;

/// False for a text that can match no output.
pub fn may_quote_an_error(text: &str) -> bool {
    text.split(|c: char| !c.is_alphabetic()).any(|word| is_complaint(&word.to_lowercase()))
        || has_a_system_error(text)
}

/// One way in which a note may have a sentence of the output.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Complaint {
    runs: Vec<String>,
    /// True if it says so little that the note also has to name the program.
    is_vague: bool,
}

/// The places of the notes that quote a complaint in the output, the one that quotes most first.
pub fn matching(notes: &[&str], command: &str, output: &str) -> Vec<usize> {
    let complaints = complaints(command, output);
    if complaints.is_empty() {
        return Vec::new();
    }
    let program = command.split_whitespace().find(|word| *word != "sudo").unwrap_or_default();
    // `apt-get` is of the same family as `apt`.
    let program = file_name(program);
    let names = [program, program.split('-').next().unwrap_or_default()].map(message::wording);
    let mut found = Vec::new();
    for (place, note) in notes.iter().enumerate() {
        let lines = Vec::from_iter(message::lines(note).map(message::wording));
        let names_the_program =
            names.iter().any(|name| name != " " && lines.iter().any(|line| line.contains(name)));
        let is_quoted = |Complaint { runs, is_vague }: &&Complaint| {
            (names_the_program || !is_vague) && lines.iter().any(|line| has_in_order(line, runs))
        };
        let runs = complaints.iter().filter(is_quoted).flat_map(|complaint| &complaint.runs);
        match runs.map(String::len).sum::<usize>() {
            0 => {}
            quoted => found.push((Reverse((names_the_program, quoted)), place)),
        }
    }
    found.sort_unstable();
    found.into_iter().map(|(_, place)| place).collect()
}

/// Each sentence that reads like a complaint, as it stands and without the arguments that it
/// repeats, since those differ from one run to the next.
fn complaints(command: &str, output: &str) -> Vec<Complaint> {
    let arguments = command.split_once(' ').map_or("", |(_, arguments)| arguments);
    let arguments = message::wording(&arguments.replace('/', " "));
    let arguments: HashSet<_> = arguments.split(' ').collect();
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let (start, rest) = output.split_at(output.floor_char_boundary(BYTES_OF_EACH_END));
    let end = &rest[rest.ceil_char_boundary(rest.len().saturating_sub(BYTES_OF_EACH_END))..];
    let ends = [start, end].concat();
    for sentence in message::lines(&ends).flat_map(|line| line.split(". ")).flat_map(with_its_cause)
    {
        let tokens = message::tokens(sentence);
        if !tokens.iter().filter_map(Token::word).any(is_complaint) && !has_a_system_error(sentence)
        {
            continue;
        }
        let mut general = tokens.clone();
        for (place, token) in tokens.iter().enumerate() {
            let Some(word) = token.word().filter(|word| !is_complaint(word)) else { continue };
            let before = tokens[..place].last().and_then(Token::word).unwrap_or_default();
            if arguments.contains(word)
                || is_listed(REQUESTS, before) && !is_listed(COMMON_WORDS, word)
            {
                general[place] = Token::Value;
            }
        }
        let readings = [tokens, general].into_iter().filter_map(|tokens| Complaint::of(&tokens));
        found.extend(readings.filter(|complaint| seen.insert(complaint.clone())));
    }
    if found.len() > 2 * MAX_COMPLAINTS {
        found.drain(MAX_COMPLAINTS..found.len() - MAX_COMPLAINTS);
    }
    found
}

/// A program often puts its own words before another's complaint, and a note may quote only that.
fn with_its_cause(sentence: &str) -> impl Iterator<Item = &str> {
    const LEAST_WORDS: usize = 5;
    let cause = sentence.rsplit_once(": ").map(|(_, cause)| cause);
    [sentence].into_iter().chain(cause.filter(|it| it.split_whitespace().count() >= LEAST_WORDS))
}

impl Complaint {
    fn of(tokens: &[Token]) -> Option<Self> {
        let tokens = message::without_labels(tokens);
        let words = Vec::from_iter(tokens.iter().filter_map(Token::word));
        let has_its_own_word = words.iter().any(|word| !is_listed(COMMON_WORDS, word));
        let (has_a_value, begins_with_one) =
            (words.len() < tokens.len(), *tokens.first()? == Token::Value);
        let is_vague = match words.len() {
            MIN_WORDS.. if has_its_own_word => false,
            // Such as `the file X does not exist`, and `invalid operation X`.
            MIN_WORDS.. if has_a_value && !words.contains(&"exit") => true,
            2 if has_its_own_word && !begins_with_one => true,
            _ => return None,
        };
        Some(Self { runs: message::runs(tokens), is_vague })
    }
}

fn has_a_system_error(text: &str) -> bool {
    let text = text.to_lowercase();
    SYSTEM_ERRORS.iter().any(|error| text.contains(error))
}

fn is_complaint(word: &str) -> bool {
    word.ends_with("error")
        || word.ends_with("exception")
        || word.split('_').any(|it| is_listed(COMPLAINTS, it))
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTES: [&str; 3] = [
        "If `git switch -c a` says \"A branch named 'a' already exists\", fetch with --prune.",
        "Traceback (most recent call last):\n  File \"x.py\", line 1, in <module>\n\
         ModuleNotFoundError: No module named 'yaml'\nInstall the docs extra.",
        "The build failed with: No such file or directory. Run `from app import db` first.",
    ];

    #[test]
    fn a_note_that_quotes_the_complaint_matches_whatever_the_argument_was() {
        let output = "fatal: A branch named 'hotfix' already exists.";
        assert_eq!(matching(&NOTES, "git branch hotfix", output), [0]);
        let output = "E   ModuleNotFoundError: No module named 'yaml'";
        assert_eq!(matching(&NOTES, "pytest", output), [1]);
    }

    #[test]
    fn a_short_complaint_matches_a_note_that_names_the_program() {
        let notes = [
            "docker-compose says: Unrecognized option 'ansi'. Use version 2.",
            "If tar says \"./cache: Read-only file system\", unpack into /tmp.",
        ];
        assert_eq!(matching(&notes, "docker-compose --wait", "Unrecognized option 'wait'"), [0]);
        assert_eq!(matching(&notes, "helm --wait", "Unrecognized option 'wait'"), [0; 0]);
        assert_eq!(matching(&notes, "tar xf a.tar", "./build: Read-only file system"), [1]);
    }

    #[test]
    fn what_many_failures_have_in_common_matches_no_note() {
        for output in [
            "Traceback (most recent call last):\n    from app import db\n\
             ModuleNotFoundError: No module named 'numpy'",
            "/a/b: No such file or directory\nThe build failed",
        ] {
            assert_eq!(matching(&NOTES, "make", output), [0; 0], "{output}");
        }
    }
}
