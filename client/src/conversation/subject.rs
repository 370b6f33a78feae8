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

/// False for small talk, and for one or two words unless one is worth searching for alone.
pub fn has_subject(prompt: &str) -> bool {
    let words: Vec<_> = prompt.split_whitespace().take(3).collect();
    let is_command = prompt.starts_with('/') && words[0].matches('/').count() == 1;
    let is_long_enough = words.len() > 2 || !is_command && words.iter().copied().any(is_telling);
    is_long_enough && !is_small_talk(prompt)
}

/// True for an identifier, or for Chinese or Japanese text.
fn is_telling(word: &str) -> bool {
    let inner = word.trim_matches(|c: char| !c.is_alphanumeric() || c.is_ascii_digit());
    word.len() > 5 && !inner.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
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
            "Thanks, that’s exactly what I wanted - keep going",
        ] {
            assert!(!has_subject(prompt), "{prompt}");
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
            "ok, now commit that",
            "when do we want ?.",
            "what does getOne do?",
        ] {
            assert!(has_subject(prompt), "{prompt}");
        }
    }
}
