//! Whether there is a recent backup, whether one has been shown to restore, and what a restore has left out.

use agent_memory_client::output::report::Finding;
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::host::backup::{inventory, trial};
use crate::host::backup_encryption::Recipients;
use crate::host::backup_status::{self, Trial, folder};
use crate::host::installation::Installation;
use crate::store::admin::Admin;

/// A backup this old means that two nightly ones were missed.
const MAX_BACKUP_AGE: SignedDuration = SignedDuration::from_hours(50);
/// And this, that two weekly trials were.
const MAX_TRIAL_AGE: SignedDuration = SignedDuration::from_hours(15 * 24);
const VERIFY: &str = "run `agent-memory backup --verify`";

pub async fn last_backup(installation: &Installation, admin: &Admin) -> Result<Vec<Finding>> {
    let last = backup_status::last_backup(&folder(installation));
    let age = Timestamp::now().duration_since(last.unwrap_or(admin.created_at().await?));
    let cause = last.map_or("there is no backup yet".into(), |_| {
        format!("the last backup is {} days old", age.as_hours() / 24)
    });
    Ok(match (age > MAX_BACKUP_AGE, installation.team()) {
        (true, Some(_)) => vec![Finding::fault(
            cause,
            "run `agent-memory backup`, and see `systemctl status agent-memory-backup`",
        )],
        (false, _) if last.is_some() => Vec::new(),
        _ => vec![Finding::warning(cause, "run `agent-memory backup`")],
    })
}

pub async fn last_trial(installation: &Installation, admin: &Admin) -> Result<Vec<Finding>> {
    if !admin.may_create_databases().await? {
        let cause = "no backup can be tried, since the schema's owner may not create a database";
        return Ok(vec![Finding::warning(cause, trial::grant(installation))]);
    }
    let last = backup_status::last_trial(&folder(installation));
    let since = last.as_ref().map_or(admin.created_at().await?, |trial| trial.at);
    let age = Timestamp::now().duration_since(since);
    Ok(vec![match last {
        Some(Trial { file, fault: Some(fault), .. }) => Finding::fault(
            format!("{} did not restore: {fault}", file.display()),
            format!("mend that, run `agent-memory backup`, and {VERIFY}"),
        ),
        _ if age > MAX_TRIAL_AGE && installation.team().is_some() => Finding::warning(
            format!("no backup has been tried for {} days", age.as_hours() / 24),
            VERIFY,
        ),
        Some(_) => return Ok(Vec::new()),
        None => Finding::unset("no backup has been tried yet", VERIFY),
    }])
}

pub fn missing_since_a_restore(installation: &Installation) -> Result<Vec<Finding>> {
    let record = inventory::record_file(installation);
    let finding = |inventory::Item { name, remedy }| {
        Finding::warning(
            format!("{name} was on the host of the restored backup, and is missing here"),
            format!("{remedy}; or, once nothing more is wanted, delete {}", record.display()),
        )
    };
    Ok(inventory::still_missing(installation)?.into_iter().map(finding).collect())
}

pub fn encryption(installation: &Installation) -> Result<Vec<Finding>> {
    let recipients = installation.site.layout.settings()?.backup_recipients.unwrap_or_default();
    if Recipients::parse(&recipients)?.is_some() {
        return Ok(Vec::new());
    }
    Ok(vec![Finding::unset(
        "backups are not encrypted, and so lack the secrets that a new host needs",
        "make a key with `age-keygen`, and run `agent-memory setup --backup-recipient AGE1…`",
    )])
}
