//! Tells a prompt in which the user lays down a lasting rule, or corrects the agent for good.
//!
//! A needless request to save costs more than a missed one, and "always" or "never" alone is as often
//! in a bug report or a requirement. So a rule needs one sure sign, or several weaker ones close
//! together: that it prescribes, that it is general, and that it is the team's. The words are English.

use std::collections::BTreeSet;
use std::sync::LazyLock;

// Each prompt starts a process, and the full engine takes 10 ms to compile these patterns.
use regex_lite::Regex;

/// People do not state a rule at the end of a long paste.
const MAX_BYTES: usize = 4000;

/// What people tell an agent to do or to leave.
const VERBS: &str = "use|run|ask|add|put|write|commit|push|merge|edit|touch|change|create|call|keep|\
    prefer|check|make|start|include|import|name|log|delete|remove|deploy|install|test|format|wrap|\
    squash|rebase|force|skip|mock|store|pin|update|explain|tell|leave|hardcode|\
    modify|bump|branch|sign|document|follow|pass|do|disable|catch|reply|answer|mention";
const REPOSITORY: &str = r"(in|for|throughout|across|on) (this|our|the whole|all our|all of our) (repo|repository|project|codebase|code base|team|house|monorepo|app|services)|across the (repo|codebase|monorepo)";

/// The weight that the signs of a sentence and of the one after it need together.
const ENOUGH: u8 = 3;
/// Each kind of sign, with its weight. It counts once.
const SIGNS: [(u8, &str); 16] = [
    // It is to last.
    (
        3,
        r"\b(from (now|here) on|going forward|moving forward|for future reference|henceforth|once and for all|now or later|for next time|make (it|that|this) (a habit|part of your routine))\b",
    ),
    (
        3,
        r"\b(in future|in the future|next time),? (please |pls )?(you|always|never|don'?t|do not|just|VERBS)\b",
    ),
    (
        3,
        r"\b(every|all|any|future|later) (of )?(our |my |future )?sessions\b|\b(any|all) of my (projects|repos)\b|\bunless i (say|tell you|ask)\b",
    ),
    // It is called a rule, or is to be kept in mind.
    (
        3,
        r"\b(standing|new|house|team|general|ground|hard|golden) (rule|convention|policy)\s*(:|,|$|is\b|that\b|all\b|here\b)|^(rule|convention|policy)( of thumb)?[^:]{0,25}:|\b(house style|as a (general )?rule|no exceptions)\b",
    ),
    (
        3,
        r"\b(our|the team'?s?|my) (convention|rule|policy|standard|style|preference)s? (is|are|here)\b|\bby convention\b|\bthat'?s (been )?(the|our|a) (\w+ )?(rule|policy|convention|standard)\b",
    ),
    (
        3,
        r"^(remember|note|keep in mind|bear in mind|don'?t forget|do not forget|save this)( this| somewhere| for (later|next time|the future))?( that\b|\s*[:,]| we\b)",
    ),
    // The agent has done it before.
    (
        3,
        r"\bi('ve| have)? (already |just )?(told|keep telling) you\b|\bhow many times\b.*\b(say|tell|told)\b|\b(that'?s|this is) the (second|third|fourth|fifth) time\b|\brepeat (this|myself)\b|\byou keep \w+ing\b|\b(stop|quit) (using|adding|writing|putting|creating|asking|committing|doing|making|changing|telling|suggesting|apologi[sz]ing)\b",
    ),
    // It is a standing order to the agent.
    (
        3,
        r"\b(whenever|every time|any ?time|each time) you\b|^(when|if|before|after) you \w+.*\b(always|never|every time)\b|^when i say\b|^(before|after) (every|each) (commit|push|pr|merge|change|edit)\b",
    ),
    (
        3,
        r"\bi (want|need|expect) you to (always|never)\b|\byou (should|must) (always|never)\b|^(i (always |much |strongly |generally )?)?prefer\b|\bi (don'?t ever|never) want\b|^(always|never|never ever|(don'?t|do not) ever) (VERBS)\b",
    ),
    // It is what the team does.
    (
        3,
        r"\b(team|we)('ve| have| all)? (decided|agreed|standardi[sz]ed|settled on)\b|\b(how|the way|what) (we|everyone( on the team)?) do(es)? (it|things|for all|this here)\b|\bwe (always|never|only|don'?t|do not|no longer) (ever )?(VERBS|allow|hard)\b|\b(is|are) (banned|forbidden|off limits)\b",
    ),
    (
        2,
        r"\b(REPOSITORY)\b|\bwe (prefer|name|say|rebase|squash|follow|stopped)\b|\bwe (use|keep|write|put)\b.*\b(here|everything)\b",
    ),
    (
        2,
        r"\b(everywhere|anywhere|in general|permanent|permanently|any ?more|every time|(stick|keep) (to|with) (it|that|this)|(keep|bear) (that )?in mind|(any|every|each|all) (new )?\w+ you (add|write|touch|create)|all new)\b",
    ),
    // It prescribes, it is general, or it speaks of the team.
    (
        1,
        r"^(use|avoid|stick to|default to|keep|follow|no|only)\b|\b(don'?t|do not|never) (VERBS)\b|\b(must|only|go(es)? (in|through)|follow|allowed)\b|, (not|never|no)\b",
    ),
    (1, r"\b(always|never|ever|every|all|any|anything|each)\b"),
    (1, r"\b(we|our|here)\b"),
    (1, r"\bwe (use|keep|write|put)\b"),
];

