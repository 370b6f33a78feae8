//! Turns the keyword and vector evidence about each candidate into one order.

use agent_memory_models::protocol::Calibration;

use super::keywords::Match;
use crate::store::search::{Candidate, Closest};

/// Meaning's part of a score between 0 and 1. Keywords have the rest.
const VECTOR_WEIGHT: f64 = 0.6;
/// More than all other parts together: the note with the identifier comes first.
const EXACT_BONUS: f64 = 1.5;
const PROJECT_BONUS: f64 = 0.15;
/// Without a vector, a hit with less of the query than this is weak.
const WEAK_SHARE: f64 = 0.3;

pub struct Ranked {
    pub candidate: Candidate,
    pub score: f64,
    pub is_weak: bool,
    pub closest_passage: Option<usize>,
}

/// `matches` has one entry per candidate. `closest` lacks those whose vectors are still pending.
pub fn rank(
    candidates: Vec<Candidate>,
    matches: Vec<Match>,
    closest: Vec<Closest>,
    calibration: Option<Calibration>,
    favoured_project: Option<&str>,
) -> Vec<Ranked> {
    let best_bm25 = matches.iter().map(|found| found.bm25).fold(f64::EPSILON, f64::max);
    let cosines = || closest.iter().map(|passage| passage.cosine);
    let (low, high) = (cosines().fold(1.0, f32::min), cosines().fold(-1.0, f32::max));
    let mut passages: Vec<Option<&Closest>> = vec![None; candidates.len()];
    closest.iter().for_each(|passage| passages[passage.place] = Some(passage));

    let ranked = |((candidate, found), passage): ((Candidate, Match), Option<&Closest>)| {
        let keyword = found.bm25 / best_bm25;
        // With few candidates, a tiny spread of cosines must not be stretched into a verdict.
        let meaning = passage
            .map_or(keyword, |p| f64::from(1.0 - (high - p.cosine) / (high - low).max(0.03)));
        let is_favoured = favoured_project == Some(&candidate.project);
        let score = VECTOR_WEIGHT * meaning
            + (1.0 - VECTOR_WEIGHT) * keyword
            + EXACT_BONUS * found.exact_share
            + if is_favoured { PROJECT_BONUS } else { 0.0 };
        let is_weak = is_weak(&found, passage.zip(calibration));
        Ranked { candidate, score, is_weak, closest_passage: passage.map(|p| p.start_byte) }
    };
    let mut ranking: Vec<_> =
        candidates.into_iter().zip(matches).zip(passages).map(ranked).collect();
    ranking.sort_by(|a, b| {
        b.score.total_cmp(&a.score).then(b.candidate.occurred_at.cmp(&a.candidate.occurred_at))
    });
    ranking
}

fn is_weak(found: &Match, meaning: Option<(&Closest, Calibration)>) -> bool {
    let has_all_of_it = found.share.max(found.exact_share) > 0.999;
    !has_all_of_it
        && meaning.map_or(found.share < WEAK_SHARE, |(passage, calibration)| {
            passage.cosine + calibration.keyword_share * (found.share as f32)
                < calibration.weak_below
        })
}
