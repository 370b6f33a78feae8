//! Brings a source's index up to date. It commits as it goes, so a kill loses nothing, and keywords
//! find the first files while the last are read.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use serde::Serialize;

use super::check::check_notes;
use crate::domain::document::{Document, Fingerprint, Source};
use crate::service::call::CuratorCall;
use crate::service::sources::scan::{Finding, State};
use crate::service::sources::{self, OwnerProcess, Task};
use crate::store::CuratorTx;

const BATCH_BYTES: usize = 500_000;
const BATCH_FILES: usize = 200;

#[derive(Default, Serialize)]
pub struct Synced {
    pub added: usize,
    pub changed: usize,
    pub renamed: usize,
    pub removed: usize,
    pub unchanged: usize,
    /// The files, of those just read, in which a secret was masked.
    pub masked: Vec<String>,
    pub skipped: Vec<Skipped>,
    /// The files were read all the same.
    pub fetch_error: Option<String>,
    /// Why the project's notes could not be held against the code. Their marks stay as they were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check_error: Option<String>,
}

#[derive(Serialize)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
}

pub async fn sync(
    call: &CuratorCall,
    source: &Source,
    mut on_progress: impl FnMut(&str),
) -> Result<Synced> {
    // Each sync has an audit record of its own, which is timed from here.
    let (record, mut synced) = (call.another(), Synced::default());
    if source.fetch {
        on_progress(&format!("fetching {}", source.name));
        let fetched = sources::run_as_owner::<()>(&source.folder, Task::Fetch).await;
        synced.fetch_error = fetched.err().map(|error| format!("{error:#}"));
    }
    let mut unseen = fingerprints(call, source).await?;
    let mut scan = OwnerProcess::start(&source.folder, Task::Scan(unseen.clone())).await?;
    let (mut batch, mut bytes, mut touched) = (Vec::new(), 0, HashMap::new());
    let (mut added, mut vanished) = (HashSet::new(), Vec::new());
    while let Some(Finding { path, state }) = scan.next().await? {
        let is_indexed = !matches!(state, State::Skipped(_) | State::Vanished);
        let was_known = is_indexed && unseen.remove(&path).is_some();
        match state {
            State::Vanished => vanished.push(path),
            State::Unchanged => synced.unchanged += 1,
            State::Touched(fingerprint) => drop(touched.insert(path, fingerprint)),
            State::Skipped(reason) => synced.skipped.push(Skipped { path, reason }),
            State::Read { fingerprint, parts, definitions, had_secret } => {
                on_progress(&format!("reading {}/{path}", source.name));
                *if was_known { &mut synced.changed } else { &mut synced.added } += 1;
                added.extend((!was_known).then(|| fingerprint.digest.clone()));
                synced.masked.extend(had_secret.then(|| path.clone()));
                bytes += parts.iter().map(|part| part.content.len()).sum::<usize>();
                batch.push(Document { path, fingerprint, parts, definitions });
            }
        }
        if bytes >= BATCH_BYTES || batch.len() >= BATCH_FILES {
            let tx = lock(call, source).await?;
            tx.replace_documents(source, &std::mem::take(&mut batch), &vanished).await?;
            bytes = tx.commit().await.map(|()| 0)?;
        }
    }
    let tx = lock(call, source).await?;
    tx.replace_documents(source, &batch, &vanished).await?;
    tx.set_fingerprints(&source.name, touched.iter()).await?;
    tx.mark_synced(&source.name).await?;
    record.commit(tx, &[]).await?;
    // Last, so that a file under a new name has taken over the old one's sections.
    remove_documents(call, source, &unseen).await?;

    let checked = check_notes(call, source, on_progress).await;
    synced.check_error = checked.err().map(|error| format!("{error:#}"));

    synced.renamed = unseen.values().filter(|gone| added.remove(&gone.digest)).count();
    synced.added -= synced.renamed;
    synced.removed = unseen.len() - synced.renamed;
    synced.unchanged += touched.len();
    Ok(synced)
}

/// Takes a source out of the index, and leaves its files alone.
pub async fn remove(call: &CuratorCall, source: &Source) -> Result<()> {
    let tx = call.backend.store.begin_as_worker().await?;
    tx.stop_following(&source.name).await?;
    tx.commit().await?;
    loop {
        remove_documents(call, source, &fingerprints(call, source).await?).await?;
        let tx = lock(call, source).await?;
        // Or else a sync has added more meanwhile.
        if tx.fingerprints(&source.name).await?.is_empty() {
            tx.remove_source(&source.name).await?;
            return Ok(call.commit(tx, &[]).await?);
        }
    }
}

async fn fingerprints(call: &CuratorCall, source: &Source) -> Result<HashMap<String, Fingerprint>> {
    Ok(call.read().await?.fingerprints(&source.name).await?)
}

async fn remove_documents(
    call: &CuratorCall,
    source: &Source,
    documents: &HashMap<String, Fingerprint>,
) -> Result<()> {
    for paths in Vec::from_iter(documents.keys().map(String::as_str)).chunks(BATCH_FILES) {
        let tx = lock(call, source).await?;
        tx.remove_documents(&source.name, paths).await?;
        tx.commit().await?;
    }
    Ok(())
}

async fn lock(call: &CuratorCall, source: &Source) -> Result<CuratorTx> {
    let tx = call.write().await?;
    tx.lock_source(&source.name).await?.context("the source has just been removed")?;
    Ok(tx)
}
