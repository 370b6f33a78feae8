//! Finds the commit that took something out of the code.

use std::io;

use agent_memory_api::code::{Hold, Tie};

use super::codebase::{At, Codebase};
use crate::symbols::{Definition, Symbols};
use crate::words;

/// How many moves of one file or symbol are followed.
const MAX_MOVES: usize = 8;

pub enum Cause {
    Commit(Commit),
    Uncommitted,
}

pub struct Commit {
    pub id: String,
    pub subject: String,
    time: i64,
}

/// Something that a file has or lacks.
#[derive(Clone, Copy)]
pub enum Feature<'a> {
    /// An anchor, in the way that it was first found.
    Presence(&'a Tie),
    /// An assignment of this value to an anchor.
    Value(&'a Tie, &'a str),
}

impl Feature<'_> {
    /// A file that cannot be read gets the benefit of the doubt.
    pub fn is_in(self, code: &mut Codebase, at: At, path: &str) -> io::Result<bool> {
        let (Self::Presence(tie) | Self::Value(tie, _)) = self;
        let (owner, word) = words::split(&tie.name);
        if tie.hold == Hold::Path {
            return Ok(code.read(at, path)?.is_some());
        }
        let is_own = tie.paths.iter().any(|own| own == path);
        let Some(symbols) = code.symbols(at, path, word)? else { return Ok(is_own) };
        let mut definitions = symbols.definitions_of(word);
        Ok(match (self, tie.hold) {
            (Self::Value(_, value), _) => {
                symbols.assignments(word).any(|it| it.values().any(|it| it == value))
            }
            (_, Hold::Member) => {
                definitions.any(|it| it.owner.as_deref() == owner)
                    || is_own && symbols.may_define(word)
            }
            // A plain word in a script is most likely something else.
            (_, Hold::Defined) => {
                definitions.next().is_some()
                    || (is_own || words::is_compound(word)) && symbols.may_define(word)
            }
            (_, Hold::Named | Hold::Path) => symbols.names(word),
        })
    }
}

/// The latest change by which one of these files lost a feature, and that file. None if that was
/// before the note's `baseline`, or never happened in this history.
pub fn loss(
    code: &mut Codebase,
    now: At,
    baseline: &str,
    lost: Feature,
    paths: &[String],
) -> io::Result<Option<(Cause, String)>> {
    let (git, mut losses) = (code.git, Vec::new());
    for path in paths {
        if matches!(now, At::WorkTree) && lost.is_in(code, At::Commit(&git.head), path)? {
            return Ok(Some((Cause::Uncommitted, path.clone())));
        }
        let log = code.log_of(path)?;
        for commit in log.lines().filter_map(Commit::parse) {
            if lost.is_in(code, At::Commit(&format!("{}^", commit.id)), path)?
                && !lost.is_in(code, At::Commit(&commit.id), path)?
            {
                losses.push((commit, path.clone()));
                break;
            }
        }
    }
    let latest = losses.into_iter().max_by_key(|(commit, _)| commit.time);
    let latest = latest.filter(|(commit, _)| {
        code.ask(&["merge-base", &commit.id, baseline]).trim_end() != commit.id
    });
    Ok(latest.map(|(commit, path)| (Cause::Commit(commit), path)))
}

/// The change that took a symbol out of the last file that it was moved to, and that file.
pub fn follow_symbol(
    code: &mut Codebase,
    now: At,
    baseline: &str,
    tie: &Tie,
) -> io::Result<Option<(Cause, String)>> {
    let presence = Feature::Presence(tie);
    let mut found = loss(code, now, baseline, presence, &tie.paths)?;
    for _ in 0..MAX_MOVES {
        let Some((Cause::Commit(Commit { id, .. }), _)) = &found else { break };
        let (parent, mut homes) = (format!("{id}^"), Vec::new());
        for path in &code.changed_holders(At::Commit(id), words::split(&tie.name).1)? {
            if presence.is_in(code, At::Commit(id), path)?
                && !presence.is_in(code, At::Commit(&parent), path)?
            {
                homes.push(path.clone());
            }
        }
        match loss(code, now, id, presence, &homes)? {
            Some(later) => found = Some(later),
            None => break,
        }
    }
    Ok(found)
}

/// The last change that renamed or deleted a file, and its path now if it still has one.
pub fn follow_file(
    code: &mut Codebase,
    now: At,
    baseline: &str,
    tie: &Tie,
) -> io::Result<(Option<Cause>, Option<String>)> {
    let (presence, mut paths, mut last) = (Feature::Presence(tie), tie.paths.clone(), None);
    for _ in 0..MAX_MOVES {
        let Some((cause, path)) = loss(code, now, baseline, presence, &paths)? else { break };
        let new_path = renamed(code, &cause, &path)?.filter(|it| code.git.sees(it));
        last = Some(cause);
        let Some(new_path) = new_path else { break };
        if presence.is_in(code, now, &new_path)? {
            return Ok((last, Some(new_path)));
        }
        paths = vec![new_path];
    }
    Ok((last, None))
}

/// What a change renamed a file or a folder to.
fn renamed(code: &mut Codebase, cause: &Cause, path: &str) -> io::Result<Option<String>> {
    let (head, renames) = (&*code.git.head, ["-M", "-z", "--name-status", "--diff-filter=R"]);
    let listed = match cause {
        Cause::Commit(Commit { id, .. }) => {
            code.ask(&[&["diff-tree", "-r"], &renames[..], &[&format!("{id}^"), id]].concat())
        }
        Cause::Uncommitted => code.ask(&[&["diff-index"], &renames[..], &[head]].concat()),
    };
    let new_path = |entry: &[&str]| {
        let below =
            entry[1].strip_prefix(path).filter(|it| it.is_empty() || it.starts_with('/'))?;
        entry[2].strip_suffix(below).map(String::from)
    };
    let known = Vec::from_iter(listed.split('\0')).chunks_exact(3).find_map(new_path);
    if known.is_some() || matches!(cause, Cause::Commit(_)) {
        return Ok(known);
    }
    // Git does not know yet of a file that was moved without it.
    let text =
        code.read(At::Commit(head), path)?.and_then(|it| it.text).filter(|it| !it.is_empty());
    text.map_or(Ok(None), |text| code.uncommitted_with(&text))
}

/// The one definition that a change put into a file, if it took out only `old`.
pub fn new_name(
    code: &mut Codebase,
    cause: &Cause,
    path: &str,
    old: &str,
) -> io::Result<Option<String>> {
    let (parent, after) = match cause {
        Cause::Commit(Commit { id, .. }) => (format!("{id}^"), At::Commit(id)),
        Cause::Uncommitted => (code.git.head.clone(), At::WorkTree),
    };
    let before = code.symbols(At::Commit(&parent), path, "")?.unwrap_or_default();
    let after = code.symbols(after, path, "")?.unwrap_or_default();
    let only_in = |one: &Symbols, other: &Symbols| -> Vec<Definition> {
        let lacks = |it: &&Definition| other.definitions_of(&it.name).next().is_none();
        one.definitions.iter().filter(lacks).take(2).cloned().collect()
    };
    Ok(match (&only_in(&before, &after)[..], &only_in(&after, &before)[..]) {
        ([gone], [new]) if gone.name == old && gone.owner == new.owner => Some(new.name.clone()),
        _ => None,
    })
}

impl Commit {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.splitn(3, ' ');
        let (id, time) = (fields.next()?.into(), fields.next()?.parse().ok()?);
        Some(Self { id, time, subject: fields.next().unwrap_or_default().into() })
    }
}
