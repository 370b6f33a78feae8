//! A note whose history is too long for one request travels in parts, oldest first. Each is a
//! record of the note as it then stood, and each but the first begins with the version that ended
//! the one before it. Its field `continues` has that version's number.
//!
//! These functions take JSON and not a [`Record`](crate::record::Record), because a client also
//! cuts the lines of a file that no server has checked, and must pass on fields that it does not know.

use std::ops::Add;

use serde_json::{Map, Value};

use crate::jsonrpc;

/// The most that the versions of one request may hold, once each has its own copy of the text.
pub const MAX_EXPANDED_BYTES: usize = 64 << 20;
pub const TOO_LARGE: &str = "the versions would hold over 64 MiB of text; send a shorter history";

/// A request has 4 MiB at most, and this leaves room for the rest of it.
pub const MAX_RECORD_BYTES: usize = 4_000_000;

/// What a history entry takes from the next one, where it has none of its own.
const INHERITED: [&str; 5] = ["content", "project", "scope_source", "tags", "visibility"];
/// The other fields that belong to one version and not to the whole note.
const OWN: &str = "review_reason status superseded_by change reason changed_by changed_at files \
    branch commit basis asserted_at confirmed_by confirmed_at pinned expires_at conflicts_with \
    distinct_from";
/// Room in a part for the fields of the whole note, and for the text of its last version.
const HEADROOM: Size = Size { bytes: 1_500_000, values: 1000, expanded: 0 };

/// The measures by which a request is limited.
#[derive(Clone, Copy, Default)]
pub struct Size {
    pub bytes: usize,
    pub values: usize,
    pub expanded: usize,
}

impl Size {
    pub fn of(record: &Value) -> Self {
        Self { expanded: expanded_sizes(record).iter().sum(), ..Self::as_json(record) }
    }

    fn as_json(value: &Value) -> Self {
        let json = value.to_string();
        Self { bytes: json.len(), values: jsonrpc::count_values(json.as_bytes()) + 1, expanded: 0 }
    }

    /// The rest of a request is left some room.
    pub fn fits_a_request(self) -> bool {
        self.bytes <= MAX_RECORD_BYTES
            && self.values <= jsonrpc::MAX_VALUES - 100
            && self.expanded <= MAX_EXPANDED_BYTES
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            bytes: self.bytes + other.bytes,
            values: self.values + other.values,
            expanded: self.expanded + other.expanded,
        }
    }
}

/// How much text each version of a record holds, oldest first. Every version has a copy of the
/// note's path, repository and provenance too.
pub fn expanded_sizes(record: &Value) -> Vec<usize> {
    let length = |text: &Value| text.as_str().map(str::len);
    let shared = [&record["path"], &record["repo"], &record["provenance"]["metadata"]];
    let shared: usize = shared.into_iter().filter_map(length).sum();
    let history = record["history"].as_array().into_iter().flatten();
    let mut content = 0;
    let size = |version: &Value| {
        content = length(&version["content"]).unwrap_or(content);
        content + shared
    };
    let mut sizes: Vec<_> = [record].into_iter().chain(history.rev()).map(size).collect();
    sizes.reverse();
    sizes
}

/// An exported record as one or more that each fit a request.
pub fn split(mut record: Value) -> Vec<Value> {
    let has_history =
        record["history"].as_array().is_some_and(|it| it.iter().all(Value::is_object));
    if !has_history || record["continues"].is_number() || Size::of(&record).fits_a_request() {
        return vec![record];
    }
    let expanded = expanded_sizes(&record);
    let note = record.as_object_mut().expect("it has a field");
    let Some(Value::Array(mut versions)) = note.shift_remove("history") else { unreachable!() };
    let take = |name: &str| Some((name.to_owned(), note.shift_remove(name)?));
    versions.push(INHERITED.into_iter().chain(OWN.split(' ')).filter_map(take).collect());
    // Making a note private hides its past too, and no part may show it until the next has come.
    let hidden = versions.iter().rposition(|it| it["visibility"] == "private").unwrap_or(0);
    versions[..hidden].iter_mut().for_each(|version| version["visibility"] = "private".into());

    let size = |place: usize| Size { expanded: expanded[place], ..Size::as_json(&versions[place]) };
    let (mut parts, mut first) = (Vec::new(), 0);
    while first + 1 < versions.len() {
        let (mut last, mut total) = (first + 1, HEADROOM + size(first) + size(first + 1));
        while last + 1 < versions.len() && (total + size(last + 1)).fits_a_request() {
            (last, total) = (last + 1, total + size(last + 1));
        }
        parts.push(part(note, &versions, first, last));
        first = last;
    }
    parts
}

/// The note as it stood at version `last`, with its history from `first` on. Both count from zero.
fn part(note: &Map<String, Value>, versions: &[Value], first: usize, last: usize) -> Value {
    let mut part = note.clone();
    part.extend(versions[last].as_object().cloned().unwrap_or_default());
    for name in INHERITED {
        let value = versions[last..].iter().find_map(|version| version.get(name));
        part.extend(value.map(|value| (name.to_owned(), value.clone())));
    }
    part.extend((first > 0).then(|| ("continues".to_owned(), (first + 1).into())));
    part.insert("history".into(), versions[first..last].into());
    part.into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_parts_of_a_long_history_fit_overlap_and_publish_nothing_that_was_hidden() {
        let version = |number: usize| {
            let visibility = if number == 100 { "private" } else { "team" };
            let mut version = json!({ "reason": number, "visibility": visibility });
            if number.is_multiple_of(2) {
                version["content"] = format!("{number}{}", "x".repeat(60_000)).into();
            }
            version
        };
        let mut record = version(200);
        (record["id"], record["history"]) = ("m1".into(), (1..200).map(version).collect());
        let (parts, mut next) = (split(record), 1);
        assert!(parts.len() > 2);
        for part in &parts {
            assert!(Size::of(part).fits_a_request() && part["id"] == "m1");
            assert_eq!(part["continues"].as_u64().unwrap_or(1), next);
            for version in part["history"].as_array().unwrap().iter().chain([part]) {
                assert_eq!(version["reason"], next);
                assert_eq!(version["visibility"] == "private", next <= 100);
                next += 1;
            }
            next -= 1;
            let text = next.next_multiple_of(2).to_string() + "x";
            assert!(part["content"].as_str().unwrap().starts_with(&text));
        }
        assert_eq!(next, 200);
    }

    #[test]
    fn a_record_that_fits_stays_as_it_is() {
        let record = json!({ "content": "b", "history": [{ "content": "a" }] });
        assert_eq!(split(record.clone()), [record]);
    }
}
