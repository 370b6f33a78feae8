//! Changes, restores and forgets notes, always by adding a version, and rates them.

use agent_memory_api::Rating;
use agent_memory_api::code::is_trunk;
use agent_memory_api::tools::{Edit, ForgetMemory, RateMemory, ShownVersion};
use jiff::Timestamp;

use super::{
    add_vectors, adopt, distinct_tags, handoffs, lock, lock_all, lock_as_seen, next_version, pairs,
    predecessors, revise, scope, sharing, supersede,
};
use crate::domain::attributes::Attributes;
use crate::domain::failure::{Code, Outcome};
use crate::domain::note::{Change, Note, NoteId, Provenance, ScopeSource, Status, Visibility};
use crate::domain::{archive, git_rules, handoff, triggers};
use crate::service::call::Call;
use crate::service::embedding::InFlight;
use crate::service::recall::similar::Similar;
use crate::store::MemberTx;

/// Gives the note as the edit has left it, and the names of the fields that have changed.
pub async fn update(call: &mut Call, id: &NoteId, edit: Edit) -> Outcome<(Note, Vec<String>)> {
    if edit.is_empty() {
        return Err(Code::InvalidArgument.because(
            "nothing to change; give content, project, tags, confirm or another argument",
        ));
    }
    let tx = call.write().await?;
    let others =
        [&edit.supersedes, &edit.conflicts_with, &edit.distinct_from].into_iter().flatten();
    let exposed = match edit.visibility {
        Some(Visibility::Team) => sharing::private_predecessors(&tx, id).await?,
        _ => Vec::new(),
    };
    let earlier_handoffs = handoffs_replaced_by(&tx, id, &edit).await?;
    lock_all(
        call,
        &tx,
        Vec::from_iter(others.chain([id]).chain(&exposed).chain(&earlier_handoffs)),
    )
    .await?;
    let current = lock_as_seen(&tx, id, edit.expected_version).await?;
    check_marks_were_seen(call, &current)?;
    // The team can still read a forgotten note, so an exposed one must be able to become private.
    let resolves_exposure =
        current.signals.exposes.is_some() && Edit { visibility: None, ..edit.clone() }.is_empty();
    if current.status == Status::Forgotten && edit.restore_version.is_none() && !resolves_exposure {
        let last = current.version - 1;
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
        // The votes on a text stay while it does. Without any, those of the restored version return.
        if next.content == current.content && !current.signals.ratings.is_empty() {
            next.attributes.text_version = current.attributes.text_version;
        }
    }
    let unedited = next.clone();
    restate(call, &mut next, &edit)?;
    if let Some(tags) = &edit.tags {
        next.tags = distinct_tags(tags.clone())?;
    }
    let is_being_shared =
        (current.visibility, edit.visibility) == (Visibility::Private, Some(Visibility::Team));
    if let Some(project) = &edit.project {
        let audience = edit.visibility.unwrap_or(current.visibility);
        next.project = scope::name_for_write(call, &tx, project, audience).await?;
        (next.scope_source, next.review_reason) = (ScopeSource::Explicit, None);
    } else if is_being_shared {
        sharing::leave_private_project(call, &tx, &mut next).await?;
    }
    if is_being_shared {
        sharing::drop_private_triggers(call, &tx, &mut next).await?;
    }
    if let Some(visibility) = edit.visibility.filter(|visibility| *visibility != current.visibility)
    {
        sharing::change_visibility(call, &tx, &mut next, visibility).await?;
    }
    if next.visibility == Visibility::Team && (is_being_shared || edit.restore_version.is_some()) {
        sharing::drop_private_reasons(&tx, &mut next).await?;
    }

    pairs::set_all(call, &tx, &mut next, &edit.conflicts_with, &edit.distinct_from).await?;
    let mut superseded = predecessors(&tx, &edit.supersedes).await?;
    superseded
        .retain(|old| old.status == Status::Active && next.visibility.may_draw_on(old.visibility));
    take_over(&mut next, &edit, &superseded);
    let passed_on = Vec::from_iter(superseded.iter().map(|old| &old.attributes.triggers));
    triggers::inherit(
        &mut next.attributes.triggers,
        &edit.triggers,
        &passed_on,
        &mut call.warnings,
    );
    triggers::apply(&mut next.attributes.triggers, &edit.triggers)?;
    handoff::check(&next.attributes)?;
    archive::adopt_if_edited(&mut next, &unedited);
    next.attributes.archived &= edit.supersedes.is_empty();

    let mut changed = next.changed_since(&current);
    changed.extend(earlier_handoffs.iter().map(|id| format!("supersedes {id}")));
    let (revision, before) = (current.revision, (current.content.clone(), current.visibility));
    let note = if next == unchanged { current } else { revise(&tx, &current, next).await? };
    if (&note.content, note.visibility) != (&before.0, before.1) {
        tx.drop_reversals(id).await?;
    }
    let mut request = None;
    if note.revision != revision {
        let vectors = InFlight::note(
            &call.backend.models,
            note.content.as_str(),
            &note.attributes.triggers.when,
        );
        request = Some((vectors, Similar::plan(&tx, &note).await?));
    }
    let mut affected = vec![note.id.clone()];
    for old in edit.supersedes.into_iter().chain(earlier_handoffs) {
        supersede(call, &tx, &old, &note).await?;
        affected.push(old);
    }
    if edit.visibility == Some(Visibility::Team) {
        sharing::acknowledge(call, &tx, id, &exposed).await?;
    }
    let note = lock(&tx, id).await?;
    tx.leave_vectors_to_caller();
    call.commit(tx, &affected).await?;
    if let Some((vectors, search)) = request {
        add_vectors(call, &note, vectors, search).await;
    }
    Ok((note, changed))
}

