//! `reconcile gate`: measures whether the chat model may act unattended.

use std::fmt;
use std::path::PathBuf;

use agent_memory_client::output::table::{Cell, align};
use agent_memory_client::output::terminal::{Output, Progress};
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use strum::VariantNames;

use crate::domain::caller::Tenant;
use crate::domain::decision::Verdict;
use crate::service::call::CuratorCall;
use crate::service::curation::gate::{self, Agreement, Trial};
use crate::service::curation::judge::{self, VerdictModel};

#[derive(Serialize)]
struct GateReport<'a> {
    judge: &'a str,
    fixture: Trial,
    tenants: Vec<TenantGate>,
    /// What the text calls the cases.
    #[serde(skip)]
    cases: String,
}

#[derive(Serialize)]
struct TenantGate {
    tenant: Tenant,
    open: bool,
    team: Agreement,
    shut_because: Option<String>,
}

/// Measures the model on the cases in `file`, or else on the fixture. Only the fixture opens a gate.
pub async fn measure(calls: &[CuratorCall], file: Option<PathBuf>, output: Output) -> Result<()> {
    let cases = match &file {
        Some(file) => (std::fs::read_to_string(file).map_err(Into::into))
            .and_then(|text| gate::read_cases(&text))
            .with_context(|| format!("cannot use {}", file.display()))?,
        None => gate::read_cases(judge::FIXTURE)?,
    };
    let judge = VerdictModel::of(&calls.first().context("there is no tenant")?.backend).await?;
    ensure!(judge.is_model(), "there is no chat model to measure; set [chat] in agent-memory.toml");
    let trial = gate::try_on(&judge, &cases, Progress::callback()).await;
    let cases =
        file.as_ref().map_or("the model-labelled fixture".into(), |it| it.display().to_string());
    let mut report = GateReport { judge: &judge.name, fixture: trial, tenants: Vec::new(), cases };
    output.say(&report.trial_text())?;

    for call in calls.iter().filter(|_| file.is_none()) {
        gate::record(call, &judge, report.fixture.agreement, Progress::callback()).await?;
        let standing = gate::standing(call, &judge).await?;
        let tenant = TenantGate {
            tenant: call.caller.tenant.clone(),
            open: standing.shut_because.is_none(),
            team: standing.team,
            shut_because: standing.shut_because,
        };
        output.say(&tenant.to_string())?;
        report.tenants.push(tenant);
    }
    Ok(output.show(&report, String::new)?)
}

impl GateReport<'_> {
    /// The agreement, over a table with a row for each label and a column for each verdict.
    fn trial_text(&self) -> String {
        let Self { judge, fixture, cases, .. } = self;
        let headings = [&["label"], Verdict::VARIANTS, &["none"]].concat();
        let rows = fixture.verdicts.iter().map(|(label, given)| {
            let counts = headings[1..].iter().map(|&verdict| Cell::of(&given.get(verdict)));
            [Cell::of(label)].into_iter().chain(counts).collect()
        });
        format!("{judge} agrees with {} of {cases}.\n{}", fixture.agreement, align(&headings, rows))
    }
}

impl fmt::Display for TenantGate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tenant, team, .. } = self;
        match &self.shut_because {
            Some(cause) => write!(f, "The gate of {tenant} is shut: {cause}."),
            None => write!(f, "The gate of {tenant} is open: the team agrees with {team}."),
        }
    }
}
