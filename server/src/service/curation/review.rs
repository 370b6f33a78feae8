//! The queue of what waits for a person: proposals, notes whose project was guessed, and notes in
//! doubt.

use std::collections::BTreeMap;

use agent_memory_api::tools::Edit;
use anyhow::{Context, Result};

use super::{is_standing, subject};
use crate::domain::attributes::Pairing;
use crate::domain::decision::{Decision, State};
use crate::domain::ids::{DecisionId, RunId};
use crate::domain::note::{Change, Note, NoteId, ScopeSource, Status, Visibility};
use crate::domain::project_names;
use crate::domain::signals::{Doubt, Signals};
use crate::service::call::{Call, CuratorCall};
use crate::service::notes::scope::Scope;
use crate::service::notes::{self, distinct_tags};

pub struct Item {
    pub note: Note,
    pub question: Question,
}

/// What a person is asked about a note.
pub enum Question {
    Proposal(Box<Decision>),
    GuessedProject,
    /// With its reason in words.
    Doubt(Doubt, String),
    /// The caller's own note is exposed. With the reason in words.
    Exposure(String),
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
        self.proposal().map_or(self.note.id.as_str(), |proposal| proposal.id.as_str())
    }

    pub fn proposal(&self) -> Option<&Decision> {
        if let Question::Proposal(proposal) = &self.question { Some(proposal) } else { None }
    }

    pub fn kind(&self) -> &'static str {
        match &self.question {
            Question::Proposal(proposal) => proposal.kind(),
            Question::GuessedProject => "scope",
            Question::Doubt(doubt, _) => doubt.into(),
            Question::Exposure(_) => "exposed",
        }
    }
}

pub async fn queue(call: &CuratorCall) -> Result<Vec<Item>> {
    let exposed = call.backend.store.begin_as_worker().await?.exposed_by(&call.caller.user).await?;
    let (tx, mut items) = (call.read().await?, Vec::new());
    for (id, predecessor) in BTreeMap::from_iter(exposed) {
        let reason = Signals { exposes: Some(predecessor), ..Signals::default() }.exposure();
        let found = tx.note(&id).await?.zip(reason.map(Question::Exposure));
        items.extend(found.map(|(note, question)| Item { note, question }));
    }
    let mut proposals = tx.decisions_in(State::Proposed).await?;
    proposals.sort_by_key(|proposal| -proposal.evidence.durability.value());
    for proposal in proposals {
        let note = subject(&tx, &proposal).await?;
        items.extend(note.map(|note| Item { note, question: Question::Proposal(proposal.into()) }));
    }
    let guesses = tx.guesses().await?.into_iter();
    items.extend(guesses.map(|note| Item { note, question: Question::GuessedProject }));
    for note in tx.doubted().await? {
        let question = note.signals.doubt().map(|(doubt, reason)| Question::Doubt(doubt, reason));
        items.extend(question.map(|question| Item { note, question }));
    }
    Ok(items)
}

/// Whether a note has a conflict with a later one.
pub async fn has_newer_rival(call: &CuratorCall, note: &Note) -> Result<bool> {
    let (tx, time) =
        (call.read().await?, |it: &Note| (it.occurred_at, it.created_at, it.id.clone()));
    for id in &note.signals.conflicts {
        if tx.note(id).await?.is_some_and(|rival| time(&rival) > time(note)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Says who may read one of the caller's exposed notes. They do so as its author, and not as a curator.
pub async fn review_exposure(
    call: &CuratorCall,
    seen: &Note,
    visibility: Visibility,
) -> Result<()> {
    let mut as_author = Call::new(call.backend.clone(), call.caller.clone(), "review");
    let edit = Edit {
        visibility: Some(visibility),
        expected_version: Some(seen.version),
        ..Edit::default()
    };
    Ok(notes::update(&mut as_author, &seen.id, edit).await.map(drop)?)
}

pub async fn reject(
    call: &CuratorCall,
    id: &DecisionId,
    measures_the_judge: bool,
) -> Result<Decision> {
    let call = call.another();
    let tx = call.write().await?;
    let mut decision = super::lock_proposal(&tx, id).await?;
    decision.decide(State::Rejected, Some(&call.caller.user));
    decision.is_reviewed = measures_the_judge;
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
            let known = tx
                .project_spelling(&agent_memory_api::project::key(&name), Visibility::Team)
                .await?;
            (known.unwrap_or(name), tags)
        }
    };
    let tags = distinct_tags(note.tags.iter().chain(tags).cloned())?;
    let mut decision = Decision::proposal(run, &note, "review", None);
    decision.evidence.reason = format!("from {} to {project}", note.project);
    decision.decide(State::Applied, Some(&call.caller.user));
    let edit = |next: &mut Note| {
        (next.project, next.tags) = (project, tags);
        (next.scope_source, next.review_reason) = (ScopeSource::Explicit, None);
    };
    notes::amend(&call, &tx, &note, (Change::Edited, &decision.id), edit).await?;
    tx.save_decision(&decision).await?;
    Ok(call.commit(tx, &[note.id]).await.map(|()| decision)?)
}

/// Keeps a note that is in doubt, or forgets it. To keep one side of a conflict says that both are
/// true. There is no decision if the doubt is gone, as it is once the other side has been resolved.
pub async fn resolve_doubt(
    call: &CuratorCall,
    run: &RunId,
    seen: &Note,
    is_kept: bool,
) -> Result<Option<Decision>> {
    let call = call.another();
    let tx = call.write().await?;
    let note =
        tx.lock_note(&seen.id).await?.filter(|it| is_standing(it) && it.content == seen.content);
    let note = note.context("the note has just changed")?;
    let Some((doubt, _)) = note.signals.doubt() else { return Ok(None) };

    let (mut attributes, mut status) = (note.attributes.clone(), note.status);
    let (change, outcome) = match doubt {
        _ if !is_kept => {
            status = Status::Forgotten;
            (Change::Forgotten, "forgotten")
        }
        Doubt::Conflict => {
            for other in &note.signals.conflicts {
                attributes.set_pairing(other, Some(Pairing::Distinct))?;
            }
            (Change::Edited, "both are true")
        }
        Doubt::Stale | Doubt::Wrong | Doubt::Ignored => {
            attributes.confirm(&call.caller.user, tx.now().await?, None)?;
            (Change::Confirmed, "confirmed")
        }
    };
    let mut decision = Decision::proposal(run, &note, "review", None);
    (decision.evidence.doubt, decision.evidence.reason) = (Some(doubt), outcome.into());
    decision.decide(State::Applied, Some(&call.caller.user));
    let edit = |next: &mut Note| (next.attributes, next.status) = (attributes, status);
    notes::amend(&call, &tx, &note, (change, &decision.id), edit).await?;
    tx.save_decision(&decision).await?;
    Ok(call.commit(tx, &[note.id]).await.map(|()| Some(decision))?)
}
