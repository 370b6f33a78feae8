//! Checks `cases.txt`, and fuzzes masking with mutations of it. `scripts/soak` sets the seed and
//! the number of random inputs.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use regex::{Captures, Regex};

use super::finder;
use super::rule::Finder;
use super::rules::RULES;
use super::*;

struct Case {
    text: String,
    masked: String,
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let noises = Regex::new(r"‹([xA]?)(\d+)›").unwrap();
    let secrets = Regex::new(r"«(?:([a-z-]+)→)?([^»]*)»").unwrap();
    let (mut cases, mut kind) = (Vec::new(), "");
    for line in include_str!("cases.txt").lines() {
        if let Some(heading) = line.strip_prefix("== ") {
            kind = heading;
        } else if !line.is_empty() && !line.starts_with('#') {
            let line = line.replace('⏎', "\n").replace('¦', "");
            let line =
                noises.replace_all(&line, |it: &Captures| noise(&it[1], it[2].parse().unwrap()));
            let mark =
                |it: &Captures| format!("[masked:{}]", it.get(1).map_or(kind, |it| it.as_str()));
            let (text, masked) =
                (secrets.replace_all(&line, "$2"), secrets.replace_all(&line, mark));
            cases.push(Case { text: text.into(), masked: masked.into() });
        }
    }
    cases
});

/// Built at run time, so that no scanner takes the cases for a leak.
fn noise(alphabet: &str, length: usize) -> String {
    let characters = match alphabet {
        "x" => "3f7a9c0e5b1d8",
        "A" => "Q7XK2ZP4W",
        _ => "aB3dE6gH9",
    };
    characters.chars().cycle().take(length).collect()
}

#[test]
fn secrets_are_replaced_and_everything_else_is_kept() {
    assert!(CASES.len() > 150);
    let wrong: Vec<_> = CASES
        .iter()
        .map(|case| (mask(&case.text).0, &case.masked))
        .filter(|(found, expected)| found != *expected)
        .map(|(found, expected)| format!("expected {expected:?}\n   found {found:?}"))
        .collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn the_cases_hold_with_windows_line_ends_and_between_other_lines() {
    for Case { text, masked } in CASES.iter() {
        let surround = |text: &str| format!("Größe\n\n{text}\n\nend.\n").replace('\n', "\r\n");
        assert_eq!(mask(&surround(text)).0, surround(masked));
    }
}

#[test]
fn every_rule_compiles_and_has_a_short_kind() {
    for (number, rule) in RULES.iter().enumerate() {
        let mark = format!("{MARK_START}{}]", rule.kind);
        assert_eq!(marks(&mark).first(), Some(&(0..mark.len())));
        if let Finder::Token(pattern, _) | Finder::Place(pattern, _) | Finder::Lead(pattern, _) =
            rule.finder
        {
            assert!(!rule.hints.is_empty(), "every process would compile {pattern}");
            finder::compiled(number, pattern);
        }
    }
}

/// What holds for any text.
fn check(text: &str) -> Result<(), TestCaseError> {
    for mask in [mask, mask_in_place] {
        let (masked, kinds) = mask(text);
        prop_assert_eq!(kinds.is_empty(), masked == text);
        prop_assert_eq!(mask(&masked), (masked.clone(), vec![]), "masking twice changes nothing");
        let start = marks(&masked).first().map_or(0, |mark| mark.start);
        let end = marks(&masked).last().map_or(0, |mark| mark.end);
        prop_assert!(text.starts_with(&masked[..start]));
        prop_assert!(text.ends_with(masked[end..].trim_start_matches('\n')));
    }
    prop_assert_eq!(mask_in_place(text).0.matches('\n').count(), text.matches('\n').count());
    Ok(())
}

/// A case in which stretches are replaced by punctuation, odd characters or parts of other cases.
fn mutated_case() -> impl Strategy<Value = String> {
    let case = || select(CASES.iter().map(|case| case.text.as_str()).collect::<Vec<_>>());
    let part = (case(), any::<Index>())
        .prop_map(|(text, at)| text[text.floor_char_boundary(at.index(text.len()))..].to_owned());
    let insertion = prop_oneof![
        "[ -/:-@\\[-`{-~\n\r\t]{0,3}",
        "\\PC{1,2}|İ|é|“|\u{a0}|²|\\[masked:password\\]|é{90,110}",
        part
    ];
    let edits = prop::collection::vec((any::<Index>(), 0..6usize, insertion), 1..6);
    (case(), edits).prop_map(|(text, edits)| {
        let mut text = text.to_owned();
        for (at, removed, insertion) in edits {
            let start = text.floor_char_boundary(at.index(text.len() + 1));
            text.replace_range(start..text.floor_char_boundary(start + removed), &insertion);
        }
        text
    })
}

proptest! {
    #[test]
    fn fuzzed_cases_are_masked_once_and_keep_their_lines(
        texts in prop::collection::vec(mutated_case(), 1..20)
    ) {
        texts.iter().try_for_each(|text| check(text))?;
    }

    #[test]
    fn masking_any_text_changes_only_whole_secrets_and_keeps_its_lines(
        text in "(\\PC{0,6}|ghp_|sk-|://u:|@h|token=|Bearer |[a-zA-Z0-9]{20}|İ|é|\n|\
                 password: |mysql -p|\"|'|\\||-----(BEGIN|END) PRIVATE KEY-----){0,24}"
    ) {
        check(&text)?;
    }

    #[test]
    fn a_token_is_masked_whatever_surrounds_it(before in "\\PC{0,30}", after in "\\PC{0,30}") {
        let (masked, _) = mask(&format!("{before}ghp_{}{after}", noise("", 36)));
        prop_assert!(!masked.contains(&noise("", 36)));
    }

    #[test]
    fn a_generated_password_is_masked_whole_in_each_place(
        password in "[A-Z][0-9][a-z][0-9][a-zA-Z0-9!@#%^+_-]{4,20}[0-9][a-w]",
        place in select(&[
            "DB_PASS=… make", "password: …", "{\"password\": \"…\"}", "mysql -p… shop",
            "<password>…</password>", "Uid=sa;Pwd=…;", "redis://:…@cache", "| Password | … |",
        ][..]),
    ) {
        let (masked, kinds) = mask(&place.replace('…', &password));
        prop_assert_eq!(kinds.len(), 1);
        prop_assert_eq!(masked, place.replace('…', &format!("[masked:{}]", kinds[0])));
    }
}
