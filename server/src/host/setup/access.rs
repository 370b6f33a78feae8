//! What lets a member in: the allow-list, the sudo rules and the sshd snippet. Each is checked by
//! its own program before it counts, so that a mistake cannot lock the operator out.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use agent_memory_api::ServerName;
use agent_memory_client::output::terminal::Output;
use agent_memory_client::user_files::{read_if_present, section};
use anyhow::{Context, Result};
use mcp_platform::services::{self, AllowList, Container, ReadOnly, Service};
use toml_edit::DocumentMut;

use super::units;
use crate::host::installer::{Installer, PUBLIC_FILE, Rights};
use crate::host::paths::{COPIED_PROGRAMS, SUDO_RULES};
use crate::host::roster::{Member, key_lines};
use crate::host::stack::{READER_CONTAINER, STDIO_CONTAINER};
use crate::host::team::Team;
use crate::service::site::{self, Layout, READER_ACCOUNT, STDIO_ACCOUNT};
use crate::unix;

const SSHD_SNIPPET: &str = "/etc/ssh/sshd_config.d/agent-memory.conf";

pub fn provide(installer: &mut Installer, team: &Team) -> Result<()> {
    set_entries(installer, Some(team))?;
    provide_sudo_rules(installer, &team.programs)?;
    for member in Member::all(team)? {
        let mended = key_lines::point_at(installer, &member, &team.programs.join("mcp-dispatcher"));
        installer.advice.extend(mended.err().map(|error| format!("{error:#}")));
    }
    provide_sshd_snippet(installer, team)
}

/// Takes both servers out of the allow-list. Says whether other services still stand behind the dispatcher.
pub fn withdraw(installer: &mut Installer, team: &Team) -> Result<bool> {
    let has_others = !set_entries(installer, None)?.services.is_empty();
    if has_others {
        provide_sudo_rules(installer, &team.programs)?;
    } else {
        installer.remove(SUDO_RULES)?;
    }
    installer.remove(SSHD_SNIPPET)?;
    Ok(has_others)
}

fn service(team: &Team, server: ServerName) -> Result<Service> {
    let programs = if team.stack.is_some() { Path::new(COPIED_PROGRAMS) } else { &team.programs };
    let name = STDIO_CONTAINER.parse()?;
    let stdio = vec![programs.join("agent-memory").display().to_string(), "stdio".into()];
    Ok(Service {
        account: STDIO_ACCOUNT.parse()?,
        key_dir: Layout::team().key_dir(),
        command: [stdio, server.options()].concat(),
        roles: team.roles.clone(),
        container: team.stack.as_ref().map(|stack| Container {
            engine: stack.engine.clone(),
            name,
            key_dir: "/run/secrets".into(),
            socket: stack.socket().map(Into::into),
            launcher: None,
        }),
        read_only: Some(ReadOnly {
            account: READER_ACCOUNT.parse()?,
            container: team.stack.as_ref().map(|_| READER_CONTAINER.parse()).transpose()?,
        }),
    })
}

/// Replaces our entries in the allow-list, and leaves other services and comments as they are.
fn set_entries(installer: &mut Installer, team: Option<&Team>) -> Result<AllowList> {
    let mut text = read_if_present(Path::new(services::FILE))?;
    for server in ServerName::ALL {
        let entry = team.map(|team| service(team, server)).transpose()?;
        if AllowList::parse(&text)?.services.get(&site::service(server)) != entry.as_ref() {
            let mut document: DocumentMut = text.parse()?;
            let (listed, name) = (section(&mut document, "services")?, server.as_str());
            match entry {
                Some(entry) => {
                    listed.insert(name, toml_edit::ser::to_document(&entry)?.into_item())
                }
                None => listed.remove(name),
            };
            text = document.to_string();
        }
    }
    let allowed = AllowList::parse(&text)?;
    installer.file(services::FILE, text, PUBLIC_FILE)?;
    Ok(allowed)
}

/// The rules differ between sudo and sudo-rs, so a unit runs this whenever sudo is replaced.
pub fn write_sudo_rules(output: Output) -> Result<()> {
    let mut installer = Installer::new(false, Some(output));
    provide_sudo_rules(&mut installer, &Team::installed()?.programs)?;
    installer.conclude(output, "The rules fit this host's sudo.")
}

fn provide_sudo_rules(installer: &mut Installer, programs: &Path) -> Result<()> {
    let rules = unix::run(Command::new(programs.join("mcp-wrapper")).arg("sudoers"));
    let is_list_pending = installer.changes.iter().any(|change| change.contains(services::FILE));
    if installer.dry_run && (rules.is_err() || is_list_pending) {
        installer.will(format!("write {SUDO_RULES}"));
        return Ok(());
    }
    let (rules, mut draft) = (rules?, tempfile::NamedTempFile::new()?);
    draft.write_all(rules.as_bytes())?;
    unix::run(Command::new("visudo").arg("-cf").arg(draft.path()))
        .context("sudo refuses the new rules")?;
    installer.file(SUDO_RULES, rules, Rights("root", "root", 0o440)).map(drop)
}

fn provide_sshd_snippet(installer: &mut Installer, team: &Team) -> Result<()> {
    let groups: Vec<_> = team.roles.iter().map(|role| role.group.as_str()).collect();
    let snippet =
        include_str!("../../../../packaging/sshd.conf").replace("GROUPS", &groups.join(","));
    let (path, before) = (Path::new(SSHD_SNIPPET), fs::read(SSHD_SNIPPET).ok());
    if before.as_deref() == Some(snippet.as_bytes()) {
        return installer.rights(path, PUBLIC_FILE);
    }
    let check = || unix::run(Command::new("sshd").arg("-t"));
    if let Err(error) = path.with_file_name("").read_dir().map_err(Into::into).and_then(|_| check())
    {
        installer.advice.push(format!(
            "sshd got no keepalive settings ({error:#}); start or mend it, then run setup again"
        ));
        return Ok(());
    }
    installer.file(path, snippet, PUBLIC_FILE)?;
    if installer.dry_run {
        return Ok(());
    }
    if let Err(error) = check() {
        match before {
            Some(text) => unix::replace_file(path, &text, 0o644, None)?,
            None => fs::remove_file(path)?,
        }
        return Err(error.context("sshd refuses the keepalive settings, so they were taken back"));
    }
    if !reload_sshd() {
        installer
            .advice
            .push("reload sshd, so that it clears the sessions of sleeping laptops".into());
    }
    Ok(())
}

/// Says whether that worked.
pub fn reload_sshd() -> bool {
    let reload = |unit| unix::run(Command::new("systemctl").args(["try-reload-or-restart", unit]));
    units::has_systemd() && reload("ssh.service").or_else(|_| reload("sshd.service")).is_ok()
}
