//! Brings in a page of records. What is already there is recognised, so an import can be run again.

use std::collections::{BTreeSet, HashMap};

use agent_memory_api::argument::Checked;
use agent_memory_api::code::{Anchor, Stale};
use agent_memory_api::parts::{MAX_EXPANDED_BYTES, TOO_LARGE};
use agent_memory_api::record::Record;
use agent_memory_api::tools::{ImportDatabase, Imported, Rejection};
use agent_memory_api::{Ratings, project};
use jiff::Timestamp;

use super::origins::{self, Fate};
use super::scope::{self, Location, Scope};
use super::{catch_up, record, supersede};
use crate::domain::failure::{Code, Failure, Notice, Outcome};
use crate::domain::ids;
use crate::domain::note::{Change, Note, NoteId, ScopeSource, Status, Visibility};
use crate::domain::project_names;
use crate::service::call::Call;
use crate::store::MemberTx;

/// A record, as the notes that it would be.
struct Arrival {
    index: usize,
    versions: Vec<Note>,
    /// An export's note keeps its id. This one is for when another note has that.
    spare_id: Option<NoteId>,
    supersedes: Option<NoteId>,
    continues: Option<i32>,
    /// True if it is a changed text from the origin of the note that it supersedes.
    is_revision: bool,
    anchors: Vec<Anchor>,
    stale: Vec<Stale>,
    ratings: Ratings,
}

struct Import<'a> {
    call: &'a mut Call,
    tx: &'a MemberTx,
    now: Timestamp,
    make_private: bool,
    scopes: HashMap<Location, Scope>,
    /// By key. A project that this call creates is spelt as its first record has it.
    spellings: HashMap<String, String>,
    expanded_bytes: usize,
    report: Imported,
    affected: Vec<NoteId>,
}

