//! Turns the evidence about each candidate into a score. The unit is the keyword part, which is
//! about a half for a note of usual length that has every term once.
//!
//! No part is scaled by the best candidate's: one stray word in common would then count as much as
//! a full match, and bury the note that is a paraphrase.

use agent_memory_models::protocol::Calibration;

use super::keywords::Match;
use crate::domain::period::Period;
use crate::store::corpus::Entry;
use crate::store::search::Closest;

/// More than all other parts together: the note with the identifier comes first.
const EXACT: f64 = 10.0;
const PROJECT: f64 = 0.25;
const DATE: f64 = 0.35;
/// A few words match many questions and answer few. Past a few sentences, length adds nothing.
const SUBSTANCE: f64 = 0.07;
const SUBSTANTIAL_BYTES: f64 = 350.0;
/// Without a vector, a hit with less of the query than this is weak.
const WEAK_SHARE: f64 = 0.3;
const LEADERS: usize = 15;

/// What is known of the query.
pub struct Judge {
    pub calibration: Option<Calibration>,
    /// By its key.
    pub favoured_project: Option<String>,
    pub period: Option<Period>,
}

pub struct Ranked<E> {
    pub candidate: E,
    pub parts: Parts,
    pub is_weak: bool,
    pub closest: Option<Closest>,
    pub terms: Vec<String>,
}

/// A score is the sum of these.
#[derive(Default)]
pub struct Parts {
    pub meaning: f64,
    pub keywords: f64,
    pub exact: f64,
    pub brevity: f64,
    pub date: f64,
    pub project: f64,
    /// From the texts around it: a note's session, or a section's document.
    pub context: f64,
}

impl<E> Ranked<E> {
    pub fn score(&self) -> f64 {
        let Parts { meaning, keywords, exact, brevity, date, project, context } = self.parts;
        meaning + keywords + exact + brevity + date + project + context
    }
}

impl Judge {
    /// `closest` is absent while the note's vectors are pending.
    pub fn weigh<E: Entry>(
        &self,
        candidate: E,
        found: Match,
        closest: Option<Closest>,
    ) -> Ranked<E> {
        let meaning = closest.zip(self.calibration).map(|(passage, model)| (passage.cosine, model));
        let parts = Parts {
            // For a note without a vector, its share of the query stands in.
            meaning: meaning.map_or((found.share - WEAK_SHARE) / 2.0, |(cosine, model)| {
                f64::from((cosine - model.weak_below) * model.scale)
            }),
            keywords: found.bm25,
            exact: EXACT * found.exact_share,
            brevity: SUBSTANCE
                * (f64::from(candidate.bytes()) / SUBSTANTIAL_BYTES).clamp(0.07, 1.0).ln(),
            date: self
                .period
                .zip(candidate.occurred_at())
                .map_or(0.0, |(period, at)| DATE * period.nearness(at)),
            project: if self.favoured_project.as_deref() == Some(candidate.project()) {
                PROJECT
            } else {
                0.0
            },
            context: 0.0,
        };
        let is_weak = found.share.max(found.exact_share) < 0.999
            && meaning.map_or(found.share < WEAK_SHARE, |(cosine, model)| {
                cosine + model.keyword_share * (found.share as f32) < model.weak_below
            });
        Ranked { candidate, parts, is_weak, closest, terms: found.terms }
    }
}

/// Best first, and of equals the newest.
pub fn order<E: Entry>(ranking: &mut [Ranked<E>]) {
    ranking.sort_by(|a, b| {
        b.score()
            .total_cmp(&a.score())
            .then(b.candidate.occurred_at().cmp(&a.candidate.occurred_at()))
    });
}

/// The best of an ordered ranking, each with its lead over the last of them.
pub fn leaders<E>(ranking: &[Ranked<E>]) -> impl Iterator<Item = (&E, f64)> {
    // The bonus for an identifier is its holder's alone.
    let worth = |ranked: &Ranked<E>| ranked.score() - ranked.parts.exact;
    let best = &ranking[..ranking.len().min(LEADERS)];
    let floor = best.iter().map(worth).fold(f64::INFINITY, f64::min);
    best.iter().map(move |ranked| (&ranked.candidate, worth(ranked) - floor))
}
