//! The day, week or month that a question names.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

/// Things are written down after they happen, so nearness fades more slowly after the period.
const FADE_DAYS_AFTER: f64 = 7.0;
const FADE_DAYS_BEFORE: f64 = 2.0;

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
            .split(|c: char| !c.is_alphanumeric() && c != '-')
            .filter(|word| !["", "of"].contains(word))
            .map(without_ordinal)
            .collect();
        let read = |count, formats: &[&str], suffix| {
            let mut phrases = words.windows(count).map(|phrase| phrase.join(" ") + suffix);
            phrases.find_map(|phrase| {
                formats
                    .iter()
                    .find_map(|format| Date::strptime(format, &phrase).ok())
                    .filter(|date| date.year() >= 1900)
            })
        };
        let today = day_of(now);
        let has = |phrase: &[&str]| words.windows(phrase.len()).any(|found| found == phrase);
        let (first, last) =
            if let Some(day) = read(3, &["%d %B %Y", "%B %d %Y", "%d %b %Y", "%b %d %Y"], "")
                .or(read(1, &["%Y-%m-%d"], ""))
            {
                (day, day)
            } else if let Some(month) = read(2, &["%B %Y %d", "%b %Y %d"], " 1") {
                (month, month.last_of_month())
            } else if has(&["yesterday"]) {
                (today - 1.day(), today - 1.day())
            } else if has(&["last", "week"]) {
                (today - 13.days(), today - 1.day())
            } else {
                return None;
            };
        Some(Self { first, last })
    }

    /// 1 within the period, and toward 0 away from it.
    pub fn nearness(self, instant: Timestamp) -> f64 {
        let day = day_of(instant);
        let days = |from: Date, to: Date| from.duration_until(to).as_hours().max(0) as f64 / 24.0;
        (-days(self.last, day) / FADE_DAYS_AFTER - days(day, self.first) / FADE_DAYS_BEFORE).exp()
    }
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

    #[test]
    fn a_period_is_read_in_its_usual_spellings() {
        for (query, expected) in [
            ("what broke on the 3rd of March, 2026?", "2026-03-03 2026-03-03"),
            ("outage Mar 3 2026", "2026-03-03 2026-03-03"),
            ("deploy of 2026-03-03", "2026-03-03 2026-03-03"),
            ("decided in February 2026", "2026-02-01 2026-02-28"),
            ("what changed yesterday", "2026-06-09 2026-06-09"),
            ("may 5 retries be enough", ""),
            ("since 03/04/2026", ""),
        ] {
            let period = Period::named_in(query, "2026-06-10T12:00:00Z".parse().unwrap());
            assert_eq!(
                period.map_or(String::new(), |p| format!("{} {}", p.first, p.last)),
                expected,
                "{query}"
            );
        }
    }
}
