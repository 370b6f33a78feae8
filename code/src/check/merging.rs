//! Tells whether the work of a note's branch has reached `HEAD`. A squash or a rebase leaves none of
//! the branch's commits there, so it also goes by what they changed and by what messages say.

use std::collections::HashSet;
use std::io;

use agent_memory_api::Basis;
use agent_memory_api::code::{Claim, is_commit_id, is_trunk};
use jiff::Timestamp;

use super::codebase::{At, Codebase};
use super::{Subject, ties};
use crate::clone::Gap;
use crate::git::Git;

/// The share of a branch's lines that a commit must have. A review changes some of them.
const MOST_LINES: f64 = 0.75;
/// How many of a branch's files are compared, and with how many commits.
const MAX_FILES: usize = 40;
const MAX_COMMITS: usize = 30;
/// How many of the latest messages are searched for a branch's name.
const MAX_MESSAGES: &str = "--max-count=2000";
/// A note from a branch that had no commit of its own waits this many seconds for one.
const WAIT_FOR_WORK: i64 = 14 * 24 * 60 * 60;

impl Codebase<'_> {
    /// True for the branch that is checked out, and for the one that all others are merged into.
    pub fn is_main_branch(&mut self, branch: &str) -> bool {
        is_trunk(branch)
            || self.git.branch.as_deref() == Some(branch)
            || self.ask(&["symbolic-ref", "refs/remotes/origin/HEAD"]).trim_end()
                == format!("refs/remotes/origin/{branch}")
    }
}

pub fn is_merged(code: &mut Codebase, subject: &Subject) -> io::Result<bool> {
    let claim = &subject.claim;
    let Some(branch) = claim.branch.as_deref().filter(|it| !code.is_main_branch(it)) else {
        return Ok(true);
    };
    let (history, tip) = (code.history()?, tip_of(code, branch));
    let own = code.resolve(claim.commit.as_deref())?;
    let work = match own {
        Some(commit) if history.time_of(&commit).is_some() => {
            let is_recent =
                Timestamp::now().as_second() - claim.asserted_at.as_second() < WAIT_FOR_WORK;
            let later_work = tip.filter(|tip| *tip != commit);
            let earlier_head = code.resolve(subject.earlier_head.as_deref())?;
            let was_there = earlier_head.is_some_and(|head| code.git.is_ancestor(&commit, &head));
            // Unless the branch had only just begun, its commit can have come only by a merge.
            let has_more = later_work.is_some() || claim.basis == Basis::WorkTree;
            if !(is_recent && history.is_on_mainline(&commit) && (was_there || has_more)) {
                return Ok(true);
            }
            later_work
        }
        Some(commit) => Some(commit),
        None => tip,
    };
    Ok(match &work {
        Some(commit) => {
            history.time_of(commit).is_some()
                || code.gap != Some(Gap::Partial) && has_its_changes(code, commit)?
                || is_named_in_a_message(code, branch, claim)
        }
        None => is_named_in_a_message(code, branch, claim) || has_gained_its_names(code, subject)?,
    })
}

/// Whether the branch that is checked out has reached the trunk since `moment`, when it was at `commit`.
/// It goes by commits and their changes alone. A commit that this clone lacks has not been merged.
pub fn has_been_merged_since(
    git: &Git,
    moment: Timestamp,
    commit: Option<&str>,
) -> io::Result<bool> {
    let Some(trunk) = git.at_trunk()?.filter(|trunk| trunk.branch != git.branch) else {
        return Ok(false);
    };
    let mut code = Codebase::open(&trunk, std::iter::empty())?;
    let (tip, second) = (git.head.as_str(), moment.as_second());
    let Some(commit) = code.resolve(commit.or(Some(tip)))? else { return Ok(false) };
    if git.is_ancestor(&commit, tip) {
        return has_landed_since(&mut code, git, tip, second);
    }
    // The branch has been rewritten or made anew, or this clone is behind.
    Ok(has_landed_since(&mut code, git, &commit, second)?
        || !git.is_ancestor(tip, &commit) && has_landed_since(&mut code, git, tip, second)?)
}

/// Whether the trunk has the work up to `commit`, and lacked it when this second began.
fn has_landed_since(
    trunk: &mut Codebase,
    git: &Git,
    commit: &str,
    second: i64,
) -> io::Result<bool> {
    let history = trunk.history()?;
    if history.is_on_mainline(commit) {
        return was_fast_forwarded_since(trunk, git, commit, second);
    }
    let earlier = history.before(second, None);
    if history.time_of(commit).is_some() {
        return Ok(earlier.is_none_or(|earlier| !git.is_ancestor(commit, earlier)));
    }
    if trunk.gap == Some(Gap::Partial) || !has_its_changes(trunk, commit)? {
        return Ok(false);
    }
    let Some(earlier) = earlier else { return Ok(true) };
    let earlier = Git { head: earlier.into(), ..trunk.git.clone() };
    Ok(!has_its_changes(&mut Codebase::open(&earlier, std::iter::empty())?, commit)?)
}

