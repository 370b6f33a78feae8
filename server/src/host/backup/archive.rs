//! Archives: where they are kept, and how one is saved and loaded.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use agent_memory_client::output::terminal::Progress;
use anyhow::{Context, Result};
use jiff::Timestamp;
use secrecy::ExposeSecret;

use crate::host::installation::{Installation, Kind};
use crate::host::paths::DATA;
use crate::host::stack::DATABASE_CONTAINER;
use crate::service::site::read_secret;
use crate::store::Address;
use crate::store::admin::dump::STAGING;
use crate::unix;

const PREFIX: &str = "agent-memory-";

/// The file appears whole or not at all, and only its owner can read it.
pub async fn save(
    installation: &Installation,
    file: &Path,
    dump: impl AsyncFnOnce(&File) -> Result<()>,
) -> Result<()> {
    fs::create_dir_all(folder(installation))?;
    let cannot = || format!("cannot write {}", file.display());
    let archive =
        tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file)).with_context(cannot)?;
    let mut progress = Progress::default();
    progress.show("saving");
    dump(archive.as_file()).await.with_context(cannot)?;
    archive.as_file().sync_all()?;
    archive.persist_noclobber(file).with_context(cannot)?;
    // A restore drops the notes next, so the file's name has to be on the disk too.
    File::open(file.parent().unwrap_or(file))?.sync_all().with_context(cannot)
}

/// Loads an archive into the staging schema of `database`, with the server's own `pg_restore`.
pub fn load(installation: &Installation, database: &Address, archive: File) -> Result<()> {
    let name = "pg_restore";
    let mut command = match &installation.kind {
        Kind::Private(local) => Command::new(local.postgres_programs()?.join(name)),
        Kind::Team(team) if let Some(stack) = &team.stack => {
            let mut docker = stack.docker();
            docker.args(["exec", "--interactive", "--env", "PGPASSWORD", DATABASE_CONTAINER, name]);
            docker
        }
        Kind::Team(_) => Command::new(name),
    };
    let site = &installation.site;
    command.env("PGPASSWORD", read_secret(&site.layout.owner_password())?.expose_secret());
    command.args(["--dbname", &database.for_libpq(), "--username", &site.database.owner_role()]);
    command.args(["--schema", STAGING, "--no-owner", "--no-acl", "--single-transaction"]);
    unix::run_with_input(&mut command, archive).map(drop)
}

pub fn folder(installation: &Installation) -> PathBuf {
    installation.team().map_or(installation.site.layout.root.join("backups"), |_| team_folder())
}

pub fn team_folder() -> PathBuf {
    Path::new(DATA).join("backups")
}

pub fn dated_file(folder: &Path) -> PathBuf {
    folder.join(format!("{PREFIX}{}.dump", Timestamp::now().strftime("%Y%m%dT%H%M%S%3fZ")))
}

pub fn keep_newest(folder: &Path, count: usize) -> Result<()> {
    Ok(newest_first(folder)?.iter().skip(count).try_for_each(fs::remove_file)?)
}

pub fn newest_first(folder: &Path) -> Result<Vec<PathBuf>> {
    let names =
        folder.read_dir()?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let is_dated = |name: &String| name.starts_with(PREFIX) && name.ends_with("Z.dump");
    let mut names: Vec<_> = names.filter(is_dated).collect();
    names.sort();
    Ok(names.iter().rev().map(|name| folder.join(name)).collect())
}
