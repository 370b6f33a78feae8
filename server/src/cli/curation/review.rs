//! `review`: a person decides on proposals and guessed projects.

use std::fmt;

use agent_memory_api::tools::Edit;
use agent_memory_client::table;
use agent_memory_client::terminal::Output;
use anyhow::{Result, anyhow, ensure};
use clap::{Args, Subcommand};
use serde::Serialize;

use super::tally::Tally;
use super::views::{self, DecisionView, ItemView};
use crate::domain::caller::Tenant;
use crate::domain::decision::Verdict;
use crate::domain::note::{Route, RouteKind};
use crate::domain::places;
use crate::host::installation::{Installation, Tenants};
use crate::service::call::CuratorCall;
use crate::service::curation;
use crate::service::curation::apply::{self, Authority};
use crate::service::curation::review::{self, Item, Placement};
use crate::service::tools;

#[derive(Args)]
pub struct Review {
    #[command(subcommand)]
    command: Option<ReviewCommand>,
    /// Only this tenant's [default: every tenant's]
    #[arg(
        long = "tenant",
        alias = "role",
        global = true,
        value_name = "TENANT",
        value_delimiter = ','
    )]
    tenants: Vec<Tenant>,
    /// Only the proposals of this run
    #[arg(long, global = true)]
    run: Option<String>,
    /// Only proposals with this verdict, or with `scope` only guessed projects
    #[arg(long, global = true, value_parser = ["documented", "new", "contradicted", "transient", "scope"])]
    kind: Option<String>,
    /// Only notes that are in this project now
    #[arg(long = "in", global = true, value_name = "PROJECT")]
    within: Option<String>,
    /// Only notes that were written in or below such a folder
    #[arg(long, global = true, value_name = "GLOB")]
    path: Option<String>,
}

#[derive(Subcommand)]
enum ReviewCommand {
    /// Show the queue, and the branches that wait to be merged. This is the default
    List,
    /// Apply proposals, and confirm guessed projects
    Accept {
        #[command(flatten)]
        chosen: Chosen,
        /// Apply this verdict in place of the proposed one
        #[arg(long = "as", value_name = "VERDICT")]
        verdict: Option<Verdict>,
    },
    /// Turn down proposals, and move notes with a guessed project to `general`
    Reject(Chosen),
    /// Give notes with a guessed project their real one, or more tags
    #[command(alias = "re-tag")]
    Retag {
        #[command(flatten)]
        chosen: Chosen,
        #[arg(long, required_unless_present = "tags")]
        project: Option<String>,
        #[arg(long = "tag", value_name = "TAG", value_delimiter = ',')]
        tags: Vec<String>,
    },
    /// Show what has been decided, by whom and on what evidence
    Log {
        #[arg(long, short = 'n', default_value_t = 50, value_parser = 1..=100_000)]
        limit: i64,
    },
}

