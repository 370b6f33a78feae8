//! Which of the best hits for a prompt an agent is told of. Silence is the usual answer.

use agent_memory_api::Offer;

use super::confidence::CLEAR;
use super::fusion::Ranked;

const MAX_OFFERS: usize = 3;
/// A hit whose score is this near to a clear one's is offered with it, as either may be the answer.
const NEAR: f64 = 0.35;
/// Even then it needs this confidence of its own.
const POSSIBLE: f64 = 0.15;

#[derive(Clone, Copy)]
pub struct Standing {
    score: f64,
    confidence: f64,
}

impl Standing {
    pub fn of<E>(ranked: &Ranked<E>) -> Self {
        Self { score: ranked.score(), confidence: ranked.confidence }
    }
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
