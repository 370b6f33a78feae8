//! `member remove`: closes every way in that a user has.

use std::path::Path;
use std::process::Command;

use agent_memory_client::output::terminal::Output;
use anyhow::{Result, ensure};
use mcp_platform::services::{AllowList, Role};
use nix::unistd::User;

use super::{connections, sessions};
use crate::domain::caller::Tenant;
use crate::doors::keys::Entry;
use crate::host::installer::Installer;
use crate::host::key_ring::LockedRing;
use crate::host::paths::MEMBER_HOMES;
use crate::host::roster::{Member, key_lines};
use crate::host::setup::{Setup, http};
use crate::host::team::Team;
use crate::service::site::Layout;
use crate::unix;

/// Takes away the role `only`, or else all of them. Gives the command's last line.
pub async fn run(
    installer: &mut Installer,
    team: &Team,
    name: &str,
    only: Option<&Role>,
    output: Output,
) -> Result<String> {
    let had_http = shut_out_of_http(installer, name, only.map(|role| &role.name), output).await?;
    if let Some(user) = User::from_name(name)? {
        remove(installer, team, &user, only)?;
        return Ok(format!("The notes and the account of {name} stay."));
    }
    remove_deleted(installer, team, name, only)?;
    // A bot has HTTP keys and never had an account. Any other name may be mistyped.
    installer.advice.extend((!had_http).then(|| format!("there is no user {name}")));
    Ok(format!("The notes of {name} stay."))
}

/// Takes one SSH key from `name`, or from whoever has it. Gives the command's last line.
pub fn one_key(
    installer: &mut Installer,
    team: &Team,
    name: Option<&str>,
    given: &str,
) -> Result<String> {
    let fingerprint = format!("SHA256:{}", given.trim().trim_start_matches("SHA256:"));
    let mut holders = Member::all(team)?;
    holders.retain(|member| {
        name.is_none_or(|name| name == member.user.name)
            && key_lines::fingerprints(member).contains(&fingerprint)
    });
    let who = name.map_or("no member has a".into(), |name| format!("{name} has no"));
    ensure!(!holders.is_empty(), "{who} key {given:?}; `agent-memory key list` shows the keys");
    for member in &holders {
        key_lines::remove(installer, member, Some(&fingerprint))?;
        // Nothing tells which key a connection came with, so all of them end.
        end_connections(installer, &member.user.name)?;
        end_sessions(installer, &member.user.name)?;
    }
    Ok("That key is void. Agents with another key have to connect again.".into())
}

fn remove(installer: &mut Installer, team: &Team, user: &User, only: Option<&Role>) -> Result<()> {
    let mut member = Member::of(user.clone(), team);
    member.roles.retain(|role| only.is_none_or(|only| only == role));
    for Role { group, .. } in &member.roles {
        let is_primary = unix::group(group.as_str())?.gid == user.gid;
        ensure!(
            !is_primary,
            "{group} is the primary group of {0}; first run `usermod -g GROUP {0}`",
            user.name
        );
    }
    for Role { group, .. } in &member.roles {
        installer.membership(&user.name, group.as_str(), false)?;
    }
    end_sessions(installer, &user.name)?;
    // The same keys open the dispatcher's other services.
    let allowed = AllowList::load()?;
    if !allowed
        .services
        .values()
        .flat_map(|service| &service.roles)
        .any(|role| unix::is_in_group(&user.name, role.group.as_str()))
    {
        let had_keys = key_lines::count(&member) > 0;
        key_lines::remove(installer, &member, None)?;
        if had_keys || member.is_mcp_only() {
            end_connections(installer, &user.name)?;
        }
    }
    Ok(())
}

/// Clears what a deleted account has left, so that a new account of that name inherits no way in.
fn remove_deleted(
    installer: &mut Installer,
    team: &Team,
    name: &str,
    only: Option<&Role>,
) -> Result<()> {
    for Role { group, .. } in team.roles.iter().filter(|role| only.is_none_or(|it| it == *role)) {
        if unix::group(group.as_str()).is_ok_and(|it| it.mem.iter().any(|member| member == name)) {
            let mut gpasswd = Command::new("gpasswd");
            gpasswd.args(["--delete", name, group.as_str()]);
            installer.run(format!("remove {name} from the group {group}"), &mut gpasswd)?;
        }
    }
    installer.remove(Path::new(MEMBER_HOMES).join(name))?;
    end_sessions(installer, name)?;
    end_connections(installer, name)
}

pub fn end_sessions(installer: &mut Installer, name: &str) -> Result<()> {
    let ended = sessions::end(sessions::Served::Member(name))?;
    if ended > 0 {
        installer.will(format!("end {ended} process(es) that served {name}"));
    }
    Ok(())
}

fn end_connections(installer: &mut Installer, name: &str) -> Result<()> {
    let ended = connections::end(name)?;
    if ended.count > 0 {
        installer
            .will(format!("end {} ssh connection(s) of {name} without a terminal", ended.count));
    }
    installer.advice.extend(ended.has_spared_own.then(|| {
        format!("the ssh connection of {name} that this command runs over stays open; close it")
    }));
    Ok(())
}

/// Revokes the user's HTTP keys, blocks their linked identities, and takes them out of the proxy's
/// map. Says whether they had a key or were in the map.
async fn shut_out_of_http(
    installer: &mut Installer,
    name: &str,
    only: Option<&Tenant>,
    output: Output,
) -> Result<bool> {
    let is_theirs =
        |key: &Entry| key.http_user() == Some(name) && only.is_none_or(|it| *it == key.role);
    let keys = {
        let mut ring = LockedRing::open(&Layout::team())?;
        let count = ring.revoke(is_theirs);
        let links = ring.links().iter_mut().filter(|link| link.user == name && !link.blocked);
        for link in links {
            let identity = &link.identity;
            link.blocked = only.is_none() && installer.will(format!("block {identity:?}"));
            installer.advice.extend(only.map(|role| {
                format!(
                    "{identity:?} acts as {name} for as long as its issuer or proxy grants {role}"
                )
            }));
        }
        ring.save().map(|()| count)?
    };
    if keys > 0 {
        installer.will(format!("revoke {keys} key(s) of {name} to the HTTP door"));
    }
    let was_mapped = http::unmap(installer, name, only)?;
    if was_mapped {
        // `setup` restarts the door, which reads its settings once.
        let restarted = Setup::default().install(output).await;
        installer.advice.extend(restarted.map_or_else(
            |error| vec![format!("the proxy still admits {name} until `setup` works: {error:#}")],
            |it| it.advice,
        ));
    }
    Ok(keys > 0 || was_mapped)
}
