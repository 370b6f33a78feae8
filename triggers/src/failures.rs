//! Reads a failed command for a lesson: which command it is, and which line of its output names the error.

use crate::errors;
use crate::launchers::{self, file_name, without_version};
use crate::message::{self, is_listed};
use crate::shell::{Invocation, Script};

/// These look around or pass output on. That one of them fails or works teaches nothing.
const INCIDENTAL: &str = ": [ [[ awk cat cd cut diff echo exit export false fd file find grep head jq \
    less ls nl popd printf pushd pwd read rg sed set sleep sort source . stat tail tee test tr tree \
    true type uniq unset wc which";
/// These options choose the code, the package or the tests to run, so with another value it is another command.
const SELECTORS: &str =
    "-c -e -k -p -run -t --collect-only --eval --filter --list --no-run --package --test --tests";
const MAX_SUBJECTS: usize = 6;
const MAX_LINE_BYTES: usize = 300;
/// Of a long output, only the start and the end are read.
const BYTES_OF_EACH_END: usize = 32 << 10;

/// How a line begins, or what it has, if it reports an error.
const OPENINGS: [&str; 9] =
    ["error", "fatal", "e:", "e  ", "npm error", "npm err", "failed", "--- fail", "panic"];
const LABELS: [&str; 16] = [
    "error:",
    "error [",
    "error[",
    "[error]",
    "fatal:",
    "exception:",
    "exception in",
    "build failed",
    ": *** ",
    ": not found",
    "command not found",
    "no such file",
    ": permission denied",
    "connection refused",
    "econnrefused",
    "panicked at",
];
/// The words in which programs give a cause.
const CAUSES: [&str; 24] = [
    "not found",
    "no such",
    "denied",
    "refused",
    "missing",
    "cannot",
    "can't",
    "could not",
    "couldn't",
    "unable to",
    "not set",
    "not installed",
    "not available",
    "not exist",
    "unbound",
    "undefined",
    "unsupported",
    "requires",
    "no module",
    "no valid",
    "already in use",
    "expired",
    "timed out",
    "but your",
];
/// These only say that something has failed, or what to do about any failure.
const SUMMARIES: [&str; 20] = [
    ": *** [",
    "exit code",
    "exit status",
    "exited with",
    "build fail",
    "complete log",
    "could not compile",
    "traceback",
    "failed to build",
    "error summary",
    "errors in",
    "error in 0",
    "rerun with",
    "re-run",
    "--stacktrace",
    "for more information",
    "warn",
    "hint:",
    "help:",
    "npm error code",
];

/// The programs that a script runs to some purpose, in their order, each with what it works on. A
/// command that is tried again with other settings gives the same text.
pub fn commands_of(script: &Script) -> impl Iterator<Item = String> {
    script.invocations.iter().filter_map(command_of)
}

/// False if the output of the script's last command is filtered or dropped, so that an error may not show.
pub fn shows_its_output(script: &Script) -> bool {
    let mut following = script.invocations.iter().rev().take_while(|it| command_of(it).is_none());
    following.all(|it| is_listed("cat tail tee", &it.words[0]))
}

fn command_of(invocation @ Invocation { words, .. }: &Invocation) -> Option<String> {
    let program = without_version(file_name(&words[0]));
    let does_no_known_work = words.iter().any(|word| is_listed("--help --version --dry-run", word));
    if does_no_known_work
        || is_listed(INCIDENTAL, program)
        || launchers::launched_by(invocation).is_some()
    {
        return None;
    }
    let is_selected = |word: &str| is_listed(SELECTORS, word.split('=').next().unwrap_or_default());
    let is_a_subject = |pair: &&[String]| {
        let (before, word) = (&pair[0], &pair[1]);
        // The word after a bare option may be its value.
        let may_be_a_value =
            before.starts_with('-') && !before.contains(|c: char| c == '=' || c.is_ascii_digit());
        let is_an_operand = !word.starts_with('-') && !word.contains('=') && !may_be_a_value;
        is_an_operand || is_selected(word) || is_listed(SELECTORS, before)
    };
    let subjects = words.windows(2).filter(is_a_subject).map(|pair| &*pair[1]).take(MAX_SUBJECTS);
    let command = Vec::from_iter([program].into_iter().chain(subjects)).join(" ");
    // What these run by themselves is in a here-document or a pipe.
    if is_listed("bash mysql node perl php psql python ruby sh sqlite", &command) {
        None
    } else {
        Some(command)
    }
}

/// For a command whose exit status is not known.
pub fn reports_a_failure(output: &str) -> bool {
    lines(output).any(|line| {
        let line = line.to_lowercase();
        has_a_label(&line) && !line.contains("warn")
    })
}

