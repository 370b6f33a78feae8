//! Turns the evidence about each candidate into a score. A good hit leads the tenth by about a half.
//!
//! No part is scaled by the best candidate's: one stray word in common would then count as much as
//! a full match, and bury the note that is a paraphrase.

use agent_memory_models::protocol::Calibration;
use jiff::Timestamp;

use super::confidence::{self, Closeness, Signs};
use super::period::Period;

/// The weight of BM25, where the query's words single out a few texts.
const KEYWORDS: f64 = 2.0;
/// They do so if the runner-up of [`Field`] has this much less BM25 than the best.
const SELECTIVE_LEAD: f64 = 0.7;
/// The share of that weight which is left where many texts have the words alike.
const MIN_SELECTIVITY: f64 = 0.15;
/// The bonus for the identifier that is all of the query. It outweighs every other part, and falls
/// with the square of the identifier's share of the query.
const EXACT: f64 = 5.0;
/// The bonus for belonging to the project that the caller works in.
const PROJECT: f64 = 0.25;
/// The bonus for having happened in a period that the query names.
const DATE: f64 = 0.6;
/// How much that bonus grows for a query that names nothing else, such as `today`.
const DATE_ALONE: f64 = 3.0;
/// The weight of the penalty for a short text, which matches many questions and answers few.
const SUBSTANCE: f64 = 0.18;
/// A text of this length or more has no such penalty.
const SUBSTANTIAL_BYTES: f64 = 180.0;
/// Without a vector, a hit with this share of the query counts as neither close nor far in meaning.
const NEUTRAL_SHARE: f64 = 0.3;
/// The meaning of a text on another subject. It stands in where a store has too few to measure it.
const UNRELATED: f64 = -0.45;
/// This many of the best hits raise the scores of the texts around them.
const LEADERS: usize = 30;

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
    /// The share of the query's words that are identifiers which it has. A common one counts less.
    pub exact_share: f64,
    pub terms: Vec<String>,
}

/// The passage of a note that is closest to the query.
#[derive(Clone, Copy)]
pub struct Closest {
    pub start_byte: usize,
    pub cosine: f32,
}

/// What the candidates of one query are measured against. The runner-up is the eleventh best, which
/// is seldom an answer and shows how well a text does that is only on the same subject.
#[derive(Clone, Copy)]
pub struct Field {
    /// How well the query's words tell the best texts from the rest, up to 1.
    selectivity: f64,
    runner_up_cosine: Option<f32>,
}

/// Scores the candidates of one query.
pub struct Scorer {
    pub calibration: Option<Calibration>,
    /// The key of the project that the caller works in.
    pub favoured_project: Option<String>,
    pub period: Option<Period>,
    pub query_words: usize,
    /// How many texts pass the filter.
    pub texts: f64,
}

pub struct Ranked<E> {
    pub candidate: E,
    pub parts: Parts,
    /// How likely its own text is to bear on the query, from 0 to 1.
    pub confidence: f64,
    signs: Signs,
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
    /// From the texts around it: a note's session, a section's document, or the prompt before.
    pub context: f64,
    /// From what is known of whether a note holds.
    pub trust: f64,
}

impl<E> Ranked<E> {
    pub fn score(&self) -> f64 {
        let Parts { meaning, keywords, exact, brevity, date, project, context, trust } = self.parts;
        meaning + keywords + exact + brevity + date + project + context + trust
    }

    /// For when the note has been read, and turns out to have a `when`.
    pub fn allow_for_when(&mut self) {
        let was_raised = self.confidence > self.signs.confidence();
        self.signs.has_when = true;
        self.confidence =
            self.signs.confidence().max(if was_raised { self.confidence } else { 0.0 });
    }

    /// A candidate under the better of two readings. It bears on the query if it bears on either.
    pub fn or_better(self, other: Self) -> Self {
        let surer = if other.confidence > self.confidence { &other } else { &self };
        let (confidence, signs) = (surer.confidence, surer.signs);
        Self { confidence, signs, ..if other.score() > self.score() { other } else { self } }
    }

