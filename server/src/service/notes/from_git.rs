//! Makes a source's notes say what its rules files say.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use agent_memory_api::markdown_files::folder_of_rules;
use agent_memory_api::project;
use agent_memory_api::record::Record;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::import::origins::pair_up;
use super::{append, next_version, record};
use crate::domain::document::Source;
use crate::domain::failure::Outcome;
use crate::domain::ids::{self, Successor};
use crate::domain::note::{Change, Content, Note, NoteId, ScopeSource, Status, Visibility};
use crate::domain::{git_rules, project_names, triggers};
use crate::service::call::CuratorCall;
use crate::store::CuratorTx;

#[derive(Default, Serialize)]
pub struct Followed {
    pub added: usize,
    pub changed: usize,
    pub removed: usize,
    pub unchanged: usize,
    /// Members' notes with the text of a rule, whose pin or triggers the rule does not have.
    #[serde(skip)]
    pub outranked: Vec<NoteId>,
}

/// The note that a rule would be. `file` is from the source's folder, and `place` keeps the files' order.
pub fn note_of(mut record: Record, source: &Source, file: &str, place: usize) -> Outcome<Note> {
    let (author, now) = (git_rules::author(&source.name), Timestamp::now());
    let created_at = now + SignedDuration::from_micros(place as i64) - SignedDuration::from_secs(1);
    record.source = Some(format!("{}/{file}", source.name));
    let blank = Note {
        id: ids::random_note(),
        version: 1,
        revision: 1,
        content: record.content.clone().into(),
        project: project_names::new_name(record.state.project.as_ref().unwrap_or(&source.project))?,
        scope_source: ScopeSource::Explicit,
        review_reason: None,
        path: None,
        repo: None,
        tags: Vec::new(),
        visibility: Visibility::Team,
        source: git_rules::SOURCE.into(),
        session_id: author.clone(),
        import_session: Some(author.clone()),
        changed_by: author.clone(),
        author,
        occurred_at: record.occurred_at.map_or(created_at, Into::into),
        created_at,
        status: Status::Active,
        superseded_by: None,
        change: Change::Added,
        change_reason: None,
        changed_at: created_at,
        provenance: None,
        origin: record.origin.clone(),
        run: None,
        attributes: Default::default(),
        signals: Default::default(),
    };
    let mut note = record::versions(&record, blank, false, now)?.swap_remove(0);
    note.attributes.asserted_at = now;
    Ok(note)
}

/// The notes of the `unreadable` files and folders stay as they are. `tx` has the source locked.
pub async fn follow(
    call: &CuratorCall,
    tx: &CuratorTx,
    source: &Source,
    rules: Vec<Note>,
    unreadable: &[&str],
) -> Outcome<(Followed, Vec<NoteId>)> {
    let ids = Vec::from_iter(tx.rules_of(&source.name).await?.into_iter().map(|note| note.id));
    tx.lock_notes(&ids).await?;
    let (stored, mut rules) = (tx.rules_of(&source.name).await?, distinct(tx, rules).await?);
    tell_apart_from_other_sources(tx, source, &mut rules).await?;
    let mut earlier = earlier_notes(&rules, &stored);
    let mut sync = Sync { call, tx, followed: Followed::default(), affected: Vec::new() };
    let kept = HashSet::<_>::from_iter(earlier.values().map(|note| &note.id));
    let is_unreadable = |note: &Note| {
        let file = git_rules::file_of(note);
        // A file that is no rules file by its name may be included by one that cannot be read.
        let may_be_included = folder_of_rules(file).is_none();
        let is_within = |path| Path::new(file).starts_with(format!("{}/{path}", source.name));
        unreadable.iter().any(|path| may_be_included || is_within(path))
    };
    for note in stored
        .iter()
        .filter(|it| it.status == Status::Active && !kept.contains(&it.id) && !is_unreadable(it))
    {
        sync.remove(note, source).await?;
    }
    let mut new = Vec::new();
    for (place, rule) in rules.into_iter().enumerate() {
        match earlier.remove(&place) {
            Some(note) => sync.update(note, rule).await?,
            None => new.push(rule),
        }
    }
    sync.add(new).await?;
    Ok((sync.followed, sync.affected))
}

