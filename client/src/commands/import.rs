//! `import`, which sends the records to the server a page at a time.

use std::cell::RefCell;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use agent_memory_api::limits::MAX_RECORDS;
use agent_memory_api::parts::{self, Size};
use agent_memory_api::tools::{ImportDatabase, Rejection};
use agent_memory_api::{ErrorCode, Visibility};
use anyhow::{Context, Result};
use clap::Args;
use serde_json::Value;
use tokio::sync::mpsc;

use super::{undo, visibility};
use crate::import::order::Order;
use crate::import::totals::{Place, Totals};
use crate::import::{Item, Problem, TOO_LONG, commits, files, transcripts};
use crate::output::terminal::{Output, Progress};
use crate::transport::session::Session;

const PAGE_BYTES: usize = 1 << 20;
/// A page ends this early if a new section begins, since the server compares a section as a whole.
const RECORDS_BEFORE_A_SECTION: usize = MAX_RECORDS - 100;

#[derive(Args, Clone)]
pub struct Import {
    /// JSON Lines, another memory tool's export, a Markdown file or folder, or - for standard input
    #[arg(required_unless_present_any = ["git", "undo"])]
    path: Option<PathBuf>,
    /// Take the commit messages that explain something, from the repository at PATH or around you
    #[arg(long)]
    git: bool,
    /// Take the conversations that Claude Code or Codex has saved at PATH, as private notes
    #[arg(long, conflicts_with = "git")]
    transcripts: bool,
    /// Say what would be imported, and import nothing
    #[arg(long)]
    dry_run: bool,
    /// private hides every note. team shares those of a personal file, unless it marks them as private
    #[arg(long, value_parser = visibility(), ignore_case = true)]
    visibility: Option<Visibility>,
    /// Put every note in this project
    #[arg(long, short)]
    project: Option<String>,
    /// Make notes of what would go to the archive, so that the hooks tell it
    #[arg(long)]
    as_notes: bool,
    /// Take back an earlier import, by the run that it printed
    #[arg(long, value_name = "RUN")]
    #[arg(conflicts_with_all = ["path", "git", "transcripts", "dry_run", "visibility", "project", "as_notes"])]
    undo: Option<String>,
}

impl Import {
    pub async fn run(self, session: &Session, output: Output) -> Result<ExitCode> {
        if let Some(run) = self.undo {
            return undo::run(run.into(), session, output).await;
        }
        let (found, mut items) = mpsc::channel(16);
        let Self { path, git, transcripts, visibility, .. } = self.clone();
        let reader = tokio::task::spawn_blocking(move || {
            let path = path.unwrap_or(".".into());
            let send = |place, item| {
                found.blocking_send((place, item)).map_err(|_| io::ErrorKind::BrokenPipe.into())
            };
            let order = RefCell::new(Order::default());
            let in_order = |place, item: Item| match item
                .map(|record| order.borrow_mut().admit(&place, record))
                .transpose()
            {
                Some(item) => send(place, item),
                None => Ok(()),
            };
            let outcome = match (git, transcripts) {
                (true, _) => commits::read(&path, &send),
                (_, true) => transcripts::read(&path, &send),
                _ => files::read(&path, visibility == Some(Visibility::Team), &in_order),
            };
            order
                .into_inner()
                .rest()
                .into_iter()
                .try_for_each(|(place, it)| send(place, Ok(it)))?;
            outcome
        });
        let mut totals = Totals::new(self.dry_run);
        let (mut page, mut total, mut progress) =
            (Vec::new(), Size::default(), Progress::default());
        while let Some((place, item)) = items.recv().await {
            let records = item.and_then(|record| Ok(sized_parts(self.adjust(record))?));
            match &records {
                Ok(_) => {}
                Err(Problem::Rejection(error)) => totals.reject(&place, error, &progress),
                Err(Problem::Warning(message)) => totals.warn(&place, message, &progress),
            }
            for (record, size) in records.unwrap_or_default() {
                let is_large = total.bytes + size.bytes > PAGE_BYTES;
                let is_full = match &record["origin"] {
                    Value::Null => is_large,
                    origin
                        if page
                            .last()
                            .is_some_and(|(_, last): &(_, Value)| last["origin"] == *origin) =>
                    {
                        false
                    }
                    _ => is_large || page.len() >= RECORDS_BEFORE_A_SECTION,
                };
                if is_full || page.len() == MAX_RECORDS || !(total + size).fits_a_request() {
                    let began = Instant::now();
                    self.send(session, std::mem::take(&mut page), &mut totals, &progress).await?;
                    // Pausing as long as it has worked leaves the server time for searches.
                    tokio::time::sleep(began.elapsed()).await;
                    progress.show(&totals.so_far());
                    total = Size::default();
                }
                total = total + size;
                page.push((place.clone(), record));
            }
        }
        self.send(session, page, &mut totals, &progress).await?;
        drop(progress);
        reader.await??;

        totals.sort();
        output.show(&totals, || totals.as_text())?;
        output.warn(&totals.warnings);
        Ok(if totals.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn adjust(&self, mut record: Value) -> Value {
        if let (Some(project), Some(fields)) = (&self.project, record.as_object_mut()) {
            fields.retain(|name, _| !["scope_source", "review_reason"].contains(&name.as_str()));
            fields.insert("project".into(), project.as_str().into());
        }
        if let Some(fields) = record.as_object_mut().filter(|_| self.as_notes) {
            fields.insert("archived".into(), false.into());
        }
        record
    }

    async fn send(
        &self,
        session: &Session,
        page: Vec<(Place, Value)>,
        totals: &mut Totals,
        progress: &Progress,
    ) -> Result<()> {
        let (places, records): (Vec<_>, Vec<_>) = page.into_iter().unzip();
        let Some(Place { file, line }) = places.first() else { return Ok(()) };
        let (visibility, dry_run, run) = (self.visibility, self.dry_run, totals.run.clone());
        let result = session.call(ImportDatabase { records, visibility, dry_run, run }).await;
        let result = result.with_context(|| {
            let run = totals.run.as_ref().map(|run| format!(" {run}")).unwrap_or_default();
            format!("the import{run} stopped at {file}:{line}, and running it again is safe")
        })?;
        totals.add(&result);
        for Rejection { index, error } in &result.rejected {
            let place = places.get(*index);
            totals.reject(
                place.context("the server rejected a record that was not sent")?,
                error,
                progress,
            );
        }
        Ok(())
    }
}

/// The record, or the parts of an exported one that is too long for a request.
fn sized_parts(record: Value) -> Result<Vec<(Value, Size)>, String> {
    if parts::expanded_sizes(&record).iter().sum::<usize>() > parts::MAX_EXPANDED_BYTES {
        return Err(format!("{}: {}", ErrorCode::LimitExceeded, parts::TOO_LARGE));
    }
    let sized = |part| match Size::of(&part) {
        size if size.fits_a_request() => Ok((part, size)),
        _ => Err(TOO_LONG.to_owned()),
    };
    let parts = if record["format"].is_null() { vec![record] } else { parts::split(record) };
    parts.into_iter().map(sized).collect()
}
