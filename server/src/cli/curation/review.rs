//! `review`: a person decides on proposals, guessed projects and notes in doubt.

use std::fmt;

use agent_memory_api::argument::NoteText;
use agent_memory_api::tools::Edit;
use agent_memory_client::commands::review as shared;
use agent_memory_client::commands::review::{Chosen, ReviewCommand};
use agent_memory_client::output::terminal::Output;
use agent_memory_client::table;
use anyhow::{Result, anyhow, ensure};
use serde::Serialize;

use super::tally::Tally;
use super::views::{DecisionView, ItemView};
use crate::domain::caller::Tenant;
use crate::domain::decision::Verdict;
use crate::domain::note::{Route, RouteKind};
use crate::domain::places;
use crate::host::installation::{Installation, Tenants};
use crate::service::call::CuratorCall;
use crate::service::curation;
use crate::service::curation::apply::{self, Amendments, Authority};
use crate::service::curation::review::{self, Item, Placement, Question};
use crate::service::{reviews, tools};

/// The command as an operator runs it.
pub struct Review(pub shared::Review);

#[derive(Serialize)]
struct Queue {
    items: Vec<ItemView>,
}

#[derive(Serialize)]
struct Log {
    decisions: Vec<LoggedDecision>,
}

#[derive(Serialize)]
struct LoggedDecision {
    #[serde(flatten)]
    view: DecisionView,
    tenant: Tenant,
    /// Whether its bullet has been merged. A decision that made no commit has none.
    merged: Option<bool>,
}

impl Review {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        let tenants = self.0.tenants.iter().map(|name| name.parse()).collect::<Result<_, _>>()?;
        let mut calls = installation.calls(&Tenants { tenants }, "review").await?;
        if matches!(self.0.command, Some(ReviewCommand::Work)) {
            return work(&calls, output).await;
        }
        let (mut tally, mut queue) = (Tally::default(), Vec::new());
        for (place, call) in calls.iter_mut().enumerate() {
            tally.advice.extend(curation::repair(call).await?);
            let items = review::queue(call).await?.into_iter().filter(|item| self.admits(item));
            queue.extend(items.map(|item| (place, item)));
        }
        let retag;
        let mut amendments = read_amendments(&None, &None, &None)?;
        let (chosen, placement) = match &self.0.command {
            None | Some(ReviewCommand::Work) => {
                return list(&calls, &queue, 1, tally, output).await;
            }
            Some(ReviewCommand::List { page }) => {
                return list(&calls, &queue, *page as usize, tally, output).await;
            }
            Some(ReviewCommand::Show(chosen)) => {
                let shown = Queue::of(&calls, &among(chosen, queue)?);
                let blocks = || Vec::from_iter(shown.items.iter().map(ItemView::to_string));
                return Ok(output.show(&shown, || blocks().join("\n\n"))?);
            }
            Some(ReviewCommand::Log { limit }) => return self.log(&calls, *limit, output).await,
            Some(ReviewCommand::Accept { chosen, verdict, text, to }) => {
                ensure!(text.is_none() || chosen.ids.len() == 1, "--text is for one proposal");
                amendments = read_amendments(verdict, text, to)?;
                (chosen, Placement::Confirmed)
            }
            Some(ReviewCommand::Reject(chosen)) => (chosen, Placement::Rejected),
            Some(ReviewCommand::Retag { chosen, project, tags }) => {
                let (project, tags) = (project.clone(), Some(tags.clone()));
                retag = tools::check_edit(&Edit { project, tags, ..Edit::default() })?;
                let placement = Placement::Retagged {
                    project: retag.project.as_deref(),
                    tags: retag.tags.as_deref().unwrap_or_default(),
                };
                (chosen, placement)
            }
        };
        let is_retag = matches!(placement, Placement::Retagged { .. });
        let is_amended = amendments.verdict.is_some() || amendments.wording.is_some();
        queue.retain(|(_, item)| match item.question {
            Question::Proposal(_) => !is_retag,
            Question::GuessedProject => !is_amended,
            // A sweep of the proposals must not confirm or forget notes on the way.
            Question::Doubt(..) | Question::Exposure(_) => {
                !is_retag && !is_amended && (!chosen.all || self.0.kind.is_some())
            }
        });
        let run = crate::domain::ids::random_run();
        let is_accepted = !matches!(placement, Placement::Rejected);
        let mut items = among(chosen, queue)?;
        if chosen.all && !is_accepted && self.0.kind.as_deref() == Some("conflict") {
            items = older_sides(&calls, items).await?;
            tally.advice.push(shared::CONFLICT_RULE.into());
        }
        let is_idle = items.is_empty();
        for (place, item) in items {
            let (call, note) = (&mut calls[place], &item.note);
            let outcome = match &item.question {
                Question::Proposal(it) if is_accepted => {
                    apply::apply(call, &it.id, Authority::Review(&amendments)).await
                }
                Question::Proposal(it) => review::reject(call, &it.id, true).await,
                Question::GuessedProject => review::place(call, &run, &note.id, &placement).await,
                Question::Doubt(..) => {
                    let outcome = review::resolve_doubt(call, &run, note, is_accepted).await;
                    let Some(outcome) = outcome.transpose() else { continue };
                    outcome
                }
                Question::Exposure(_) => {
                    let (visibility, result) = shared::visibility_after_review(is_accepted);
                    match review::review_exposure(call, note, visibility).await {
                        Ok(()) => tally.advice.push(format!("{}: {result}", note.id)),
                        Err(error) => tally.record(item.id(), Err(error), output)?,
                    }
                    continue;
                }
            };
            tally.record(item.id(), outcome, output)?;
        }
        if is_idle {
            output.say("Nothing of that kind waits for review.")?;
        }
        for call in &calls {
            tally.add_merges(call).await?;
        }
        tally.conclude((), output)
    }

    fn admits(&self, item @ Item { note, .. }: &Item) -> bool {
        let is_below = |pattern: &String| {
            let route =
                Route { kind: RouteKind::Path, pattern: pattern.clone(), project: String::new() };
            places::routed(&[route], note.path.as_deref(), None).is_some()
        };
        self.admits_decision(item.proposal().map(|it| it.run.as_str()), item.kind())
            && self
                .0
                .within
                .as_ref()
                .is_none_or(|project| agent_memory_api::project::key(project) == note.project_key())
            && self.0.path.as_ref().is_none_or(is_below)
    }

    fn admits_decision(&self, run: Option<&str>, kind: &str) -> bool {
        self.0.run.as_deref().is_none_or(|wanted| run == Some(wanted))
            && self.0.kind.as_ref().is_none_or(|wanted| wanted == kind)
    }

    async fn log(&self, calls: &[CuratorCall], limit: i64, output: Output) -> Result<()> {
        ensure!(
            self.0.within.is_none() && self.0.path.is_none(),
            "the log takes --run, --kind and --tenant"
        );
        let mut decisions = Vec::new();
        for call in calls {
            let mut decided = call.read().await?.decided(false, i64::MAX).await?;
            decided.retain(|it| self.admits_decision(Some(it.run.as_str()), it.kind()));
            decided.truncate(limit as usize);
            decisions.extend(decided.into_iter().rev().map(|decision| {
                LoggedDecision {
                    merged: (decision.promotion.as_ref())
                        .filter(|promotion| promotion.commit.is_some())
                        .map(|promotion| promotion.merged_at.is_some()),
                    view: DecisionView::of(decision),
                    tenant: call.caller.tenant.clone(),
                }
            }));
        }
        Ok(output.present(&Log { decisions })?)
    }
}