/// A rule that stands in several files is one note, with the triggers of all.
async fn distinct(tx: &CuratorTx, rules: Vec<Note>) -> Outcome<Vec<Note>> {
    let (mut distinct, mut places, mut spellings) =
        (Vec::<Note>::new(), HashMap::new(), HashMap::new());
    for mut rule in rules {
        let key = project::key(&rule.project);
        if !spellings.contains_key(&key) {
            let known = tx.project_spelling(&key, Visibility::Team).await?;
            spellings.insert(key.clone(), known.unwrap_or(rule.project.clone()));
        }
        rule.project.clone_from(&spellings[&key]);
        let place = *places.entry(rule.digest()).or_insert(distinct.len());
        let Some(first) = distinct.get_mut(place).map(|it| &mut it.attributes) else {
            distinct.push(rule);
            continue;
        };
        let (mut both, more) = (first.triggers.clone(), &rule.attributes.triggers);
        if triggers::extend(&mut both, more, more.guard.then_some(true)).is_ok() {
            first.triggers = both;
        }
        first.pinned |= rule.attributes.pinned;
    }
    Ok(distinct)
}

/// Two sources may have one rule for a project, each with its own triggers. Equal notes would be taken
/// for duplicates, so the second names its source.
async fn tell_apart_from_other_sources(
    tx: &CuratorTx,
    source: &Source,
    rules: &mut [Note],
) -> Outcome<()> {
    let equals = tx.active_among(&Vec::from_iter(rules.iter().map(Note::digest))).await?;
    for rule in rules {
        let equal = equals.get(&rule.digest());
        if equal.is_some_and(|it| it.source == git_rules::SOURCE && it.author != rule.author) {
            let text = format!("{}\n(From {}.)", rule.content.as_str(), source.name);
            rule.content = Content::from_store(text);
        }
    }
    Ok(())
}

/// The note of each rule that has one, by the rule's place: that with its text, or else the one from
/// its section that it resembles.
fn earlier_notes<'a>(rules: &[Note], stored: &'a [Note]) -> HashMap<usize, &'a Note> {
    let (active, removed): (Vec<_>, Vec<_>) =
        stored.iter().partition(|it| it.status == Status::Active);
    let by_digest =
        HashMap::<_, _>::from_iter(removed.iter().chain(&active).map(|it| (it.digest(), *it)));
    let same = rules
        .iter()
        .enumerate()
        .filter_map(|(place, it)| Some((place, *by_digest.get(&it.digest())?)));
    let mut earlier = HashMap::from_iter(same);
    let taken = HashSet::<_>::from_iter(earlier.values().map(|note| &note.id));
    let mut by_origin = HashMap::<_, (Vec<usize>, Vec<&Note>)>::new();
    for (place, rule) in rules.iter().enumerate().filter(|(place, _)| !earlier.contains_key(place))
    {
        by_origin.entry(&rule.origin).or_default().0.push(place);
    }
    for note in active.into_iter().filter(|note| !taken.contains(&note.id)) {
        by_origin.entry(&note.origin).or_default().1.push(note);
    }
    for (places, notes) in by_origin.into_values() {
        let new = Vec::from_iter(places.iter().map(|place| rules[*place].content.as_str()));
        let old = Vec::from_iter(notes.iter().map(|note| note.content.as_str()));
        let pairs = pair_up(&new, &old, false).into_iter();
        earlier.extend(pairs.map(|(new, old)| (places[new], notes[old])));
    }
    earlier
}

struct Sync<'a> {
    call: &'a CuratorCall,
    tx: &'a CuratorTx,
    followed: Followed,
    affected: Vec<NoteId>,
}

