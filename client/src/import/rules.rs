//! Splits a list of rules into its rules, so that each can be found, corrected and retired alone.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

/// An item of fewer words is a name or a label, and means nothing without its list.
const LEAST_WORDS: usize = 3;
/// A longer paragraph before a list is a note in itself, even if it ends with a colon.
const MAX_LEAD_BYTES: usize = 200;
/// A longer list is a table of data.
const MAX_RULES: usize = 100;

/// A block at the top level, with its items if it is a list without numbers.
struct Block {
    range: Range<usize>,
    items: Vec<Range<usize>>,
}

/// The section's other text, and then each rule after the line that leads into its list. It is the
/// section alone if that has no list of rules. Numbered steps belong together, and stay so.
pub fn split(section: &str) -> Vec<String> {
    let (blocks, mut rules, mut rest, mut kept_from) =
        (blocks(section), Vec::new(), String::new(), 0);
    for (place, Block { range, items }) in blocks.iter().enumerate() {
        let texts: Vec<_> =
            items.iter().map(|item| without_marker(&section[item.clone()])).collect();
        if !(2..=MAX_RULES).contains(&texts.len()) || !texts.iter().all(|text| is_a_rule(text)) {
            continue;
        }
        let lead =
            blocks[..place].last().filter(|it| it.items.is_empty()).map(|it| it.range.clone());
        let lead = lead.filter(|it| {
            it.len() <= MAX_LEAD_BYTES && section[it.clone()].trim_end().ends_with(':')
        });
        rest += &section[kept_from..lead.as_ref().unwrap_or(range).start];
        kept_from = range.end;
        let lead = lead.map(|lead| format!("{}\n\n", section[lead].trim())).unwrap_or_default();
        rules.extend(texts.iter().map(|text| format!("{lead}{text}")));
    }
    if rules.is_empty() {
        return vec![section.into()];
    }
    rest += &section[kept_from..];
    [rest.trim().to_owned()].into_iter().filter(|rest| !rest.is_empty()).chain(rules).collect()
}

fn blocks(text: &str) -> Vec<Block> {
    let (mut blocks, mut depth, mut is_in_bullets) = (Vec::<Block>::new(), 0, false);
    for (event, range) in Parser::new(text).into_offset_iter() {
        match (&event, blocks.last_mut()) {
            (Event::Start(tag), _) if depth == 0 => {
                is_in_bullets = *tag == Tag::List(None);
                blocks.push(Block { range, items: Vec::new() });
            }
            (Event::Start(Tag::Item), Some(list)) if depth == 1 && is_in_bullets => {
                list.items.push(range)
            }
            _ => {}
        }
        depth +=
            i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
    }
    blocks
}

/// A task to tick off is no rule, and neither is an entry of a table of contents.
fn is_a_rule(item: &str) -> bool {
    let words =
        item.split_whitespace().count() + item.chars().filter(|c| *c >= '\u{2e80}').count() / 2;
    words >= LEAST_WORDS && !item.starts_with('[')
}

fn without_marker(item: &str) -> String {
    let text = item.trim_start()[1..].trim_start();
    let indent = item.len() - text.len();
    let unindented = |line: &'_ str| {
        line[indent.min(line.len() - line.trim_start_matches(' ').len())..].to_owned()
    };
    Vec::from_iter(text.trim_end().lines().map(unindented)).join("\n")
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn each_rule_stands_alone_with_its_lead_and_what_is_nested_in_it() {
        let section = "Read this.\n\nIn the API:\n- Store money as cents\n  - also in tests\n- Never log a token\n\nThat is all.";
        let rules = [
            "In the API:\n\nStore money as cents\n- also in tests",
            "In the API:\n\nNever log a token",
        ];
        assert_eq!(split(section), ["Read this.\n\nThat is all.", rules[0], rules[1]]);
    }

    #[test]
    fn steps_names_tasks_and_code_stay_together() {
        for section in [
            "1. Stop the old server\n2. Start the new server",
            "We support:\n- Linux\n- macOS on any chip",
            "- [ ] Write the first test\n- [x] Write the second test",
            "```\n- one line of code\n- another line of code\n```",
        ] {
            assert_eq!(split(section), [section]);
        }
    }
}