/// Only the reflogs tell a fast-forward from a branch that has no commit of its own yet.
fn was_fast_forwarded_since(
    trunk: &mut Codebase,
    git: &Git,
    commit: &str,
    second: i64,
) -> io::Result<bool> {
    let [branch, trunk_name] = [git, trunk.git].map(|it| it.branch.as_deref().unwrap_or_default());
    let last_step =
        trunk.ask(&["reflog", "-1", "--format=%gs", &format!("refs/heads/{branch}"), "--"]);
    let earlier = trunk.ask(&["rev-parse", &format!("refs/heads/{trunk_name}@{{{}}}", second - 1)]);
    Ok(last_step.starts_with("commit")
        && is_commit_id(earlier.trim())
        && !git.is_ancestor(commit, earlier.trim())
        && git.run(&["status", "--porcelain"])?.is_empty())
}

/// The last commit of a local branch, or else of a remote one.
fn tip_of(code: &mut Codebase, branch: &str) -> Option<String> {
    let format = "--format=%(objectname) %(refname)";
    let listed = code.ask(&["for-each-ref", format, "refs/heads", "refs/remotes"]);
    let is_it = |reference: &str| {
        let remote = || Some(reference.strip_prefix("refs/remotes/")?.split_once('/')?.1);
        reference.strip_prefix("refs/heads/").or_else(remote) == Some(branch)
    };
    let mut tips = listed.lines().filter_map(|line| line.split_once(' '));
    tips.find(|(_, reference)| is_it(reference)).map(|(tip, _)| tip.into())
}

/// Whether some commit since the fork has most of what the branch did up to `commit`.
fn has_its_changes(code: &mut Codebase, commit: &str) -> io::Result<bool> {
    let head = &*code.git.head;
    let fork = code.ask(&["merge-base", head, commit]);
    let Some(fork) = fork.lines().next() else { return Ok(false) };
    let mut changes = Vec::new();
    for difference in code.git.differences(Some(fork), commit)?.into_iter().take(MAX_FILES) {
        let before = lines(code, fork, &difference.path)?;
        let after = lines(code, commit, &difference.path)?;
        changes.push((difference.path, &after - &before, &before - &after));
    }
    // What a branch removes counts only if it adds nothing, since any other edit removes lines too.
    let adds = changes.iter().any(|(_, added, _)| !added.is_empty());
    let range = format!("{fork}..{head}");
    let mut question = vec!["rev-list", "--reverse", "--first-parent", &range, "--"];
    question.extend(changes.iter().map(|(path, ..)| path.as_str()));
    let commits = code.ask(&question);
    for candidate in commits.lines().take(MAX_COMMITS).chain([head]) {
        let (mut landed, mut all) = (0, 0);
        for (path, added, removed) in &changes {
            let there = lines(code, candidate, path)?;
            landed +=
                if adds { added.intersection(&there).count() } else { (removed - &there).len() };
            all += if adds { added.len() } else { removed.len() };
        }
        if all > 0 && landed as f64 >= MOST_LINES * all as f64 {
            return Ok(true);
        }
    }
    Ok(false)
}

fn lines(code: &mut Codebase, commit: &str, path: &str) -> io::Result<HashSet<String>> {
    let text = code.read(At::Commit(commit), path)?.and_then(|object| object.text);
    let lines = text.iter().flat_map(|text| text.lines()).map(str::trim);
    Ok(lines.filter(|line| line.contains(char::is_alphanumeric)).map(String::from).collect())
}

/// Forges name the branch in a merge's message, and `git merge --squash` lists its commits.
fn is_named_in_a_message(code: &mut Codebase, branch: &str, claim: &Claim) -> bool {
    let log = code.ask(&["log", MAX_MESSAGES, "--format=%ct %B%x00", &code.git.head, "--"]);
    let names_it = |message: &str| {
        let subject = message.lines().next().unwrap_or_default().to_lowercase();
        let is_merge = ["merge", "squash"].iter().any(|verb| subject.contains(verb));
        // What follows `into` is the branch that was merged to.
        let source = subject.split(" into ").next().unwrap_or_default();
        let branch = branch.to_lowercase();
        let is_it = |word: &str| word == branch || word.ends_with(&format!("/{branch}"));
        is_merge && source.split([' ', '\'', '"', '(', ')', ':', ',']).any(is_it)
            || claim.commit.as_ref().is_some_and(|it| message.contains(&format!("\ncommit {it}")))
    };
    let messages = log.split('\0').filter_map(|entry| entry.trim_start().split_once(' '));
    let is_later =
        |time: &str| time.parse().is_ok_and(|it: i64| it >= claim.asserted_at.as_second());
    messages.filter(|(time, _)| is_later(time)).any(|(_, message)| names_it(message))
}

/// For a branch that this repository has never seen: whether code that the note names has come since.
fn has_gained_its_names(code: &mut Codebase, subject: &Subject) -> io::Result<bool> {
    let Subject { claim, earlier_head, .. } = subject;
    let history = code.history()?;
    let then = history.before(claim.asserted_at.as_second(), earlier_head.as_deref());
    let before = ties::at(code, then.unwrap_or(history.first()), claim)?.ties;
    let now = ties::at(code, &code.git.head, claim)?.ties;
    Ok(now.iter().any(|tie| before.iter().all(|old| old.name != tie.name)))
}
