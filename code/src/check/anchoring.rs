//! Finds what the code had of a note when the note was written.

use std::io;

use agent_memory_api::Basis;
use agent_memory_api::code::{Anchoring, Claim};
use jiff::Timestamp;

use super::Subject;
use super::codebase::Codebase;
use super::ties::at;
use crate::clone::Gap;

pub const DAY: i64 = 24 * 60 * 60;
/// How long a note waits for its commit to be pushed. Then its date stands in, since a rebase
/// gives a commit another id.
const WAIT_FOR_A_PUSH: i64 = 7 * DAY;
/// Work that was uncommitted is looked for in this many of the next commits, for a day.
pub const NEXT_COMMITS: usize = 8;
/// The squash of a branch that was never pushed is looked for in this many commits.
const COMMITS_TO_A_SQUASH: usize = 100;

/// About when the code was as the note's author saw it, in seconds.
pub fn time_of(code: &mut Codebase, subject: &Subject) -> io::Result<i64> {
    let Claim { commit, asserted_at, .. } = &subject.claim;
    let time = match commit {
        Some(commit) if fixed_anchoring(code, subject)?.is_none() => {
            code.history()?.time_of(commit)
        }
        _ => None,
    };
    Ok(time.unwrap_or(asserted_at.as_second()))
}

pub fn anchor(code: &mut Codebase, subject: &Subject, is_merged: bool) -> io::Result<Anchoring> {
    if let Some(anchoring) = fixed_anchoring(code, subject)? {
        return Ok(anchoring);
    }
    let (claim, head) = (&subject.claim, &code.git.head);
    let written = claim.asserted_at.as_second();
    let own = code.resolve(claim.commit.as_deref().filter(|_| claim.basis != Basis::Date))?;
    let is_recent = Timestamp::now().as_second() - written < WAIT_FOR_A_PUSH;
    let is_unknown = own.is_none() && claim.basis != Basis::Date;
    let is_of_a_branch = claim.branch.as_deref().is_some_and(|it| !code.is_main_branch(it));
    if is_unknown && is_of_a_branch && is_merged && code.gap.is_none() {
        // A squash has brought the branch's work, and its commits will never come.
        return at_squash(code, subject);
    }
    if code.gap.is_some() || is_unknown && is_recent {
        return Ok(Anchoring { baseline: None, is_provisional: true, ..at(code, head, claim)? });
    }
    match own {
        Some(commit) if claim.basis == Basis::Commit => at(code, &commit, claim),
        Some(commit) => from(code, &commit, claim)
            .map(|(anchoring, may_gain)| Anchoring { is_provisional: may_gain, ..anchoring }),
        // A branch that is merged later may still bring more of what the note names.
        None => by_date(code, subject)
            .map(|anchoring| Anchoring { is_provisional: is_unknown && !is_merged, ..anchoring }),
    }
}

/// Anchors at the first commit since the note that brought something which it names.
fn at_squash(code: &mut Codebase, subject: &Subject) -> io::Result<Anchoring> {
    let (Subject { claim, earlier_head, .. }, history) = (subject, code.history()?);
    let start = history.before(claim.asserted_at.as_second(), earlier_head.as_deref());
    let start = start.unwrap_or(history.first());
    let before = at(code, start, claim)?;
    for (count, (commit, _)) in history.after(start).enumerate() {
        if is_complete(&before, claim) {
            break;
        }
        let is_last = count == COMMITS_TO_A_SQUASH;
        let later = at(code, if is_last { &code.git.head } else { commit }, claim)?;
        if is_last || has_gained(&before, &later) {
            return Ok(later);
        }
    }
    Ok(before)
}

/// An earlier anchoring, if it is final and the repository has its commit with all its files.
fn fixed_anchoring(code: &mut Codebase, subject: &Subject) -> io::Result<Option<Anchoring>> {
    let Some(known) = subject.anchoring.as_ref().filter(|it| !it.is_provisional) else {
        return Ok(None);
    };
    if code.gap == Some(Gap::Partial) {
        return Ok(None);
    }
    Ok(code.resolve(known.baseline.as_deref())?.map(|_| known.clone()))
}

/// For a note that names no commit. If the code had none of it then, today's code stands in.
fn by_date(code: &mut Codebase, subject: &Subject) -> io::Result<Anchoring> {
    let Subject { claim, earlier_head, .. } = subject;
    let (history, written) = (code.history()?, claim.asserted_at.as_second());
    // Git counts whole seconds. Within one, a confirmation more likely follows a commit than not.
    let limit = written + i64::from(claim.is_renewed && earlier_head.is_none());
    let first = Some(history.first()).filter(|it| history.time_of(it) <= Some(written));
    if let Some(start) = history.before(limit, earlier_head.as_deref()).or(first) {
        let (anchoring, _) = from(code, start, claim)?;
        if !anchoring.ties.is_empty() {
            return Ok(anchoring);
        }
    }
    at(code, &code.git.head, claim)
}

/// Anchors at `start`, or at one of the next commits if that brings something that the note names.
/// It also says whether a commit that is yet to come could do so.
fn from(code: &mut Codebase, start: &str, claim: &Claim) -> io::Result<(Anchoring, bool)> {
    let (history, written) = (code.history()?, claim.asserted_at.as_second());
    let mut best = at(code, start, claim)?;
    let next = history.after(start).skip_while(|(_, time)| *time < written);
    // Someone who confirms a note beside uncommitted work also accepts what that work takes out.
    let mut accepts_losses = claim.is_renewed && claim.basis == Basis::WorkTree;
    for (count, (commit, time)) in next.enumerate() {
        let is_done = is_complete(&best, claim) && !accepts_losses;
        if is_done || count == NEXT_COMMITS || time > written + DAY {
            return Ok((best, false));
        }
        let later = at(code, commit, claim)?;
        if std::mem::take(&mut accepts_losses) || has_gained(&best, &later) {
            best = later;
        }
    }
    Ok((best, true))
}

fn is_complete(anchoring: &Anchoring, claim: &Claim) -> bool {
    anchoring.ties.len() == claim.mentions() && claim.values.is_empty()
}

/// Whether the later anchoring has a name or a value that the earlier one lacks.
fn has_gained(earlier: &Anchoring, later: &Anchoring) -> bool {
    later.ties.iter().any(|new| {
        let old = earlier.ties.iter().find(|old| old.name == new.name);
        old.is_none_or(|old| old.value.is_none() && new.value.is_some())
    })
}
