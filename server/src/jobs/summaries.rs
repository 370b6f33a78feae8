//! The summary job: writes the summary of one session part, and stores it if the lease still holds.

use anyhow::{Context, Result};

use crate::domain::caller::{Caller, Door};
use crate::domain::note::Note;
use crate::domain::summary::{SessionPart, Summary, SummaryText};
use crate::service::call::{Backend, Call};
use crate::service::sessions::{extractive, generated};
use crate::store::Worker;
use crate::store::jobs::Job;

/// When the chat model has failed this often, the summary is extractive.
const CHAT_ATTEMPTS: i32 = 3;
const MAX_NOTES: usize = 300;

pub async fn summarise(backend: &Backend, job: &Job) -> Result<()> {
    let (store, part) = (&backend.store, job.session_part()?);
    let worker = Caller::new(store.tenant().clone(), "", Door::Worker);
    let call = Call::<Worker>::new(backend.clone(), worker, "summarize");
    let tx = store.begin_as_worker().await?;
    let notes = tx.notes_of(&part, MAX_NOTES).await?;
    tx.commit().await?;

    let mut from_chat = None;
    if backend.model_config.has_chat() && !notes.is_empty() {
        let answer = generated::summarise(backend, &notes).await;
        match answer.with_context(|| format!("attempt {} at {}", job.attempt, part.summary_id())) {
            Ok(answer) => from_chat = Some(answer),
            Err(error) if job.attempt < CHAT_ATTEMPTS => return Err(error),
            Err(error) => tracing::warn!("{error:#}"),
        }
    }

    let tx = store.begin_as_worker().await?;
    if tx.finish_job(job).await? {
        let now = tx.now().await?;
        let summary = assemble(&part, &notes, from_chat, now);
        let expires_at = notes.iter().filter_map(|note| note.attributes.expires_at).min();
        tx.replace_summary(&part, summary.as_ref(), expires_at).await?;
        call.commit(tx, &summary.map(|summary| summary.notes).unwrap_or_default()).await?;
    }
    Ok(())
}

/// `from_chat` is the chat model's text and that model's name. Without notes there is no summary.
fn assemble(
    part: &SessionPart,
    notes: &[Note],
    from_chat: Option<(SummaryText, String)>,
    created_at: jiff::Timestamp,
) -> Option<Summary> {
    let times = || notes.iter().map(|note| note.occurred_at);
    let (started_at, ended_at) = (times().min()?, times().max()?);
    // Made of the sentences of one note, a summary would only repeat it.
    if notes.len() == 1 && from_chat.is_none() {
        return None;
    }
    let (prose, model) = from_chat.unzip();
    let editors = notes.iter().map(|note| &note.changed_by);
    Some(Summary {
        id: part.summary_id(),
        prose: prose.unwrap_or_else(|| extractive::summarise(notes)),
        model,
        projects: distinct(notes.iter().map(|note| &note.project)),
        authors: distinct([&part.author].into_iter().chain(editors)),
        author_names: Vec::new(),
        notes: notes.iter().map(|note| note.id.clone()).collect(),
        stale: Vec::new(),
        disputed: Vec::new(),
        session: part.clone(),
        started_at,
        ended_at,
        created_at,
    })
}

fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| seen.insert(*name)).cloned().collect()
}
