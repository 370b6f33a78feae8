//! Chooses the part of a long note that a list shows.

use std::ops::Range;

use super::Ranked;
use super::keywords::Keywords;
use crate::domain::text::passages;

/// Notes up to this size are shown whole.
const WHOLE_UP_TO: usize = 1500;
const EXCERPT_BYTES: usize = 1000;
/// The passage closest in meaning loses only to one with much more of the query's words.
const CLOSEST_BONUS: f64 = 0.5;
const RAREST_TERMS: usize = 3;
const MENTIONS: usize = 3;

/// Where to start showing: at the passage closest in meaning, or at a sentence with the rarest terms.
pub(super) fn best_start<E>(content: &str, keywords: &Keywords, hit: &Ranked<E>) -> usize {
    if content.len() <= WHOLE_UP_TO {
        return 0;
    }
    // Cutting all of a long note into terms would take longer than the rest of the search.
    let lower_case = content.to_ascii_lowercase();
    let stems = hit
        .terms
        .iter()
        .take(RAREST_TERMS)
        .map(|term| term.trim_start_matches('=').trim_end_matches('i'));
    let mentions = stems.flat_map(|stem| lower_case.match_indices(stem).take(MENTIONS));
    let sentences = mentions.map(|(at, _)| (sentence_start(content, at), 0.0));
    let closest = hit.closest.map(|passage| (passage.start_byte, CLOSEST_BONUS));
    let score = |(start, bonus): (usize, f64)| {
        let passage = &content[start..content.floor_char_boundary(start + passages::PASSAGE_BYTES)];
        (start, bonus + keywords.share_in(passage))
    };
    let scored = closest.into_iter().chain(sentences).map(score);
    scored
        .reduce(|best, next| if next.1 > best.1 { next } else { best })
        .map_or(0, |(start, _)| start)
}

fn sentence_start(content: &str, at: usize) -> usize {
    let earliest = content.floor_char_boundary(at.saturating_sub(passages::PASSAGE_BYTES / 2));
    let after = |end: &&str| content[earliest..at].rfind(end).map(|found| found + end.len());
    earliest + [". ", "\n", "。"].iter().filter_map(after).max().unwrap_or(0)
}

/// All of a short note, or whole passages of a long one from `start` on.
pub fn excerpt(content: &str, start: usize) -> &str {
    &content[range(content, start)]
}

pub fn range(content: &str, start: usize) -> Range<usize> {
    if content.len() <= WHOLE_UP_TO {
        return 0..content.len();
    }
    let rest = content[start..].trim_start();
    let window = &rest[..rest.floor_char_boundary(2 * EXCERPT_BYTES)];
    let ends = passages::split(window).into_iter().map(|passage| passage.end);
    let start = content.len() - rest.len();
    start..start + ends.take_while(|end| *end <= EXCERPT_BYTES).last().unwrap_or(0)
}
