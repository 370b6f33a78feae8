//! Finds the branches that have a promoted bullet. It changes nothing, and it fails when git does,
//! so that an unreadable repository never passes for a clean one.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::git::{EMAIL, Git};
use super::promotion::{BRANCHES, Branch, DECISION_TRAILER, Origin};
use crate::domain::decision::CommittedLine;

/// Every file of the repository that a bullet can be promoted to.
const MARKDOWN: [&str; 3] = [":(top,icase)*.md", ":(top,icase)*.markdown", ":(top,icase)*.mdx"];
/// So many commits fit on any command line.
const COMMITS_AT_ONCE: usize = 500;

/// A commit, and the lines that it adds.
type Additions = (String, Vec<String>);

/// What is known of the bullet to look for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Query {
    pub origin: Origin,
    /// The tenant's branch.
    pub branch: String,
    /// The branch that it was promoted for.
    pub base: Option<String>,
    /// The bullet's line, if the caller still knows it. What was committed counts before this.
    pub line: Option<String>,
    pub location: Option<CommittedLine>,
}

#[derive(Serialize, Deserialize)]
pub struct Trace {
    /// The bullet without its list marker.
    pub line: String,
    pub branch: Branch,
    /// The local and remote-tracking branches that have the bullet, at their tip or in a commit
    /// that the base lacks.
    pub holders: BTreeSet<String>,
    /// One place where a branch's tip has it.
    pub location: Option<CommittedLine>,
    /// Whether the tip of the base has it.
    pub is_on_base: bool,
    /// Whether its commit is in the history of the base.
    pub was_merged: bool,
}

impl Trace {
    pub fn is_merged(&self) -> bool {
        self.is_on_base || self.was_merged
    }
}

impl Query {
    /// None if neither the caller nor the repository knows what the bullet said.
    pub(super) fn trace(&self, git: &Git) -> Result<Option<Trace>> {
        let tips = git.branches()?;
        let trailer = format!("--grep=^{DECISION_TRAILER}: {}$", self.origin.decision);
        let commits = additions(git, &["--basic-regexp", &trailer])?;
        let committed = self.committed_line(git, &commits)?;
        let Some(line) = committed.or_else(|| self.located(git)).or_else(|| self.line.clone())
        else {
            return Ok(None);
        };
        let is_it = |text: &str| text_of(text) == Some(&line);

        let base = self.base(git)?;
        let base_tip = git.tip_of(&base).context("its base branch has just been deleted")?;
        let distinct: BTreeSet<_> = tips.iter().map(|(_, commit)| commit.as_str()).collect();
        let mut found = Vec::new();
        for commits in Vec::from_iter(distinct).chunks(COMMITS_AT_ONCE) {
            let matches = git.grep(commits, &line, &MARKDOWN)?.into_iter();
            found.extend(matches.filter(|(_, text)| is_it(text)).map(|(location, _)| location));
        }
        let has_it = |commit: &str| found.iter().any(|location| location.commit == commit);
        let mut holders: BTreeSet<_> =
            tips.iter().filter(|(_, tip)| has_it(tip)).map(|(name, _)| name.clone()).collect();
        let unmerged = additions(git, &[&format!("^{base_tip}")])?;
        for (commit, _) in unmerged.iter().filter(|(_, lines)| lines.iter().any(|it| is_it(it))) {
            holders.extend(git.branches_containing(commit)?);
        }
        let is_unmerged = |commit: &String| unmerged.iter().any(|(other, _)| other == commit);
        Ok(Some(Trace {
            is_on_base: has_it(&base_tip),
            was_merged: commits.iter().any(|(commit, _)| !is_unmerged(commit)),
            // A commit of the base is the least likely to be dropped.
            location: found.into_iter().max_by_key(|location| location.commit == base_tip),
            branch: Branch { name: self.branch.clone(), base },
            holders,
            line,
        }))
    }

    /// Reads the line from the commit that agent-memory made, or from a rebased copy of it. A squash
    /// can carry the trailer too, but has other lines in it.
    fn committed_line(&self, git: &Git, commits: &[Additions]) -> Result<Option<String>> {
        for (commit, lines) in commits.iter().rev() {
            let message = git.run(["cat-file", "commit", commit])?;
            // In a file without a final newline, the line above the bullet counts as added too.
            if lines.len() <= 2
                && message.contains(&format!("\nauthor agent-memory <{EMAIL}>"))
                && message.matches(&format!("{DECISION_TRAILER}: ")).count() == 1
            {
                return Ok(lines.last().and_then(|line| text_of(line)).map(String::from));
            }
        }
        Ok(None)
    }

    fn located(&self, git: &Git) -> Option<String> {
        let CommittedLine { commit, path, line } = self.location.as_ref()?;
        let (_, text) = git.file(commit, path).ok()??;
        text_of(text.lines().nth(line.checked_sub(1)?)?).map(String::from)
    }

    /// If the base has been renamed or is not known, the branch that is checked out stands in.
    fn base(&self, git: &Git) -> Result<String> {
        let checked_out = git.try_run(["symbolic-ref", "--short", "HEAD"]);
        let mut names = self.base.clone().into_iter().chain(checked_out);
        let base = names.find(|name| !name.starts_with(BRANCHES) && git.tip_of(name).is_some());
        base.context("check out the branch that promotions are for")
    }
}

/// What follows the marker, if the line is an item of a bulleted list.
fn text_of(line: &str) -> Option<&str> {
    Some(line.trim().strip_prefix(['-', '*', '+'])?.strip_prefix([' ', '\t'])?.trim_start())
}

/// The commits of all branches that `filter` admits, newest first, each with the lines that it adds
/// to Markdown files. Blank lines are left out.
fn additions(git: &Git, filter: &[&str]) -> Result<Vec<Additions>> {
    // Most of these options override what the owner may have configured.
    let log = "log --branches --remotes --full-history --no-merges --format=%x00%H --unified=0 \
               --text --find-renames --no-color --no-ext-diff --no-textconv --no-relative \
               --no-show-signature --output-indicator-new=>";
    let arguments: Vec<_> =
        log.split(' ').chain(filter.iter().copied()).chain(["--"]).chain(MARKDOWN).collect();
    let mut commits: Vec<Additions> = Vec::new();
    for line in git.read(&arguments, "")?.lines() {
        if let Some(commit) = line.strip_prefix('\0') {
            commits.push((commit.into(), Vec::new()));
        } else if let Some(added) = line.strip_prefix('>').filter(|it| !it.trim().is_empty())
            && let Some((_, lines)) = commits.last_mut()
        {
            lines.push(added.into());
        }
    }
    Ok(commits)
}