    pub fn is_weak(&self) -> bool {
        self.confidence < confidence::PLAUSIBLE
    }
}

impl Field {
    const RUNNER_UP: usize = 10;

    pub fn of(matches: &[Match], closest: &[Option<Closest>]) -> Self {
        let mut bm25: Vec<_> = matches.iter().map(|found| found.bm25).collect();
        let mut cosines: Vec<_> = closest.iter().flatten().map(|it| it.cosine).collect();
        bm25.sort_by(|a, b| b.total_cmp(a));
        cosines.sort_by(|a, b| b.total_cmp(a));
        let runner_up = bm25.get(Self::RUNNER_UP).filter(|it| **it > 0.0);
        let lead = runner_up.map_or(1.0, |runner_up| 1.0 - runner_up / bm25[0]);
        Self {
            selectivity: (lead / SELECTIVE_LEAD).powi(2).clamp(MIN_SELECTIVITY, 1.0),
            runner_up_cosine: cosines.get(Self::RUNNER_UP).copied(),
        }
    }
}

impl Scorer {
    /// `closest` is absent while the note's vectors are pending.
    pub fn score<E: Scorable>(
        &self,
        candidate: E,
        found: Match,
        closest: Option<Closest>,
        field: Field,
    ) -> Ranked<E> {
        let closeness = closest.zip(self.calibration).map(|(passage, model)| {
            let meaning = model.meaning(passage.cosine);
            let runner_up = field.runner_up_cosine.map_or(UNRELATED, |it| model.meaning(it));
            Closeness { meaning, lead: meaning - runner_up }
        });
        let date = DATE * (1.0 + DATE_ALONE / (1 + self.query_words.pow(2)) as f64);
        let parts = Parts {
            // For a note without a vector, its share of the query stands in.
            meaning: closeness.map_or(found.share - NEUTRAL_SHARE, |it| it.meaning),
            keywords: KEYWORDS * field.selectivity * found.bm25,
            exact: EXACT * found.exact_share.powi(2),
            brevity: SUBSTANCE
                * (f64::from(candidate.bytes()) / SUBSTANTIAL_BYTES).clamp(0.07, 1.0).ln(),
            date: self
                .period
                .zip(candidate.occurred_at())
                .map_or(0.0, |(period, at)| date * period.nearness(at)),
            project: if self.favoured_project.as_deref() == Some(candidate.project()) {
                PROJECT
            } else {
                0.0
            },
            ..Parts::default()
        };
        let signs = Signs {
            closeness,
            bm25: found.bm25,
            identifiers: found.exact_share,
            query_words: self.query_words,
            hit_bytes: candidate.bytes(),
            texts: self.texts,
            has_when: false,
        };
        // A text with every term of the query is never weak.
        let least = if found.share > 0.999 { confidence::PLAUSIBLE } else { 0.0 };
        let confidence = signs.confidence().max(least);
        Ranked { candidate, parts, confidence, signs, closest, terms: found.terms }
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
        Calibration { scale: 2.0, similar_from: 0.9, related_from: 0.5, is_english_only: false };
    const FIELD: Field = Field { selectivity: 1.0, runner_up_cosine: Some(0.3) };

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
        let calibration = Some(MODEL);
        Scorer { calibration, favoured_project: None, period: None, query_words: 8, texts: 50.0 }
    }

    fn having(share: f64) -> Match {
        Match { bm25: share / 2.0, share, ..Match::default() }
    }

    fn at(cosine: f32) -> Option<Closest> {
        Some(Closest { start_byte: 0, cosine })
    }

