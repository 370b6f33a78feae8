//! Finds the anchors that are still there, and whose code has changed since the note.

use std::collections::BTreeMap;
use std::io;

use agent_memory_api::Basis;
use agent_memory_api::code::{Claim, Drift, Hold, Stale, Tie};

use super::MANY_FILES;
use super::anchoring::{DAY, NEXT_COMMITS};
use super::blame::{self, Cause};
use super::codebase::{At, Codebase};
use super::feature::{self, Feature, having};
use crate::words;

pub struct Comparison<'a, 'g> {
    pub code: &'a mut Codebase<'g>,
    pub now: At<'a>,
    pub baseline: &'a str,
    pub claim: &'a Claim,
}

impl Comparison<'_, '_> {
    /// `kept` has each tie that is not stale, with the files that it is in now.
    pub fn drift(
        &mut self,
        kept: &[(&Tie, Vec<String>)],
        stale: &[Stale],
    ) -> io::Result<Vec<Drift>> {
        let mut drift = Vec::<Drift>::new();
        for (tie, paths) in kept {
            let marked = stale.iter().map(|it| &it.anchor).chain(drift.iter().map(|it| &it.anchor));
            let marked = Vec::from_iter(marked.map(|name| words::split(name).1));
            let what = match tie.hold {
                // A mark on a name says already that the line with that name has changed.
                Hold::Quote if words::all(&tie.name).any(|word| marked.contains(&word)) => continue,
                Hold::Quote => format!("the quoted line has changed in {}", paths[0]),
                Hold::Defined | Hold::Member if !self.is_only_context(tie, kept)? => {
                    format!("{} has changed in {}", tie.name, paths[0])
                }
                _ => continue,
            };
            if let Some(cause) = self.change_after_the_note(tie, paths)? {
                let (detail, commit) = cause.explain(&what);
                drift.push(Drift { anchor: tie.name.clone(), commit, detail });
            }
        }
        Ok(drift)
    }

    /// True for a name that many files define, and for a class of which the note names a member or a
    /// parameter. The note is then about that, and not about the rest of the class.
    fn is_only_context(&mut self, tie: &Tie, kept: &[(&Tie, Vec<String>)]) -> io::Result<bool> {
        let word = words::split(&tie.name).1;
        for (other, _) in kept.iter().filter(|(other, _)| other.name != tie.name) {
            let path = &other.paths[0];
            if !tie.paths.contains(path) || other.hold == Hold::Quote {
                continue;
            }
            let symbols =
                self.code.symbols(At::Commit(self.baseline), path, word)?.unwrap_or_default();
            let is_its_member =
                feature::definitions(&symbols, other).any(|it| it.owner.as_deref() == Some(word));
            let is_a_class =
                || symbols.definitions.iter().any(|it| it.owner.as_deref() == Some(word));
            if is_its_member || words::split(&other.name).0 == Some(word) && is_a_class() {
                return Ok(true);
            }
        }
        Ok(tie.paths.len() >= MANY_FILES)
    }

    /// A note that was written beside uncommitted work is about the code with that work in it.
    fn change_after_the_note(&mut self, tie: &Tie, paths: &[String]) -> io::Result<Option<Cause>> {
        let (claim, baseline) = (self.claim, self.baseline);
        let cause = self.change_since(baseline, tie, paths)?;
        let has_work_to_come = claim.basis == Basis::WorkTree
            && claim.commit.as_ref().is_some_and(|commit| baseline.starts_with(commit));
        match cause {
            Some(Cause::Uncommitted) if claim.basis == Basis::WorkTree => {
                let is_later =
                    |path: &String| self.code.git.was_touched_since(path, claim.asserted_at);
                Ok(if paths.iter().any(is_later) { cause } else { None })
            }
            Some(Cause::Commit(commit)) if has_work_to_come => {
                let history = self.code.history()?;
                let is_that_work = commit.time <= claim.asserted_at.as_second() + DAY
                    && history.after(baseline).take(NEXT_COMMITS).any(|(id, _)| id == commit.id);
                match is_that_work {
                    true => self.change_since(&commit.id, tie, paths),
                    false => Ok(Some(Cause::Commit(commit))),
                }
            }
            cause => Ok(cause),
        }
    }

    fn change_since(
        &mut self,
        then: &str,
        tie: &Tie,
        paths: &[String],
    ) -> io::Result<Option<Cause>> {
        if tie.hold == Hold::Quote {
            let (line, holders) =
                (Feature::Presence(tie), self.code.holders_of_all(self.now, &tie.name)?);
            let places = [paths, &holders[..holders.len().min(10 * MANY_FILES)]].concat();
            return match having(self.code, line, self.now, &places)?.is_empty() {
                true => self.cause(then, line, paths),
                false => Ok(None),
            };
        }
        if self.bodies(self.now, tie, paths)?.is_empty() {
            return Ok(None);
        }
        // Of several things with one name, the note may mean one that is as it was.
        let bodies = self.bodies(At::Commit(then), tie, &tie.paths)?;
        for fingerprints in &bodies {
            if !having(self.code, Feature::Body(tie, fingerprints), self.now, paths)?.is_empty() {
                return Ok(None);
            }
        }
        let Some(first) = bodies.first() else { return Ok(None) };
        match self.cause(then, Feature::Body(tie, first), paths)? {
            None if paths != tie.paths => self.cause(then, Feature::Body(tie, first), &tie.paths),
            cause => Ok(cause),
        }
    }

    fn cause(&mut self, then: &str, lost: Feature, paths: &[String]) -> io::Result<Option<Cause>> {
        Ok(blame::loss(self.code, self.now, then, lost, paths)?.map(|(cause, _)| cause))
    }

    /// The fingerprints of each thing that has the tie's name. Overloads are one thing.
    fn bodies(&mut self, at: At, tie: &Tie, paths: &[String]) -> io::Result<Vec<Vec<u64>>> {
        let mut found = Vec::new();
        for path in paths {
            let symbols =
                self.code.symbols(at, path, words::split(&tie.name).1)?.unwrap_or_default();
            found.extend(feature::definitions(&symbols, tie).map(|it| (path, it.clone())));
        }
        // A declaration in a header or an interface stays the same while its function changes.
        if found.iter().any(|(_, definition)| definition.body.has_block) {
            found.retain(|(_, definition)| definition.body.has_block);
        }
        let mut things = BTreeMap::<_, Vec<_>>::new();
        for (path, definition) in found {
            things.entry((path, definition.owner)).or_default().push(definition.body.fingerprint);
        }
        Ok(things.into_values().collect())
    }
}
