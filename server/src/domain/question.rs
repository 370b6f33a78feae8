//! Finds the question in a query that is mostly a log or a paste.
//!
//! Such a query is searched as a whole, since a note may quote the same error, and also by the few
//! sentences that a person seems to have typed.

use std::collections::HashMap;

/// A shorter query is searched as it is.
const SHORT_BYTES: usize = 400;
/// An encoder reads about this much of a text, so the end of a longer one needs a reading of its own.
pub const ENCODER_BYTES: usize = 2000;
/// A longer line is taken a sentence at a time.
const LINE_BYTES: usize = 300;
/// This many lines that differ only in their numbers are a log's. Fewer may each name something.
const REPEATS: usize = 5;
/// What a typed sentence loses against the whole, since a short text finds closer matches by chance.
const TYPED_HANDICAP: f64 = 0.1;
/// The first sentence loses more. It is often a title, which says less than the text below it.
const OPENING_HANDICAP: f64 = 0.5;

/// One way to read a query.
#[derive(Debug, PartialEq)]
pub struct Reading {
    pub text: String,
    /// What is taken from the score of each hit.
    pub handicap: f64,
}

/// The whole query, without the lines that only repeat another, and then up to three sentences.
pub fn readings(query: &str) -> Vec<Reading> {
    let whole = |text: String| Reading { text, handicap: 0.0 };
    if query.len() <= SHORT_BYTES {
        return vec![whole(query.into())];
    }
    let lines = distinct_lines(query);
    let text = Vec::from_iter(lines.iter().map(|(line, _)| *line)).join("\n");
    let unique = lines.iter().filter(|(_, count)| *count == 1).map(|(line, _)| *line);
    let typed: Vec<_> = unique.flat_map(sentences).filter(|it| is_prose(it)).collect();
    let is_paste = 3 * typed.iter().map(|it| it.len()).sum::<usize>() < query.len();
    let needs_more = is_paste || text.len() > ENCODER_BYTES;

    let mut readings = vec![whole(text)];
    let question = typed.iter().rfind(|sentence| sentence.ends_with(['?', '？']));
    let opening = typed.first().filter(|first| query.trim_start().starts_with(**first));
    let first = typed.first().filter(|_| is_paste);
    for sentence in [question, typed.last(), first].into_iter().flatten().filter(|_| needs_more) {
        if readings.iter().all(|known| known.text != *sentence) {
            let is_title = Some(sentence) == opening && Some(sentence) != question;
            let handicap = if is_title { OPENING_HANDICAP } else { TYPED_HANDICAP };
            readings.push(Reading { text: (*sentence).into(), handicap });
        }
    }
    readings
}

/// Each line with its count, in order. Many lines that differ only in times, ids and counters are one.
fn distinct_lines(text: &str) -> Vec<(&str, usize)> {
    let all = || text.lines().map(str::trim_end).filter(|line| !line.is_empty());
    let mut counts: HashMap<_, usize> = HashMap::new();
    all().for_each(|line| *counts.entry(shape(line)).or_default() += 1);
    let (mut lines, mut places) = (Vec::new(), HashMap::new());
    for line in all() {
        let key = Some(shape(line)).filter(|shape| counts[shape] >= REPEATS).unwrap_or(vec![line]);
        let place = *places.entry(key).or_insert_with(|| {
            lines.push((line, 0));
            lines.len() - 1
        });
        lines[place].1 += 1;
    }
    lines
}

/// The words of a line that have no digit.
fn shape(line: &str) -> Vec<&str> {
    line.split_whitespace().filter(|word| !word.contains(|c: char| c.is_ascii_digit())).collect()
}

fn sentences(line: &str) -> Vec<&str> {
    if line.len() <= LINE_BYTES {
        return vec![line.trim()];
    }
    let ends = line.match_indices(['.', '?', '!', '}', ']']).map(|(at, _)| at + 1);
    let ends = ends.filter(|end| line[*end..].starts_with(' ')).chain([line.len()]);
    let mut start = 0;
    let sentences = ends.map(|end| line[std::mem::replace(&mut start, end)..end].trim());
    // Of a run-on text, the end is kept.
    sentences.map(|it| &it[it.ceil_char_boundary(it.len().saturating_sub(LINE_BYTES))..]).collect()
}

