//! Reads a date as people, site generators and other memory tools write it.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use regex::{Captures, Regex};

/// A count past this is of milliseconds: as seconds it would be the year 5138.
const MILLISECONDS_FROM: f64 = 1e11;
/// A smaller count is more likely a year, or a date without separators.
const SECONDS_FROM: f64 = 1e8;
const MAX_QUOTED_CHARS: usize = 60;

const MONTHS: &str =
    "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
/// Hours from UTC. Abbreviations with several meanings, such as CST, IST and BST, are absent.
const ZONES: [(&str, i8); 10] = [
    ("z ut utc gmt wet", 0),
    ("cet west", 1),
    ("cest eet", 2),
    ("eest msk", 3),
    ("jst kst", 9),
    ("edt", -4),
    ("est cdt", -5),
    ("mdt", -6),
    ("mst pdt", -7),
    ("pst", -8),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Placeholder,
    Ambiguous,
    UnknownZone,
    Unreadable,
}

/// Reads the value of the field `name`. A template's placeholder gives None, and a warning. An
/// error or a warning quotes the value. A time without a zone is UTC.
pub fn read(
    name: &str,
    text: &str,
    warn: impl FnOnce(String),
) -> Result<Option<Timestamp>, String> {
    let quoted = || format!("{name} {:?}", text.chars().take(MAX_QUOTED_CHARS).collect::<String>());
    let cause = match parse(text) {
        Ok(instant) => return Ok(Some(instant)),
        Err(Fault::Placeholder) => {
            warn(format!("{} is a placeholder, so it is not used", quoted()));
            return Ok(None);
        }
        Err(Fault::Ambiguous) => "is ambiguous; write year, month and day, as in 2026-03-01",
        Err(Fault::UnknownZone) => "has an unclear time zone; write an offset such as +01:00",
        Err(Fault::Unreadable) => "is no date; write it as 2026-03-01 or 2026-03-01T09:30:00Z",
    };
    Err(format!("{} {cause}", quoted()))
}

fn parse(text: &str) -> Result<Timestamp, Fault> {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        let template =
            r"\{\{|\{%|<%|\$\{|^\$\w|^<.*>$|^\{.*\}$|^`r |%Y|yyyy|\b(xx|xxxx|mm|dd)\b|\?\?";
        let word = r"^\W*(tb[acd]|to-?do|n/a|none|unknown|date|today|now|last.modified)?\W*$";
        Regex::new(&format!("(?i){template}|{word}|^000[01]-0[01]-0[01]")).expect("a valid pattern")
    });
    let text = without_wiki_link(text.trim());
    if PLACEHOLDER.is_match(text) {
        return Err(Fault::Placeholder);
    }
    if let Ok(count) = text.parse() {
        return from_digits(text).or_else(|| from_count(count)).ok_or(Fault::Unreadable);
    }
    if let Ok(instant) = text.parse() {
        return Ok(instant);
    }
    let (moment, zone) = match text.parse::<DateTime>() {
        // This parser would drop the name of a zone.
        Ok(moment) if !text.contains('[') => (moment, TimeZone::UTC),
        _ => spelled_out(text)?,
    };
    zone.to_timestamp(moment).map_err(|_| Fault::Unreadable)
}

/// Obsidian links to a daily note as `[[2024-03-05]]` or `[[Daily/2024-03-05|Tuesday]]`.
fn without_wiki_link(text: &str) -> &str {
    let link = text.strip_prefix("[[").and_then(|text| text.strip_suffix("]]"));
    let page = link.unwrap_or(text).split('|').next().unwrap_or_default();
    match page.rsplit_once('/') {
        Some((_, name)) if name.matches('-').count() == 2 && !name.contains(':') => name,
        _ => page,
    }
}

/// As in `20240305`, or a Zettelkasten's `202403051030`.
fn from_digits(text: &str) -> Option<Timestamp> {
    let is_date = [8, 12, 14].contains(&text.len()) && ["19", "20"].contains(&text.get(..2)?);
    let moment = DateTime::strptime("%Y%m%d%H%M%S", format!("{text:0<14}")).ok();
    TimeZone::UTC.to_timestamp(moment.filter(|_| is_date)?).ok()
}

