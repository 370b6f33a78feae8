//! Tells a turn that could help later from one that only reports that the work is done. Most
//! word lists are English, so in another language only the shortest answers are left out.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::subject::is_small_talk;

/// The words of a report on routine work.
const PROGRESS: &str = "added applied branch build builds change changed changes clean cleaned \
    code commit commits committed complete completed created deleted failed failures file files \
    finished fix fixed formatted green implemented installed made merged moved noted pass passed \
    passes passing problem pushed ran refactored remember removed renamed reverted run running \
    saved set success successful successfully suite task test tests update updated welcome written wrote";
/// A longer report may hold something of use, even if it gives no reason.
const REPORT_WORDS: usize = 25;
const TELLING_WORDS: usize = 3;
/// A sentence of so many words that is no report needs one informative word less.
const SENTENCE_WORDS: usize = 6;

static REASON: LazyLock<Regex> = LazyLock::new(|| {
    let words = "because|since|so that|, so|otherwise|instead|rather than|due to|caus(e[ds]?|ing)|\
                 reason|avoids?|prevents?|unless|when(ever)?|in order to|must|never|cannot|turn(s|ed) out";
    Regex::new(&format!(r"(?i)\b({words})\b")).expect("a valid pattern")
});

static RULE: LazyLock<Regex> = LazyLock::new(|| {
    let words = "always|never|remember|from now on|in future|going forward|note that|by convention|\
                 (we|i) (use|prefer|decided|agreed|don.t|do not|only)";
    Regex::new(&format!(r"(?i)\b({words}|{RULE_WORDS})\b")).expect("a valid pattern")
});

/// "Always", "never", "from now on" and "remember" in other languages that many teams write in.
const RULE_WORDS: &str = "immer|nie|niemals|ab jetzt|ab sofort|künftig|in zukunft|merke? dir|\
    toujours|jamais|désormais|dorénavant|à partir de maintenant|siempre|nunca|a partir de ahora|\
    de ahora en adelante|sempre|a partir de agora|daqui em diante|d'ora in poi|da ora in poi|altijd|\
    nooit|voortaan|vanaf nu|zawsze|nigdy|od teraz|alltid|aldrig|her zaman|asla|bundan sonra|всегда|\
    никогда|отныне|запомни|завжди|ніколи";
/// The same for languages that put no space between words, or add endings to them.
const RULE_SIGNS: [&str; 14] = [
    "以后",
    "今后",
    "从现在",
    "始终",
    "总是",
    "永远",
    "记住",
    "一律",
    "今後",
    "これから",
    "必ず",
    "常に",
    "항상",
    "앞으로",
];
/// An agent that only says this has been told something, and has not been given a task.
const UNDERSTOOD: [&str; 20] = [
    "verstanden",
    "alles klar",
    "notiert",
    "compris",
    "c'est noté",
    "entendido",
    "entendi",
    "anotado",
    "capito",
    "begrepen",
    "rozumiem",
    "förstått",
    "anladım",
    "понял",
    "зрозуміло",
    "明白",
    "记住了",
    "了解",
    "承知",
    "알겠",
];

/// A task that is only worded as a question.
static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(can|could|would|will) you (please )?(add|fix|update|change|run|make|remove|rename|commit|push)\b")
        .expect("a valid pattern")
});

pub fn could_help(prompt: &str, answer: &str) -> bool {
    // What a user lays down is worth keeping, though the agent only agrees.
    let is_question = prompt.contains(['?', '？']) && !REQUEST.is_match(prompt);
    let agreement = answer.to_lowercase();
    let is_a_rule = RULE.is_match(prompt)
        || RULE_SIGNS.iter().any(|sign| prompt.contains(sign))
        || UNDERSTOOD.iter().any(|word| agreement.starts_with(word));
    if is_a_rule && !is_question && telling_words(prompt) >= 2 {
        return true;
    }
    let first = words(answer).find(|word| word == "done" || !is_small_talk(word));
    let states_a_need = words(answer).any(|word| ["needs", "requires"].contains(&&*word));
    let is_report = first.is_some_and(|it| it == "done" || is_progress(&it)) && !states_a_need;
    if is_report && words(answer).count() < REPORT_WORDS && !gives_a_reason(answer) && !is_question
    {
        return false;
    }
    let is_a_statement = !is_report && words(answer).count() >= SENTENCE_WORDS;
    // The answer to a question needs few words, as the question says what they are about.
    is_question && telling_words(prompt) >= 2 && words(answer).any(|word| !is_small_talk(&word))
        || telling_words(answer) + usize::from(is_a_statement) >= TELLING_WORDS
}

/// Whether a text has one of the words by which people give a cause or a condition.
pub fn gives_a_reason(text: &str) -> bool {
    REASON.is_match(text)
}

fn telling_words(text: &str) -> usize {
    let informative: HashSet<_> =
        words(text).filter(|it| !is_small_talk(it) && !is_progress(it)).collect();
    // Chinese and Japanese put no space between words.
    let characters = text.chars().filter(|c| c.is_alphabetic() && *c >= '\u{2e80}').count();
    informative.len() + characters / 4
}

fn is_progress(word: &str) -> bool {
    PROGRESS.split_whitespace().any(|known| known == word)
}

fn words(text: &str) -> impl Iterator<Item = String> {
    let bare =
        text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    bare.filter(|word| !word.is_empty()).map(str::to_lowercase)
}

#[cfg(test)]
mod tests {
    use super::could_help;

    #[test]
    fn a_report_that_the_work_is_done_is_not_worth_keeping() {
        for answer in [
            "Done.",
            "Done! All 42 tests pass, and I pushed the branch to origin.",
            "I've updated README.md and fixed the typo in the header component.",
            "You're welcome! Let me know if you need anything else.",
            "Erledigt.",
            "👍",
        ] {
            assert!(!could_help("fix the header of the pricing page", answer), "{answer}");
        }
        assert!(!could_help("can you fix the header of the pricing page?", "Done, in header.tsx."));
    }

    #[test]
    fn a_cause_a_fact_a_short_answer_and_a_users_rule_are() {
        for (prompt, answer) in [
            ("fix it", "Fixed. The pool leaked because the timeout fired before the handshake."),
            ("go on", "Invoices are numbered per year and per legal entity."),
            ("Which port does staging use?", "5433."),
            ("Always use pnpm here, never npm", "Got it."),
            ("Ab jetzt immer pnpm benutzen", "Verstanden."),
            ("Aquí usamos pnpm", "Entendido."),
            ("以后一律使用 pnpm", "好的。"),
            ("", "ステージングのデータベースはポート5433を使います"),
        ] {
            assert!(could_help(prompt, answer), "{answer}");
        }
    }
}
