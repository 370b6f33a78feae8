//! The ids that root's PostgreSQL runs under, since it refuses to run as root.
//!
//! Other programs share `nobody`, and a private store adds no account to the machine. So it takes a
//! number that no user or group has.

use std::ops::RangeInclusive;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::Path;

use anyhow::{Context, Result};
use nix::unistd::{Gid, Group, Uid, User};

/// Debian and systemd hand out none of these, and a rootless container has them in its range.
const UNASSIGNED: RangeInclusive<u32> = 65520..=65533;

#[derive(Clone, Copy)]
pub struct Account {
    pub uid: Uid,
    pub gid: Gid,
}

impl Account {
    pub fn unassigned() -> Result<Self> {
        let is_free = |id: &u32| {
            matches!(User::from_uid((*id).into()), Ok(None))
                && matches!(Group::from_gid((*id).into()), Ok(None))
        };
        let id = UNASSIGNED.into_iter().find(is_free).context(
            "every user id from 65520 to 65533 is taken; run the private store as another user than root",
        )?;
        Ok(Self { uid: id.into(), gid: id.into() })
    }

    /// `initdb` wants a user with a name. The group still sets it apart from other processes of
    /// `nobody`, so the kernel keeps those out of its memory and its open files.
    pub fn for_initdb(self) -> Result<Self> {
        Ok(Self { uid: crate::unix::user("nobody")?.uid, ..self })
    }

    pub fn ids(self) -> (Uid, Gid) {
        (self.uid, self.gid)
    }

    pub fn owns(self, path: &Path) -> bool {
        path.metadata().is_ok_and(|found| found.uid() == self.uid.as_raw())
    }

    /// Takes over a folder with all that is in it. The folder itself comes last, so that an
    /// interrupted change is taken up again.
    pub fn take_over(self, folder: &Path) -> Result<()> {
        if self.owns(folder) {
            return Ok(());
        }
        for entry in walkdir::WalkDir::new(folder).contents_first(true) {
            let path = entry?.into_path();
            lchown(&path, Some(self.uid.as_raw()), Some(self.gid.as_raw()))
                .with_context(|| format!("cannot change the owner of {}", path.display()))?;
        }
        Ok(())
    }
}
