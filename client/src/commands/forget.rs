//! `forget`, by ids or by the filters of `search`.

use std::process::ExitCode;

use agent_memory_api::Notice;
use agent_memory_api::id::RunId;
use agent_memory_api::limits::{MAX_RECORDS, MAX_RESULTS};
use agent_memory_api::tools::{ForgetNotes, Forgotten, QueryMemories, SeenNote};
use agent_memory_api::{Memory, Status, Visibility};
use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::Seen;
use super::batch::Action;
use super::search::Filters;
use super::undo;
use crate::output::render::cut;
use crate::output::terminal::{self, Output, Progress, word};
use crate::transport::session::Session;

/// How many of the notes are shown before the question.
const SAMPLES: usize = 5;

#[derive(Args)]
pub struct Forget {
    /// Without any, the filters choose the notes
    #[arg(value_name = "ID", required_unless_present = "Filters", conflicts_with = "Filters")]
    ids: Vec<String>,
    /// Why, for the note's history
    #[arg(long)]
    reason: Option<String>,
    /// Bring back a forgotten note, or all those of a run
    #[arg(long, conflicts_with_all = ["reason", "expected_version", "Filters"])]
    undo: bool,
    /// Forget what the filters choose without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    seen: Seen,
    #[command(flatten, next_help_heading = "Filters")]
    filters: Filters,
}

impl Forget {
    pub async fn run(self, session: &Session, output: Output) -> Result<ExitCode> {
        let (ids, version) = (&self.ids, self.seen.expected_version);
        match &ids[..] {
            [] => self.by_filters(session, output).await,
            [run] if self.undo && run.starts_with(RunId::PREFIX) => {
                undo::run(run.clone().into(), session, output).await
            }
            _ if self.undo => Action::BringBack.run(ids, None, session, output).await,
            _ => Action::Forget { reason: self.reason }.run(ids, version, session, output).await,
        }
    }

    async fn by_filters(self, session: &Session, output: Output) -> Result<ExitCode> {
        ensure!(self.seen.expected_version.is_none(), "--expected-version is for one note");
        ensure!(!self.filters.has_a_blank(), "a filter is blank, and would choose every note");
        let (notes, description) = self.choose(session, output).await?;
        if !notes.is_empty() && !self.yes {
            terminal::confirm(&description)?;
        }
        let (mut total, mut progress) = (Forgotten::default(), Progress::default());
        for page in notes.chunks(MAX_RECORDS) {
            let request = ForgetNotes {
                notes: page.into(),
                reason: self.reason.clone(),
                run: total.run.clone(),
            };
            let page = session.call(request).await.with_context(|| match &total.run {
                Some(run) => format!("run {run} stopped after {} note(s)", total.forgotten),
                None => "no note was forgotten".into(),
            })?;
            let Forgotten { forgotten, failed, run } = page.result;
            (total.forgotten, total.run) = (total.forgotten + forgotten, run);
            total.failed.extend(failed);
            progress.show(&format!("{} of {} notes", total.forgotten, notes.len()));
        }
        drop(progress);
        output.show(&total, || match &total.run {
            Some(run) if total.forgotten > 0 => {
                format!(
                    "Forgot {} note(s). `agent-memory forget --undo {run}` brings them back.",
                    total.forgotten
                )
            }
            _ if notes.is_empty() => "No note matches, so none was forgotten.".into(),
            _ => "No note was forgotten.".into(),
        })?;
        total.failed.iter().for_each(|cause| terminal::complain("error:", cause));
        Ok(if total.failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// The notes as they are now, and what to tell the user of them.
    async fn choose(&self, session: &Session, output: Output) -> Result<(Vec<SeenNote>, String)> {
        let mut request = QueryMemories { limit: Some(MAX_RESULTS), ..self.filters.request() };
        let (mut notes, mut samples, mut private, mut rules) = (Vec::new(), String::new(), 0, 0);
        loop {
            let page = session.call_with(request.clone(), &self.filters).await?;
            if request.cursor.is_none() {
                let guess = page.warnings.iter().find(|it| it.code == Notice::ProjectResolved);
                if let Some(guess) = guess.filter(|_| self.yes) {
                    bail!("{}; with --yes, give the project's whole name", guess.message);
                }
                output.warn(&page.warnings);
            }
            let found = page.result.results.into_iter().map(|hit| hit.memory);
            for note in found.filter(|note| note.status != Status::Forgotten) {
                if notes.len() < SAMPLES {
                    samples += &sample(&note);
                }
                private += usize::from(note.visibility != Visibility::Team);
                rules += usize::from(note.pinned || note.triggers.guard);
                notes.push(SeenNote { id: note.id, version: note.version });
            }
            request.cursor = page.result.next_cursor;
            if request.cursor.is_none() {
                let count = notes.len();
                let question = format!(
                    "This forgets {count} note(s), {private} of them private and {rules} pinned or guards."
                );
                return Ok((notes, format!("The newest that match:\n{samples}{question}")));
            }
        }
    }
}

fn sample(note: &Memory) -> String {
    let opening = cut(&note.content, 70).replace('\n', " ");
    format!("  {}  {}  {}\n", note.id, word(&note.project), word(&opening))
}
