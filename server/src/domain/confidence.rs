//! How likely a hit is to bear on its query. A score says only which hit is best, and some hit is
//! the best for any query.
//!
//! The weights are those of a logistic fit. `docs/benchmarks.md` says on what.

/// The prompt hook speaks from this confidence on.
pub const CLEAR: f64 = 0.5;
/// It offers an entry of the archive only from this one on.
pub const VERY_CLEAR: f64 = 0.98;
/// A hit with less confidence is marked as weak. Someone who searches accepts more doubt.
pub const PLAUSIBLE: f64 = 0.4;

/// What speaks for a hit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Signs {
    /// None while there is no vector.
    pub closeness: Option<Closeness>,
    /// BM25, as a share of the most that the query could score.
    pub bm25: f64,
    /// How much of the query is identifiers that the hit has.
    pub identifiers: f64,
    pub query_words: usize,
    pub hit_bytes: i32,
    /// How many texts were searched.
    pub texts: f64,
    /// Whether the hit is a note that says for which tasks it is needed.
    pub has_when: bool,
}

/// In the unit of a score, so that one set of weights serves every model.
#[derive(Clone, Copy, Debug)]
pub struct Closeness {
    pub meaning: f64,
    /// Over the texts that are merely on the same subject.
    pub lead: f64,
}

impl Signs {
    /// From 0 to 1. Past each clamp, more or less of that quantity changes nothing.
    pub fn confidence(self) -> f64 {
        // A share of a long query is more words in common than the same share of a short one.
        let words = self.bm25 * (self.query_words.clamp(4, 100) as f64 / 10.0).sqrt();
        // Among more texts, and in a longer one, something is close by chance.
        let crowd = (self.texts.clamp(100.0, 700.0) / 100.0).ln();
        let length = (f64::from(self.hit_bytes).clamp(60.0, 500.0) / 200.0).ln();
        // A note's tasks are short. They are close to any short prompt, and less so to a long one.
        let verbosity = (self.query_words.clamp(4, 40) as f64 / 10.0).ln();
        let log_odds = match self.closeness {
            Some(Closeness { meaning, lead }) if self.has_when => {
                6.5 * meaning + 1.4 * lead + 9.2 * words - 1.2 * crowd + 2.0 * verbosity - 0.9
            }
            Some(Closeness { meaning, lead }) => {
                6.5 * meaning + 1.4 * lead + 9.2 * words - 2.35 * crowd - length - 0.25
            }
            None => 17.0 * words - 1.4 * crowd - 1.2 * length - 3.0,
        };
        1.0 / (1.0 + (-log_odds - 12.0 * self.identifiers.powi(2)).exp())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(meaning: f64) -> Signs {
        let closeness = Some(Closeness { meaning, lead: 0.2 });
        Signs { closeness, query_words: 10, hit_bytes: 200, texts: 50.0, ..Signs::default() }
    }

    #[test]
    fn a_paraphrase_is_clear_in_a_small_store_and_needs_words_in_common_in_a_large_one() {
        let crowded = Signs { texts: 1e6, ..at(0.2) };
        assert!(at(0.2).confidence() > CLEAR && crowded.confidence() < PLAUSIBLE);
        assert!(Signs { bm25: 0.4, ..crowded }.confidence() > CLEAR);
    }

    #[test]
    fn a_stray_word_is_weak_and_an_identifier_that_is_asked_for_is_clear() {
        assert!(Signs { bm25: 0.05, ..at(-0.4) }.confidence() < PLAUSIBLE);
        assert!(Signs { bm25: 0.3, identifiers: 1.0, ..at(-0.4) }.confidence() > CLEAR);
    }

    #[test]
    fn without_a_vector_the_words_decide() {
        let [few, most] = [0.05, 0.3].map(|bm25| Signs { closeness: None, bm25, ..at(0.0) });
        assert!(few.confidence() < PLAUSIBLE && most.confidence() > CLEAR);
    }
}
