//! The HTTP door's side of `setup`: its settings, its proxy's socket, and that it answers.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use agent_memory_client::user_files::read_if_present;
use agent_memory_net::client_for;
use anyhow::{Context, Result, ensure};
use toml_edit::{DocumentMut, Item};

use crate::domain::caller::Tenant;
use crate::doors::http::LIVENESS;
use crate::host::installer::{Installer, PUBLIC_FILE, Rights};
use crate::host::team::Team;
use crate::service::site::{HTTP_ACCOUNT, Layout, TEAM_PROXY_SOCKET};
use crate::unix;

const START_TIMEOUT: Duration = Duration::from_secs(5);

pub fn check_settings(team: &Team) -> Result<()> {
    let (settings, within) = (team.http()?, "[http] in agent-memory.toml");
    settings.tenants().try_for_each(|tenant| team.role(Some(tenant)).map(drop)).context(within)?;
    if let Some(file) = introspection_secret(team)? {
        let folder = Layout::team().http_passwords();
        ensure!(
            file.parent() == Some(&folder) && file.is_file() && !file.is_symlink(),
            "secret_file {} has to be a file in {}, where only the door reads it",
            file.display(),
            folder.display()
        );
    }
    if let Some(proxy) = &settings.proxy {
        let account =
            proxy.account.as_deref().context("the proxy needs its `account`").context(within)?;
        unix::user(account).context(within)?;
        ensure!(
            team.roles.iter().all(|role| !unix::is_in_group(account, role.group.as_str())),
            "the proxy's account {account} is a member, and could pose as any other; give it its own"
        );
    }
    Ok(())
}

pub fn provide_secret(installer: &mut Installer, team: &Team) -> Result<()> {
    let rights = Rights("root", HTTP_ACCOUNT, 0o640);
    introspection_secret(team)?.map_or(Ok(()), |file| installer.rights(&file, rights))
}

fn introspection_secret(team: &Team) -> Result<Option<PathBuf>> {
    let introspection = team.http()?.oidc.and_then(|oidc| oidc.introspection);
    Ok(introspection.map(|it| Layout::team().http_passwords().join(it.secret_file)))
}

/// Makes the folder of the proxy's socket. Only the proxy's account and the door can enter it.
pub fn provide_socket_folder(installer: &mut Installer, team: &Team) -> Result<()> {
    let account = team.http()?.proxy.and_then(|proxy| proxy.account);
    let folder = Path::new(TEAM_PROXY_SOCKET).parent().context("no folder")?;
    installer.folder(folder, Rights(account.as_deref().unwrap_or("root"), HTTP_ACCOUNT, 0o770))
}

/// Waits for the HTTP door to answer, if it is turned on.
pub async fn check_answers(team: &Team) -> Result<()> {
    let (settings, began) = (team.http()?, Instant::now());
    let url = format!("http://{}{LIVENESS}", settings.listen).parse()?;
    let client = client_for(&url)?;
    while settings.enabled
        && let Err(error) = client
            .get(url.clone())
            .timeout(START_TIMEOUT)
            .send()
            .await
            .and_then(|it| it.error_for_status())
    {
        let log = team.stack.as_ref().map(|stack| format!("{} logs", stack.name()));
        let log = log.as_deref().unwrap_or("journalctl -u");
        ensure!(
            began.elapsed() < START_TIMEOUT,
            "the HTTP door does not answer ({error}); see `{log} agent-memory-http`"
        );
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

/// Takes a user out of the proxy's map, if they are in `only` or there is no `only`. Says whether
/// they were in it.
pub fn unmap(installer: &mut Installer, user: &str, only: Option<&Tenant>) -> Result<bool> {
    let file = Layout::team().settings_file();
    let mut document: DocumentMut = read_if_present(&file)?.parse()?;
    let users = ["http", "proxy", "users"]
        .into_iter()
        .try_fold(document.as_item_mut(), |item, key| item.as_table_like_mut()?.get_mut(key));
    let Some(users) = users.and_then(Item::as_table_like_mut) else { return Ok(false) };
    let tenant = users.get(user).and_then(Item::as_str);
    if tenant.is_none_or(|tenant| only.is_some_and(|only| only.as_str() != tenant)) {
        return Ok(false);
    }
    users.remove(user);
    installer.file(file, document.to_string(), PUBLIC_FILE)
}
