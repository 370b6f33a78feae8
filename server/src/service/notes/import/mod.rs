//! Brings in a page of records. What is already there is recognised, so an import can be run again.

mod arrival;
mod catch_up;
mod file_state;
mod from_files;
mod links;
pub(super) mod origins;
mod references;
mod succession;

use std::collections::HashMap;

use agent_memory_api::argument::Checked;
use agent_memory_api::tools::{ImportDatabase, Imported, Rejection};
use jiff::Timestamp;

use self::arrival::Arrival;
use self::succession::Waiting;
use super::scope::{Location, Scope};
use super::{adopt, lock};
use crate::domain::failure::{Code, Failure, Notice, Outcome};
use crate::domain::ids;
use crate::domain::note::{Note, NoteId, Status, Visibility};
use crate::service::call::Call;
use crate::store::MemberTx;

/// How many notes a warning names.
const MAX_NAMED: usize = 20;

struct Import<'a> {
    call: &'a mut Call,
    tx: &'a MemberTx,
    now: Timestamp,
    /// As the call gives it.
    visibility: Option<Visibility>,
    scopes: HashMap<(Location, Visibility), Scope>,
    /// By key and audience. A project that this call creates is spelt as its first record has it.
    spellings: HashMap<(String, Visibility), String>,
    expanded_bytes: usize,
    report: Imported,
    affected: Vec<NoteId>,
    /// The stored notes that differ from their records and stay so, each with those fields.
    not_applied: Vec<String>,
    waiting: Waiting,
}

pub async fn import(call: &mut Call, request: ImportDatabase) -> Outcome<Imported> {
    let ImportDatabase { records, visibility, dry_run: is_dry_run, run } = request;
    call.run = Some(run.unwrap_or_else(ids::random_run));
    let run = if is_dry_run { None } else { call.run.clone() };
    let tx = call.write().await?;
    let mut import = Import {
        call,
        tx: &tx,
        now: tx.now().await?,
        visibility,
        scopes: HashMap::new(),
        spellings: HashMap::new(),
        expanded_bytes: 0,
        report: Imported { dry_run: is_dry_run, run, ..Imported::default() },
        affected: Vec::new(),
        not_applied: Vec::new(),
        waiting: Waiting::default(),
    };
    let mut arrivals = Vec::new();
    for (index, Checked(record)) in records.into_iter().enumerate() {
        match record {
            Ok(record) => {
                let arrival = import.prepare(index, record).await;
                arrivals.extend(import.unless_refused(index, arrival)?);
            }
            Err(error) => import.report.rejected.push(Rejection { index, error }),
        }
    }
    import.warn_of_team_copies(&arrivals).await?;
    let (mut arrivals, linked) = import.follow_origins(arrivals).await?;
    let known = import.identify(&mut arrivals).await?;
    import.waiting = Waiting::for_new(&arrivals, &known);
    let (records, further_parts) = arrivals.into_iter().partition(|it| it.continues.is_none());
    let (new, repeats) = import.separate(records, known).await?;
    import.add(new).await?;
    import.retire_those_that_waited().await?;
    import.record_repeats(&repeats).await?;
    import.follow_links(&linked).await?;
    // A dry run has not stored the parts that came in earlier calls.
    for part in further_parts.iter().filter(|_| !is_dry_run) {
        let outcome = import.continue_history(part).await;
        import.unless_refused(part.index, outcome)?;
    }

    import.warn_of_what_was_not_applied();
    let Import { mut report, affected, .. } = import;
    report.rejected.sort_by_key(|rejection| rejection.index);
    if is_dry_run {
        drop(tx);
        return call.commit(call.read().await?, &[]).await.map(|()| report);
    }
    call.commit(tx, &affected).await.map(|()| report)
}

