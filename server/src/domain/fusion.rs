//! Turns the evidence about each candidate into a score. The unit is the keyword part, which is
//! about a half for a note of usual length that has every term once.
//!
//! No part is scaled by the best candidate's: one stray word in common would then count as much as
//! a full match, and bury the note that is a paraphrase.

use agent_memory_models::protocol::Calibration;
use jiff::Timestamp;

use super::period::Period;

/// The bonus for containing an identifier from the query. It outweighs every other part.
const EXACT: f64 = 10.0;
/// The bonus for belonging to the project that the caller works in.
const PROJECT: f64 = 0.25;
/// The bonus for having happened in a period that the query names.
const DATE: f64 = 0.35;
/// The weight of the penalty for a short text, which matches many questions and answers few.
const SUBSTANCE: f64 = 0.07;
/// A text of this length or more has no such penalty.
const SUBSTANTIAL_BYTES: f64 = 350.0;
/// Without a vector, a hit with less of the query than this is weak.
const WEAK_SHARE: f64 = 0.3;
/// This many of the best hits raise the scores of the texts around them.
const LEADERS: usize = 15;

/// What scoring needs to know of a note or a section.
pub trait Scorable {
    /// The key of its project.
    fn project(&self) -> &str;
    fn bytes(&self) -> i32;
    fn occurred_at(&self) -> Option<Timestamp>;
}

/// How well one note matches the keywords.
#[derive(Clone, Debug, Default)]
pub struct Match {
    /// As a share of the most that the query could score.
    pub bm25: f64,
    /// The share of the query's terms that it has, weighted by their rarity.
    pub share: f64,
    /// The same, among the query's identifiers.
    pub exact_share: f64,
    pub terms: Vec<String>,
}

/// The passage of a note that is closest to the query.
#[derive(Clone, Copy)]
pub struct Closest {
    pub start_byte: usize,
    pub cosine: f32,
}

/// Scores the candidates of one query.
pub struct Scorer {
    pub calibration: Option<Calibration>,
    /// The key of the project that the caller works in.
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

impl Scorer {
    /// `closest` is absent while the note's vectors are pending.
    pub fn score<E: Scorable>(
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

/// Sorts by score, and among equal scores puts the newest first.
pub fn order<E: Scorable>(ranking: &mut [Ranked<E>]) {
    ranking.sort_by(|a, b| {
        b.score()
            .total_cmp(&a.score())
            .then(b.candidate.occurred_at().cmp(&a.candidate.occurred_at()))
    });
}

/// The best of an ordered ranking, each with its lead over the last of them.
pub fn leaders<E>(ranking: &[Ranked<E>]) -> impl Iterator<Item = (&E, f64)> {
    // The bonus for an identifier is left out, so that it does not spread to neighbours.
    let worth = |ranked: &Ranked<E>| ranked.score() - ranked.parts.exact;
    let best = &ranking[..ranking.len().min(LEADERS)];
    let floor = best.iter().map(worth).fold(f64::INFINITY, f64::min);
    best.iter().map(move |ranked| (&ranked.candidate, worth(ranked) - floor))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODEL: Calibration =
        Calibration { scale: 2.0, similar_from: 0.9, weak_below: 0.5, keyword_share: 0.2 };

    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Text {
        project: &'static str,
        bytes: i32,
        day: &'static str,
    }

    const USUAL: Text = Text { project: "api", bytes: 400, day: "2026-03-10" };

    impl Scorable for Text {
        fn project(&self) -> &str {
            self.project
        }

        fn bytes(&self) -> i32 {
            self.bytes
        }

        fn occurred_at(&self) -> Option<Timestamp> {
            format!("{}T12:00:00Z", self.day).parse().ok()
        }
    }

    fn scorer() -> Scorer {
        Scorer { calibration: Some(MODEL), favoured_project: None, period: None }
    }

    fn having(share: f64) -> Match {
        Match { bm25: share / 2.0, share, ..Match::default() }
    }

    fn at(cosine: f32) -> Option<Closest> {
        Some(Closest { start_byte: 0, cosine })
    }

    #[test]
    fn an_identifier_outweighs_every_other_part_together() {
        let period = Period::named_in("in March 2026", "2026-12-01T00:00:00Z".parse().unwrap());
        let scorer = Scorer { favoured_project: Some("api".into()), period, ..scorer() };
        let best_without = scorer.score(USUAL, having(1.0), at(1.0));
        assert_eq!((best_without.parts.project, best_without.parts.date), (PROJECT, DATE));

        let worst = Text { project: "web", bytes: 10, day: "2020-01-01" };
        let holder = scorer.score(worst, Match { exact_share: 1.0, ..having(0.1) }, at(0.0));
        assert!(holder.score() > best_without.score() && !holder.is_weak);
    }

    #[test]
    fn a_paraphrase_beats_one_stray_word_in_common() {
        let paraphrase = scorer().score(USUAL, having(0.0), at(0.7));
        let stray = scorer().score(USUAL, having(0.2), at(0.3));
        assert!(paraphrase.score() > stray.score());
        assert_eq!((paraphrase.is_weak, stray.is_weak), (false, true));
    }

    #[test]
    fn keywords_make_up_for_a_low_cosine() {
        let is_weak = |share, cosine| scorer().score(USUAL, having(share), at(cosine)).is_weak;
        assert!(is_weak(0.0, 0.45) && !is_weak(0.5, 0.45));
        assert!(is_weak(0.9, 0.1) && !is_weak(1.0, 0.1));
    }

    #[test]
    fn without_a_vector_the_share_of_the_query_decides() {
        let no_model = Scorer { calibration: None, ..scorer() };
        for (scorer, closest) in [(scorer(), None), (no_model, at(0.99))] {
            let [few, most] = [0.2, 0.8].map(|share| scorer.score(USUAL, having(share), closest));
            assert!(few.is_weak && few.parts.meaning < 0.0);
            assert!(!most.is_weak && most.parts.meaning > 0.0);
        }
    }

    #[test]
    fn a_short_text_loses_score_and_a_long_one_gains_none() {
        let brevity =
            |bytes| scorer().score(Text { bytes, ..USUAL }, having(1.0), None).parts.brevity;
        assert!(brevity(40) < brevity(200) && brevity(200) < 0.0);
        assert_eq!((brevity(350), brevity(1_000_000)), (0.0, 0.0));
        assert_eq!(brevity(0), brevity(10));
    }

    #[test]
    fn the_best_comes_first_and_among_equals_the_newest() {
        let mut ranking = [("2026-01-01", 0.5), ("2026-02-01", 0.5), ("2025-01-01", 0.9)]
            .map(|(day, share)| scorer().score(Text { day, ..USUAL }, having(share), None));
        order(&mut ranking);
        assert_eq!(ranking.map(|it| it.candidate.day), ["2025-01-01", "2026-02-01", "2026-01-01"]);
    }

    #[test]
    fn a_lead_is_measured_from_the_last_leader_and_leaves_out_identifiers() {
        let holder = Match { exact_share: 1.0, ..having(1.0) };
        let matches = std::iter::once(holder).chain((0..30).map(|_| having(0.5)));
        let ranking: Vec<_> = matches.map(|found| scorer().score(USUAL, found, at(0.6))).collect();
        let leads: Vec<_> = leaders(&ranking).map(|(_, lead)| lead).collect();
        assert!((leads[0] - 0.25).abs() < 1e-9, "{leads:?}");
        assert_eq!(leads[1..], [0.0; LEADERS - 1]);
    }
}
