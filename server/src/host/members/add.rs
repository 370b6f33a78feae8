//! `member add`.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use mcp_platform::services::Role;
use nix::unistd::User;

use super::remove::end_sessions;
use crate::domain::caller::Permission;
use crate::host::installer::{Installer, PUBLIC_FOLDER};
use crate::host::key_ring::LockedRing;
use crate::host::paths::MEMBER_HOMES;
use crate::host::roster::{Member, key_lines, public_key, sshd};
use crate::host::team::Team;
use crate::service::site::{Layout, STDIO_ACCOUNT};
use crate::unix;

pub fn run(
    installer: &mut Installer,
    team: &Team,
    name: &str,
    role: &Role,
    key: Option<&str>,
    permission: Option<Permission>,
) -> Result<()> {
    ensure!(
        name != STDIO_ACCOUNT && !name.starts_with("mcp-"),
        "{name} is a name of the server's own accounts"
    );
    let keys = key.map(public_key::read_all).transpose()?.unwrap_or_default();
    if User::from_name(name)?.is_none() {
        ensure!(
            !keys.is_empty(),
            "there is no user {name}; give their public key with --key to create an MCP-only \
             account"
        );
        let home = Path::new(MEMBER_HOMES).join(name);
        installer.folder(MEMBER_HOMES, PUBLIC_FOLDER)?;
        // An earlier account of this name may have left its keys.
        installer.remove(&home)?;
        installer.folder(&home, PUBLIC_FOLDER)?;
        // bash would read start-up files. A password of `*` matches nothing, and `!` would lock
        // keys out too.
        let mut useradd = Command::new("useradd");
        useradd.args(["--shell", "/bin/sh", "--password", "*", "--no-create-home", "--home-dir"]);
        installer
            .run(format!("create the MCP-only account {name}"), useradd.arg(home).arg(name))?;
    }
    let member = Member::of(unix::user(name)?, team);
    // The limit is in place before the way in is. A new member does not inherit an earlier one's.
    let permission = permission.or(member.roles.is_empty().then_some(Permission::ReadWrite));
    permission.map(|permission| set_permission(installer, name, permission)).transpose()?;
    key_lines::add(installer, &member, &keys, &team.programs.join("mcp-dispatcher"))?;
    installer.membership(name, role.group.as_str(), true)?;

    installer.advice.extend(match key_lines::count(&member) {
        0 => Some(format!(
            "{name} has no MCP key, and can only run mcp-agent-memory on this host; give --key"
        )),
        count if count > keys.len().max(1) => Some(format!(
            "{name} has {count} keys; if one is lost, `member remove {name} --key FINGERPRINT` takes it away"
        )),
        _ => None,
    });
    let is_new = |held: &String| keys.iter().any(|key| key.as_str() == held);
    for other in Member::all(team)?.iter().filter(|other| other.user.name != name) {
        if key_lines::public_keys(other).unwrap_or_default().iter().any(is_new) {
            installer.advice.push(format!(
                "{} has the same key, so its holder can act as either of them",
                other.user.name
            ));
        }
    }
    installer.advice.extend(sshd::obstacle(&member.user));
    installer.advice.extend(Member::of(member.user, team).shadowing());
    if unix::is_in_group(name, "docker") {
        installer
            .advice
            .push(format!("{name} is in the docker group, and so can read every tenant's notes"));
    }
    Ok(())
}

fn set_permission(installer: &mut Installer, name: &str, permission: Permission) -> Result<()> {
    let mut ring = LockedRing::open(&Layout::team())?;
    if !ring.set_permission(name, permission) {
        return Ok(());
    }
    installer.will(match permission {
        Permission::ReadOnly => format!("make {name} read-only"),
        Permission::ReadWrite => format!("let {name} write"),
    });
    ring.save()?;
    // A process keeps the login that it started with.
    end_sessions(installer, name)
}