/// A person's edit must not clear a rating or a mark that came after the note was shown.
fn check_marks_were_seen(call: &Call, Note { id, signals, .. }: &Note) -> Outcome<()> {
    let is_news = |seen: &ShownVersion| {
        seen.wrong < signals.ratings.wrong
            || (seen.stale.unwrap_or(0) as usize) < signals.stale().len()
    };
    if call.seen.iter().any(|seen| seen.id == *id && is_news(seen)) {
        let message = format!("{id} has been rated wrong or has gone stale since it was shown");
        return Err(Code::VersionConflict.because(message));
    }
    Ok(())
}

/// A note takes the pin and the tags of those that it replaces, unless the edit gives its own.
fn take_over(next: &mut Note, edit: &Edit, predecessors: &[Note]) {
    if next.source == git_rules::SOURCE || next.attributes.handoff {
        return;
    }
    if edit.pinned.is_none() {
        next.attributes.pinned |= predecessors.iter().any(|old| old.attributes.pinned);
    }
    for tag in predecessors.iter().flat_map(Note::tags_to_pass_on).filter(|_| edit.tags.is_none()) {
        if let Ok(tags) = distinct_tags(next.tags.iter().cloned().chain([tag])) {
            next.tags = tags;
        }
    }
}

/// The handoffs that are replaced because an edit makes a handoff of this note, or shares one.
async fn handoffs_replaced_by(tx: &MemberTx, id: &NoteId, edit: &Edit) -> Outcome<Vec<NoteId>> {
    let may_replace = edit.handoff == Some(true) || edit.visibility == Some(Visibility::Team);
    if !may_replace || edit.project.is_some() {
        return Ok(Vec::new());
    }
    let Some(mut note) = tx.note(id).await? else { return Ok(Vec::new()) };
    if note.status != Status::Active || note.attributes.is_expired() {
        return Ok(Vec::new());
    }
    // To share an old handoff does not make it the latest.
    let written_at =
        if note.attributes.handoff { note.attributes.asserted_at } else { Timestamp::MAX };
    note.visibility = edit.visibility.unwrap_or(note.visibility);
    note.attributes.branch = branch_of_a_handoff(&note.attributes, edit);
    note.attributes.handoff = edit.handoff.unwrap_or(note.attributes.handoff);
    handoffs::replaced_by(tx, &note, written_at).await
}

/// A client sends its own branch with every text, and that does not move a handoff.
fn branch_of_a_handoff(before: &Attributes, edit: &Edit) -> Option<String> {
    let is_incidental = edit.content.is_some() || edit.files.is_some() || edit.confirm;
    let given = if before.handoff && is_incidental { &None } else { &edit.branch };
    given.clone().or(before.branch.clone())
}

