//! Moves the best hits by what is known of whether they hold. No note is ever left out for it.

use agent_memory_api::{Effects, Ratings};

use super::Hit;
use crate::domain::note::Note;
use crate::domain::reversal::announces_a_change;

const STALE: f64 = -0.25;
/// For a turn that a hook saved, and that nobody chose to write.
const CAPTURED: f64 = -0.35;
/// Such a turn repeats its prompt and so matches almost too well. It also stands below this many of
/// the chosen notes that are not weak.
const CHOSEN_FIRST: usize = 3;
/// For each vote, up to [`MAX_VOTES`] of a kind.
const HELPFUL: f64 = 0.03;
const IRRELEVANT: f64 = -0.03;
const WRONG: f64 = -0.15;
const MAX_VOTES: i32 = 3;
/// For each time more that a note was heeded or fixed an error than it was ignored, and the reverse.
const EFFECT: f64 = 0.02;
const MAX_EFFECTS: i64 = 3;
/// A note and its reversal whose scores differ by less match a query about equally.
const ABOUT_EQUAL: f64 = 0.32;
/// The same where the later one announces a change, and so spends words on other things.
const ABOUT_EQUAL_AFTER_A_CHANGE: f64 = 0.5;
/// How many of the query's terms such a note may lack, of those that the earlier one has.
const TERMS_LOST_IN_A_CHANGE: usize = 2;
/// Enough to put one hit before another.
const STEP: f64 = 0.0001;

/// Sets the part `trust` of each hit's score, and sorts the hits by the new scores.
pub fn weigh(hits: &mut [Hit]) {
    for Hit { note, rank, .. } in hits.iter_mut() {
        rank.parts.trust = standing(note);
    }
    raise_reversals(hits);
    sort(hits);
    let chosen = hits.iter().filter(|hit| !is_a_turn(&hit.note) && !hit.rank.is_weak());
    if let Some(ceiling) = chosen.take(CHOSEN_FIRST).last().map(|hit| hit.rank.score()) {
        let turns = hits.iter_mut().filter(|it| is_a_turn(&it.note) && it.rank.score() >= ceiling);
        for (place, turn) in (1..).zip(turns) {
            turn.rank.parts.trust += ceiling - STEP * f64::from(place) - turn.rank.score();
        }
        sort(hits);
    }
    // A note that is in conflict with a hit stands right below it.
    for leader in 0..hits.len() {
        let (score, rivals) =
            (hits[leader].rank.score(), hits[leader].note.signals.conflicts.clone());
        for rival in hits[leader + 1..].iter_mut().filter(|hit| rivals.contains(&hit.note.id)) {
            rival.rank.parts.trust += (score - STEP - rival.rank.score()).max(0.0);
        }
    }
    sort(hits);
}

/// Puts a note just before the one that it reverses, unless the query tells the two apart.
fn raise_reversals(hits: &mut [Hit]) {
    // The oldest first, so that the last of a chain of reversals ends up on top.
    hits.sort_by_key(|hit| (hit.note.occurred_at, hit.note.created_at));
    let scores: Vec<_> = hits.iter().map(|hit| hit.rank.score()).collect();
    for earlier in 0..hits.len() {
        for later in 0..hits.len() {
            let precedes_it = |hit: &Hit| hit.note.signals.newer.contains(&hits[later].note.id);
            if !precedes_it(&hits[earlier]) || !fits_as_well(&hits[later], &hits[earlier]) {
                continue;
            }
            // If another note fits better than the later one, these are only two of many alike.
            let is_between = |score: f64| scores[later] < score && score < scores[earlier];
            if hits.iter().zip(&scores).all(|(hit, score)| !is_between(*score) || precedes_it(hit))
            {
                let lag = hits[earlier].rank.score() - hits[later].rank.score();
                hits[later].rank.parts.trust += lag + STEP;
            }
        }
    }
}

/// Whether `later` scores less than `earlier`, but not for a reason that the query gives.
fn fits_as_well(later: &Hit, earlier: &Hit) -> bool {
    let (max_lag, max_lost) = match announces_a_change(later.note.content.as_str()) {
        true => (ABOUT_EQUAL_AFTER_A_CHANGE, TERMS_LOST_IN_A_CHANGE),
        false => (ABOUT_EQUAL, 0),
    };
    let lost = earlier.rank.terms.iter().filter(|term| !later.rank.terms.contains(term));
    (0.0..max_lag).contains(&(earlier.rank.score() - later.rank.score()))
        && lost.count() <= max_lost
        // A query that names the earlier one's day asks for that one.
        && later.rank.parts.date >= earlier.rank.parts.date
        && (earlier.rank.is_weak() || !later.rank.is_weak())
        && later.note.signals.doubt().is_none()
}

fn standing(note: &Note) -> f64 {
    let Ratings { helpful, irrelevant, wrong } = note.signals.ratings;
    let votes = |count: Option<i32>| f64::from(count.unwrap_or(0).min(MAX_VOTES));
    let Effects { heeded, fixed, ignored, .. } = note.signals.effects;
    let effects = (heeded + fixed - ignored).clamp(-MAX_EFFECTS, MAX_EFFECTS);
    STALE * f64::from(note.signals.is_stale())
        + CAPTURED * f64::from(is_a_turn(note))
        + HELPFUL * votes(helpful)
        + IRRELEVANT * votes(irrelevant)
        + WRONG * votes(wrong)
        + EFFECT * effects as f64
}

/// A captured turn that has left the archive ranks as any other note.
fn is_a_turn(note: &Note) -> bool {
    note.attributes.archived && note.is_captured()
}

fn sort(hits: &mut [Hit]) {
    hits.sort_by(|a, b| {
        b.rank.score().total_cmp(&a.rank.score()).then(b.note.occurred_at.cmp(&a.note.occurred_at))
    });
}
