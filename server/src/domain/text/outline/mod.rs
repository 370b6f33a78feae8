//! Cuts a file into the parts that are searched: Markdown by heading, code by item, the rest by size.
//!
//! What is stored depends on every rule here, so a change needs a new [`RULES`].

pub mod markdown;
mod minified;

use std::ops::Range;

use agent_memory_code::language::Language;
use agent_memory_code::outline::{self as code, Mark, line_start};

pub use self::minified::is_minified;
use super::passages::{shorten, split_into};
use super::terms::Terms;
use crate::domain::document::{DocumentKind, Part};

/// It is in every file's fingerprint, so raising it has the next sync read them all again.
pub const RULES: u32 = 4;

const MAX_PART_BYTES: usize = 3000;
/// Any more white space before or after a part is dropped, so that the part fits in a reply.
const MAX_MARGIN_BYTES: usize = 15_000;
pub(super) const MAX_TITLE_BYTES: usize = 200;
/// With the trail before it, this stays under the 1,000 bytes that a provider is sent.
const PASSAGE_BYTES: usize = 800;
const TRAIL_BYTES: usize = 160;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Markdown,
    Prose,
    Code(Language),
    Other,
}

impl Format {
    pub fn of(path: &str) -> Self {
        let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
        match name.rsplit('.').next().unwrap_or_default() {
            "md" | "markdown" | "mdx" | "mdc" => Self::Markdown,
            "txt" if name.starts_with("requirements") || name == "cmakelists.txt" => Self::Other,
            "txt" | "rst" | "adoc" | "asciidoc" | "org" | "readme" => Self::Prose,
            extension => Language::of(extension).map_or(Self::Other, Self::Code),
        }
    }
}

/// In order, the parts are the whole text, but for very long runs of white space. A blank text
/// has none.
pub fn parts(format: Format, text: &str) -> Vec<Part> {
    let (kind, mut marks) = match format {
        Format::Markdown => (DocumentKind::Guide, markdown::marks(text)),
        Format::Prose => (DocumentKind::Guide, Vec::new()),
        Format::Code(language) => (DocumentKind::Code, code::marks(language, text)),
        Format::Other => (DocumentKind::Code, Vec::new()),
    };
    marks.insert(0, Mark { start: 0, trail: Vec::new() });
    let ends = marks.iter().skip(1).map(|mark| mark.start).chain([text.len()]);
    let (mut parts, mut start, mut start_line) = (Vec::<Part>::new(), 0, 1);
    for (Mark { start: from, trail }, end) in marks.iter().zip(ends) {
        for end in cuts(text, *from..end) {
            // Blank lines go with what follows them.
            if text[start..end].trim().is_empty() {
                continue;
            }
            let trail = trail.iter().map(|title| shorten(title, MAX_TITLE_BYTES)).collect();
            let (piece, breaks) =
                (&text[start..end], |text: &str| text.matches('\n').count() as i32);
            let kept = within_margins(piece);
            let (skipped, content) = (breaks(&piece[..kept.start]), piece[kept].into());
            parts.push(Part { kind, trail, start_line: start_line + skipped, content });
            start_line += breaks(piece);
            start = end;
        }
    }
    parts
}

fn within_margins(piece: &str) -> Range<usize> {
    let (start, end) = (piece.len() - piece.trim_start().len(), piece.trim_end().len());
    piece.ceil_char_boundary(start.saturating_sub(MAX_MARGIN_BYTES))
        ..piece.floor_char_boundary(end + MAX_MARGIN_BYTES)
}

/// Where the pieces of `range` end, at the end of a line where possible.
fn cuts(text: &str, range: Range<usize>) -> impl Iterator<Item = usize> {
    let pieces = split_into(&text[range.clone()], MAX_PART_BYTES).into_iter().skip(1);
    pieces.map(move |piece| line_start(text, range.start + piece.start)).chain([range.end])
}

/// The part's own words, those of what it stands under, and its file's name.
pub fn terms(path: &str, part: &Part) -> Terms {
    Terms::of(&format!("{path}\n{}\n{}", part.trail.join("\n"), words(part, &part.content)))
}

