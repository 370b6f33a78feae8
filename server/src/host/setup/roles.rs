//! The secrets of each role: its database password, and its key to each server.

use agent_memory_api::ServerName;
use anyhow::Result;
use mcp_platform::services::Role;
use secrecy::ExposeSecret;

use crate::domain::caller::Tenant;
use crate::host::installer::{Installer, PUBLIC_FILE, Rights};
use crate::host::key_ring::LockedRing;
use crate::service::site::{HTTP_ACCOUNT, Layout, WORKER_ACCOUNT, password_file};
use crate::store::Address;

const LOST_RING: &str = "keys.json was missing, so HTTP keys, read-only limits and linked \
    identities are gone; set them again, and until then every member can write";

pub fn provide(installer: &mut Installer, layout: &Layout, role: &Role) -> Result<()> {
    let for_the_group = Rights("root", role.group.as_str(), 0o640);
    let password =
        installer.secret(&password_file(&layout.stdio_passwords(), &role.name), for_the_group)?;
    installer.file(
        password_file(&layout.read_only_passwords(), &role.name),
        Address::read_only_password(&password).expose_secret(),
        for_the_group,
    )?;
    for (folder, account) in
        [(layout.worker_passwords(), WORKER_ACCOUNT), (layout.http_passwords(), HTTP_ACCOUNT)]
    {
        let copy = password_file(&folder, &role.name);
        installer.file(copy, password.expose_secret(), Rights("root", account, 0o640))?;
    }
    ServerName::ALL.into_iter().try_for_each(|server| provide_key(installer, layout, server, role))
}

fn provide_key(
    installer: &mut Installer,
    layout: &Layout,
    server: ServerName,
    role: &Role,
) -> Result<()> {
    let for_the_group = Rights("root", role.group.as_str(), 0o640);
    let (key_file, ring_file) = (layout.key_file(server, &role.name), layout.key_ring());
    if key_file.exists() && ring_file.exists() {
        // The key's hash is not put back, since that would undo a revocation.
        installer.rights(&key_file, for_the_group)?;
        return installer.rights(&ring_file, PUBLIC_FILE);
    }
    if key_file.exists() && !installer.advice.iter().any(|it| it == LOST_RING) {
        installer.advice.push(LOST_RING.into());
    }
    let mut ring = LockedRing::open_or_empty(layout, installer.dry_run)?;
    let key = ring.issue_missing_key(server, &role.name);
    installer.file(ring_file, ring.to_json(), PUBLIC_FILE)?;
    installer.file(key_file, key.expose_secret(), for_the_group).map(drop)
}

/// Takes away the keys and passwords of each tenant that `is_gone`.
pub fn withdraw(installer: &mut Installer, is_gone: impl Fn(&Tenant) -> bool) -> Result<()> {
    let layout = Layout::team();
    let mut ring = LockedRing::open_or_empty(&layout, installer.dry_run)?;
    let files = layout.stdio_passwords().read_dir()?.flatten();
    let tenants = files.filter_map(|file| file.path().file_stem()?.to_str()?.parse().ok());
    for tenant in tenants.filter(is_gone).collect::<Vec<Tenant>>() {
        ring.shut_out(&tenant);
        installer.file(layout.key_ring(), ring.to_json(), PUBLIC_FILE)?;
        for server in ServerName::ALL {
            installer.remove(layout.key_file(server, &tenant))?;
        }
        for folder in [
            layout.worker_passwords(),
            layout.http_passwords(),
            layout.read_only_passwords(),
            layout.stdio_passwords(),
        ] {
            installer.remove(password_file(&folder, &tenant))?;
        }
    }
    Ok(())
}
