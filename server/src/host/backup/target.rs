//! What a restore finds here, which decides whether access and settings come back with the notes.
//!
//! They come back only to what is unused, so that a backup never undoes a revocation. A restore
//! itself puts that to use, so it records what it found, and a second run can finish an interrupted one.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Duration;

use agent_memory_client::user_files::age_of;
use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::manifest::Manifest;
use crate::host::installation::Installation;
use crate::service::site::Layout;
use crate::unix;

/// After this, an operator is likely to have finished an interrupted restore by hand.
const RESUMABLE_FOR: Duration = Duration::from_hours(24);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Target {
    /// This host has never been a server.
    NewHost,
    /// A server or a private store without notes, to which nobody has a key.
    Unused,
    /// A server in use, where the same holds for the backup's one tenant. The names of its people may
    /// be those of others here.
    NewTenant,
    InUse,
}

impl Target {
    /// `installation` is None on a host that is no team server.
    pub async fn find(
        installation: Option<&Installation>,
        layout: &Layout,
        saved: &Manifest,
    ) -> Result<Self> {
        if let Some(target) = Self::interrupted(layout, saved) {
            return Ok(target);
        }
        let Some(installation) = installation else {
            ensure!(
                !saved.roles.is_empty(),
                "it is from a private store; run `agent-memory setup` first"
            );
            ensure!(
                !layout.key_ring().exists(),
                "this host has been a server, and still has its keys; run `agent-memory setup` first"
            );
            return Ok(Self::NewHost);
        };
        // The settings and keys of a private store do not fit a team server, or the other way round.
        if saved.roles.is_empty() == installation.team().is_some() {
            return Ok(Self::InUse);
        }
        let mut with_notes = installation.admin().await?.tenants().await?;
        with_notes.retain(|(_, notes)| *notes > 0);
        let present = Manifest::of(installation)?;
        if with_notes.is_empty() && !present.grants_access() {
            return Ok(Self::Unused);
        }
        let Some(tenant) = &saved.tenant else { return Ok(Self::InUse) };
        let is_used = with_notes.iter().any(|(name, _)| name == tenant)
            || present.narrow_to(tenant)?.grants_access();
        Ok(if is_used { Self::InUse } else { Self::NewTenant })
    }

    fn interrupted(layout: &Layout, saved: &Manifest) -> Option<Self> {
        let file = record_file(layout);
        let (archive, target): (Timestamp, Self) =
            serde_json::from_slice(&fs::read(&file).ok()?).ok()?;
        (archive == saved.taken_at && age_of(&file)? < RESUMABLE_FOR).then_some(target)
    }

    pub fn record(self, layout: &Layout, saved: &Manifest) -> Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(layout.operator_passwords())?;
        unix::replace_file(
            &record_file(layout),
            &serde_json::to_vec(&(saved.taken_at, self))?,
            0o600,
            None,
        )
    }

    pub fn forget(layout: &Layout) -> Result<()> {
        Ok(fs::remove_file(record_file(layout))?)
    }
}

fn record_file(layout: &Layout) -> PathBuf {
    layout.operator_passwords().join("restore-under-way")
}
