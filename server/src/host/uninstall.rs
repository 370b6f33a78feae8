//! `uninstall`: undoes `setup`, and keeps what a later `setup` needs to find the notes again.

use std::path::Path;

use agent_memory_client::output::terminal::{self, Output};
use anyhow::{Result, ensure};
use clap::Args;

use super::installer::Installer;
use super::members::sessions;
use super::paths::{BACKUP_STATUS, COPIED_PROGRAMS, DATA, LINKS, PROGRAMS};
use super::setup::{access, containers, images, roles, units};
use super::stack;
use super::team::{Team, is_team_server};
use crate::service::site::{Layout, STDIO_ACCOUNT, Site, TEAM_MODELS};

#[derive(Args)]
pub struct Uninstall {
    /// Delete the container's database, the keys, the passwords and the model too. Backups stay
    #[arg(long)]
    delete_data: bool,
    /// Do not ask first
    #[arg(long, short, requires = "delete_data")]
    yes: bool,
    /// List the changes, and make none
    #[arg(long)]
    dry_run: bool,
}

impl Uninstall {
    pub fn run(self, output: Output) -> Result<()> {
        let mut installer = Installer::new(self.dry_run, Some(output));
        ensure!(Layout::team().settings_file().exists(), "agent-memory is not set up on this host");
        if self.delete_data && !self.yes && !self.dry_run {
            terminal::confirm("This deletes every note, for good.")?;
        }
        let mut outcome = String::new();
        if is_team_server() {
            let team = Team::installed()?;
            withdraw(&mut installer, &team)?;
            let tenants: String = team
                .roles
                .iter()
                .map(|role| format!(" --tenant {}={}", role.name, role.group))
                .collect();
            outcome = format!("The notes stay. `agent-memory setup{tenants}` brings them back.");
        }
        if self.delete_data {
            delete_data(&mut installer)?;
            outcome = "The server is gone. Accounts, groups and backups stay.".into();
        }
        installer.conclude(output, &outcome)
    }
}

fn withdraw(installer: &mut Installer, team: &Team) -> Result<()> {
    units::withdraw(installer, team)?;
    if let Some(stack) = &team.stack {
        containers::withdraw(stack, installer)?;
        units::withdraw_podman_socket(installer, stack)?;
    }
    let has_other_services = access::withdraw(installer, team)?;
    if installer.will("end the members' sessions") {
        sessions::end(sessions::Served::Anyone)?;
    }
    if !has_other_services {
        installer.membership(STDIO_ACCOUNT, "docker", false)?;
    }
    let programs = if has_other_services { &PROGRAMS[..1] } else { &PROGRAMS };
    programs
        .iter()
        .chain(&LINKS)
        .try_for_each(|name| installer.remove(Path::new(COPIED_PROGRAMS).join(name)))
}

fn delete_data(installer: &mut Installer) -> Result<()> {
    let (layout, data, database) =
        (Layout::team(), Path::new(DATA), Site::team()?.database.to_string());
    if database != stack::database_address().to_string() {
        installer.advice.push(format!(
            "the notes are in a database of your own ({database}); to delete them, run `DROP \
             SCHEMA memory CASCADE` there"
        ));
    }
    roles::withdraw(installer, |_| true)?;
    let stores = [
        data.join("postgres"),
        data.join("sockets"),
        data.join("proxy"),
        data.join("digest"),
        BACKUP_STATUS.into(),
        images::STAMP.into(),
        TEAM_MODELS.into(),
    ];
    let secrets = [
        layout.worker_passwords(),
        layout.http_passwords(),
        layout.metrics_secrets(),
        layout.provider_keys(),
        layout.operator_passwords(),
        layout.settings_file(),
    ];
    stores.iter().chain(&secrets).try_for_each(|path| installer.remove(path))
}
