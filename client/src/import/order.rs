//! Sends each record of an export after the records that it names.
//!
//! A record whose id is taken gets another. The server can make a reference follow only if it has
//! seen the record that is meant, in the same call or in an earlier one.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use serde_json::Value;

use super::totals::Place;

#[derive(Default)]
pub struct Order {
    /// The hashes of the ids that have been let through, which take less room than the ids.
    sent: HashSet<u64>,
    hasher: RandomState,
    /// The parts of each record that waits, by its id.
    waiting: HashMap<String, Vec<(Place, Value)>>,
    arrival: Vec<String>,
}

impl Order {
    /// Gives the record back, unless it has to wait for the end of the input.
    pub fn admit(&mut self, place: &Place, record: Value) -> Option<Value> {
        let Some(id) = record["id"].as_str().filter(|_| !record["format"].is_null()) else {
            return Some(record);
        };
        let is_sent = |id: &str| self.sent.contains(&self.hasher.hash_one(id));
        if !self.waiting.contains_key(id) && references(&record).all(is_sent) {
            self.sent.insert(self.hasher.hash_one(id));
            return Some(record);
        }
        self.arrival.push(id.into());
        self.waiting.entry(id.into()).or_default().push((place.clone(), record));
        None
    }

    /// The records that have waited, each after those of them that it names.
    pub fn rest(mut self) -> Vec<(Place, Value)> {
        let (mut ordered, mut visited) = (Vec::new(), HashSet::new());
        let mut stack = Vec::from_iter(self.arrival.into_iter().rev().map(|id| (id, false)));
        while let Some((id, is_ready)) = stack.pop() {
            if is_ready {
                ordered.extend(self.waiting.remove(&id).unwrap_or_default());
            } else if let Some(parts) = self.waiting.get(&id)
                && visited.insert(id.clone())
            {
                stack.push((id, true));
                let named = parts.iter().flat_map(|(_, record)| references(record));
                stack.extend(named.map(|id| (id.to_owned(), false)));
            }
        }
        ordered
    }
}

/// The ids of the notes that any version of a record names.
fn references(record: &Value) -> impl Iterator<Item = &str> {
    let versions = record["history"].as_array().into_iter().flatten().chain([record]);
    let fields = versions.flat_map(|version| {
        ["supersedes", "superseded_by", "conflicts_with", "distinct_from"]
            .map(|name| &version[name])
    });
    let ids = fields.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    ids.filter_map(Value::as_str)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_record_comes_after_those_that_it_names_and_a_circle_loses_none() {
        let (mut order, place) = (Order::default(), Place { file: String::new(), line: 1 });
        let records = [("a", "b"), ("b", "c"), ("c", ""), ("d", "c"), ("e", "f"), ("f", "e")];
        let record = |(id, next): (&str, &str)| json!({ "format": 1, "id": id, "superseded_by": Some(next).filter(|it| !it.is_empty()) });
        let mut sent =
            Vec::from_iter(records.into_iter().filter_map(|it| order.admit(&place, record(it))));
        sent.extend(order.rest().into_iter().map(|(_, record)| record));
        assert_eq!(String::from_iter(sent.iter().filter_map(|it| it["id"].as_str())), "cdbafe");
    }
}
