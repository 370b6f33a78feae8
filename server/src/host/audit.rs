//! `audit`: shows who called what.

use std::fmt;

use agent_memory_client::commands::local_time;
use agent_memory_client::output::terminal::Output;
use agent_memory_client::table;
use anyhow::{Context, Result, ensure};
use clap::Args;
use jiff::Timestamp;
use jiff::civil::Time;
use serde::Serialize;

use crate::domain::caller::Tenant;
use crate::host::installation::Installation;
use crate::service::tools::params::parse_instant;
use crate::store::admin::events::{AuditEvent, AuditFilter};

#[derive(Args)]
pub struct Audit {
    #[arg(long)]
    tenant: Option<Tenant>,
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Calls that changed or showed this note
    #[arg(long, value_name = "ID")]
    note: Option<String>,
    /// At or after this RFC 3339 time or date
    #[arg(long, value_name = "TIME", value_parser = |text: &str| instant(text, Time::MIN))]
    since: Option<Timestamp>,
    /// At or before this time or date
    #[arg(long, value_name = "TIME", value_parser = |text: &str| instant(text, Time::MAX))]
    until: Option<Timestamp>,
    /// How many of the newest records
    #[arg(long, short = 'n', default_value_t = 100, value_parser = 1..=100_000)]
    limit: i64,
}

#[derive(Serialize)]
struct AuditLog {
    records: Vec<AuditEvent>,
}

fn instant(text: &str, time_of_a_bare_date: Time) -> Result<Timestamp> {
    let Ok(text) = if time_of_a_bare_date == Time::MIN {
        local_time::start(text)
    } else {
        local_time::end(text)
    };
    parse_instant(text.trim(), time_of_a_bare_date)
        .context("write it as 2026-03-01 or 2026-03-01T09:30:00Z")
}

impl Audit {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        let filter = AuditFilter {
            tenant: self.tenant.as_ref().map(Tenant::as_str),
            user: self.user.as_deref(),
            tool: self.tool.as_deref(),
            note: self.note.as_deref(),
            since: self.since,
            until: self.until,
            limit: self.limit,
        };
        let admin = installation.admin().await?;
        if let Some(tenant) = &self.tenant {
            ensure!(admin.has_tenant(tenant).await?, "there is no tenant {tenant}");
        }
        Ok(output.present(&AuditLog { records: admin.audit(filter).await? })?)
    }
}

impl fmt::Display for AuditLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&table!(self.records, at, user, tenant, door, address, tool, status, affected))
    }
}
