//! Adds a note, or finds that it is already there.

use agent_memory_api::tools::AddMemory;
use jiff::Timestamp;

use super::scope::{self, Location, Scope};
use super::{
    add_vectors, distinct_tags, handoffs, lock, lock_all, next_version, pairs, predecessors,
    revise, supersede,
};
use crate::domain::attributes::Attributes;
use crate::domain::failure::{Code, Outcome};
use crate::domain::note::{Change, Note, NoteId, Status, Visibility};
use crate::domain::signals::Signals;
use crate::domain::{archive, handoff, ids, triggers};
use crate::service::call::Call;
use crate::service::embedding::InFlight;
use crate::service::recall::similar::Similar;
use crate::store::MemberTx;

/// How often a write starts over because an identical note is being written or changed.
const MAX_ATTEMPTS: usize = 20;

pub struct Added {
    pub note: Note,
    pub is_duplicate: bool,
    /// The fields of the duplicate that the call has changed.
    pub changed: Vec<String>,
    pub similar: Vec<Note>,
    pub replaced_handoffs: Vec<NoteId>,
}

pub async fn add(call: &mut Call, draft: AddMemory) -> Outcome<Added> {
    let (models, text) = (call.backend.models.clone(), &draft.content.0);
    let given_when = draft.triggers.when.clone().unwrap_or_default();
    let mut request = InFlight::note(&models, text, &given_when);
    let Begun { tx, note, existing, earlier_handoffs } =
        append_unless_duplicate(call, &draft).await?;
    let is_duplicate = existing.is_some();
    let mut changed = Vec::new();
    let (mut note, is_new_revision) = match existing {
        Some(existing) => {
            let merged = merge(call, &tx, &existing, &note, &draft).await?;
            let is_new_revision = merged.revision != existing.revision;
            changed = merged.changed_since(&existing);
            (merged, is_new_revision)
        }
        None => tx.queue_checks(&[&note], true).await.map(|()| (note, true))?,
    };
    let mut affected = vec![note.id.clone()];
    // Repeating a note that "supersedes" itself is a retry, not a mistake.
    for old in draft.supersedes.iter().chain(&earlier_handoffs).filter(|old| **old != note.id) {
        supersede(call, &tx, old, &note).await?;
        affected.push(old.clone());
    }
    if is_duplicate || !draft.conflicts_with.is_empty() {
        note = lock(&tx, &note.id).await?;
    }
    if is_new_revision && note.attributes.triggers.when != given_when {
        request = InFlight::note(&models, text, &note.attributes.triggers.when);
    }
    let search = Similar::plan(&tx, &note).await?;
    tx.leave_vectors_to_caller();
    call.commit(tx, &affected).await?;

    let mut similar = Vec::new();
    if is_new_revision {
        similar = add_vectors(call, &note, request, search).await;
        let is_answered =
            |id| draft.conflicts_with.contains(id) || draft.distinct_from.contains(id);
        similar = Vec::from_iter(
            similar.iter().filter(|it| !is_duplicate && !is_answered(&it.id)).cloned(),
        );
    }
    let replaced_handoffs =
        Vec::from_iter(earlier_handoffs.into_iter().filter(|id| *id != note.id));
    Ok(Added { note, is_duplicate, changed, similar, replaced_handoffs })
}

