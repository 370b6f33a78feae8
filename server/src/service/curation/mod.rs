//! Turns lasting notes into documentation. A run only proposes; [`apply`] acts on a proposal once a
//! person has accepted it in [`review`], or the judge has passed its [`gate`]; [`undo`] takes it back.

pub mod apply;
pub mod gate;
mod home;
pub mod judge;
pub mod merges;
pub mod retract;
pub mod review;
pub mod undo;
mod wording;

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};

use self::judge::{Case, VerdictModel};
use crate::domain::decision::{Decision, Durability, Evidence, State, Verdict};
use crate::domain::document::{DocumentKind, Section};
use crate::domain::failure::Outcome;
use crate::domain::ids::{DecisionId, RunId};
use crate::domain::note::{Note, NoteId, Status, Visibility};
use crate::domain::text::passages::shorten;
use crate::service::call::CuratorCall;
use crate::service::recall::documents::{self, Hit};
use crate::service::recall::{Mode, Search};
use crate::store::CuratorTx;
use crate::store::sections::{SectionFilter, Writable};

/// Two people on two days, or one on four.
const LEAST_DURABILITY: i64 = 4;
const QUERY_BYTES: usize = 2000;
/// So many in a row say that the model is at fault, and not the notes.
const MAX_FAILURES: usize = 10;

/// Holds a proposal, so that one person alone decides it.
async fn lock_proposal(tx: &CuratorTx, id: &DecisionId) -> Result<Decision> {
    let decision = tx.lock_decision(id).await?.filter(|it| it.state == State::Proposed);
    decision.context("someone else has just decided it")
}

/// Which notes a run takes.
pub struct Selection<'a> {
    pub ignores_durability: bool,
    pub limit: usize,
    /// These alone, even if they have been decided before.
    pub notes: &'a [NoteId],
}

#[derive(Default)]
pub struct Proposed {
    pub count: usize,
    /// The notes that got no verdict, each with the cause.
    pub failures: Vec<String>,
    /// Why there is no proposal, if there is none.
    pub reason: Option<String>,
}

pub async fn propose(
    call: &mut CuratorCall,
    judge: &VerdictModel,
    run: &RunId,
    selection: &Selection<'_>,
    mut on_progress: impl FnMut(&str),
) -> Result<Proposed> {
    let tx = call.write().await?;
    for proposal in tx.decisions_in(State::Proposed).await? {
        if subject(&tx, &proposal).await?.is_none() || !has_its_section(&tx, &proposal).await? {
            tx.drop_proposal(&proposal.id).await?;
        }
    }
    let takes_any = selection.ignores_durability || !selection.notes.is_empty();
    let least = if takes_any { 0 } else { LEAST_DURABILITY };
    let mut notes = tx.unreconciled(&judge.name, least, selection.notes).await?;
    tx.commit().await?;
    notes.reverse();

    let mut proposed = Proposed::default();
    let mut failures_in_a_row = 0;
    while let Some((id, durability)) = notes.pop().filter(|_| proposed.count < selection.limit) {
        on_progress(&format!("judging {id}; {} proposed so far", proposed.count));
        match propose_for(call, judge, run, &id, durability).await? {
            Ok(is_new) => {
                (proposed.count, failures_in_a_row) = (proposed.count + usize::from(is_new), 0)
            }
            Err(cause) => {
                failures_in_a_row += 1;
                ensure!(
                    failures_in_a_row < MAX_FAILURES,
                    "no verdict on {MAX_FAILURES} notes in a row: {cause:#}"
                );
                proposed.failures.push(format!("{id} got no verdict: {cause:#}"));
            }
        }
    }
    if proposed.count == 0 && proposed.failures.is_empty() {
        proposed.reason = Some(why_none(&call.read().await?, judge, selection).await?);
    }
    Ok(proposed)
}

async fn why_none(
    tx: &CuratorTx,
    judge: &VerdictModel,
    selection: &Selection<'_>,
) -> Result<String> {
    let undecided = tx.unreconciled(&judge.name, 0, selection.notes).await?;
    let doubted: HashSet<_> = tx.doubted().await?.into_iter().map(|note| note.id).collect();
    let in_doubt = undecided.iter().filter(|(id, _)| doubted.contains(id)).count();
    let others = undecided.len() - in_doubt;
    let mut reasons = Vec::new();
    if others > 0 {
        reasons.push(match selection.ignores_durability || !selection.notes.is_empty() {
            _ if selection.limit == 0 => "the limit is 0".into(),
            true => format!("{others} note(s) have expired"),
            false => format!(
                "{others} note(s) have not been read or rated helpful by two people on two days, or \
                 by one on four, and --all takes those too"
            ),
        });
    }
    if in_doubt > 0 {
        reasons.push(format!("{in_doubt} note(s) are in doubt, and wait in `review`"));
    }
    if reasons.is_empty() {
        reasons.push("no active team note is without a decision or a proposal, apart from the archive and what is \
             in a repository's files already".into());
    }
    Ok(reasons.join("; "))
}

