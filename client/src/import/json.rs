//! Reads records from JSON Lines, or from a JSON document that lists them, without holding it all.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::LazyLock;

use anyhow::Result;
use regex::bytes::Regex;
use serde::de::{self, Deserialize, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::{Sink, TOO_LONG, foreign};
use agent_memory_api::parts::MAX_RECORD_BYTES;

/// The keys under which other tools list their records.
const LISTS: [&str; 5] = ["memories", "results", "records", "entities", "relations"];
const HEAD_BYTES: u64 = 1024;

pub fn read(mut input: impl Read, sink: Sink) -> Result<()> {
    static DOCUMENT: LazyLock<Regex> = LazyLock::new(|| {
        let list_of_objects = r"\[\s*[{\]]";
        let object_over_lines = r"\{[ \r]*\n";
        let preamble = r#"\{\s*"export_metadata""#;
        let wrapper = format!(r#"\{{[^\n{{\[]*"({})"\s*:\s*\["#, LISTS.join("|"));
        Regex::new(&format!(
            r"(?i)^\s*({list_of_objects}|{object_over_lines}|{preamble}|{wrapper})"
        ))
        .expect("a valid pattern")
    });
    let mut head = Vec::new();
    input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    let input = BufReader::new(head.chain(input));
    if DOCUMENT.is_match(&head) { read_document(input, sink) } else { read_lines(input, sink) }
}

fn read_lines(mut input: impl BufRead, sink: Sink) -> Result<()> {
    for number in 1.. {
        let mut line = Vec::new();
        if input.by_ref().take(MAX_RECORD_BYTES as u64).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        // An export may have a long history on one line, which is then sent in parts.
        let mut limit = MAX_RECORD_BYTES;
        if line.len() == limit && line.starts_with(br#"{"format":"#) && !line.ends_with(b"\n") {
            limit = agent_memory_api::parts::MAX_EXPANDED_BYTES;
            input.by_ref().take((limit - line.len()) as u64).read_until(b'\n', &mut line)?;
        }
        if line.len() == limit && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            sink(number, Err(TOO_LONG.into()))?;
            continue;
        }
        // Files that were joined have a byte order mark in the middle.
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        for value in serde_json::Deserializer::from_slice(line).into_iter() {
            match value {
                Ok(value) => emit(value, number, sink)?,
                Err(error) => {
                    sink(number, Err(describe(&error).into()))?;
                    break;
                }
            }
        }
    }
    Ok(())
}

fn read_document(input: impl Read, sink: Sink) -> Result<()> {
    let position = Position { line: Cell::new(1), bytes: Cell::new(0) };
    let mut parser = serde_json::Deserializer::from_reader(Counted(input, &position));
    // Several documents may follow one another.
    while parser.end().is_err() {
        if let Err(error) = (Records { position: &position, sink }).deserialize(&mut parser) {
            let error = format!("{}; nothing after this was read", describe(&error));
            return Ok(sink(position.line.get(), Err(error.into()))?);
        }
    }
    Ok(())
}

fn emit(value: Value, line: u64, sink: Sink) -> io::Result<()> {
    foreign::items(value).into_iter().try_for_each(|item| sink(line, item))
}

fn describe(error: &serde_json::Error) -> String {
    let cause = error.to_string();
    match cause.split(" at line ").next().unwrap_or_default() {
        "invalid unicode code point" => "it is not UTF-8; save the file in that encoding".into(),
        cause if error.is_io() => cause.into(),
        cause => format!("invalid JSON at column {}: {cause}", error.column()),
    }
}

struct Position {
    line: Cell<u64>,
    /// Since the last record began.
    bytes: Cell<usize>,
}

/// The parser reads byte by byte, so this knows where it is.
struct Counted<'a, R>(R, &'a Position);

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (count, Position { line, bytes }) = (self.0.read(buffer)?, self.1);
        line.update(|line| {
            line + buffer[..count].iter().filter(|&&byte| byte == b'\n').count() as u64
        });
        bytes.update(|bytes| bytes + count);
        if bytes.get() > 2 * MAX_RECORD_BYTES { Err(io::Error::other(TOO_LONG)) } else { Ok(count) }
    }
}

/// A list of records, an object that holds such lists, or one record.
struct Records<'a> {
    position: &'a Position,
    sink: Sink<'a>,
}

/// One item of a list, with the line that it starts on.
struct Element<'a>(&'a Position);

impl<'de> DeserializeSeed<'de> for Element<'_> {
    type Value = (u64, Value);

    fn deserialize<D: de::Deserializer<'de>>(self, input: D) -> Result<Self::Value, D::Error> {
        self.0.bytes.set(0);
        Ok((self.0.line.get(), Value::deserialize(input)?))
    }
}

impl<'de> DeserializeSeed<'de> for Records<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        self.position.bytes.set(0);
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Records<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of records")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some((line, value)) = items.next_element_seed(Element(self.position))? {
            emit(value, line, self.sink).map_err(de::Error::custom)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let (line, mut fields, mut has_list) = (self.position.line.get(), Map::new(), false);
        while let Some(key) = entries.next_key::<String>()? {
            if LISTS.iter().any(|list| list.eq_ignore_ascii_case(&key)) {
                entries.next_value_seed(Records { position: self.position, sink: self.sink })?;
                has_list = true;
            } else {
                fields.insert(key, entries.next_value()?);
            }
        }
        if has_list {
            Ok(())
        } else {
            emit(fields.into(), line, self.sink).map_err(de::Error::custom)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Problem;
    use super::*;

    fn check(text: &str, expected: &[&str]) {
        let mut found = Vec::new();
        let mut sink = |line, item: super::super::Item| {
            let text = match item {
                Ok(record) => record["content"].to_string(),
                Err(Problem::Rejection(text) | Problem::Warning(text)) => text,
            };
            found.push(format!("{line}: {text}"));
            Ok(())
        };
        read(text.as_bytes(), &mut sink).unwrap();
        assert_eq!(found.len(), expected.len(), "{found:?}");
        found
            .iter()
            .zip(expected)
            .for_each(|(found, start)| assert!(found.starts_with(start), "{found}"));
    }

    #[test]
    fn a_bad_line_is_named_and_the_rest_is_read() {
        check(
            "{\"content\": \r\n\r\n{\"Content\":\"a\"}\r\n7\n{\"content\":\"b\"}",
            &["1: invalid JSON", "3: \"a\"", "4: a record must be", "5: \"b\""],
        );
        let long = format!("{{\"content\":\"{}\"}}\n{{\"content\":\"c\"}}", "x".repeat(5_000_000));
        check(&long, &["1: a record can have 4 MB", "2: \"c\""]);
    }

    #[test]
    fn a_document_gives_each_record_with_its_line() {
        check("[\n{\"content\":\n\"a\"},\n\n{\"content\":\"b\"}]", &["2: \"a\"", "5: \"b\""]);
        check(
            "{\"count\": 1, \"results\": [{\"memory\": \"a\"}], \"relations\": null}",
            &["1: \"a\""],
        );
        check("{\n\"content\": \"a\"\n}\n{\n\"content\": \"b\"\n}\n", &["1: \"a\"", "4: \"b\""]);
        check("[{\"content\":\"a\"},\n{\"content\"", &["1: \"a\"", "2: invalid JSON"]);
    }
}
