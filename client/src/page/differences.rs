//! How one text became another, for the page to show.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

/// After this long, what is left is shown as replaced in one piece.
const TIME_LIMIT: Duration = Duration::from_millis(300);

/// Runs of words, each with the element that marks it: `del`, `ins`, or none if it is unchanged.
pub fn between(before: &str, after: &str) -> Vec<(Option<&'static str>, String)> {
    let mut config = TextDiff::configure();
    let diff = config.timeout(TIME_LIMIT).diff_words(before, after);
    let mut runs: Vec<(_, String)> = Vec::new();
    for change in diff.iter_all_changes() {
        let element = match change.tag() {
            ChangeTag::Equal => None,
            ChangeTag::Delete => Some("del"),
            ChangeTag::Insert => Some("ins"),
        };
        match runs.last_mut() {
            Some((last, text)) if *last == element => text.push_str(change.value()),
            _ => runs.push((element, change.value().into())),
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_words_that_differ_are_marked() {
        let runs = super::between("use 👩‍💻 port 80 now", "use 👩‍🚀 port 80 now");
        let expected =
            [(None, "use "), (Some("del"), "👩‍💻"), (Some("ins"), "👩‍🚀"), (None, " port 80 now")];
        assert_eq!(runs, expected.map(|(element, text)| (element, text.to_owned())));
    }
}
