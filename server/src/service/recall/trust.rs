//! Moves the best hits by what is known of whether they hold. No note is ever left out for it.

use agent_memory_api::Ratings;

use super::Hit;
use crate::domain::likeness::announces_a_change;
use crate::domain::note::Note;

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
/// Twins whose scores differ by less match a query about equally.
const ABOUT_EQUAL: f64 = 0.32;
/// The same where the later one announces a change, and so spends words on other things.
const ABOUT_EQUAL_AFTER_A_CHANGE: f64 = 0.5;
/// Enough to put one hit before another.
const STEP: f64 = 0.0001;

/// Sets the part `trust` of each hit's score, and sorts the hits by the new scores.
pub fn weigh(hits: &mut [Hit]) {
    for Hit { note, rank, .. } in hits.iter_mut() {
        rank.parts.trust = standing(note);
    }
    // The oldest first, so that the last of a chain of reversals ends up on top.
    hits.sort_by_key(|hit| (hit.note.occurred_at, hit.note.created_at));
    for earlier in 0..hits.len() {
        let Hit { note, rank, .. } = &hits[earlier];
        let (score, date, is_weak) = (rank.score(), rank.parts.date, rank.is_weak());
        let newer = note.signals.newer.clone();
        for later in hits.iter_mut().filter(|hit| newer.contains(&hit.note.id)) {
            let lag = score - later.rank.score();
            // A query that names the earlier one's day asks for that one.
            let fits_as_well = later.rank.parts.date >= date && (is_weak || !later.rank.is_weak());
            let most = match announces_a_change(later.note.content.as_str()) {
                true => ABOUT_EQUAL_AFTER_A_CHANGE,
                false => ABOUT_EQUAL,
            };
            if (0.0..most).contains(&lag) && fits_as_well && later.note.signals.doubt().is_none() {
                later.rank.parts.trust += lag + STEP;
            }
        }
    }
    sort(hits);
    let chosen = hits.iter().filter(|hit| !hit.note.is_captured() && !hit.rank.is_weak());
    if let Some(ceiling) = chosen.take(CHOSEN_FIRST).last().map(|hit| hit.rank.score()) {
        let turns =
            hits.iter_mut().filter(|it| it.note.is_captured() && it.rank.score() >= ceiling);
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

fn standing(note: &Note) -> f64 {
    let Ratings { helpful, irrelevant, wrong } = note.signals.ratings;
    let votes = |count: Option<i32>| f64::from(count.unwrap_or(0).min(MAX_VOTES));
    STALE * f64::from(note.signals.is_stale())
        + CAPTURED * f64::from(note.is_captured())
        + HELPFUL * votes(helpful)
        + IRRELEVANT * votes(irrelevant)
        + WRONG * votes(wrong)
}

fn sort(hits: &mut [Hit]) {
    hits.sort_by(|a, b| {
        b.rank.score().total_cmp(&a.rank.score()).then(b.note.occurred_at.cmp(&a.note.occurred_at))
    });
}
