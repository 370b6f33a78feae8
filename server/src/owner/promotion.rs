//! Commits a bullet on a branch, and takes it out again. Either can be repeated without harm.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::git::Git;
use crate::caller::Tenant;
use crate::text::bullet::{self, Place};

pub const BRANCHES: &str = "agent-memory/";

/// All of a tenant's runs share one branch, so that their bullets never conflict with each other.
#[derive(Clone, Serialize, Deserialize)]
pub struct Branch {
    pub name: String,
    /// What it starts from, and is to be merged into.
    pub base: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Bullet {
    pub branch: Branch,
    /// Within the source.
    pub path: String,
    pub place: Place,
    /// The note's content, as it was written.
    pub text: String,
    pub note: String,
    pub run: String,
    pub decision: String,
}

#[derive(Serialize, Deserialize)]
pub enum Withdrawal {
    /// It had not been merged, and the branch no longer has it.
    Unmerged { was_pushed: bool },
    /// It had been merged, and the branch takes it out.
    Merged,
    /// Someone has reworded or removed it.
    Absent,
}

impl Branch {
    pub fn of(tenant: &Tenant, base: &str) -> Self {
        Self { name: format!("{BRANCHES}{tenant}"), base: base.into() }
    }

    /// Its last commit, if merging it would change anything. A squash leaves only that to go by.
    pub(super) fn pending(&self, git: &Git) -> Result<Option<String>> {
        let (base, tip) = (self.base(git)?, git.tip_of(&self.name));
        let adds_nothing = |tip: &String| {
            let merged = git.try_run(["merge-tree", "--write-tree", &base, tip]);
            git.try_run(["merge-base", "--is-ancestor", tip, &base]).is_some()
                || merged.is_some()
                    && merged == git.try_run(["rev-parse", &format!("{base}^{{tree}}")])
        };
        Ok(tip.filter(|tip| !adds_nothing(tip)))
    }

    fn base(&self, git: &Git) -> Result<String> {
        git.tip_of(&self.base).with_context(|| {
            format!("the branch {} has no commit; make one, or run `docs add` again", self.base)
        })
    }

    /// What the next commit goes on.
    fn parent(&self, git: &Git) -> Result<String> {
        self.pending(git)?.map_or_else(|| self.base(git), Ok)
    }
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
        let path = git.run(["rev-parse", "--show-prefix"])? + &self.path;
        let (tip, parent) = (git.tip_of(&self.branch.name), self.branch.parent(git)?);
        let (mode, text) = git.file(&parent, &path)?.with_context(|| {
            format!("{path} is not committed on {}; commit it first", self.branch.base)
        })?;
        let text = bullet::add(&text, &self.place, &self.line())
            .with_context(|| format!("cannot add to {path}"))?;
        let message = self.message("Document a lasting note", "Memory-Decision");
        let commit = git.commit(&parent, &path, (&mode, &text), &message)?;
        git.move_branch(&self.branch.name, tip.as_deref(), Some(&commit)).map(|()| commit)
    }

    /// It goes by the bullet's text, which outlasts a squash, a rebase and a renamed file.
    pub(super) fn withdraw(&self, git: &Git, even_if_merged: bool) -> Result<Withdrawal> {
        let (name, line) = (&self.branch.name, self.line());
        let without_it = |commit: &str| {
            for path in git.files_with(commit, &line) {
                let Some((mode, text)) = git.file(commit, &path)? else { continue };
                if let Some(text) = bullet::remove(&text, &line) {
                    return anyhow::Ok(Some((path, mode, text)));
                }
            }
            Ok(None)
        };
        let is_merged = without_it(&self.branch.base(git)?)?.is_some();
        let (tip, parent) = (git.tip_of(name), self.branch.parent(git)?);
        let Some((path, mode, text)) =
            without_it(&parent)?.filter(|_| even_if_merged || !is_merged)
        else {
            return Ok(if is_merged { Withdrawal::Merged } else { Withdrawal::Absent });
        };
        let remotes = |commit: String| git.try_run(["branch", "--remotes", "--contains", &commit]);
        let was_pushed = self.find(git)?.and_then(remotes).is_some_and(|names| !names.is_empty());
        let message = self.message("Withdraw a promoted note", "Memory-Undo");
        let commit = git.commit(&parent, &path, (&mode, &text), &message)?;
        git.move_branch(name, tip.as_deref(), Some(&commit))?;
        if self.branch.pending(git)?.is_none() {
            git.move_branch(name, Some(&commit), None)?;
        }
        Ok(if is_merged { Withdrawal::Merged } else { Withdrawal::Unmerged { was_pushed } })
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
