//! Finds what has become of each of a note's anchors.

use std::io;

use agent_memory_api::code::{Anchor, Claim, Hold, Stale, Tie};
use agent_memory_api::{AnchorKind, Basis, StaleReason};

use super::blame::{self, Cause, shortened};
use super::codebase::{At, Codebase, Target};
use super::drift::Comparison;
use super::feature::{self, Feature};
use super::{Finding, MANY_FILES, renames};
use crate::{manifests, words};

/// A word that more files have is taken to live on in one of them.
const MAX_FILES_PARSED: usize = 1000;
/// How many classes up an inherited member is looked for.
const MAX_GENERATIONS: usize = 4;

/// Where an anchor is now, and what is wrong with it.
struct Fate {
    paths: Vec<String>,
    fault: Option<(StaleReason, String, Cause)>,
}

struct Judge<'a, 'g> {
    code: &'a mut Codebase<'g>,
    now: At<'a>,
    baseline: &'a str,
}

/// Fills in a finding from its anchoring.
pub fn judge(
    code: &mut Codebase,
    target: Target,
    claim: &Claim,
    finding: &mut Finding,
) -> io::Result<()> {
    let Finding { anchoring, anchors, stale, drift, paths, .. } = finding;
    let now = if target == Target::Head { At::Commit(&code.git.head) } else { At::WorkTree };
    let (mut renamed_to, mut kept) = (Vec::<String>::new(), Vec::new());
    for tie in anchoring.ties.iter().filter(|tie| !tie.paths.is_empty()) {
        if tie.hold == Hold::Quote {
            paths.extend(tie.paths.iter().cloned());
            kept.push((tie, tie.paths.clone()));
            continue;
        }
        let fate = match &anchoring.baseline {
            Some(baseline) => Judge { code, now, baseline }.fate_of(tie)?,
            None => Fate::kept_in(&tie.paths),
        };
        let kind = if tie.hold == Hold::Path { AnchorKind::File } else { AnchorKind::Symbol };
        let is_common = tie.paths.len() >= MANY_FILES;
        let anchor = |path: &String| Anchor { kind, name: tie.name.clone(), path: path.clone() };
        anchors.extend(fate.paths.iter().take(if is_common { 1 } else { MANY_FILES }).map(anchor));
        paths.extend(tie.paths.iter().chain(&fate.paths).filter(|_| !is_common).cloned());

        let Some((reason, what, cause)) = fate.fault else {
            kept.push((tie, fate.paths));
            continue;
        };
        // The note's author had this uncommitted work before them.
        let is_older = |path: &String| !code.git.was_touched_since(path, claim.asserted_at);
        if matches!(cause, Cause::Uncommitted)
            && claim.basis == Basis::WorkTree
            && tie.paths.iter().all(is_older)
        {
            continue;
        }
        // A symbol that has only gone along with its file needs no mark of its own.
        if reason == StaleReason::Moved && renamed_to.contains(&fate.paths[0]) {
            kept.push((tie, fate.paths));
            continue;
        }
        renamed_to.extend(fate.paths.into_iter().filter(|_| kind == AnchorKind::File));
        let (detail, commit) = cause.explain(&what);
        stale.push(Stale { anchor: tie.name.clone(), reason, detail, commit });
    }
    if let Some(baseline) = &anchoring.baseline {
        *drift = Comparison { code, now, baseline, claim }.drift(&kept, stale)?;
    }
    paths.sort();
    paths.dedup();
    Ok(())
}

impl Fate {
    fn kept_in(paths: &[String]) -> Self {
        Self { paths: paths.to_vec(), fault: None }
    }

    /// Without a cause there is no fault: this history never had the anchor.
    fn with(self, reason: StaleReason, what: String, cause: Option<Cause>) -> Self {
        Self { fault: cause.map(|cause| (reason, what, cause)), ..self }
    }
}

impl Judge<'_, '_> {
    fn fate_of(&mut self, tie: &Tie) -> io::Result<Fate> {
        let kept = self.having(Feature::Presence(tie), self.now, &tie.paths)?;
        let fate = match tie.hold {
            _ if !kept.is_empty() => Fate::kept_in(&kept),
            Hold::Path => self.of_missing_file(tie)?,
            Hold::Task | Hold::Pin => self.of_missing_entry(tie)?,
            _ => self.of_missing_symbol(tie)?,
        };
        match &tie.value {
            Some(version) if fate.fault.is_none() && tie.hold == Hold::Pin => {
                self.of_version(tie, version, fate)
            }
            Some(value) if fate.fault.is_none() => self.of_value(tie, value, fate),
            _ => Ok(fate),
        }
    }

