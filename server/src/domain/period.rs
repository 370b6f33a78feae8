//! The days that a question names, such as `3 March 2026`, `today` or `two weeks ago`.

use jiff::civil::{Date, Weekday};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan};

/// The nearness of the days that border on a period. A note from within it is clearly nearer.
const AT_THE_BORDER: f64 = 0.7;
/// Things are written down after they happen, so nearness fades more slowly after the period.
const FADE_DAYS_AFTER: f64 = 7.0;
const FADE_DAYS_BEFORE: f64 = 2.0;

const NUMBERS: [&str; 12] = [
    "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve",
];
/// The words with which a period is counted from today.
const RELATIVE_WORDS: &str = "ago afternoon day days evening hour hours last month months morning \
    night past today tonight week weekend weeks year years yesterday";
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Whole days in UTC, from the first to the last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    first: Date,
    last: Date,
}

impl Period {
    /// Reads only spellings that cannot be mistaken: `03/04/2026` names no period.
    pub fn named_in(query: &str, now: Timestamp) -> Option<Self> {
        let query = query.to_lowercase();
        let words: Vec<_> = query
            .split(|c: char| !c.is_alphanumeric() && !"-_".contains(c))
            .filter(|word| !["", "of"].contains(word))
            .map(without_ordinal)
            .collect();
        let from_each_word = || (0..words.len()).map(|start| &words[start..]);
        from_each_word()
            .find_map(Self::dated_day)
            .or_else(|| from_each_word().find_map(Self::dated_month))
            .or_else(|| from_each_word().find_map(|words| Self::relative(words, now)))
    }

    /// 1 within the period, and toward 0 away from it.
    pub fn nearness(self, instant: Timestamp) -> f64 {
        let day = day_of(instant);
        if (self.first..=self.last).contains(&day) {
            return 1.0;
        }
        let days = |from: Date, to: Date| from.duration_until(to).as_hours().max(0) as f64 / 24.0;
        let distance =
            days(self.last, day) / FADE_DAYS_AFTER + days(day, self.first) / FADE_DAYS_BEFORE;
        AT_THE_BORDER * (-distance).exp()
    }

    /// Its first and its last instant.
    pub fn bounds(self) -> Option<(Timestamp, Timestamp)> {
        let instant = |time| TimeZone::UTC.to_timestamp(time).ok();
        instant(self.first.at(0, 0, 0, 0)).zip(instant(self.last.at(23, 59, 59, 999_999_000)))
    }

    fn dated_day(words: &[&str]) -> Option<Self> {
        let day = parse(words, 3, &["%d %B %Y", "%B %d %Y", "%d %b %Y", "%b %d %Y"], "");
        day.or_else(|| parse(words, 1, &["%Y-%m-%d"], "")).map(Self::day)
    }

    fn dated_month(words: &[&str]) -> Option<Self> {
        parse(words, 2, &["%B %Y %d", "%b %Y %d"], " 1").map(Self::month)
    }

    /// The period that `words` begin with, if they count from today.
    fn relative(words: &[&str], now: Timestamp) -> Option<Self> {
        let today = day_of(now);
        let ago = |span: Span| today.checked_sub(span).ok();
        let since = |first: Date| Some(Self { first, last: today });
        match *words {
            ["today" | "tonight", ..] | ["this", "morning" | "afternoon" | "evening", ..] => {
                since(today)
            }
            ["day", "before", "yesterday", ..] => ago(2.days()).map(Self::day),
            ["yesterday", ..] | ["last", "night", ..] => ago(1.day()).map(Self::day),
            ["this", "week", ..] => since(ago(today.weekday().since(Weekday::Monday).days())?),
            ["this", "month", ..] => since(today.first_of_month()),
            ["this", "year", ..] => since(today.first_of_year()),
            ["past", unit, ..] | ["the", "last", unit, ..] if span(1, unit).is_some() => {
                since(ago(span(1, unit)?)?)
            }
            ["last", "week", ..] => {
                let last = today.nth_weekday(-1, Weekday::Sunday).ok()?;
                Some(Self { first: last - 6.days(), last })
            }
            ["last", "weekend", ..] => {
                let first = today.nth_weekday(-1, Weekday::Sunday).ok()? - 1.day();
                Some(Self { first, last: first + 1.day() })
            }
            ["last", "month", ..] => ago(1.month()).map(Self::month),
            ["last", "year", ..] => {
                ago(1.year()).map(|it| Self { first: it.first_of_year(), last: it.last_of_year() })
            }
            ["last" | "on", name, ..] if WEEKDAYS.contains(&name) => {
                let place = WEEKDAYS.iter().position(|it| *it == name)?;
                let weekday = Weekday::from_monday_zero_offset(place as i8).ok()?;
                today.nth_weekday(-1, weekday).ok().map(Self::day)
            }
            ["last" | "past", number, unit, ..] => since(before(now, count(number)?.1, unit)?),
            [number, unit, "ago", ..] => {
                let (least, most) = count(number)?;
                // "Two weeks ago" means some day of that week.
                let margin =
                    span(1, unit).map(|one| one.get_weeks() * 3 + one.get_months() * 15)?;
                let first = before(now, most, unit)?.checked_sub(margin.days()).ok()?;
                Some(Self { first, last: (before(now, least, unit)? + margin.days()).min(today) })
            }
            _ => None,
        }
    }

