//! `uninstall`: undoes `setup`, and keeps what a later `setup` needs to find the notes again.

use std::path::Path;

use agent_memory_client::terminal::{self, Output};
use anyhow::Result;
use clap::Args;

use super::installer::Installer;
use super::members::sessions;
use super::setup::files::{LINK, PROGRAMS};
use super::setup::{access, units};
use super::team::{COPIED_PROGRAMS, DATA, Team};
use crate::site::{Layout, STDIO_ACCOUNT, TEAM_MODELS, password_file};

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
    pub(super) fn run(self, output: Output) -> Result<()> {
        let (team, mut installer) =
            (Team::installed()?, Installer::new(self.dry_run, Some(output)));
        if self.delete_data && !self.yes && !self.dry_run {
            terminal::confirm("This deletes every note, for good.")?;
        }
        units::withdraw(&mut installer, &team)?;
        if let Some(stack) = &team.stack {
            stack.withdraw(&mut installer)?;
        }
        let has_other_services = access::withdraw(&mut installer, &team)?;
        if installer.will("end the members' sessions") {
            sessions::end(None)?;
        }
        if !has_other_services {
            installer.membership(STDIO_ACCOUNT, "docker", false)?;
        }
        for name in
            [LINK].iter().chain(&PROGRAMS[..if has_other_services { 1 } else { PROGRAMS.len() }])
        {
            installer.remove(Path::new(COPIED_PROGRAMS).join(name))?;
        }
        if self.delete_data {
            delete_data(&mut installer, &team)?;
            return super::conclude(
                &installer,
                output,
                "The server and its data are gone. Accounts, groups and backups stay.",
            );
        }
        let tenants: String = team
            .roles
            .iter()
            .map(|role| format!(" --tenant {}={}", role.name, role.group))
            .collect();
        super::conclude(
            &installer,
            output,
            &format!("The notes stay. `agent-memory setup{tenants}` brings them back."),
        )
    }
}

fn delete_data(installer: &mut Installer, team: &Team) -> Result<()> {
    let (layout, data) = (Layout::team(), Path::new(DATA));
    if team.stack.is_none() {
        let database = team.site()?.database;
        installer.advice.push(format!("the notes are in a database of your own ({database}); to delete them, run `DROP SCHEMA memory CASCADE` there"));
    }
    for role in &team.roles {
        installer.remove(layout.key_file(&role.name))?;
        installer.remove(password_file(&layout.stdio_passwords(), &role.name))?;
    }
    let secrets = [layout.worker_passwords(), layout.operator_passwords(), layout.settings_file()];
    let stores = [data.join("postgres"), data.join("sockets"), TEAM_MODELS.into()];
    secrets.iter().chain(&stores).try_for_each(|path| installer.remove(path))
}
