//! Takes back the bullets of notes that have been erased, made private or forgotten, and names the
//! branches that still have them. A bullet stays on record until none has, so every command that
//! comes here tries again. What has been merged is documentation, and is only named.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Result, anyhow};

use crate::domain::decision::State;
use crate::domain::document::{Folder, Source};
use crate::domain::ids::{DecisionId, NoteId};
use crate::domain::text::bullet;
use crate::service::call::CuratorCall;
use crate::service::sources::promotion::{Branch, Origin};
use crate::service::sources::retraction::Retraction;
use crate::service::sources::trace::{Query, Trace};
use crate::service::sources::{self, Task};
use crate::store::bullets::{PromotedBullet, Withdrawn};

/// Withdrawn text that a repository has, or may have.
pub struct Leftover {
    pub cause: String,
    pub fix: String,
    /// False for a merged bullet, and for a repository that has been removed and deleted.
    pub is_fault: bool,
}

/// A bullet that has to go, with what git says of it.
struct Case {
    bullet: PromotedBullet,
    withdrawn: Withdrawn,
    folder: Option<Folder>,
    /// Whether the folder is still one of the tenant's sources.
    is_source: bool,
    query: Query,
    trace: Result<Option<Trace>>,
    /// Whether a note that is still the team's has a bullet with the same line.
    has_identical_bullet: bool,
    /// Why it could not be taken off the tenant's branch.
    failure: Option<anyhow::Error>,
}

/// Retracts every bullet that has to go. Says what it did, and what is left.
pub async fn retract(call: &CuratorCall) -> Result<Vec<String>> {
    erase(call, &[]).await
}

/// As [`retract`], and also for the bullets of these versions, whose text is about to be erased.
/// Call it while the text is still stored, with no transaction open. A failure of git is among the
/// remarks, and is no error: later commands try again.
pub async fn erase(call: &CuratorCall, versions: &[(NoteId, i32)]) -> Result<Vec<String>> {
    let tx = call.write().await?;
    tx.mark_bullets_erased(versions).await?;
    tx.commit().await?;

    let (mut cases, mut remarks) = (cases(call, versions).await?, Vec::new());
    let mut retracted = HashSet::new();
    for case in &mut cases {
        let Some((folder, retraction)) = case.retraction() else { continue };
        match sources::run_as_owner::<HashMap<DecisionId, String>>(
            folder,
            Task::Retract(retraction),
        )
        .await
        {
            Ok(rewritten) => {
                let tx = call.write().await?;
                for (decision, commit) in &rewritten {
                    tx.set_promotion_commit(decision, commit).await?;
                }
                tx.commit().await?;
                retracted.insert(case.bullet.decision.clone());
            }
            Err(error) => case.failure = Some(error),
        }
    }
    for mut case in cases {
        let is_retracted = retracted.contains(&case.bullet.decision);
        // Only now, as one text can be on the branch through several decisions.
        if let Some(folder) = case.folder.as_ref().filter(|_| is_retracted) {
            case.trace = sources::run_as_owner(folder, Task::Trace(case.query.clone())).await;
        }
        let (note, branch) = (&case.bullet.note, &case.query.branch);
        // A bullet that was reverted earlier, and stays in the history, is no news.
        let is_news = case.bullet.is_applied || !case.holders().contains(&&**branch);
        record(call, &case).await?;
        if is_retracted && is_news && !case.has_identical_bullet {
            remarks.push(format!("{note} is no longer the team's, so its bullet is off {branch}"));
        }
        remarks
            .extend(case.leftover().map(|Leftover { cause, fix, .. }| format!("{cause}; {fix}")));
    }
    remarks.dedup();
    Ok(remarks)
}

/// Changes nothing.
pub async fn leftovers(call: &CuratorCall) -> Result<Vec<Leftover>> {
    Ok(cases(call, &[]).await?.iter().filter_map(Case::leftover).collect())
}

/// `intact` are versions that are marked as erased, but whose text is still stored.
async fn cases(call: &CuratorCall, intact: &[(NoteId, i32)]) -> Result<Vec<Case>> {
    let bullets = call.backend.store.begin_as_worker().await?.bullets().await?;
    let sources = call.read().await?.sources().await?;
    let line_of = |it: &PromotedBullet| {
        Some(bullet::line(it.content.as_ref()?, it.note.as_str(), it.spelling))
    };
    let standing: Vec<_> = (bullets.iter().filter(|it| it.is_applied && it.withdrawn.is_none()))
        .filter_map(|it| Some((it.source.clone(), line_of(it)?)))
        .collect();

    // A repository that hangs is waited for once, and not once for each bullet.
    let (mut cases, mut broken) = (Vec::new(), HashMap::<PathBuf, String>::new());
    for bullet in bullets {
        let Some(withdrawn) = bullet.withdrawn else { continue };
        let source = source_of(&bullet, &sources);
        let folder = source.map(|it| &it.folder).or(bullet.folder.as_ref()).cloned();
        let is_intact = withdrawn != Withdrawn::Erased
            || intact.contains(&(bullet.note.clone(), bullet.version));
        let mut query = Query {
            origin: Origin {
                note: bullet.note.to_string(),
                run: bullet.run.to_string(),
                decision: bullet.decision.to_string(),
            },
            branch: Branch::name_for(&call.caller.tenant),
            base: source.and_then(|it| it.promote.clone()).or(bullet.base.clone()),
            line: line_of(&bullet).filter(|_| is_intact),
            location: bullet.location.clone(),
        };
        let trace: Result<Option<Trace>> = match &folder {
            None => Err(anyhow!("that source has been removed")),
            Some(folder) if let Some(cause) = broken.get(&folder.path) => Err(anyhow!("{cause}")),
            Some(folder) => {
                sources::run_as_owner(folder, Task::Trace(query.clone())).await.inspect_err(
                    |error| drop(broken.insert(folder.path.clone(), format!("{error:#}"))),
                )
            }
        };
        let mut has_identical_bullet = false;
        if let Ok(Some(Trace { line, .. })) = &trace {
            has_identical_bullet = standing.contains(&(bullet.source.clone(), line.clone()));
            // The retraction drops the commit that the line was read from.
            query.line = Some(line.clone());
        }
        let is_source = source.is_some();
        cases.push(Case {
            bullet,
            withdrawn,
            folder,
            is_source,
            query,
            trace,
            has_identical_bullet,
            failure: None,
        });
    }
    Ok(cases)
}

