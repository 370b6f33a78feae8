//! Brings up whichever components of a private store are missing, then leaves.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::stat::{Mode, umask};

use super::Local;
use super::components::{Component, POLL_INTERVAL};
use super::postgres::Postgres;
use crate::service::site::password_file;
use crate::service::site::read_secret;
use crate::store::admin::Admin;
use crate::store::admin::cluster::Cluster;
use crate::store::admin::extensions;
use crate::store::migrations;
use crate::unix;

pub(super) const PROGRESS: &str = "progress";
pub(super) const READY: &str = "ready";
/// How long PostgreSQL may take to start. After a crash it replays its log first.
const START_TIMEOUT: Duration = Duration::from_secs(300);

/// Cuts the ties to the client, whose pipes a resident process must not hold open.
pub fn detach() -> Result<()> {
    umask(Mode::from_bits_truncate(0o022));
    Ok(agent_memory_client::transport::keeper::process::detach()?)
}

pub async fn run(local: &Local) -> Result<()> {
    let _lock = local.claim(Component::Starter)?;
    start(local).await
}

async fn start(local: &Local) -> Result<()> {
    // The model service goes first, so that it loads or downloads while PostgreSQL gets ready.
    let mut models = local.launch(Component::Models)?;
    if !local.database_is_up() && start_database(local).await? {
        // What still runs from before the upgrade does not know the new schema.
        local.end(Component::Worker)?;
        local.end(Component::Models)?;
        models = local.launch(Component::Models)?;
    }
    for (component, mut child) in
        [(Component::Models, models), (Component::Worker, local.launch(Component::Worker)?)]
    {
        while child.is_some() && !local.answers(component) {
            local.check_alive(component, &mut child)?;
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
    Ok(())
}

/// Starts PostgreSQL and prepares its tables. Says whether it upgraded an older schema.
async fn start_database(local: &Local) -> Result<bool> {
    let (site, tenant) = (&local.site, Local::tenant());
    let progress = |step: &str| drop(write_state(local, PROGRESS, step));
    let mut server = None;
    let postgres = Postgres::of(local)?;
    if postgres.has_another_owner() {
        local.end(Component::Postgres)?;
    }
    if !local.answers(Component::Postgres) {
        postgres.prepare(progress)?;
        progress("starting PostgreSQL");
        server = local.launch(Component::Postgres)?;
    }
    let superuser = site.superuser_login()?;
    let began = Instant::now();
    let mut cluster = loop {
        local.check_alive(Component::Postgres, &mut server)?;
        match Cluster::connect(&superuser).await {
            Err(error) if Cluster::is_starting(&error) && began.elapsed() < START_TIMEOUT => {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            outcome => break outcome?,
        }
    };

    progress("preparing its tables");
    for extension in extensions::outdated(&superuser).await? {
        extension.update(&superuser).await?;
    }
    cluster.prepare(&read_secret(&site.layout.owner_password())?).await?;
    let mut admin = Admin::connect(&site.owner_login()?).await?;
    let found = admin.migrate(&site.model_config).await?;
    let password = read_secret(&password_file(&site.layout.stdio_passwords(), &tenant))?;
    admin.provide_tenant(&tenant, &password).await?;

    let pid =
        local.pid(Component::Postgres).context("PostgreSQL ended while it was being prepared")?;
    write_state(local, READY, &format!("{pid} {}", migrations::VERSION))?;
    Ok((1..migrations::VERSION).contains(&found))
}

fn write_state(local: &Local, name: &str, text: &str) -> Result<()> {
    unix::replace_file(&local.state().join(name), text.as_bytes(), 0o600, None)
}