async fn first_version(call: &mut Call, tx: &MemberTx, draft: &AddMemory) -> Outcome<Note> {
    let session_id = draft.session_id.clone().unwrap_or_else(|| call.caller.session_id.clone());
    let location = Location::new(&draft.project, &draft.path, &draft.repo, &draft.remotes);
    let mut predecessors = predecessors(tx, &draft.supersedes).await?;
    let inherited = Visibility::derived_from(predecessors.iter().map(|old| old.visibility));
    let visibility = draft.visibility.unwrap_or(inherited);
    predecessors.retain(|old| visibility.may_draw_on(old.visibility));
    let names_a_place = [&draft.project, &draft.path, &draft.repo].iter().any(|it| it.is_some());
    let scope = match predecessors.first().filter(|_| !names_a_place) {
        Some(old) => Scope::new(old.project.clone(), old.scope_source),
        None => scope::decide(call, tx, &location, &session_id, visibility).await?,
    };
    let tags = match draft.tags.is_empty() {
        true => predecessors.iter().flat_map(Note::tags_to_pass_on).collect(),
        false => draft.tags.clone(),
    };
    let repo = scope.remote.clone().or(draft.repo.clone());
    let now = tx.now().await?;
    let mut attributes = Attributes {
        branch: draft.branch.clone(),
        pinned: draft.pinned.unwrap_or(predecessors.iter().any(|old| old.attributes.pinned)),
        expires_at: draft.expires_at.and_then(|it| it.instant()),
        text_version: 1,
        ..Attributes::default()
    };
    attributes.set_files(&draft.files)?;
    attributes.assert(now, draft.commit.as_deref())?;
    if draft.handoff {
        handoff::begin(&mut attributes, now)?;
    }
    let passed_on = Vec::from_iter(predecessors.iter().map(|old| &old.attributes.triggers));
    triggers::inherit(&mut attributes.triggers, &draft.triggers, &passed_on, &mut call.warnings);
    triggers::apply(&mut attributes.triggers, &draft.triggers)?;
    handoff::check(&attributes)?;
    let mut note = Note {
        id: ids::random_note(),
        version: 1,
        revision: 1,
        content: draft.content.clone().into(),
        review_reason: scope.review_reason(),
        project: scope.project,
        scope_source: scope.source,
        path: draft.path.clone(),
        repo,
        tags: distinct_tags(tags)?,
        visibility,
        author: call.caller.user.clone(),
        source: call.caller.door.to_string(),
        session_id,
        occurred_at: draft.occurred_at.map_or(now, Into::into),
        created_at: now,
        status: Status::Active,
        superseded_by: None,
        change: Change::Added,
        change_reason: None,
        changed_by: call.caller.user.clone(),
        changed_at: now,
        provenance: None,
        origin: None,
        import_session: None,
        run: call.run.clone(),
        attributes,
        signals: Signals { author_name: call.caller.readable_name.clone(), ..Signals::default() },
    };
    note.attributes.archived = !draft.handoff && archive::is_archived_by_default(&note, None);
    Ok(note)
}

/// A write that has begun, with the notes that it changes locked.
struct Begun {
    tx: MemberTx,
    /// The draft as a note.
    note: Note,
    /// The active note that this repeats. If there is none, the new one has been appended.
    existing: Option<Note>,
    earlier_handoffs: Vec<NoteId>,
}

async fn append_unless_duplicate(call: &mut Call, draft: &AddMemory) -> Outcome<Begun> {
    // When another writer gets in between these statements, it starts over with no locks.
    for _ in 0..MAX_ATTEMPTS {
        let tx = call.write().await?;
        let mut note = first_version(call, &tx, draft).await?;
        let earlier_handoffs = handoffs::replaced_by(&tx, &note, Timestamp::MAX).await?;
        let existing = tx.duplicate_of(&note).await?;
        let named =
            [&draft.supersedes, &draft.conflicts_with, &draft.distinct_from, &earlier_handoffs];
        let named = named.into_iter().flatten();
        lock_all(call, &tx, Vec::from_iter(existing.iter().map(|it| &it.id).chain(named))).await?;
        if existing.is_none() {
            pairs::set_all(call, &tx, &mut note, &draft.conflicts_with, &draft.distinct_from)
                .await?;
        }
        let is_uncontested = match &existing {
            Some(existing) => {
                tx.lock_note(&existing.id).await?.is_some_and(|it| it.version == existing.version)
            }
            None => tx.append(&note).await?,
        };
        if is_uncontested {
            return Ok(Begun { tx, note, existing, earlier_handoffs });
        }
    }
    Err(Code::Conflict.because("other calls keep changing a note with this text; call again"))
}

/// Gives a stored note what its repetition says beyond it. It gets the expiry of the repetition, so
/// without one it lasts.
async fn merge(
    call: &Call,
    tx: &MemberTx,
    stored: &Note,
    repeated: &Note,
    draft: &AddMemory,
) -> Outcome<Note> {
    let unchanged = next_version(call, tx, stored, Change::Edited).await?;
    let mut next = unchanged.clone();
    next.tags = distinct_tags(stored.tags.iter().chain(&repeated.tags).cloned())?;
    let attributes = &mut next.attributes;
    attributes.set_files(stored.attributes.files.iter().chain(&draft.files))?;
    attributes.pinned = draft.pinned.unwrap_or(attributes.pinned);
    triggers::extend(
        &mut attributes.triggers,
        &repeated.attributes.triggers,
        draft.triggers.guard,
    )?;
    // Someone has now chosen to save what was only archived.
    attributes.archived &= repeated.attributes.archived;
    attributes.expires_at = repeated.attributes.expires_at;
    if super::edit::is_anchored_anew(stored, attributes) {
        attributes.assert(next.changed_at, draft.commit.as_deref())?;
    }
    pairs::set_all(call, tx, &mut next, &draft.conflicts_with, &draft.distinct_from).await?;
    if next == unchanged { Ok(stored.clone()) } else { revise(tx, stored, next).await }
}
