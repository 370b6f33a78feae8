//! Reads a call's arguments by the rules of its request's type. It takes `"5"` for 5 and `null` for
//! nothing, as models send them, but a misspelt name is an error.

use std::fmt;

use agent_memory_api::jsonrpc::{self, MAX_VALUES, TOO_MANY_VALUES};
use agent_memory_api::schema::{Field, Kind};
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{RoundMode, Timestamp, TimestampRound, Unit};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::domain::failure::{Code, Failure, Notice, Outcome, Warnings};
use crate::domain::text::masking;

/// How many times its limit a text may take up, once marks stand for its secrets.
const MAX_GROWTH: usize = 4;
/// The first whole year that PostgreSQL can store, which is 4713 BC.
const FIRST_YEAR: i16 = -4712;

/// Arguments in their native types and declared order, within their limits, with secrets masked.
pub struct Arguments(Value);

impl Arguments {
    pub fn read<T: DeserializeOwned>(self) -> Outcome<T> {
        serde_json::from_value(self.0).map_err(|error| Code::Internal.because(error.to_string()))
    }
}

impl fmt::Display for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What reading one call's arguments keeps track of.
struct Reading<'a> {
    warnings: &'a mut Warnings,
    /// How many more values may come out of lists that were sent as text.
    values_left: usize,
}

impl Reading<'_> {
    fn spend(&mut self, name: &str, values: usize) -> Outcome<()> {
        let too_many = || Code::LimitExceeded.because(format!("{name}: {TOO_MANY_VALUES}"));
        self.values_left = self.values_left.checked_sub(values).ok_or_else(too_many)?;
        Ok(())
    }
}

pub fn parse(
    fields: &[Field],
    raw: Map<String, Value>,
    warnings: &mut Warnings,
) -> Outcome<Arguments> {
    read_fields(fields, raw, &mut Reading { warnings, values_left: MAX_VALUES })
}

fn read_fields(
    fields: &[Field],
    mut raw: Map<String, Value>,
    reading: &mut Reading,
) -> Outcome<Arguments> {
    if let Some(name) = raw.keys().find(|name| fields.iter().all(|field| field.name != **name)) {
        return Err(unknown(name, fields));
    }
    let mut parsed = Map::new();
    for Field { name, kind, is_required, .. } in fields {
        let param = Param { name, kind };
        let given = raw.remove(name).filter(|value| !param.means_absent(value));
        match given {
            Some(value) => drop(parsed.insert(name.clone(), param.read(value, reading)?)),
            None if *is_required => return Err(param.invalid("is required")),
            None => {}
        }
    }
    Ok(Arguments(parsed.into()))
}

/// One argument that is being read.
struct Param<'a> {
    name: &'a str,
    kind: &'a Kind,
}

