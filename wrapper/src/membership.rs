//! Asks the kernel and the user database who a process is, and hands the answers to `role`.

use mcp_platform::journal::Decision;
use mcp_platform::names::{RoleName, ServiceName};
use mcp_platform::services::{Role, Service};
use nix::unistd::{getegid, getgroups};
use users::{User, gid_t, uid_t};

use crate::{Result, role};

/// Looks a user up, and notes them for the journal.
pub fn user(uid: uid_t, decision: &mut Decision) -> Result<User> {
    decision.note("uid", uid);
    let user = users::get_user_by_uid(uid).ok_or(format!("uid {uid} has no user name"))?;
    decision.note("user", user.name().display());
    Ok(user)
}

/// The primary and supplementary groups that the kernel holds for this process.
pub fn kernel_groups() -> Result<Vec<gid_t>> {
    Ok(getgroups()?.into_iter().chain([getegid()]).map(|gid| gid.as_raw()).collect())
}

/// The role that the groups `gids` give to `user`.
pub fn role<'a>(
    name: &ServiceName,
    service: &'a Service,
    user: &User,
    gids: &[gid_t],
) -> Result<&'a Role> {
    role::choose(name, service, &user.name().to_string_lossy(), &role_groups(service, gids))
}

/// Refuses unless the group database, as it stands now, gives `user` the role `claimed`. A
/// process keeps the groups it started with, and an SSH master can be hours old.
pub fn confirm(
    name: &ServiceName,
    service: &Service,
    user: &User,
    claimed: &RoleName,
) -> Result<()> {
    let gids: Vec<_> = user.groups().unwrap_or_default().iter().map(|group| group.gid()).collect();
    let groups = role_groups(service, &gids);
    role::confirm(name, service, &user.name().to_string_lossy(), &groups, claimed)
}

/// The service account that this process runs as, if it has the group of `role` and of no other.
pub fn service_account(service: &Service, role: &RoleName) -> Result<User> {
    let name = &service.account;
    let account = [name, service.sudo_account(service.read_only.as_ref())]
        .into_iter()
        .filter_map(|name| users::get_user_by_name(name.as_str()))
        .find(|account| account.uid() == users::get_effective_uid() && account.uid() != 0)
        .ok_or(format!("`mcp-wrapper serve` runs only as {name}; run `mcp-<service>` instead"))?;
    let effective = role_groups(service, &[getegid().as_raw()]);
    let all = role_groups(service, &kernel_groups()?);
    role::check_account_groups(service, role, &effective, &all)?;
    Ok(account)
}

/// The names of the service's groups whose ids are among `gids`. The look-up goes from name to id,
/// because several names can share one id.
fn role_groups<'a>(service: &'a Service, gids: &[gid_t]) -> Vec<&'a str> {
    let is_held =
        |name: &&str| users::get_group_by_name(name).is_some_and(|it| gids.contains(&it.gid()));
    service.roles.iter().map(|role| role.group.as_str()).filter(is_held).collect()
}
