//! How one text became another, for the page to show.

use std::time::{Duration, Instant};

use similar::{ChangeTag, DiffTag, TextDiff};

/// After this long, what is left is shown as replaced in one piece.
const TIME_LIMIT: Duration = Duration::from_secs(1);

/// Runs of text, each with the element that marks it: `del`, `ins`, or none if it is unchanged.
///
/// It compares lines, and then the words of those that differ. Unicode's words also cut a language
/// that is written without spaces.
pub fn between(before: &str, after: &str) -> Vec<(Option<&'static str>, String)> {
    let mut config = TextDiff::configure();
    config.deadline(Instant::now() + TIME_LIMIT);
    let [old, new] = [before, after].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let mut runs: Vec<(_, String)> = Vec::new();
    let mut add = |element, text: &str| match runs.last_mut() {
        Some((last, run)) if *last == element => run.push_str(text),
        _ => runs.push((element, text.into())),
    };
    for lines in config.diff_slices(&old, &new).ops() {
        let (old, new) = (old[lines.old_range()].concat(), new[lines.new_range()].concat());
        if lines.tag() == DiffTag::Equal {
            add(None, &new);
            continue;
        }
        for change in config.diff_unicode_words(old.as_str(), new.as_str()).iter_all_changes() {
            let element = match change.tag() {
                ChangeTag::Equal => None,
                ChangeTag::Delete => Some("del"),
                ChangeTag::Insert => Some("ins"),
            };
            add(element, change.value());
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    fn marked(before: &str, after: &str) -> Vec<String> {
        let runs = super::between(before, after).into_iter();
        runs.filter_map(|(element, text)| Some(format!("{} {text}", element?))).collect()
    }

    #[test]
    fn only_what_differs_is_marked() {
        assert_eq!(marked("use 👩‍💻 port 80", "use 👩‍🚀 port 80"), ["del 👩‍💻", "ins 👩‍🚀"]);
        assert_eq!(marked("本番は火曜日に出す", "本番は木曜日に出す"), ["del 火", "ins 木"]);
        assert_eq!(marked("a:\n  b\n", "a:\n    b\n"), ["del   ", "ins     "]);
        let middle = "the same line\n".repeat(398);
        let (before, after) = (format!("one\n{middle}two"), format!("first\n{middle}last"));
        assert_eq!(marked(&before, &after), ["del one", "ins first", "del two", "ins last"]);
    }
}
