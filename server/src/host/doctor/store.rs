//! The checks that every installation gets: keys, database, isolation, model, backlog, and notes
//! that are withdrawn, erased or exposed.

use std::time::Duration;

use agent_memory_api::ServerName;
use agent_memory_client::output::report::{Finding, Report};
use agent_memory_models::catalog::{DEFAULT, FIRST_DEFAULT, MODELS, MULTILINGUAL};
use agent_memory_models::protocol::ModelInfo;
use agent_memory_models::protocol::Role;
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::backups;
use crate::domain::text::language;
use crate::doors::keys::{self, Entry, KeyRing};
use crate::host::installation::Installation;
use crate::host::purge;
use crate::host::setup::extensions::HOW_TO_UPDATE;
use crate::service::curation::retract::{self, Leftover};
use crate::service::embedding;
use crate::service::site;
use crate::store::admin::{Admin, extensions};

const NOTICE_OF_EXPIRY: SignedDuration = SignedDuration::from_hours(14 * 24);
const BACKLOG_POLLS: u32 = 40;

pub async fn check(installation: &Installation, report: &mut Report) {
    report.add(
        "keys",
        Ok(role_keys(installation).into_iter().chain(expiring_keys(installation)).collect()),
    );
    let admin = installation.admin().await;
    report.add("database extensions", Ok(outdated_extensions(installation).await));
    let admin = match admin {
        Ok(admin) => admin,
        Err(error) => {
            let fix = match installation.team().map(|team| &team.stack) {
                Some(None) => "start PostgreSQL, then run `agent-memory setup`".into(),
                Some(Some(_)) => restart(installation, "database"),
                None => restart(installation, "postgres"),
            };
            return report.add("database", Ok(vec![Finding::fault(format!("{error:#}"), fix)]));
        }
    };
    report.add("database", Ok(logins(installation, &admin).await));
    report.add("row-level security", isolation(&admin).await);
    report.add("vector indexes", vector_indexes(&admin).await);
    report.add("model", model(installation, &admin).await);
    report.add("chat model", chat(installation).await);
    report.add("backlog", backlog(installation, &admin).await);
    report.add("withdrawn notes", withdrawn_notes(installation, &admin).await);
    report.add("erased notes", erased_notes(&admin).await);
    report.add("private notes", exposed_notes(&admin).await);
    report.add("restore", backups::missing_since_a_restore(installation));
    report.add("last backup", backups::last_backup(installation, &admin).await);
    if installation.team().is_some() {
        report.add("backup encryption", backups::encryption(installation));
    }
    report.add("backup verification", backups::last_trial(installation, &admin).await);
}

fn role_keys(installation: &Installation) -> Vec<Finding> {
    let layout = &installation.site.layout;
    let check = |role| {
        let verify = |server| {
            let key_file = layout.key_file(server, &role);
            keys::verify(&key_file, &layout.key_ring(), &site::service(server), &role)
        };
        let error = ServerName::ALL.into_iter().try_for_each(verify).err()?;
        Some(Finding::fault(
            format!("{error:#}"),
            format!("run `agent-memory key rotate --role {role}`"),
        ))
    };
    installation.tenants().into_iter().filter_map(check).collect()
}

/// The check of the roles' keys names a ring that cannot be read.
fn expiring_keys(installation: &Installation) -> Vec<Finding> {
    let ring = KeyRing::load(&installation.site.layout.key_ring()).unwrap_or_default();
    let warn = |key: &Entry| {
        let end = key
            .expires_at
            .filter(|end| Timestamp::now().duration_until(*end) < NOTICE_OF_EXPIRY)?;
        let (id, user, role) = (key.id(), key.http_user()?, &key.role);
        let (verb, limit) = (
            if key.has_expired() { "expired" } else { "expires" },
            if key.read_only { " --read-only" } else { "" },
        );
        Some(Finding::warning(
            format!("the key {id} of {user} {verb} at {end}"),
            format!(
                "run `agent-memory key new --role {role} --user {user}{limit} --expires WHEN`, and \
                 then `agent-memory key revoke --id {id}`"
            ),
        ))
    };
    ring.keys.iter().filter_map(warn).collect()
}

