//! `check`: the notes that the work tree has outdated. Nothing that it finds is stored.

use std::process::ExitCode;

use agent_memory_api::tools::{Claimed, CodeClaim, ListClaims};
use agent_memory_api::{Memory, Open, Warning};
use agent_memory_code::check::{self, Subject, Target};
use agent_memory_code::git::Git;
use anyhow::Result;
use clap::Args;
use serde::Serialize;

use crate::render;
use crate::session::Session;
use crate::terminal::{Output, Progress, word};
use crate::workspace::Workspace;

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
    results: Vec<Memory>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<Warning>,
}

impl Check {
    pub async fn run(self, session: &Session, output: Output) -> Result<ExitCode> {
        let mut outdated = Outdated::default();
        match Git::around(".".as_ref()) {
            None => outdated.warn("no note was checked, as git finds no commit in this folder"),
            Some(git) => {
                if git.is_shallow {
                    outdated.warn("a shallow clone gives no marks; run `git fetch --unshallow`");
                }
                self.find(session, &git, &mut outdated).await?;
            }
        }
        output.show(&outdated, || outdated.as_text())?;
        output.warn(&outdated.warnings);
        Ok(if outdated.results.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    async fn find(self, session: &Session, git: &Git, outdated: &mut Outdated) -> Result<()> {
        let workplace = Workspace::at(".".as_ref()).workplace();
        let mut request = ListClaims { project: self.project, workplace, cursor: None };
        let (mut notes, mut count, mut progress) = (Vec::new(), 0, Progress::default());
        loop {
            let page = session.call(request.clone()).await?.into_inner();
            outdated
                .warnings
                .extend(page.warnings.into_iter().filter(|_| request.cursor.is_none()));
            (outdated.project, request.cursor) = (page.result.project, page.result.next_cursor);
            count += page.result.results.len();
            notes.extend(page.result.results);
            progress.show(&format!("checking {count} notes"));
            if request.cursor.is_none() || notes.len() >= NOTES_AT_ONCE {
                outdated.add(git, std::mem::take(&mut notes))?;
            }
            if request.cursor.is_none() {
                return Ok(());
            }
        }
    }
}

impl Outdated {
    fn add(&mut self, git: &Git, notes: Vec<Claimed>) -> Result<()> {
        let split = |Claimed { memory, code }| {
            let CodeClaim { claim, anchoring } = code?;
            Some((memory, Subject { claim, anchoring, earlier_head: None }))
        };
        let (notes, subjects): (Vec<_>, Vec<_>) = notes.into_iter().filter_map(split).unzip();
        for (note, finding) in
            notes.into_iter().zip(check::check(git, Target::WorkTree, &subjects)?)
        {
            self.checked += usize::from(!finding.anchors.is_empty());
            if !finding.stale.is_empty() {
                let branch = note.branch.filter(|_| !finding.is_merged);
                self.results.push(Memory {
                    anchors: finding.anchors,
                    stale: finding.stale,
                    branch,
                    ..note
                });
            }
        }
        Ok(())
    }

    fn warn(&mut self, message: &str) {
        self.warnings
            .push(Warning { code: Open::Other("NOT_CHECKED".into()), message: message.into() });
    }

    fn as_text(&self) -> String {
        let (project, checked) = (word(&self.project), self.checked);
        let blocks: String =
            self.results.iter().map(|note| render::plain_note(note) + "\n\n").collect();
        match self.results.len() {
            0 if project.is_empty() => String::new(),
            0 => format!("Nothing is stale among the {checked} note(s) on the code of {project}."),
            stale => format!(
                "{blocks}{stale} of {checked} note(s) on the code of {project} may be outdated. \
                 Check each, then `confirm`, `edit` or `forget` it."
            ),
        }
    }
}
