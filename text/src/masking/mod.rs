//! Replaces secrets that have a recognisable shape or stand in a secret's place. It is a net under
//! careless writes, not a guarantee: an ordinary word used as a password in prose passes.
//!
//! Each of the [`rules`] finds spans in the text. The spans are merged, and then replaced together.
//! `cases.txt` shows what is masked and what stays.

mod assignments;
mod commands;
mod finder;
mod formats;
mod judgement;
mod names;
mod randomness;
mod rule;
mod rules;
#[cfg(test)]
mod tests;
mod values;

use std::ops::Range;

/// A range of bytes in the text.
type Span = Range<usize>;

const MARK_START: &str = "[masked:";
const MAX_KIND_BYTES: usize = 16;

/// A mark can uncover a secret that touched the replaced one, so the result is searched again.
/// The limit keeps the time linear on text that is built to uncover one secret in each pass.
const MAX_PASSES: usize = 8;

/// The text with each secret replaced by `[masked:<kind>]`, and the kinds that were found.
pub fn mask(text: &str) -> (String, Vec<&'static str>) {
    replace(text, false)
}

/// The same for a file, whose lines keep their numbers.
pub fn mask_in_place(text: &str) -> (String, Vec<&'static str>) {
    replace(text, true)
}

fn replace(text: &str, keeps_lines: bool) -> (String, Vec<&'static str>) {
    let (mut text, mut kinds) = (text.to_owned(), Vec::new());
    for _ in 0..MAX_PASSES {
        let secrets = secrets(&text);
        if secrets.is_empty() {
            break;
        }
        let (mut masked, mut copied) = (String::with_capacity(text.len()), 0);
        for (span, rule) in secrets {
            let kind = rules::RULES[rule].kind;
            masked.extend([&text[copied..span.start], MARK_START, kind, "]"]);
            copied = span.end;
            if keeps_lines {
                masked.extend(text[span].matches('\n'));
            }
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
        text = masked + &text[copied..];
    }
    (text, kinds)
}

/// The secrets in order, each with the number of its rule. Spans that overlap become one, which
/// belongs to the earliest rule.
fn secrets(text: &str) -> Vec<(Span, usize)> {
    let mut found = finder::find_all(text);
    let marks = marks(text);
    let is_marked = |at: usize| {
        marks.get(marks.partition_point(|mark| mark.end <= at)).is_some_and(|mark| mark.start <= at)
    };
    found
        .retain(|(span, _)| !(span.is_empty() || is_marked(span.start) || is_marked(span.end - 1)));
    found.sort_by_key(|(span, _)| span.start);
    found.dedup_by(|(next, next_rule), (span, rule)| {
        let overlaps = next.start < span.end;
        if overlaps {
            span.end = span.end.max(next.end);
            *rule = (*rule).min(*next_rule);
        }
        overlaps
    });
    found
}

/// The marks that the text already has.
fn marks(text: &str) -> Vec<Span> {
    let mark_at = |(start, _)| {
        let kind = start + MARK_START.len();
        let is_in_kind = |c: char| c.is_ascii_lowercase() || c == '-';
        let end = kind + values::length_of(&text[kind..], is_in_kind);
        (end - kind <= MAX_KIND_BYTES && text[end..].starts_with(']')).then_some(start..end + 1)
    };
    text.match_indices(MARK_START).filter_map(mark_at).collect()
}
