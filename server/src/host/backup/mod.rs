//! `backup`: saves the whole store to one archive.

mod archive;
pub(super) mod inventory;
pub mod restore;
pub(super) mod status;
pub(super) mod trial;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use agent_memory_client::output::terminal::Output;
use anyhow::{Result, bail, ensure};
use clap::Args;
use jiff::Timestamp;
use serde::Serialize;

use self::archive::{dated_file, folder, keep_newest, save};
use super::installation::Installation;
use crate::unix;

const KEEP_BACKUPS: u16 = 14;
/// The file that holds the time of the last backup, wherever that went.
const STAMP: &str = "last-backup";

#[derive(Args)]
pub struct Backup {
    /// A new file, or a folder [default: the installation's backups folder, which keeps the last
    /// 14]
    path: Option<PathBuf>,
    /// Save nothing. Restore PATH, or else the last backup, into a scratch database and compare it
    #[arg(long)]
    verify: bool,
}

#[derive(Serialize)]
struct Saved {
    file: PathBuf,
    bytes: u64,
}

impl Backup {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        if self.verify {
            return trial::run(installation, self.path, output).await;
        }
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
        let items = serde_json::to_string(&inventory::take(installation)?)?;
        admin.begin_staging().await?;
        let saved = save(installation, &file, async |file| admin.dump(file, &items).await).await;
        admin.end_staging().await?;
        saved?;
        unix::replace_file(
            &folder.join(STAMP),
            Timestamp::now().to_string().as_bytes(),
            0o600,
            None,
        )?;
        if installation.team().is_some() {
            status::Status::publish()?;
        }
        if self.path.is_none() {
            let kept = installation
                .site
                .layout
                .settings()?
                .keep_backups
                .map_or(KEEP_BACKUPS, NonZero::get);
            keep_newest(&folder, kept.into())?;
        }
        Ok(output.present(&Saved { bytes: file.metadata()?.len(), file })?)
    }
}

pub(super) fn last_time(installation: &Installation) -> Option<Timestamp> {
    last_time_in(&folder(installation))
}

fn last_time_in(folder: &Path) -> Option<Timestamp> {
    fs::read_to_string(folder.join(STAMP)).ok()?.trim().parse().ok()
}

impl fmt::Display for Saved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Saved {}. It holds every tenant's notes, private ones too, and no keys, members or settings.",
            self.file.display()
        )
    }
}
