//! Retires the notes that records take the place of, where they name each other by their origins.

use std::collections::{BTreeSet, HashMap};

use super::arrival::{Arrival, Links};
use super::{Import, file_state, origins};
use crate::domain::failure::Outcome;
use crate::domain::git_rules;
use crate::domain::ids::Successor;
use crate::domain::note::{Change, Note, NoteId, Status};
use crate::service::notes::{lock, next_version};

/// The records that have links, which are followed once all are stored.
pub fn of(arrivals: &[Arrival]) -> Vec<(Note, Links)> {
    let has_any = |Links { replaces, replaced_by, parts }: &Links| {
        !replaces.is_empty() || replaced_by.is_some() || !parts.is_empty()
    };
    let linked = arrivals.iter().filter(|it| has_any(&it.links) && it.last().origin.is_some());
    linked.map(|it| (it.last().clone(), it.links.clone())).collect()
}

impl Import<'_> {
    pub(super) async fn follow_links(&mut self, linked: &[(Note, Links)]) -> Outcome<()> {
        if linked.is_empty() {
            return Ok(());
        }
        let named = linked.iter().flat_map(|(record, links)| {
            record.origin.iter().chain(&links.replaces).chain(&links.replaced_by)
        });
        let stored =
            self.tx.notes_from(&Vec::from_iter(BTreeSet::from_iter(named.cloned()))).await?;
        let mut by_origin = HashMap::<_, Vec<_>>::new();
        for (note, _) in &stored {
            by_origin.entry(note.origin.as_deref()).or_default().push(note);
        }
        let mut pairs = Vec::new();
        for (record, Links { replaces, replaced_by, parts }) in linked {
            let from = |origin: Option<&str>| {
                let notes = by_origin.get(&origin).into_iter().flatten().copied();
                Vec::from_iter(notes.filter(|note| origins::is_beside(note, record)))
            };
            let is_it =
                |note: &&Note| note.content == record.content || file_state::is_a_decision(note);
            let Some(own) = from(record.origin.as_deref()).into_iter().find(is_it) else {
                continue;
            };
            let earlier = replaces
                .iter()
                .flat_map(|origin| from(Some(origin)))
                .filter(|it| can_be_retired(it));
            pairs.extend(earlier.map(|it| &it.id).chain(parts).map(|old| (old, &own.id)));
            let later = replaced_by.iter().flat_map(|origin| from(Some(origin))).next();
            pairs.extend(later.filter(|_| can_be_retired(own)).map(|later| (&own.id, &later.id)));
        }
        pairs.retain(|(old, new)| old != new);
        self.tx.lock_notes(pairs.iter().flat_map(|(old, new)| [*old, *new])).await?;
        for (old, new) in pairs {
            self.retire(old, new).await?;
        }
        Ok(())
    }

    /// The successor may itself have been superseded, as a log's second record is by its third.
    async fn retire(&mut self, old: &NoteId, successor: &NoteId) -> Outcome<()> {
        let (old, successor) = (lock(self.tx, old).await?, lock(self.tx, successor).await?);
        let is_a_circle = successor.successor() == Some(&old.id);
        if !can_be_retired(&old) || is_a_circle || old.visibility != successor.visibility {
            return Ok(());
        }
        let mut next = next_version(self.call, self.tx, &old, Change::Superseded).await?;
        (next.status, next.superseded_by) =
            (Status::Superseded, Some(Successor::Note(successor.id)));
        self.tx.append(&next).await?;
        self.report.updated += usize::from(old.run != self.call.run);
        self.affected.push(old.id);
        Ok(())
    }
}

/// A note that a member has brought back stays, however often the files are imported.
fn can_be_retired(note: &Note) -> bool {
    let is_brought_back = note.change == Change::Restored && note.change_reason.is_none();
    note.source != git_rules::SOURCE
        && match note.status {
            Status::Active => !is_brought_back,
            Status::Superseded => note.superseded_by.is_none(),
            Status::Forgotten => false,
        }
}
