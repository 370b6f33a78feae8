//! Commits a bullet on a branch, and takes it out again. Either can be repeated without harm.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::git::Git;
use crate::text::bullet;

pub const BRANCHES: &str = "agent-memory/";

#[derive(Clone, Serialize, Deserialize)]
pub struct Bullet {
    /// Within the source.
    pub path: String,
    /// The heading that it goes under, after those above that.
    pub trail: Vec<String>,
    /// The note's content, as it was written.
    pub text: String,
    pub note: String,
    pub run: String,
    pub decision: String,
}

#[derive(Serialize, Deserialize)]
pub enum Withdrawal {
    /// It had not been merged, and its branch no longer has it.
    Unmerged,
    /// It had been merged, and this branch takes it out.
    OnBranch(String),
    /// It had been merged, and someone has reworded, moved or removed it since.
    Changed,
}

pub fn branch_of(run: &str) -> String {
    format!("{BRANCHES}{run}")
}

impl Bullet {
    pub(super) fn find(&self, git: &Git) -> Result<Option<String>> {
        let trailer = format!("--grep=^Memory-Decision: {}$", self.decision);
        let found = git.run(["log", "--branches", "--max-count=1", "--format=%H", &trailer])?;
        Ok(Some(found).filter(|commit| !commit.is_empty()))
    }

    pub(super) fn promote(&self, git: &Git) -> Result<String> {
        if let Some(commit) = self.find(git)? {
            return Ok(commit);
        }
        let message = self.message("Document a lasting note", "Memory-Decision");
        let add = |text: &str| bullet::add(text, &self.trail, &self.line()).map(Some);
        let commit = self.commit_on(git, &branch_of(&self.run), &message, add)?;
        commit.with_context(|| format!("{} is not committed; commit it first", self.path))
    }

    pub(super) fn withdraw(&self, git: &Git) -> Result<Withdrawal> {
        let (branch, line) = (branch_of(&self.run), self.line());
        let message = self.message("Withdraw a promoted note", "Memory-Undo");
        let remove = |text: &str| Ok(bullet::remove(text, &line));
        // By its text, since a squash or a rebase leaves no trace of the commit.
        let in_head = git.file("HEAD", &self.path_in_repository(git)?)?;
        if in_head.is_some_and(|(_, text)| bullet::remove(&text, &line).is_some()) {
            let undo = format!("{branch}-undo");
            self.commit_on(git, &undo, &message, remove)?;
            return Ok(Withdrawal::OnBranch(undo));
        }
        if self.find(git)?.is_some_and(|commit| git.is_merged(&commit)) {
            return Ok(Withdrawal::Changed);
        }
        self.commit_on(git, &branch, &message, remove)?;
        if let Some(tip) = git.commit_of(&format!("refs/heads/{branch}"))
            && git
                .run(["diff", "--name-only", "--no-relative", &format!("HEAD...{tip}")])?
                .is_empty()
        {
            git.move_branch(&branch, Some(&tip), None)?;
        }
        Ok(Withdrawal::Unmerged)
    }

    /// Starts from the branch, or from `HEAD` if that has all of it. None if there is no such file,
    /// or `edit` has nothing to do.
    fn commit_on(
        &self,
        git: &Git,
        branch: &str,
        message: &str,
        edit: impl Fn(&str) -> Result<Option<String>>,
    ) -> Result<Option<String>> {
        let path = self.path_in_repository(git)?;
        let tip = git.commit_of(&format!("refs/heads/{branch}"));
        let parent = tip.clone().filter(|tip| !git.is_merged(tip)).or(git.commit_of("HEAD"));
        let parent = parent.context("the repository has no commit yet")?;
        let Some((mode, text)) = git.file(&parent, &path)? else { return Ok(None) };
        let Some(text) = edit(&text).with_context(|| format!("cannot add to {path}"))? else {
            return Ok(None);
        };
        let commit = git.commit(&parent, &path, (&mode, &text), message)?;
        git.move_branch(branch, tip.as_deref(), Some(&commit)).map(|()| Some(commit))
    }

    fn path_in_repository(&self, git: &Git) -> Result<String> {
        Ok(git.repository()?.context("it is no longer a git repository")?.prefix + &self.path)
    }

    fn line(&self) -> String {
        bullet::plain(&self.text, &self.note)
    }

    /// Nothing in it is a user's text, so none can pose as a trailer.
    fn message(&self, subject: &str, trailer: &str) -> String {
        let Self { note, run, decision, .. } = self;
        format!("{subject}\n\nMemory-Note: {note}\nMemory-Run: {run}\n{trailer}: {decision}\n")
    }
}
