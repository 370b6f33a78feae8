//! The systemd units, and starting what they describe.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use crate::host::installer::{Installer, PUBLIC_FILE, PUBLIC_FOLDER};
use crate::host::stack::Stack;
use crate::host::team::Team;
use crate::service::site::Layout;
use crate::unix;

const FOLDER: &str = "/etc/systemd/system";
const PACKAGED: &str = "/usr/lib/systemd/system";
const NETWORK_FOLDER: &str = "/etc/systemd/system/agent-memory-models.service.d";
const NETWORK: &str = include_str!("../../../../packaging/models-network.conf");

macro_rules! units {
    ($($name:literal),+) => {
        [$((
            concat!("agent-memory-", $name),
            include_str!(concat!("../../../../systemd/agent-memory-", $name)),
        )),+]
    };
}

type Unit = (&'static str, &'static str);

const ON_THE_HOST: [Unit; 3] = units!["models.service", "worker.service", "http.service"];
const HTTP: &str = "agent-memory-http.service";
const PORT: &str = "agent-memory-port.service";
const METRICS: &str = "agent-memory-metrics.service";
/// These run on the host, with containers or without.
const ALWAYS_ON_THE_HOST: [Unit; 2] = units!["port.service", "metrics.service"];
const IN_CONTAINERS: [Unit; 1] = units!["stack.service"];
const FOR_PODMAN: [Unit; 2] = units!["podman.socket", "podman.service"];
/// The units that start a service, at a time or when a file changes.
const TRIGGERS: [Unit; 8] = units![
    "sudo.path",
    "backup.timer",
    "verify.timer",
    "retention.timer",
    "docs.timer",
    "reconcile.timer",
    "digest.timer",
    "review.timer"
];
const TRIGGERED: [Unit; 8] = units![
    "sudo.service",
    "backup.service",
    "verify.service",
    "retention.service",
    "docs.service",
    "reconcile.service",
    "digest.service",
    "review.service"
];

pub fn has_systemd() -> bool {
    Path::new("/run/systemd/system").exists()
}

pub fn provide(installer: &mut Installer, team: &Team) -> Result<()> {
    if let Some(stack) = &team.stack {
        provide_podman_socket(installer, stack)?;
    }
    let mut is_new = write(installer, services(team).chain(&TRIGGERS).chain(&TRIGGERED))?;
    let needs_network = team.site()?.model_config.needs_network()?;
    is_new |= provide_network(installer, needs_network && team.stack.is_none())?;
    if !has_systemd() {
        if team.stack.is_none() && team.http()?.enabled {
            installer
                .advice
                .push("systemd is not running: start, or restart, `agent-memory http`".into());
        }
        if team.stack.is_none() {
            installer.advice.push(
                "systemd is not running: start `agent-memory models` and `agent-memory worker` as \
                 root, and keep them running"
                    .into(),
            );
        }
        installer.advice.push(
            "systemd is not running: as root, run `agent-memory docs sync` and `review work` \
             often, and `backup`, `prune` and `reconcile --nightly` daily, and `backup --verify` weekly"
                .into(),
        );
        return Ok(());
    }
    if is_new {
        installer.run("reload systemd", &mut systemctl(["daemon-reload"]))?;
    }
    let has_changed = !installer.changes.is_empty();
    if team.stack.is_none()
        && (has_changed || ON_THE_HOST.iter().any(|(name, _)| is_out_of_date(name)))
    {
        restart(installer, team)?;
    }
    if team.settings.metrics_listen.is_some() && is_out_of_date(METRICS) {
        installer.run(format!("restart {METRICS}"), &mut systemctl(["restart", METRICS]))?;
    }
    let mut wanted = Vec::new();
    for (name, _) in services(team).chain(&TRIGGERS) {
        let is_wanted = match *name {
            HTTP => team.http()?.enabled,
            // Clients go on sending their tokens to a door that has been turned off.
            PORT => team.settings.http.is_some(),
            METRICS => team.settings.metrics_listen.is_some(),
            _ => true,
        };
        if is_wanted { wanted.push(*name) } else { disable(installer, name)? }
    }
    enable(installer, wanted)
}

/// Compose needs it before the containers can start.
pub fn provide_podman_socket(installer: &mut Installer, stack: &Stack) -> Result<()> {
    if stack.socket().is_none() {
        return Ok(());
    }
    ensure!(has_systemd(), "Podman needs systemd here; use Docker, or give --database-url");
    if write(installer, FOR_PODMAN.iter())? {
        installer.run("reload systemd", &mut systemctl(["daemon-reload"]))?;
    }
    enable(installer, vec![FOR_PODMAN[0].0])
}

