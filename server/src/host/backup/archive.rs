//! Archives: where they are kept, and how `pg_dump` writes one.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use agent_memory_client::terminal::Progress;
use anyhow::{Context, Result};
use jiff::Timestamp;
use secrecy::ExposeSecret;

use crate::host::installation::{Installation, Kind};
use crate::host::paths::DATA;
use crate::host::stack::DATABASE_CONTAINER;
use crate::service::site::read_secret;
use crate::store::admin::Admin;
use crate::store::admin::backup::STAGING;
use crate::unix;

const PREFIX: &str = "agent-memory-";

/// Finishes the backup that `stage_migrations` began. The file appears whole or not at all, and only
/// its owner can read it.
pub async fn save(installation: &Installation, admin: &mut Admin, file: &Path) -> Result<()> {
    fs::create_dir_all(folder(installation))?;
    let cannot = || format!("cannot write {}", file.display());
    let archive =
        tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file)).with_context(cannot)?;
    let mut dump = postgres_command(installation, "pg_dump")?;
    dump.arg("--format=custom").stdout(archive.reopen()?);

    let mut progress = Progress::default();
    progress.show("saving");
    admin.stage().await?;
    unix::run(&mut dump)?;
    archive.as_file().sync_all()?;
    archive.persist_noclobber(file).with_context(cannot)?;
    // A restore drops the notes next, so the file's name has to be on the disk too.
    File::open(file.parent().unwrap_or(file))?.sync_all().with_context(cannot)
}

/// One of PostgreSQL's programs, of the server's version, aimed at the staging schema as the owner.
pub fn postgres_command(installation: &Installation, name: &str) -> Result<Command> {
    let mut command = match &installation.kind {
        Kind::Private(local) => Command::new(local.postgres_programs()?.join(name)),
        Kind::Team(team) if let Some(stack) = &team.stack => {
            let mut docker = stack.docker();
            docker.args(["exec", "--interactive", "--env", "PGPASSWORD", DATABASE_CONTAINER, name]);
            docker
        }
        Kind::Team(_) => Command::new(name),
    };
    let (database, password) =
        (&installation.site.database, read_secret(&installation.site.layout.owner_password())?);
    command.env("PGPASSWORD", password.expose_secret());
    command.args([
        "--dbname",
        &database.for_libpq(),
        "--username",
        &database.owner_role(),
        "--schema",
        STAGING,
    ]);
    Ok(command)
}

pub fn folder(installation: &Installation) -> PathBuf {
    installation
        .team()
        .map_or(installation.site.layout.root.as_path(), |_| Path::new(DATA))
        .join("backups")
}

pub fn dated_file(folder: &Path) -> PathBuf {
    folder.join(format!("{PREFIX}{}.dump", Timestamp::now().strftime("%Y%m%dT%H%M%S%3fZ")))
}

pub fn keep_newest(folder: &Path, count: usize) -> Result<()> {
    let names =
        folder.read_dir()?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let is_dated = |name: &String| name.starts_with(PREFIX) && name.ends_with("Z.dump");
    let mut names: Vec<_> = names.filter(is_dated).collect();
    names.sort();
    Ok(names.iter().rev().skip(count).try_for_each(|name| fs::remove_file(folder.join(name)))?)
}
