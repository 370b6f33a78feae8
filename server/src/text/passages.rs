//! Cuts a long note into passages, each small enough for one vector to stand for it.

use std::ops::Range;

use text_splitter::{ChunkConfig, ChunkSizer, TextSplitter};

/// A few sentences. It also keeps any script under the models' 512 tokens.
pub const PASSAGE_BYTES: usize = 500;

struct Bytes;

impl ChunkSizer for Bytes {
    fn size(&self, chunk: &str) -> usize {
        chunk.len()
    }
}

/// Byte ranges in order, cut between paragraphs or sentences where possible.
pub fn split(text: &str) -> Vec<Range<usize>> {
    if text.len() <= PASSAGE_BYTES {
        return std::iter::once(0..text.len()).collect();
    }
    let splitter = TextSplitter::new(ChunkConfig::new(PASSAGE_BYTES).with_sizer(Bytes));
    splitter.chunk_indices(text).map(|(start, chunk)| start..start + chunk.len()).collect()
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
        }
    }
}