/// Seconds or milliseconds since 1970.
fn from_count(count: f64) -> Option<Timestamp> {
    let micros = count * if count < MILLISECONDS_FROM { 1e6 } else { 1e3 };
    Timestamp::from_microsecond(micros.round() as i64).ok().filter(|_| count >= SECONDS_FROM)
}

/// Takes out the time of day and its zone, and reads what is left as a date.
fn spelled_out(text: &str) -> Result<(DateTime, TimeZone), Fault> {
    static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
        let clock = r"(?ix)
            (?: (?<hour>[0-9]{1,2}) : (?<minute>[0-9]{2})
                (?: : (?<second>[0-9]{2}) (?: [.,] (?<fraction>[0-9]{1,9}) [0-9]* )? )?
                (?: \s* (?<half>[ap]) \.? m \b \.? )?
              | (?<whole_hour>[0-9]{1,2}) \s* (?<whole_half>[ap]) \.? m \b \.? )
            (?: \s* (?:utc|gmt)? \s* (?<sign>[+-]) (?<hours>[0-9]{1,2}) :? (?<minutes>[0-9]{2})? \b
                # Go and JavaScript repeat the zone after the offset.
                (?: \s+ (?: [a-z]{3,5} \s*$ | [+-][0-9]{2,4} | \( [^)]* \) ) )?
              | \s* \[? (?<zone> [a-z]+ / [a-z_/-]+ | z | ut | [a-z]{1,3} [tkc] ) \b \]? )?";
        Regex::new(clock).expect("a valid pattern")
    });
    let Some(clock) = CLOCK.captures(text) else {
        return Ok((date(text)?.into(), TimeZone::UTC));
    };
    let (before, after) = (&text[..clock.get_match().start()], &text[clock.get_match().end()..]);
    let is_after_digit = |text: &str| text.ends_with(|c: char| c.is_ascii_digit());
    let before = before.strip_suffix(['T', 't']).filter(|it| is_after_digit(it)).unwrap_or(before);
    let date = date(&format!("{before} {after}"))?;
    Ok((date.to_datetime(time(&clock).ok_or(Fault::Unreadable)?), zone(&clock)?))
}

fn number(clock: &Captures, name: &str) -> Option<i8> {
    clock.name(name)?.as_str().parse().ok()
}

fn time(clock: &Captures) -> Option<Time> {
    let hour = number(clock, "hour").or(number(clock, "whole_hour"))?;
    let half = clock.name("half").or(clock.name("whole_half"));
    let hour = match half.map(|half| half.as_str().eq_ignore_ascii_case("p")) {
        Some(false) if hour > 12 => return None,
        Some(is_afternoon) if hour <= 12 => hour % 12 + 12 * i8::from(is_afternoon),
        _ => hour,
    };
    let [minute, second] = ["minute", "second"].map(|name| number(clock, name).unwrap_or(0));
    let nanoseconds = format!("{:0<9}", clock.name("fraction").map_or("", |it| it.as_str()));
    Time::new(hour, minute, second, nanoseconds.parse().ok()?).ok()
}

fn zone(clock: &Captures) -> Result<TimeZone, Fault> {
    let offset = match (number(clock, "hours"), clock.name("zone")) {
        (Some(hours), _) => {
            let minutes = 60 * i32::from(hours) + i32::from(number(clock, "minutes").unwrap_or(0));
            Offset::from_seconds(minutes * if &clock["sign"] == "-" { -60 } else { 60 }).ok()
        }
        (None, Some(name)) if name.as_str().contains('/') => {
            return TimeZone::get(name.as_str()).map_err(|_| Fault::UnknownZone);
        }
        (None, Some(name)) => ZONES
            .iter()
            .find(|(names, _)| names.split(' ').any(|it| it.eq_ignore_ascii_case(name.as_str())))
            .map(|(_, hours)| Offset::constant(*hours)),
        (None, None) => Some(Offset::UTC),
    };
    offset.map(TimeZone::fixed).ok_or(Fault::UnknownZone)
}

