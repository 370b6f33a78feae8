//! The marked block of a rules file, which `rules --write` keeps and no import reads.

use std::ops::Range;

use anyhow::{Result, bail};

const BEGIN: &str = "<!-- agent-memory:begin";
const END: &str = "<!-- agent-memory:end -->";
const NOTICE: &str =
    "(written by `agent-memory rules --write`; change the notes, not this block) -->";

/// The lines that open or close a block. A rule's own lines are indented, so none can pass for one.
fn marks(text: &str) -> Vec<(bool, Range<usize>)> {
    let (mut marks, mut start, mut is_fenced) = (Vec::<(bool, _)>::new(), 0, false);
    for line in text.split_inclusive('\n') {
        // An example of the marks is no block.
        let is_inside = marks.last().is_some_and(|(opens, _)| *opens);
        is_fenced ^= !is_inside && (line.starts_with("```") || line.starts_with("~~~"));
        if !is_fenced && (line.starts_with(BEGIN) || line.starts_with(END)) {
            marks.push((line.starts_with(BEGIN), start..start + line.len()));
        }
        start += line.len();
    }
    marks
}

/// The text without its blocks, and with its line breaks. A block that has lost its end takes the rest.
pub fn blanked(text: &str) -> String {
    let mut is_inside = false;
    let line = |line: &'_ str| {
        let was_inside = is_inside;
        is_inside = line.starts_with(BEGIN) || is_inside && !line.starts_with(END);
        if is_inside || was_inside { "\n".to_owned() } else { line.to_owned() }
    };
    text.split_inclusive('\n').map(line).collect()
}

/// The text with these rules as its block, which a file without one gets at its end. Without any
/// rules it has none.
pub fn with_rules(text: &str, rules: &str) -> Result<String> {
    let block = match rules {
        "" => String::new(),
        _ => format!("{BEGIN} {NOTICE}\n\n{rules}\n\n{END}\n"),
    };
    Ok(match &marks(text)[..] {
        [] if block.is_empty() || text.trim().is_empty() => format!("{text}{block}"),
        [] => format!("{}\n\n{block}", text.trim_end_matches('\n')),
        [(true, begin), (false, end)] => [&text[..begin.start], &block, &text[end.end..]].concat(),
        _ => bail!("it needs one line with `{BEGIN}`, and after that one with `{END}`"),
    })
}