/// The line by which a colleague would best know this failure, if one could be a note's `errors`.
pub fn error_line(output: &str) -> Option<String> {
    let weight = |line: &str| {
        let line = line.to_lowercase();
        let has = |phrases: &[&str]| i32::from(phrases.iter().any(|it| line.contains(it)));
        2 * has(&CAUSES) + 2 * i32::from(has_a_label(&line)) - 3 * has(&SUMMARIES)
    };
    let mut candidates = Vec::from_iter(lines(output).map(|line| (weight(&line), line)));
    // Without any sign of an error, a program's last words are the likeliest.
    if candidates.iter().all(|(weight, _)| *weight <= 0) {
        candidates.reverse();
    }
    candidates.sort_by_key(|(weight, _)| -weight);
    let mut lines = candidates.into_iter().filter(|(weight, _)| *weight >= 0).map(|(_, line)| line);
    lines.find(|line| errors::Pattern::parse(line).is_ok())
}

pub fn is_the_same_error(earlier: &str, later: &str) -> bool {
    !errors::matching(&[earlier], later).is_empty()
}

fn has_a_label(line: &str) -> bool {
    let line = line.trim_start_matches(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    let opens_with = |opening: &&str| {
        // `errors: 0`, `error_handling.rs` and `failed | 14` report nothing.
        let goes_on =
            |rest: &str| rest.starts_with([':', '[', '!', ' ']) && !rest.starts_with(" |");
        line.strip_prefix(opening).is_some_and(goes_on)
    };
    OPENINGS.iter().any(opens_with)
        || LABELS.iter().any(|label| line.replace("::", "").contains(label))
}

/// The lines of both ends, without colours, and cut between two words if they are long.
fn lines(output: &str) -> impl Iterator<Item = String> {
    let (start, rest) = output.split_at(output.floor_char_boundary(BYTES_OF_EACH_END));
    let end = &rest[rest.ceil_char_boundary(rest.len().saturating_sub(BYTES_OF_EACH_END))..];
    message::lines(start).chain(message::lines(end)).map(|line| {
        let mut parts = line.split("\u{1b}[");
        let first = parts.next().unwrap_or_default();
        let uncoloured = parts
            .map(|part| part.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |it| it.1));
        let line = String::from_iter([first].into_iter().chain(uncoloured));
        let line = line.trim();
        match line.len() > MAX_LINE_BYTES {
            true => line[..line.floor_char_boundary(MAX_LINE_BYTES)]
                .rsplit_once(' ')
                .unwrap_or_default()
                .0
                .into(),
            false => line.into(),
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn a_command_is_the_same_with_other_options_variables_and_filters() {
        let last = |script| commands_of(&Script::parse(script)).last();
        for script in
            ["make test", "cd api && DB=1 make -j4 test 2>&1 | tail -5", "sudo make test V=1"]
        {
            assert_eq!(last(script).unwrap(), "make test", "{script}");
        }
        assert_eq!(last("uv run python -m pytest --port 5433").unwrap(), "pytest");
        for (one, other) in [
            ("npm run build", "npm run lint"),
            ("python -c 'import a'", "python -c 'print(1)'"),
            ("cargo test -p api", "cargo test -p web"),
            ("pytest", "pytest -k other"),
        ] {
            assert_ne!(last(one), last(other));
        }
        for script in ["grep -r pool src", "ls build; cat log", "make --version", "python - <<E\nE"]
        {
            assert_eq!(last(script), None, "{script}");
        }
    }

    /// The outputs are model-written and model-labelled.
    #[test]
    fn the_line_with_the_cause_is_chosen_and_a_success_is_not_taken_for_a_failure() {
        let lines = include_str!("../../tests/fixtures/failed-outputs.jsonl").lines();
        let cases = Vec::from_iter(lines.map(|line| serde_json::from_str::<Value>(line).unwrap()));
        for half in cases.chunks(cases.len() / 2) {
            let (failures, successes): (Vec<_>, Vec<_>) =
                half.iter().partition(|it| it["failed"] == true);
            let share = |cases: &[&Value], holds: fn(&str, &str) -> bool| {
                let holds = |it: &&&Value| {
                    holds(it["output"].as_str().unwrap(), it["error"].as_str().unwrap())
                };
                cases.iter().filter(holds).count() as f64 / cases.len() as f64
            };
            let chosen = share(&failures, |output, error| {
                error_line(output).is_some_and(|it| error.contains(&it))
            });
            let usable = share(&failures, |output, _| {
                error_line(output).is_some_and(|it| is_the_same_error(&it, output))
            });
            let [seen, mistaken] =
                [failures, successes].map(|it| share(&it, |output, _| reports_a_failure(output)));
            println!(
                "the labelled line: {chosen:.2}; failures seen: {seen:.2}; successes mistaken: {mistaken:.2}"
            );
            assert!(usable == 1.0 && chosen >= 0.6 && seen >= 0.75 && mistaken <= 0.1);
        }
    }
}