impl Param<'_> {
    fn means_absent(&self, value: &Value) -> bool {
        let is_blank = value.as_str().is_some_and(|text| text.trim().is_empty());
        value.is_null() || is_blank && !matches!(self.kind, Kind::Verbatim(_))
    }

    fn read(&self, value: Value, reading: &mut Reading) -> Outcome<Value> {
        Ok(match *self.kind {
            Kind::Verbatim(limit) => {
                let text = self.text(value)?;
                if text.chars().all(|c| c.is_whitespace() || c == '\u{feff}') {
                    return Err(self.invalid("is blank; give some text"));
                }
                self.clean(&text, limit, reading)?.into()
            }
            Kind::Text(limit) => self.clean(self.text(value)?.trim(), limit, reading)?.into(),
            Kind::Texts { count, bytes, separator } => {
                self.texts(value, (count, bytes), separator, reading)?.into()
            }
            Kind::Choice(ref choices) => {
                let text = self.text(value)?;
                let choice = choices.iter().find(|choice| choice.eq_ignore_ascii_case(text.trim()));
                let unknown = || self.invalid(&format!("must be one of {}", choices.join(", ")));
                choice.ok_or_else(unknown)?.as_str().into()
            }
            Kind::Count(max) => self.count(value, max)?.into(),
            Kind::Flag => match self.text(value)?.trim().to_lowercase().as_str() {
                "true" | "1" => true.into(),
                "false" | "0" => false.into(),
                _ => return Err(self.invalid("must be true or false")),
            },
            Kind::Start => self.instant(value, Time::MIN)?.to_string().into(),
            Kind::End => self.instant(value, Time::MAX)?.to_string().into(),
            Kind::Expiry => self.expiry(value)?.into(),
            Kind::Object(ref fields) => self.object(fields, value, reading)?,
            Kind::List(ref fields) => {
                let items = self.items(value, usize::MAX, reading)?;
                let read = |item| self.object(fields, item, reading);
                items.into_iter().map(read).collect::<Outcome<_>>()?
            }
            Kind::Batch(ref fields, max) => {
                let items = self.items(value, max, reading)?;
                // Each becomes `{"Ok": …}` or `{"Err": …}`, which is how a `Checked` is read.
                let read = |item| {
                    json!(self.object(fields, item, reading).map_err(|failure| failure.to_string()))
                };
                items.into_iter().map(read).collect()
            }
        })
    }

    fn object(&self, fields: &[Field], value: Value, reading: &mut Reading) -> Outcome<Value> {
        let Value::Object(raw) = value else { return Err(self.invalid("must hold JSON objects")) };
        Ok(read_fields(fields, raw, reading)?.0)
    }

    fn items(&self, value: Value, max: usize, reading: &mut Reading) -> Outcome<Vec<Value>> {
        let items: Vec<Value> = match value {
            Value::Array(items) => Some(items),
            Value::String(text) => {
                reading.spend(self.name, jsonrpc::count_values(text.as_bytes()))?;
                serde_json::from_str(&text).ok()
            }
            _ => None,
        }
        .ok_or_else(|| self.invalid("must be a list"))?;
        if items.len() > max {
            let (name, count) = (self.name, items.len());
            let message = format!("{name} has {count} entries and the limit is {max}; send fewer");
            return Err(Code::LimitExceeded.because(message));
        }
        Ok(items)
    }

    fn text(&self, value: Value) -> Outcome<String> {
        match value {
            Value::String(text) => Ok(text),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(self.invalid("must be a single value, not a list or an object")),
        }
    }

    /// Holds a text to its limit, replaces its NUL characters and masks its secrets.
    fn clean(&self, text: &str, limit: usize, reading: &mut Reading) -> Outcome<String> {
        let name = self.name;
        let too_long = |text: &str| {
            let size =
                if limit >= 1024 { format!(" ({} KiB)", limit / 1024) } else { String::new() };
            let message = format!(
                "{name} has {} bytes and the limit is {limit}{size}; shorten or split it",
                text.len()
            );
            Err(Code::LimitExceeded.because(message))
        };
        if text.len() > limit && (text.len() > MAX_GROWTH * limit || own_bytes(text) > limit) {
            return too_long(text);
        }
        if text.contains('\0') {
            reading.warnings.add(
                Notice::NulReplaced,
                format!("each NUL character in {name} was replaced by U+FFFD"),
            );
        }
        let (masked, kinds) = masking::mask(&text.replace('\0', "\u{fffd}"));
        if masked.len() > MAX_GROWTH * limit {
            return too_long(&masked);
        }
        if !kinds.is_empty() {
            reading.warnings.add(
                Notice::SecretMasked,
                format!("a secret in {name} was masked: {}", kinds.join(", ")),
            );
        }
        Ok(masked)
    }

    /// Reads a list, a list in a string, or one text with separators.
    fn texts(
        &self,
        value: Value,
        (max, max_bytes): (usize, usize),
        separator: char,
        reading: &mut Reading,
    ) -> Outcome<Vec<String>> {
        // A line of a log may begin with a bracket too.
        let is_a_list = |text: &str| {
            let rest = text.trim_start().strip_prefix('[').map(str::trim_start);
            rest.is_some_and(|rest| separator == ',' || rest.starts_with(['"', ']']))
        };
        let value = match value {
            Value::String(text) if !is_a_list(&text) => {
                reading.spend(self.name, text.split(separator).count())?;
                text.split(separator).collect()
            }
            value => value,
        };
        let mut texts = Vec::new();
        for item in self.items(value, max, reading)? {
            let text = self.text(item).map_err(|_| self.invalid("must be a list of strings"))?;
            texts.push(self.clean(text.trim(), max_bytes, reading)?);
        }
        texts.retain(|text| !text.is_empty());
        Ok(texts)
    }

    fn count(&self, value: Value, max: i32) -> Outcome<i32> {
        let number =
            self.text(value)?.trim().parse::<f64>().ok().filter(|n| n.fract() == 0.0 && *n >= 1.0);
        match number.ok_or_else(|| self.invalid("must be a whole number, 1 or more"))? {
            number if number <= f64::from(max) => Ok(number as i32),
            _ => Err(Code::LimitExceeded
                .because(format!("{} can be {max} at most; ask for less", self.name))),
        }
    }

    fn instant(&self, value: Value, time_of_a_bare_date: Time) -> Outcome<Timestamp> {
        parse_instant(self.text(value)?.trim(), time_of_a_bare_date).ok_or_else(|| {
            self.invalid(
                "must be an RFC 3339 time such as 2026-03-01T09:30:00Z, or a date such as \
                 2026-03-01",
            )
        })
    }

    fn expiry(&self, value: Value) -> Outcome<String> {
        let text = self.text(value)?.trim().to_lowercase();
        if text == "never" {
            return Ok(text);
        }
        let fault =
            "must be a date such as 2026-03-01, an RFC 3339 time, a span such as 30d, or never";
        Ok(parse_end(&text).ok_or_else(|| self.invalid(fault))?.to_string())
    }

    fn invalid(&self, fault: &str) -> Failure {
        Code::InvalidArgument.because(format!("{} {fault}", self.name))
    }
}

