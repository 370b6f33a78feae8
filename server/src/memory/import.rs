//! Brings in a page of records. What is already there is recognised, so an import can be run again.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde::Serialize;

use super::record::Record;
use super::scope::{self, Scope, Whereabouts};
use super::{index_words, lock, supersede};
use crate::call::Call;
use crate::failure::{Code, Failure, Notice, Outcome};
use crate::note::{Change, Note, NoteId, ScopeSource, Status, Visibility};
use crate::store::Tx;

#[derive(Default, Serialize)]
pub struct Report {
    imported: usize,
    /// Of those imported.
    private: usize,
    projects: BTreeMap<String, usize>,
    /// Notes from an earlier import that got their newer versions.
    updated: usize,
    duplicates: usize,
    rejected: Vec<Rejection>,
}

#[derive(Serialize)]
struct Rejection {
    index: usize,
    error: String,
}

/// A record, as the notes that it would be.
struct Arrival {
    index: usize,
    versions: Vec<Note>,
    /// An export's note keeps its id. This one is for when another note has that.
    spare_id: Option<NoteId>,
    supersedes: Option<NoteId>,
}

struct Import<'a> {
    call: &'a mut Call,
    tx: &'a Tx,
    now: Timestamp,
    make_private: bool,
    scopes: HashMap<Whereabouts, Scope>,
    report: Report,
    affected: Vec<NoteId>,
}

pub async fn import(
    call: &mut Call,
    records: Vec<Result<Record, String>>,
    make_private: bool,
    is_dry_run: bool,
) -> Outcome<Report> {
    let tx = call.write().await?;
    let (now, scopes, report, affected) = (tx.now().await?, <_>::default(), <_>::default(), vec![]);
    let mut import = Import { call, tx: &tx, now, make_private, scopes, report, affected };
    let mut arrivals = Vec::new();
    for (index, record) in records.into_iter().enumerate() {
        match record {
            Ok(record) => {
                let arrival = import.prepare(index, record).await;
                arrivals.extend(import.unless_refused(index, arrival)?);
            }
            Err(error) => import.report.rejected.push(Rejection { index, error }),
        }
    }
    if make_private {
        import.warn_of_team_copies(&arrivals).await?;
    }
    let new = import.sift(arrivals).await?;
    import.add(new).await?;

    let Import { mut report, affected, .. } = import;
    report.rejected.sort_by_key(|rejection| rejection.index);
    if is_dry_run {
        drop(tx);
        return call.commit(call.read().await?, &[]).await.map(|()| report);
    }
    call.commit(tx, &affected).await.map(|()| report)
}

