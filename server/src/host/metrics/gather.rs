//! What is measured. A label is a tenant's name, which the operator chose, or a word of this program.
//! Only the operator also gets the names of projects.

use std::collections::BTreeMap;

use agent_memory_api::{Effects, ErrorCode, ServerName};
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use strum::VariantArray;

use super::exposition::Exposition;
use crate::domain::job::JobKind;
use crate::host::backup_status::Summary;
use crate::host::installation::Installation;
use crate::service::tools::Toolbox;
use crate::store::admin::metrics::{BOUNDS_MS, Calls, Counts, Queue, TenantState};
use crate::store::effects::ProjectEffects;

const GAUGE: &str = "gauge";
/// Stands for a tool or code that this program does not know, since raw SQL can record any.
const OTHER: &str = "other";

const SPAN_OF_EFFECTS: SignedDuration = SignedDuration::from_hours(30 * 24);

/// Who reads the metrics. The listener answers anyone, and a project's name is its tenant's own.
#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    Operator,
    Anyone,
}

/// The calls of one tool in one tenant.
#[derive(Default)]
struct Totals {
    buckets: [i64; BOUNDS_MS.len() + 1],
    duration_ms: f64,
    errors: BTreeMap<String, i64>,
}

/// A database that is down is itself a measurement, so this does not fail.
pub async fn all(installation: &Installation, reader: Reader) -> Exposition {
    let mut all = Exposition::default();
    let from_database = of_the_database(installation, reader, &mut all).await;
    if let Err(error) = &from_database {
        tracing::warn!("{error:#}");
    }
    let flag = |is_so: bool| f64::from(u8::from(is_so));
    all.family(GAUGE, "database_up", "Whether the database answers.")
        .add(&[], flag(from_database.is_ok()));
    let has_model = installation.site.models().status().await.is_ok();
    all.family(GAUGE, "model_up", "Whether the embedding model answers.").add(&[], flag(has_model));

    let backups = Summary::of(installation);
    let backup_age = all.family(GAUGE, "backup_age_seconds", "The time since the last backup.");
    backups.saved_at.into_iter().for_each(|at| backup_age.add(&[], age(at)));
    if let Some((at, has_passed)) = backups.trial {
        let help = "The time since a backup was last tried in a scratch database.";
        all.family(GAUGE, "backup_verification_age_seconds", help).add(&[], age(at));
        all.family(GAUGE, "backup_verified", "Whether that backup came back as it was saved.")
            .add(&[], flag(has_passed));
    }
    all
}

async fn of_the_database(
    installation: &Installation,
    reader: Reader,
    all: &mut Exposition,
) -> Result<()> {
    let (site, since) = (&installation.site, Timestamp::now() - SPAN_OF_EFFECTS);
    let mut projects = None;
    let login = if reader == Reader::Anyone && installation.team().is_some() {
        site.metrics_login()?
    } else {
        let admin = installation.admin().await?;
        admin.add_up_calls().await?;
        if reader == Reader::Operator {
            projects = Some(admin.effects(since).await?);
        }
        site.owner_login()?
    };
    let counts = Counts::connect(&login).await?;
    add_calls(all, &counts.calls().await?);
    // While summaries are off, their jobs wait on purpose.
    let is_done =
        |kind: &&JobKind| **kind != JobKind::Summary || installation.site.summarise_after.is_some();
    let kinds = JobKind::VARIANTS.iter().filter(is_done).map(Into::into).chain(["review"]);
    add_queues(all, &counts.queues(&Vec::from_iter(kinds)).await?);
    add_tenants(all, &counts.tenants(since).await?);
    if let Some(projects) = projects {
        add_projects(all, &projects);
    }
    Ok(())
}

