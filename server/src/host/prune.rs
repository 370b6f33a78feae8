//! `prune`: drops audit and recall events that are past their time.

use std::fmt;
use std::num::NonZero;

use agent_memory_client::terminal::Output;
use anyhow::Result;
use serde::Serialize;

use super::installation::Installation;
use crate::store::admin::events::Series;

const KEEP_AUDIT_DAYS: u16 = 400;
const KEEP_RECALL_DAYS: u16 = 180;

/// How many events of each series were dropped.
#[derive(Serialize)]
struct Pruned {
    audit_events: i64,
    recall_events: i64,
}

pub async fn run(installation: &Installation, output: Output) -> Result<()> {
    let (settings, mut admin) = (installation.site.layout.settings()?, installation.admin().await?);
    let audit_days = settings.keep_audit_days.map_or(KEEP_AUDIT_DAYS, NonZero::get);
    let recall_days = settings.keep_recall_days.map_or(KEEP_RECALL_DAYS, NonZero::get);
    admin.add_up_calls().await?;
    let pruned = Pruned {
        audit_events: admin.drop_events(Series::AuditEvents, audit_days).await?,
        recall_events: admin.drop_events(Series::RecallEvents, recall_days).await?,
    };
    if !installation.site.keeps_queries {
        admin.drop_query_text().await?;
    }
    Ok(output.present(&pruned)?)
}

impl fmt::Display for Pruned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Dropped {} audit and {} recall events.", self.audit_events, self.recall_events)
    }
}
