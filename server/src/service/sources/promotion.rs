//! Commits a bullet on a branch, and takes it out again. Either can be repeated without harm.

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::git::Git;
use crate::domain::caller::Tenant;
use crate::domain::decision::CommittedLine;
use crate::domain::text::bullet::{self, Place, Spelling};
use crate::domain::text::passages::opening;

pub const BRANCHES: &str = "agent-memory/";
/// Names the decision whose bullet a commit adds.
pub(super) const DECISION_TRAILER: &str = "Memory-Decision";
/// Names the decision whose bullet a commit removes.
pub(super) const UNDO_TRAILER: &str = "Memory-Undo";

/// How much of a note a commit's title has.
const TITLE_BYTES: usize = 60;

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
    pub spelling: Spelling,
    pub origin: Origin,
}

/// The ids that a commit's trailers give.
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    pub note: String,
    pub run: String,
    pub decision: String,
}

/// A file as it is without a bullet.
pub(super) struct Removal {
    path: String,
    mode: String,
    text: String,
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
        Self { name: Self::name_for(tenant), base: base.into() }
    }

    pub fn name_for(tenant: &Tenant) -> String {
        format!("{BRANCHES}{tenant}")
    }

    /// Its last commit, if merging it would change anything.
    pub(super) fn pending(&self, git: &Git) -> Result<Option<String>> {
        match git.tip_of(&self.name) {
            Some(tip) => Ok((!self.adds_nothing(git, &tip)?).then_some(tip)),
            None => self.base(git).map(|_| None),
        }
    }

    /// Whether merging a commit would leave the base as it is. A squash leaves only that to go by.
    pub(super) fn adds_nothing(&self, git: &Git, commit: &str) -> Result<bool> {
        let base = self.base(git)?;
        let merged = git.try_run(["merge-tree", "--write-tree", &base, commit]);
        Ok(git.try_run(["merge-base", "--is-ancestor", commit, &base]).is_some()
            || merged.is_some()
                && merged == git.try_run(["rev-parse", &format!("{base}^{{tree}}")]))
    }

    pub(super) fn base(&self, git: &Git) -> Result<String> {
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
        self.commit_in(git, "--branches")
    }

    /// The commit that added the bullet, if it is in the history of `revisions`.
    fn commit_in(&self, git: &Git, revisions: &str) -> Result<Option<String>> {
        let trailer = format!("--grep=^{DECISION_TRAILER}: {}$", self.origin.decision);
        let found = git.run(["log", "--max-count=1", "--format=%H", &trailer, revisions, "--"])?;
        Ok(Some(found).filter(|commit| !commit.is_empty()))
    }

    /// Whether the base branch has the bullet's commit, or after a squash its line.
    pub(super) fn is_merged(&self, git: &Git) -> Result<bool> {
        let base = self.branch.base(git)?;
        Ok(without_line(git, &base, &self.line())?.is_some()
            || self.commit_in(git, &base)?.is_some())
    }

    pub(super) fn promote(&self, git: &Git) -> Result<String> {
        if let Some(commit) = self.find(git)? {
            return Ok(commit);
        }
        let path = git.run(["rev-parse", "--show-prefix"])? + &self.path;
        let (tip, parent) = (git.tip_of(&self.branch.name), self.branch.parent(git)?);
        let (mode, text) = match git.file(&parent, &path)? {
            Some(file) => file,
            None if !git.run(["ls-tree", "--full-tree", &parent, "--", &path])?.is_empty() => {
                bail!("{path} is a link or a folder; name the file itself")
            }
            None if self.place.is_at_end => ("100644".into(), bullet::EMPTY_PAGE.into()),
            None => bail!("{path} is not committed on {}; commit it first", self.branch.base),
        };
        let text = bullet::add(&text, &self.place, &self.line())
            .with_context(|| format!("cannot add to {path}"))?;
        let message = self.origin.message(&self.title(), DECISION_TRAILER);
        let commit = git.commit(&parent, &path, (&mode, &text), &message)?;
        git.move_branch(&self.branch.name, tip.as_deref(), Some(&commit)).map(|()| commit)
    }

    /// It goes by the bullet's text, which outlasts a squash, a rebase and a renamed file.
    pub(super) fn withdraw(&self, git: &Git) -> Result<Withdrawal> {
        let (name, line) = (&self.branch.name, self.line());
        let is_merged = without_line(git, &self.branch.base(git)?, &line)?.is_some();
        let (tip, parent) = (git.tip_of(name), self.branch.parent(git)?);
        let Some(removal) = without_line(git, &parent, &line)? else {
            return Ok(if is_merged { Withdrawal::Merged } else { Withdrawal::Absent });
        };
        let remotes = |commit: String| git.try_run(["branch", "--remotes", "--contains", &commit]);
        let was_pushed = self.find(git)?.and_then(remotes).is_some_and(|names| !names.is_empty());
        let commit = self.origin.commit_removal(git, &parent, &removal)?;
        // The branch moves once, so that a kill cannot leave it behind with nothing in it.
        let is_spent = self.branch.adds_nothing(git, &commit)?;
        git.move_branch(name, tip.as_deref(), Some(&*commit).filter(|_| !is_spent))?;
        Ok(if is_merged { Withdrawal::Merged } else { Withdrawal::Unmerged { was_pushed } })
    }

    fn line(&self) -> String {
        bullet::line(&self.text, &self.origin.note, self.spelling)
    }

    /// It leaves out the signs by which a title closes an issue, calls someone or steers a build.
    fn title(&self) -> String {
        let is_kept = |c: char| c.is_alphanumeric() || ".,'-_/()=".contains(c);
        let words = self.text.split(|c| !is_kept(c)).filter(|word| !word.is_empty());
        format!("Document: {}", opening(&Vec::from_iter(words).join(" "), TITLE_BYTES))
    }
}

impl Origin {
    pub(super) fn commit_removal(
        &self,
        git: &Git,
        parent: &str,
        removal: &Removal,
    ) -> Result<String> {
        let Removal { path, mode, text } = removal;
        let message = self.message("Withdraw a promoted note", UNDO_TRAILER);
        git.commit(parent, path, (mode, text), &message)
    }

    /// `subject` is one line, so no user's text can pose as a trailer.
    fn message(&self, subject: &str, trailer: &str) -> String {
        let Self { note, run, decision } = self;
        format!("{subject}\n\nMemory-Note: {note}\nMemory-Run: {run}\n{trailer}: {decision}\n")
    }
}

/// Takes the bullet out of the first file in this folder that has it in a commit.
pub(super) fn without_line(git: &Git, commit: &str, line: &str) -> Result<Option<Removal>> {
    for (CommittedLine { path, .. }, _) in git.grep(&[commit], line, &[])? {
        let Some((mode, text)) = git.file(commit, &path)? else { continue };
        if let Some(text) = bullet::remove(&text, line) {
            return Ok(Some(Removal { path, mode, text }));
        }
    }
    Ok(None)
}