    fn of_missing_file(&mut self, tie: &Tie) -> io::Result<Fate> {
        let path = &tie.paths[0];
        let (cause, new_path) = blame::follow_file(self.code, self.now, self.baseline, tie)?;
        Ok(match new_path {
            // `pool.rs` is still a true name for a file that has only changed its folder.
            Some(new) if path != &tie.name && new.ends_with(&format!("/{}", tie.name)) => {
                Fate::kept_in(&[new])
            }
            Some(new) => {
                let what = format!("{path} is now {new}");
                Fate::kept_in(&[new]).with(StaleReason::Moved, what, cause)
            }
            None => Fate::kept_in(&tie.paths).with(
                StaleReason::Gone,
                format!("{path} was deleted"),
                cause,
            ),
        })
    }

    /// For a task or a pin that its manifests no longer have.
    fn of_missing_entry(&mut self, tie: &Tie) -> io::Result<Fate> {
        let (presence, manifests) = (Feature::Presence(tie), self.code.manifest_paths(self.now)?);
        let elsewhere = self.having(presence, self.now, &manifests)?;
        // A tie has only the first of many files, and the others count as much.
        let homes = match tie.paths.len() >= MANY_FILES {
            true => elsewhere,
            false => self.newly_having(presence, &elsewhere)?,
        };
        if !homes.is_empty() {
            return Ok(Fate::kept_in(&homes));
        }
        let Some((cause, path)) =
            blame::loss(self.code, self.now, self.baseline, presence, &tie.paths)?
        else {
            return Ok(Fate::kept_in(&tie.paths));
        };
        let what = match tie.hold {
            Hold::Pin => format!("{path} no longer pins {}", tie.name),
            _ => format!("{path} no longer defines {}", tie.name),
        };
        Ok(Fate::kept_in(&tie.paths).with(StaleReason::Gone, what, Some(cause)))
    }

    fn of_version(&mut self, tie: &Tie, version: &str, fate: Fate) -> io::Result<Fate> {
        let (pinned, path) = (Feature::Value(tie, version), &fate.paths[0]);
        if !self.having(pinned, self.now, &fate.paths)?.is_empty() {
            return Ok(fate);
        }
        let text = self.code.read(self.now, path)?.and_then(|it| it.text).unwrap_or_default();
        let new = manifests::versions(&text, &tie.name).first().copied().unwrap_or_default();
        let what = format!("{path} now has {} {}, and not {version}", tie.name, shortened(new));
        let paths = [&fate.paths[..], &tie.paths].concat();
        let cause = blame::loss(self.code, self.now, self.baseline, pinned, &paths)?;
        Ok(fate.with(StaleReason::Changed, what, cause.map(|it| it.0)))
    }

    fn of_missing_symbol(&mut self, tie: &Tie) -> io::Result<Fate> {
        let (Tie { name, paths, .. }, presence) = (tie, Feature::Presence(tie));
        let (owner, word) = words::split(name);
        let holders = self.code.holders(self.now, word)?;
        if holders.len() > MAX_FILES_PARSED {
            return Ok(Fate::kept_in(paths));
        }
        let elsewhere = self.having(presence, self.now, &holders)?;
        if !tie.is_placed && !elsewhere.is_empty() {
            return Ok(Fate::kept_in(&elsewhere));
        }
        if let Some(owner) = owner.filter(|_| tie.hold == Hold::Member)
            && self.inherits(owner, word, &holders)?
        {
            return Ok(Fate::kept_in(paths));
        }
        let mut homes = self.newly_having(presence, &elsewhere)?;
        if !homes.is_empty() {
            // A C function is in its source file, though a header declares it too.
            homes.sort_by_key(|path| path.ends_with(".h") || path.ends_with(".hpp"));
            let what = format!("{name} is now in {}, and no longer in {}", homes[0], paths[0]);
            let cause = blame::loss(self.code, self.now, self.baseline, presence, paths)?;
            return Ok(Fate::kept_in(&homes).with(StaleReason::Moved, what, cause.map(|it| it.0)));
        }
        let Some((cause, path)) = blame::follow_symbol(self.code, self.now, self.baseline, tie)?
        else {
            return Ok(Fate::kept_in(paths));
        };
        let is_named = self.names(self.now, &path, word)?;
        // The name has been put back in another form, as when a function returns as an import.
        if is_named
            && let Cause::Commit(commit) = &cause
            && tie.hold != Hold::Parameter
            && !self.names(At::Commit(&commit.id), &path, word)?
            && owner.is_none_or(|owner| self.names(self.now, &path, owner).unwrap_or(false))
        {
            return Ok(Fate::kept_in(&[path]));
        }
        let mut what = match owner {
            Some(owner) if tie.hold == Hold::Parameter => {
                format!("{owner} in {path} no longer has the parameter {word}")
            }
            _ if is_named => format!("{name} is no longer defined in {path}"),
            _ => format!("{name} is no longer in {path}"),
        };
        if tie.hold != Hold::Parameter {
            match renames::successor(self.code, self.now, &cause, (&path, word))? {
                Some((new, home)) if home == path => {
                    what += &format!(", and seems to be {new} now")
                }
                Some((new, home)) => what += &format!(", and seems to be {new} in {home} now"),
                None => {}
            }
        }
        Ok(Fate::kept_in(paths).with(StaleReason::Gone, what, Some(cause)))
    }

