//! Brings the notes that earlier imports made of a Markdown file into line with what it says now.

use std::collections::{BTreeSet, HashMap};

use agent_memory_api::record::file_of;

use super::arrival::{Arrival, Links};
use super::links;
use super::origins::{self, Fate};
use super::{Import, file_state, succession};
use crate::domain::failure::{Notice, Outcome};
use crate::domain::note::{Change, Note, NoteId, Visibility};
use crate::domain::triggers;
use crate::service::notes::{distinct_tags, lock, next_version, revise};

/// An export's notes have their own histories.
fn is_from_a_file(arrival: &Arrival) -> bool {
    arrival.exported_id.is_none() && arrival.last().origin.is_some()
}

impl Import<'_> {
    /// Has each changed text supersede its earlier note. Gives the records that are still to be stored,
    /// and all those that have links.
    pub(super) async fn follow_origins(
        &mut self,
        mut arrivals: Vec<Arrival>,
    ) -> Outcome<(Vec<Arrival>, Vec<(Note, Links)>)> {
        let mut from_files: Vec<_> = arrivals.iter_mut().filter(|it| is_from_a_file(it)).collect();
        if from_files.is_empty() {
            return Ok((arrivals, Vec::new()));
        }
        let known = from_files.iter().filter_map(|it| it.last().origin.clone());
        let stored = self.tx.notes_from(&Vec::from_iter(BTreeSet::from_iter(known))).await?;
        for arrival in from_files.iter_mut().filter(|it| !it.states_visibility) {
            if origins::inherited_visibility(arrival.last(), &stored) == Visibility::Private {
                arrival.versions.iter_mut().for_each(|it| it.visibility = Visibility::Private);
                let message = "some of these texts stay private, as their earlier notes are; to \
                               share them, import with the visibility team";
                self.call.warnings.add(Notice::KeptPrivate, message);
            }
        }
        let fates = origins::fates(&Vec::from_iter(from_files.iter().map(|it| it.last())), &stored);
        let by_id: HashMap<_, _> = stored.iter().map(|(note, _)| (&note.id, note)).collect();
        let mut already_stored = HashMap::new();
        for (place, fate) in fates {
            let arrival = &mut *from_files[place];
            match fate {
                Fate::IsContained => drop(already_stored.insert(arrival.index, None)),
                Fate::Is(id) => {
                    let is_behind = file_state::has_changed(by_id[&id], arrival.last());
                    already_stored.insert(arrival.index, is_behind.then_some(id));
                }
                Fate::Supersedes(id, parts) => {
                    let old = file_state::without_the_files_part(by_id[&id]);
                    for version in &mut arrival.versions {
                        succession::take_standing(version, &old, &mut self.call.warnings);
                        let mut both = version.attributes.triggers.clone();
                        if !both.guard
                            && triggers::extend(&mut both, &old.attributes.triggers, None).is_ok()
                        {
                            version.attributes.triggers = both;
                        }
                    }
                    (arrival.supersedes, arrival.is_revision, arrival.links.parts) =
                        (Some(id), true, parts);
                }
            }
        }
        let linked = links::of(&arrivals);
        self.tx.lock_notes(already_stored.values().flatten()).await?;
        for arrival in
            Vec::from_iter(arrivals.extract_if(.., |it| already_stored.contains_key(&it.index)))
        {
            match &already_stored[&arrival.index] {
                Some(id) => {
                    let outcome = self.follow_file(id, arrival.last()).await;
                    self.unless_refused(arrival.index, outcome)?;
                }
                None => self.report.duplicates += 1,
            }
        }
        Ok((arrivals, linked))
    }

    async fn follow_file(&mut self, id: &NoteId, record: &Note) -> Outcome<()> {
        let stored = lock(self.tx, id).await?;
        let has_changed = file_state::has_changed(&stored, record);
        if has_changed {
            let mut next = next_version(self.call, self.tx, &stored, Change::Edited).await?;
            file_state::follow(&mut next, record);
            next.tags = distinct_tags(next.tags)?;
            if next.content != stored.content {
                next.start_new_text();
                next.attributes.assert(next.changed_at, None)?;
                self.tx.drop_reversals(id).await?;
            }
            revise(self.tx, &stored, next).await?;
        }
        self.count(&stored, has_changed);
        Ok(())
    }

    /// A text that comes again from another file may have moved there, so an edit of it there has to
    /// find its note. Each repeated record comes with the active note that has its text.
    pub(super) async fn remember_origins<'a>(
        &self,
        repeats: impl Iterator<Item = (&'a Arrival, Option<&'a Note>)>,
    ) -> Outcome<()> {
        let mut found = Vec::new();
        for (arrival, stored) in repeats.filter(|(arrival, _)| is_from_a_file(arrival)) {
            let (Some(stored), Some(origin)) = (stored, arrival.last().origin.as_deref()) else {
                continue;
            };
            let stored_file = stored.origin.as_deref().and_then(file_of);
            if stored_file.is_some() && stored_file != file_of(origin) {
                found.push((&stored.id, origin));
            }
        }
        if found.is_empty() {
            return Ok(());
        }
        // A note that is being hidden must not gain a row that the team can read.
        self.tx.lock_notes(found.iter().map(|(id, _)| *id)).await?;
        self.tx.add_origins(&found).await
    }
}
