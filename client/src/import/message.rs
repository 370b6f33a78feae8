//! A commit's message without its trailers, and whether it explains anything.

use std::sync::LazyLock;

use regex::Regex;

use crate::conversation::gives_a_reason;

/// A body of this many words of prose explains something, and one of fewer does if it gives a reason.
const ENOUGH_WORDS: usize = 8;
const WORDS_OF_A_REASON: usize = 6;
/// So long a subject can hold a reason by itself.
const WORDS_OF_A_SUBJECT: usize = 10;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// The subject of a commit that changes nothing which anyone would ask about.
static CHORE: LazyLock<Regex> = LazyLock::new(|| {
    let version = r"v?\d+\.\d+[\w.+-]*";
    let chores = [
        r"^(merge (branch|pull|remote|tag|commit)|merged in |fixup!|squash!|wip\b)".into(),
        r"^(\w+\()?deps(-dev)?\)?!?:|^chore\(release\)".into(),
        format!(
            r"^([\w()/-]+: )?(bump\w*\b|(release\w*|prepare\w*|start|tag)\b.*\b{version}|release$)"
        ),
        format!(
            r"^([\w()/-]+: )?(updat|upgrad)\w* .*(\bto {version}|dependencies|lock ?file|\.lock)"
        ),
        format!(r"^([\w()/-]+:? )?(version )?{version}$|version bump|\btypos?\b"),
        r"^(update\w* )?(the )?change ?log\b".into(),
    ];
    pattern(&format!("(?i){}", chores.join("|")))
});

/// A line that says who took part or where to look, and not what was done.
static TRAILER: LazyLock<Regex> = LazyLock::new(|| {
    let keys = r"[a-z]+(-[a-z]+)*-(by|to|id|on|url|with|session|revision)|cc|bug|link|test plan|reviewers?|differential revision";
    let reference = r"(https?://\S+|([\w./-]*#|gh-|[a-z]+-)?\d+|[0-9a-f]{7,40}( \(.*\))?)";
    let verbs =
        r"(close[sd]?|fix(e[sd])?|resolve[sd]?|refs?|see( also)?|related( to)?|issue|pr|part of)";
    pattern(&format!(
        r"(?i)^\s*(({keys}):|({verbs}:? {reference}([, ]+(and )?{reference})*[.,]? *)+$|\(cherry picked from|\W*generated with |-{{3,}}$|\[(skip ci|ci skip)\]$)"
    ))
});

static REVERT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\breverts? (?:commit )?([0-9a-f]{7,64})\b\.?"));

pub struct Message {
    subject: String,
    body: String,
}

impl Message {
    pub fn read(text: &str) -> Self {
        let mut lines = text.trim().lines().map(str::trim_end);
        let subject = lines.next().unwrap_or_default().into();
        let mut body: Vec<_> = lines.filter(|line| !TRAILER.is_match(line)).collect();
        body.dedup_by(|a, b| a.is_empty() && b.is_empty());
        Self { subject, body: body.join("\n").trim_end().into() }
    }

    pub fn subject(&self) -> &str {
        &self.subject
    }

    pub fn text(&self) -> String {
        format!("{}\n{}", self.subject, self.body).trim_end().into()
    }

    /// The ids of the commits that it reverts, or else the subject of one.
    pub fn reverts(&self) -> impl Iterator<Item = &str> {
        let found = [&self.subject, &self.body].into_iter().flat_map(|it| REVERT.captures_iter(it));
        let ids: Vec<_> = found.filter_map(|it| Some(it.get(1)?.as_str())).collect();
        let quoted =
            self.subject.strip_prefix("Revert \"").and_then(|it| Some(it.rsplit_once('"')?.0));
        quoted.filter(|_| ids.is_empty()).into_iter().chain(ids)
    }

    pub fn explains_something(&self) -> bool {
        let count = |text: &str| {
            let words = text.split_whitespace().filter(|word| !word.contains("://"));
            // Chinese and Japanese put no space between words.
            words.filter(|word| word.contains(char::is_alphabetic)).count()
                + text.chars().filter(|c| *c >= '\u{2e80}').count() / 2
        };
        // A squash lists the subjects of its commits, which explain no more than one subject does.
        let is_listed = |line: &&str| line.starts_with(['*', '-']) && !gives_a_reason(line);
        let body = REVERT.replace_all(&self.body, "");
        let prose = Vec::from_iter(body.lines().filter(|line| !is_listed(line))).join(" ");
        !CHORE.is_match(&self.subject)
            && (count(&prose) >= ENOUGH_WORDS
                || count(&prose) >= WORDS_OF_A_REASON && gives_a_reason(&prose)
                || count(&self.subject) >= WORDS_OF_A_SUBJECT && gives_a_reason(&self.subject))
    }
}

#[cfg(test)]
mod tests {
    use super::Message;

    const WHY: &str = "The pool leaked, because the timeout fired before the handshake.";

    #[test]
    fn trailers_and_references_are_left_out() {
        let text = format!(
            "Close the socket\r\n\r\n{WHY}\r\nNote: it is rare.\n\nFixes #12, #13\nCloses GH-4.\n\
             Signed-off-by: A <a@example.com>\nChange-Id: I0\n(cherry picked from commit abc1234)\n"
        );
        assert_eq!(
            Message::read(&text).text(),
            format!("Close the socket\n\n{WHY}\nNote: it is rare.")
        );
    }

    #[test]
    fn chores_and_bare_subjects_explain_nothing() {
        let explains = |text: &str| Message::read(text).explains_something();
        for subject in
            ["Bump regex from 1.1 to 1.2", "chore(deps): newer tokio", "Release 2.0.1", "v1.4.0"]
        {
            assert!(!explains(&format!("{subject}\n\n{WHY}")), "{subject}");
        }
        assert!(!explains(
            "Add the pool\n\n* add a pool of many sockets\n* test the pool\n* tidy up the pool"
        ));
        assert!(!explains("Revert \"Add the pool\"\n\nThis reverts commit abc1234."));
        assert!(explains(&format!("Release the socket\n\n{WHY}")));
        assert!(explains("Use cents\n\nFloats lose a cent in large sums of prices."));
        assert!(explains("Keep prices as integer cents, because floats lose a cent in large sums"));
    }

    #[test]
    fn a_revert_names_its_commit_or_else_its_subject() {
        let reverts = |text| Vec::from_iter(Message::read(text).reverts().map(String::from));
        assert_eq!(reverts("Revert \"Add it\"\n\nThis reverts commit abc1234."), ["abc1234"]);
        assert_eq!(reverts("Revert \"Add it\" (#9)"), ["Add it"]);
    }
}