impl Sync<'_> {
    async fn next_version(&mut self, note: &Note, change: Change) -> Outcome<Note> {
        let next = next_version(self.call, self.tx, note, change).await?;
        Ok(Note { changed_by: note.author.clone(), provenance: note.provenance.clone(), ..next })
    }

    /// A member's note that the rule had superseded stands again. An import of the same file does so
    /// only if the whole source goes, since otherwise the rule was deleted on purpose.
    async fn remove(&mut self, note: &Note, source: &Source) -> Outcome<()> {
        let mut next = self.next_version(note, Change::Forgotten).await?;
        (next.status, next.change_reason) =
            (Status::Forgotten, Some("it is no longer in its file".into()));
        self.followed.removed += 1;
        self.affected.push(note.id.clone());
        append(self.tx, note, next).await?;
        for Note { id, .. } in self.tx.superseded_by(&note.id).await? {
            let Some(old) = self.tx.lock_note(&id).await? else { continue };
            if old.successor() == Some(&note.id) && (old.origin.is_none() || !source.has_rules) {
                let mut next = next_version(self.call, self.tx, &old, Change::Restored).await?;
                (next.status, next.superseded_by) = (Status::Active, None);
                next.change_reason = Some("the rule that took its place is gone".into());
                append(self.tx, &old, next).await?;
                self.affected.push(id);
            }
        }
        Ok(())
    }

    async fn update(&mut self, note: &Note, rule: Note) -> Outcome<()> {
        let mut wanted = note.clone();
        (wanted.attributes.pinned, wanted.attributes.triggers) =
            (rule.attributes.pinned, rule.attributes.triggers);
        let Note { content, project, tags, origin, provenance, .. } = rule;
        let wanted = Note { content, project, tags, origin, status: Status::Active, ..wanted };
        let file = provenance.as_ref().and_then(|it| it.source.as_deref()).unwrap_or_default();
        if wanted == *note && file == git_rules::file_of(note) {
            self.followed.unchanged += 1;
            return Ok(());
        }
        let mut next = Note { provenance, ..self.next_version(&wanted, Change::Edited).await? };
        if next.content != note.content {
            next.start_new_text();
            (next.attributes.commit, next.attributes.basis) =
                (rule.attributes.commit, rule.attributes.basis);
            next.attributes.asserted_at = next.changed_at;
            self.tx.drop_reversals(&note.id).await?;
        }
        *if note.status == Status::Active {
            &mut self.followed.changed
        } else {
            &mut self.followed.added
        } += 1;
        self.affected.push(note.id.clone());
        append(self.tx, note, next).await.map(drop)
    }

    /// A rule takes the place of a member's note with its text, which that member could change.
    async fn add(&mut self, rules: Vec<Note>) -> Outcome<()> {
        let equals = self.tx.active_among(&Vec::from_iter(rules.iter().map(Note::digest))).await?;
        let equals = Vec::from_iter(
            rules.iter().filter_map(|rule| Some((rule, &equals.get(&rule.digest())?.id))),
        );
        self.tx.lock_notes(equals.iter().map(|(_, id)| *id)).await?;
        for (rule, id) in equals {
            let is_still_equal = |it: &Note| {
                it.status == Status::Active
                    && it.source != git_rules::SOURCE
                    && it.digest() == rule.digest()
            };
            let Some(equal) = self.tx.lock_note(id).await?.filter(is_still_equal) else { continue };
            let mut next = next_version(self.call, self.tx, &equal, Change::Superseded).await?;
            (next.status, next.superseded_by) =
                (Status::Superseded, Some(Successor::Note(rule.id.clone())));
            self.tx.append(&next).await?;
            let (own, theirs) = (&rule.attributes, &equal.attributes);
            if theirs.pinned && !own.pinned
                || !theirs.triggers.is_empty() && theirs.triggers != own.triggers
            {
                self.followed.outranked.push(equal.id.clone());
            }
            self.affected.push(equal.id);
        }
        for some in rules.chunks(agent_memory_api::limits::MAX_RECORDS) {
            let added = self
                .tx
                .add_histories(&Vec::from_iter(some.iter().map(std::slice::from_ref)))
                .await?;
            self.followed.added += added.len();
            self.affected.extend(added);
        }
        Ok(())
    }
}
