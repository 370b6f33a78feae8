//! Lets the people of a backup into a new server or a new tenant, with the limits that they had.

use anyhow::Result;
use mcp_platform::names::SystemName;

use super::manifest::{Endpoint, Manifest, SavedMember};
use super::target::Target;
use crate::domain::caller::Permission;
use crate::doors::keys::Entry;
use crate::host::installation::Installation;
use crate::host::installer::Installer;
use crate::host::key_ring::LockedRing;
use crate::host::members;
use crate::host::team::Team;
use crate::service::site::Layout;
use crate::unix;

/// This comes before any way in. On a server that is in use, a user's limit would also bind a namesake
/// in another tenant, so a new tenant gets its limits with each key and member.
pub fn restore_limits(layout: &Layout, manifest: &Manifest) -> Result<()> {
    let mut ring = LockedRing::open_or_empty(layout, false)?;
    for user in &manifest.read_only {
        ring.set_permission(user, Permission::ReadOnly);
    }
    *ring.links() = manifest.links.clone();
    ring.save()
}

pub fn restore_revocations(
    installer: &mut Installer,
    layout: &Layout,
    manifest: &Manifest,
) -> Result<()> {
    let mut ring = LockedRing::open(layout)?;
    for role in &manifest.shut_out {
        ring.revoke_stdio_keys(role);
        installer.will(format!("revoke the keys of the role {role}, as the old server had"));
    }
    ring.save()
}

/// This comes after the notes, so that nobody writes to the empty store.
pub fn let_in(
    installer: &mut Installer,
    installation: &Installation,
    manifest: &Manifest,
    target: Target,
) -> Result<()> {
    restore_http_keys(installer, installation, manifest, target)?;
    let Some(team) = installation.team() else { return Ok(()) };
    let _lock = members::lock_members()?;
    for member in &manifest.members {
        // What is left out here is named with its remedy when the restore ends.
        if target != Target::NewTenant || unix::user(&member.name).is_err() {
            let permission = Permission::new(manifest.read_only.contains(&member.name));
            let outcome = restore_member(installer, team, member, permission);
            installer
                .advice
                .extend(outcome.err().map(|error| format!("{}: {error:#}", member.name)));
        }
    }
    if let Some(secrets) = &manifest.secrets {
        secrets.restore_host_keys(installer)?;
    }
    if manifest.grants_access() {
        installer.advice.extend(steps_for_laptops(manifest));
        installer.advice.push(format!(
            "members and keys are as they were at {}; remove any that were removed after that",
            manifest.taken_at.strftime("%F %R UTC")
        ));
    }
    Ok(())
}

fn restore_http_keys(
    installer: &mut Installer,
    installation: &Installation,
    manifest: &Manifest,
    target: Target,
) -> Result<()> {
    let (mut ring, tenants) =
        (LockedRing::open(&installation.site.layout)?, installation.tenants());
    for key in manifest.http_keys.iter().filter(|key| tenants.contains(&key.role)) {
        let Some(user) = key.http_user() else { continue };
        let is_limited = target == Target::NewTenant && manifest.read_only.contains(user);
        installer.will(format!("accept the key {} of {user} for {}", key.id(), key.role));
        ring.revoke(|listed| listed.hash.matches(&key.hash) && listed.role == key.role);
        ring.add(Entry { read_only: key.read_only || is_limited, ..key.clone() });
    }
    ring.save()
}

/// A member without an account here gets one that can only reach MCP.
fn restore_member(
    installer: &mut Installer,
    team: &Team,
    member: &SavedMember,
    permission: Permission,
) -> Result<()> {
    let name: SystemName = member.name.parse()?;
    let keys = member.public_keys.as_ref().map(|keys| keys.join("\n")).filter(|it| !it.is_empty());
    for role in team.roles.iter().filter(|role| member.roles.contains(&role.name)) {
        members::add::run(installer, team, name.as_str(), role, keys.as_deref(), Some(permission))?;
    }
    Ok(())
}

fn steps_for_laptops(manifest: &Manifest) -> Vec<String> {
    let Some((old, new)) = manifest.endpoint.as_ref().zip(Endpoint::of_this_host()) else {
        return Vec::new();
    };
    let reconfigure = "have each member run what `agent-memory client-config --member NAME` prints";
    if manifest.tenant.is_some() {
        return vec![format!("laptops still go to {}; {reconfigure}", old.host)];
    }
    let mut steps = Vec::new();
    if old.host_key != new.host_key {
        steps.push(format!(
            "laptops expect the old SSH host key, which only an encrypted backup holds; copy \
             /etc/ssh/ssh_host_* from the old host and reload sshd, or {reconfigure}"
        ));
    }
    if old.host != new.host {
        steps.push(format!("laptops go to {}; point that name at this host", old.host));
    }
    if old.port != new.port {
        steps.push(format!("laptops go to port {}; have sshd listen there", old.port));
    }
    steps
}
