//! Who a process is, and which role that gives.

use mcp_platform::journal::Decision;
use mcp_platform::names::{RoleName, ServiceName};
use mcp_platform::services::{Role, Service};
use nix::unistd::{getegid, getgroups};
use users::{User, gid_t, uid_t};

use crate::Result;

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

/// The service's first role whose group is among `groups`.
pub fn role<'a>(
    name: &ServiceName,
    service: &'a Service,
    user: &User,
    groups: &[gid_t],
) -> Result<&'a Role> {
    service.roles.iter().find(|role| is_held(role, groups)).ok_or_else(|| {
        let known: Vec<_> = service.roles.iter().map(|role| role.group.as_str()).collect();
        format!(
            "{} is in none of the groups {}; ask an operator for access to {name}, then connect \
             anew",
            user.name().display(),
            known.join(", ")
        )
        .into()
    })
}

/// Refuses unless the group database, as it stands now, gives `user` the role `claimed`. A
/// process keeps the groups it started with, and an SSH master can be hours old.
pub fn confirm(
    name: &ServiceName,
    service: &Service,
    user: &User,
    claimed: &RoleName,
) -> Result<()> {
    let groups: Vec<_> =
        user.groups().unwrap_or_default().iter().map(|group| group.gid()).collect();
    let actual = &role(name, service, user, &groups)?.name;
    if actual != claimed {
        let user = user.name().display();
        return Err(format!("{user} has the role {actual}, not {claimed}; connect anew").into());
    }
    Ok(())
}

/// The service account, if this process runs as it with the group of `role` and of no other.
pub fn service_account(service: &Service, role: &RoleName) -> Result<User> {
    let name = &service.account;
    let account = users::get_user_by_name(name.as_str())
        .filter(|account| account.uid() == users::get_effective_uid() && account.uid() != 0)
        .ok_or(format!("`mcp-wrapper serve` runs only as {name}; run `mcp-<service>` instead"))?;
    let groups = kernel_groups()?;
    if let Some(other) = service.roles.iter().find(|r| r.name != *role && is_held(r, &groups)) {
        let group = &other.group;
        return Err(format!("the account {name} must not hold the group {group} as {role}").into());
    }
    if !service.roles.iter().any(|r| r.name == *role && is_held(r, &[getegid().as_raw()])) {
        return Err(format!("this process does not have the group of the role {role}").into());
    }
    Ok(account)
}

fn is_held(role: &Role, groups: &[gid_t]) -> bool {
    users::get_group_by_name(role.group.as_str()).is_some_and(|group| groups.contains(&group.gid()))
}
