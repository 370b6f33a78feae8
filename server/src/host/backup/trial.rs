//! `backup --verify`: restores an archive into a scratch database, and compares it with the
//! checksums that the backup took of the store.

use std::fmt;
use std::path::{Path, PathBuf};

use agent_memory_client::output::terminal::{Output, Progress};
use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use super::archive::{self, Archive};
use crate::host::backup_status::{Trial, folder, record_trial};
use crate::host::installation::Installation;
use crate::store::admin::Admin;

pub async fn run(
    installation: &Installation,
    named: Option<PathBuf>,
    identity: Option<&Path>,
    output: Output,
) -> Result<()> {
    let folder = folder(installation);
    let newest = archive::newest_first(&folder).unwrap_or_default().into_iter().next();
    let file = named.or(newest.clone()).with_context(|| {
        format!("there is no backup in {}; run `agent-memory backup`", folder.display())
    })?;
    let admin = installation.admin().await?;
    ensure!(
        admin.may_create_databases().await?,
        "the schema's owner may not create a scratch database; {}",
        grant(installation)
    );
    let archive = Archive::open(&file, &installation.site.layout, identity);
    // The operator's wrong key says nothing about the backup.
    let archive = match (archive, identity) {
        (Err(error), Some(_)) => {
            return Err(error.context(format!("cannot verify {}", file.display())));
        }
        (archive, _) => archive,
    };
    let outcome = async { restore_and_compare(installation, &admin, archive?).await }.await;
    let fault = outcome.as_ref().err().map(|error| format!("{error:#}"));
    let trial =
        Trial { file, at: Timestamp::now(), compared_rows: outcome.unwrap_or_default(), fault };
    if newest.as_ref() == Some(&trial.file) {
        record_trial(installation, &trial)?;
    }
    match &trial.fault {
        Some(fault) => bail!("cannot verify {}: {fault}", trial.file.display()),
        None => Ok(output.present(&trial)?),
    }
}

/// How an operator lets the owner make the scratch database.
pub fn grant(installation: &Installation) -> String {
    format!(
        "in the database, run `ALTER ROLE \"{}\" CREATEDB`",
        installation.site.database.owner_role()
    )
}

async fn restore_and_compare(
    installation: &Installation,
    admin: &Admin,
    mut archive: Archive,
) -> Result<Option<u64>> {
    let site = &installation.site;
    let mut progress = Progress::default();
    progress.show("restoring");
    admin.begin_staging().await?;
    let compared = async {
        let scratch = admin.create_scratch(&site.owner_login()?).await?;
        archive.load(installation, &site.database.scratch())?;
        progress.show("comparing");
        scratch.compare_staged().await
    };
    let compared = compared.await;
    admin.drop_scratch().await?;
    admin.end_staging().await?;
    compared
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.file.display();
        match self.compared_rows {
            Some(rows) => write!(f, "{file} restores, and its {rows} rows are as they were saved."),
            None => write!(f, "{file} restores. It is too old to have checksums to compare."),
        }
    }
}