/// Where each passage starts, and what is embedded for it. No path is, so a rename costs nothing.
pub fn passages(part: &Part) -> (Vec<usize>, Vec<String>) {
    let trail = shorten(&part.trail.join(": "), TRAIL_BYTES);
    let passage = |range: Range<usize>| {
        (range.start, format!("{trail}\n{}", words(part, &part.content[range])).trim().to_owned())
    };
    // A provider refuses an empty text, which is what a picture or a comment leaves.
    let never_empty =
        |(start, text): (usize, String)| (start, if text.is_empty() { "…".into() } else { text });
    split_into(&part.content, PASSAGE_BYTES).into_iter().map(passage).map(never_empty).unzip()
}

fn words(part: &Part, text: &str) -> String {
    match part.kind {
        DocumentKind::Guide => markdown::plain(text),
        DocumentKind::Code => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// `expected` has the first line and the trail of each part.
    fn check(path: &str, text: &str, expected: &[&str]) {
        let parts = parts(Format::of(path), text);
        let describe = |part: &Part| format!("{} {}", part.start_line, part.trail.join(" > "));
        assert_eq!(parts.iter().map(describe).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn markdown_is_cut_at_real_headings_only() {
        let text = "---\ntitle: x\n---\n# A\\_b<a name=\"a\"></a>\n\n## `C`\n```\n# no\n```\n\
                    > # nor this\n\nD\n-\ntext\n# E\nmore";
        check("a.MD", text, &["1 ", "4 A_b > C", "12 A_b > D", "15 E"]);
        check("a.md", "# A\n\nx\n\n---\n# B\n\ny\n\n---\n# C", &["1 A", "6 B", "11 C"]);
    }

    #[test]
    fn a_long_run_of_blank_lines_is_dropped_and_still_counted() {
        let gap = "\n".repeat(100_000);
        let parts = parts(Format::Prose, &format!("{gap}a{gap}b{gap}"));
        let line_of = |part: &Part| part.lines().1;
        assert_eq!(parts.iter().map(line_of).collect::<Vec<_>>(), [100_001, 200_001]);
        assert!(parts.iter().all(|part| part.content.len() <= 2 * MAX_MARGIN_BYTES + 1));
    }

    #[test]
    fn links_are_resolved_within_the_source() {
        let text = "[a](../a.md#x) [b](/b.md) [c](./c.md) [me](me.md) [x](#x) [y](https://y/y.md)";
        assert_eq!(
            Vec::from_iter(markdown::links("docs/me.md", text)),
            ["a.md", "b.md", "docs/c.md"]
        );
    }

    #[test]
    fn code_is_cut_at_items_with_their_comments() {
        let rust = "use a;\n\n/// Doc\n#[derive(X)]\nstruct S;\nimpl T for S {\n    // why\n    \
                    fn f() { \"fn g() {}\"; }\n}\nfn h() {}";
        check(
            "a.rs",
            rust,
            &["1 ", "3 struct S", "6 impl T for S", "7 impl T for S > fn f", "10 fn h"],
        );
        let python =
            "import a\n@x\ndef f():\n    def g(): pass\nclass C(B):\n    def m(self): pass\nX = 1";
        check("a.py", python, &["1 ", "2 def f", "5 class C", "6 class C > def m", "7 "]);
        let script = "export const f = () => <p/>;\n/** Doc */\nexport default class C {\n  m() {}\n}\n\
                      interface I {}";
        check("a.tsx", script, &["1 const f", "2 class C", "4 class C > m", "6 interface I"]);
    }

    proptest! {
        #[test]
        fn parts_are_bounded_and_are_the_whole_text(
            text in "((# |fn f\\(\\) \\{|\\}|class A:|```|    |- )?\\PC{0,200}\n{0,2}){0,40}",
            path in "a\\.(md|rs|py|ts|txt)",
        ) {
            let parts = parts(Format::of(&path), &text);
            let joined: String = parts.iter().map(|part| part.content.as_str()).collect();
            prop_assert_eq!(joined.trim_end(), text.trim_end());
            for part in &parts {
                prop_assert!(part.content.len() <= 2 * MAX_PART_BYTES);
                prop_assert!(!passages(part).0.is_empty());
            }
        }
    }
}