async fn logins(installation: &Installation, admin: &Admin) -> Vec<Finding> {
    let (site, mut findings) = (&installation.site, Vec::new());
    for tenant in installation.tenants() {
        if let Err(error) = Installation::check_logins(site, admin, &tenant).await {
            findings.push(Finding::fault(
                format!("the tenant {tenant} cannot log in: {error:#}"),
                "run `agent-memory setup`",
            ));
        }
    }
    if installation.team().is_some()
        && let Err(error) = Installation::check_metrics_login(site).await
    {
        let cause = format!("the metrics' listener cannot log in: {error:#}");
        findings.push(Finding::fault(cause, "run `agent-memory setup`"));
    }
    if site.database.is_unprotected() {
        let cause = "the database is on another host, and the link to it has no TLS";
        findings.push(Finding::warning(
            cause,
            "run `agent-memory setup --database-url URL`, without sslmode=disable",
        ));
    }
    if !site.database.demands_passwords().await {
        let cause = "PostgreSQL lets agent-memory's roles in without a password";
        findings.push(Finding::fault(cause, "run `agent-memory setup --database-url URL`"));
    }
    findings
}

/// The next check names a database that does not answer.
async fn outdated_extensions(installation: &Installation) -> Vec<Finding> {
    let fix = match installation.team().map(|team| &team.stack) {
        Some(Some(_)) => "run `agent-memory setup`",
        Some(None) => HOW_TO_UPDATE,
        None => "run `agent-memory --local stop`; the next start updates it",
    };
    let outdated = async { extensions::outdated(&installation.site.owner_login()?).await };
    let finding = |extension| {
        Finding::warning(format!("a package upgrade calls for an update of {extension}"), fix)
    };
    outdated.await.unwrap_or_default().into_iter().map(finding).collect()
}

async fn vector_indexes(admin: &Admin) -> Result<Vec<Finding>> {
    let finding = |name| {
        Finding::warning(
            format!("the vector index {name} does not find its own vectors, and may be damaged"),
            "run `agent-memory prune`, which builds it again",
        )
    };
    Ok(admin.damaged_vector_indexes().await?.into_iter().map(finding).collect())
}

async fn isolation(admin: &Admin) -> Result<Vec<Finding>> {
    let finding =
        |(cause, statement)| Finding::fault(cause, format!("in the database, run `{statement}`"));
    Ok(admin.breaches().await?.into_iter().map(finding).collect())
}

async fn model(installation: &Installation, admin: &Admin) -> Result<Vec<Finding>> {
    Ok(Vec::from_iter(
        match installation.site.models().examine().await.map_err(embedding::NoVectors::from) {
            Err(error) if error.is_starting() => Some(Finding::warning(error.to_string(), "wait")),
            Err(error) => Some(Finding::fault(error.to_string(), restart(installation, "models"))),
            Ok(running) => {
                let mismatch = embedding::check_model(&running, &admin.pinned_model().await?).err();
                let fix = "run `agent-memory reembed`";
                let fault = mismatch.map(|error| Finding::fault(error.to_string(), fix));
                let sample = admin.sample_notes().await?;
                fault
                    .or_else(|| other_language(&running, &sample))
                    .or_else(|| better_model(&running))
            }
        },
    ))
}

/// For a model that reads only English, if a fifth of the notes are in another language.
fn other_language(running: &ModelInfo, sample: &[String]) -> Option<Finding> {
    let model = MODELS.iter().find(|model| model.info().identity == running.identity)?;
    let foreign = sample.iter().filter(|text| language::is_foreign(text)).count();
    if !model.calibration.is_english_only || foreign == 0 || 5 * foreign < sample.len() {
        return None;
    }
    let (name, percent) = (model.name, 100 * foreign / sample.len());
    Some(Finding::warning(
        format!(
            "{percent}% of the notes are not in English, and {name} finds those only by their words"
        ),
        format!("run `agent-memory reembed --model {}`", MULTILINGUAL.name),
    ))
}

