//! Finds the reversals of notes that got their vectors from the worker. A job of its own does so for all
//! the notes of a store, when an upgrade has changed the rules.

use agent_memory_models::protocol::{Calibration, Purpose};
use anyhow::Result;

use crate::domain::note::{NoteId, Status};
use crate::service::call::Backend;
use crate::service::embedding;
use crate::service::recall::similar::Similar;
use crate::store::WorkerTx;
use crate::store::jobs::Job;

const BATCH_SIZE: i64 = 64;

pub async fn pair_all(backend: &Backend, job: &Job) -> Result<()> {
    // The model says how close is close only with a reply.
    let reply = backend.models.embed(Purpose::Backfill, vec!["a".into()]).await?;
    let mut after = String::new();
    loop {
        let tx = backend.store.begin_as_worker().await?;
        embedding::check_model(&reply.model, &tx.model)?;
        let notes = tx.embedded_notes(&after, BATCH_SIZE).await?;
        let Some((last, _)) = notes.last() else {
            tx.finish_job(job).await?;
            return Ok(tx.commit().await?);
        };
        after = last.to_string();
        pair(&tx, &notes, reply.calibration).await?;
        tx.commit().await?;
    }
}

/// Takes each note with the vector of its first passage.
pub async fn pair(tx: &WorkerTx, notes: &[(NoteId, Vec<f32>)], model: Calibration) -> Result<()> {
    let mut search: Option<Similar> = None;
    for (id, vector) in notes {
        let Some(note) =
            tx.note(id).await?.filter(|it| it.status == Status::Active && !it.attributes.archived)
        else {
            continue;
        };
        let planned = match search.take().filter(|it| it.suits(&note)) {
            Some(planned) => planned,
            None => Similar::plan(tx, &note).await?,
        };
        search.insert(planned).pair(tx, &note, vector, model).await?;
    }
    Ok(())
}
