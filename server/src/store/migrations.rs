//! The schema's versions, and the way from any older one to this binary's.

mod project_keys;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use tokio_postgres::Transaction;

use crate::domain::failure::{Code, Failure, Outcome};

/// Version n is the n-th. A released one never changes.
const MIGRATIONS: &[&str] = &[
    include_str!("../../../sql/0001_walls.sql"),
    include_str!("../../../sql/0002_notes.sql"),
    include_str!("../../../sql/0003_events.sql"),
    include_str!("../../../sql/0004_sessions.sql"),
    include_str!("../../../sql/0005_knowledge.sql"),
    include_str!("../../../sql/0006_decisions.sql"),
    include_str!("../../../sql/0007_bullets.sql"),
    include_str!("../../../sql/0008_projects.sql"),
    include_str!("../../../sql/0009_links.sql"),
    include_str!("../../../sql/0010_jobs.sql"),
    include_str!("../../../sql/0011_terms.sql"),
    include_str!("../../../sql/0012_trust.sql"),
    include_str!("../../../sql/0013_reviews.sql"),
    include_str!("../../../sql/0014_operations.sql"),
    include_str!("../../../sql/0015_tallies.sql"),
    include_str!("../../../sql/0016_claims.sql"),
    include_str!("../../../sql/0017_triggers.sql"),
    include_str!("../../../sql/0018_record.sql"),
    include_str!("../../../sql/0019_rules.sql"),
    include_str!("../../../sql/0020_versions.sql"),
    include_str!("../../../sql/0021_counts.sql"),
];

/// The last migration that empties the keyword index, because the rules for terms have changed.
pub(super) const EMPTIES_KEYWORD_INDEX: i32 = 12;

pub const VERSION: i32 = MIGRATIONS.len() as i32;

pub fn check(found: i32) -> Outcome<()> {
    match found.cmp(&VERSION) {
        std::cmp::Ordering::Equal => Ok(()),
        std::cmp::Ordering::Less => Err(incomplete()),
        std::cmp::Ordering::Greater => Err(Code::SchemaMismatch.because(format!(
            "the database has schema version {found}, and this agent-memory knows only up to \
             {VERSION}; upgrade agent-memory and connect anew"
        ))),
    }
}

pub(super) fn incomplete() -> Failure {
    Code::SchemaMismatch.because(format!(
        "the database is not yet at schema version {VERSION}; ask an operator to run \
         `agent-memory setup`, or for a private store run `agent-memory --local stop`"
    ))
}

/// Applies what is missing up to a version, inside `tx`, so a kill leaves the old schema whole.
/// Gives the version that was there.
pub(super) async fn apply(tx: &Transaction<'_>, up_to: i32) -> Result<i32> {
    tx.batch_execute(
        "CREATE TABLE IF NOT EXISTS migrations (
             version    integer PRIMARY KEY,
             checksum   text NOT NULL,
             applied_at timestamptz NOT NULL DEFAULT now());
         LOCK migrations IN SHARE ROW EXCLUSIVE MODE",
    )
    .await?;
    let applied = tx.query("SELECT checksum FROM migrations ORDER BY version", &[]).await?;
    let found = applied.len() as i32;
    if found > VERSION {
        check(found)?;
    }
    for (version, sql) in (1..=up_to).zip(MIGRATIONS) {
        // A checkout on Windows has other line endings.
        let checksum = hex::encode(Sha256::digest(sql.replace('\r', "")));
        if let Some(row) = applied.get(version as usize - 1) {
            ensure!(
                row.get::<_, &str>(0) == checksum,
                "migration {version} in the database is not the one in this binary; use the build \
                 that made the database"
            );
            continue;
        }
        tx.batch_execute(sql).await.with_context(|| format!("migration {version} failed"))?;
        if version == 8 {
            project_keys::convert(tx).await.context("migration 8 failed")?;
        }
        let record = "INSERT INTO migrations (version, checksum) VALUES ($1, $2)";
        tx.execute(record, &[&version, &checksum]).await?;
    }
    Ok(found)
}
