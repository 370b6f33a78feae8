//! Which of the best hits for a prompt an agent is told of. Silence is the usual answer.

use agent_memory_api::Offer;

use super::confidence::{CLEAR, VERY_CLEAR};
use super::fusion::Ranked;

const MAX_OFFERS: usize = 3;
/// A hit whose score is this near to a clear one's is offered with it, as either may be the answer.
const NEAR: f64 = 0.35;
/// Even then it needs this confidence of its own.
const POSSIBLE: f64 = 0.15;
const QUESTION_WORDS: [&str; 8] =
    ["explain", "how", "what", "when", "where", "which", "who", "why"];
/// Fewer words with a question mark, such as "any others in there?", only steer the work.
const WORDS_OF_A_QUESTION: usize = 6;
const NO_GUIDANCE: [&str; 9] = [
    "authors",
    "changelog",
    "changes",
    "code_of_conduct",
    "copying",
    "history",
    "license",
    "news",
    "notice",
];
/// What a note gains in a follow-up's ranking, for having been nearest to the prompt before.
const CARRIED_OVER: f64 = 0.9;

#[derive(Clone, Copy)]
pub struct Standing {
    score: f64,
    confidence: f64,
}

impl Standing {
    pub fn of<E>(ranked: &Ranked<E>) -> Self {
        Self { score: ranked.score(), confidence: ranked.confidence }
    }

    /// The documentation answers questions. Nearly any task shares its words with some page, so for a
    /// task a section counts only if it is very clear.
    pub fn of_a_section<E>(ranked: &Ranked<E>, prompt: &str) -> Self {
        let first_word = prompt.split([' ', '\'']).next().unwrap_or_default().to_lowercase();
        let is_a_question = QUESTION_WORDS.contains(&first_word.as_str())
            || prompt.split_whitespace().count() >= WORDS_OF_A_QUESTION && prompt.ends_with('?');
        let counts = ranked.confidence >= if is_a_question { CLEAR } else { VERY_CLEAR };
        Self { score: ranked.score(), confidence: if counts { ranked.confidence } else { 0.0 } }
    }
}

/// False for a page that records the past or is boilerplate, and so tells nobody how to do a task.
pub fn is_guidance(path: &str) -> bool {
    let (path, name) =
        (path.to_lowercase(), path.rsplit('/').next().unwrap_or(path).to_lowercase());
    let stem = name.split('.').next().unwrap_or_default();
    !NO_GUIDANCE.contains(&stem) && !path.contains("_template")
}

/// Takes rankings whose scores cannot be compared, such as of notes and of sections, each with its
/// best first. Gives what becomes of each hit.
pub fn decide<const N: usize>(rankings: [Vec<Standing>; N]) -> [Vec<Offer>; N] {
    let mut offers = rankings.each_ref().map(|hits| vec![Offer::Doubtful; hits.len()]);
    let mut worthy = Vec::new();
    for (ranking, hits) in rankings.iter().enumerate() {
        let Some(leader) = hits.iter().find(|hit| hit.confidence >= CLEAR) else { continue };
        let mut turn = 0;
        for (place, hit) in hits.iter().enumerate() {
            let is_near = leader.score - hit.score < NEAR && hit.confidence >= POSSIBLE;
            if is_near {
                worthy.push((turn, ranking, place));
                turn += 1;
            }
            if is_near || hit.confidence >= CLEAR {
                offers[ranking][place] = Offer::Outranked;
            }
        }
    }
    // The rankings take turns.
    worthy.sort_unstable();
    for (_, ranking, place) in worthy.into_iter().take(MAX_OFFERS) {
        offers[ranking][place] = Offer::Offered;
    }
    offers
}

/// Nobody chose to save an entry of the archive, so only the best is offered, and only if very clear.
pub fn decide_on_the_archive(hits: impl Iterator<Item = Standing>) -> impl Iterator<Item = Offer> {
    hits.enumerate().map(|(place, hit)| match (place, hit.confidence >= VERY_CLEAR) {
        (0, true) => Offer::Offered,
        (_, true) => Offer::Outranked,
        (_, false) => Offer::Doubtful,
    })
}

/// For a note that bears on the earlier prompt, and on what a follow-up adds to it. `place` is where
/// it stood for the earlier one, counted from zero.
pub fn carry_over<E>(ranked: &mut Ranked<E>, place: usize) {
    ranked.parts.context += CARRIED_OVER / (1 + place) as f64;
    ranked.confidence = ranked.confidence.max(CLEAR);
}

#[cfg(test)]
mod tests {
    use Offer::*;

    use super::*;

    fn ranking(hits: &[(f64, f64)]) -> Vec<Standing> {
        hits.iter().map(|&(score, confidence)| Standing { score, confidence }).collect()
    }

    #[test]
    fn nothing_is_offered_without_a_clear_hit() {
        let offers = decide([ranking(&[(2.0, 0.49), (1.9, 0.4)]), ranking(&[])]);
        assert_eq!(offers, [vec![Doubtful; 2], vec![]]);
    }

    #[test]
    fn a_clear_hit_brings_only_those_that_are_possible_and_near_it() {
        let hits = ranking(&[(1.0, 0.9), (0.9, 0.3), (0.8, 0.1), (0.5, 0.6), (0.4, 0.3)]);
        assert_eq!(decide([hits]), [[Offered, Offered, Doubtful, Outranked, Doubtful]]);
    }

    #[test]
    fn notes_and_sections_share_three_places() {
        let hits = || ranking(&[(1.0, 0.9); 3]);
        let expected = [[Offered, Offered, Outranked], [Offered, Outranked, Outranked]];
        assert_eq!(decide([hits(), hits()]), expected);
    }
}