/// What a store that still has the first default would gain. `docs/benchmarks.md` has the figures.
fn better_model(running: &ModelInfo) -> Option<Finding> {
    let (old, new) = (FIRST_DEFAULT.name, DEFAULT.name);
    (running.identity == FIRST_DEFAULT.info().identity).then(|| {
        Finding::unset(
            format!(
                "{old} works, but {new} ranks notes on software better, lets the prompt hook find \
                 more of them, and makes vectors in half the time"
            ),
            format!(
                "none is needed; to gain that, run `agent-memory reembed --model {new}`. Search \
                 keeps working meanwhile"
            ),
        )
    })
}

async fn chat(installation: &Installation) -> Result<Vec<Finding>> {
    let models = installation.site.models();
    // The check before this one names a service that is down. Then the settings have to tell.
    let (embedding, chat) = match models.providers().await {
        Ok((embedding, [_, chat])) => (embedding, chat),
        Err(_) => (None, installation.site.model_config.describe(Role::Chat)),
    };
    if let Some(error) = chat.error {
        let fix = "start its server, or correct [chat] in agent-memory.toml and restart the model \
                   service";
        return Ok(vec![Finding::fault(error, fix)]);
    }
    if chat.model.is_none() {
        return Ok(vec![Finding::unset(
            "none is set, so summaries are extractive and the reconciler compares words",
            "none is needed; to use one, add [chat] to agent-memory.toml",
        )]);
    }
    let is_evicted = embedding.is_some() && models.chat_evicts_embedding().await?;
    Ok(Vec::from_iter(is_evicted.then(|| {
        Finding::warning(
            "the chat and embedding models cannot both stay loaded, so searches wait for a reload",
            "use a smaller chat model or the built-in embeddings, raise OLLAMA_MAX_LOADED_MODELS, \
             or turn off LM Studio's auto-evict",
        )
    })))
}

/// A backlog is a fault only when it stands still.
async fn backlog(installation: &Installation, admin: &Admin) -> Result<Vec<Finding>> {
    let mut length = admin.backlog_length().await?;
    for _ in 0..BACKLOG_POLLS {
        let before = std::mem::replace(&mut length, admin.backlog_length().await?);
        if length == 0 || length < before {
            return Ok(Vec::new());
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    Ok(vec![Finding::fault(
        format!("{length} note(s) or section(s) wait for vectors, and none is being made"),
        restart(installation, "worker"),
    )])
}

/// Names the branches that still have a promoted note which is erased, private or forgotten.
async fn withdrawn_notes(installation: &Installation, admin: &Admin) -> Result<Vec<Finding>> {
    let finding = |Leftover { cause, fix, is_fault }| match is_fault {
        true => Finding::fault(cause, fix),
        false => Finding::warning(cause, fix),
    };
    let mut findings = Vec::new();
    for call in installation.calls_even_in_closed(admin, "doctor").await? {
        findings.extend(retract::leftovers(&call).await?.into_iter().map(finding));
    }
    Ok(findings)
}

async fn erased_notes(admin: &Admin) -> Result<Vec<Finding>> {
    let finding = Finding::fault(purge::NOT_VACUUMED, purge::VACUUM_AGAIN);
    Ok(Vec::from_iter(admin.needs_vacuum().await?.then_some(finding)))
}

/// Counts the corrections of private notes that the team can read. Only their authors can settle them.
async fn exposed_notes(admin: &Admin) -> Result<Vec<Finding>> {
    let finding = |(tenant, author, count)| {
        Finding::warning(
            format!("{count} team note(s) of {author} in {tenant} supersede a private one"),
            format!("ask {author} to run `agent-memory review --kind exposed`"),
        )
    };
    Ok(admin.count_exposed().await?.into_iter().map(finding).collect())
}

/// The fix for a component that is down.
fn restart(installation: &Installation, component: &str) -> String {
    match installation.team().map(|team| &team.stack) {
        Some(Some(stack)) => {
            let engine = stack.name();
            format!("run `agent-memory setup`, and see `{engine} logs agent-memory-{component}`")
        }
        Some(None) => {
            format!("run `agent-memory setup`, and see `journalctl -u agent-memory-{component}`")
        }
        None => format!(
            "see {}/state/{component}.log, then run `agent-memory --local stop`",
            installation.site.layout.root.display()
        ),
    }
}
