//! Holds notes against a repository, in three steps.
//!
//! 1. `anchoring` finds what the code had of a note when that was written.
//! 2. `staleness` finds what has become of each anchor, and `blame` the commit that did it.
//!    `drift` finds the anchors that are still there and have changed.
//! 3. `merging` finds whether the note's branch has been merged.
//!
//! A false alarm teaches people to ignore the mark, so whatever cannot be told gives none.

mod anchoring;
mod blame;
pub mod changes;
mod codebase;
mod drift;
mod feature;
mod history;
mod merging;
mod renames;
mod staleness;
#[cfg(test)]
mod tests;
mod ties;

use std::io;

use agent_memory_api::code::{Anchor, Anchoring, Claim, Drift, Stale, is_trunk};
use serde::{Deserialize, Serialize};

use self::codebase::Codebase;
pub use self::codebase::Target;
pub use self::merging::has_been_merged_since;
use crate::git::Git;
use crate::{mentions, words};

/// A name that this many files have is about none of them in particular.
const MANY_FILES: usize = 4;

/// A note to check.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    pub claim: Claim,
    /// What an earlier check found.
    pub anchoring: Option<Anchoring>,
    /// A commit that is known to have been the last one at some time before the note was written.
    pub earlier_head: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Finding {
    pub anchoring: Anchoring,
    /// Each where it is now, or where it last was.
    pub anchors: Vec<Anchor>,
    pub stale: Vec<Stale>,
    pub drift: Vec<Drift>,
    /// The files and folders that the note is about, by their old names and their new.
    pub paths: Vec<String>,
    /// False if the note is from a branch whose work the repository's `HEAD` lacks.
    pub is_merged: bool,
}

impl Finding {
    /// True if the finding can change though none of the note's code does.
    pub fn is_waiting(&self) -> bool {
        !self.is_merged || self.anchoring.baseline.is_none()
    }
}

/// One finding for each subject. The cost of reading the repository is shared between them.
pub fn check(git: &Git, target: Target, subjects: &[Subject]) -> io::Result<Vec<Finding>> {
    let words = Vec::from_iter(subjects.iter().flat_map(|subject| wanted_words(&subject.claim)));
    let mut code = Codebase::open(git, words.iter().map(String::as_str))?;

    // In the order of time, each note's commit differs little from the one before.
    let mut order: Vec<_> = (0..subjects.len()).collect();
    let mut times = Vec::new();
    for subject in subjects {
        times.push(anchoring::time_of(&mut code, subject)?);
    }
    order.sort_by_key(|&place| times[place]);
    let mut findings = vec![Finding::default(); subjects.len()];
    for place in order {
        let (subject, finding) = (&subjects[place], &mut findings[place]);
        finding.is_merged = merging::is_merged(&mut code, subject)?;
        finding.anchoring = anchoring::anchor(&mut code, subject, finding.is_merged)?;
    }
    for (subject, finding) in subjects.iter().zip(&mut findings) {
        staleness::judge(&mut code, target, &subject.claim, finding)?;
    }
    // What is found of a commit is told to everyone, so there only the trunk merges.
    if target == Target::Head && !git.branch.as_deref().is_some_and(is_trunk) {
        let trunk = git.at_trunk()?;
        let words = words.iter().map(String::as_str);
        let mut trunk = trunk.as_ref().map(|trunk| Codebase::open(trunk, words)).transpose()?;
        for (subject, finding) in subjects.iter().zip(&mut findings) {
            finding.is_merged = match &mut trunk {
                Some(trunk) => merging::is_merged(trunk, subject)?,
                None => subject.claim.branch.as_deref().is_none_or(is_trunk),
            };
        }
    }
    Ok(findings)
}

/// The words for which a check may ask which files have them.
fn wanted_words(claim: &Claim) -> impl Iterator<Item = String> {
    let of_names = claim.names.iter().flat_map(|name| mentions::words_of(name));
    let of_quotes = claim.quotes.iter().flat_map(|quote| words::all(quote));
    let respellings = claim.names.iter().flat_map(|it| renames::respellings(words::split(it).1));
    of_names.chain(of_quotes).map(String::from).chain(respellings)
}
