//! Everything that commands print passes through here, so stored text cannot drive a terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use agent_memory_api::Warning;
use indicatif::ProgressBar;
use serde::Serialize;

use super::failure::Failure;

static HAS_PRINTED: AtomicBool = AtomicBool::new(false);

/// Whether results are for a program or for a person.
#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn show(self, result: &impl Serialize, as_text: impl FnOnce() -> String) -> io::Result<()> {
        print(&if self.json { to_json(result)? } else { lines(&as_text()) })
    }

    /// Prints a result that knows its own text form.
    pub fn present(self, result: &(impl Serialize + Display)) -> io::Result<()> {
        self.show(result, || result.to_string())
    }

    /// A result's warnings, which a program has in the result itself.
    pub fn warn(self, warnings: &[Warning]) {
        warnings.iter().filter(|_| !self.json).for_each(|it| complain("warning:", &it.message));
    }

    /// The same for what an operator's command has under `advice`.
    pub fn advise(self, advice: &[String]) {
        advice.iter().filter(|_| !self.json).for_each(|line| complain("warning:", &word(line)));
    }

    /// A line for a person, which a program is spared.
    pub fn say(self, text: &str) -> io::Result<()> {
        if self.json { Ok(()) } else { print(&lines(text)) }
    }
}

/// One line of JSON Lines. Says whether anyone still reads.
pub fn print_record(record: &impl Serialize) -> io::Result<bool> {
    write_line(&to_json(record)?)
}

/// For `--json`. A command that has printed its result stays at that one object.
pub fn print_failure(error: Failure) {
    if !HAS_PRINTED.load(Ordering::Relaxed) {
        let _ = print_record(&serde_json::json!({ "error": error }));
    }
}

fn print(text: &str) -> io::Result<()> {
    if text.is_empty() { Ok(()) } else { write_line(text.trim_end_matches('\n')).map(drop) }
}

/// A reader that has seen enough, such as `head`, is a normal end.
fn write_line(line: &str) -> io::Result<bool> {
    HAS_PRINTED.store(true, Ordering::Relaxed);
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

/// One line on standard error, such as `warning: …`.
pub fn complain(label: &str, message: &str) {
    let _ = writeln!(io::stderr(), "{label} {}", lines(message).replace('\n', "\n  "));
}

/// Asks before what cannot be undone. Without a terminal there is nobody to ask.
pub fn confirm(consequence: &str) -> anyhow::Result<()> {
    anyhow::ensure!(io::stdin().is_terminal(), "{consequence} Give --yes to go ahead.");
    write!(io::stderr(), "{} Type yes to go ahead: ", lines(consequence))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    anyhow::ensure!(answer.trim().eq_ignore_ascii_case("yes"), "nothing was changed");
    Ok(())
}

/// `content` below `heading`, set off by a bar, so that no line of it can pass for a heading.
pub fn quoted(heading: String, content: &str) -> String {
    content.lines().fold(heading, |block, line| format!("{block}\n  │ {line}"))
}

/// A command for the reader to paste into a shell. An option such as `--capture=team` stays bare:
/// installed hooks are compared with this text, so another way of quoting would rewrite them.
pub fn shell_line(words: &[impl AsRef<str>]) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./=@:".contains(c);
    let quote = |word: &str| {
        if !word.is_empty() && word.chars().all(is_plain) {
            word.to_owned()
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    };
    words.iter().map(AsRef::as_ref).map(quote).collect::<Vec<_>>().join(" ")
}

/// A value that must stay within its line.
pub fn word(text: &str) -> String {
    escape(text, |c| is_unsafe(c) || c == '\t' || c == '\n', |c| c.escape_default().to_string())
}

fn lines(text: &str) -> String {
    escape(text, is_unsafe, |c| c.escape_default().to_string())
}

pub(crate) fn to_json(value: &impl Serialize) -> io::Result<String> {
    Ok(escape(&serde_json::to_string(value)?, is_unsafe, |c| format!("\\u{:04x}", u32::from(c))))
}

fn escape(text: &str, needs_it: fn(char) -> bool, spell: fn(char) -> String) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if needs_it(c) { escaped += &spell(c) } else { escaped.push(c) }
    }
    escaped
}

/// Control characters, and those that reorder or break a line.
fn is_unsafe(c: char) -> bool {
    c.is_control() && c != '\n' && c != '\t'
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A spinner on standard error. It appears with its first message, and only on a terminal.
#[derive(Default)]
pub struct Progress(Option<ProgressBar>);

impl Progress {
    pub fn show(&mut self, message: &str) {
        let spinner = self.0.get_or_insert_with(|| {
            let spinner = ProgressBar::new_spinner();
            spinner.enable_steady_tick(Duration::from_millis(120));
            spinner
        });
        spinner.set_message(word(message));
    }

    /// A function that shows each message on a spinner, which disappears when it is dropped.
    pub fn callback() -> impl FnMut(&str) {
        let mut progress = Self::default();
        move |message| progress.show(message)
    }

    /// Takes the spinner off the screen while something is printed.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.0 {
            Some(spinner) => spinner.suspend(print),
            None => print(),
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\x1b[2J\u{9b}b\r\n\u{202e}é";

    #[test]
    fn control_characters_are_shown_and_not_obeyed() {
        assert_eq!(lines(HOSTILE), "a\\u{1b}[2J\\u{9b}b\\r\n\\u{202e}é");
        assert_eq!(word("a\nb"), "a\\nb");
    }

    #[test]
    fn a_shell_reads_a_quoted_line_as_its_words() {
        let words = ["/my tools/am", "--capture=team", "", "it's", "$HOME", "~", "a\\b\"", "é*"];
        let line = shell_line(&words);
        assert!(line.starts_with("'/my tools/am' --capture=team '' "), "{line}");
        assert_eq!(shlex::split(&line).unwrap(), words);
    }

    #[test]
    fn escaped_json_still_holds_the_same_text() {
        let json = to_json(&HOSTILE).unwrap();
        assert!(!json.contains(is_unsafe));
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), HOSTILE);
    }
}
