//! Changes, restores and forgets notes, always by adding a version.

use agent_memory_api::tools::Edit;

use super::{add_vectors, distinct_tags, lock, next_version, revise, scope, supersede};
use crate::domain::failure::{Code, Outcome};
use crate::domain::note::{Change, Note, NoteId, ScopeSource, Status, Visibility};
use crate::service::call::Call;
use crate::service::embedding::InFlight;
use crate::store::MemberTx;

pub async fn update(call: &mut Call, id: &NoteId, edit: Edit) -> Outcome<Note> {
    if edit.is_empty() {
        return Err(Code::InvalidArgument.because(
            "nothing to change; give content, project, tags, visibility, supersedes or \
             restore_version",
        ));
    }
    let tx = call.write().await?;
    if let Some(old) = &edit.supersedes {
        tx.lock_notes([id, old]).await?;
    }
    let current = lock(&tx, id).await?;
    let Note { version, changed_by, .. } = &current;
    if let Some(expected) = edit.expected_version.filter(|expected| expected != version) {
        return Err(Code::VersionConflict.because(format!(
            "{id} is at version {version} (by {changed_by}), not {expected}; read it with \
             get_memory and edit again"
        )));
    }
    if current.status == Status::Forgotten && edit.restore_version.is_none() {
        let last = version - 1;
        return Err(Code::Conflict
            .because(format!("{id} is forgotten; bring it back with restore_version {last}")));
    }

    let change = if edit.restore_version.is_some() { Change::Restored } else { Change::Edited };
    let unchanged = next_version(call, &tx, &current, change).await?;
    let mut next = unchanged.clone();
    if let Some(version) = edit.restore_version {
        restore(&tx, &mut next, version, edit.visibility).await?;
    }
    if let Some(content) = edit.content {
        next.content = content.into();
    }
    if let Some(tags) = edit.tags {
        next.tags = distinct_tags(tags)?;
    }
    if let Some(project) = edit.project {
        next.project = scope::name_for_write(call, &tx, &project).await?;
        (next.scope_source, next.review_reason) = (ScopeSource::Explicit, None);
    }
    if let Some(visibility) = edit.visibility.filter(|visibility| *visibility != current.visibility)
    {
        change_visibility(call, &tx, &mut next, visibility).await?;
    }

    let revision = current.revision;
    let note = if next == unchanged { current } else { revise(&tx, &current, next).await? };
    let request = (note.revision != revision)
        .then(|| InFlight::note(&call.backend.models, note.content.as_str()));
    let mut affected = vec![note.id.clone()];
    if let Some(old) = edit.supersedes {
        supersede(call, &tx, &old, &note).await?;
        affected.push(old);
    }
    tx.leave_vectors_to_caller();
    call.commit(tx, &affected).await?;
    if let Some(request) = request {
        add_vectors(call, &note, request, async |_, _| Ok(())).await;
    }
    Ok(note)
}

pub async fn forget(call: &mut Call, id: &NoteId, reason: Option<String>) -> Outcome<Note> {
    let tx = call.write().await?;
    let mut note = lock(&tx, id).await?;
    if note.status != Status::Forgotten {
        note = next_version(call, &tx, &note, Change::Forgotten).await?;
        (note.status, note.change_reason) = (Status::Forgotten, reason);
        tx.append(&note).await?;
    }
    call.commit(tx, std::slice::from_ref(id)).await?;
    Ok(note)
}

async fn restore(
    tx: &MemberTx,
    next: &mut Note,
    version: i32,
    visibility: Option<Visibility>,
) -> Outcome<()> {
    let id = &next.id;
    let old = tx.version(id, version).await?.ok_or_else(|| {
        Code::NotFound
            .because(format!("{id} has no version {version}; get_memory lists its history"))
    })?;
    if (old.visibility, next.visibility, visibility)
        == (Visibility::Private, Visibility::Team, None)
    {
        return Err(Code::InvalidArgument.because(format!(
            "version {version} of {id} is private and the note is not; give `visibility` to say \
             who may read the restored text"
        )));
    }
    (next.content, next.tags) = (old.content, old.tags);
    (next.project, next.scope_source, next.review_reason) =
        (old.project, old.scope_source, old.review_reason);
    (next.status, next.superseded_by) = (Status::Active, None);
    Ok(())
}

async fn change_visibility(
    call: &Call,
    tx: &MemberTx,
    next: &mut Note,
    visibility: Visibility,
) -> Outcome<()> {
    let Note { id, author, .. } = &*next;
    if *author != call.caller.user {
        return Err(
            Code::Forbidden.because(format!("only its author, {author}, changes who sees {id}"))
        );
    }
    // The team must never be left with a retired note whose successor it cannot see.
    match (visibility, next.successor()) {
        (Visibility::Private, _) => {
            let retired = tx.superseded_by(id).await?;
            if let Some(Note { id: old, .. }) =
                retired.iter().find(|note| note.visibility == Visibility::Team)
            {
                return Err(Code::Forbidden.because(format!(
                    "a private note cannot supersede the team note {old}; restore {old} first"
                )));
            }
            tx.hide(next).await?;
        }
        (Visibility::Team, Some(successor)) => {
            if tx.note(successor).await?.is_some_and(|note| note.visibility == Visibility::Private)
            {
                return Err(Code::Forbidden.because(format!(
                    "the private note {successor} cannot supersede a team note; share {successor} \
                     first"
                )));
            }
        }
        (Visibility::Team, None) => {}
    }
    next.visibility = visibility;
    Ok(())
}
