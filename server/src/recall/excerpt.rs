//! Chooses the part of a long note that a list shows.

use super::keywords::Keywords;
use crate::text::passages;

/// Notes up to this size are shown whole.
const WHOLE_UP_TO: usize = 1500;
const EXCERPT_BYTES: usize = 1000;
/// The passage closest in meaning loses only to one with much more of the query's words.
const CLOSEST_BONUS: f64 = 0.5;

pub(super) fn best_passage(content: &str, keywords: &Keywords, closest: Option<usize>) -> usize {
    if content.len() <= WHOLE_UP_TO {
        return 0;
    }
    let scored = passages::split(content).into_iter().map(|passage| {
        let bonus = if closest == Some(passage.start) { CLOSEST_BONUS } else { 0.0 };
        (passage.start, bonus + keywords.share_in(&content[passage]))
    });
    // Among equals `max_by` takes the last, and the first is wanted.
    scored.rev().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(start, _)| start)
}

/// All of a short note, or whole passages of a long one from `start` on.
pub fn excerpt(content: &str, start: usize) -> &str {
    if content.len() <= WHOLE_UP_TO {
        return content;
    }
    let rest = content[start..].trim_start();
    let window = &rest[..rest.floor_char_boundary(2 * EXCERPT_BYTES)];
    let ends = passages::split(window).into_iter().map(|passage| passage.end);
    &window[..ends.take_while(|end| *end <= EXCERPT_BYTES).last().unwrap_or(0)]
}
