//! The rules of the record: which rows are new, and how they change the counts that the team sees.

use std::collections::{HashMap, HashSet};

use agent_memory_api::tools::Telling;
use agent_memory_api::{Reason, Sequel};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::ids::NoteId;

/// A change to the counts of one version of a note, on the day that it was told.
#[derive(Debug, PartialEq, Serialize)]
pub struct Increment {
    pub note: NoteId,
    version: i32,
    day: Date,
    told: i32,
    fired: i32,
    heeded: i32,
    fixed: i32,
    ignored: i32,
}

impl Increment {
    pub fn is_a_use(&self) -> bool {
        self.heeded + self.fixed > 0
    }
}

/// Those of the `sent` rows that are not `stored`. A session counts once for each note and reason.
pub fn new_rows(stored: &[Telling], sent: Vec<Telling>) -> Vec<Telling> {
    let key = |it: &Telling| (it.id.clone(), it.reason, it.outcome);
    let mut known: HashSet<_> = stored.iter().map(key).collect();
    let is_new = |row: &Telling| {
        let is_possible = match (row.reason, row.outcome) {
            (_, None) => true,
            (Reason::Guard, Some(Sequel::Heeded | Sequel::Ignored))
            | (Reason::Error, Some(Sequel::Fixed | Sequel::Ignored)) => {
                known.contains(&(row.id.clone(), row.reason, None))
            }
            _ => false,
        };
        is_possible && known.insert(key(row))
    };
    sent.into_iter().filter(is_new).collect()
}

/// Each telling with its outcome. A guard that was repeated in the end was not heeded, and a command
/// that worked in the end was fixed, in whatever order the rows came.
pub fn with_outcomes(rows: &[Telling]) -> Vec<Telling> {
    let mut outcomes = HashMap::new();
    for row in rows {
        let is_final = matches!(
            (row.reason, row.outcome),
            (Reason::Guard, Some(Sequel::Ignored)) | (_, Some(Sequel::Fixed))
        );
        let known = outcomes.entry((&row.id, row.reason)).or_insert(None);
        if is_final || known.is_none() {
            *known = row.outcome;
        }
    }
    let tellings = rows.iter().filter(|row| row.outcome.is_none());
    tellings
        .map(|row| Telling { outcome: outcomes[&(&row.id, row.reason)], ..row.clone() })
        .collect()
}

/// What the counts gain when a session's rows go from `before` to `after`. A brief counts neither way.
pub fn increments(before: &[Telling], after: &[Telling]) -> Vec<Increment> {
    let earlier: HashMap<_, _> =
        with_outcomes(before).into_iter().map(|it| ((it.id, it.reason), it.outcome)).collect();
    let mut increments = Vec::new();
    for Telling { id, version, reason, outcome, at, .. } in with_outcomes(after) {
        let was = earlier.get(&(id.clone(), reason)).copied();
        if was == Some(outcome)
            || matches!(reason, Reason::Pinned | Reason::Handoff | Reason::Brief)
        {
            continue;
        }
        let change = |to| i32::from(outcome == Some(to)) - i32::from(was == Some(Some(to)));
        let told = i32::from(was.is_none());
        increments.push(Increment {
            note: id,
            version,
            day: TimeZone::UTC.to_datetime(at.0).date(),
            told,
            fired: if matches!(reason, Reason::Prompt | Reason::File) { 0 } else { told },
            heeded: change(Sequel::Heeded),
            fixed: change(Sequel::Fixed),
            ignored: change(Sequel::Ignored),
        });
    }
    increments
}

#[cfg(test)]
mod tests {
    use agent_memory_api::argument::Start;

    use super::*;

    fn row(reason: Reason, outcome: Option<Sequel>) -> Telling {
        let (id, at) = (String::from("m1").into(), Start(jiff::Timestamp::UNIX_EPOCH));
        Telling { id, version: 1, hook: "hook".into(), reason, outcome, at }
    }

    fn counts(before: &[Telling], after: &[Telling]) -> Vec<[i32; 4]> {
        increments(before, after)
            .iter()
            .map(|it| [it.told, it.heeded, it.fixed, it.ignored])
            .collect()
    }

    #[test]
    fn a_later_outcome_takes_the_place_of_an_earlier_one_in_the_counts() {
        let rows =
            [None, Some(Sequel::Heeded), Some(Sequel::Ignored)].map(|it| row(Reason::Guard, it));
        assert_eq!(counts(&[], &rows[..2]), [[1, 1, 0, 0]]);
        assert_eq!(counts(&rows[..2], &rows), [[0, -1, 0, 1]]);
        assert_eq!(counts(&[], &rows), [[1, 0, 0, 1]]);
        assert!(counts(&rows, &rows).is_empty());
        let rows =
            [None, Some(Sequel::Fixed), Some(Sequel::Ignored)].map(|it| row(Reason::Error, it));
        assert_eq!(counts(&[], &rows), [[1, 0, 1, 0]]);
        assert!(counts(&[], &[row(Reason::Brief, None)]).is_empty());
    }

    #[test]
    fn a_repeated_row_and_an_outcome_of_nothing_are_left_out() {
        let told = row(Reason::Error, None);
        let impossible =
            [row(Reason::Guard, Some(Sequel::Heeded)), row(Reason::Error, Some(Sequel::Heeded))];
        let sent = [vec![told.clone(), told.clone()], impossible.into()].concat();
        assert_eq!(new_rows(&[], sent.clone()), std::slice::from_ref(&told));
        assert_eq!(new_rows(&[told], sent), []);
    }
}