impl Import<'_> {
    /// Someone who forgot to ask for privacy the first time may think that this mends it.
    async fn warn_of_team_copies(&mut self, arrivals: &[Arrival]) -> Outcome<()> {
        let shared = |it: &Arrival| Note { visibility: Visibility::Team, ..it.last().clone() };
        let private = arrivals.iter().filter(|it| it.last().visibility == Visibility::Private);
        let digests: Vec<_> = private.map(|arrival| shared(arrival).digest()).collect();
        if self.tx.digests_among(&digests).await?.into_values().any(|is_active| is_active) {
            let message = "the team already has some of these notes, and an import does not hide \
                           those; set their visibility with update_memory";
            self.call.warnings.add(Notice::AlreadyShared, message);
        }
        Ok(())
    }

    /// Gives the stored notes that have the records' ids, with those locked that may change.
    async fn identify(&mut self, arrivals: &mut [Arrival]) -> Outcome<HashMap<NoteId, Note>> {
        let ids: Vec<_> = arrivals.iter().flat_map(Arrival::ids).collect();
        let known = self.tx.notes_among(&ids).await?;
        self.assign_ids(arrivals, &known).await?;
        self.inherit(arrivals).await?;
        let mut locked: Vec<_> = arrivals.iter().flat_map(|it| &it.supersedes).collect();
        for arrival in arrivals.iter() {
            let is_behind = |stored: &&Note| !catch_up::is_current(stored, arrival);
            locked.extend(arrival.stored_in(&known).filter(is_behind).map(|stored| &stored.id));
        }
        self.tx.lock_notes(locked).await?;
        Ok(known)
    }

    /// Brings the notes of earlier imports up to date. Gives the records that are new, and those
    /// that repeat the text of another note.
    async fn separate(
        &mut self,
        arrivals: Vec<Arrival>,
        mut known: HashMap<NoteId, Note>,
    ) -> Outcome<(Vec<Arrival>, Vec<Arrival>)> {
        let digests: Vec<_> = arrivals.iter().map(|arrival| arrival.last().digest()).collect();
        let mut seen = self.tx.digests_among(&digests).await?;
        let (mut new, mut repeats) = (Vec::new(), Vec::new());
        for (arrival, digest) in arrivals.into_iter().zip(digests) {
            let (index, last) = (arrival.index, arrival.last());
            if let Some(stored) = arrival.stored_in(&known) {
                let outcome = self.catch_up(stored, &arrival).await;
                self.unless_refused(index, outcome)?;
                continue;
            }
            // A record without an id also matches a note that has since been edited or forgotten.
            // But a file that has gone back to an earlier text says that this holds again.
            let matches_any = arrival.exported_id.is_none() && !arrival.is_revision;
            if seen
                .get(&digest)
                .is_some_and(|&active| active && arrival.has_no_past() || matches_any)
            {
                repeats.push(arrival);
                continue;
            }
            let outcome = match arrival.spare_id() {
                Some(spare) if spare == last.id && known.contains_key(&spare) => {
                    Err(Code::Conflict
                        .because("two other notes have had this id; give it another, or none"))
                }
                _ => self.retire_predecessor(&arrival, last).await,
            };
            if self.unless_refused(index, outcome)?.is_some() {
                *seen.entry(digest).or_default() |= last.status == Status::Active;
                known.entry(last.id.clone()).or_insert_with(|| last.clone());
                new.push(arrival);
            }
        }
        Ok((new, repeats))
    }

    async fn catch_up(&mut self, stored: &Note, arrival: &Arrival) -> Outcome<()> {
        let mut is_updated = !catch_up::is_current(stored, arrival)
            && catch_up::catch_up(self.call, self.tx, &stored.id, arrival).await?;
        self.leave(stored, catch_up::fixed_edits(self.tx, stored, arrival).await?);
        match self.retire_predecessor(arrival, stored).await {
            Ok(has_retired) => is_updated |= has_retired,
            Err(_) if is_updated => self.leave(stored, vec!["supersedes"]),
            Err(failure) => return Err(failure),
        }
        self.count(stored, is_updated);
        Ok(())
    }

    /// A repeated text still replaces the note that it names, and can take an entry out of the archive.
    /// Whatever else it says is only reported,
    /// since a file that is imported again must not undo what members have set.
    async fn record_repeats(&mut self, repeats: &[Arrival]) -> Outcome<()> {
        let digests: Vec<_> = repeats.iter().map(|arrival| arrival.last().digest()).collect();
        let stored = self.tx.active_among(&digests).await?;
        self.remember_origins(repeats.iter().zip(digests.iter().map(|it| stored.get(it)))).await?;
        for (arrival, digest) in repeats.iter().zip(&digests) {
            let Some(stored) = stored.get(digest) else {
                self.report.duplicates += 1;
                if let Some(old) = &arrival.supersedes
                    && let Some(old) = self.tx.note(old).await?
                    && old.status == Status::Active
                {
                    self.leave(&old, vec!["superseded_by"]);
                }
                continue;
            };
            let outcome = self.retire_predecessor(arrival, stored).await;
            if let Some(has_retired) = self.unless_refused(arrival.index, outcome)? {
                self.leave(stored, catch_up::additions(stored, arrival.last()));
                let is_adopted = stored.attributes.archived && !arrival.last().attributes.archived;
                if is_adopted {
                    let entry = lock(self.tx, &stored.id).await?;
                    adopt(self.call, self.tx, &entry, "imported as a note").await?;
                }
                self.count(stored, has_retired || is_adopted);
            }
        }
        Ok(())
    }

    fn count(&mut self, stored: &Note, is_updated: bool) {
        if is_updated {
            self.report.updated += 1;
            self.affected.push(stored.id.clone());
        } else {
            self.report.duplicates += 1;
        }
    }

    /// Notes that these fields stay as they are, though a record has them otherwise.
    fn leave(&mut self, stored: &Note, fields: Vec<&str>) {
        if !fields.is_empty() {
            self.not_applied.push(format!("{} ({})", stored.id, fields.join(", ")));
        }
    }

    fn warn_of_what_was_not_applied(&mut self) {
        let mut named = self.not_applied[..self.not_applied.len().min(MAX_NAMED)].join(", ");
        match self.not_applied.len() {
            0 => return,
            count if count > MAX_NAMED => named += &format!(" and {} more", count - MAX_NAMED),
            _ => {}
        }
        let message = format!(
            "some notes are here already, and keep these fields though their records differ: \
             {named}; an import does not change those"
        );
        self.call.warnings.add(Notice::NotApplied, message);
    }

    /// The note has been counted with its first part.
    async fn continue_history(&mut self, part: &Arrival) -> Outcome<()> {
        let known = self.tx.notes_among(&Vec::from_iter(part.ids())).await?;
        let (stored, first) = part.stored_in(&known).zip(part.continues).ok_or_else(|| {
            let id = &part.last().id;
            Code::NotFound.because(format!("this continues {id}; import its first part first"))
        })?;
        catch_up::continue_history(self.tx, &stored.id, first, &part.versions).await?;
        self.affected.push(stored.id.clone());
        Ok(())
    }

    async fn add(&mut self, mut arrivals: Vec<Arrival>) -> Outcome<()> {
        while !arrivals.is_empty() {
            let histories: Vec<_> = arrivals.iter().map(|it| it.versions.as_slice()).collect();
            let added = self.tx.add_histories(&histories).await?;
            let (stored, refused): (Vec<_>, Vec<_>) =
                arrivals.drain(..).partition(|it| added.contains(&it.last().id));
            self.add_checks(&stored).await?;
            for last in stored.iter().map(Arrival::last) {
                self.report.imported += 1;
                self.report.archived += usize::from(last.attributes.archived);
                self.report.private += usize::from(last.visibility == Visibility::Private);
                *self.report.projects.entry(last.project.clone()).or_default() += 1;
                self.affected.push(last.id.clone());
            }
            for mut arrival in refused {
                let Some(id) = arrival.spare_id().filter(|id| *id != arrival.last().id) else {
                    self.report.duplicates += 1;
                    continue;
                };
                arrival.set_id(&id);
                arrivals.push(arrival);
            }
        }
        Ok(())
    }

    /// Keeps the anchors and marks that an export had.
    async fn add_checks(&self, stored: &[Arrival]) -> Outcome<()> {
        let has_any = |it: &&Arrival| {
            it.check.anchors.iter().flatten().next().is_some()
                || !it.check.stale.is_empty()
                || !it.check.drift.is_empty()
        };
        let checks = Vec::from_iter(stored.iter().filter(has_any).map(|it| (it.last(), &it.check)));
        self.tx.import_checks(&checks).await
    }

    /// A broken rule rejects its record. Any other failure ends the call.
    fn unless_refused<T>(&mut self, index: usize, outcome: Outcome<T>) -> Outcome<Option<T>> {
        match outcome {
            Err(failure) if is_refusal(&failure) => {
                self.report.rejected.push(Rejection { index, error: failure.to_string() });
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}

fn is_refusal(failure: &Failure) -> bool {
    use Code::{Conflict, Forbidden, InvalidArgument, LimitExceeded, NotFound};
    matches!(failure.code, Conflict | Forbidden | InvalidArgument | LimitExceeded | NotFound)
}
