//! Cuts a long note into passages, each small enough for one vector to stand for it.

use std::ops::Range;

use agent_memory_api::split::{self, Limit};

/// A few sentences. It also keeps any script under the models' 512 tokens.
pub const PASSAGE_BYTES: usize = 500;

/// Byte ranges in order, cut between paragraphs or sentences where possible.
pub fn split(text: &str) -> Vec<Range<usize>> {
    split_into(text, PASSAGE_BYTES)
}

pub fn split_into(text: &str, bytes: usize) -> Vec<Range<usize>> {
    if text.len() <= bytes {
        return std::iter::once(0..text.len()).collect();
    }
    split::ranges(text, Limit::Bytes(bytes))
}

/// At most so many bytes, cut between words where possible and marked if cut.
pub fn shorten(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let start = &text[..text.floor_char_boundary(bytes - '…'.len_utf8())];
    let words = start.rsplit_once(char::is_whitespace).filter(|(words, _)| words.len() > bytes / 2);
    format!("{}…", words.map_or(start, |(words, _)| words).trim_end())
}

/// The first sentences that fit, on one line.
pub fn opening(text: &str, bytes: usize) -> String {
    let start = text[..text.floor_char_boundary(4 * bytes)].trim_start_matches(['#', ' ', '\n']);
    let line = start.split_whitespace().collect::<Vec<_>>().join(" ");
    let sentences = line[..line.floor_char_boundary(bytes)].rfind(". ");
    match sentences.filter(|end| line.len() > bytes && *end > bytes / 3) {
        Some(end) => line[..=end].into(),
        None => shorten(&line, bytes),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn passages_are_small_and_lose_only_white_space(text in "(\\PC{0,80}[ .\n]{0,3}){0,30}") {
            let passages = split(&text);
            prop_assert!(passages.iter().all(|passage| passage.len() <= PASSAGE_BYTES));
            let joined: String = passages.into_iter().map(|passage| &text[passage]).collect();
            let ink = |text: &str| text.replace(char::is_whitespace, "");
            prop_assert_eq!(ink(&joined), ink(&text));
            prop_assert!(shorten(&text, 50).len() <= 50 && opening(&text, 50).len() <= 50);
        }
    }
}
