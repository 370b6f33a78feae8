//! The queue of what waits for a person: proposals, and notes whose project was guessed.

use anyhow::{Context, Result};

use super::{is_standing, subject};
use crate::domain::decision::{Decision, State};
use crate::domain::ids::{DecisionId, RunId};
use crate::domain::note::{Change, Note, NoteId, ScopeSource};
use crate::domain::project_names;
use crate::service::call::CuratorCall;
use crate::service::notes::scope::Scope;
use crate::service::notes::{self, distinct_tags};

pub struct Item {
    pub note: Note,
    /// None for a guessed project.
    pub proposal: Option<Decision>,
}

/// What a person makes of a guessed project.
pub enum Placement<'a> {
    Confirmed,
    /// It goes to the team's general project.
    Rejected,
    Retagged {
        project: Option<&'a str>,
        tags: &'a [String],
    },
}

impl Item {
    pub fn id(&self) -> &str {
        self.proposal.as_ref().map_or(self.note.id.as_str(), |proposal| proposal.id.as_str())
    }
}

pub async fn queue(call: &CuratorCall) -> Result<Vec<Item>> {
    let (tx, mut items) = (call.read().await?, Vec::new());
    for proposal in tx.decisions_in(State::Proposed).await? {
        let note = subject(&tx, &proposal).await?;
        items.extend(note.map(|note| Item { note, proposal: Some(proposal) }));
    }
    items.extend(tx.guesses().await?.into_iter().map(|note| Item { note, proposal: None }));
    Ok(items)
}

pub async fn reject(call: &CuratorCall, id: &DecisionId) -> Result<Decision> {
    let call = call.another();
    let tx = call.write().await?;
    let mut decision = super::lock_proposal(&tx, id).await?;
    decision.decide(State::Rejected, Some(&call.caller.user));
    decision.is_reviewed = true;
    tx.save_decision(&decision).await?;
    Ok(call.commit(tx, &[decision.note.clone()]).await.map(|()| decision)?)
}

pub async fn place(
    call: &CuratorCall,
    run: &RunId,
    id: &NoteId,
    placement: &Placement<'_>,
) -> Result<Decision> {
    let call = call.another();
    let tx = call.write().await?;
    let note = tx.lock_note(id).await?.filter(is_standing).context("the note has just changed")?;
    let (project, tags) = match *placement {
        Placement::Confirmed => (note.project.clone(), &[][..]),
        Placement::Rejected => (Scope::fallback().project, &[][..]),
        Placement::Retagged { project: None, tags } => (note.project.clone(), tags),
        Placement::Retagged { project: Some(name), tags } => {
            let name = project_names::new_name(name)?;
            let known = tx.project_spelling(&agent_memory_api::project::key(&name)).await?;
            (known.unwrap_or(name), tags)
        }
    };
    let tags = distinct_tags(note.tags.iter().chain(tags).cloned())?;
    let mut decision = Decision::proposal(run, &note, "review", None);
    decision.evidence.reason = format!("from {} to {project}", note.project);
    decision.decide(State::Applied, Some(&call.caller.user));
    let settle = |next: &mut Note| {
        (next.project, next.tags) = (project, tags);
        (next.scope_source, next.review_reason) = (ScopeSource::Explicit, None);
    };
    notes::amend(&call, &tx, &note, (Change::Edited, &decision.id), settle).await?;
    tx.save_decision(&decision).await?;
    Ok(call.commit(tx, &[note.id]).await.map(|()| decision)?)
}
