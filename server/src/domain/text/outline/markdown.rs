//! Markdown's headings, and its words without their markup.

use std::collections::BTreeSet;
use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{Mark, line_start};

/// A heading that is not inside a list or a quotation.
pub struct Heading {
    pub range: Range<usize>,
    /// Its title, after those that it stands under.
    pub trail: Vec<String>,
}

pub fn parser(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES)
}

/// Past any front matter. The parser would also take two rules in mid-file for some.
fn body_start(text: &str) -> usize {
    let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS
        | Options::ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS;
    match Parser::new_ext(text, options).into_offset_iter().next() {
        Some((Event::Start(Tag::MetadataBlock(_)), range)) => range.end,
        _ => 0,
    }
}

pub fn headings(text: &str) -> Vec<Heading> {
    let (mut headings, mut open, mut depth) = (Vec::new(), Vec::new(), 0);
    let body = body_start(text);
    for (event, range) in parser(&text[body..]).into_offset_iter() {
        let range = body + range.start..body + range.end;
        match event {
            Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                open.retain(|(outer, _)| *outer < level);
                let title = plain(&text[range.clone()]);
                open.push((level, title.split_whitespace().collect::<Vec<_>>().join(" ")));
                let trail = open.iter().map(|(_, title)| title.clone()).collect();
                headings.push(Heading { range, trail });
                depth += 1;
            }
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    headings
}

/// A heading with nothing under it but a deeper one goes with that.
pub(super) fn marks(text: &str) -> Vec<Mark> {
    let (mut marks, mut last_end) = (Vec::<Mark>::new(), 0);
    for Heading { range, trail } in headings(text) {
        let is_bare = text[last_end..range.start].trim().is_empty();
        match marks.last_mut().filter(|last| is_bare && last.trail.len() < trail.len()) {
            Some(last) => last.trail = trail,
            None => marks.push(Mark { start: line_start(text, range.start), trail }),
        }
        last_end = range.end;
    }
    marks
}

/// What a reader sees: no escapes, marks or link targets.
pub fn plain(text: &str) -> String {
    let mut words = String::new();
    for event in parser(text) {
        match event {
            Event::Text(text) | Event::Code(text) | Event::Html(text) => words += &text,
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link) => {}
            Event::End(_) | Event::Start(Tag::List(_)) => words.push('\n'),
            Event::SoftBreak | Event::HardBreak => words.push(' '),
            _ => {}
        }
    }
    words
}

/// The other files of its source that `text`, which is in `path`, links to.
pub fn links(path: &str, text: &str) -> BTreeSet<String> {
    let target = |event| {
        let Event::Start(Tag::Link { dest_url, .. }) = event else { return None };
        let file = dest_url.split('#').next().filter(|it| !it.is_empty() && !it.contains(':'))?;
        let mut names: Vec<_> = path.split('/').collect();
        names.pop();
        for name in file.split('/') {
            match name {
                "" => names.clear(),
                "." => {}
                ".." => drop(names.pop()),
                name => names.push(name),
            }
        }
        Some(names.join("/")).filter(|target| target != path)
    };
    parser(text).filter_map(target).collect()
}
