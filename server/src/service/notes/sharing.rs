//! Shares a private note with the team, or hides a team note from it.

use agent_memory_api::project;

use super::scope::{self, Location, Scope};
use super::{lock, next_version};
use crate::domain::failure::{Code, Notice, Outcome};
use crate::domain::note::{Change, Note, NoteId, SHARED_ON_PURPOSE, ScopeSource, Visibility};
use crate::domain::triggers;
use crate::service::call::Call;
use crate::store::MemberTx;

/// Changes `next`, which is yet to be stored.
pub async fn change_visibility(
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

/// For a note that is being shared. While it was private, a short name or a guess may have led it to
/// the project of another private note. It then gets the project that a team note would have got.
pub async fn leave_private_project(call: &mut Call, tx: &MemberTx, next: &mut Note) -> Outcome<()> {
    let key = next.project_key();
    if tx.project_spelling(&key, Visibility::Team).await?.is_some()
        || !tx.is_project_of_other_private_notes(&key, &next.id).await?
    {
        return Ok(());
    }
    let location = match next.scope_source {
        ScopeSource::Explicit => {
            Location::new(&Some(project::short_name(&next.project).into()), &None, &None, &[])
        }
        ScopeSource::Inferred => Location::new(&None, &next.path, &next.repo, &[]),
        ScopeSource::Route | ScopeSource::Repo | ScopeSource::Fallback => return Ok(()),
    };
    let scope = scope::stated(call, tx, &location, Visibility::Team).await?;
    let scope = scope.unwrap_or_else(Scope::fallback);
    if project::key(&scope.project) != key {
        let message = format!(
            "it is shared in {:?}, since only private notes are in {:?}; give `project` to move it",
            scope.project, next.project
        );
        call.warnings.add(Notice::ProjectResolved, message);
        next.review_reason = scope.review_reason();
        (next.project, next.scope_source) = (scope.project, scope.source);
    }
    Ok(())
}

/// Takes those imported reasons out of a team note that only its private versions have had.
pub async fn drop_private_reasons(tx: &MemberTx, next: &mut Note) -> Outcome<()> {
    let Some(claims) = next.provenance.as_mut().filter(|it| !it.rating_reasons.is_empty()) else {
        return Ok(());
    };
    let history = tx.history(&next.id, next.version - 1, next.version as usize).await?;
    let shared = history.into_iter().filter(|it| it.visibility == Visibility::Team);
    let seen =
        Vec::from_iter(shared.filter_map(|it| it.provenance).flat_map(|it| it.rating_reasons));
    claims.rating_reasons.retain(|reason| seen.contains(reason));
    Ok(())
}

/// The notes that [`acknowledge`] may change. A call locks all its notes at once, or it could deadlock.
pub async fn private_predecessors(tx: &MemberTx, id: &NoteId) -> Outcome<Vec<NoteId>> {
    let retired = tx.superseded_by(id).await?.into_iter();
    Ok(retired.filter(|note| note.visibility == Visibility::Private).map(|note| note.id).collect())
}

/// Records on the private notes that a team note supersedes that their author means it to be read.
/// One that is not `locked` was superseded meanwhile, and has the note wait in review.
pub async fn acknowledge(
    call: &Call,
    tx: &MemberTx,
    id: &NoteId,
    locked: &[NoteId],
) -> Outcome<()> {
    let exposed = tx.exposed_by(&call.caller.user).await?;
    for (_, predecessor) in exposed.iter().filter(|(note, old)| note == id && locked.contains(old))
    {
        let mut next =
            next_version(call, tx, &lock(tx, predecessor).await?, Change::Edited).await?;
        next.change_reason = Some(SHARED_ON_PURPOSE.into());
        tx.append(&next).await?;
    }
    Ok(())
}

/// A successor took its triggers from private notes without its author choosing them, so they are not
/// shared with it.
pub async fn drop_private_triggers(call: &mut Call, tx: &MemberTx, next: &mut Note) -> Outcome<()> {
    for old in tx.superseded_by(&next.id).await?.iter().filter(|it| it.private_to().is_some()) {
        if triggers::drop_inherited(&mut next.attributes.triggers, &old.attributes.triggers) {
            let message = format!(
                "the triggers that it has in common with the private note {} are not shared; give \
                 them again if the team should have them",
                old.id
            );
            call.warnings.add(Notice::KeptPrivate, message);
        }
    }
    Ok(())
}