/// The notes that conflict with a later one, oldest first, so that each still has its rival when its
/// turn comes.
async fn older_sides(
    calls: &[CuratorCall],
    items: Vec<(usize, Item)>,
) -> Result<Vec<(usize, Item)>> {
    let mut older = Vec::new();
    for (place, item) in items {
        if review::has_newer_rival(&calls[place], &item.note).await? {
            older.push((place, item));
        }
    }
    older.sort_by_key(|(_, item)| {
        (item.note.occurred_at, item.note.created_at, item.note.id.clone())
    });
    Ok(older)
}

/// Carries out what members have queued.
async fn work(calls: &[CuratorCall], output: Output) -> Result<()> {
    let mut remarks = Vec::new();
    for call in calls {
        remarks.extend(reviews::carry_out(call).await?);
    }
    let text = remarks
        .iter()
        .map(|remark| agent_memory_client::output::terminal::word(remark) + "\n")
        .collect();
    Ok(output.show(&serde_json::json!({ "done": remarks }), || text)?)
}

/// A destination makes sense only for a bullet, so it implies the verdict `new`.
fn read_amendments(
    verdict: &Option<String>,
    text: &Option<String>,
    to: &Option<String>,
) -> Result<Amendments> {
    let verdict =
        verdict.as_deref().map(str::parse).transpose()?.or(to.as_ref().map(|_| Verdict::New));
    ensure!(to.is_none() || verdict == Some(Verdict::New), "--to is for the verdict `new`");
    let edit = tools::check_edit(&Edit { content: text.clone().map(NoteText), ..Edit::default() })?;
    Ok(Amendments {
        verdict,
        wording: edit.content.map(Into::into),
        destination: to.clone(),
        measures_the_judge: true,
    })
}

/// A note's id stands for its guessed project, or else for its doubt or its proposal.
fn among(chosen: &Chosen, mut queue: Vec<(usize, Item)>) -> Result<Vec<(usize, Item)>> {
    if chosen.all {
        return Ok(queue);
    }
    let take = |id: &String| {
        let known = queue.iter().flat_map(|(_, item)| [item.id(), item.note.id.as_str()]);
        let id = agent_memory_api::id::complete(id, known)?;
        let find = |name: fn(&Item) -> &str| queue.iter().position(|(_, item)| name(item) == id);
        let place = find(Item::id).or_else(|| find(|item| item.note.id.as_str()));
        let unknown = || anyhow!("{id:?} is not in the queue for this; `review` lists what is");
        Ok(queue.remove(place.ok_or_else(unknown)?))
    };
    chosen.ids.iter().map(take).collect()
}

async fn list(
    calls: &[CuratorCall],
    queue: &[(usize, Item)],
    page: usize,
    mut tally: Tally,
    output: Output,
) -> Result<()> {
    let queue = Queue::of(calls, queue);
    output.say(&queue.page(page))?;
    for call in calls {
        tally.add_merges(call).await?;
    }
    tally.conclude(queue, output)
}

impl Queue {
    fn of(calls: &[CuratorCall], queue: &[(usize, Item)]) -> Self {
        let view = |(place, item): &(usize, Item)| ItemView::of(&calls[*place].caller.tenant, item);
        Self { items: queue.iter().map(view).collect() }
    }

    fn page(&self, number: usize) -> String {
        shared::page_of(&Vec::from_iter(self.items.iter().map(ItemView::row)), number)
    }
}

impl fmt::Display for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&table!(
            self.decisions,
            view.decision.id,
            view.decision.run,
            tenant,
            view.decision.note,
            view.kind,
            view.decision.state,
            merged,
            view.decision.decided_by,
            view.place,
            view.reason
        ))
    }
}
