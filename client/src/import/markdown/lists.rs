//! Splits a list of rules into its rules, so that each can be found, corrected and retired alone.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

/// A list in which most items have fewer words holds names or labels, which mean nothing alone.
const LEAST_WORDS: usize = 3;
/// A longer paragraph before a list is a note in itself, and only its last sentence leads into the list.
const MAX_LEAD_BYTES: usize = 200;
/// A lead of up to so many words is a label, such as "In the API:".
const LONGEST_LABEL: usize = 4;
/// An item of up to so many words that gives no order only completes its lead.
const LONGEST_PHRASE: usize = 8;
/// A longer list is a table of data, unless most of its items prescribe something.
const MAX_RULES: usize = 100;

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("a valid pattern")
}

/// A block at the top level, with its items if it is a list without numbers.
struct Block {
    range: Range<usize>,
    items: Vec<Range<usize>>,
    is_paragraph: bool,
    is_code: bool,
}

/// The section's other text, and then each rule after the line that leads into its list. It is the
/// section alone if that has no list of rules.
pub fn split(section: &str, heading: &str) -> Vec<String> {
    let (blocks, mut rules, mut rest, mut kept_from) =
        (blocks(section), Vec::new(), String::new(), 0);
    for (place, Block { range, items, .. }) in blocks.iter().enumerate() {
        let texts = Vec::from_iter(items.iter().map(|item| without_marker(&section[item.clone()])));
        let before = blocks[..place].last().filter(|it| it.is_paragraph);
        let paragraph = before.map_or("", |it| section[it.range.clone()].trim());
        let lead = lead_in(paragraph);
        let has_an_example = blocks.get(place + 1).is_some_and(|next| next.is_code);
        if has_an_example || !are_rules(&texts, [heading, lead]) {
            continue;
        }
        let whole_lead = before.filter(|_| lead == paragraph).map(|it| &it.range);
        rest += &section[kept_from..whole_lead.unwrap_or(range).start];
        kept_from = range.end;
        rules.extend(texts.iter().map(|text| format!("{lead}\n\n{text}").trim_start().to_owned()));
    }
    if rules.is_empty() {
        return vec![section.into()];
    }
    rest += &section[kept_from..];
    [rest.trim().to_owned()].into_iter().filter(|rest| !rest.is_empty()).chain(rules).collect()
}

/// The words of a paragraph that introduce the list after it, if any do.
fn lead_in(paragraph: &str) -> &str {
    static POINTS_AHEAD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"[:：][*_]*$|^\*\*[^*]+\*\*$|\b(following|below|these (rules|guidelines|apply))\b")
    });
    let last_sentence = paragraph.rsplit(". ").next().unwrap_or_default();
    let lead = if paragraph.len() <= MAX_LEAD_BYTES { paragraph } else { last_sentence };
    if POINTS_AHEAD.is_match(lead) { lead } else { "" }
}