/// A text's size, with one byte for each mark that stands for a secret or a NUL. Cleaning never
/// makes this larger, so whatever was accepted once can be edited, exported and imported.
fn own_bytes(text: &str) -> usize {
    let mark_bytes = |rest: &str| {
        let kind =
            rest.bytes().take_while(|byte| byte.is_ascii_lowercase() || *byte == b'-').count();
        if rest[kind..].starts_with(']') { "[masked:".len() + kind } else { 0 }
    };
    let marks: usize = text.split("[masked:").skip(1).map(mark_bytes).sum();
    text.len() - marks - text.matches('\u{fffd}').count() * ('\u{fffd}'.len_utf8() - 1)
}

/// Reads when something ends: a span from now, a time, or the end of a day.
pub fn parse_end(text: &str) -> Option<Timestamp> {
    let now = Timestamp::now().to_zoned(TimeZone::UTC);
    let from_now = text.parse::<jiff::Span>().ok().and_then(|span| now.checked_add(span).ok());
    parse_instant(&from_now.map_or(text.into(), |it| it.timestamp().to_string()), Time::MAX)
}

/// Reads a time to the microsecond, as PostgreSQL keeps it. A time without a zone is UTC.
pub fn parse_instant(text: &str, time_of_a_bare_date: Time) -> Option<Timestamp> {
    // Without this, a count of seconds such as 20260301 could pass for a date.
    // A year before 1 has a sign and six digits.
    text.trim_start_matches("-00").split_once('-').filter(|(year, _)| year.len() == 4)?;
    let in_utc = |time: DateTime| TimeZone::UTC.to_timestamp(time).ok();
    let instant = match text.parse::<Timestamp>() {
        Ok(instant) => instant,
        Err(_) if text.contains('[') => return None,
        Err(_) if text.len() == 10 => {
            in_utc(text.parse::<Date>().ok()?.to_datetime(time_of_a_bare_date))?
        }
        Err(_) => in_utc(text.parse().ok()?)?,
    };
    if TimeZone::UTC.to_datetime(instant).year() < FIRST_YEAR {
        return None;
    }
    instant.round(TimestampRound::new().smallest(Unit::Microsecond).mode(RoundMode::Floor)).ok()
}

fn unknown(name: &str, fields: &[Field]) -> Failure {
    let name: String = masking::mask(name).0.chars().take(40).collect();
    let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
    let advice = match names.iter().find(|known| strsim::damerau_levenshtein(known, &name) <= 2) {
        Some(near) => format!("did you mean {near}?"),
        None if names.is_empty() => "this tool takes none".into(),
        None => format!("use {}", names.join(", ")),
    };
    Code::InvalidArgument.because(format!("{name:?} is not an argument; {advice}"))
}

#[cfg(test)]
mod tests {
    use agent_memory_api::schema::Rules;
    use agent_memory_api::tools::ImportDatabase;

    use super::*;

    const TAGS: Kind = Kind::Texts { count: 32, bytes: 100, separator: ',' };
    const LINES: Kind = Kind::Texts { count: 8, bytes: 100, separator: '\n' };

    fn check(kind: Kind, value: Value) -> Result<Value, String> {
        let raw = Map::from_iter([("x".to_owned(), value)]);
        let field =
            Field { name: "x".into(), kind, is_required: false, description: String::new() };
        let parsed = parse(&[field], raw, &mut Warnings::default());
        parsed.map(|arguments| arguments.0["x"].clone()).map_err(|failure| failure.to_string())
    }