impl Import<'_> {
    async fn prepare(&mut self, index: usize, record: Record) -> Outcome<Arrival> {
        let scope = self.scope(&record).await?;
        let caller = &self.call.caller;
        let id = record.format.and(record.id.as_deref()).and_then(NoteId::well_formed);
        // The order of a file is the order of its session.
        let now = self.now + jiff::SignedDuration::from_micros(index as i64);
        let created_at = record.created_at.unwrap_or(now);
        let blank = Note {
            id: id.clone().unwrap_or_else(NoteId::random),
            version: 1,
            revision: 1,
            content: record.content.clone(),
            review_reason: scope.review_reason(),
            project: scope.project,
            scope_source: scope.source,
            path: record.whereabouts.path.clone(),
            repo: record.whereabouts.repo.clone(),
            tags: Vec::new(),
            visibility: Visibility::Team,
            author: caller.user.clone(),
            source: caller.door.to_string(),
            session_id: record.session_id.clone().unwrap_or(caller.session_id.clone()),
            occurred_at: record.occurred_at.unwrap_or(created_at),
            created_at,
            status: Status::Active,
            superseded_by: None,
            change: Change::Added,
            change_reason: None,
            changed_by: caller.user.clone(),
            changed_at: created_at,
            provenance: None,
        };
        Ok(Arrival {
            index,
            versions: record.versions(blank, self.make_private)?,
            spare_id: id.map(|id| id.spare_for(&caller.user)),
            supersedes: record.supersedes,
        })
    }

    /// It leaves out the session's last project, which would differ the next time.
    async fn scope(&mut self, Record { format, whereabouts, .. }: &Record) -> Outcome<Scope> {
        // An export has its names from a store, where `api` and `acme/api` may be two projects.
        if let Some(project) = format.and(whereabouts.project.clone()) {
            return Ok(Scope { project, source: ScopeSource::Explicit });
        }
        if !self.scopes.contains_key(whereabouts) {
            let scope = scope::stated(self.call, self.tx, whereabouts).await?;
            self.scopes.insert(whereabouts.clone(), scope.unwrap_or_else(Scope::fallback));
        }
        Ok(self.scopes[whereabouts].clone())
    }

    /// Someone who forgot to ask for privacy the first time may think that this mends it.
    async fn warn_of_team_copies(&mut self, arrivals: &[Arrival]) -> Outcome<()> {
        let shared = |it: &Arrival| Note { visibility: Visibility::Team, ..it.last().clone() };
        let digests: Vec<_> = arrivals.iter().map(|arrival| shared(arrival).digest()).collect();
        if self.tx.digests_among(&digests).await?.into_values().any(|is_active| is_active) {
            let message = "the team already has some of these notes, and an import does not hide \
                           those; set their visibility with update_memory";
            self.call.warnings.add(Notice::AlreadyShared, message);
        }
        Ok(())
    }

    /// Gives those that are new.
    async fn sift(&mut self, arrivals: Vec<Arrival>) -> Outcome<Vec<Arrival>> {
        let ids: Vec<_> = arrivals.iter().flat_map(Arrival::ids).cloned().collect();
        let digests: Vec<_> = arrivals.iter().map(|arrival| arrival.last().digest()).collect();
        let mut known = self.tx.notes_among(&ids).await?;
        let mut seen = self.tx.digests_among(&digests).await?;
        let mut new = Vec::new();
        for (arrival, digest) in arrivals.into_iter().zip(digests) {
            let (index, last) = (arrival.index, arrival.last());
            let is_same = |here: &&Note| here.created_at == last.created_at;
            if let Some(here) = arrival.ids().filter_map(|id| known.get(id)).find(is_same) {
                let outcome = self.catch_up(here, &arrival.versions).await;
                self.unless_refused(index, outcome)?;
                continue;
            }
            // A record without an id also matches a note that has since been edited or forgotten.
            let is_active = last.status == Status::Active;
            // Edits can make two notes equal, and each still has a past of its own.
            let adds_nothing = is_active && arrival.versions.len() == 1;
            if seen
                .get(&digest)
                .is_some_and(|&active| active && adds_nothing || arrival.spare_id.is_none())
            {
                self.report.duplicates += 1;
                continue;
            }
            if let Some(old) = &arrival.supersedes {
                let outcome = supersede(self.call, self.tx, old, last).await;
                let Some(()) = self.unless_refused(index, outcome)? else { continue };
                self.affected.push(old.clone());
            }
            *seen.entry(digest).or_default() |= is_active;
            known.entry(last.id.clone()).or_insert_with(|| last.clone());
            new.push(arrival);
        }
        Ok(new)
    }

    /// Adds the versions that a note has gained elsewhere since it was imported.
    async fn catch_up(&mut self, here: &Note, versions: &[Note]) -> Outcome<()> {
        let (id, newest) = (&here.id, versions[versions.len() - 1].changed_at);
        let has_it = |note: &Note| note.changed_at == newest;
        if has_it(here)
            || self.tx.history(id, here.version, usize::MAX / 2).await?.iter().any(has_it)
        {
            self.report.duplicates += 1;
            return Ok(());
        }
        let mut here = lock(self.tx, id).await?;
        let common = versions.iter().rposition(|version| version.changed_at == here.changed_at);
        let conflict = |cause: &str| {
            let advice = "have an agent change it with update_memory";
            Code::Conflict.because(format!("{id} {cause}, so it stays as it is; {advice}"))
        };
        let newer = &versions[common.ok_or_else(|| conflict("has changed here too"))? + 1..];
        if newer.iter().any(|version| version.author != here.author) {
            return Err(conflict("is another member's here"));
        }
        if newer.iter().any(|version| version.visibility != here.visibility) {
            return Err(conflict(&format!("is a {} note here and not there", here.visibility)));
        }
        for version in newer {
            let mut next = Note { id: id.clone(), version: here.version + 1, ..version.clone() };
            next.revision = if next.is_indexed_like(&here) { here.revision } else { next.version };
            if next.revision == next.version {
                index_words(self.tx, &next).await?;
                self.tx.add_to_backlog(&next).await?;
            }
            self.tx.append(&next).await?;
            here = next;
        }
        self.report.updated += 1;
        self.affected.push(id.clone());
        Ok(())
    }

    async fn add(&mut self, mut arrivals: Vec<Arrival>) -> Outcome<()> {
        while !arrivals.is_empty() {
            let (histories, spares): (Vec<_>, Vec<_>) =
                arrivals.drain(..).map(|it| (it.versions, (it.index, it.spare_id))).unzip();
            let added = self.tx.add_histories(&histories).await?;
            for (mut versions, (index, spare_id)) in histories.into_iter().zip(spares) {
                let last = &versions[versions.len() - 1];
                match spare_id {
                    _ if added.contains(&last.id) => {
                        self.report.imported += 1;
                        self.report.private += usize::from(last.visibility == Visibility::Private);
                        *self.report.projects.entry(last.project.clone()).or_default() += 1;
                        self.affected.push(last.id.clone());
                    }
                    Some(id) => {
                        versions.iter_mut().for_each(|note| note.id = id.clone());
                        arrivals.push(Arrival {
                            index,
                            versions,
                            spare_id: None,
                            supersedes: None,
                        });
                    }
                    None => self.report.duplicates += 1,
                }
            }
        }
        Ok(())
    }

    /// A broken rule rejects its record. Any other failure ends the call.
    fn unless_refused<T>(&mut self, index: usize, outcome: Outcome<T>) -> Outcome<Option<T>> {
        use Code::{Conflict, Forbidden, InvalidArgument, LimitExceeded, NotFound};
        match outcome {
            Err(
                failure @ Failure {
                    code: Conflict | Forbidden | InvalidArgument | LimitExceeded | NotFound,
                    ..
                },
            ) => {
                self.report.rejected.push(Rejection { index, error: failure.to_string() });
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}

impl Arrival {
    fn last(&self) -> &Note {
        &self.versions[self.versions.len() - 1]
    }

    /// Under which an earlier import would have stored it.
    fn ids(&self) -> impl Iterator<Item = &NoteId> {
        self.spare_id.iter().flat_map(|spare| [&self.last().id, spare])
    }
}
