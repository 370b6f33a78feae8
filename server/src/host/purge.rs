//! `purge`: the one command that erases.

use std::fmt;

use agent_memory_client::terminal::{self, Output};
use anyhow::{Result, bail, ensure};
use clap::Args;
use serde::Serialize;

use crate::domain::caller::Tenant;
use crate::host::installation::Installation;
use crate::service::curation::retract;
use crate::store::admin::Admin;
use crate::store::admin::purge::{Purged, Target};
use crate::unix;

const OUT_OF_REACH: &str =
    "Backups, git repositories and PostgreSQL's write-ahead log are out of purge's reach.";

#[derive(Args)]
pub struct Purge {
    /// The notes to erase
    #[arg(value_name = "ID", required_unless_present = "user", conflicts_with = "user")]
    ids: Vec<String>,
    /// Erase this user's notes, and their edits of other people's
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// [default: every tenant]
    #[arg(long, alias = "role")]
    tenant: Option<Tenant>,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

#[derive(Serialize)]
struct PurgeReport {
    purged: Vec<Purged>,
    advice: Vec<String>,
}

impl Purge {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        let mut admin = installation.admin().await?;
        let ids: Vec<_> = self.ids.iter().map(|id| id.trim().to_lowercase()).collect();
        let target = self.user.as_deref().map_or(Target::Notes(&ids), Target::Author);

        let found = self.in_each_tenant(&mut admin, &target, None).await?;
        if let Some(id) =
            ids.iter().find(|id| !found.iter().any(|purged| purged.erased.contains(id)))
        {
            bail!("there is no note {id:?}; nothing was erased");
        }
        ensure!(
            !found.is_empty(),
            "nothing here was written by {:?}",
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
        let purged = self.in_each_tenant(&mut admin, &target, Some(&unix::invoking_user())).await?;
        // One of the notes may have been promoted between the retraction and the erasure.
        for call in &calls {
            let mut late = retract::retract(call).await?;
            late.retain(|remark| !remarks.contains(remark));
            output.advise(&late);
            remarks.extend(late);
        }
        remarks.push(OUT_OF_REACH.into());

        Ok(output.present(&PurgeReport { purged, advice: remarks })?)
    }

    /// Erases the target in the name of `operator`. Without one, it only finds what would go.
    async fn in_each_tenant(
        &self,
        admin: &mut Admin,
        target: &Target<'_>,
        operator: Option<&str>,
    ) -> Result<Vec<Purged>> {
        let mut all = Vec::new();
        for (tenant, _) in admin.tenants().await? {
            if self.tenant.as_ref().is_none_or(|chosen| *chosen == tenant) {
                all.push(admin.purge(&tenant, target, operator).await?);
            }
        }
        ensure!(!all.is_empty(), "there is no such tenant; `agent-memory tenant list` shows them");
        all.retain(|purged| purged.erased.len() + purged.reverted.len() > 0);
        Ok(all)
    }
}

fn summary(all: &[Purged]) -> String {
    let describe = |Purged { tenant, erased, reverted, .. }: &Purged| match reverted.len() {
        0 => format!("{} note(s) in {tenant}", erased.len()),
        edited => format!("{} note(s) and the edits of {edited} more in {tenant}", erased.len()),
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
