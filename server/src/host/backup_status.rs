//! When the last backup was made, and how its verification went.
//!
//! A team server's metrics listener cannot enter the backups' folder, so it reads a public summary.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::installation::Installation;
use super::paths::{BACKUP_STATUS, DATA};
use crate::unix;

/// The file that holds the time of the last backup, wherever that went.
const STAMP: &str = "last-backup";
/// The file that holds the last [`Trial`] of the newest backup.
const RECORD: &str = "last-verification";

#[derive(Serialize, Deserialize)]
pub struct Trial {
    pub file: PathBuf,
    pub at: Timestamp,
    /// None for an archive that has no checksums.
    pub compared_rows: Option<u64>,
    pub fault: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    pub saved_at: Option<Timestamp>,
    /// When a backup was last verified, and whether it passed.
    pub trial: Option<(Timestamp, bool)>,
}

pub fn folder(installation: &Installation) -> PathBuf {
    installation.team().map_or(installation.site.layout.root.join("backups"), |_| team_folder())
}

fn team_folder() -> PathBuf {
    Path::new(DATA).join("backups")
}

pub fn last_backup(folder: &Path) -> Option<Timestamp> {
    fs::read_to_string(folder.join(STAMP)).ok()?.trim().parse().ok()
}

pub fn last_trial(folder: &Path) -> Option<Trial> {
    serde_json::from_slice(&fs::read(folder.join(RECORD)).ok()?).ok()
}

pub fn record_backup(installation: &Installation) -> Result<()> {
    record(installation, STAMP, Timestamp::now().to_string().as_bytes())
}

pub fn record_trial(installation: &Installation, trial: &Trial) -> Result<()> {
    record(installation, RECORD, &serde_json::to_vec(trial)?)
}

fn record(installation: &Installation, name: &str, content: &[u8]) -> Result<()> {
    unix::replace_file(&folder(installation).join(name), content, 0o600, None)?;
    if installation.team().is_some() { Summary::publish() } else { Ok(()) }
}

impl Summary {
    pub fn of(installation: &Installation) -> Self {
        if installation.team().is_none() || unix::is_root() {
            return Self::in_folder(&folder(installation));
        }
        serde_json::from_slice(&fs::read(public_copy()).unwrap_or_default()).unwrap_or_default()
    }

    /// Brings a team server's public copy up to date.
    pub fn publish() -> Result<()> {
        let summary = serde_json::to_vec(&Self::in_folder(&team_folder()))?;
        if fs::read(public_copy()).is_ok_and(|present| present == summary) {
            return Ok(());
        }
        unix::replace_file(&public_copy(), &summary, 0o644, None)
    }

    fn in_folder(folder: &Path) -> Self {
        let trial = last_trial(folder).map(|trial| (trial.at, trial.fault.is_none()));
        Self { saved_at: last_backup(folder), trial }
    }
}

fn public_copy() -> PathBuf {
    Path::new(BACKUP_STATUS).join("status.json")
}