    #[test]
    fn an_identifier_counts_for_what_it_is_within_the_query() {
        let period = Period::named_in("in March 2026", "2026-12-01T00:00:00Z".parse().unwrap());
        let scorer = Scorer { favoured_project: Some("api".into()), period, ..scorer() };
        let best_without = scorer.score(USUAL, having(1.0), at(1.0), FIELD);
        assert!(best_without.parts.project == PROJECT && best_without.parts.date >= DATE);

        let worst = Text { project: "web", bytes: 10, day: "2020-01-01" };
        let holder =
            |exact_share| scorer.score(worst, Match { exact_share, ..having(0.1) }, at(0.2), FIELD);
        assert!(holder(1.0).score() > best_without.score() && !holder(1.0).is_weak());
        assert!(holder(0.02).parts.exact < 0.01 && holder(0.02).is_weak());
    }

    #[test]
    fn a_paraphrase_beats_one_stray_word_in_common() {
        let paraphrase = scorer().score(USUAL, having(0.0), at(0.7), FIELD);
        let stray = scorer().score(USUAL, having(0.2), at(0.3), FIELD);
        assert!(paraphrase.score() > stray.score());
        assert_eq!((paraphrase.is_weak(), stray.is_weak()), (false, true));
    }

    #[test]
    fn keywords_make_up_for_a_low_cosine() {
        let is_weak =
            |share, cosine| scorer().score(USUAL, having(share), at(cosine), FIELD).is_weak();
        assert!(is_weak(0.0, 0.35) && !is_weak(0.7, 0.35));
        assert!(is_weak(0.9, 0.0) && !is_weak(1.0, 0.0));
    }

    #[test]
    fn words_that_many_texts_have_alike_count_less() {
        let selectivity = |others| {
            let matches = Vec::from_iter([1.0].into_iter().chain([others; 20]).map(having));
            Field::of(&matches, &[]).selectivity
        };
        assert_eq!(
            [selectivity(0.0), selectivity(0.2), selectivity(1.0)],
            [1.0, 1.0, MIN_SELECTIVITY]
        );
        assert!(selectivity(0.6) < selectivity(0.4));
    }

    #[test]
    fn without_a_vector_the_share_of_the_query_decides() {
        let no_model = Scorer { calibration: None, ..scorer() };
        for (scorer, closest) in [(scorer(), None), (no_model, at(0.99))] {
            let [few, most] = [0.2, 0.8].map(|it| scorer.score(USUAL, having(it), closest, FIELD));
            assert!(few.is_weak() && few.parts.meaning < 0.0);
            assert!(!most.is_weak() && most.parts.meaning > 0.0);
        }
    }

    #[test]
    fn a_short_text_loses_score_and_a_long_one_gains_none() {
        let brevity =
            |bytes| scorer().score(Text { bytes, ..USUAL }, having(1.0), None, FIELD).parts.brevity;
        assert!(brevity(40) < brevity(100) && brevity(100) < 0.0);
        assert_eq!((brevity(180), brevity(1_000_000)), (0.0, 0.0));
        assert_eq!(brevity(0), brevity(10));
    }

    #[test]
    fn the_best_comes_first_and_among_equals_the_newest() {
        let mut ranking = [("2026-01-01", 0.5), ("2026-02-01", 0.5), ("2025-01-01", 0.9)]
            .map(|(day, share)| scorer().score(Text { day, ..USUAL }, having(share), None, FIELD));
        order(&mut ranking);
        assert_eq!(ranking.map(|it| it.candidate.day), ["2025-01-01", "2026-02-01", "2026-01-01"]);
    }

    #[test]
    fn a_lead_is_measured_from_the_last_leader_and_leaves_out_identifiers() {
        let holder = Match { exact_share: 1.0, ..having(1.0) };
        let matches = std::iter::once(holder).chain((0..40).map(|_| having(0.5)));
        let ranking: Vec<_> =
            matches.map(|found| scorer().score(USUAL, found, at(0.6), FIELD)).collect();
        let leads: Vec<_> = leaders(&ranking).map(|(_, lead)| lead).collect();
        assert!((leads[0] - 0.5).abs() < 1e-9, "{leads:?}");
        assert_eq!(leads[1..], [0.0; LEADERS - 1]);
    }
}
