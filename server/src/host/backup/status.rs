//! What the metrics say of the backups. A team server's listener cannot enter their folder, so it
//! reads a public copy.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::archive::{folder, team_folder};
use super::{last_time_in, trial};
use crate::host::installation::Installation;
use crate::host::paths::BACKUP_STATUS;
use crate::unix;

#[derive(Default, Serialize, Deserialize)]
pub struct Status {
    pub saved_at: Option<Timestamp>,
    pub trial: Option<LastTrial>,
}

#[derive(Serialize, Deserialize)]
pub struct LastTrial {
    pub at: Timestamp,
    pub has_passed: bool,
}

impl Status {
    pub fn of(installation: &Installation) -> Self {
        if installation.team().is_none() || unix::is_root() {
            return Self::in_folder(&folder(installation));
        }
        serde_json::from_slice(&fs::read(public_copy()).unwrap_or_default()).unwrap_or_default()
    }

    /// Brings a team server's public copy up to date.
    pub fn publish() -> Result<()> {
        let status = serde_json::to_vec(&Self::in_folder(&team_folder()))?;
        unix::replace_file(&public_copy(), &status, 0o644, None)
    }

    fn in_folder(folder: &Path) -> Self {
        let trial = trial::last_in(folder);
        Self {
            saved_at: last_time_in(folder),
            trial: trial.map(|it| LastTrial { at: it.at, has_passed: it.fault.is_none() }),
        }
    }
}

fn public_copy() -> PathBuf {
    Path::new(BACKUP_STATUS).join("status.json")
}
