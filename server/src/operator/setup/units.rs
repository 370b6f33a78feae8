//! The systemd units, and starting what they describe.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::operator::installer::{Installer, PUBLIC_FILE};
use crate::operator::team::Team;
use crate::unix;

const FOLDER: &str = "/etc/systemd/system";
const PACKAGED: &str = "/usr/lib/systemd/system";

macro_rules! units {
    ($($name:literal),+) => {
        [$((
            concat!("agent-memory-", $name),
            include_str!(concat!("../../../../systemd/agent-memory-", $name)),
        )),+]
    };
}

type Unit = (&'static str, &'static str);

const ON_THE_HOST: [Unit; 2] = units!["models.service", "worker.service"];
const IN_CONTAINERS: [Unit; 1] = units!["stack.service"];
const TIMERS: [Unit; 2] = units!["backup.timer", "retention.timer"];
const TIMED: [Unit; 2] = units!["backup.service", "retention.service"];

pub fn has_systemd() -> bool {
    Path::new("/run/systemd/system").exists()
}

pub fn provide(installer: &mut Installer, team: &Team) -> Result<()> {
    let mut is_new = false;
    for (name, text) in services(team).iter().chain(&TIMERS).chain(&TIMED) {
        if Path::new(FOLDER).exists() && !Path::new(PACKAGED).join(name).exists() {
            is_new |= installer.file(Path::new(FOLDER).join(name), text, PUBLIC_FILE)?;
        }
    }
    if !has_systemd() {
        if team.stack.is_none() {
            installer.advice.push(
                "systemd is not running: start `agent-memory models` and `agent-memory worker` as \
                 root, and keep them running"
                    .into(),
            );
        }
        installer.advice.push(
            "systemd is not running: run `agent-memory backup` and `agent-memory prune` daily, as \
             root"
                .into(),
        );
        return Ok(());
    }
    if is_new {
        installer.run("reload systemd", &mut systemctl(["daemon-reload"]))?;
    }
    if team.stack.is_none() && (!installer.changes.is_empty() || runs_replaced_program()) {
        restart(installer, team)?;
    }
    for (name, _) in services(team).iter().chain(&TIMERS) {
        if ["is-enabled", "is-active"]
            .iter()
            .any(|test| unix::run(&mut systemctl([test, name])).is_err())
        {
            installer.run(
                format!("enable and start {name}"),
                &mut systemctl(["enable", "--now", name]),
            )?;
        }
    }
    Ok(())
}

/// Has the model service and the worker read their settings again.
pub fn restart(installer: &mut Installer, team: &Team) -> Result<()> {
    if let Some(stack) = &team.stack {
        return installer.run(
            "restart the model service and the worker",
            stack.compose()?.args(["restart", "models", "worker"]),
        );
    }
    if !has_systemd() {
        installer.advice.push(
            "systemd is not running: restart `agent-memory models` and `agent-memory worker`"
                .into(),
        );
        return Ok(());
    }
    for (name, _) in ON_THE_HOST {
        if unix::run(&mut systemctl(["is-active", name])).is_ok() {
            installer.run(format!("restart {name}"), &mut systemctl(["restart", name]))?;
        }
    }
    Ok(())
}

pub fn withdraw(installer: &mut Installer, team: &Team) -> Result<()> {
    if has_systemd() {
        for (name, _) in TIMERS.iter().chain(services(team)) {
            if unix::run(&mut systemctl(["is-enabled", name])).is_ok() {
                installer.run(
                    format!("stop and disable {name}"),
                    &mut systemctl(["disable", "--now", name]),
                )?;
            }
        }
    } else if team.stack.is_none() {
        installer.advice.push(
            "systemd is not running: end `agent-memory models` and `agent-memory worker`".into(),
        );
    }
    let mut units = services(team).iter().chain(&TIMERS).chain(&TIMED);
    units.try_for_each(|(name, _)| installer.remove(Path::new(FOLDER).join(name)))
}

fn services(team: &Team) -> &'static [Unit] {
    if team.stack.is_some() { &IN_CONTAINERS } else { &ON_THE_HOST }
}

/// After a package upgrade, the services still run the file that was replaced.
fn runs_replaced_program() -> bool {
    ON_THE_HOST.iter().any(|(name, _)| {
        let pid = unix::run(&mut systemctl(["show", "--value", "--property=MainPID", name]))
            .unwrap_or_default();
        let program = Path::new("/proc").join(pid.trim()).join("exe").read_link();
        program.is_ok_and(|program| !program.exists())
    })
}

fn systemctl<const N: usize>(arguments: [&str; N]) -> Command {
    let mut command = Command::new("systemctl");
    command.args(arguments);
    command
}