/// Writes the units that the package has not brought. Says whether any is new.
fn write<'a>(installer: &mut Installer, units: impl Iterator<Item = &'a Unit>) -> Result<bool> {
    let mut is_new = false;
    for (name, text) in units {
        if Path::new(FOLDER).exists() && !Path::new(PACKAGED).join(name).exists() {
            is_new |= installer.file(Path::new(FOLDER).join(name), text, PUBLIC_FILE)?;
        }
    }
    Ok(is_new)
}

/// Enables the units with one command, since systemd reloads every unit after each.
fn enable(installer: &mut Installer, mut names: Vec<&str>) -> Result<()> {
    let passes = |test: &str, name: &str| unix::run(&mut systemctl([test, name])).is_ok();
    names.retain(|name| !passes("is-enabled", name) || !passes("is-active", name));
    if names.is_empty() {
        return Ok(());
    }
    let change = format!("enable and start {}", names.join(", "));
    installer.run(change, systemctl(["enable", "--now"]).args(names))
}

/// Gives the model service a network only while it has a provider. Says whether that changed.
fn provide_network(installer: &mut Installer, is_wanted: bool) -> Result<bool> {
    let file = Path::new(NETWORK_FOLDER).join("network.conf");
    if is_wanted && Path::new(FOLDER).exists() {
        installer.folder(NETWORK_FOLDER, PUBLIC_FOLDER)?;
        return installer.file(file, NETWORK, PUBLIC_FILE);
    }
    let was_there = file.exists();
    installer.remove(file).map(|()| was_there)
}

/// Has the resident services read their settings again.
pub fn restart(installer: &mut Installer, team: &Team) -> Result<()> {
    if let Some(stack) = &team.stack {
        return installer.run(
            "restart the model service and the worker",
            stack.compose().args(["restart", "models", "worker"]),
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
        TRIGGERS.iter().chain(services(team)).try_for_each(|(name, _)| disable(installer, name))?;
    } else if team.stack.is_none() {
        installer.advice.push(
            "systemd is not running: end `agent-memory models` and `agent-memory worker`".into(),
        );
    }
    provide_network(installer, false)?;
    let mut units = services(team).chain(&TRIGGERS).chain(&TRIGGERED);
    units.try_for_each(|(name, _)| installer.remove(Path::new(FOLDER).join(name)))
}

/// Comes last, since the containers are removed through it.
pub fn withdraw_podman_socket(installer: &mut Installer, stack: &Stack) -> Result<()> {
    for (name, _) in FOR_PODMAN.iter().filter(|_| stack.socket().is_some()) {
        if unix::run(&mut systemctl(["is-active", name])).is_ok() {
            disable(installer, name)?;
        }
        installer.remove(Path::new(FOLDER).join(name))?;
    }
    Ok(())
}

fn disable(installer: &mut Installer, name: &str) -> Result<()> {
    if ["is-enabled", "is-active"]
        .iter()
        .all(|test| unix::run(&mut systemctl([test, name])).is_err())
    {
        return Ok(());
    }
    installer.run(format!("stop and disable {name}"), &mut systemctl(["disable", "--now", name]))
}

fn services(team: &Team) -> impl Iterator<Item = &'static Unit> {
    let own: &[Unit] = if team.stack.is_some() { &IN_CONTAINERS } else { &ON_THE_HOST };
    ALWAYS_ON_THE_HOST.iter().chain(own)
}

/// Whether a service still runs a program, or with settings, that have since been replaced.
fn is_out_of_date(name: &str) -> bool {
    let changed = Layout::team().settings_file().metadata().and_then(|file| file.modified());
    let changed = changed.ok().and_then(|time| Timestamp::try_from(time).ok());
    let show = |property| {
        let show = ["show", "--value", "--timestamp=us+utc", "--property", property, name];
        unix::run(&mut systemctl(show)).unwrap_or_default()
    };
    let program = Path::new("/proc").join(show("MainPID").trim()).join("exe").read_link();
    let started = show("ExecMainStartTimestamp").replace("UTC", "+0000");
    let started = Timestamp::strptime("%a %F %T%.f %z", started.trim());
    program.is_ok_and(|program| !program.exists() || started.is_ok_and(|at| Some(at) < changed))
}

fn systemctl<const N: usize>(arguments: [&str; N]) -> Command {
    let mut command = Command::new("systemctl");
    command.args(arguments);
    command
}
