//! The one action of each verdict.

use agent_memory_api::Triggers;
use anyhow::{Context, Result, anyhow, ensure};

use super::{has_its_section, home, subject};
use crate::domain::decision::{Decision, Promotion, State, Verdict};
use crate::domain::document::Source;
use crate::domain::ids::{DecisionId, RunId, Successor};
use crate::domain::note::{Change, Content, Note, Status};
use crate::domain::text::bullet::Spelling;
use crate::service::call::CuratorCall;
use crate::service::notes;
use crate::service::sources::promotion::{Branch, Bullet, Origin};
use crate::service::sources::{self, Task};
use crate::store::CuratorTx;

const STALE: &str = "the next `reconcile` judges it again";

/// Who says that a proposal is to be applied.
#[derive(Clone, Copy)]
pub enum Authority<'a> {
    /// The judge of this run has passed its gate.
    Gate(&'a RunId),
    /// A person confirmed this run as a whole.
    Terminal(&'a RunId),
    /// A person chose this proposal.
    Review(&'a Amendments),
}

/// What a reviewer has changed about a proposal.
pub struct Amendments {
    pub verdict: Option<Verdict>,
    /// It becomes the note's next version, so that the note and its bullet go on saying the same.
    pub wording: Option<Content>,
    /// As [`home::named`] reads it.
    pub destination: Option<String>,
    /// False for an agent, and for a member who may not change the documentation. Neither may open the gate.
    pub measures_the_judge: bool,
}

pub async fn apply(
    call: &mut CuratorCall,
    id: &DecisionId,
    authority: Authority<'_>,
) -> Result<Decision> {
    let new_home = new_home(call, id, authority).await?;
    let tx = call.write().await?;
    let mut decision = super::lock_proposal(&tx, id).await?;
    match authority {
        Authority::Review(chosen) => {
            (decision.action, decision.is_reviewed) =
                (chosen.verdict.or(decision.verdict), chosen.measures_the_judge)
        }
        // So that undoing the run also takes back what it applied for an earlier dry run.
        Authority::Gate(run) | Authority::Terminal(run) => decision.run = run.clone(),
    }
    tx.lock_note(&decision.note).await?;
    let note =
        subject(&tx, &decision).await?.with_context(|| format!("its note has changed; {STALE}"))?;
    let mut wording = match authority {
        Authority::Review(Amendments { wording: Some(wording), .. }) => wording.clone(),
        _ => note.content.clone(),
    };
    if decision.action == Some(Verdict::New) {
        wording = with_its_scope(wording, &note.attributes.triggers);
    }
    if wording != note.content {
        let reword = |next: &mut Note| next.content = wording.clone();
        notes::amend(call, &tx, &note, (Change::Edited, &decision.id), reword).await?;
        decision.version = note.version + 1;
    }
    match decision.action {
        Some(Verdict::New) => {
            let promotion = new_home.or(decision.promotion).context(home::NO_SOURCE)?;
            ensure!(home::is_open(&tx, &promotion).await?, home::NO_SOURCE);
            decision.promotion = Some(Promotion { spelling: Spelling::KeepsCode, ..promotion });
        }
        Some(Verdict::Documented | Verdict::Contradicted) => {
            let then = decision.section.as_ref().context("it was compared with no section")?;
            // The same text may have moved to another section, which is then the one to link to.
            let now = tx.successor_of(then).await?;
            ensure!(has_its_section(&tx, &decision).await?, "its section has changed; {STALE}");
            decision.section = now;
            decision.promotion = None;
        }
        Some(Verdict::Transient) | None => decision.promotion = None,
    }
    let person = (!matches!(authority, Authority::Gate(_))).then_some(&*call.caller.user);
    decision.decide(State::Applying, person);
    tx.save_decision(&decision).await?;
    tx.commit().await?;
    finish(call, id).await
}

/// A bullet has no triggers, so its text has to say for which files and commands it is.
fn with_its_scope(text: Content, Triggers { globs, commands, .. }: &Triggers) -> Content {
    let is_named = |patterns: &[String]| patterns.iter().all(|it| text.as_str().contains(it));
    let spans = |patterns: &[String]| format!("`{}`", patterns.join("`, `"));
    let mut scoped = text.as_str().to_owned();
    if !is_named(globs) {
        scoped += &format!(" (applies to {})", spans(globs));
    }
    if !is_named(commands) {
        scoped += &format!(" (before running {})", spans(commands));
    }
    Content::from_store(scoped)
}

/// The place that the reviewer has named, or one for a promotion that has none or has lost it. It
/// takes no lock.
async fn new_home(
    call: &mut CuratorCall,
    id: &DecisionId,
    authority: Authority<'_>,
) -> Result<Option<Promotion>> {
    let tx = call.read().await?;
    let Some(decision) = tx.decisions_named(id.as_str()).await?.pop() else { return Ok(None) };
    let action = match authority {
        Authority::Review(chosen) => chosen.verdict.or(decision.verdict),
        Authority::Gate(_) | Authority::Terminal(_) => decision.action,
    };
    let note = subject(&tx, &decision).await?.filter(|_| action == Some(Verdict::New));
    let Some(note) = note else { return Ok(None) };
    if let Authority::Review(Amendments { destination: Some(destination), .. }) = authority {
        return home::named(&tx, &note, destination).await.map(Some);
    }
    if let Some(promotion) = &decision.promotion
        && home::is_open(&tx, promotion).await?
    {
        return Ok(None);
    }
    tx.commit().await?;
    Ok(home::find(call, &note).await?)
}

/// Takes a decision from `Applying` to `Applied`, or back to the queue if that cannot be done.
pub(super) async fn finish(call: &mut CuratorCall, id: &DecisionId) -> Result<Decision> {
    let mut call = call.another();
    // This is committed before git is touched, so that no kill leaves a bullet off the record.
    let tx = call.write().await?;
    tx.record_bullet(id).await?;
    tx.commit().await?;

    let tx = call.write().await?;
    let mut decision = tx.lock_decision(id).await?.context("its note has been purged")?;
    if decision.state != State::Applying {
        return Ok(decision);
    }
    // Until the commit, its author cannot make it private.
    tx.lock_note(&decision.note).await?;
    let note = subject(&tx, &decision).await?;
    let outcome = match (decision.action, &note) {
        (Some(Verdict::New), _) => promote(&call, &tx, &mut decision, note.is_some()).await?,
        (_, None) => Err(anyhow!("its note has changed; {STALE}")),
        (Some(Verdict::Contradicted), Some(note)) => {
            Ok(overrule(&mut call, &tx, &decision, note).await?)
        }
        (Some(Verdict::Documented | Verdict::Transient) | None, _) => Ok(()),
    };
    if outcome.is_ok() {
        decision.state = State::Applied;
    } else {
        (decision.state, decision.action, decision.is_reviewed) =
            (State::Proposed, decision.verdict, false);
        (decision.decided_by, decision.decided_at) = (None, None);
        let version = super::wording::take_back(&call, &tx, &decision).await?;
        decision.version = version.unwrap_or(decision.version);
    }
    tx.save_decision(&decision).await?;
    match outcome {
        Ok(()) => Ok(call.commit(tx, &[decision.note.clone()]).await.map(|()| decision)?),
        Err(error) => tx.commit().await.map_err(Into::into).and(Err(error)),
    }
}

/// The inner error says that there is no commit. While git cannot tell, the decision has to stay
/// `Applying`, which the outer error sees to.
async fn promote(
    call: &CuratorCall,
    tx: &CuratorTx,
    decision: &mut Decision,
    is_standing: bool,
) -> Result<Result<()>> {
    let (source, bullet) = match bullet_of(call, tx, decision).await {
        Ok(found) => found,
        Err(error) => return Ok(Err(error)),
    };
    let made = match is_standing {
        true => sources::run_as_owner(&source.folder, Task::Promote(bullet.clone())).await,
        false => Err(anyhow!("its note has changed; {STALE}")),
    };
    let made = match made {
        Err(error) => sources::run_as_owner::<Option<String>>(&source.folder, Task::Find(bullet))
            .await?
            .ok_or(error),
        made => made,
    };
    Ok(made.map(|commit| {
        decision.promotion.iter_mut().for_each(|it| it.commit = Some(commit.clone()))
    }))
}

/// Checks that the source takes promotions. Only a retraction writes to one that does not.
pub(super) async fn bullet_of(
    call: &CuratorCall,
    tx: &CuratorTx,
    decision: &Decision,
) -> Result<(Source, Bullet)> {
    let Promotion { source: name, path, place, spelling, .. } =
        decision.promotion.clone().context("it has no place to go")?;
    let source = tx.sources().await?.into_iter().find(|source| source.name == name);
    let (base, source) = source
        .and_then(|source| Some((source.promote.clone()?, source)))
        .with_context(|| format!("{name} takes no promotions now; add it again with --promote"))?;
    // The note may have been made private since, and its bullet still has to be found.
    let text = call.backend.store.begin_as_worker().await?.promoted_text(decision).await?;
    let bullet = Bullet {
        branch: Branch::of(&call.caller.tenant, &base),
        path,
        place,
        text: text.context("its note has been purged")?,
        spelling,
        origin: Origin {
            note: decision.note.to_string(),
            run: decision.run.to_string(),
            decision: decision.id.to_string(),
        },
    };
    Ok((source, bullet))
}

/// The documentation wins, but it may be the stale one, so the note's author is asked.
async fn overrule(
    call: &mut CuratorCall,
    tx: &CuratorTx,
    decision: &Decision,
    note: &Note,
) -> Result<()> {
    let section = decision.section.as_ref().context("it was compared with no section")?;
    let review_reason = format!(
        "the documentation says otherwise at {}. If that is right, forget this note. If not, have \
         it corrected, and bring the note back with restore_version {}",
        section.citation(),
        note.version
    );
    let retire = |next: &mut Note| {
        (next.status, next.superseded_by) =
            (Status::Superseded, Some(Successor::Section(section.id.clone())));
        next.review_reason = Some(review_reason);
    };
    Ok(notes::amend(call, tx, note, (Change::Superseded, &decision.id), retire).await?)
}
