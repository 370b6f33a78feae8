//! Tells a prompt that is about something from one that only steers the conversation. Some note is
//! always the closest to "no, the other one", and none of them helps.

use std::collections::HashSet;
use std::sync::LazyLock;

/// English words that name no subject in software. `commit` and `test` do, so they are not here.
static SMALL_TALK: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "a about above actually after again agree ah ahead all almost alone along already alright \
    also always am amazing an and another answer any anything anyway approach are aren around as \
    ask at away awesome back bad be because been before begin being best better bit both brief \
    brilliant but by bye can carry cheers choice clear come confuse continue cool correct could \
    couldn d day detail did didn differently do does doesn doing don done down earlier either \
    elaborate else enough even evening everything exact example excellent explain fair far feel \
    figure fine finish first follow for forget forgot from further get give go goes going good got \
    great guess ha had happen has have haven hello help here hey hi hm hmm hold how huh i idea \
    if ignore in instead interesting into is isn it its just keep kind know last later leave \
    left less let like little ll longer look lost lot love m make many maybe me mean meant mind \
    minute mistake moment more morning most move much my myself need never next nice night no \
    nope not nothing now of off oh ok okay on once one only oops option or other otherwise our \
    out over pause perfect perhaps pick please point pretty previous probably proceed question \
    quick quite rather re ready real recap remind repeat rest right s said same say sec second \
    see seem sense sentence short shorter should shouldn side simple simpler so some something \
    soon sorry sound start stay step still stop stuff such suggest suggestion sum summarise \
    summarize sure t take talk tell than thank that the them then there these they thing think \
    third this those though thought through time to today tomorrow too tried try two understand \
    understood undo up us ve very wait want was wasn way we well were what whatever when where \
    whether which while who why will with without won word work would wouldn wow wrong yeah yep \
    yes yet you your yourself"
        .split(' ')
        .collect()
});

/// The words of a remark that something is wrong, which does not say what.
const COMPLAINTS: &str =
    "broke broken bug crash error fail failure fix flaky green issue pass problem red";
/// What such a remark may be about.
const ANYTHING: &str = "app build check ci code job test";
/// A follow-up has one of these, and at most so many words that are not small talk.
const POINTERS: &str = "again also likewise one ones other others same similarly too well";
const MAX_NEW_WORDS: usize = 4;

/// False for a slash command, for small talk, and for a remark such as "tests fail now". Any other
/// prompt, however short, is judged by how well a note matches it.
pub fn has_subject(prompt: &str) -> bool {
    let words: Vec<_> = prompt.split_whitespace().take(3).collect();
    let is_command = prompt.starts_with('/') && words[0].matches('/').count() == 1;
    (words.len() > 2 || !is_command) && !is_small_talk(prompt) && !is_a_bare_complaint(prompt)
}

/// True for a prompt such as "same for the async one", whose subject is that of the prompt before.
pub fn is_a_follow_up(prompt: &str) -> bool {
    let start = prompt.chars().take(12).collect::<String>().to_lowercase();
    let goes_on =
        ["and ", "now ", "what about", "how about"].iter().any(|it| start.starts_with(it));
    let points_back = || prompt.split_whitespace().any(|word| is_among(POINTERS, word));
    new_words(prompt).nth(MAX_NEW_WORDS).is_none() && (goes_on || points_back())
}

fn is_a_bare_complaint(prompt: &str) -> bool {
    new_words(prompt).all(|word| is_among(COMPLAINTS, word) || is_among(ANYTHING, word))
        && new_words(prompt).any(|word| is_among(COMPLAINTS, word))
}

fn new_words(prompt: &str) -> impl Iterator<Item = &str> {
    prompt.split_whitespace().filter(|word| !is_small_talk(word))
}

/// In any inflection, and with any punctuation after it.
fn is_among(list: &str, word: &str) -> bool {
    let word = word.trim_end_matches([',', '.', '!', '?', ':', ';', '…']).to_lowercase();
    let has_it = |listed| {
        word.strip_prefix(listed).is_some_and(|it| ["", "s", "es", "ed", "ing"].contains(&it))
    };
    list.split(' ').any(has_it)
}

pub(super) fn is_small_talk(prompt: &str) -> bool {
    let is_listed = |word: &str| {
        let stems =
            ["s", "d", "ed", "ing", "ly"].into_iter().filter_map(|it| word.strip_suffix(it));
        stems.filter(|stem| stem.len() > 2).chain([word]).any(|stem| SMALL_TALK.contains(stem))
    };
    // Punctuation counts only at the end of a word, since by itself it may be an operator.
    let is_chatter = |token: &str| {
        let word = token.trim_end_matches([',', '.', '!', '?', ':', ';', '…']).to_lowercase();
        ["-", "—", ":)"].contains(&token) || word.split(['\'', '’']).all(is_listed)
    };
    prompt.split_whitespace().all(is_chatter)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_or_small_talk_has_no_subject() {
        for prompt in [
            "yes",
            "Continue!",
            "/compact",
            "/model opus",
            "no, the other one",
            "tests fail now",
            "The build is still broken, fix it",
            "Thanks, that’s exactly what I wanted - keep going",
        ] {
            assert!(!has_subject(prompt), "{prompt}");
        }
    }

    #[test]
    fn a_follow_up_points_back_and_adds_little() {
        for prompt in ["same for the async one", "And the proxy?", "do that in the CLI too"] {
            assert!(is_a_follow_up(prompt), "{prompt}");
        }
        for prompt in
            ["bump ruff", "make the async client send the same default headers as the sync client"]
        {
            assert!(!is_a_follow_up(prompt), "{prompt}");
        }
    }

    #[test]
    fn one_word_of_the_trade_is_a_subject() {
        for prompt in [
            "ERR_CONN_RESET",
            "fix pool.rs",
            "PROJ-1234",
            "如何备份数据库",
            "how to deploy",
            "bump ruff",
            "drop 3.8",
            "run the tests",
            "proxy tests fail",
            "ok, now commit that",
            "when do we want ?.",
            "what does getOne do?",
        ] {
            assert!(has_subject(prompt), "{prompt}");
        }
    }
}
