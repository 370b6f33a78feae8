//! `mask`: checks what is stored against today's masking rules.

use std::fmt;

use agent_memory_client::output::terminal::{self, Output};
use agent_memory_client::table;
use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;

use crate::domain::caller::Tenant;

use crate::host::installation::Installation;
use crate::service::call::CuratorCall;
use crate::service::curation::retract;
use crate::service::knowledge;
use crate::store::admin::Admin;
use crate::store::admin::secrets::Finding;
use crate::unix;

const STILL_EXPOSED: &str = "Change these secrets: members may have read them, and backups, \
                             exports and the sources' own files still have them.";

#[derive(Args)]
pub struct Mask {
    /// Mask them, for good. Without this, it only lists them
    #[arg(long)]
    apply: bool,
    /// [default: every tenant]
    #[arg(long)]
    tenant: Option<Tenant>,
    /// Do not ask first
    #[arg(long, short, requires = "apply")]
    yes: bool,
}

#[derive(Serialize)]
struct MaskReport<'a> {
    found: Vec<&'a Finding>,
    masked: bool,
    advice: Vec<String>,
}

impl Mask {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        let mut admin = installation.admin().await?;
        let mut calls = installation.calls_even_in_closed(&admin, "retract").await?;
        calls.retain(|call| self.tenant.as_ref().is_none_or(|it| *it == call.caller.tenant));
        ensure!(
            !calls.is_empty(),
            "there is no such tenant; `agent-memory tenant list` shows them"
        );
        let mut by_tenant = Vec::new();
        for call in &calls {
            let mut found = admin.find_secrets(&call.caller.tenant).await?;
            found.extend(knowledge::secrets::check(call, false).await?);
            by_tenant.extend((!found.is_empty()).then_some((call, found)));
        }
        let found: Vec<_> = by_tenant.iter().flat_map(|(_, found)| found).collect();
        let count = found.len();
        if count > 0 {
            output.say(&table!(found, tenant, kind, id, version, secrets))?;
        }

        let (is_masked, mut advice) = (self.apply && count > 0, Vec::new());
        if is_masked {
            if !self.yes {
                terminal::confirm(&format!("This masks secrets in {count} place(s), for good."))?;
            }
            for (call, found) in &by_tenant {
                advice.extend(mask(&mut admin, call, found).await?);
            }
            advice.extend(super::purge::vacuum(&admin).await);
            advice.push(STILL_EXPOSED.into());
        }
        let report = MaskReport { found, masked: is_masked, advice };
        output.present(&report)?;
        output.advise(&report.advice);
        Ok(())
    }
}

/// Says what became of the notes' bullets in git.
async fn mask(admin: &mut Admin, call: &CuratorCall, found: &[Finding]) -> Result<Vec<String>> {
    let version = |it: &Finding| Some((it.id.clone().into(), it.version?));
    let reworded: Vec<_> = found.iter().filter(|it| it.is_in_content).filter_map(version).collect();
    let remarks = retract::erase(call, &reworded).await?;
    admin.mask_secrets(&call.caller.tenant, found, &unix::invoking_user()).await?;
    knowledge::secrets::check(call, true).await.map(|_| remarks)
}

impl fmt::Display for MaskReport<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.found.len() {
            0 => f.write_str("Nothing stored looks like a secret."),
            count if self.masked => write!(f, "Masked secrets in {count} place(s)."),
            count => {
                write!(f, "{count} place(s) hold what looks like a secret; --apply masks them.")
            }
        }
    }
}
