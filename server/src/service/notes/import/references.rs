//! Gives records their ids in this store, and makes the records that name them follow.

use std::collections::{HashMap, HashSet};

use super::Import;
use super::arrival::Arrival;
use crate::domain::failure::Outcome;
use crate::domain::ids::{self, Successor};
use crate::domain::note::{Note, NoteId};

impl Arrival {
    /// Every id of another note that it holds.
    fn references(&mut self) -> impl Iterator<Item = &mut NoteId> {
        let in_versions = self.versions.iter_mut().flat_map(|note| {
            let successor = match &mut note.superseded_by {
                Some(Successor::Note(id)) => Some(id),
                _ => None,
            };
            let attributes = &mut note.attributes;
            attributes
                .conflicts_with
                .iter_mut()
                .chain(&mut attributes.distinct_from)
                .chain(successor)
        });
        in_versions.chain(&mut self.supersedes)
    }
}

impl Import<'_> {
    /// `known` has the visible notes with the records' ids.
    pub(super) async fn assign_ids(
        &self,
        arrivals: &mut [Arrival],
        known: &HashMap<NoteId, Note>,
    ) -> Outcome<()> {
        let named: HashSet<_> =
            arrivals.iter_mut().flat_map(Arrival::references).map(|id| id.clone()).collect();
        let is_new = |it: &&Arrival| it.exported_id.is_some() && it.stored_in(known).is_none();
        // For any other record it is soon enough to find out when it is stored.
        let is_named = |it: &&Arrival| it.supersedes.is_some() || named.contains(&it.last().id);
        let wanted: Vec<_> =
            arrivals.iter().filter(is_new).filter(is_named).map(Arrival::last).collect();
        let taken = self.tx.taken_ids(&wanted).await?;
        let digests: Vec<_> = wanted.iter().map(|note| note.digest()).collect();
        let equals = self.tx.active_among(&digests).await?;

        let mut new_ids = HashMap::new();
        for arrival in arrivals.iter_mut() {
            let Some((own, spare)) = arrival.exported_id.clone().zip(arrival.spare_id()) else {
                continue;
            };
            let equal = equals.get(&arrival.last().digest()).filter(|_| arrival.has_no_past());
            let id = match arrival.stored_in(known).or(equal) {
                Some(stored) => stored.id.clone(),
                None if known.get(&spare).is_some_and(Note::is_taken_back) => ids::random_note(),
                None if taken.contains(&own) || known.contains_key(&own) => spare,
                None => own.clone(),
            };
            arrival.set_id(&id);
            new_ids.entry(own).or_insert(id);
        }

        // An export's record may also name one that came in an earlier call.
        let spare_of = |id: &NoteId| ids::spare_note(id, &self.call.caller.user);
        let moved_earlier =
            self.tx.notes_among(&Vec::from_iter(named.iter().map(spare_of))).await?;
        for arrival in arrivals {
            let is_exported = arrival.exported_id.is_some();
            for id in arrival.references() {
                if let Some(new_id) = new_ids.get(id) {
                    *id = new_id.clone();
                } else if is_exported && moved_earlier.contains_key(&spare_of(id)) {
                    *id = spare_of(id);
                }
            }
        }
        Ok(())
    }
}
