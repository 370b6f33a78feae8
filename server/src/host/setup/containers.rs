//! The containers' side of `setup`: their images, the database's first start, and Compose.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::{extensions, images};
use crate::host::installer::{Installer, PUBLIC_FILE, Rights};
use crate::host::shared_buffers;
use crate::host::stack::{
    CHAT_CONTAINER, COMPOSE_FILE, DATABASE_ACCOUNT, DATABASE_CONTAINER, DATABASE_SOCKETS,
    HTTP_CONTAINER, SOCKET_GROUP, Stack, VARIABLES_FILE,
};
use crate::host::team::Team;
use crate::service::site::{
    HTTP_ACCOUNT, Layout, MODELS_ACCOUNT, READER_ACCOUNT, STDIO_ACCOUNT, TEAM_MODEL_SOCKET,
    WORKER_ACCOUNT,
};
use crate::store::admin::cluster::Cluster;
use crate::unix;

const DATABASE_FILES: &str = "/var/lib/agent-memory/postgres";
/// How long PostgreSQL may take to start. After a crash it replays its log first.
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// Leaves every container running, and the database ready.
pub async fn provide(
    stack: &Stack,
    installer: &mut Installer,
    team: &Team,
    renewal: images::Renewal,
) -> Result<()> {
    let images = images::provide(stack, installer, team, renewal)?;
    create_database(stack, installer, &images.database)?;

    let mut is_new = installer.file(
        COMPOSE_FILE,
        include_str!("../../../../packaging/compose.yaml"),
        PUBLIC_FILE,
    )?;
    // In a dry run, the accounts may not exist.
    let variables = variables(&images.server, &images.database, team)
        .or_else(|error| if installer.dry_run { Ok(String::new()) } else { Err(error) })?;
    is_new |= installer.file(VARIABLES_FILE, variables, PUBLIC_FILE)?;
    // Compose leaves the container of a profile that has been turned off.
    for name in [HTTP_CONTAINER, CHAT_CONTAINER] {
        if !team.containers()?.contains(&name) && stack.state(name) != "missing" {
            installer.run(
                format!("remove the container {name}"),
                stack.docker().args(["rm", "--force", name]),
            )?;
        }
    }
    if is_new || team.containers()?.iter().any(|name| !stack.state(name).starts_with("running")) {
        installer.run(
            "start the containers",
            stack.compose().args(["up", "--detach", "--remove-orphans"]),
        )?;
    }
    if installer.dry_run {
        return Ok(());
    }
    let (superuser, began) = (team.site()?.superuser_login()?, Instant::now());
    images.remove_older(stack);
    if stack.socket().is_some() {
        admit_stdio_accounts_by_name()?;
    }
    loop {
        match extensions::update(installer, &superuser).await {
            Err(error) if Cluster::is_starting(&error) && began.elapsed() < START_TIMEOUT => {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            outcome => {
                return outcome
                    .context(format!("see `{} logs {DATABASE_CONTAINER}`", stack.name()));
            }
        }
    }
}

pub fn withdraw(stack: &Stack, installer: &mut Installer) -> Result<()> {
    if Path::new(COMPOSE_FILE).exists() {
        installer.run("remove the containers", stack.compose().arg("down"))?;
    }
    [COMPOSE_FILE, VARIABLES_FILE].iter().try_for_each(|file| installer.remove(file))
}

/// `podman exec --user` drops the groups by which these accounts enter their folders, so each gets an
/// entry in the folders' access control lists.
fn admit_stdio_accounts_by_name() -> Result<()> {
    let (layout, mut lines) = (Layout::team(), tempfile::NamedTempFile::new()?);
    for (account, passwords) in
        [(STDIO_ACCOUNT, layout.stdio_passwords()), (READER_ACCOUNT, layout.read_only_passwords())]
    {
        let model_sockets = Path::new(TEAM_MODEL_SOCKET).parent().context("no folder")?;
        for folder in [&passwords, Path::new(DATABASE_SOCKETS), model_sockets] {
            writeln!(lines, "a+ {} - - - - user:{account}:x", folder.display())?;
        }
    }
    unix::run(Command::new("systemd-tmpfiles").arg("--create").arg(lines.path())).map(drop)
}

/// In a container of its own, so that the resident one never holds the superuser's password.
fn create_database(stack: &Stack, installer: &mut Installer, image: &str) -> Result<()> {
    let (files, rights) =
        (Path::new(DATABASE_FILES), Rights(DATABASE_ACCOUNT, DATABASE_ACCOUNT, 0o700));
    installer.folder(files, rights)?;
    if files.join("data").exists()
        || !installer.will(format!("create the database in {DATABASE_FILES}"))
    {
        return Ok(());
    }
    // Made aside and renamed, so that an interrupted setup leaves no half-made data.
    let _ = fs::remove_dir_all(files.join("new"));
    let mut initdb = stack.docker();
    initdb.args([
        "run",
        "--rm",
        "--interactive",
        "--network=none",
        "--user",
        &ids(DATABASE_ACCOUNT)?,
    ]);
    initdb.args([
        "--volume",
        &format!("{DATABASE_FILES}:/files"),
        "--volume=/etc/passwd:/etc/passwd:ro",
        image,
    ]);
    // The pipe belongs to root, so initdb cannot open it by name. It can open one of its own.
    let script = "cat | initdb --username=postgres --auth=scram-sha-256 --encoding=UTF8 \
                      --locale=C --data-checksums --pwfile=/dev/stdin /files/new";
    unix::run_with_input(
        initdb.args(["sh", "-c", script]),
        fs::File::open(Layout::team().superuser_password())?,
    )?;
    Ok(fs::rename(files.join("new"), files.join("data"))?)
}

/// The values of the variables in `compose.yaml`.
fn variables(server_image: &str, database_image: &str, team: &Team) -> Result<String> {
    let settings = fs::read(Layout::team().settings_file())?;
    // The model service gets the host's network, since a provider often listens on its loopback.
    let network = if team.site()?.model_config.needs_network()? { "host" } else { "none" };
    let chat_model = team.settings.chat_model.clone();
    let profiles = [team.http()?.enabled.then_some("http"), chat_model.as_ref().map(|_| "chat")];
    // Compose wants an image even for a profile that is off.
    let chat_image =
        chat_model.as_ref().and(team.settings.chat_image.as_deref()).unwrap_or(server_image);
    let variables = [
        ("MODELS_NETWORK", network.into()),
        ("COMPOSE_PROFILES", Vec::from_iter(profiles.into_iter().flatten()).join(",")),
        ("CHAT_IMAGE", chat_image.into()),
        ("CHAT_MODEL", chat_model.unwrap_or_default()),
        ("CHAT_STAMP", super::chat::stamp(team)),
        ("HTTP_USER", ids(HTTP_ACCOUNT)?),
        ("SERVER_IMAGE", server_image.into()),
        ("DATABASE_IMAGE", database_image.into()),
        ("DATABASE_USER", ids(DATABASE_ACCOUNT)?),
        ("DATABASE_BUFFERS", shared_buffers::for_cluster(&Path::new(DATABASE_FILES).join("data"))),
        ("MODELS_USER", ids(MODELS_ACCOUNT)?),
        ("WORKER_USER", ids(WORKER_ACCOUNT)?),
        ("STDIO_USER", ids(STDIO_ACCOUNT)?),
        ("STDIO_GROUP", unix::group(STDIO_ACCOUNT)?.gid.to_string()),
        ("READER_USER", ids(READER_ACCOUNT)?),
        ("READER_GROUP", unix::group(READER_ACCOUNT)?.gid.to_string()),
        ("SOCKET_GROUP", unix::group(SOCKET_GROUP)?.gid.to_string()),
        ("SETTINGS_DIGEST", hex::encode(&Sha256::digest(settings)[..6])),
    ];
    Ok(variables.map(|(name, value)| format!("{name}={value}\n")).concat())
}

fn ids(account: &str) -> Result<String> {
    unix::user(account).map(|user| format!("{}:{}", user.uid, user.gid))
}
