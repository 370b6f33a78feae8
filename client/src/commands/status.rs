//! `status`: the server's health, and the last failures of this machine's hooks.

use std::process::ExitCode;
use std::time::Duration;

use agent_memory_api::HealthStatus;
use agent_memory_api::tools::{
    Counts, DatabaseHealth, Health, Healthcheck, Identity, ProviderHealth,
};
use anyhow::Result;
use serde::Serialize;

use crate::hooks::faults::{self, HookFault};
use crate::output::terminal::{Output, Progress, word};
use crate::transport::session::Session;

#[derive(Serialize)]
struct Status<T> {
    #[serde(flatten)]
    server: T,
    hook_errors: Vec<HookFault>,
}

/// What is known of a server that gave no answer.
#[derive(Serialize)]
struct Unreachable {
    status: HealthStatus,
    database: DatabaseHealth,
}

pub async fn run(session: &Session, wait: bool, output: Output) -> Result<ExitCode> {
    let status = Status { server: health(session, wait).await?, hook_errors: faults::all() };
    output.show(&status, || describe(&status.server) + &hook_lines(&status.hook_errors))?;
    output.warn(&status.server.warnings);
    let is_unhealthy = status.server.status == HealthStatus::Unhealthy;
    Ok(if is_unhealthy { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Shows the status without a server. The hooks' failures matter most when it is out of reach.
pub fn show_unreachable(error: &anyhow::Error, output: Output) -> Result<()> {
    let (status, cause) = (HealthStatus::Unhealthy, format!("{error:#}"));
    let lines = format!("status     {status}\nserver     {}", word(&cause));
    let server = Unreachable { status, database: DatabaseHealth::unreachable(cause) };
    let status = Status { server, hook_errors: faults::all() };
    Ok(output.show(&status, || lines + &hook_lines(&status.hook_errors))?)
}

/// Waiting ends at a fault, since only loading, downloading and backfilling pass by themselves.
async fn health(session: &Session, wait: bool) -> Result<agent_memory_api::tools::Reply<Health>> {
    let mut progress = Progress::default();
    loop {
        let health = session.call(Healthcheck {}).await?;
        let step = match (health.providers.first(), health.pending_embeddings) {
            (Some(ProviderHealth { error: Some(step), starting, .. }), _) => {
                starting.then(|| step.clone())
            }
            (_, Some(pending @ 1..)) => Some(format!("{pending} notes await their vectors")),
            _ => None,
        };
        let Some(step) = step.filter(|_| wait) else { return Ok(health) };
        progress.show(&step);
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

fn describe(health: &Health) -> String {
    let Identity { user, tenant, source: door, read_only, .. } = &health.caller;
    let limit = if *read_only { ", read-only" } else { "" };
    let mut lines = vec![
        format!("status     {}", health.status),
        format!("you        {user}, in {tenant}, through the {door} door{limit}"),
    ];
    lines.push(match &health.database.counts {
        Some(Counts::Notes(counts)) => format!(
            "notes      {} active in {} project(s); {} to review, {} awaiting vectors",
            counts.active,
            counts.projects,
            counts.needs_review,
            health.pending_embeddings.unwrap_or_default()
        ),
        _ => format!("database   {}", health.database.error.as_deref().unwrap_or_default()),
    });
    for ProviderHealth { role, name, model, host, error, .. } in &health.providers {
        let place = host.as_ref().filter(|host| !host.is_empty());
        let place = place.map(|host| format!(", from {name} at {host}")).unwrap_or_default();
        lines.push(match model.as_ref().filter(|model| !model.is_empty()) {
            None => format!("{role:<10} {}", error.as_ref().unwrap_or(name)),
            Some(model) => {
                format!("{role:<10} {model}{place}: {}", error.as_deref().unwrap_or("ready"))
            }
        });
    }
    lines.iter().map(|line| word(line)).collect::<Vec<_>>().join("\n")
}

fn hook_lines(faults: &[HookFault]) -> String {
    let line = |HookFault { event, at, error }: &HookFault| {
        format!("\nhook       {} failed at {at:.0}: {}", word(event), word(error))
    };
    faults.iter().map(line).collect()
}
