//! Adds a note, or finds that it is already there.

use agent_memory_api::tools::AddMemory;

use super::scope::{self, Location};
use super::{add_vectors, distinct_tags, next_version, revise, supersede};
use crate::domain::failure::Outcome;
use crate::domain::ids;
use crate::domain::note::{Change, Note, Status, Visibility};
use crate::service::call::Call;
use crate::service::embedding::InFlight;
use crate::service::recall::similar::Similar;
use crate::store::MemberTx;

pub struct Added {
    pub note: Note,
    pub is_duplicate: bool,
    pub similar: Vec<Note>,
}

pub async fn add(call: &mut Call, draft: AddMemory) -> Outcome<Added> {
    let request = InFlight::note(&call.backend.models, &draft.content.0);
    let (tx, note, existing) = append_unless_duplicate(call, &draft).await?;
    let is_duplicate = existing.is_some();
    let (note, is_new_revision) = match existing {
        Some(existing) => {
            let merged = add_tags(call, &tx, &existing, note.tags).await?;
            let is_new_revision = merged.revision != existing.revision;
            (merged, is_new_revision)
        }
        None => tx.index(&note).await.map(|()| (note, true))?,
    };
    let mut affected = vec![note.id.clone()];
    // Repeating a note that "supersedes" itself is a retry, not a mistake.
    if let Some(old) = draft.supersedes.filter(|old| *old != note.id) {
        supersede(call, &tx, &old, &note).await?;
        affected.push(old);
    }
    let search = if is_duplicate { None } else { Some(Similar::plan(&tx, &note).await?) };
    tx.leave_vectors_to_caller();
    call.commit(tx, &affected).await?;

    let mut similar = Vec::new();
    if is_new_revision {
        let find = async |tx: &MemberTx, vectors: &_| match &search {
            Some(search) => search.find(tx, &note, vectors).await,
            None => Ok(Vec::new()),
        };
        similar = add_vectors(call, &note, request, find).await;
    }
    Ok(Added { note, is_duplicate, similar })
}

async fn first_version(call: &mut Call, tx: &MemberTx, draft: &AddMemory) -> Outcome<Note> {
    let visibility = draft.visibility.unwrap_or(Visibility::Team);
    let session_id = draft.session_id.clone().unwrap_or_else(|| call.caller.session_id.clone());
    let location = Location::new(&draft.project, &draft.path, &draft.repo, &draft.remotes);
    let scope = scope::decide(call, tx, &location, &session_id, visibility).await?;
    let repo = scope.remote.clone().or(draft.repo.clone());
    let now = tx.now().await?;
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
        tags: distinct_tags(draft.tags.clone())?,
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
    })
}

/// Begins the write. It gives the draft as a note, and the active note that this repeats, locked.
/// If there is none, it has appended the new one.
async fn append_unless_duplicate(
    call: &mut Call,
    draft: &AddMemory,
) -> Outcome<(MemberTx, Note, Option<Note>)> {
    // When another writer gets in between these statements, it starts over with no locks.
    loop {
        let tx = call.write().await?;
        let note = first_version(call, &tx, draft).await?;
        let existing = tx.duplicate_of(&note).await?;
        tx.lock_notes(existing.iter().map(|it| &it.id).chain(&draft.supersedes)).await?;
        let is_settled = match &existing {
            Some(existing) => tx.lock_note(&existing.id).await?.as_ref() == Some(existing),
            None => tx.append(&note).await?,
        };
        if is_settled {
            return Ok((tx, note, existing));
        }
    }
}

async fn add_tags(call: &Call, tx: &MemberTx, note: &Note, tags: Vec<String>) -> Outcome<Note> {
    let tags = distinct_tags(note.tags.iter().cloned().chain(tags))?;
    if tags == note.tags {
        return Ok(note.clone());
    }
    revise(tx, note, Note { tags, ..next_version(call, tx, note, Change::Edited).await? }).await
}