/// Applies what an edit says of the text and the code. A new text is anchored afresh.
fn restate(call: &Call, next: &mut Note, edit: &Edit) -> Outcome<()> {
    let (before, commit) = (next.clone(), edit.commit.as_deref());
    if let Some(content) = &edit.content {
        next.content = content.clone().into();
    }
    if next.content != before.content {
        next.start_new_text();
    }
    let attributes = &mut next.attributes;
    if let Some(files) = &edit.files {
        attributes.set_files(files)?;
    }
    attributes.pinned = edit.pinned.unwrap_or(attributes.pinned);
    attributes.expires_at = edit.expires_at.map_or(attributes.expires_at, |it| it.instant());
    // A client sends its branch and commit with every text, also with one that has not changed.
    let comes_alone = edit.content.is_none() && edit.files.is_none();
    let is_restated = next.content != before.content || is_anchored_anew(&before, attributes);
    if edit.confirm || is_restated || commit.is_some() && comes_alone {
        // The note is checked afresh, and its merge would be looked for only from now on.
        attributes.branch.take_if(|_| before.signals.is_merged());
        if edit.confirm {
            attributes.confirm(&call.caller.user, next.changed_at, commit)?;
            attributes.text_version = next.version;
        } else {
            attributes.assert(next.changed_at, commit)?;
        }
    }
    // An edit on the trunk does not merge the work that a note from another branch speaks of.
    if let Some(branch) = &edit.branch
        && (is_restated && !is_trunk(branch) || comes_alone && !edit.confirm)
    {
        attributes.branch = Some(branch.clone());
    }
    if edit.handoff.unwrap_or(before.attributes.handoff) {
        attributes.branch = branch_of_a_handoff(&before.attributes, edit);
    }
    match (before.attributes.handoff, edit.handoff) {
        (false, Some(true)) => {
            attributes.asserted_at = next.changed_at;
            handoff::begin(attributes, next.changed_at)?;
        }
        (true, None | Some(true)) if edit.expires_at.is_some() => {
            handoff::begin(attributes, next.changed_at)?
        }
        (true, Some(false)) => {
            attributes.handoff = false;
            attributes.expires_at = edit.expires_at.and_then(|it| it.instant());
        }
        _ => {}
    }
    Ok(())
}

/// Other files have a note checked afresh. Merely naming more of them must not clear a doubt.
pub(super) fn is_anchored_anew(before: &Note, after: &Attributes) -> bool {
    let files = &before.attributes.files;
    let has_lost_one = files.iter().any(|file| !after.files.contains(file));
    has_lost_one || *files != after.files && before.signals.doubt().is_none()
}

pub async fn rate(call: &Call, request: RateMemory) -> Outcome<Note> {
    let RateMemory { id, rating, reason, expected_version } = request;
    let (tx, member) = (call.write().await?, &call.caller.user);
    lock_all(call, &tx, [&id]).await?;
    let note = lock_as_seen(&tx, &id, expected_version).await?;
    tx.rate(&note, member, rating, reason.as_deref()).await?;
    if rating == Rating::Helpful {
        tx.record_use(&note, member).await?;
        adopt(call, &tx, &note, "rated helpful").await?;
    }
    let note = lock(&tx, &id).await?;
    call.commit(tx, &[id]).await.map(|()| note)
}

pub async fn forget(call: &mut Call, request: ForgetMemory) -> Outcome<Note> {
    let ForgetMemory { id, reason, expected_version } = request;
    let tx = call.write().await?;
    lock_all(call, &tx, [&id]).await?;
    let note = forget_as_seen(call, &tx, &id, expected_version, reason).await?;
    call.commit(tx, &[id]).await.map(|()| note)
}

pub(super) async fn forget_as_seen(
    call: &Call,
    tx: &MemberTx,
    id: &NoteId,
    expected_version: Option<i32>,
    reason: Option<String>,
) -> Outcome<Note> {
    let note = lock_as_seen(tx, id, expected_version).await?;
    if note.status == Status::Forgotten {
        return Ok(note);
    }
    let mut next = next_version(call, tx, &note, Change::Forgotten).await?;
    (next.status, next.change_reason) = (Status::Forgotten, reason);
    git_rules::check_change(&note, &next)?;
    tx.append(&next).await.map(|_| next)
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
    if let Some((claims, earlier)) = next.provenance.as_mut().zip(old.provenance) {
        *claims = Provenance { changed_by: claims.changed_by.take(), ..earlier };
    }
    Ok(())
}
