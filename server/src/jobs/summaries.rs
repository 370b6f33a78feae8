//! One summary job: claimed with a lease, and finished only while that lease holds.

use std::time::Duration;

use anyhow::Result;

use crate::domain::caller::{Caller, Door};
use crate::domain::note::Note;
use crate::domain::summary::{Half, Prose, Stage, Summary};
use crate::service::call::{Backend, Call};
use crate::service::sessions::{extract, narrate};
use crate::store::sessions::Job;
use crate::store::{Store, Worker};

/// Short, so that another worker soon takes over from a dead one. A live one renews it.
const LEASE: Duration = Duration::from_secs(12);
const RETRY_PAUSES: [Duration; 2] = [Duration::from_secs(3), Duration::from_secs(20)];
/// Past the retries, this leaves room for workers that were killed.
const MAX_ATTEMPTS: i32 = 5;
const MAX_NOTES: usize = 300;

/// Says whether there was a job.
pub async fn run_next(backend: &Backend) -> Result<bool> {
    let (store, Some(idle)) = (&backend.store, backend.summarise_after) else { return Ok(false) };
    let tx = store.begin_as_worker().await?;
    let job = tx.claim(idle, LEASE).await?;
    tx.commit().await?;
    let Some(job) = job else { return Ok(false) };
    if job.attempt > MAX_ATTEMPTS {
        tracing::warn!("gave up on the summary {}", job.half.summary_id());
        return advance(store, &job, Stage::Failed, Duration::ZERO).await.map(|_| true);
    }
    tokio::select! {
        outcome = summarise(backend, &job) => outcome?,
        outcome = renew_until_lost(store, &job) => outcome?,
    }
    Ok(true)
}

async fn summarise(backend: &Backend, job: &Job) -> Result<()> {
    let (store, half) = (&backend.store, &job.half);
    let call = Call::<Worker>::new(backend.clone(), worker(store), "summarize");
    let tx = store.begin_as_worker().await?;
    let notes = tx.notes_of(half, MAX_NOTES).await?;
    tx.commit().await?;

    let mut narrated = None;
    if backend.choice.has_chat() && !notes.is_empty() {
        match narrate::prose(backend, &notes).await {
            Ok(prose) => narrated = Some(prose),
            Err(error) => {
                tracing::warn!("attempt {} at {}: {error:#}", job.attempt, half.summary_id());
                // After the last retry, an extract is better than nothing.
                if let Some(pause) = RETRY_PAUSES.get(job.attempt as usize - 1) {
                    return advance(store, job, Stage::Queued, *pause).await.map(drop);
                }
            }
        }
    }

    let tx = store.begin_as_worker().await?;
    if tx.advance(job, Stage::Done, Duration::ZERO).await? {
        let now = tx.now().await?;
        let summary = assemble(half, &notes, narrated, now);
        tx.replace_summary(half, summary.as_ref()).await?;
        call.commit(tx, &summary.map(|summary| summary.notes).unwrap_or_default()).await?;
    }
    Ok(())
}

/// None without notes.
fn assemble(
    half: &Half,
    notes: &[Note],
    narrated: Option<(Prose, String)>,
    created_at: jiff::Timestamp,
) -> Option<Summary> {
    let times = || notes.iter().map(|note| note.occurred_at);
    let (started_at, ended_at) = (times().min()?, times().max()?);
    let (prose, model) = narrated.unzip();
    let editors = notes.iter().map(|note| &note.changed_by);
    Some(Summary {
        id: half.summary_id(),
        prose: prose.unwrap_or_else(|| extract::prose(notes)),
        model,
        projects: distinct(notes.iter().map(|note| &note.project)),
        authors: distinct([&half.author].into_iter().chain(editors)),
        notes: notes.iter().map(|note| note.id.clone()).collect(),
        half: half.clone(),
        started_at,
        ended_at,
        created_at,
    })
}

async fn renew_until_lost(store: &Store, job: &Job) -> Result<()> {
    loop {
        tokio::time::sleep(LEASE / 4).await;
        if !advance(store, job, Stage::Running, LEASE).await? {
            return Ok(());
        }
    }
}

async fn advance(store: &Store, job: &Job, stage: Stage, wait: Duration) -> Result<bool> {
    let tx = store.begin_as_worker().await?;
    let is_held = tx.advance(job, stage, wait).await?;
    Ok(tx.commit().await.map(|()| is_held)?)
}

fn worker(store: &Store) -> Caller {
    Caller {
        tenant: store.tenant().clone(),
        user: String::new(),
        door: Door::Worker,
        address: String::new(),
        session_id: String::new(),
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| seen.insert(*name)).cloned().collect()
}
