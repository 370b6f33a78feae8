//! Works through the backlog in rounds, so that a note which a provider refuses blocks no other.

use std::collections::HashMap;

use agent_memory_models::client::Error;
use agent_memory_models::protocol::Refusal;
use anyhow::{Context, Result};

use crate::domain::caller::Tenant;
use crate::service::call::Backend;
use crate::service::embedding;
use crate::store::corpus::Index;
use crate::store::index::Pending;

const BATCH: usize = 64;
/// Of text in one request, unless one note has more.
const BATCH_BYTES: usize = 16_000;

/// Where each tenant's round has got to.
#[derive(Default)]
pub struct Backfill(HashMap<(Tenant, Index), Round>);

#[derive(Default)]
struct Round {
    after: String,
    /// How many notes go singly, to find the one that was refused.
    suspects: usize,
}

impl Backfill {
    /// Says whether it got on. Notes go first, as documentation can take hours, but a note that
    /// always fails does not hold it up.
    pub async fn step(&mut self, backend: &Backend) -> Result<bool> {
        match self.step_in(Index::Notes, backend).await {
            Ok(true) => Ok(true),
            notes => Ok(self.step_in(Index::Sections, backend).await? || notes?),
        }
    }

    /// No transaction is open while the model works.
    async fn step_in(&mut self, index: Index, backend: &Backend) -> Result<bool> {
        let Backend { store, models, .. } = backend;
        let round = self.0.entry((store.tenant().clone(), index)).or_default();
        let tx = store.begin_as_worker().await?;
        let (mut batch, pinned) = (tx.backlog(index, &round.after, BATCH).await?, tx.model.clone());
        tx.commit().await?;
        if batch.is_empty() {
            return Ok(!std::mem::take(round).after.is_empty());
        }
        // It costs nothing to learn that vectors would be of no use.
        embedding::check_model(&models.status().await?, &pinned)?;
        batch.truncate(if round.suspects > 0 { 1 } else { count_that_fits(&batch) });
        round.suspects = round.suspects.saturating_sub(1);

        let (last, texts) = (&batch[batch.len() - 1].id, batch.iter().map(|it| &it.text));
        let (model, passages) = match embedding::backfill(models, &Vec::from_iter(texts)).await {
            Err(Error::Refused(Refusal::Rejected(_))) if batch.len() > 1 => {
                round.suspects = batch.len();
                return Ok(true);
            }
            outcome => {
                round.after = last.to_string();
                outcome.with_context(|| format!("no vectors for {last}"))?
            }
        };
        let tx = store.begin_as_worker().await?;
        embedding::check_model(&model, &tx.model)?;
        for (pending, passages) in batch.iter().zip(passages) {
            tx.settle(index, (&pending.id, pending.revision), &passages).await?;
        }
        Ok(tx.commit().await.map(|()| true)?)
    }
}

fn count_that_fits(batch: &[Pending]) -> usize {
    let mut bytes = 0;
    let fits = |pending: &&Pending| {
        bytes += pending.text.content().len();
        bytes <= BATCH_BYTES
    };
    batch.iter().take_while(fits).count().max(1)
}