    fn day(day: Date) -> Self {
        Self { first: day, last: day }
    }

    fn month(day: Date) -> Self {
        Self { first: day.first_of_month(), last: day.last_of_month() }
    }
}

/// A query that names a period, without the words that count it from today. A note that says
/// "today" meant another day.
pub fn without_relative_words(query: &str) -> String {
    let is_relative = |word: &&str| {
        let word = word.trim_matches(|c: char| c.is_ascii_punctuation());
        RELATIVE_WORDS.split(' ').any(|relative| relative.eq_ignore_ascii_case(word))
    };
    Vec::from_iter(query.split_whitespace().filter(|word| !is_relative(word))).join(" ")
}

/// The date that the first `count` words spell, with `suffix` after them.
fn parse(words: &[&str], count: usize, formats: &[&str], suffix: &str) -> Option<Date> {
    let phrase = words.get(..count)?.join(" ") + suffix;
    let date = formats.iter().find_map(|format| Date::strptime(format, &phrase).ok());
    date.filter(|date| date.year() >= 1900)
}

/// The least and the most that a word for a number can mean.
fn count(word: &str) -> Option<(u8, u8)> {
    let exactly = |number| (number, number);
    match word {
        "a" | "an" => Some((1, 1)),
        "couple" => Some((2, 3)),
        "few" | "several" => Some((2, 6)),
        _ => {
            let spelt = (1..).zip(NUMBERS).find(|(_, name)| *name == word);
            spelt.map(|(number, _)| number).or(word.parse().ok()).map(exactly)
        }
    }
}

fn span(count: u8, unit: &str) -> Option<Span> {
    let count = i32::from(count);
    Some(match unit.strip_suffix('s').unwrap_or(unit) {
        "minute" => count.minutes(),
        "hour" => count.hours(),
        "day" => count.days(),
        "week" => count.weeks(),
        "month" => count.months(),
        "year" => (12 * count).months(),
        _ => return None,
    })
}

fn before(now: Timestamp, count: u8, unit: &str) -> Option<Date> {
    Some(TimeZone::UTC.to_datetime(now).checked_sub(span(count, unit)?).ok()?.date())
}

fn day_of(instant: Timestamp) -> Date {
    TimeZone::UTC.to_datetime(instant).date()
}

fn without_ordinal(word: &str) -> &str {
    let number = ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending));
    number.filter(|number| number.parse::<u8>().is_ok()).unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It is noon on Wednesday, 10 June 2026.
    fn named_in(query: &str) -> Option<Period> {
        Period::named_in(query, "2026-06-10T12:00:00Z".parse().unwrap())
    }

    fn check(cases: &[(&str, &str)]) {
        for (query, expected) in cases {
            let days = named_in(query).map(|it| format!("{} {}", it.first, it.last));
            assert_eq!(days.unwrap_or_default(), *expected, "{query}");
        }
    }

    #[test]
    fn a_date_is_read_in_its_usual_spellings() {
        check(&[
            ("what broke on the 3rd of March, 2026?", "2026-03-03 2026-03-03"),
            ("outage Mar 3 2026", "2026-03-03 2026-03-03"),
            ("deploy of 2026-03-03", "2026-03-03 2026-03-03"),
            ("decided in February 2026", "2026-02-01 2026-02-28"),
            ("may 5 retries be enough", ""),
            ("since 03/04/2026", ""),
        ]);
    }

    #[test]
    fn days_are_counted_from_today() {
        check(&[
            ("what did we fix today?", "2026-06-10 2026-06-10"),
            ("this morning's outage", "2026-06-10 2026-06-10"),
            ("three hours ago", "2026-06-10 2026-06-10"),
            ("what changed yesterday", "2026-06-09 2026-06-09"),
            ("the day before yesterday", "2026-06-08 2026-06-08"),
            ("Two days ago", "2026-06-08 2026-06-08"),
            ("10 days ago", "2026-05-31 2026-05-31"),
            ("a couple of days ago", "2026-06-07 2026-06-08"),
            ("a week ago", "2026-05-31 2026-06-06"),
            ("on Monday", "2026-06-08 2026-06-08"),
            ("last Wednesday", "2026-06-03 2026-06-03"),
            ("this week", "2026-06-08 2026-06-10"),
            ("last week", "2026-06-01 2026-06-07"),
            ("in the last week", "2026-06-03 2026-06-10"),
            ("over the last 3 days", "2026-06-07 2026-06-10"),
            ("this month", "2026-06-01 2026-06-10"),
            ("last month", "2026-05-01 2026-05-31"),
            ("last year", "2025-01-01 2025-12-31"),
            ("the last three commits", ""),
            ("is_today is wrong", ""),
            ("99999999999 years ago", ""),
        ]);
    }

    #[test]
    fn the_named_day_is_clearly_nearer_than_the_next() {
        let period = named_in("yesterday").unwrap();
        let on = |day| period.nearness(format!("2026-06-{day}T12:00:00Z").parse().unwrap());
        assert!(on("09") == 1.0 && on("10") < 0.7 && on("08") < on("10"));
    }
}
