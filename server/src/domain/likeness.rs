//! How likely two notes are to speak of the same thing. It cannot tell whether they agree.
//!
//! The more notes a project has on one subject, the closer the nearest one is by chance. So a note
//! has to be close, and also to stand out from the others that are near. Closeness is in the unit of
//! a score, and is zero at the model's `similar_from`.

use std::ops::Range;

use agent_memory_models::protocol::Calibration;

use super::reversal;

/// The nearest notes at these places, counted from zero, show how close a note is by chance.
const CROWD: Range<usize> = 2..7;
/// The closeness of a place that is empty, because the project has fewer notes.
const NOBODY: f64 = -0.35;
/// A similar note's closeness and share of terms add up to this, plus a part of the crowd's closeness.
const SIMILAR_FROM: f64 = 0.5;
const WEIGHT_OF_THE_CROWD: f64 = 0.82;
/// A decision, or a note that announces a change, probably has a predecessor. That may be this much
/// further away.
const ALLOWANCE_OF_A_DECISION: f64 = 0.33;
const ALLOWANCE_OF_A_CHANGE: f64 = 0.1;
/// Two notes on the very same subject are this close, lead the crowd by this much, and share this
/// much of the later one's terms.
const SAME_FROM: f64 = 0.33;
const SAME_LEAD: f64 = 0.38;
const SAME_SHARE: f64 = 0.18;
/// Notes this close differ in a word or two, and those may be their only rare ones.
const ALL_BUT_EQUAL: f64 = 0.8;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Likeness {
    Unlike,
    /// Worth showing to the note's author.
    Similar,
    /// Close enough for one to be marked as newer, if there is [evidence](reversal) too.
    SameSubject,
}

/// Judges the notes that are nearest to a new one.
pub struct Neighbourhood {
    model: Calibration,
    crowd: f64,
    allowance: f64,
}

impl Neighbourhood {
    /// Takes the cosines of a note's nearest others, the largest first.
    pub fn of(text: &str, cosines: &[f32], model: Calibration) -> Self {
        let crowd =
            CROWD.map(|place| cosines.get(place).map_or(NOBODY, |it| closeness(*it, model)));
        let crowd = (crowd.sum::<f64>() / CROWD.len() as f64).max(NOBODY);
        let allowance = match text {
            _ if reversal::states_a_decision(text) => ALLOWANCE_OF_A_DECISION,
            _ if reversal::announces_a_change(text) => ALLOWANCE_OF_A_CHANGE,
            _ => 0.0,
        };
        Self { model, crowd, allowance }
    }

    /// By how much another note is more alike than a similar one has to be. `share` is how much of
    /// the new note's terms it has, weighted by their rarity.
    pub fn margin(&self, cosine: f32, share: f64) -> f64 {
        let threshold = SIMILAR_FROM + WEIGHT_OF_THE_CROWD * self.crowd;
        closeness(cosine, self.model) + share + self.allowance - threshold
    }

    pub fn judge(&self, cosine: f32, share: f64) -> Likeness {
        let closeness = closeness(cosine, self.model);
        if self.margin(cosine, share) < 0.0 {
            return Likeness::Unlike;
        }
        let has_the_words = share >= SAME_SHARE || closeness >= ALL_BUT_EQUAL;
        match closeness >= SAME_FROM.max(self.crowd + SAME_LEAD) && has_the_words {
            true => Likeness::SameSubject,
            false => Likeness::Similar,
        }
    }
}

fn closeness(cosine: f32, model: Calibration) -> f64 {
    f64::from((cosine - model.similar_from) * model.scale)
}

#[cfg(test)]
mod tests {
    use agent_memory_models::catalog::DEFAULT;

    use super::Likeness::{SameSubject, Similar, Unlike};
    use super::*;

    #[test]
    fn a_note_has_to_stand_out_from_the_others_that_are_near() {
        let judge = |text, cosine: f32, share, crowd: f32| {
            let cosines = [&[cosine][..], &[crowd; 6]].concat();
            Neighbourhood::of(text, &cosines, DEFAULT.calibration).judge(cosine, share)
        };
        assert_eq!([judge("", 0.7, 0.0, 0.55), judge("", 0.76, 0.0, 0.55)], [Unlike, Similar]);
        assert_eq!([judge("", 0.76, 0.0, 0.7), judge("", 0.76, 0.3, 0.7)], [Unlike, Similar]);
        assert_eq!([judge("", 0.85, 0.3, 0.6), judge("", 0.96, 0.9, 0.95)], [SameSubject, Similar]);
        assert_eq!(judge("We will use Istio", 0.7, 0.0, 0.55), Similar);
    }
}
