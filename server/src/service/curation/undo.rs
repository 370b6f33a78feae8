//! Takes a decision back, in git and in the database. What someone has changed since stays.

use anyhow::{Context, Result, bail};

use super::apply::bullet_of;
use super::wording;
use crate::domain::decision::{Decision, Promotion, State, Verdict};
use crate::domain::ids::{self, DecisionId};
use crate::domain::note::{Change, Note, Visibility};
use crate::service::call::CuratorCall;
use crate::service::notes;
use crate::service::sources::promotion::{Branch, Withdrawal};
use crate::service::sources::{self, Task};
use crate::store::CuratorTx;

const LEFT: &str = "the note has been changed since, and stays as it is";

/// Says what it did. To single out a decision counts against its judge.
pub async fn undo(call: &mut CuratorCall, id: &DecisionId, is_singled_out: bool) -> Result<String> {
    let tx = call.write().await?;
    let mut decision = tx.lock_decision(id).await?.context("its note has been purged")?;
    decision.is_reviewed =
        is_singled_out && decision.state == State::Applied && decision.verdict.is_some();
    match decision.state {
        State::Applied => decision.state = State::Undoing,
        State::Rejected => decision.state = State::Proposed,
        State::Proposed => bail!("it is only proposed; `review reject` takes it out of the queue"),
        state @ (State::Applying | State::Undoing | State::Undone) => {
            bail!("it is already {state}")
        }
    }
    tx.save_decision(&decision).await?;
    if decision.state == State::Proposed {
        call.another().commit(tx, &[decision.note]).await?;
        return Ok("it is back in the queue".into());
    }
    tx.commit().await?;
    finish(call, id).await
}

/// Takes a decision from `Undoing` to `Undone`. If that fails, a later command tries again.
pub(super) async fn finish(call: &mut CuratorCall, id: &DecisionId) -> Result<String> {
    let mut call = call.another();
    fetch_source(&call, id).await?;
    let tx = call.write().await?;
    let mut decision = tx.lock_decision(id).await?.context("its note has been purged")?;
    if decision.state != State::Undoing {
        return Ok("someone else has just done it".into());
    }
    let done = match decision.action {
        Some(Verdict::New) => withdraw(&call, &tx, &decision).await?,
        Some(Verdict::Documented) => "the link to the section is gone".into(),
        Some(Verdict::Transient) => "it had changed nothing".into(),
        Some(Verdict::Contradicted) | None => restore(&mut call, &tx, &decision).await?.into(),
    };
    wording::take_back(&call, &tx, &decision).await?;
    decision.state = State::Undone;
    tx.save_decision(&decision).await?;
    Ok(call.commit(tx, &[decision.note]).await.map(|()| done)?)
}

/// Puts an undone decision's proposal in the queue again, if its note still says what was judged.
pub async fn propose_again(call: &CuratorCall, id: &DecisionId) -> Result<()> {
    let tx = call.write().await?;
    let undone =
        tx.lock_decision(id).await?.filter(|it| it.state == State::Undone && it.verdict.is_some());
    let Some(undone) = undone else { return Ok(()) };
    let Some(version) = wording::take_back(call, &tx, &undone).await? else { return Ok(()) };
    let promotion = undone.promotion.clone().filter(|_| undone.verdict == Some(Verdict::New));
    let proposal = Decision {
        id: ids::random_decision(),
        version,
        state: State::Proposed,
        action: undone.verdict,
        decided_by: None,
        decided_at: None,
        is_reviewed: false,
        promotion: promotion.map(|it| Promotion::new(it.source, it.path, it.place)),
        ..undone
    };
    tx.save_decision(&proposal).await?;
    Ok(call.another().commit(tx, &[proposal.note]).await?)
}

/// A bullet may have been merged upstream a minute ago. A fetch can take minutes, so no transaction
/// is open meanwhile.
async fn fetch_source(call: &CuratorCall, id: &DecisionId) -> Result<()> {
    let tx = call.read().await?;
    let decision = tx.decisions_named(id.as_str()).await?.pop();
    let Some(decision) = decision.filter(|it| it.action == Some(Verdict::New)) else {
        return Ok(());
    };
    let (source, _) = bullet_of(call, &tx, &decision).await?;
    tx.commit().await?;
    if source.fetch { sources::run_as_owner(&source.folder, Task::Fetch).await } else { Ok(()) }
}

async fn withdraw(call: &CuratorCall, tx: &CuratorTx, decision: &Decision) -> Result<String> {
    let (source, bullet) = bullet_of(call, tx, decision).await?;
    let Branch { name, base } = bullet.branch.clone();
    Ok(match sources::run_as_owner(&source.folder, Task::Withdraw(bullet)).await? {
        Withdrawal::Unmerged { was_pushed: false } => format!("its bullet is off {name}"),
        Withdrawal::Unmerged { .. } => {
            format!("its bullet is off {name}, but not off the copy that was pushed")
        }
        Withdrawal::Merged => format!("merge {name} to take its bullet out"),
        Withdrawal::Absent => format!(
            "neither {base} nor {name} has its bullet; if it was reworded, take it out by hand"
        ),
    })
}

/// Puts back the fields that the decision set, if they still are as it set them.
async fn restore(
    call: &mut CuratorCall,
    tx: &CuratorTx,
    decision: &Decision,
) -> Result<&'static str> {
    let note = tx.lock_note(&decision.note).await?;
    let Some(note) = note.filter(|note| note.visibility == Visibility::Team) else {
        return Ok(LEFT);
    };
    let history = tx.history(&note.id, note.version, usize::MAX >> 1).await?;
    let mark = notes::reason_of(&decision.id);
    let Some([after, before]) =
        history.windows(2).find(|pair| pair[0].change_reason.as_ref() == Some(&mark))
    else {
        return Ok(LEFT);
    };
    let fields =
        |it: &Note| (it.project.clone(), it.tags.clone(), it.status, it.superseded_by.clone());
    let was_in_doubt = decision.evidence.doubt.is_some();
    if fields(&note) != fields(after) || was_in_doubt && note.attributes != after.attributes {
        return Ok(LEFT);
    }
    let put_back = |next: &mut Note| {
        if was_in_doubt {
            next.attributes = before.attributes.clone();
        }
        (next.project, next.tags, next.status, next.superseded_by) = fields(before);
        (next.scope_source, next.review_reason) =
            (before.scope_source, before.review_reason.clone());
    };
    notes::amend(call, tx, &note, (Change::Restored, &decision.id), put_back).await?;
    Ok("the note is as it was")
}
