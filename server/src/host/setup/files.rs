//! The accounts, folders and settings of a team server, each with its owner and mode.

use std::path::Path;

use anyhow::{Context, Result};
use mcp_platform::services::Role;

use super::{http, roles};
use crate::host::backup_encryption;
use crate::host::installer::{Installer, PUBLIC_FILE, PUBLIC_FOLDER, Rights};
use crate::host::paths::{BACKUP_STATUS, DATA};
use crate::host::stack::{DATABASE_ACCOUNT, DATABASE_SOCKETS, SOCKET_GROUP};
use crate::host::team::Team;
use crate::service::site::{
    HTTP_ACCOUNT, Layout, METRICS_ACCOUNT, MODELS_ACCOUNT, READER_ACCOUNT, STDIO_ACCOUNT,
    TEAM_CHAT_SOCKET, TEAM_MODEL_SOCKET, TEAM_MODELS, WORKER_ACCOUNT,
};

const ROOT_ONLY: Rights = Rights("root", "root", 0o600);

pub fn provide(installer: &mut Installer, team: &Team) -> Result<()> {
    provide_accounts(installer, team)?;
    let layout = Layout::team();
    let (data, model_sockets) =
        (Path::new(DATA), Path::new(TEAM_MODEL_SOCKET).parent().context("no folder")?);
    for folder in [
        &layout.root,
        &layout.key_dir(),
        data,
        Path::new(TEAM_MODELS),
        &data.join("sockets"),
        Path::new(BACKUP_STATUS),
    ] {
        installer.folder(folder, PUBLIC_FOLDER)?;
    }
    installer.folder(layout.stdio_passwords(), Rights("root", STDIO_ACCOUNT, 0o710))?;
    installer.folder(layout.read_only_passwords(), Rights("root", READER_ACCOUNT, 0o710))?;
    installer.folder(layout.metrics_secrets(), Rights("root", METRICS_ACCOUNT, 0o750))?;
    installer.secret(&layout.metrics_password(), Rights("root", METRICS_ACCOUNT, 0o640))?;
    installer.folder(layout.worker_passwords(), Rights("root", WORKER_ACCOUNT, 0o750))?;
    installer.folder(layout.http_passwords(), Rights("root", HTTP_ACCOUNT, 0o750))?;
    http::provide_secret(installer, team)?;
    http::provide_socket_folder(installer, team)?;
    installer.folder(layout.operator_passwords(), Rights("root", "root", 0o700))?;
    installer.folder(data.join("backups"), Rights("root", "root", 0o700))?;
    installer.folder(model_sockets, Rights(MODELS_ACCOUNT, SOCKET_GROUP, 0o750))?;
    installer.secret(&layout.owner_password(), ROOT_ONLY)?;
    match layout.backup_identity() {
        file if file.exists() => installer.rights(&file, ROOT_ONLY)?,
        file => drop(installer.file(file, backup_encryption::new_identities(), ROOT_ONLY)?),
    }
    if team.stack.is_some() {
        let chat_sockets = Path::new(TEAM_CHAT_SOCKET).parent().context("no folder")?;
        installer.folder(chat_sockets, Rights(MODELS_ACCOUNT, MODELS_ACCOUNT, 0o700))?;
        installer.folder(DATABASE_SOCKETS, Rights(DATABASE_ACCOUNT, SOCKET_GROUP, 0o750))?;
        installer.secret(&layout.superuser_password(), ROOT_ONLY)?;
    }
    for role in &team.roles {
        roles::provide(installer, &layout, role)?;
    }
    let settings = crate::host::settings_file::text_with(&layout.settings_file(), &team.settings)?;
    installer.file(layout.settings_file(), settings, PUBLIC_FILE).map(drop)
}

fn provide_accounts(installer: &mut Installer, team: &Team) -> Result<()> {
    installer.group(SOCKET_GROUP)?;
    let database = team.stack.as_ref().map(|_| DATABASE_ACCOUNT);
    let clients = [STDIO_ACCOUNT, READER_ACCOUNT, WORKER_ACCOUNT, HTTP_ACCOUNT, METRICS_ACCOUNT];
    for account in clients.into_iter().chain([MODELS_ACCOUNT]).chain(database) {
        installer.account(account)?;
    }
    for account in clients {
        installer.membership(account, SOCKET_GROUP, true)?;
    }
    if team.stack.as_ref().is_some_and(|stack| stack.socket().is_none()) {
        installer.membership(STDIO_ACCOUNT, "docker", true)?;
    }
    for Role { group, .. } in &team.roles {
        installer.group(group.as_str())?;
        installer.membership(STDIO_ACCOUNT, group.as_str(), false)?;
        installer.membership(READER_ACCOUNT, group.as_str(), false)?;
    }
    Ok(())
}
