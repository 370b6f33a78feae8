//! What the hooks would tell a new session in a project, and why. It uses their own matching and
//! their own words, has no work tree to look at, and leaves no record.

use std::path::Path;

use agent_memory_api::code::normal_path;
use agent_memory_api::tools::{RecallForBrief, RecallForFile, RecalledText};
use agent_memory_api::{Memory, Offer, Reason};
use agent_memory_triggers::{commands, errors, globs, quotes};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::block::{self, Record, Usual};
use super::nearby::NearbyNotes;
use super::{after_tool, before_tool, brief, file, file_notes, prompt, refresh, tool_call};
use crate::transport::session::Session;
use crate::worktree::trigger_copy::{Reader, TriggerCopy};
use crate::worktree::workspace::Workspace;

/// A candidate with less confidence is not worth explaining.
const NEAR_MISS: f64 = 0.2;

#[derive(Deserialize)]
pub struct Trial {
    moment: Moment,
    project: Option<String>,
    /// The prompt, the command, its output or the path.
    #[serde(default)]
    text: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Moment {
    Brief,
    Prompt,
    Command,
    Error,
    Path,
}

#[derive(Default, Serialize)]
pub struct Verdict {
    /// As the model gets it. Empty if the hook stays silent.
    block: String,
    silent_because: Option<String>,
    /// True if a guard stops the call.
    stops: bool,
    candidates: Vec<Candidate>,
}

#[derive(Serialize)]
struct Candidate {
    #[serde(flatten)]
    text: RecalledText,
    is_told: bool,
    why: String,
}

impl Trial {
    /// `server` is the connection's identity.
    pub async fn run(&self, session: &Session, server: &str) -> Result<Verdict> {
        let workspace = Workspace { project: self.project.clone(), ..Workspace::default() };
        let triggers = async {
            let copy =
                TriggerCopy::for_folder(&format!("{server} {:?}", self.project), Path::new("/"))?;
            refresh::fetch(&copy, session, &workspace).await?;
            copy.open().context("cannot read the copy of the triggers")
        };
        match self.moment {
            Moment::Brief => {
                let request =
                    RecallForBrief { workplace: workspace.workplace(), ..Default::default() };
                let block = brief::preview(&session.peek(request).await?.result);
                Ok(Verdict::of(block, Vec::new(), "the project has no notes"))
            }
            Moment::Prompt => self.prompt(session, &workspace).await,
            Moment::Command => self.command(&mut triggers.await?),
            Moment::Error => self.error(&mut triggers.await?),
            Moment::Path => self.path(&mut triggers.await?, session, &workspace).await,
        }
    }

    async fn prompt(&self, session: &Session, workspace: &Workspace) -> Result<Verdict> {
        let found = match prompt::request(&self.text, workspace, None, Vec::new) {
            Ok(request) => session.peek(request).await?.result,
            Err(reason) => return Ok(Verdict::of(String::new(), Vec::new(), &reason.to_string())),
        };
        let close = found
            .candidates
            .iter()
            .filter(|it| it.offer != Offer::Doubtful || it.confidence >= NEAR_MISS);
        let candidates = close.map(|it| {
            let ending = match it.offer {
                Offer::Offered => "",
                Offer::Outranked => ", but better ones take its place",
                Offer::Doubtful => ", which is not enough",
            };
            let why = format!(
                "The confidence that it bears on the prompt is {:.0}%{ending}.",
                100.0 * it.confidence
            );
            Candidate { text: it.text.clone(), is_told: it.offer == Offer::Offered, why }
        });
        let silence = format!("nothing reaches a confidence of {:.0}%", 100.0 * found.threshold);
        Ok(Verdict::of(prompt::preview(&found), candidates.collect(), &silence))
    }

