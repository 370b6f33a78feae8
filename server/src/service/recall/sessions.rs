//! Raises the score of the notes that were written around the best hits. The note that answers
//! a question often lacks its words, because the note before it had them.

use std::collections::HashMap;

use crate::domain::caller::{DAILY_SESSION, UNNAMED_SESSION};
use crate::domain::fusion::{self, Ranked};
use crate::domain::note::NoteId;
use crate::store::candidates::Candidate;
use crate::store::neighbours::Neighbour;

/// The share of a hit's lead that goes to every note of its session.
const SAME_SESSION: f64 = 0.55;

/// The best hits, each with its lead over the first hit that is not among them.
pub struct SessionBoost(Vec<(Candidate, f64)>);

impl SessionBoost {
    /// Only a session that its writer named says that its notes belong together.
    pub fn among(ranking: &[Ranked<Candidate>]) -> Self {
        let leaders = fusion::leaders(ranking);
        let is_unnamed =
            |id: &str| id.starts_with(UNNAMED_SESSION) || id.starts_with(DAILY_SESSION);
        let named = leaders.filter(|(note, _)| !is_unnamed(&note.session_id));
        Self(named.map(|(note, lead)| (note.clone(), lead)).collect())
    }

    pub fn candidates(&self) -> Vec<&Candidate> {
        self.0.iter().map(|(candidate, _)| candidate).collect()
    }

    pub fn apply(&self, neighbours: &[Neighbour], ranking: &mut [Ranked<Candidate>]) {
        let mut boosts: HashMap<&NoteId, f64> = HashMap::new();
        for Neighbour { place, steps, candidate } in neighbours {
            *boosts.entry(&candidate.id).or_default() += share(*steps) * self.0[*place].1;
        }
        for Ranked { candidate, parts, .. } in ranking {
            let of_its_session = self.0.iter().filter(|(leader, _)| {
                (&leader.session_id, &leader.author) == (&candidate.session_id, &candidate.author)
            });
            let best_lead = of_its_session.map(|(_, lead)| *lead).fold(0.0, f64::max);
            parts.context = SAME_SESSION * best_lead + boosts.get(&candidate.id).unwrap_or(&0.0);
        }
    }
}

/// The share of a hit's lead that goes to the note so many steps after it.
fn share(steps: i64) -> f64 {
    match steps {
        1 => 0.55,
        -1 => 0.3,
        2 => 0.3,
        _ => 0.15,
    }
}