/// Says whether it made a proposal. The inner error is the judge's. No transaction is open while
/// that works.
async fn propose_for(
    call: &mut CuratorCall,
    judge: &VerdictModel,
    run: &RunId,
    id: &NoteId,
    durability: Durability,
) -> Result<Result<bool>> {
    let tx = call.read().await?;
    let Some(note) = tx.note(id).await?.filter(is_sound) else { return Ok(Ok(false)) };
    let closest = match closest(call, &tx, &note, Mode::Hybrid, None).await? {
        // Among sections that are all far in meaning, a word in common says more.
        Some(hit) if hit.rank.is_weak() => {
            closest(call, &tx, &note, Mode::Keyword, None).await?.or(Some(hit))
        }
        hit => hit,
    };
    drop(tx);

    let (cosine, section) = closest.map(|hit| (hit.rank.closest, hit.section)).unzip();
    let (verdict, reason) = match judge.judge(&Case::of(&note, section.as_ref())).await {
        Ok(judged) => judged,
        Err(cause) => return Ok(Err(cause)),
    };
    let cosine = cosine.flatten().map(|it| it.cosine);
    let evidence = Evidence { reason, durability, cosine, doubt: None };
    let proposal = Decision::proposal(run, &note, &judge.name, Some(verdict));
    let promotion = if verdict == Verdict::New { home::find(call, &note).await? } else { None };
    let tx = call.write().await?;
    // The reason may quote a note that has been purged meanwhile.
    if tx.lock_note(id).await?.is_none() {
        return Ok(Ok(false));
    }
    tx.save_decision(&Decision { evidence, section, promotion, ..proposal }).await?;
    Ok(Ok(tx.commit().await.map(|()| true)?))
}

/// Finishes what a killed command had begun, marks merged promotions, and retracts what authors
/// have taken back. Says what came of it.
pub async fn repair(call: &mut CuratorCall) -> Result<Vec<String>> {
    let tx = call.read().await?;
    let begun = [tx.decisions_in(State::Applying).await?, tx.decisions_in(State::Undoing).await?];
    drop(tx);
    let mut remarks = Vec::new();
    for Decision { id, state, .. } in begun.concat() {
        let outcome = match state {
            State::Applying => apply::finish(call, &id).await.map(drop),
            _ => undo::finish(call, &id).await.map(drop),
        };
        remarks.push(match outcome {
            Ok(()) => format!("finished {id}, which an earlier command had begun"),
            Err(error) => {
                format!("cannot finish {id}, which an earlier command had begun: {error:#}")
            }
        });
    }
    merges::mark(call).await?;
    remarks.extend(retract::retract(call).await?);
    Ok(remarks)
}

/// Nothing else is ever judged, shown or promoted.
pub fn is_standing(note: &Note) -> bool {
    (note.visibility, note.status) == (Visibility::Team, Status::Active)
}

/// A note that is in doubt, or has expired, is not for the documentation.
fn is_sound(note: &Note) -> bool {
    is_standing(note) && note.signals.doubt().is_none() && !note.attributes.is_expired()
}

/// The note, if it still says what was judged.
async fn subject(tx: &CuratorTx, decision: &Decision) -> Outcome<Option<Note>> {
    let judged = tx.version(&decision.note, decision.version).await?;
    let note = tx.note(&decision.note).await?.filter(is_sound);
    Ok(note.filter(|note| judged.is_some_and(|judged| judged.content == note.content)))
}

async fn judged(tx: &CuratorTx, decision: &Decision) -> Result<Note> {
    tx.version(&decision.note, decision.version).await?.context("its note has been purged")
}

/// Whether the documentation still says what the note was compared with.
async fn has_its_section(tx: &CuratorTx, decision: &Decision) -> Outcome<bool> {
    let Some(then) = &decision.section else { return Ok(true) };
    let is_same = |now: Section| now.part.digest() == then.part.digest();
    Ok(tx.successor_of(then).await?.is_some_and(is_same))
}

/// The closest section of a guide. A changelog says what once was, so it is never that.
async fn closest(
    call: &mut CuratorCall,
    tx: &CuratorTx,
    note: &Note,
    mode: Mode,
    writable: Option<Writable>,
) -> Outcome<Option<Hit>> {
    let kind = Some(DocumentKind::Guide);
    let filter = &SectionFilter { project: None, kind, except_records: true, writable };
    let (query, favoured_project) =
        (&shorten(note.content.as_str(), QUERY_BYTES), Some(&*note.project));
    let search = Search { query, mode, filter, favoured_project, shown: &[], limit: 1 };
    Ok(documents::search(call, tx, search).await?.pop())
}