    fn command(&self, reader: &mut Reader) -> Result<Verdict> {
        let notes = tool_call::by_commands(reader, &self.text)?.into_iter().map(|it| it.memory);
        let (guards, others): (Vec<_>, Vec<_>) = notes.partition(|note| note.triggers.guard);
        let stops = !guards.is_empty();
        let (purpose, reason, count) = match stops {
            true => (before_tool::STOPPED, Reason::Guard, guards.len()),
            false => {
                (after_tool::ON_A_COMMAND, Reason::Command, before_tool::MAX_NOTES_OF_A_COMMAND)
            }
        };
        let notes = [guards, others].concat();
        let records = notes.iter().take(count).map(|note| tool_call::record(reason, note, reader));
        let why = |note: &Memory| {
            matched(&note.triggers.commands, |it| !commands::matching(&[it], &self.text).is_empty())
        };
        Ok(Verdict {
            stops,
            ..Verdict::among(&notes, purpose, records, why, "no note's commands match it")
        })
    }

    fn error(&self, reader: &mut Reader) -> Result<Verdict> {
        let mut notes = tool_call::by_errors(reader, &self.text)?;
        if notes.is_empty() && quotes::may_quote_an_error(&self.text) {
            notes = after_tool::by_quotes(reader, "", &self.text)?;
        }
        let notes = Vec::from_iter(notes.into_iter().map(|it| it.memory));
        let records = notes
            .iter()
            .take(after_tool::MAX_NOTES)
            .map(|note| tool_call::record(Reason::Error, note, reader));
        let why = |note: &Memory| match &note.triggers.errors[..] {
            [] => "Its text quotes this error.".into(),
            patterns => matched(patterns, |it| !errors::matching(&[it], &self.text).is_empty()),
        };
        Ok(Verdict::among(
            &notes,
            after_tool::ON_AN_ERROR,
            records,
            why,
            "no note's errors match it, and no note quotes it",
        ))
    }

    async fn path(
        &self,
        reader: &mut Reader,
        session: &Session,
        workspace: &Workspace,
    ) -> Result<Verdict> {
        let path =
            normal_path(self.text.trim()).context("give a path from the top of the repository")?;
        let paths = [path.clone()];
        let by_globs = file_notes::by_globs(reader, &paths)?;
        let request = RecallForFile {
            file: path.clone(),
            names: Vec::new(),
            workplace: workspace.workplace(),
        };
        let mut found = session.peek(request).await?.result.results;
        found.retain(|it| {
            file::is_about(&path, it, &None)
                && by_globs.iter().all(|other| other.memory.id != it.memory.id)
        });
        let stops = by_globs.iter().any(|it| it.memory.triggers.guard);
        let notes = Vec::from_iter(found.into_iter().chain(by_globs).map(|it| it.memory));
        let chosen = file_notes::choose(&notes, &paths, &NearbyNotes::of(None));
        let usual = Usual { project: Some(&reader.index.project), author: None };
        let records =
            chosen.iter().map(|note| Record::note(note, Reason::File, file::CHARS, usual));
        let why =
            |note: &Memory| match note.triggers.globs.iter().any(|it| globs::matches(it, &path)) {
                true => matched(&note.triggers.globs, |it| globs::matches(it, &path)),
                false => "It is about this file.".into(),
            };
        let purpose = file::purpose(1, chosen.len() == notes.len());
        Ok(Verdict {
            stops,
            ..Verdict::among(&notes, &purpose, records, why, "no note is about this file")
        })
    }
}

impl Verdict {
    fn of(block: String, candidates: Vec<Candidate>, silence: &str) -> Self {
        Self {
            silent_because: block.is_empty().then(|| silence.into()),
            block,
            candidates,
            stops: false,
        }
    }

    /// `records` are those of the matching `notes` that the hook chooses.
    fn among(
        notes: &[Memory],
        purpose: &str,
        records: impl Iterator<Item = Record>,
        why: impl Fn(&Memory) -> String,
        silence: &str,
    ) -> Self {
        let (block, shown) = block::compose(|_| purpose.into(), records);
        let candidate = |note: &Memory| {
            let is_told = shown.iter().any(|record| record.identity == block::identity_of(note));
            let why = why(note) + if is_told { "" } else { " Other notes come first." };
            Candidate { text: RecalledText::Memory(note.clone().into()), is_told, why }
        };
        Self::of(block, notes.iter().map(candidate).collect(), silence)
    }
}

fn matched(patterns: &[String], is_a_match: impl Fn(&str) -> bool) -> String {
    let pattern = patterns.iter().find(|pattern| is_a_match(pattern));
    format!("Its trigger `{}` matches.", pattern.map_or("", String::as_str))
}
