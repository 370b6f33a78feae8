//! Notices that a promoted bullet has been merged. People merge in git, and nothing tells us.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use super::apply::bullet_of;
use crate::domain::decision::{Decision, State};
use crate::service::call::CuratorCall;
use crate::service::sources::{self, Task};

/// How many bullets one child process looks for, so that it answers within its time limit.
const BATCH: usize = 50;

/// Sets `merged_at` on each applied promotion whose bullet has reached its base branch. Where the
/// source takes no promotions or git fails, the promotion stays unmarked until a later call.
pub async fn mark(call: &CuratorCall) -> Result<()> {
    let (tx, mut by_source) = (call.read().await?, BTreeMap::new());
    for decision in tx.decisions_in(State::Applied).await?.into_iter().filter(awaits_merge) {
        if let Ok((source, bullet)) = bullet_of(call, &tx, &decision).await {
            let (_, waiting) = by_source.entry(source.name).or_insert((source.folder, Vec::new()));
            waiting.push((decision.id, bullet));
        }
    }
    tx.commit().await?;

    for (folder, waiting) in by_source.values() {
        for batch in waiting.chunks(BATCH) {
            let task = Task::AreMerged(batch.iter().map(|(_, bullet)| bullet.clone()).collect());
            let Ok(answers) = sources::run_as_owner::<Vec<bool>>(folder, task).await else { break };
            for ((id, _), _) in batch.iter().zip(answers).filter(|(_, is_merged)| *is_merged) {
                let tx = call.write().await?;
                // It may have been undone or purged while git was asked.
                if let Some(mut decision) = tx.lock_decision(id).await?.filter(awaits_merge) {
                    let now = Some(Timestamp::now());
                    decision.promotion.iter_mut().for_each(|promotion| promotion.merged_at = now);
                    tx.save_decision(&decision).await?;
                }
                tx.commit().await?;
            }
        }
    }
    Ok(())
}

fn awaits_merge(decision: &Decision) -> bool {
    decision.state == State::Applied
        && decision.promotion.as_ref().is_some_and(|promotion| promotion.merged_at.is_none())
}