/// Whether a line has a level, with nothing before it but a time or other such marks.
pub fn is_logged(line: &str) -> bool {
    let words = line.split_whitespace().take(4);
    let mut words = words.filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
    let first = words.next().unwrap_or_default().trim_matches(|c: char| !c.is_alphabetic());
    ["TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "WARNING", "ERROR", "FATAL"].contains(&first)
}

/// True for a question, for mostly plain words, and for text that is mostly in another script.
fn is_prose(sentence: &str) -> bool {
    let is_plain = |word: &&str| {
        let word = word.trim_end_matches([',', '.', '?', '!', ':', ';']);
        word.starts_with(char::is_alphabetic)
            && word.chars().skip(1).all(|c| c.is_alphabetic() && !c.is_uppercase() || c == '\'')
    };
    let words = sentence.split_whitespace().count();
    let plain = sentence.split_whitespace().filter(is_plain).count();
    let foreign = sentence.chars().filter(|c| c.is_alphabetic() && !c.is_ascii()).count();
    let is_worded = sentence.ends_with('?') && plain > 0
        || words >= 3 && 5 * plain >= 3 * words
        || 2 * foreign > sentence.chars().count();
    is_worded && !is_logged(sentence)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const QUESTION: &str = "why are the thumbnails blurry";

    fn texts(query: &str) -> Vec<String> {
        readings(query).into_iter().map(|reading| reading.text).collect()
    }

    fn trace() -> String {
        let frame = |letter: char| format!("\tat org.shop.{letter}.Job.run(Job.java)\n");
        ('a'..='z').map(frame).collect()
    }

    #[test]
    fn lines_that_repeat_count_once() {
        let line = |second| format!("10:00:{second} INFO worker heartbeat ok id={second}\r\n");
        let log: String = (10..60).map(line).collect();
        let whole = format!("10:00:10 INFO worker heartbeat ok id=10\n{QUESTION}");
        assert_eq!(texts(&(log + QUESTION)), [&whole, QUESTION]);
    }

    #[test]
    fn a_typed_sentence_is_found_before_within_and_after_a_paste() {
        let (trace, blob) = (trace(), format!("{{{}}}", "\"k\":[1,2],".repeat(99)));
        for query in [
            format!("{QUESTION}\n{trace}"),
            format!("{trace}{QUESTION}\nINFO the worker has started\n{}", trace.to_uppercase()),
            format!("{trace}\n{QUESTION}\n"),
            format!("{blob} {QUESTION}"),
        ] {
            assert_eq!(texts(&query)[1..], [QUESTION], "{query}");
        }
    }

    #[test]
    fn a_few_lines_that_differ_in_a_number_all_stay() {
        let query = format!("{}see PROJ-1234\nsee PROJ-5678", trace());
        assert_eq!(texts(&query)[0], query);
    }

    #[test]
    fn a_question_may_name_a_level_or_be_in_chinese() {
        for question in ["why ERROR on upload?", "缩略图很模糊，帮我修一下。"] {
            assert_eq!(texts(&(trace() + question))[1..], [question]);
        }
    }

    #[test]
    fn prose_is_read_whole_unless_it_is_too_long_for_the_encoder() {
        let prose = |count| "The team has met about the plan. ".repeat(count);
        assert_eq!(texts(&prose(20)).len(), 1);
        let long = format!("{}Where is the cache? {}{QUESTION}", prose(99), prose(99));
        assert_eq!(texts(&long)[1..], ["Where is the cache?", QUESTION]);
    }

    proptest! {
        #[test]
        fn any_query_has_one_to_four_readings(query in "(\\PC{0,400}[.?\n] ?){1,6}") {
            prop_assert!((1..=4).contains(&readings(&query).len()));
        }
    }
}
