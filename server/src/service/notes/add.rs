//! Adds a note, or finds that it is already there.

use agent_memory_api::tools::AddMemory;

use super::scope::{self, Location, Scope};
use super::{add_vectors, distinct_tags, lock, next_version, pairs, revise, supersede};
use crate::domain::attributes::{Attributes, Pairing};
use crate::domain::failure::{Code, Outcome};
use crate::domain::ids;
use crate::domain::note::{Change, Note, Status, Visibility};
use crate::domain::signals::Signals;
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
}

pub async fn add(call: &mut Call, draft: AddMemory) -> Outcome<Added> {
    let request = InFlight::note(&call.backend.models, &draft.content.0);
    let (tx, note, existing) = append_unless_duplicate(call, &draft).await?;
    let is_duplicate = existing.is_some();
    let mut changed = Vec::new();
    let (mut note, is_new_revision) = match existing {
        Some(existing) => {
            let merged = merge(call, &tx, &existing, &note, &draft).await?;
            let is_new_revision = merged.revision != existing.revision;
            changed = merged.changed_since(&existing);
            (merged, is_new_revision)
        }
        None => {
            let notes = [&note];
            tokio::try_join!(tx.index(&note), tx.queue_checks(&notes, true))?;
            (note, true)
        }
    };
    let mut affected = vec![note.id.clone()];
    // Repeating a note that "supersedes" itself is a retry, not a mistake.
    if let Some(old) = draft.supersedes.filter(|old| *old != note.id) {
        supersede(call, &tx, &old, &note).await?;
        affected.push(old);
    }
    if is_duplicate || draft.conflicts_with.is_some() {
        note = lock(&tx, &note.id).await?;
    }
    let search = Similar::plan(&tx, &note).await?;
    tx.leave_vectors_to_caller();
    call.commit(tx, &affected).await?;

    let mut similar = Vec::new();
    if is_new_revision {
        similar = add_vectors(call, &note, request, search).await;
        similar.retain(|other| !is_duplicate && !note.signals.conflicts.contains(&other.id));
    }
    Ok(Added { note, is_duplicate, changed, similar })
}

async fn first_version(call: &mut Call, tx: &MemberTx, draft: &AddMemory) -> Outcome<Note> {
    let session_id = draft.session_id.clone().unwrap_or_else(|| call.caller.session_id.clone());
    let location = Location::new(&draft.project, &draft.path, &draft.repo, &draft.remotes);
    let predecessor = match &draft.supersedes {
        Some(id) => tx.note(id).await?,
        None => None,
    };
    let inherited = Visibility::derived_from(predecessor.iter().map(|old| old.visibility));
    let visibility = draft.visibility.unwrap_or(inherited);
    let predecessor = predecessor.filter(|old| visibility.may_draw_on(old.visibility));
    let names_a_place = [&draft.project, &draft.path, &draft.repo].iter().any(|it| it.is_some());
    let scope = match predecessor.as_ref().filter(|_| !names_a_place) {
        Some(old) => Scope::new(old.project.clone(), old.scope_source),
        None => scope::decide(call, tx, &location, &session_id, visibility).await?,
    };
    let tags = match &predecessor {
        Some(old) if draft.tags.is_empty() => old.tags_to_pass_on(),
        _ => draft.tags.clone(),
    };
    let repo = scope.remote.clone().or(draft.repo.clone());
    let now = tx.now().await?;
    let mut attributes = Attributes {
        branch: draft.branch.clone(),
        pinned: draft.pinned.or(predecessor.map(|old| old.attributes.pinned)) == Some(true),
        expires_at: draft.expires_at.and_then(|it| it.instant()),
        text_version: 1,
        ..Attributes::default()
    };
    attributes.set_files(&draft.files)?;
    attributes.assert(now, draft.commit.as_deref())?;
    Ok(Note {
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
        attributes,
        signals: Signals { author_name: call.caller.readable_name.clone(), ..Signals::default() },
    })
}

/// Begins the write. It gives the draft as a note, and the active note that this repeats, locked.
/// If there is none, it has appended the new one.
async fn append_unless_duplicate(
    call: &mut Call,
    draft: &AddMemory,
) -> Outcome<(MemberTx, Note, Option<Note>)> {
    // When another writer gets in between these statements, it starts over with no locks.
    for _ in 0..MAX_ATTEMPTS {
        let tx = call.write().await?;
        let mut note = first_version(call, &tx, draft).await?;
        let existing = tx.duplicate_of(&note).await?;
        let named = draft.supersedes.iter().chain(&draft.conflicts_with);
        tx.lock_notes(existing.iter().map(|it| &it.id).chain(named)).await?;
        if let Some(other) = draft.conflicts_with.as_ref().filter(|_| existing.is_none()) {
            pairs::set(call, &tx, &mut note, other, Pairing::Conflict).await?;
        }
        let is_settled = match &existing {
            Some(existing) => {
                tx.lock_note(&existing.id).await?.is_some_and(|it| it.version == existing.version)
            }
            None => tx.append(&note).await?,
        };
        if is_settled {
            return Ok((tx, note, existing));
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
    attributes.expires_at = repeated.attributes.expires_at;
    if super::edit::is_anchored_anew(stored, attributes) {
        attributes.assert(next.changed_at, draft.commit.as_deref())?;
    }
    if let Some(other) = &draft.conflicts_with {
        pairs::set(call, tx, &mut next, other, Pairing::Conflict).await?;
    }
    if next == unchanged { Ok(stored.clone()) } else { revise(tx, stored, next).await }
}
