//! Records that supersede a note: what they take from it, and when it is retired.

use std::collections::{HashMap, HashSet};

use super::Import;
use super::arrival::Arrival;
use crate::domain::failure::{Notice, Outcome, Warnings};
use crate::domain::note::{Note, NoteId, ScopeSource, Visibility};
use crate::domain::triggers;
use crate::service::notes::supersede;

/// The retirements that wait for a record of the same call to be stored.
#[derive(Default)]
pub struct Waiting {
    arriving: HashSet<NoteId>,
    /// Each predecessor with its successor.
    pairs: Vec<(NoteId, NoteId)>,
}

impl Waiting {
    pub fn for_new(arrivals: &[Arrival], known: &HashMap<NoteId, Note>) -> Self {
        let new = arrivals.iter().filter(|it| it.stored_in(known).is_none());
        Self { arriving: new.map(|it| it.last().id.clone()).collect(), pairs: Vec::new() }
    }
}

impl Arrival {
    /// Takes from its predecessor what `add_memory` would, where the record says nothing.
    fn inherit(&mut self, old: &Note, warnings: &mut Warnings) {
        let is_exported = self.exported_id.is_some();
        for note in &mut self.versions {
            if self.inherits_visibility {
                note.visibility = Visibility::derived_from([note.visibility, old.visibility]);
            }
            if is_exported || !note.visibility.may_draw_on(old.visibility) {
                continue;
            }
            if note.scope_source == ScopeSource::Fallback {
                (note.project, note.scope_source) = (old.project.clone(), old.scope_source);
                note.review_reason.clone_from(&old.review_reason);
            }
            if note.tags.is_empty() {
                note.tags = old.tags_to_pass_on();
            }
            take_standing(note, old, warnings);
        }
    }
}

/// Gives a record the pin and the triggers of the note that it supersedes.
pub fn take_standing(note: &mut Note, old: &Note, warnings: &mut Warnings) {
    let (own, theirs) = (&mut note.attributes, &old.attributes);
    own.pinned |= theirs.pinned;
    own.archived &= theirs.archived;
    if note.visibility.may_draw_on(old.visibility) {
        triggers::inherit(&mut own.triggers, &Default::default(), &[&theirs.triggers], warnings);
    }
}

impl Import<'_> {
    /// The records have their ids in this store already. A predecessor may be one of them.
    pub(super) async fn inherit(&mut self, arrivals: &mut [Arrival]) -> Outcome<()> {
        let predecessor_of = |it: &Arrival| it.supersedes.clone().filter(|_| !it.is_revision);
        let named = Vec::from_iter(arrivals.iter().filter_map(predecessor_of));
        if named.is_empty() {
            return Ok(());
        }
        let stored = self.tx.notes_among(&named).await?;
        let places: HashMap<_, _> =
            arrivals.iter().enumerate().map(|(place, it)| (it.last().id.clone(), place)).collect();
        let mut visited = HashSet::new();
        for start in 0..arrivals.len() {
            // A chain of records is followed back, and then passes things on from its oldest.
            let (mut chain, mut next) = (Vec::new(), Some(start));
            while let Some(place) = next.filter(|place| visited.insert(*place)) {
                let Some(id) = predecessor_of(&arrivals[place]) else { break };
                next = places.get(&id).copied();
                chain.push((place, id));
            }
            for (place, id) in chain.into_iter().rev() {
                let arriving = places.get(&id).map(|&place| arrivals[place].last());
                let Some(old) = stored.get(&id).or(arriving).cloned() else { continue };
                let before = arrivals[place].last().visibility;
                arrivals[place].inherit(&old, &mut self.call.warnings);
                if arrivals[place].last().visibility != before {
                    let message = "some records are private, as the notes that they supersede are; \
                                   to share one, give that record the visibility team";
                    self.call.warnings.add(Notice::KeptPrivate, message);
                }
            }
        }
        Ok(())
    }

    /// Applies a record's `supersedes`, and says whether that changed anything yet.
    pub(super) async fn retire_predecessor(
        &mut self,
        arrival: &Arrival,
        successor: &Note,
    ) -> Outcome<bool> {
        let Some(old) = arrival.supersedes.as_ref().filter(|old| **old != successor.id) else {
            return Ok(false);
        };
        self.affected.push(old.clone());
        if self.waiting.arriving.contains(old) {
            self.waiting.pairs.push((old.clone(), successor.id.clone()));
            return Ok(false);
        }
        supersede(self.call, self.tx, old, successor).await
    }

    /// For when the new records are stored. A successor stays even if it may not retire its predecessor.
    pub(super) async fn retire_those_that_waited(&mut self) -> Outcome<()> {
        let mut pairs = std::mem::take(&mut self.waiting).pairs;
        while !pairs.is_empty() {
            // Only an active note can supersede, so a chain is retired from its oldest note on.
            let successors: HashSet<_> = pairs.iter().map(|(_, successor)| successor).collect();
            let oldest = pairs.iter().position(|(old, _)| !successors.contains(old));
            let (old, successor) = pairs.remove(oldest.unwrap_or(0));
            let Some(successor) = self.tx.note(&successor).await? else { continue };
            match supersede(self.call, self.tx, &old, &successor).await {
                Err(failure) if super::is_refusal(&failure) => {
                    self.leave(&successor, vec!["supersedes"])
                }
                outcome => outcome.map(drop)?,
            }
        }
        Ok(())
    }
}
