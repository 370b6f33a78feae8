//! Changes, restores and forgets notes, always by adding a version, and rates them.

use agent_memory_api::Rating;
use agent_memory_api::tools::{Edit, RateMemory};

use super::{add_vectors, distinct_tags, lock, next_version, pairs, revise, scope, supersede};
use crate::domain::attributes::{Attributes, Pairing};
use crate::domain::failure::{Code, Outcome};
use crate::domain::note::{Change, Note, NoteId, ScopeSource, Status, Visibility};
use crate::service::call::Call;
use crate::service::embedding::InFlight;
use crate::service::recall::similar::Similar;
use crate::store::MemberTx;

pub async fn update(call: &mut Call, id: &NoteId, edit: Edit) -> Outcome<Note> {
    if edit.is_empty() {
        return Err(Code::InvalidArgument.because(
            "nothing to change; give content, project, tags, confirm or another argument",
        ));
    }
    let tx = call.write().await?;
    let others =
        [&edit.supersedes, &edit.conflicts_with, &edit.distinct_from].into_iter().flatten();
    tx.lock_notes(others.chain([id])).await?;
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

    let change = match &edit {
        Edit { restore_version: Some(_), .. } => Change::Restored,
        Edit { confirm: true, content: None, .. } => Change::Confirmed,
        _ => Change::Edited,
    };
    let unchanged = next_version(call, &tx, &current, change).await?;
    let mut next = unchanged.clone();
    if let Some(version) = edit.restore_version {
        restore(&tx, &mut next, version, edit.visibility).await?;
    }
    restate(call, &mut next, &edit)?;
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

    for (other, pairing) in
        [(&edit.conflicts_with, Pairing::Conflict), (&edit.distinct_from, Pairing::Distinct)]
    {
        if let Some(other) = other {
            pairs::set(call, &tx, &mut next, other, pairing).await?;
        }
    }

    let (revision, before) = (current.revision, (current.content.clone(), current.visibility));
    let note = if next == unchanged { current } else { revise(&tx, &current, next).await? };
    if (&note.content, note.visibility) != (&before.0, before.1) {
        tx.drop_twins(id).await?;
    }
    let mut request = None;
    if note.revision != revision {
        let vectors = InFlight::note(&call.backend.models, note.content.as_str());
        request = Some((vectors, Similar::plan(&tx, &note).await?));
    }
    let mut affected = vec![note.id.clone()];
    if let Some(old) = edit.supersedes {
        supersede(call, &tx, &old, &note).await?;
        affected.push(old);
    }
    let note = lock(&tx, id).await?;
    tx.leave_vectors_to_caller();
    call.commit(tx, &affected).await?;
    if let Some((vectors, search)) = request {
        add_vectors(call, &note, vectors, search).await;
    }
    Ok(note)
}

/// Applies what an edit says of the text and the code. A new text is anchored afresh.
fn restate(call: &Call, next: &mut Note, edit: &Edit) -> Outcome<()> {
    let (before, commit) = (next.clone(), edit.commit.as_deref());
    if let Some(content) = &edit.content {
        next.content = content.clone().into();
    }
    let attributes = &mut next.attributes;
    if let Some(files) = &edit.files {
        attributes.set_files(files)?;
    }
    attributes.pinned = edit.pinned.unwrap_or(attributes.pinned);
    attributes.expires_at = edit.expires_at.map_or(attributes.expires_at, |it| it.instant());
    if next.content != before.content {
        (attributes.confirmed_by, attributes.confirmed_at) = (None, None);
    }
    // A client sends its commit with every text, also with one that has not changed.
    let is_only_a_commit = commit.is_some() && edit.content.is_none() && edit.files.is_none();
    let is_restated = next.content != before.content || is_anchored_anew(&before, attributes);
    if !(edit.confirm || is_restated || is_only_a_commit) {
        return Ok(());
    }
    // The note is checked afresh, and its merge would be looked for only from now on.
    attributes.branch.take_if(|_| before.signals.is_merged());
    match edit.confirm {
        true => attributes.confirm(&call.caller.user, next.changed_at, commit),
        false => attributes.assert(next.changed_at, commit),
    }
}

/// Other files have a note checked afresh. Merely naming more of them must not clear a doubt.
pub(super) fn is_anchored_anew(before: &Note, after: &Attributes) -> bool {
    let files = &before.attributes.files;
    let has_lost_one = files.iter().any(|file| !after.files.contains(file));
    has_lost_one || *files != after.files && before.signals.doubt().is_none()
}

pub async fn rate(call: &Call, RateMemory { id, rating, reason }: RateMemory) -> Outcome<Note> {
    let (tx, member) = (call.write().await?, &call.caller.user);
    let note = lock(&tx, &id).await?;
    tx.rate(&note, member, rating, reason.as_deref()).await?;
    if rating == Rating::Helpful {
        tx.record_use(&note, member).await?;
    }
    let note = lock(&tx, &id).await?;
    call.commit(tx, &[id]).await.map(|()| note)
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
    (next.content, next.tags, next.attributes) = (old.content, old.tags, old.attributes);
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
    if visibility == Visibility::Team {
        tx.reveal(&next.id).await?;
    }
    next.visibility = visibility;
    Ok(())
}
