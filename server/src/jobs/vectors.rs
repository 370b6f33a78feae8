//! The vectors job: one pass over a tenant's backlog, in batches. A text that fails is passed over
//! until the job's next attempt, so it blocks no other.

use std::time::Duration;

use agent_memory_models::client::Error;
use agent_memory_models::protocol::ModelError;
use anyhow::Result;

use super::reversals;
use crate::service::call::Backend;
use crate::service::embedding;
use crate::store::corpus::Index;
use crate::store::index::Pending;
use crate::store::jobs::Job;

const BATCH_SIZE: usize = 64;
/// The most text in one request, unless a single note has more.
const BATCH_BYTES: usize = 16_000;
/// The pause after a failed batch, so that a provider which is down is not flooded.
const FAILURE_PAUSE: Duration = Duration::from_secs(1);

/// Notes go first, also those that arrive meanwhile, because documentation can take hours.
pub async fn embed_backlog(backend: &Backend, job: &Job) -> Result<()> {
    let (mut notes, mut sections) = (Pass::over(Index::Notes), Pass::over(Index::Sections));
    loop {
        while notes.embed_batch(backend).await? {}
        if !sections.embed_batch(backend).await? {
            break;
        }
        let tx = backend.store.begin_as_worker().await?;
        let has_more = tx.take_rerun(job).await?;
        tx.commit().await?;
        if has_more {
            notes.restart();
            sections.restart();
        }
    }
    if let Some(failure) = notes.failure.or(sections.failure) {
        return Err(failure);
    }
    let tx = backend.store.begin_as_worker().await?;
    tx.finish_job(job).await?;
    Ok(tx.commit().await?)
}

/// A walk through one backlog, in the order of its ids.
struct Pass {
    index: Index,
    /// The id and revision that the last batch ended with.
    after: (String, i32),
    is_done: bool,
    /// How many more texts are sent one at a time, to find the one that the provider refused.
    suspects: usize,
    /// The latest failure. The job is tried again if there is one.
    failure: Option<anyhow::Error>,
}

impl Pass {
    fn over(index: Index) -> Self {
        Self { index, after: Default::default(), is_done: false, suspects: 0, failure: None }
    }

    fn restart(&mut self) {
        (self.after, self.is_done) = (Default::default(), false);
    }

    /// False means that the pass is over. No transaction is open while the model works.
    async fn embed_batch(&mut self, backend: &Backend) -> Result<bool> {
        if self.is_done {
            return Ok(false);
        }
        let Backend { store, models, .. } = backend;
        let tx = store.begin_as_worker().await?;
        let mut batch = tx.backlog(self.index, (&self.after.0, self.after.1), BATCH_SIZE).await?;
        let pinned = tx.model.clone();
        tx.commit().await?;
        if batch.is_empty() {
            self.is_done = true;
            return Ok(false);
        }
        // Asking which model runs is free, whereas vectors from the wrong one may be paid for.
        let running = models.status().await?;
        embedding::check_model(&running, &pinned)?;
        batch.truncate(if self.suspects > 0 { 1 } else { count_that_fits(&batch) });
        self.suspects = self.suspects.saturating_sub(1);

        let texts: Vec<_> = batch.iter().map(|pending| &pending.text).collect();
        let reply = embedding::backfill(models, &texts).await;
        let is_refused = matches!(reply, Err(Error::Refused(ModelError::Rejected(_))));
        if is_refused && batch.len() > 1 {
            self.suspects = batch.len();
            return Ok(true);
        }
        let last = &batch[batch.len() - 1];
        self.after = (last.id.clone(), last.revision);
        match reply {
            Ok((model, calibration, passages)) => {
                let tx = store.begin_as_worker().await?;
                embedding::check_model(&model, &tx.model)?;
                tx.keep_fingerprint(&model).await?;
                let mut firsts = Vec::new();
                for (pending, passages) in batch.iter().zip(passages) {
                    if tx
                        .store_passages(self.index, (&pending.id, pending.revision), &passages)
                        .await?
                    {
                        let first = passages.into_iter().next().map(|passage| passage.vector);
                        firsts.extend(first.map(|vector| (pending.id.clone().into(), vector)));
                    }
                }
                reversals::pair(&tx, &firsts, calibration).await?;
                tx.commit().await?;
            }
            Err(error) => {
                let error =
                    anyhow::Error::new(error).context(format!("no vectors for {}", last.id));
                // The last failure is logged when the job ends.
                if let Some(earlier) = self.failure.replace(error) {
                    tracing::warn!("tenant {}: vectors: {earlier:#}", store.tenant());
                }
                tokio::time::sleep(FAILURE_PAUSE).await;
            }
        }
        Ok(true)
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
