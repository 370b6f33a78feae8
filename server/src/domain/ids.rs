//! Makes ids. Their digits are uniform, which lets the first few of a set stand for all of it.

pub use agent_memory_api::id::{DecisionId, NoteId, RunId, SectionId, Successor, SummaryId};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::random::{self, DIGITS};

const LENGTH: usize = 10;

pub fn random_note() -> NoteId {
    NoteId::with_digits(&random::digits::<LENGTH>())
}

pub fn random_section() -> SectionId {
    SectionId::with_digits(&random::digits::<LENGTH>())
}

pub fn random_decision() -> DecisionId {
    DecisionId::with_digits(&random::digits::<LENGTH>())
}

/// It starts with the day, so that a person can tell runs apart.
pub fn random_run() -> RunId {
    RunId::with_digits(&format!(
        "{}-{}",
        Timestamp::now().strftime("%Y%m%d"),
        random::digits::<5>()
    ))
}

/// The id, if it is one that a store could have given a note.
pub fn well_formed_note(text: &str) -> Option<NoteId> {
    let digits = text.strip_prefix(NoteId::PREFIX).filter(|digits| digits.len() == LENGTH)?;
    digits.bytes().all(|digit| DIGITS.contains(&digit)).then(|| NoteId::with_digits(digits))
}

/// The id for an imported note whose own is taken. It is the same each time that this member asks.
pub fn spare_note(taken: &NoteId, member: &str) -> NoteId {
    NoteId::with_digits(&random::spell(&Sha256::digest(format!("{taken}{member}"))[..LENGTH]))
}

/// The share of all possible ids of its kind that sort before this one. So the k-th smallest id of
/// a set tells the set's size.
pub fn position(id: &str) -> f64 {
    let value = |digit| DIGITS.iter().position(|&known| known == digit).unwrap_or(0) as f64;
    id.bytes().skip(1).rev().fold(0.0, |rest, digit| (value(digit) + rest) / 32.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_notes_own_shape_is_well_formed() {
        let id = random_note();
        assert_eq!(well_formed_note(id.as_str()), Some(id.clone()));
        assert!(well_formed_note(spare_note(&id, "dev1").as_str()).is_some());
        assert_ne!(spare_note(&id, "dev1"), spare_note(&id, "dev2"));
        for text in [random_section().as_str(), "m123", "m!!!!!!!!!!"] {
            assert_eq!(well_formed_note(text), None, "{text}");
        }
    }

    #[test]
    fn a_position_follows_the_order_of_ids() {
        let at = |digit: u8| position(&format!("m{}", (digit as char).to_string().repeat(LENGTH)));
        assert_eq!(at(DIGITS[0]), 0.0);
        assert!((0.5..0.52).contains(&at(DIGITS[16])) && at(DIGITS[31]) > 0.999);
    }
}