/// False for the steps of a procedure and for a table of commands or files, which belong together.
/// `context` has the list's heading and its lead.
fn are_rules(items: &[String], context: [&str; 2]) -> bool {
    static NEXT_STEP: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^\W*(step \d|\d[.)] |(first|second|then|next|finally|lastly|after that|afterwards)\b[^-.])",
        )
    });
    static PRESCRIBES: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\b(never|always|must|do not|don['’]t|prefer|avoid|should)\b"));
    static IMPERATIVE: LazyLock<Regex> = LazyLock::new(|| {
        let verbs = "add|ask|call|check|commit|create|define|document|ensure|follow|format|import|\
                     include|keep|log|make|name|pass|pin|put|read|return|run|store|test|update|use|write";
        pattern(&format!(r#"(^|: )[^\w"“]*({verbs}) "#))
    });
    static ENTRY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^[*_]*`[^`\n]+`[*_]*( *\([^)\n]*\))?( +[-–—→#]|:| *$)"));
    let lengths = Vec::from_iter(items.iter().map(|item| word_count(item)));
    let sentences = lengths.iter().filter(|words| **words >= LEAST_WORDS).count();
    // A task to tick off is no rule, and neither is an entry of a table of contents.
    let has_a_label = lengths.contains(&1) || items.iter().any(|item| item.starts_with('['));
    if items.len() < 2 || has_a_label || 2 * sentences < items.len() {
        return false;
    }
    let count = |sign: &Regex| items.iter().filter(|item| sign.is_match(item)).count();
    let are_prescriptions = 2 * count(&PRESCRIBES) >= items.len();
    let are_steps =
        count(&NEXT_STEP) > 0 || !are_prescriptions && context.into_iter().any(announces_steps);
    let is_a_table =
        !are_prescriptions && (2 * count(&ENTRY) > items.len() || items.len() > MAX_RULES);
    let is_an_enumeration = completes(context[1], items, count(&PRESCRIBES) + count(&IMPERATIVE));
    !are_steps && !is_a_table && !is_an_enumeration
}

/// Whether a list completes the sentence that leads into it, as conditions, kinds and examples do. One
/// of those alone would say something else than the list.
fn completes(lead: &str, items: &[String], orders: usize) -> bool {
    static CONDITIONS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\b(when|if|unless|either|example)\W*$|\b(criteria|conditions|(one|all|any) of)\b")
    });
    let is_a_sentence = lead.split_whitespace().count() > LONGEST_LABEL;
    let are_phrases =
        orders == 0 && items.iter().all(|item| item.split_whitespace().count() <= LONGEST_PHRASE);
    CONDITIONS.is_match(lead)
        || is_a_sentence && 2 * orders < items.len()
        || !lead.is_empty() && are_phrases
}

/// True for a heading or a lead such as "Releasing" or "To rotate a key:".
pub fn announces_steps(text: &str) -> bool {
    static STEPS: LazyLock<Regex> = LazyLock::new(|| {
        let words =
            r"steps?|procedure|process|runbook|workflow|in (this |that )?order|how to|sequence";
        let tasks = r"(to|adding|creating|releas\w+|deploy\w*|roll(ing)? ?back|install\w*|set(ting)? ?up|upgrading|publishing|rotating|restoring)";
        pattern(&format!(r"\b({words})\b|^\W*{tasks}\b"))
    });
    STEPS.is_match(text) && !text.to_lowercase().contains("rules")
}

fn blocks(text: &str) -> Vec<Block> {
    let (mut blocks, mut depth, mut is_in_bullets) = (Vec::<Block>::new(), 0, false);
    for (event, range) in Parser::new(text).into_offset_iter() {
        match (&event, blocks.last_mut()) {
            (Event::Start(tag), _) if depth == 0 => {
                is_in_bullets = *tag == Tag::List(None);
                let (is_paragraph, is_code) =
                    (*tag == Tag::Paragraph, matches!(tag, Tag::CodeBlock(_)));
                blocks.push(Block { range, items: Vec::new(), is_paragraph, is_code });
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

fn word_count(item: &str) -> usize {
    item.split_whitespace().count() + item.chars().filter(|c| *c >= '\u{2e80}').count() / 2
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
        assert_eq!(split(section, ""), ["Read this.\n\nThat is all.", rules[0], rules[1]]);
    }

    #[test]
    fn steps_names_tasks_and_code_stay_together() {
        for section in [
            "1. Stop the old server\n2. Start the new server",
            "To release:\n- Bump the version number\n- Push the new tag",
            "- Stop the old server\n- Then start the new server",
            "- `bin/dev` - Start the server\n- `bin/test`: run all tests",
            "- Name each handler well\n- Keep each handler short\n\n```\nfn on_paid()\n```",
            "Use a partial when:\n- It has no logic\n- It is used once",
            "A worker handles these two tasks:\n- Syncing of each account\n- Sending of all mail",
            "Requests:\n- \"Write a test\"\n- Files with test names",
            "We support:\n- Linux\n- macOS on any chip",
            "- [ ] Write the first test\n- [x] Write the second test",
            "```\n- one line of code\n- another line of code\n```",
        ] {
            assert_eq!(split(section, ""), [section]);
        }
    }
}
