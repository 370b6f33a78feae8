//! `purge`: the one command that erases.

use std::fmt;

use agent_memory_client::output::terminal::{self, Output};
use anyhow::{Result, bail, ensure};
use clap::Args;
use serde::Serialize;
use serde_json::json;

use crate::domain::caller::Tenant;
use crate::host::installation::Installation;
use crate::service::curation::retract;
use crate::store::admin::Admin;
use crate::store::admin::purge::{Purged, Target};
use crate::unix;

const OUT_OF_REACH: &str = "Backups, git repositories, PostgreSQL's write-ahead log and the free space in its files are out of purge's reach.";

pub const NOT_VACUUMED: &str =
    "what was erased can no longer be read, but is still in PostgreSQL's files";
pub const VACUUM_AGAIN: &str = "run `agent-memory purge --vacuum`";

#[derive(Args)]
pub struct Purge {
    /// The notes to erase
    #[arg(value_name = "ID", required_unless_present_any = ["user", "vacuum"], conflicts_with = "user")]
    ids: Vec<String>,
    /// Erase this user's notes, ratings and searches, and their edits of other people's notes
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Erase nothing more. Finish a purge or a mask whose vacuum failed, as on a full disk
    #[arg(long, conflicts_with_all = ["ids", "user"])]
    vacuum: bool,
    /// [default: every tenant]
    #[arg(long)]
    tenant: Option<Tenant>,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

#[derive(Serialize)]
struct PurgeReport {
    purged: Vec<Purged>,
    /// False if what was erased is still in the files of the tables.
    vacuumed: bool,
    advice: Vec<String>,
}

impl Purge {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        let mut admin = installation.admin().await?;
        if self.vacuum {
            admin.vacuum_erased().await?;
            return Ok(output.show(&json!({ "vacuumed": true }), || "Vacuumed.".into())?);
        }
        let ids: Vec<_> = self.ids.iter().map(|id| id.trim().to_lowercase()).collect();
        let target = self.user.as_deref().map_or(Target::Notes(&ids), Target::Author);

        let found = self.find(&mut admin, &target).await?;
        if let Some(id) =
            ids.iter().find(|id| !found.iter().any(|purged| purged.erased.contains(id)))
        {
            bail!("there is no note {id:?}; nothing was erased");
        }
        ensure!(
            !found.is_empty(),
            "nothing here was written, rated or searched by {:?}",
            self.user.as_deref().unwrap_or_default()
        );
        if !self.yes {
            terminal::confirm(&format!("This erases {}, for good.", summary(&found)))?;
        }
        let mut calls = installation.calls_even_in_closed(&admin, "retract").await?;
        calls.retain(|call| self.tenant.as_ref().is_none_or(|it| *it == call.caller.tenant));
        let mut remarks = Vec::new();
        for call in &calls {
            let found = found.iter().find(|it| it.tenant == call.caller.tenant);
            remarks.extend(retract::erase(call, found.map_or(&[], |it| &it.versions)).await?);
        }
        output.advise(&remarks);
        let (operator, mut purged, mut failure) = (unix::invoking_user(), Vec::new(), None);
        for Purged { tenant, .. } in &found {
            match admin.purge(tenant, &target, Some(&operator)).await {
                Ok(done) => purged.push(done),
                Err(error) if purged.is_empty() => return Err(error),
                Err(error) => {
                    failure = Some(error.context(format!("nothing was erased in {tenant}")))
                }
            }
        }
        // From here on the notes are gone, and the report has to say so whatever else fails.
        let mut late = Vec::from_iter(vacuum(&admin).await);
        let vacuumed = late.is_empty();
        // One of the notes may have been promoted between the retraction and the erasure.
        for call in &calls {
            let retracted = retract::retract(call).await;
            late.extend(retracted.unwrap_or_else(|error| {
                vec![format!(
                    "could not look for its bullets again ({error:#}); run `agent-memory doctor`"
                )]
            }));
        }
        late.retain(|remark| !remarks.contains(remark));
        output.advise(&late);
        remarks.extend(late);
        remarks.push(OUT_OF_REACH.into());
        output.present(&PurgeReport { purged, vacuumed, advice: remarks })?;
        failure.map_or(Ok(()), Err)
    }

    /// What would be erased, in each tenant that has any of it.
    async fn find(&self, admin: &mut Admin, target: &Target<'_>) -> Result<Vec<Purged>> {
        let mut all = Vec::new();
        for (tenant, _) in admin.tenants().await? {
            if self.tenant.as_ref().is_none_or(|chosen| *chosen == tenant) {
                all.push(admin.purge(&tenant, target, None).await?);
            }
        }
        ensure!(!all.is_empty(), "there is no such tenant; `agent-memory tenant list` shows them");
        all.retain(|purged| !purged.is_empty());
        Ok(all)
    }
}

/// Takes what was erased out of the files. Gives advice if that fails.
pub async fn vacuum(admin: &Admin) -> Option<String> {
    let error = admin.vacuum_erased().await.err()?;
    Some(format!(
        "{NOT_VACUUMED}, since the vacuum failed ({error:#}); mend that, and {VACUUM_AGAIN}"
    ))
}

fn summary(all: &[Purged]) -> String {
    let describe = |Purged { tenant, erased, reverted, records, .. }: &Purged| {
        let mut parts = vec![format!("{} note(s)", erased.len())];
        if !reverted.is_empty() {
            parts.push(format!("the edits of {} more", reverted.len()));
        }
        if *records > 0 {
            parts.push(format!("{records} record(s) of ratings, reads and searches"));
        }
        format!("{} in {tenant}", parts.join(" and "))
    };
    all.iter().map(describe).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for PurgeReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Erased {}.", summary(&self.purged))?;
        for id in self.purged.iter().flat_map(|purged| &purged.orphaned) {
            writeln!(f, "{id} stays superseded; update_memory can restore it.")?;
        }
        f.write_str(OUT_OF_REACH)
    }
}
