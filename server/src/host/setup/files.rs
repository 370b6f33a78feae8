//! The programs, accounts, folders and secrets of a team server, each with its owner and mode.

use std::path::{Path, PathBuf};
use std::{env, fs};

use agent_memory_api::ServerName;
use agent_memory_client::settings::read_if_present;
use anyhow::{Context, Result, ensure};
use mcp_platform::services::Role;
use secrecy::ExposeSecret;

use crate::domain::caller::Tenant;
use crate::doors::keys::KeyRing;
use crate::host::installer::{Installer, PUBLIC_FILE, PUBLIC_FOLDER, Rights};
use crate::host::stack::{DATABASE_ACCOUNT, DATABASE_SOCKETS};
use crate::host::team::{COPIED_PROGRAMS, DATA, Team};
use crate::service::site::{
    self, HTTP_ACCOUNT, Layout, MODELS_ACCOUNT, STDIO_ACCOUNT, TEAM_MODEL_SOCKET, TEAM_MODELS,
    WORKER_ACCOUNT, password_file,
};

pub const PROGRAMS: [&str; 3] = ["agent-memory", "mcp-dispatcher", "mcp-wrapper"];
pub const LINKS: [&str; 2] = ["mcp-agent-memory", "mcp-knowledge-base"];
/// Its members may reach the model service and the container's database.
pub const SOCKET_GROUP: &str = "mcp-sockets";
const ROOT_ONLY: Rights = Rights("root", "root", 0o600);

pub fn check_programs() -> Result<()> {
    for name in PROGRAMS {
        let path = beside_this_program(name)?;
        ensure!(
            path.exists(),
            "{} is missing; install the package, or run `cargo build --release`",
            path.display()
        );
    }
    Ok(())
}

pub fn provide_programs(installer: &mut Installer, team: &Team) -> Result<()> {
    if team.programs == Path::new(COPIED_PROGRAMS) {
        for name in PROGRAMS {
            let program = fs::read(beside_this_program(name)?)?;
            installer.file(team.programs.join(name), program, Rights("root", "root", 0o755))?;
        }
        let link = |name| installer.link(&team.programs.join(name), Path::new("mcp-wrapper"));
        return LINKS.into_iter().try_for_each(link);
    }
    // Warm SSH connections still run the copies that the package replaces.
    let copies = Path::new(COPIED_PROGRAMS);
    if copies.join("mcp-dispatcher").symlink_metadata().is_ok() {
        for name in PROGRAMS.into_iter().chain(LINKS) {
            installer.link(&copies.join(name), &team.programs.join(name))?;
        }
    }
    Ok(())
}

pub fn provide(installer: &mut Installer, team: &Team) -> Result<()> {
    provide_accounts(installer, team)?;
    let layout = Layout::team();
    let (data, model_sockets) =
        (Path::new(DATA), Path::new(TEAM_MODEL_SOCKET).parent().context("no folder")?);
    for folder in
        [&layout.root, &layout.key_dir(), data, Path::new(TEAM_MODELS), &data.join("sockets")]
    {
        installer.folder(folder, PUBLIC_FOLDER)?;
    }
    installer.folder(layout.stdio_passwords(), Rights("root", STDIO_ACCOUNT, 0o710))?;
    installer.folder(layout.worker_passwords(), Rights("root", WORKER_ACCOUNT, 0o750))?;
    installer.folder(layout.http_passwords(), Rights("root", HTTP_ACCOUNT, 0o750))?;
    super::http::provide_socket_folder(installer, team)?;
    installer.folder(layout.operator_passwords(), Rights("root", "root", 0o700))?;
    installer.folder(data.join("backups"), Rights("root", "root", 0o700))?;
    installer.folder(model_sockets, Rights(MODELS_ACCOUNT, SOCKET_GROUP, 0o750))?;
    installer.secret(&layout.owner_password(), ROOT_ONLY)?;
    if team.stack.is_some() {
        installer.folder(DATABASE_SOCKETS, Rights(DATABASE_ACCOUNT, SOCKET_GROUP, 0o750))?;
        installer.secret(&layout.superuser_password(), ROOT_ONLY)?;
    }
    for role in &team.roles {
        provide_role(installer, &layout, role)?;
    }
    let settings = team.settings.laid_over(&read_if_present(&layout.settings_file())?)?;
    installer.file(layout.settings_file(), settings, PUBLIC_FILE).map(drop)
}

fn provide_accounts(installer: &mut Installer, team: &Team) -> Result<()> {
    installer.group(SOCKET_GROUP)?;
    let database = team.stack.as_ref().map(|_| DATABASE_ACCOUNT);
    for account in
        [STDIO_ACCOUNT, MODELS_ACCOUNT, WORKER_ACCOUNT, HTTP_ACCOUNT].into_iter().chain(database)
    {
        installer.account(account)?;
    }
    for account in [STDIO_ACCOUNT, WORKER_ACCOUNT, HTTP_ACCOUNT] {
        installer.membership(account, SOCKET_GROUP, true)?;
    }
    if team.stack.is_some() {
        installer.membership(STDIO_ACCOUNT, "docker", true)?;
    }
    for Role { group, .. } in &team.roles {
        installer.group(group.as_str())?;
        installer.membership(STDIO_ACCOUNT, group.as_str(), false)?;
    }
    Ok(())
}

fn provide_role(installer: &mut Installer, layout: &Layout, role: &Role) -> Result<()> {
    let for_the_group = Rights("root", role.group.as_str(), 0o640);
    let password =
        installer.secret(&password_file(&layout.stdio_passwords(), &role.name), for_the_group)?;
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
        // Its hash is not put back, since that would undo a revocation.
        installer.rights(&key_file, for_the_group)?;
        return installer.rights(&ring_file, PUBLIC_FILE);
    }
    let mut ring = if ring_file.exists() { KeyRing::load(&ring_file)? } else { KeyRing::default() };
    let (key, memory) = (crate::domain::random::secret(), ServerName::Memory);
    // A role that is shut out of memory does not get in through a newer server.
    if server == memory || ring.opens_stdio(&site::service(memory), &role.name) {
        ring.set_stdio_key(&key, &site::service(server), &role.name);
    }
    installer.file(ring_file, ring.to_json(), PUBLIC_FILE)?;
    installer.file(key_file, key.expose_secret(), for_the_group).map(drop)
}

/// Takes away the key and passwords of each tenant that `is_gone`.
pub fn withdraw_roles(installer: &mut Installer, is_gone: impl Fn(&Tenant) -> bool) -> Result<()> {
    let layout = Layout::team();
    let mut ring = KeyRing::load(&layout.key_ring())?;
    let files = layout.stdio_passwords().read_dir()?.flatten();
    let tenants = files.filter_map(|file| file.path().file_stem()?.to_str()?.parse().ok());
    for tenant in tenants.filter(is_gone).collect::<Vec<Tenant>>() {
        let services = ServerName::ALL.map(site::service);
        ring.keys.retain(|entry| entry.role != tenant || !services.contains(&entry.service));
        installer.file(layout.key_ring(), ring.to_json(), PUBLIC_FILE)?;
        for server in ServerName::ALL {
            installer.remove(layout.key_file(server, &tenant))?;
        }
        for folder in [layout.worker_passwords(), layout.http_passwords(), layout.stdio_passwords()]
        {
            installer.remove(password_file(&folder, &tenant))?;
        }
    }
    Ok(())
}

fn beside_this_program(name: &str) -> Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name(name))
}
