//! `backup`: saves the whole installation, or one tenant, to one archive.

mod access;
mod archive;
pub(super) mod inventory;
mod manifest;
mod new_server;
pub mod restore;
mod secrets;
mod target;
pub(super) mod trial;

use std::fmt;
use std::num::NonZero;
use std::path::PathBuf;

use agent_memory_client::output::terminal::Output;
use anyhow::{Result, bail, ensure};
use clap::Args;
use serde::Serialize;

use self::archive::{PREFIX, dated_file, keep_newest, save};
use self::manifest::Manifest;
use self::secrets::Secrets;
use super::backup_encryption::Recipients;
use super::backup_status::{folder, record_backup};
use super::installation::Installation;
use crate::domain::caller::Tenant;
use crate::store::admin::dump::Contents;

const KEEP_BACKUPS: u16 = 14;

#[derive(Args)]
pub struct Backup {
    /// A new file, or a folder [default: the installation's backups folder, which keeps the last
    /// 14]
    path: Option<PathBuf>,
    /// Save only this tenant, to restore it into another server
    #[arg(long, conflicts_with = "verify")]
    tenant: Option<Tenant>,
    /// Encrypt it to this age recipient, and so save the secrets too. Repeat it for several [default:
    /// `backup_recipients` in the settings]
    #[arg(long = "recipient", value_name = "AGE1…", conflicts_with = "verify")]
    recipients: Vec<String>,
    /// Save nothing. Restore PATH, or else the last backup, into a scratch database and compare it
    #[arg(long)]
    verify: bool,
    /// Verify with this age key [default: the installation's own]
    #[arg(long, value_name = "FILE", requires = "verify")]
    identity: Option<PathBuf>,
}

#[derive(Serialize)]
struct Saved {
    file: PathBuf,
    bytes: u64,
    tenant: Option<Tenant>,
    encrypted: bool,
    /// What a new host would need, and the archive does not hold.
    lacks: Vec<String>,
}

impl Backup {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        if self.verify {
            return trial::run(installation, self.path, self.identity.as_deref(), output).await;
        }
        let recipients = match Recipients::parse(&self.recipients)? {
            None => recipients_in_the_settings(installation)?,
            given => given,
        };
        let (tenant, encrypted) = (self.tenant.as_ref(), recipients.is_some());
        let file = self.file(installation, encrypted)?;
        let mut admin = installation.admin().await?;
        if let Some(tenant) = tenant {
            let is_known = admin.has_tenant(tenant).await?;
            ensure!(is_known, "there is no tenant {tenant}; `agent-memory tenant list` shows them");
        }
        let manifest = manifest_for(installation, tenant, encrypted)?;
        let contents = Contents { manifest: &manifest.to_json(), tenant };
        admin.begin_staging().await?;
        let dump = async |out: &mut dyn std::io::Write| admin.dump(out, &contents).await;
        let saved = save(installation, &file, recipients.as_ref(), dump).await;
        admin.end_staging().await?;
        saved?;
        if tenant.is_none() {
            self.record(installation)?;
        }
        let (bytes, lacks) = (file.metadata()?.len(), lacks(installation, &manifest)?);
        Ok(output.present(&Saved { file, bytes, tenant: self.tenant, encrypted, lacks })?)
    }

    fn file(&self, installation: &Installation, is_encrypted: bool) -> Result<PathBuf> {
        let folder = folder(installation);
        // A tenant's archive has another name, so that it takes the place of no whole backup.
        let prefix = self.tenant.as_ref().map_or(PREFIX.into(), |name| format!("tenant-{name}-"));
        let file = match self.path.as_ref().unwrap_or(&folder) {
            path if path.is_dir() || *path == folder => {
                dated_file(path, &prefix, "dump", is_encrypted)
            }
            path if path.to_string_lossy().ends_with('/') => {
                bail!("there is no folder {}", path.display())
            }
            path => std::path::absolute(path)?,
        };
        ensure!(!file.exists(), "{} exists; choose another name", file.display());
        Ok(file)
    }

    /// Notes the time for `doctor` and the metrics, and drops the oldest of the nightly backups.
    fn record(&self, installation: &Installation) -> Result<()> {
        record_backup(installation)?;
        if self.path.is_some() {
            return Ok(());
        }
        let kept = installation.site.layout.settings()?.keep_backups;
        keep_newest(&folder(installation), kept.map_or(KEEP_BACKUPS, NonZero::get).into())
    }
}

fn recipients_in_the_settings(installation: &Installation) -> Result<Option<Recipients>> {
    Recipients::parse(&installation.site.layout.settings()?.backup_recipients.unwrap_or_default())
}

/// Secrets go only into an encrypted backup, and never with a tenant, since they are the server's.
fn manifest_for(
    installation: &Installation,
    tenant: Option<&Tenant>,
    is_encrypted: bool,
) -> Result<Manifest> {
    let mut manifest = Manifest::of(installation)?;
    if let Some(tenant) = tenant {
        return manifest.narrow_to(tenant);
    }
    if is_encrypted {
        manifest.secrets = Some(Secrets::of(installation)?);
    }
    Ok(manifest)
}

fn lacks(installation: &Installation, manifest: &Manifest) -> Result<Vec<String>> {
    let is_without_secrets = manifest.secrets.is_none() && manifest.tenant.is_none();
    let mut lacks = if is_without_secrets { Secrets::describe(installation)? } else { Vec::new() };
    // They would name people of other tenants.
    if manifest.tenant.is_some()
        && Manifest::of(installation)?.links.iter().any(|link| link.blocked)
    {
        lacks.push("the blocks on removed members' identities, which `identity list` shows".into());
    }
    let unread = manifest.members.iter().filter(|member| member.public_keys.is_none());
    lacks.extend(
        unread.map(|member| format!("the SSH keys of {}, which cannot be read", member.name)),
    );
    Ok(lacks)
}

impl fmt::Display for Saved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whose =
            self.tenant.as_ref().map_or("all notes".into(), |it| format!("the notes of {it}"));
        write!(f, "Saved {}. It holds {whose}, private ones too, ", self.file.display())?;
        f.write_str("with the members, keys and settings.")?;
        f.write_str(if self.encrypted { " It is encrypted." } else { " It is not encrypted." })?;
        if !self.lacks.is_empty() {
            write!(f, "\nIt lacks {}.", self.lacks.join(", "))?;
            if !self.encrypted && self.tenant.is_none() {
                f.write_str(" Secrets go only into a backup with a --recipient.")?;
            }
        }
        Ok(())
    }
}