#[derive(Args)]
struct Chosen {
    /// Proposals or notes, as `review` lists them
    #[arg(value_name = "ID", required_unless_present = "all", conflicts_with = "all")]
    ids: Vec<String>,
    /// All that `review` lists with the same filters
    #[arg(long)]
    all: bool,
}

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
        let mut calls =
            installation.calls(&Tenants { tenants: self.tenants.clone() }, "review").await?;
        let (mut tally, mut queue) = (Tally::default(), Vec::new());
        for (place, call) in calls.iter_mut().enumerate() {
            tally.advice.extend(curation::repair(call).await?);
            let items = review::queue(call).await?.into_iter().filter(|item| self.admits(item));
            queue.extend(items.map(|item| (place, item)));
        }
        let retag;
        let (chosen, verdict, placement) = match &self.command {
            None | Some(ReviewCommand::List) => return list(&calls, &queue, tally, output).await,
            Some(ReviewCommand::Log { limit }) => return self.log(&calls, *limit, output).await,
            Some(ReviewCommand::Accept { chosen, verdict }) => {
                (chosen, *verdict, Placement::Confirmed)
            }
            Some(ReviewCommand::Reject(chosen)) => (chosen, None, Placement::Rejected),
            Some(ReviewCommand::Retag { chosen, project, tags }) => {
                let (project, tags) = (project.clone(), Some(tags.clone()));
                retag = tools::check_edit(&Edit { project, tags, ..Edit::default() })?;
                let placement = Placement::Retagged {
                    project: retag.project.as_deref(),
                    tags: retag.tags.as_deref().unwrap_or_default(),
                };
                (chosen, None, placement)
            }
        };
        let is_retag = matches!(placement, Placement::Retagged { .. });
        queue.retain(
            |(_, item)| if item.proposal.is_some() { !is_retag } else { verdict.is_none() },
        );
        let run = crate::domain::ids::random_run();
        for (place, Item { note, proposal }) in chosen.among(queue)? {
            let call = &mut calls[place];
            let (id, outcome) = match (&proposal, &placement) {
                (None, _) => {
                    (note.id.as_str(), review::place(call, &run, &note.id, &placement).await)
                }
                (Some(it), Placement::Rejected) => {
                    (it.id.as_str(), review::reject(call, &it.id).await)
                }
                (Some(it), _) => {
                    (it.id.as_str(), apply::apply(call, &it.id, Authority::Review(verdict)).await)
                }
            };
            tally.record(id, outcome, output)?;
        }
        if tally.decisions.is_empty() && tally.errors.is_empty() {
            output.say("Nothing of that kind waits for review.")?;
        }
        for call in &calls {
            tally.add_merges(call).await?;
        }
        tally.conclude((), output)
    }

    fn admits(&self, Item { note, proposal }: &Item) -> bool {
        let is_below = |pattern: &String| {
            let route =
                Route { kind: RouteKind::Path, pattern: pattern.clone(), project: String::new() };
            places::routed(&[route], note.path.as_deref(), None).is_some()
        };
        self.admits_decision(
            proposal.as_ref().map(|it| it.run.as_str()),
            proposal.as_ref().and_then(|it| it.verdict),
        ) && self
            .within
            .as_ref()
            .is_none_or(|project| agent_memory_api::project::key(project) == note.project_key())
            && self.path.as_ref().is_none_or(is_below)
    }

    fn admits_decision(&self, run: Option<&str>, verdict: Option<Verdict>) -> bool {
        self.run.as_deref().is_none_or(|wanted| run == Some(wanted))
            && self.kind.as_ref().is_none_or(|kind| kind == views::kind(verdict))
    }

    async fn log(&self, calls: &[CuratorCall], limit: i64, output: Output) -> Result<()> {
        ensure!(
            self.within.is_none() && self.path.is_none(),
            "the log takes --run, --kind and --tenant"
        );
        let mut decisions = Vec::new();
        for call in calls {
            let mut decided = call.read().await?.decided(false, i64::MAX).await?;
            decided.retain(|it| self.admits_decision(Some(it.run.as_str()), it.action));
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

impl Chosen {
    /// A note's id stands for its guessed project, or else for its proposal.
    fn among(&self, mut queue: Vec<(usize, Item)>) -> Result<Vec<(usize, Item)>> {
        if self.all {
            return Ok(queue);
        }
        let take = |id: &String| {
            let id = id.trim().to_lowercase();
            let find =
                |name: fn(&Item) -> &str| queue.iter().position(|(_, item)| name(item) == id);
            let place = find(Item::id).or_else(|| find(|item| item.note.id.as_str()));
            let unknown = || anyhow!("{id:?} is not in the queue for this; `review` lists what is");
            Ok(queue.remove(place.ok_or_else(unknown)?))
        };
        self.ids.iter().map(take).collect()
    }
}

async fn list(
    calls: &[CuratorCall],
    queue: &[(usize, Item)],
    mut tally: Tally,
    output: Output,
) -> Result<()> {
    let items = queue.iter().map(|(place, item)| ItemView::of(&calls[*place].caller.tenant, item));
    let queue = Queue { items: items.collect() };
    output.say(&queue.to_string())?;
    for call in calls {
        tally.add_merges(call).await?;
    }
    tally.conclude(queue, output)
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.items.iter().try_for_each(|item| write!(f, "{item}\n\n"))?;
        match self.items.len() {
            0 => f.write_str("Nothing waits for review."),
            count => write!(f, "{count} to review, with `review accept ID…`, `reject` or `retag`."),
        }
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
