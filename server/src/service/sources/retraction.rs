//! Takes an unmerged bullet off the tenant's branch, and out of that branch's history if it can.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::git::{EMAIL, Git};
use super::promotion::{self, Branch, DECISION_TRAILER, Origin, UNDO_TRAILER};
use crate::domain::text::bullet;

#[derive(Serialize, Deserialize)]
pub struct Retraction {
    pub origin: Origin,
    pub branch: Branch,
    /// The bullet without its list marker.
    pub line: String,
    /// Whether a note that is still the team's was promoted with the same line, which has to stay.
    pub has_identical_bullet: bool,
}

/// A commit that the branch has and its base lacks.
struct Commit {
    id: String,
    parents: String,
    /// Whether agent-memory made it, and nobody has amended or rebased it.
    is_ours: bool,
    message: String,
}

impl Commit {
    fn trailer(&self, key: &str) -> Option<&str> {
        self.message.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(": "))
    }
}

impl Retraction {
    /// Gives the new commit of each other decision whose commit was rewritten. The branch moves
    /// once, so a kill leaves it as it was or as it should be. People's commits are never rewritten.
    pub(super) fn run(&self, git: &Git) -> Result<HashMap<String, String>> {
        let (name, mut rewritten) = (&self.branch.name, HashMap::new());
        let Some(tip) = git.tip_of(name) else { return Ok(rewritten) };
        let commits = commits_between(git, &self.branch.base(git)?, &tip)?;
        let is_ours = commits.iter().all(|commit| commit.is_ours);
        let mut head = match commits.first() {
            Some(first) if is_ours => self.replay(git, &first.parents, &commits, &mut rewritten)?,
            _ => tip.clone(),
        };
        while !self.has_identical_bullet
            && let Some(removal) = promotion::without_line(git, &head, &self.line)?
        {
            head = self.origin.commit_removal(git, &head, &removal)?;
        }
        let is_spent = is_ours && self.branch.adds_nothing(git, &head)?;
        if is_spent || head != tip {
            git.move_branch(name, Some(&tip), Some(&*head).filter(|_| !is_spent))?;
        }
        if is_ours && !is_spent && head != tip {
            // The reflog would keep the old commits from `git gc` for a month.
            git.try_run(["reflog", "expire", "--expire=all", &format!("refs/heads/{name}")]);
        }
        Ok(rewritten)
    }

    /// Makes the commits again on `start`, as if the bullet had never been promoted. Gives the last.
    fn replay(
        &self,
        git: &Git,
        start: &str,
        commits: &[Commit],
        rewritten: &mut HashMap<String, String>,
    ) -> Result<String> {
        let (mut head, decision) = (start.to_owned(), Some(self.origin.decision.as_str()));
        // The file that has the bullet, from its promotion until its undoing.
        let mut holder = None;
        for commit in commits {
            let changed =
                git.run(["diff-tree", "-r", "-z", "--name-only", &commit.parents, &commit.id])?;
            let path = changed.trim_end_matches('\0').to_owned();
            if commit.trailer(DECISION_TRAILER) == decision {
                holder = Some(path);
            } else if commit.trailer(UNDO_TRAILER) == decision && holder.is_some() {
                holder = None;
            } else if head == commit.parents {
                head.clone_from(&commit.id);
            } else {
                // A commit that takes the last bullet off a page of notes deletes the page.
                let (mode, mut text) = git.file(&commit.id, &path)?.unwrap_or_default();
                if holder.as_ref() == Some(&path) {
                    text = bullet::remove(&text, &self.line).unwrap_or(text);
                }
                if git.file(&head, &path)?.unwrap_or_default().1 != text {
                    head = git.commit(&head, &path, (&mode, &text), &commit.message)?;
                    let other = commit.trailer(DECISION_TRAILER);
                    rewritten.extend(other.map(|other| (other.to_owned(), head.clone())));
                }
            }
        }
        Ok(head)
    }
}

/// Oldest first.
fn commits_between(git: &Git, base: &str, tip: &str) -> Result<Vec<Commit>> {
    let (format, range) = ("--format=%H%n%P%n%ce%n%B", format!("{base}..{tip}"));
    let log =
        ["log", "-z", "--reverse", "--topo-order", "--no-show-signature", format, &range, "--"];
    let read = |entry: &str| {
        let [id, parents, committer, message] = Vec::from_iter(entry.splitn(4, '\n'))[..] else {
            return None;
        };
        let is_ours = committer == EMAIL && parents.split_whitespace().count() == 1;
        Some(Commit { id: id.into(), parents: parents.into(), is_ours, message: message.into() })
    };
    let commits: Option<_> = git.run(log)?.split_terminator('\0').map(read).collect();
    commits.context("cannot read git's log")
}
