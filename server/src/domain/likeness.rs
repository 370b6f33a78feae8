//! How likely two notes are to speak of the same thing. It cannot tell whether they agree.
//!
//! The more notes a project has on one subject, the closer the nearest one is by chance. So a note
//! has to be close, and also to stand out from the others that are near.

use std::ops::Range;
use std::sync::LazyLock;

use agent_memory_models::protocol::Calibration;
use regex::Regex;

/// The nearest notes at these places, counted from zero, show how close a note is by chance.
const CROWD: Range<usize> = 2..7;
/// How far below `similar_from` that crowd is among a few dozen notes, in the unit of a score.
const USUAL_GAP: f64 = 0.28;
/// The same for a place that is empty, because the project has fewer notes.
const GAP_OF_NOBODY: f64 = 0.35;
/// Nobody is asked about a twin, so it has to be a little closer than a similar note.
const TWIN_MARGIN: f64 = 0.03;

/// A note that announces a change probably has a predecessor, which may be this much further away.
const ALLOWANCE_OF_A_CHANGE: f64 = 0.12;

static CHANGE: LazyLock<Regex> = LazyLock::new(|| {
    let words = "no longer|any ?more|now|instead|switch(ed|ing)|moved|replac(ed|es|ing)|dropped|stopped|\
                 retired|removed|abandoned|migrated|gone|reverted|reversed|used to|as of|deprecated|back to";
    Regex::new(&format!(r"(?i-u)\b({words})\b")).expect("a valid pattern")
});

pub fn announces_a_change(text: &str) -> bool {
    CHANGE.is_match(text)
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Likeness {
    Unlike,
    /// Worth showing to the note's author.
    Similar,
    /// The earlier note is marked as having a newer one.
    Twin,
}

impl Likeness {
    /// Takes the cosines of a note's nearest others, the largest first, and judges each.
    pub fn of_each(text: &str, cosines: &[f32], model: Calibration) -> Vec<Self> {
        let closeness = |cosine: &f32| f64::from((cosine - model.similar_from) * model.scale);
        let crowd = CROWD.map(|place| cosines.get(place).map_or(-GAP_OF_NOBODY, closeness));
        let crowding = (crowd.sum::<f64>() / CROWD.len() as f64).max(-GAP_OF_NOBODY) + USUAL_GAP;
        // Two notes that are all but the same are twins, however many more there are like them.
        let surely = closeness(&1.0) * 0.7;
        let judge = |closeness: f64| match closeness {
            _ if closeness >= (crowding.max(0.0) + TWIN_MARGIN).min(surely) => Self::Twin,
            _ if closeness >= crowding / 2.0 => Self::Similar,
            _ => Self::Unlike,
        };
        let allowance = if announces_a_change(text) { ALLOWANCE_OF_A_CHANGE } else { 0.0 };
        cosines.iter().map(|cosine| judge(closeness(cosine) + allowance)).collect()
    }
}

#[cfg(test)]
mod tests {
    use agent_memory_models::catalog::DEFAULT;

    use super::Likeness::{self, Similar, Twin, Unlike};

    #[test]
    fn a_note_has_to_stand_out_from_the_others_that_are_near() {
        let first = |nearest: f32, crowd: f32| {
            Likeness::of_each("", &[&[nearest][..], &[crowd; 6]].concat(), DEFAULT.calibration)[0]
        };
        assert_eq!([first(0.6, 0.5), first(0.7, 0.5)], [Unlike, Twin]);
        assert_eq!(
            [first(0.7, 0.69), first(0.75, 0.69), first(0.85, 0.69)],
            [Unlike, Similar, Twin]
        );
        assert_eq!(first(0.96, 0.95), Twin);
        assert_eq!(Likeness::of_each("We no longer do", &[0.63], DEFAULT.calibration), [Twin]);
    }
}
