//! `reconcile`: compares lasting notes with the documentation, and proposes what to do with each.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use agent_memory_client::output::terminal::{self, Output, Progress};
use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use serde::Serialize;

use super::gate::measure;
use super::tally::Tally;
use super::views::ItemView;
use crate::domain::caller::Tenant;
use crate::domain::decision::Decision;
use crate::domain::note::NoteId;
use crate::host::installation::{Installation, Tenants};
use crate::service::call::CuratorCall;
use crate::service::curation::apply::{self, Authority};
use crate::service::curation::gate;
use crate::service::curation::judge::VerdictModel;
use crate::service::curation::review::{self, Item};
use crate::service::curation::{self, Selection};

const DEFAULT_LIMIT: usize = 20;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Reconcile {
    #[command(subcommand)]
    command: Option<ReconcileCommand>,
    #[command(flatten)]
    tenants: Tenants,
    /// Take every team note that has no decision, however rarely it is used
    #[arg(long)]
    all: bool,
    /// Judge this note, even if it has been decided before
    #[arg(long = "note", value_name = "ID", conflicts_with = "all")]
    notes: Vec<NoteId>,
    /// How many notes [default: 20, or with --all no limit]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Act on the proposals. It asks first; without a terminal, the gate has to be open
    #[arg(long)]
    apply: bool,
    /// Only queue proposals for `review`, which is the default
    #[arg(long, conflicts_with = "apply")]
    dry_run: bool,
    /// The timer's run: it applies if the setting `apply_nightly` says so and the gate is open
    #[arg(long, conflicts_with_all = ["apply", "dry_run"])]
    nightly: bool,
}

#[derive(Subcommand)]
enum ReconcileCommand {
    /// Measure the chat model on the fixture and on the team's review decisions
    Gate {
        /// Only measure it on these cases, which open no gate
        #[arg(long, value_name = "FILE")]
        cases: Option<PathBuf>,
        #[command(flatten)]
        tenants: Tenants,
    },
}

#[derive(Serialize)]
struct Runs {
    runs: Vec<Run>,
}

/// One tenant's run.
#[derive(Serialize)]
struct Run {
    tenant: Tenant,
    run: String,
    judge: String,
    dry_run: bool,
    proposals: Vec<ItemView>,
    /// Why it made no proposal, if it made none.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl Reconcile {
    pub async fn run(mut self, installation: &Installation, output: Output) -> Result<()> {
        if let Some(ReconcileCommand::Gate { cases, tenants }) = self.command {
            return measure(&installation.calls(&tenants, "gate").await?, cases, output).await;
        }
        let applies_nightly =
            self.nightly && installation.site.layout.settings()?.apply_nightly == Some(true);
        let calls = installation.calls(&self.tenants, "reconcile").await?;
        for typed in &mut self.notes {
            let mut known = Vec::new();
            for call in &calls {
                known.extend(call.read().await?.ids_beginning(typed.as_str()).await?);
            }
            *typed =
                agent_memory_api::id::complete(typed.as_str(), known.iter().map(String::as_str))?
                    .into();
        }
        let (mut tally, mut runs, mut unknown) = (Tally::default(), Vec::new(), self.notes.clone());
        for mut call in calls {
            tally.advice.extend(curation::repair(&mut call).await?);
            let tx = call.read().await?;
            if tx.sources().await?.is_empty() {
                continue;
            }
            for id in &self.notes {
                if tx.note(id).await?.is_some_and(|note| curation::is_standing(&note)) {
                    unknown.retain(|other| other != id);
                }
            }
            drop(tx);
            match self.run_in(&mut call, applies_nightly, &mut tally, output).await {
                Ok(run) => runs.push(run),
                Err(error) => tally.errors.push(format!("{}: {error:#}", call.caller.tenant)),
            }
        }
        if runs.is_empty() && tally.errors.is_empty() {
            output.say("There is no documentation yet; `agent-memory docs add PATH` adds some.")?;
        }
        tally.errors.extend(unknown.iter().map(|id| format!("there is no active team note {id}")));
        tally.conclude(Runs { runs }, output)
    }

    async fn run_in(
        &self,
        call: &mut CuratorCall,
        applies_nightly: bool,
        tally: &mut Tally,
        output: Output,
    ) -> Result<Run> {
        let (judge, tenant) = (VerdictModel::of(&call.backend).await?, call.caller.tenant.clone());
        let shut_because = gate::standing(call, &judge).await?.shut_because;
        let run = crate::domain::ids::random_run();
        let authority = match shut_because {
            _ if self.apply && io::stdin().is_terminal() => Some(Authority::Terminal(&run)),
            _ if !self.apply && !applies_nightly => None,
            None => Some(Authority::Gate(&run)),
            Some(cause) if self.apply => bail!("an unattended --apply is refused: {cause}"),
            Some(cause) => {
                tally
                    .advice
                    .push(format!("{tenant}: nothing is applied, as the gate is shut: {cause}"));
                None
            }
        };
        let limit = self.limit.unwrap_or(if self.all { usize::MAX } else { DEFAULT_LIMIT });
        let selection = Selection { ignores_durability: self.all, limit, notes: &self.notes };
        let proposed =
            curation::propose(call, &judge, &run, &selection, Progress::callback()).await?;
        tally.advice.extend(proposed.failures);

        // This takes in the proposals of earlier dry runs, but never another judge's.
        let mut items = review::queue(call).await?;
        items.retain(|item| item.proposal().is_some_and(|it| it.judge == judge.name));
        items.retain(|item| self.notes.is_empty() || self.notes.contains(&item.note.id));
        let proposals: Vec<_> = items.iter().map(|it| ItemView::of(&tenant, it)).collect();
        // The timer's output goes to the journal, which is no place for notes.
        if !self.nightly && !proposals.is_empty() {
            output.say(&agent_memory_client::commands::review::table_of(&Vec::from_iter(
                proposals.iter().map(ItemView::row),
            )))?;
        }
        let count = proposed.count;
        output.say(&format!("{tenant}: run {run} made {count} proposal(s), by {}.", judge.name))?;
        if let Some(reason) = &proposed.reason {
            output.say(&format!("There is none because {reason}."))?;
        }
        match authority.filter(|_| !items.is_empty()) {
            Some(authority) => {
                if matches!(authority, Authority::Terminal(_)) {
                    terminal::confirm(&format!("This applies {} proposal(s).", items.len()))?;
                }
                for Decision { id, .. } in items.iter().filter_map(Item::proposal) {
                    tally.record(id.as_str(), apply::apply(call, id, authority).await, output)?;
                }
                tally.add_merges(call).await?;
            }
            None if items.is_empty() => {}
            None => output.say("This was a dry run. `agent-memory review` decides on them.")?,
        }
        let (dry_run, reason) = (authority.is_none(), proposed.reason);
        Ok(Run { tenant, run: run.to_string(), judge: judge.name, dry_run, proposals, reason })
    }
}