    #[test]
    fn a_value_in_another_spelling_is_the_native_value() {
        for (kind, given, expected) in [
            (Kind::Count(100), json!(" 5"), json!(5)),
            (Kind::Count(100), json!(5.0), json!(5)),
            (Kind::Flag, json!("False"), json!(false)),
            (TAGS, json!("[\"db\"]"), json!(["db"])),
            (TAGS, json!("db, ops,"), json!(["db", "ops"])),
            (LINES, json!("[ERROR] a, b\r\nc"), json!(["[ERROR] a, b", "c"])),
            (LINES, json!("[\"a, b\"]"), json!(["a, b"])),
            (Kind::Verbatim(9), json!("[1,2]"), json!("[1,2]")),
            (Kind::Text(9), json!(42), json!("42")),
            (Kind::Text(9), json!(" "), Value::Null),
            (Kind::Choice(vec!["team".into()]), json!("Team"), json!("team")),
            (Kind::Start, json!("2026-03-01 09:30"), json!("2026-03-01T09:30:00Z")),
            (Kind::Start, json!("2026-03-01t18:30:00+09:00"), json!("2026-03-01T09:30:00Z")),
            (Kind::Start, json!("2026-03-01"), json!("2026-03-01T00:00:00Z")),
            (Kind::End, json!("2026-03-01"), json!("2026-03-01T23:59:59.999999Z")),
        ] {
            assert_eq!(check(kind, given), Ok(expected));
        }
    }

    #[test]
    fn a_value_that_is_ambiguous_or_too_large_is_refused_by_name() {
        for (kind, given, expected) in [
            (Kind::Count(100), json!("five"), "INVALID_ARGUMENT: x must be a whole number"),
            (Kind::Count(100), json!(0), "INVALID_ARGUMENT: x must be a whole number"),
            (Kind::Count(100), json!(1e30), "LIMIT_EXCEEDED: x can be 100 at most"),
            (Kind::Verbatim(9), json!("\n"), "INVALID_ARGUMENT: x is blank"),
            (Kind::Verbatim(3), json!("éé"), "LIMIT_EXCEEDED: x has 4 bytes and the limit is 3"),
            (Kind::Verbatim(9), json!([1]), "INVALID_ARGUMENT: x must be a single value"),
            (TAGS, json!("[\"db\""), "INVALID_ARGUMENT: x must be a list"),
            (Kind::Start, json!("01/03/2026"), "INVALID_ARGUMENT: x must be an RFC 3339 time"),
            (Kind::Start, json!(20260301), "INVALID_ARGUMENT: x must be an RFC 3339 time"),
        ] {
            let error = check(kind, given).unwrap_err();
            assert!(error.starts_with(expected), "{error}");
        }
    }

    #[test]
    fn a_bad_record_is_rejected_by_the_rules_of_its_type_and_stops_no_other() {
        let records = json!([
            { "content": " a ", "tags": "db, ops", "history": [{ "changed_at": "2026-03-01" }] },
            { "content": "b", "format": 2 },
            { "content": "c", "history": [{ "reason": "x".repeat(1025) }] },
            { "content": "d", "provenance": { "changed_by": "dev2" } },
            { "contnet": "e" },
        ]);
        let raw = Map::from_iter([("records".to_owned(), records)]);
        let parsed = parse(&Rules::of::<ImportDatabase>().fields, raw, &mut Warnings::default());
        let request: ImportDatabase = parsed.unwrap().read().unwrap();
        let first = request.records[0].0.as_ref().unwrap();
        assert_eq!((&*first.content.0, first.state.tags.as_ref().unwrap().len()), (" a ", 2));
        let errors: Vec<_> = request.records.into_iter().filter_map(|it| it.0.err()).collect();
        assert_eq!(
            errors,
            [
                "LIMIT_EXCEEDED: format can be 1 at most; ask for less",
                "LIMIT_EXCEEDED: reason has 1025 bytes and the limit is 1024 (1 KiB); shorten or split it",
                r#"INVALID_ARGUMENT: "changed_by" is not an argument; use author, id, source, metadata, created_at, confirmed_by, confirmed_at, ratings, rating_reasons"#,
                r#"INVALID_ARGUMENT: "contnet" is not an argument; did you mean content?"#,
            ]
        );
    }
}
