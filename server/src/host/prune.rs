//! `prune`: drops the events that are past their time, and keeps the vector indexes sound.

use std::fmt;
use std::num::NonZero;

use agent_memory_client::output::terminal::Output;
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
    told_events: i64,
    rebuilt_indexes: Vec<String>,
}

pub async fn run(installation: &Installation, output: Output) -> Result<()> {
    let (settings, mut admin) = (installation.site.layout.settings()?, installation.admin().await?);
    let audit_days = settings.keep_audit_days.map_or(KEEP_AUDIT_DAYS, NonZero::get);
    let recall_days = settings.keep_recall_days.map_or(KEEP_RECALL_DAYS, NonZero::get);
    admin.add_up_calls().await?;
    let pruned = Pruned {
        audit_events: admin.drop_events(Series::Audit, audit_days).await?,
        recall_events: admin.drop_events(Series::Recall, recall_days).await?,
        told_events: admin.drop_events(Series::Told, recall_days).await?,
        rebuilt_indexes: admin.maintain_vector_indexes().await?,
    };
    if !installation.site.keeps_queries {
        admin.drop_query_text().await?;
    }
    Ok(output.present(&pruned)?)
}

impl fmt::Display for Pruned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { audit_events, recall_events, told_events, rebuilt_indexes } = self;
        write!(f, "Dropped {audit_events} audit and {recall_events} recall events. ")?;
        write!(f, "Dropped {told_events} rows of what sessions were told.")?;
        rebuilt_indexes.iter().try_for_each(|name| write!(f, " Rebuilt the damaged index {name}."))
    }
}