fn date(text: &str) -> Result<Date, Fault> {
    let text = text.to_lowercase();
    let (mut numbers, mut months) = (Vec::new(), Vec::new());
    for word in text.split(|c: char| c.is_whitespace() || "-/.,_@()年月日".contains(c)) {
        let place = |names: &str| {
            names.split(' ').position(|name| word.len() >= 3 && name.starts_with(word))
        };
        let digits = ["st", "nd", "rd", "th"].iter().find_map(|it| word.strip_suffix(it));
        let digits = digits.unwrap_or(word);
        if let Some(month) = place(MONTHS) {
            months.push(month as i16 + 1);
        } else if let Ok(number) = digits.parse::<i16>() {
            numbers.push((number, digits.len() == 4));
        } else if place(WEEKDAYS).is_none() && !["", "at", "of", "the"].contains(&word) {
            return Err(Fault::Unreadable);
        }
    }
    // Each number comes with whether it has four digits, which makes it the year.
    let (year, month, day) = match (&numbers[..], &months[..]) {
        (&[(year, true), (day, false)] | &[(day, false), (year, true)], &[month])
        | (&[(year, true), (month, false), (day, false)], &[]) => (year, month, day),
        (&[(one, false), (other, false), (year, true)], [])
            if one == other || one.max(other) > 12 =>
        {
            (year, one.min(other), one.max(other))
        }
        ([(_, false), (_, false), _], []) | ([(_, false), (_, false)], [_]) => {
            return Err(Fault::Ambiguous);
        }
        _ => return Err(Fault::Unreadable),
    };
    let small = |number| i8::try_from(number).map_err(|_| Fault::Unreadable);
    Date::new(year, small(month)?, small(day)?).map_err(|_| Fault::Unreadable)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `spellings` are separated by semicolons.
    fn check(expected: Result<&str, Fault>, spellings: &str) {
        for text in spellings.split(';') {
            assert_eq!(parse(text), expected.map(|it| it.parse().unwrap()), "{text}");
        }
    }

    #[test]
    fn a_day_is_read_in_every_spelling_with_one_meaning() {
        check(
            Ok("2024-03-05T00:00:00Z"),
            "2024-03-05; 2024-3-5; 2024/03/05; 2024.03.05; 20240305; 5 Mar 2024; 05-MAR-2024; \
             March 5th, 2024; Tuesday, the 5th of March 2024; Tue, Mar. 5, 2024; 2024 March 5; \
             2024-03-05 Tue; [[2024-03-05]]; [[Daily/2024-03-05|then]]; 2024年3月5日; \
             March 5, 2024 12:00 AM; 1709596800; 1709596800000",
        );
        check(Ok("2024-03-25T00:00:00Z"), "25/03/2024; 3/25/2024; 25.3.2024; 03-25-2024");
        check(Ok("2024-08-08T00:00:00Z"), "08/08/2024; 8 August 2024");
    }

    #[test]
    fn a_time_is_read_with_its_zone() {
        check(
            Ok("2024-03-05T09:30:00Z"),
            "2024-03-05 10:30:00 +0100; 2024-03-05 10:30:00 +0100 CET; 2024-03-05 10:30 +01:00; \
             2024-03-05T10:30:00+01:00; 2024-03-05 09:30:00 +0000 UTC; 2024-03-05 09:30; \
             2024-3-5T9:30:00Z; 2024-03-05 4:30:00.00 -5; 2024-03-05 15:00 +530; \
             2024-03-05 12:30:00 +0300 +03; Tue, 05 Mar 2024 09:30:00 GMT; \
             Tue Mar 5 10:30:00 CET 2024; March 5th 2024, 9:30:00 am; 5 Mar 2024 at 6:30 p.m. JST; \
             Tue Mar 05 2024 10:30:00 GMT+0100 (Central European Standard Time); 202403050930",
        );
        check(Ok("2024-03-05T12:00:00Z"), "5 March 2024 12pm; 2024/3/5 1 PM +01");
        check(Ok("2024-03-05T09:30:00.25Z"), "2024-03-05 10:30:00.25 +0100; 1709631000.25");
    }

    #[test]
    fn nothing_is_guessed() {
        check(Err(Fault::Ambiguous), "01/02/2024; 1.2.2024 10:30; 24-03-05; 5 Mar 24");
        check(Err(Fault::UnknownZone), "2024-03-05 10:30 IST; 2024-03-05 10:30 Moon/Base");
        check(Err(Fault::Unreadable), "2024-02-30; 2024-13-05; 2024; soon; 2024-03-05 25:00; NaN");
        check(
            Err(Fault::Placeholder),
            "{{date}}; {{ .Date }}; <% tp.date.now() %>; YYYY-MM-DD; TBD; 2024-XX-XX; \
             0001-01-01T00:00:00Z",
        );
    }
}
