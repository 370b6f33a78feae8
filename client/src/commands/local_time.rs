//! Dates as a user types them. A command's date is a day in the user's zone. A server cannot know
//! that zone, so a command sends it an instant.

use std::convert::Infallible;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;

/// The parser of an option for which a date means the day's first instant.
pub fn start(typed: &str) -> Result<String, Infallible> {
    Ok(in_zone(typed, Time::MIN, &TimeZone::system()))
}

/// The same for the day's last instant.
pub fn end(typed: &str) -> Result<String, Infallible> {
    Ok(in_zone(typed, Time::MAX, &TimeZone::system()))
}

/// Anything but a date, or a time without a zone, stays as it was typed, for the server to judge.
fn in_zone(typed: &str, time_of_a_date: Time, zone: &TimeZone) -> String {
    let text = typed.trim();
    let lacks_zone =
        text.find('-') == Some(4) && !text.contains('[') && text.parse::<Timestamp>().is_err();
    let local = match text.len() {
        _ if !lacks_zone => None,
        10 => text.parse::<Date>().ok().map(|date| date.to_datetime(time_of_a_date)),
        _ => text.parse::<DateTime>().ok(),
    };
    local.and_then(|it| zone.to_timestamp(it).ok()).map_or(typed.into(), |it| it.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_date_or_a_time_without_a_zone_is_taken_as_local() {
        let zone = TimeZone::fixed(jiff::tz::offset(-8));
        for (typed, expected) in [
            ("2026-03-01", "2026-03-02T07:59:59.999999999Z"),
            ("2026-03-01 09:30", "2026-03-01T17:30:00Z"),
            ("2026-03-01T09:30:00Z", "2026-03-01T09:30:00Z"),
            ("20260301", "20260301"),
            ("30d", "30d"),
        ] {
            assert_eq!(in_zone(typed, Time::MAX, &zone), expected);
        }
    }
}