/// With these, the weaker signs are those of a bug report or of one task.
const OF_A_TASK: &str = r"\b(fails?|failing|failed|broken?|crash\w*|bug|getting|throws?|says|since|but|right now|at the moment|yet)\b";
const ONLY_FOR_NOW: &str = r"\b(for now|for today|this time|this once|just this|(for|in|during) this (one|task|pr|run|change|refactor|ticket)|t use (this|that|it|these|them))\b";
/// The words that may stand before the sentence proper.
const LEAD_IN: &str = r"^(no,\s*|(nope|nah|ok|okay|and|also|but|oh|so|btw|fyi|ps|please|pls|again|wrong|hey|actually|by the way|one more thing|important)\b[\s,:;!-]*)+";
const QUESTION: &str = r"^(why|what|what'?s|which|where|when (do|does|should|is)|who|how (do|does|can|to|should|would|come)|is|are|does|do (we|you|i)|did|should|can (i|we))\b";
/// Code, quotations and quoted lines are not the user's own statement.
const QUOTED: &str = r#"(?s:```.*?(```|$))|(?m:^\s*(>|//|#|\*|--).*$)|"[^"\n]{12,}"|“[^”\n]*”"#;

struct Patterns {
    signs: [Regex; SIGNS.len()],
    of_a_task: Regex,
    only_for_now: Regex,
    lead_in: Regex,
    question: Regex,
    quoted: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let compile = |pattern: &str| {
        let pattern = pattern.replace("VERBS", VERBS).replace("REPOSITORY", REPOSITORY);
        Regex::new(&pattern).expect("a valid pattern")
    };
    Patterns {
        signs: SIGNS.map(|(_, pattern)| compile(pattern)),
        of_a_task: compile(OF_A_TASK),
        only_for_now: compile(ONLY_FOR_NOW),
        lead_in: compile(LEAD_IN),
        question: compile(QUESTION),
        quoted: compile(QUOTED),
    }
});

pub fn lays_down_a_rule(prompt: &str) -> bool {
    // A slash command has its own way to save.
    if prompt.starts_with('/') {
        return false;
    }
    let text = prompt[..prompt.floor_char_boundary(MAX_BYTES)].to_lowercase().replace('’', "'");
    let text = PATTERNS.quoted.replace_all(&text, " ");
    let text = text.replace(". ", "\n").replace("! ", "\n").replace("? ", "?\n");
    let signs = Vec::from_iter(text.lines().map(signs_in).chain([BTreeSet::new()]));
    let weight =
        |pair: &[BTreeSet<usize>]| pair[0].union(&pair[1]).map(|kind| SIGNS[*kind].0).sum::<u8>();
    signs.windows(2).any(|pair| weight(pair) >= ENOUGH)
}

/// The places in [`SIGNS`] of those that a sentence has.
fn signs_in(sentence: &str) -> BTreeSet<usize> {
    let Patterns { signs, of_a_task, only_for_now, lead_in, question, .. } = &*PATTERNS;
    let sentence = lead_in.replace(sentence.trim(), "");
    if sentence.ends_with('?') || question.is_match(&sentence) || only_for_now.is_match(&sentence) {
        return BTreeSet::new();
    }
    // "Fix the test, and never push to main" has its order in a later clause.
    let clauses = sentence.split(", and ").flat_map(|it| it.split(" - "));
    let least = if of_a_task.is_match(&sentence) { ENOUGH } else { 0 };
    let is_there = |kind: &usize| {
        SIGNS[*kind].0 >= least && clauses.clone().any(|it| signs[*kind].is_match(it))
    };
    (0..SIGNS.len()).filter(is_there).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::lays_down_a_rule;

    #[test]
    fn a_rule_or_a_lasting_correction_counts_and_a_bug_report_or_a_requirement_does_not() {
        for rule in [
            "Always use pnpm here, never npm",
            "From now on, run the linter before you commit.",
            "No, we don't use mocks in the payment tests. Use the sandbox.",
            "Fix the header, and never push to main",
            "we use pnpm, not npm",
            "Remember: invoices are numbered per year",
        ] {
            assert!(lays_down_a_rule(rule), "{rule}");
        }
        for other in [
            "The job always times out",
            "The function should never return null",
            "Should we always use pnpm here?",
            "Never use the cache for now",
            "We use Redis for caching. Add a cache to the orders endpoint",
            "Explain this:\n```\n// we never use locks here\n```",
            "/remember always use pnpm",
        ] {
            assert!(!lays_down_a_rule(other), "{other}");
        }
    }

    /// The prompts are model-written and model-labelled. The signs were chosen on the first 320.
    #[test]
    fn few_other_prompts_pass_for_a_rule_and_most_rules_are_found() {
        let lines = include_str!("../../../tests/fixtures/rule-prompts.jsonl").lines();
        let cases = Vec::from_iter(lines.map(|line| serde_json::from_str::<Value>(line).unwrap()));
        let share = |cases: &[Value], is_a_rule: bool| {
            let prompts = cases
                .iter()
                .filter(|it| it["rule"] == is_a_rule)
                .map(|it| it["prompt"].as_str().unwrap());
            let verdicts = Vec::from_iter(prompts.map(lays_down_a_rule));
            verdicts.iter().filter(|it| **it).count() as f64 / verdicts.len() as f64
        };
        for part in cases.chunks(320) {
            println!(
                "rules found: {:.2}; others taken for one: {:.2}",
                share(part, true),
                share(part, false)
            );
            assert!(share(part, true) >= 0.5 && share(part, false) <= 0.02);
        }
    }
}