/// The source that now has the bullet's folder. If that folder is gone, the repository is taken to
/// have moved to the source of the same name.
fn source_of<'a>(bullet: &PromotedBullet, sources: &'a [Source]) -> Option<&'a Source> {
    let path = bullet.folder.as_ref().map(|folder| &folder.path).filter(|path| path.exists());
    sources.iter().find(|it| path.map_or(it.name == bullet.source, |path| it.folder.path == *path))
}

/// Brings the bullet's row and its decision up to date.
async fn record(call: &CuratorCall, case: &Case) -> Result<()> {
    let Ok(trace) = &case.trace else { return Ok(()) };
    let (call, id) = (call.another(), &case.bullet.decision);
    let is_erased = case.withdrawn == Withdrawn::Erased;
    let is_merged = trace.as_ref().is_some_and(Trace::is_merged);
    let tx = call.write().await?;
    // A merged note that is erased later is to be named then, so its row stays.
    if case.failure.is_none() && case.holders().is_empty() && (is_erased || !is_merged) {
        tx.drop_bullet(id).await?;
    } else if let Some(location) = trace.as_ref().and_then(|it| it.location.as_ref())
        && is_erased
    {
        tx.set_bullet_location(id, location).await?;
    }
    let decision = tx.lock_decision(id).await?;
    let is_off = !is_merged && case.failure.is_none();
    match decision.filter(|it| is_off && matches!(it.state, State::Applied | State::Undoing)) {
        Some(mut decision) => {
            (decision.state, decision.is_reviewed) = (State::Undone, false);
            tx.save_decision(&decision).await?;
            call.commit(tx, &[decision.note]).await?;
        }
        None => tx.commit().await?,
    }
    Ok(())
}

impl Case {
    /// None if there is nothing to take off the tenant's branch.
    fn retraction(&self) -> Option<(&Folder, Retraction)> {
        let Ok(Some(Trace { line, branch, holders, is_on_base: false, .. })) = &self.trace else {
            return None;
        };
        let retraction = Retraction {
            origin: self.query.origin.clone(),
            branch: branch.clone(),
            line: line.clone(),
            has_identical_bullet: self.has_identical_bullet,
        };
        self.folder.as_ref().filter(|_| holders.contains(&branch.name)).map(|it| (it, retraction))
    }

    /// The branches that have the text, unless another note has a right to it.
    fn holders(&self) -> Vec<&str> {
        let trace = self.trace.iter().flatten().filter(|_| !self.has_identical_bullet);
        trace.flat_map(|trace| &trace.holders).map(String::as_str).collect()
    }

    fn leftover(&self) -> Option<Leftover> {
        let (PromotedBullet { note, source, .. }, branch) = (&self.bullet, &self.query.branch);
        let place = self.folder.as_ref().map_or(source.clone(), |it| it.path.display().to_string());
        let text = match self.withdrawn {
            Withdrawn::Erased => format!("the erased text of {note}"),
            Withdrawn::Private => format!("the private text of {note}"),
            Withdrawn::Forgotten => format!("the forgotten note {note}"),
        };
        let trace = match &self.trace {
            Ok(trace) => trace.as_ref()?,
            Err(error) => {
                let is_there = self.folder.as_ref().is_some_and(|it| it.path.exists());
                return Some(Leftover {
                    cause: format!(
                        "do not merge {branch} in {place}, which may still have {text}: {error:#}"
                    ),
                    fix: match is_there {
                        true => "mend that, and run `agent-memory docs sync`".into(),
                        false => format!(
                            "put the repository back, or name its new place with `agent-memory \
                             docs add PATH --name {source}`"
                        ),
                    },
                    is_fault: is_there || self.is_source,
                });
            }
        };
        let (holders, base) = (self.holders().join(", "), &trace.branch.base);
        if self.has_identical_bullet || trace.is_merged() && self.withdrawn == Withdrawn::Forgotten
        {
            return None;
        }
        if holders.is_empty() {
            return (trace.was_merged && self.withdrawn == Withdrawn::Erased).then(|| Leftover {
                cause: format!("{text} is in the history of {base} in {place}"),
                fix: "only rewriting that history takes it out".into(),
                is_fault: false,
            });
        }
        let fix = match &self.failure {
            Some(error) => format!("do not merge {branch}, which cannot be changed: {error:#}"),
            None if trace.is_merged() => "it was merged, so take it out by hand".into(),
            None if trace.holders.contains(branch) => format!(
                "`agent-memory docs sync` rewrites {branch} unless people have committed on it; \
                 delete or rewrite what is left, at its remote too"
            ),
            None => "delete or rewrite each of these branches, at its remote too".into(),
        };
        let cause =
            format!("{text} is still in {place}, at the tip or in the history of {holders}");
        Some(Leftover { cause, fix, is_fault: !trace.is_merged() })
    }
}