pub async fn import(call: &mut Call, request: ImportDatabase) -> Outcome<Imported> {
    let ImportDatabase { records, visibility, dry_run: is_dry_run } = request;
    let make_private = visibility == Some(Visibility::Private);
    let tx = call.write().await?;
    let mut import = Import {
        call,
        tx: &tx,
        now: tx.now().await?,
        make_private,
        scopes: HashMap::new(),
        spellings: HashMap::new(),
        expanded_bytes: 0,
        report: Imported { dry_run: is_dry_run, ..Imported::default() },
        affected: Vec::new(),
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
    let arrivals = import.follow_origins(arrivals).await?;
    let known = import.lock_what_may_change(&arrivals).await?;
    let (records, further_parts) = arrivals.into_iter().partition(|it| it.continues.is_none());
    let new = import.sift(records, known).await?;
    import.add(new).await?;
    // A dry run has not stored the parts that came in earlier calls.
    for part in further_parts.iter().filter(|_| !is_dry_run) {
        let outcome = import.continue_history(part).await;
        import.unless_refused(part.index, outcome)?;
    }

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
        let expanded_bytes = self.expanded_bytes + record.expanded_bytes();
        if expanded_bytes > MAX_EXPANDED_BYTES {
            return Err(Code::LimitExceeded.because(TOO_LARGE));
        }
        self.expanded_bytes = expanded_bytes;
        record::check_anchors(&record)?;
        let scope = self.scope(&record).await?;
        let caller = &self.call.caller;
        let id = record.format.and(record.id.as_deref()).and_then(ids::well_formed_note);
        // The order of a file is the order of its session.
        let now = self.now + jiff::SignedDuration::from_micros(index as i64);
        let created_at = record.created_at.map_or(now, Into::into);
        let blank = Note {
            id: id.clone().unwrap_or_else(ids::random_note),
            version: 1,
            revision: 1,
            content: record.content.clone().into(),
            review_reason: scope.review_reason(),
            project: scope.project,
            scope_source: scope.source,
            path: record.path.clone(),
            repo: scope.remote.or(record.repo.clone()),
            tags: Vec::new(),
            visibility: Visibility::Team,
            author: caller.user.clone(),
            source: caller.door.to_string(),
            session_id: record.session_id.clone().unwrap_or(caller.session_id.clone()),
            occurred_at: record.occurred_at.map_or(created_at, Into::into),
            created_at,
            status: Status::Active,
            superseded_by: None,
            change: Change::Added,
            change_reason: None,
            changed_by: caller.user.clone(),
            changed_at: created_at,
            provenance: None,
            origin: record.origin.clone(),
            attributes: Default::default(),
            signals: Default::default(),
        };
        let spare_id = id.map(|id| ids::spare_note(&id, &caller.user));
        let mut versions = record::versions(&record, blank, self.make_private)?;
        for version in &mut versions {
            version.project = self.spelling(&version.project).await?;
        }
        let Record { supersedes, continues, anchors, stale, ratings, .. } = record;
        let is_revision = false;
        Ok(Arrival {
            index,
            versions,
            spare_id,
            supersedes,
            continues,
            is_revision,
            anchors,
            stale,
            ratings,
        })
    }

    /// Has each changed text supersede the note that an earlier import made of its origin.
    async fn follow_origins(&mut self, arrivals: Vec<Arrival>) -> Outcome<Vec<Arrival>> {
        // An export's notes have their own histories.
        let is_from_a_file = |it: &Arrival| it.spare_id.is_none() && it.last().origin.is_some();
        let from_files: Vec<_> = arrivals.iter().filter(|it| is_from_a_file(it)).collect();
        if from_files.is_empty() {
            return Ok(arrivals);
        }
        let records: Vec<_> = from_files.iter().map(|arrival| arrival.last()).collect();
        let known: BTreeSet<_> = records.iter().flat_map(|it| origins::known_as(it)).collect();
        let stored = self.tx.notes_from(&Vec::from_iter(known)).await?;
        let fates = origins::fates(&records, &stored);
        let pinned = stored.iter().map(|(note, _)| note).filter(|note| note.attributes.pinned);
        let pinned: BTreeSet<_> = pinned.map(|note| note.id.as_str()).collect();
        let mut fates: HashMap<_, _> =
            fates.into_iter().map(|(place, fate)| (from_files[place].index, fate)).collect();
        let mut kept = Vec::new();
        for mut arrival in arrivals {
            match fates.remove(&arrival.index) {
                Some(Fate::IsContained) => self.report.duplicates += 1,
                Some(Fate::Supersedes(id)) => {
                    for version in &mut arrival.versions {
                        version.attributes.pinned |= pinned.contains(id.as_str());
                    }
                    kept.push(Arrival { supersedes: Some(id), is_revision: true, ..arrival });
                }
                None => kept.push(arrival),
            }
        }
        Ok(kept)
    }

    async fn spelling(&mut self, name: &str) -> Outcome<String> {
        let key = project::key(name);
        if !self.spellings.contains_key(&key) {
            let known = self.tx.project_spelling(&key).await?;
            self.spellings.insert(key.clone(), known.unwrap_or(name.into()));
        }
        Ok(self.spellings[&key].clone())
    }

    /// The record's project. The session's last project is no clue here, as it would differ the next time.
    async fn scope(&mut self, record: &Record) -> Outcome<Scope> {
        let Record { format, state, path, repo, remotes, .. } = record;
        let location = &Location::new(&state.project, path, repo, remotes);
        // An export has its names from a store, where `api` and `acme/api` may be two projects.
        if let Some(name) = format.and(location.project.as_deref()) {
            return Ok(Scope::new(project_names::new_name(name)?, ScopeSource::Explicit));
        }
        if !self.scopes.contains_key(location) {
            let scope = scope::stated(self.call, self.tx, location).await?;
            self.scopes.insert(location.clone(), scope.unwrap_or_else(Scope::fallback));
        }
        Ok(self.scopes[location].clone())
    }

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

    /// Gives the stored notes that have the records' ids.
    async fn lock_what_may_change(&self, arrivals: &[Arrival]) -> Outcome<HashMap<NoteId, Note>> {
        let ids: Vec<_> = arrivals.iter().flat_map(Arrival::ids).cloned().collect();
        let known = self.tx.notes_among(&ids).await?;
        let mut locked: Vec<_> = arrivals.iter().flat_map(|it| &it.supersedes).collect();
        for arrival in arrivals {
            let is_behind = |stored: &&Note| !catch_up::is_current(stored, &arrival.versions);
            locked.extend(arrival.stored_in(&known).filter(is_behind).map(|stored| &stored.id));
        }
        self.tx.lock_notes(locked).await?;
        Ok(known)
    }

    /// Gives those that are new.
    async fn sift(
        &mut self,
        arrivals: Vec<Arrival>,
        mut known: HashMap<NoteId, Note>,
    ) -> Outcome<Vec<Arrival>> {
        let digests: Vec<_> = arrivals.iter().map(|arrival| arrival.last().digest()).collect();
        let mut seen = self.tx.digests_among(&digests).await?;
        let mut new = Vec::new();
        for (arrival, digest) in arrivals.into_iter().zip(digests) {
            let (index, last) = (arrival.index, arrival.last());
            if let Some(stored) = arrival.stored_in(&known) {
                let outcome = self.catch_up(stored, &arrival.versions).await;
                self.unless_refused(index, outcome)?;
                continue;
            }
            // A record without an id also matches a note that has since been edited or forgotten.
            let is_active = last.status == Status::Active;
            // Edits can make two notes equal, and each still has a past of its own.
            let adds_nothing = is_active && arrival.versions.len() == 1;
            // A file that has gone back to an earlier text says that this holds again.
            let matches_any = arrival.spare_id.is_none() && !arrival.is_revision;
            if seen.get(&digest).is_some_and(|&active| active && adds_nothing || matches_any) {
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

    async fn catch_up(&mut self, stored: &Note, versions: &[Note]) -> Outcome<()> {
        if !catch_up::is_current(stored, versions)
            && catch_up::catch_up(self.call, self.tx, &stored.id, versions).await?
        {
            self.report.updated += 1;
            self.affected.push(stored.id.clone());
        } else {
            self.report.duplicates += 1;
        }
        Ok(())
    }

    /// The note has been counted with its first part.
    async fn continue_history(&mut self, part: &Arrival) -> Outcome<()> {
        let known = self.tx.notes_among(&Vec::from_iter(part.ids().cloned())).await?;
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
            self.add_signals(&stored).await?;
            for last in stored.iter().map(Arrival::last) {
                self.report.imported += 1;
                self.report.private += usize::from(last.visibility == Visibility::Private);
                *self.report.projects.entry(last.project.clone()).or_default() += 1;
                self.affected.push(last.id.clone());
            }
            for mut arrival in refused {
                let Some(id) = arrival.spare_id.take() else {
                    self.report.duplicates += 1;
                    continue;
                };
                arrival.versions.iter_mut().for_each(|note| note.id = id.clone());
                arrivals.push(arrival);
            }
        }
        Ok(())
    }

    /// Keeps what an export knew of its notes beside their versions.
    async fn add_signals(&self, stored: &[Arrival]) -> Outcome<()> {
        let checked = stored.iter().filter(|it| !it.anchors.is_empty() || !it.stale.is_empty());
        let checks: Vec<_> =
            checked.map(|it| (it.last(), &it.anchors[..], &it.stale[..])).collect();
        self.tx.import_checks(&checks).await?;
        let rated = stored.iter().filter(|it| !it.ratings.is_empty());
        self.tx.import_ratings(&Vec::from_iter(rated.map(|it| (it.last(), it.ratings)))).await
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

    /// The note that an earlier import made of this record.
    fn stored_in<'a>(&self, known: &'a HashMap<NoteId, Note>) -> Option<&'a Note> {
        let is_same = |stored: &&Note| stored.created_at == self.last().created_at;
        self.ids().filter_map(|id| known.get(id)).find(is_same)
    }

    /// Under which an earlier import would have stored it.
    fn ids(&self) -> impl Iterator<Item = &NoteId> {
        self.spare_id.iter().flat_map(|spare| [&self.last().id, spare])
    }
}