fn add_calls(all: &mut Exposition, calls: &[Calls]) {
    let tools = ServerName::ALL.into_iter().flat_map(|server| Toolbox::of(server).tools);
    let tools: Vec<_> = tools.map(|tool| tool.name).collect();
    let mut totals = BTreeMap::<_, Totals>::new();
    for Calls { tenant, tool, status, bucket, count, duration_ms } in calls {
        let tool = if tools.contains(&tool.as_str()) { tool } else { OTHER };
        let total = totals.entry([("tenant", tenant.as_str()), ("tool", tool)]).or_default();
        total.buckets[(*bucket as usize).min(BOUNDS_MS.len())] += count;
        total.duration_ms += duration_ms;
        if status != "OK" {
            let code = status.parse::<ErrorCode>().map_or(OTHER.into(), |code| code.to_string());
            *total.errors.entry(code).or_default() += count;
        }
    }

    let calls = all.family("counter", "calls_total", "Calls of a tool, failed ones too.");
    for (labels, total) in &totals {
        calls.add(labels, total.buckets.iter().sum::<i64>() as f64);
    }
    let errors = all.family("counter", "errors_total", "Calls that failed, by their code.");
    for ([tenant, tool], total) in &totals {
        for (code, count) in &total.errors {
            errors.add(&[*tenant, *tool, ("code", code)], *count as f64);
        }
    }
    let latency =
        all.family("histogram", "call_duration_seconds", "How long calls took in the server.");
    for (labels @ [tenant, tool], total) in &totals {
        let bounds = BOUNDS_MS.iter().map(|ms| (ms / 1000.0).to_string()).chain(["+Inf".into()]);
        let mut within = 0.0;
        for (bound, count) in bounds.zip(total.buckets) {
            within += count as f64;
            latency.add_part("_bucket", &[*tenant, *tool, ("le", &bound)], within);
        }
        latency.add_part("_sum", labels, total.duration_ms.round() / 1000.0);
        latency.add_part("_count", labels, within);
    }
}

fn add_queues(all: &mut Exposition, queues: &[Queue]) {
    let mut add = |name, help, value: fn(&Queue) -> f64| {
        let family = all.family(GAUGE, name, help);
        queues
            .iter()
            .for_each(|it| family.add(&[("tenant", &it.tenant), ("kind", &it.kind)], value(it)));
    };
    add("queue_depth", "Jobs that are queued or running.", |it| it.waiting as f64);
    add("queue_age_seconds", "How long a due job has waited at most.", |it| it.age_seconds.round());
    add("failed_jobs", "Jobs that the worker has given up on.", |it| it.failed as f64);
}

fn add_tenants(all: &mut Exposition, states: &[(TenantState, Effects)]) {
    let mut add = |name, help, value: fn(&TenantState) -> Option<f64>| {
        let family = all.family(GAUGE, name, help);
        for (state, value) in states.iter().filter_map(|(state, _)| Some((state, value(state)?))) {
            family.add(&[("tenant", &state.tenant)], value);
        }
    };
    add("stale_notes", "Team notes that their code has outdated.", |it| {
        Some(it.stale_notes as f64)
    });
    add("pending_vectors", "Texts that wait for vectors.", |it| Some(it.pending_vectors as f64));
    add("sync_age_seconds", "The longest time since a source's last sync.", |it| {
        it.synced_at.map(age)
    });
    let help =
        "How often team notes were told, heeded, fixed an error or were ignored, in 30 days.";
    let family = all.family(GAUGE, "effects", help);
    for (state, effects) in states {
        for (effect, count) in effects.named() {
            family.add(&[("tenant", &state.tenant), ("effect", effect)], count as f64);
        }
    }
}

fn add_projects(all: &mut Exposition, projects: &[(String, ProjectEffects)]) {
    let family = all.family(GAUGE, "project_effects", "The same counts for each project.");
    for (tenant, ProjectEffects { project, effects }) in projects {
        for (effect, count) in effects.named() {
            family
                .add(&[("tenant", tenant), ("project", project), ("effect", effect)], count as f64);
        }
    }
}

fn age(since: Timestamp) -> f64 {
    Timestamp::now().duration_since(since).as_secs() as f64
}
