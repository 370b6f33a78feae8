//! `reconcile`, and its gate.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use agent_memory_client::terminal::{self, Output};
use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use serde_json::{Value, json};
use strum::VariantNames;

use super::review::show::{self, Tally};
use crate::domain::decision::{self, Verdict};
use crate::domain::note::NoteId;
use crate::host::installation::{Installation, Tenants};
use crate::service::call::Call;
use crate::service::curation::apply::{self, Authority};
use crate::service::curation::gate::{self, Trial};
use crate::service::curation::judge::Judge;
use crate::service::curation::{self, Selection, review};

const USUAL_LIMIT: usize = 20;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Reconcile {
    #[command(subcommand)]
    gate: Option<Gate>,
    #[command(flatten)]
    tenants: Tenants,
    /// Take every team note that has no decision, however rarely it is recalled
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
enum Gate {
    /// Measure the chat model on the fixture and on the team's review decisions
    Gate {
        /// Only measure it on these cases, which open no gate
        #[arg(long, alias = "fixture", value_name = "FILE")]
        cases: Option<PathBuf>,
        #[command(flatten)]
        tenants: Tenants,
    },
}

impl Reconcile {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        if let Some(Gate::Gate { cases, tenants }) = self.gate {
            return measure(&installation.calls(&tenants, "gate").await?, cases, output).await;
        }
        let applies_nightly =
            self.nightly && installation.site.layout.settings()?.apply_nightly == Some(true);
        let (mut tally, mut runs, mut unknown) = (Tally::default(), Vec::new(), self.notes.clone());
        for mut call in installation.calls(&self.tenants, "reconcile").await? {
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
                Err(error) => tally.faults.push(format!("{}: {error:#}", call.caller.tenant)),
            }
        }
        if runs.is_empty() && tally.faults.is_empty() {
            output.say("There is no documentation yet; `agent-memory docs add PATH` adds some.")?;
        }
        tally.faults.extend(unknown.iter().map(|id| format!("there is no active team note {id}")));
        tally.conclude(json!({ "runs": runs }), output)
    }

    async fn run_in(
        &self,
        call: &mut Call,
        applies_nightly: bool,
        tally: &mut Tally,
        output: Output,
    ) -> Result<Value> {
        let (judge, tenant) = (Judge::of(&call.backend).await?, call.caller.tenant.clone());
        let shut_because = gate::standing(call, &judge).await?.shut_because;
        let run = decision::new_run();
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
        let limit = self.limit.unwrap_or(if self.all { usize::MAX } else { USUAL_LIMIT });
        let selection = Selection { ignores_durability: self.all, limit, notes: &self.notes };
        let proposed = curation::propose(call, &judge, &run, &selection).await?;
        tally.advice.extend(proposed.failures);

        // With those of earlier dry runs, but never what another judge proposed.
        let mut items = review::queue(call).await?;
        items.retain(|item| item.proposal.as_ref().is_some_and(|it| it.judge == judge.name));
        items.retain(|item| self.notes.is_empty() || self.notes.contains(&item.note.id));
        let proposals: Vec<_> = items.iter().map(|it| show::item(call, it)).collect();
        // The journal is no place for notes.
        for proposal in proposals.iter().filter(|_| !self.nightly) {
            output.say(&(show::item_text(proposal) + "\n \n"))?;
        }
        let count = proposed.count;
        output.say(&format!("{tenant}: run {run} made {count} proposal(s), by {}.", judge.name))?;
        match authority.filter(|_| !items.is_empty()) {
            Some(authority) => {
                if matches!(authority, Authority::Terminal(_)) {
                    terminal::confirm(&format!("This applies {} proposal(s).", items.len()))?;
                }
                for item in &items {
                    tally.count(
                        item.id(),
                        apply::apply(call, item.id(), authority).await,
                        output,
                    )?;
                }
                tally.add_merges(call).await?;
            }
            None if items.is_empty() => {}
            None => output.say("This was a dry run. `agent-memory review` decides on them.")?,
        }
        let dry_run = authority.is_none();
        Ok(json!({
            "tenant": tenant,
            "run": run,
            "judge": judge.name,
            "dry_run": dry_run,
            "proposals": proposals,
        }))
    }
}

async fn measure(calls: &[Call], file: Option<PathBuf>, output: Output) -> Result<()> {
    let cases = match &file {
        Some(file) => (std::fs::read_to_string(file).map_err(Into::into))
            .and_then(|text| gate::read_cases(&text))
            .with_context(|| format!("cannot use {}", file.display()))?,
        None => gate::read_cases(gate::FIXTURE)?,
    };
    let judge = Judge::of(&calls.first().context("there is no tenant")?.backend).await?;
    ensure!(judge.is_model(), "there is no chat model to measure; set [chat] in agent-memory.toml");
    let trial = gate::try_on(&judge, &cases).await;
    let name =
        file.as_ref().map_or("the model-labelled fixture".into(), |it| it.display().to_string());
    output.say(&format!(
        "{} agrees with {} of {name}.\n{}",
        judge.name,
        trial.agreement,
        table(&trial)
    ))?;

    let mut tenants = Vec::new();
    for call in calls.iter().filter(|_| file.is_none()) {
        gate::record(call, &judge, trial.agreement).await?;
        let (standing, tenant) = (gate::standing(call, &judge).await?, &call.caller.tenant);
        output.say(&match &standing.shut_because {
            Some(cause) => format!("The gate of {tenant} is shut: {cause}."),
            None => {
                format!("The gate of {tenant} is open: the team agrees with {}.", standing.team)
            }
        })?;
        let is_open = standing.shut_because.is_none();
        tenants.push(json!({
            "tenant": tenant,
            "open": is_open,
            "team": standing.team,
            "shut_because": standing.shut_because,
        }));
    }
    Ok(output
        .show(&json!({ "judge": judge.name, "fixture": trial, "tenants": tenants }), String::new)?)
}

/// A row for each label, and a column for each verdict that was given.
fn table(trial: &Trial) -> String {
    let row = |(label, given)| {
        let mut row = json!(given);
        row["label"] = json!(label);
        row
    };
    let rows: Vec<_> = trial.verdicts.iter().map(row).collect();
    terminal::table(&rows, &[&["label"], Verdict::VARIANTS, &["none"]].concat())
}
