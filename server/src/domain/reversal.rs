//! The evidence, in their words, that a later note says otherwise than an earlier one on its subject.
//! Two notes that are merely alike are often both true.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::note::Note;
use super::text::terms::Terms;

static CHANGE: LazyLock<Regex> = LazyLock::new(|| {
    let words = "no longer|any ?more|now|instead of|switch(ed|ing)|moved|replac(ed|es|ing)|dropped|\
                 stopped|retired|removed|abandoned|migrated|gone|reverted|reversed|used to|as of|\
                 deprecated|back to|supersedes";
    Regex::new(&format!(r"(?i-u)\b({words})\b")).expect("a valid pattern")
});

static DECISION: LazyLock<Regex> = LazyLock::new(|| {
    let words = "we(.ll| will| shall| are going to)|decided|decision|we (have )?(chose|chosen|agreed)|\
                 chosen option|from now on";
    Regex::new(&format!(r"(?i)(?-u:\b)({words})(?-u:\b)")).expect("a valid pattern")
});

const NUMBERS: [&str; 10] =
    ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
const PASSIVE: [&str; 5] = ["is", "are", "was", "were", "been"];
/// A word that ends in `s` is a plural after one of these, and otherwise taken for a verb.
const BEFORE_A_NOUN: [&str; 9] = ["all", "at", "for", "from", "in", "of", "on", "the", "to"];

pub fn announces_a_change(text: &str) -> bool {
    CHANGE.is_match(text)
}

pub fn states_a_decision(text: &str) -> bool {
    DECISION.is_match(text)
}

/// For two notes on the same subject. Whoever wrote or imported both at once meant both to stand.
pub fn is_reversed_by(earlier: &Note, later: &Note) -> bool {
    let is_one_session =
        (&earlier.author, &earlier.session_id) == (&later.author, &later.session_id);
    let is_one_import =
        earlier.import_session.is_some() && earlier.import_session == later.import_session;
    let file = |note: &Note| Some(note.origin.as_ref()?.split('#').next()?.to_owned());
    if is_one_session || is_one_import || file(earlier).is_some_and(|it| Some(it) == file(later)) {
        return false;
    }
    // Rules for different files can both hold, and so can a rule and its exception for some files.
    let [old_globs, new_globs] = [earlier, later].map(|note| &note.attributes.triggers.globs);
    let is_imported = earlier.origin.is_some() || later.origin.is_some();
    let are_apart = !old_globs.iter().any(|glob| new_globs.contains(glob));
    let scoped = [old_globs, new_globs].iter().filter(|globs| !globs.is_empty()).count();
    if are_apart && (scoped == 2 || scoped == 1 && is_imported) {
        return false;
    }
    let (earlier, later) = (earlier.content.as_str(), later.content.as_str());
    changes_what_is_said(earlier, later) || gives_another_value(earlier, later)
}

/// Whether the later announces a change to something that the earlier says. "Deploys no longer need
/// an approval" says nothing against "Deploys go out on Tuesdays".
fn changes_what_is_said(earlier: &str, later: &str) -> bool {
    /// What has changed is named within so many words that have terms.
    const REACH: usize = 3;
    let earlier_terms = terms(earlier);
    let is_news = |change: regex::Match| {
        let is_end = ['.', ';', '\n'];
        let before = later[..change.start()].rsplit(is_end).next().unwrap_or_default();
        let after = later[change.end()..].split(is_end).next().unwrap_or_default();
        let word = change.as_str().to_lowercase();
        let follows_its_subject =
            before.trim_end().rsplit(' ').next().is_some_and(|it| PASSIVE.contains(&it));
        let words: Vec<_> = match word.as_str() {
            // What follows these is the new state, which the earlier note cannot have.
            "now" | "as of" | "back to" => return false,
            _ if follows_its_subject && word != "no longer" || word.starts_with("any") => {
                before.split_whitespace().rev().take(3 * REACH).collect()
            }
            _ => after.split_whitespace().take(3 * REACH).collect(),
        };
        let mut named = words.into_iter().map(terms).filter(|it| !it.is_empty()).take(REACH);
        // A note that tells of the same change as the earlier one only agrees with it.
        !earlier.contains(change.as_str()) && named.any(|word| !word.is_disjoint(&earlier_terms))
    };
    CHANGE.find_iter(later).take(10).any(is_news)
}

/// Whether both begin with the same statement, and go on with different numbers or names.
fn gives_another_value(earlier: &str, later: &str) -> bool {
    let [earlier, mut later] = [earlier, later].map(first_sentence);
    later.retain(|word| !word.eq_ignore_ascii_case("now"));
    let [earlier_terms, later_terms] = [&earlier, &later].map(|words| terms(&words.join(" ")));
    let shared = later.iter().take_while(|word| terms(word).is_subset(&earlier_terms)).count();
    let (statement, rest) = later.split_at(shared);
    let subject = earlier.iter().map(|word| terms(word)).filter(|it| !it.is_empty()).take(2);
    let statement_terms = terms(&statement.join(" "));
    let is_verb = |pair: &[&str]| {
        ["are", "have"].contains(&pair[1])
            || pair[1].ends_with('s')
                && pair[1].bytes().all(|byte| byte.is_ascii_lowercase())
                && !BEFORE_A_NOUN.contains(&pair[0])
    };
    let mut replaced = earlier.iter().filter(|word| !terms(word).is_subset(&later_terms)).take(2);
    statement_terms.len() >= 2
        && subject.into_iter().all(|word| word.is_subset(&statement_terms))
        && statement.windows(2).any(is_verb)
        && rest.iter().take(2).any(|word| is_value(word))
        && replaced.any(|word| is_value(word))
}

fn first_sentence(text: &str) -> Vec<&str> {
    const MAX_WORDS: usize = 60;
    let mut words = Vec::new();
    for word in text.lines().next().unwrap_or_default().split_whitespace().take(MAX_WORDS) {
        words.push(word);
        if word.ends_with(['.', ';', '!', '?']) {
            break;
        }
    }
    words
}

fn terms(text: &str) -> BTreeSet<String> {
    Terms::of(text).frequencies.into_keys().collect()
}

fn is_value(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit())
        || word.starts_with(|c: char| c == '`' || c.is_uppercase())
        || NUMBERS.contains(&word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_evidence_only_if_it_names_what_the_earlier_note_says() {
        let earlier = "Deploys go out on Tuesdays through ArgoCD";
        for (later, expected) in [
            ("Deploys no longer go out on Tuesdays", true),
            ("We deploy with Flux instead of ArgoCD", true),
            ("ArgoCD has been retired", true),
            ("Deploys no longer need a manual approval in ArgoCD", false),
            ("ArgoCD now reports deploys to the chat", false),
        ] {
            assert_eq!(changes_what_is_said(earlier, later), expected, "{later}");
        }
    }

    #[test]
    fn another_value_for_the_same_subject_is_evidence_and_another_subject_is_not() {
        let earlier = "The staging database listens on 5433. Ask ops for access.";
        for (later, expected) in [
            ("The staging database listens on 5439, since the upgrade", true),
            ("The analytics database listens on 5439", false),
            ("The staging database is restored every night", false),
            ("The staging database listens on 5433 and on a socket", false),
        ] {
            assert_eq!(gives_another_value(earlier, later), expected, "{later}");
        }
        assert!(!gives_another_value(
            "Payouts to sellers in Canada take 2 days",
            "Payouts to sellers in Peru take 5 days"
        ));
    }
}
