//! Adds a note, or finds that it is already there.

use agent_memory_models::protocol::Purpose;
use jiff::Timestamp;
use serde::Deserialize;

use super::scope::{self, Whereabouts};
use super::{distinct_tags, index_meaning, index_words, next_version, revise, supersede};
use crate::call::Call;
use crate::embedding;
use crate::failure::Outcome;
use crate::note::{Change, Content, Note, NoteId, Status, Visibility};
use crate::recall::similar::Similar;
use crate::store::Tx;

#[derive(Deserialize)]
pub struct Draft {
    content: Content,
    #[serde(flatten)]
    whereabouts: Whereabouts,
    #[serde(default)]
    tags: Vec<String>,
    visibility: Option<Visibility>,
    supersedes: Option<NoteId>,
    occurred_at: Option<Timestamp>,
    session_id: Option<String>,
}

pub struct Added {
    pub note: Note,
    pub is_duplicate: bool,
    pub similar: Vec<Note>,
}

pub async fn add(call: &mut Call, draft: Draft) -> Outcome<Added> {
    let models = call.backend.models.clone();
    let embedded = embedding::embed(&models, Purpose::Write, draft.content.as_str());
    let all_that_needs_no_vector = async {
        let tx = call.write().await?;
        let note = first_version(call, &tx, &draft).await?;
        let existing = append_unless_duplicate(&tx, &note).await?;
        if existing.is_none() {
            index_words(&tx, &note).await?;
        }
        let similar = Similar::plan(&tx, &note).await?;
        Outcome::Ok((tx, note, existing, similar))
    };
    let (vectors, begun) = tokio::join!(biased; embedded, all_that_needs_no_vector);
    let (tx, note, existing, similar) = begun?;

    let is_duplicate = existing.is_some();
    let (note, vectors) = match existing {
        Some(existing) => (add_tags(call, &tx, existing, note.tags).await?, None),
        None => {
            let vectors = index_meaning(call, &tx, &note, vectors).await?;
            (note, vectors)
        }
    };
    let mut affected = vec![note.id.clone()];
    // Repeating a note that "supersedes" itself is a retry, not a mistake.
    if let Some(old) = draft.supersedes.filter(|old| *old != note.id) {
        supersede(call, &tx, &old, &note).await?;
        affected.push(old);
    }
    let similar = match vectors {
        Some(vectors) => similar.find(&tx, &note, &vectors).await?,
        None => Vec::new(),
    };
    call.commit(tx, &affected).await?;
    Ok(Added { note, is_duplicate, similar })
}

async fn first_version(call: &mut Call, tx: &Tx, draft: &Draft) -> Outcome<Note> {
    let visibility = draft.visibility.unwrap_or(Visibility::Team);
    let session_id = draft.session_id.clone().unwrap_or_else(|| call.caller.session_id.clone());
    let scope = scope::decide(call, tx, &draft.whereabouts, &session_id, visibility).await?;
    let now = tx.now().await?;
    Ok(Note {
        id: NoteId::random(),
        version: 1,
        revision: 1,
        content: draft.content.clone(),
        review_reason: scope.review_reason(),
        project: scope.project,
        scope_source: scope.source,
        path: draft.whereabouts.path.clone(),
        repo: draft.whereabouts.repo.clone(),
        tags: distinct_tags(draft.tags.clone())?,
        visibility,
        author: call.caller.user.clone(),
        source: call.caller.door.to_string(),
        session_id,
        occurred_at: draft.occurred_at.unwrap_or(now),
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

/// Gives the active note that `note` repeats, locked. If there is none, it has appended `note`.
async fn append_unless_duplicate(tx: &Tx, note: &Note) -> Outcome<Option<Note>> {
    // A round is repeated only when another writer got in between its statements.
    loop {
        if let Some(found) = tx.duplicate_of(note).await? {
            let locked = tx.lock_note(&found.id).await?;
            if locked.as_ref() == Some(&found) {
                return Ok(locked);
            }
        } else if tx.append(note).await? {
            return Ok(None);
        }
    }
}

async fn add_tags(call: &mut Call, tx: &Tx, note: Note, tags: Vec<String>) -> Outcome<Note> {
    let tags = distinct_tags(note.tags.iter().cloned().chain(tags))?;
    if tags == note.tags {
        return Ok(note);
    }
    let next = Note { tags, ..next_version(call, tx, &note, Change::Edited).await? };
    revise(call, tx, &note, next).await
}
