//! Cuts text into pieces of a limited size, in time that grows in step with its length.
//!
//! text-splitter chooses the cuts, but it looks through all the remaining text for each one. So it
//! is given a window at a time, and never a long run of white space.

use std::ops::Range;

use text_splitter::{ChunkConfig, ChunkSizer, TextSplitter};

/// The size of a window, as a multiple of the limit.
const WINDOW: usize = 12;
/// The start of a window, in which its end has no effect on the cuts. Also a multiple of the limit.
const FINAL_CHUNKS: usize = 8;
/// A run of white space with more line breaks and tabs than this always ends a piece.
const MAX_BREAKS: usize = 200;

/// The largest size of a piece.
#[derive(Clone, Copy)]
pub enum Limit {
    Bytes(usize),
    Chars(usize),
}

impl Limit {
    fn count(self) -> usize {
        let (Self::Bytes(count) | Self::Chars(count)) = self;
        count
    }

    /// The length in bytes of the start of `text` that is `times` the limit in size.
    fn reach(self, text: &str, times: usize) -> usize {
        match self {
            Self::Bytes(count) => text.floor_char_boundary(count * times),
            Self::Chars(count) => {
                text.char_indices().nth(count * times).map_or(text.len(), |c| c.0)
            }
        }
    }
}

impl ChunkSizer for Limit {
    fn size(&self, chunk: &str) -> usize {
        match self {
            Self::Bytes(_) => chunk.trim().len(),
            Self::Chars(_) => chunk.trim().chars().count(),
        }
    }
}

/// Byte ranges in order, cut between paragraphs or sentences where possible. Only white space lies
/// between them.
pub fn ranges(text: &str, limit: Limit) -> Vec<Range<usize>> {
    // Untrimmed chunks adjoin, so the next window can start exactly where the splitter stood.
    let config = ChunkConfig::new(limit.count()).with_sizer(limit).with_trim(false);
    let (splitter, mut pieces) = (TextSplitter::new(config), Vec::new());
    for Range { mut start, end } in between_gaps(text, limit.count()) {
        while start < end {
            let (offset, rest) = (start, &text[start..end]);
            let window = &rest[..limit.reach(rest, WINDOW)];
            let is_last = window.len() == rest.len();
            let final_bytes = if is_last { rest.len() } else { limit.reach(rest, FINAL_CHUNKS) };
            for (at, chunk) in
                splitter.chunk_indices(window).take_while(|(at, _)| *at < final_bytes)
            {
                start = offset + at + chunk.len();
                let first = start - chunk.trim_start().len();
                pieces.extend((first < start).then(|| first..first + chunk.trim().len()));
            }
        }
    }
    pieces
}

/// What lies between the runs of white space that have too many breaks or over `max_bytes`.
fn between_gaps(text: &str, max_bytes: usize) -> Vec<Range<usize>> {
    let (mut stretches, mut start, mut gap, mut breaks) = (Vec::new(), 0, 0, 0);
    for (at, c) in text.char_indices().chain([(text.len(), '.')]) {
        if c.is_whitespace() {
            breaks += usize::from(c != ' ');
            continue;
        }
        if at - gap > max_bytes || breaks > MAX_BREAKS {
            stretches.push(start..gap);
            start = at;
        }
        (gap, breaks) = (at + c.len_utf8(), 0);
    }
    stretches.push(start..text.len());
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(text: &str, limit: Limit) -> Vec<&str> {
        ranges(text, limit).into_iter().map(|range| &text[range]).collect()
    }

    #[test]
    fn windows_do_not_move_the_cuts() {
        let page = include_str!("../../docs/moving.md");
        for text in [page, include_str!("parts.rs"), &page.replace('\n', " é ")] {
            for chars in [80, 300] {
                assert!(text.len() > WINDOW * chars);
                let whole: Vec<_> = TextSplitter::new(chars).chunks(text).collect();
                assert_eq!(pieces(text, Limit::Chars(chars)), whole);
            }
        }
    }

    #[test]
    fn a_long_run_of_white_space_is_in_no_piece() {
        for blank in [" ", "\t", "\n", " \n", "\u{3000}"] {
            let gap = blank.repeat(50_000);
            assert_eq!(pieces(&format!("{gap}a b{gap}c{gap}"), Limit::Bytes(500)), ["a b", "c"]);
        }
    }

    #[test]
    fn a_line_without_words_is_cut_between_characters() {
        let text = "é".repeat(5000);
        let pieces = pieces(&text, Limit::Bytes(101));
        assert_eq!((pieces.len(), pieces.concat()), (100, text.clone()));
    }
}
