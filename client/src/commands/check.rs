//! `check`: the notes that the work tree has outdated. Nothing that it finds is stored.

use std::process::ExitCode;

use agent_memory_api::tools::{Claimed, CodeClaim, ListClaims};
use agent_memory_api::{Memory, Warning};
use agent_memory_code::check::{self, Subject, Target};
use agent_memory_code::clone::Gap;
use agent_memory_code::git::Git;
use anyhow::{Context, Result, bail};
use clap::Args;
use serde::Serialize;

use crate::output::failure::Failure;
use crate::output::render;
use crate::output::terminal::{Output, Progress, word};
use crate::transport::session::Session;
use crate::worktree::workspace::Workspace;

/// The repository is read once for this many notes.
const NOTES_AT_ONCE: usize = 20_000;

#[derive(Args)]
pub struct Check {
    /// [default: that of the git repository you are in]
    #[arg(long, short)]
    project: Option<String>,
}

#[derive(Default, Serialize)]
struct Outdated {
    project: String,
    /// How many notes have an anchor in this repository.
    checked: usize,
    /// How many could not be checked, since this clone lacks the code that they were written on.
    unchecked: usize,
    results: Vec<Memory>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<Warning>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Failure>,
}

impl Check {
    pub async fn run(self, session: &Session, output: Output) -> Result<ExitCode> {
        let git = Git::around(".".as_ref()).context(
            "no note was checked, as this folder is in no git repository that has a commit",
        )?;
        let (gap, mut outdated) = (git.gap()?, Outdated::default());
        self.find(session, &git, gap, &mut outdated).await?;
        let fault = match (gap, outdated.unchecked) {
            (Some(gap), count @ 1..) => Some(format!("{count} note(s) were not checked: {gap}")),
            _ => None,
        };
        outdated.error = fault.as_deref().map(Failure::of);
        output.show(&outdated, || outdated.as_text())?;
        output.warn(&outdated.warnings);
        if let Some(fault) = fault {
            bail!(fault);
        }
        Ok(if outdated.results.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    async fn find(
        self,
        session: &Session,
        git: &Git,
        gap: Option<Gap>,
        outdated: &mut Outdated,
    ) -> Result<()> {
        let workplace = Workspace::at(".".as_ref()).workplace();
        let workplace = agent_memory_api::tools::Workplace { project: self.project, ..workplace };
        let mut request = ListClaims { workplace, cursor: None };
        let (mut notes, mut count, mut progress) = (Vec::new(), 0, Progress::default());
        loop {
            let page = session.call(request.clone()).await?;
            outdated
                .warnings
                .extend(page.warnings.into_iter().filter(|_| request.cursor.is_none()));
            (outdated.project, request.cursor) = (page.result.project, page.result.next_cursor);
            count += page.result.results.len();
            notes.extend(page.result.results);
            progress.show(&format!("checking {count} notes"));
            if request.cursor.is_none() || notes.len() >= NOTES_AT_ONCE {
                outdated.add(git, gap, std::mem::take(&mut notes))?;
            }
            if request.cursor.is_none() {
                return Ok(());
            }
        }
    }
}

impl Outdated {
    fn add(&mut self, git: &Git, gap: Option<Gap>, notes: Vec<Claimed>) -> Result<()> {
        if gap == Some(Gap::Partial) {
            self.unchecked += notes.len();
            return Ok(());
        }
        let split = |Claimed { memory, code }| {
            let CodeClaim { claim, anchoring } = code?;
            Some((memory, Subject { claim, anchoring, earlier_head: None }))
        };
        let (notes, subjects): (Vec<_>, Vec<_>) = notes.into_iter().filter_map(split).unzip();
        for (note, finding) in
            notes.into_iter().zip(check::check(git, Target::WorkTree, &subjects)?)
        {
            match finding.anchoring.baseline {
                Some(_) => self.checked += usize::from(!finding.anchors.is_empty()),
                None => self.unchecked += 1,
            }
            if !finding.stale.is_empty() {
                let branch = note.branch.filter(|_| !finding.is_merged);
                self.results.push(Memory {
                    anchors: finding.anchors,
                    stale: finding.stale,
                    drift: finding.drift,
                    branch,
                    ..note
                });
            }
        }
        Ok(())
    }

    fn as_text(&self) -> String {
        let (project, checked) = (word(&self.project), self.checked);
        let blocks: String =
            self.results.iter().map(|note| render::plain_note(note) + "\n\n").collect();
        let found = match self.results.len() {
            0 if self.error.is_some() => String::new(),
            0 if self.unchecked > 0 => {
                format!("No mark on {checked} note(s) on the code of {project}.")
            }
            0 => format!("Nothing is stale among the {checked} note(s) on the code of {project}."),
            stale => format!(
                "{blocks}{stale} of {checked} note(s) on the code of {project} may be outdated. \
                 Check each, then `confirm`, `edit` or `forget` it."
            ),
        };
        match self.unchecked {
            count @ 1.. if self.error.is_none() => format!(
                "{found} {count} more could not be checked, as they were written at commits that \
                 this clone lacks; `git fetch` brings those that have been pushed."
            ),
            _ => found,
        }
    }
}