    fn of_value(&mut self, tie: &Tie, value: &str, fate: Fate) -> io::Result<Fate> {
        let (word, quoted) = (words::split(&tie.name).1, Feature::Value(tie, value));
        if !self.having(quoted, self.now, &fate.paths)?.is_empty() {
            return Ok(fate);
        }
        let holders = self.code.holders(self.now, word)?;
        let elsewhere =
            self.having(quoted, self.now, &holders[..holders.len().min(MAX_FILES_PARSED)])?;
        if !self.newly_having(quoted, &elsewhere)?.is_empty() {
            return Ok(fate);
        }
        let path = &fate.paths[0];
        let symbols = self.code.symbols(self.now, path, word)?.unwrap_or_default();
        // A hidden file may hold secrets, so it is not quoted.
        let is_hidden = path.split('/').any(|name| name.starts_with('.'));
        let what = match symbols.assignments(word).next().filter(|_| !is_hidden) {
            Some(it) => format!("{path} now has {}, and not {value}", shortened(it.text)),
            None => format!("{path} no longer gives {word} the value {value}"),
        };
        let paths = [&fate.paths[..], &tie.paths].concat();
        let cause = blame::loss(self.code, self.now, self.baseline, quoted, &paths)?;
        Ok(fate.with(StaleReason::Changed, what, cause.map(|it| it.0)))
    }

    /// Whether a class still has a member, through one of the classes that it extends.
    fn inherits(&mut self, class: &str, member: &str, holders: &[String]) -> io::Result<bool> {
        let mut definitions = Vec::new();
        for path in [holders, &self.code.holders(self.now, class)?].concat() {
            for word in [member, class] {
                let symbols = self.code.symbols(self.now, &path, word)?.unwrap_or_default();
                let relevant = symbols.definitions.iter();
                definitions.extend(
                    relevant.filter(|it| it.name == member || !it.bases.is_empty()).cloned(),
                );
            }
        }
        let mut generation = vec![class.to_owned()];
        for _ in 0..MAX_GENERATIONS {
            let classes = definitions.iter().filter(|it| generation.contains(&it.name));
            generation = classes.flat_map(|it| it.bases.clone()).collect();
            generation.sort();
            generation.dedup();
            let mut owners =
                definitions.iter().filter(|it| it.name == member).flat_map(|it| &it.owner);
            if owners.any(|owner| generation.contains(owner)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn having(&mut self, wanted: Feature, at: At, paths: &[String]) -> io::Result<Vec<String>> {
        feature::having(self.code, wanted, at, paths)
    }

    fn names(&mut self, at: At, path: &str, word: &str) -> io::Result<bool> {
        Ok(self.code.symbols(at, path, word)?.is_some_and(|symbols| symbols.names(word)))
    }

    /// Those of the files that lacked it when the note was written, and so are no mere namesakes.
    fn newly_having(&mut self, wanted: Feature, paths: &[String]) -> io::Result<Vec<String>> {
        let before = self.having(wanted, At::Commit(self.baseline), paths)?;
        Ok(paths.iter().filter(|path| !before.contains(path)).cloned().collect())
    }
}
