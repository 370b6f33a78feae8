//! `backup` and `restore`, on `pg_dump` and `pg_restore`.

use std::fs::{self, File};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;

use agent_memory_client::terminal::{Output, Progress};
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde_json::json;

use super::stack::DATABASE_CONTAINER;
use super::team::DATA;
use crate::domain::caller::Tenant;
use crate::doors::keys::read_secret;
use crate::host::installation::{Installation, Kind};
use crate::store::admin::Admin;
use crate::store::admin::backup::STAGING;
use crate::store::corpus::Index;
use crate::unix;

const KEEP_BACKUPS: u16 = 14;
/// Holds the time of the last backup, wherever that went.
const STAMP: &str = "last-backup";
const PREFIX: &str = "agent-memory-";

#[derive(Args)]
pub struct Backup {
    /// A new file, or a folder [default: the installation's backups folder, which keeps the last
    /// 14]
    path: Option<PathBuf>,
}

#[derive(Args)]
pub struct Restore {
    file: PathBuf,
    /// Back up the notes that are here, then put the archive in their place
    #[arg(long)]
    replace: bool,
}

impl Backup {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        let folder = folder(installation);
        let file = match self.path.as_ref().unwrap_or(&folder) {
            path if path.is_dir() || *path == folder => dated_file(path),
            path if path.to_string_lossy().ends_with('/') => {
                bail!("there is no folder {}", path.display())
            }
            path => std::path::absolute(path)?,
        };
        ensure!(!file.exists(), "{} exists; choose another name", file.display());
        let mut admin = installation.admin().await?;
        admin.begin_staging().await?;
        let saved = async {
            admin.stage_migrations().await?;
            save(installation, &mut admin, &file).await
        };
        let saved = saved.await;
        admin.end_staging().await?;
        saved?;
        unix::replace_file(
            &folder.join(STAMP),
            Timestamp::now().to_string().as_bytes(),
            0o600,
            None,
        )?;
        if self.path.is_none() {
            let kept = installation
                .site
                .layout
                .settings()?
                .keep_backups
                .map_or(KEEP_BACKUPS, NonZero::get);
            keep_newest(&folder, kept.into())?;
        }
        let result = json!({ "file": file, "bytes": file.metadata()?.len() });
        Ok(output.show(&result, || {
            format!("Saved {}. It holds every tenant's notes, private ones too.", file.display())
        })?)
    }
}

impl Restore {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        let cannot = || format!("cannot restore {}", self.file.display());
        let archive = File::open(&self.file).with_context(cannot)?;
        let mut admin = installation.admin().await?;
        let replaced =
            self.replace.then(|| dated_file(&folder(installation)).with_extension("replaced"));
        admin.begin_staging().await?;
        let loaded = load(installation, &mut admin, archive, replaced.as_deref()).await;
        let cleared = admin.end_staging().await;
        let tenants = loaded.with_context(cannot)?;
        cleared?;
        for index in Index::ALL {
            admin.vacuum(index).await?;
        }

        let reachable = installation.tenants();
        let unreachable =
            tenants.iter().filter(|(tenant, notes)| *notes > 0 && !reachable.contains(tenant));
        let mut advice: Vec<_> = unreachable
            .map(|(tenant, _)| {
                format!(
                    "nobody can reach the notes of {tenant} until `agent-memory tenant add \
                     {tenant}=GROUP`"
                )
            })
            .collect();
        let revived = admin.purged_but_present().await?.join(" ");
        advice.extend(
            (!revived.is_empty())
                .then(|| format!("these notes had been purged, in whole or in part: {revived}")),
        );
        let pinned = admin.pinned_model().await?;
        if installation.site.choice.info().is_ok_and(|model| !pinned.is(&model)) {
            advice.push(format!(
                "the vectors are from {}; run `agent-memory reembed`",
                pinned.identity
            ));
        }
        let notes: i64 = tenants.iter().map(|(_, notes)| notes).sum();
        output.show(&json!({ "notes": notes, "replaced": replaced, "advice": advice }), || {
            let before =
                replaced.iter().map(|file| format!(" What was here is in {}.", file.display()));
            format!("Restored {notes} note(s).{}", before.collect::<String>())
        })?;
        output.advise(&advice);
        Ok(())
    }
}

pub(super) fn last_time(installation: &Installation) -> Option<Timestamp> {
    fs::read_to_string(folder(installation).join(STAMP)).ok()?.trim().parse().ok()
}

/// Puts the archive in the place of the store, which is first saved to `replaced`. No call runs from
/// before that backup until the swap, so none is acknowledged and then lost. Gives each tenant with
/// its number of restored notes.
async fn load(
    installation: &Installation,
    admin: &mut Admin,
    archive: File,
    replaced: Option<&Path>,
) -> Result<Vec<(Tenant, i64)>> {
    let mut progress = Progress::default();
    progress.show("restoring");
    let mut restore = tool(installation, "pg_restore")?;
    unix::run_with_input(
        restore.args(["--no-owner", "--no-acl", "--single-transaction"]),
        archive,
    )?;
    let version = admin.set_aside().await?;
    admin.stage_migrations().await?;

    // `pg_dump` sees only what is committed, so the staging and the swap need a connection each.
    let mut second = installation.admin().await?;
    let swap = second.begin_swap().await?;
    match replaced {
        Some(file) => save(installation, admin, file).await?,
        None => ensure!(
            !swap.has_notes().await?,
            "this store has notes; give --replace to back them up and put the archive in their \
             place"
        ),
    }
    progress.show("restoring");
    let loaded = swap.load(version).await;
    if let Some(file) = replaced.filter(|_| loaded.is_err()) {
        // Nothing was replaced. After a failed commit that is not known, and the file stays.
        let _ = fs::remove_file(file);
    }
    let tenants = loaded?;
    swap.commit().await.map(|()| tenants)
}

/// Finishes the backup that `stage_migrations` began. The file appears whole or not at all, and only
/// its owner can read it.
async fn save(installation: &Installation, admin: &mut Admin, file: &Path) -> Result<()> {
    fs::create_dir_all(folder(installation))?;
    let cannot = || format!("cannot write {}", file.display());
    let archive =
        tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file)).with_context(cannot)?;
    let mut dump = tool(installation, "pg_dump")?;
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
fn tool(installation: &Installation, name: &str) -> Result<Command> {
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
        &database.to_string(),
        "--username",
        &database.owner_role(),
        "--schema",
        STAGING,
    ]);
    Ok(command)
}

fn folder(installation: &Installation) -> PathBuf {
    installation
        .team()
        .map_or(installation.site.layout.root.as_path(), |_| Path::new(DATA))
        .join("backups")
}

fn dated_file(folder: &Path) -> PathBuf {
    folder.join(format!("{PREFIX}{}.dump", Timestamp::now().strftime("%Y%m%dT%H%M%S%3fZ")))
}

fn keep_newest(folder: &Path, count: usize) -> Result<()> {
    let names =
        folder.read_dir()?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let is_dated = |name: &String| name.starts_with(PREFIX) && name.ends_with("Z.dump");
    let mut names: Vec<_> = names.filter(is_dated).collect();
    names.sort();
    Ok(names.iter().rev().skip(count).try_for_each(|name| fs::remove_file(folder.join(name)))?)
}
