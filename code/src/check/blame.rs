//! Finds the commit that took something out of the code.

use std::io;

use agent_memory_api::code::Tie;

use super::codebase::{At, Codebase};
use super::feature::Feature;
use crate::words;

/// How many moves of one file or symbol are followed.
const MAX_MOVES: usize = 8;
const MAX_QUOTED_CHARS: usize = 100;

pub enum Cause {
    Commit(Commit),
    Uncommitted,
}

pub struct Commit {
    pub id: String,
    pub subject: String,
    pub time: i64,
}

impl Cause {
    /// A sentence on a change, followed by the commit's subject; and the commit's id.
    pub fn explain(self, what: &str) -> (String, Option<String>) {
        match self {
            Self::Commit(it) => (format!("{what} (\"{}\")", shortened(&it.subject)), Some(it.id)),
            Self::Uncommitted => (format!("{what} (not committed yet)"), None),
        }
    }
}

pub fn shortened(text: &str) -> String {
    // The cut is between words, since a part of a secret would not be known for one.
    match text.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => {
            format!("{}…", text[..end].trim_end_matches(|c: char| c.is_ascii_graphic()))
        }
        None => text.into(),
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
        let mut commits = Vec::from_iter(code.log_of(path)?.lines().filter_map(Commit::parse));
        if matches!(lost, Feature::Body(..)) {
            let likely = bisect(code, baseline, lost, path, &commits)?;
            commits.rotate_left(likely);
        }
        for commit in commits {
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

/// The place in a file's log of the commit that most likely lost a feature. Many bodies change, and
/// long ago, so it would be slow to parse every version of their files since.
fn bisect(
    code: &mut Codebase,
    baseline: &str,
    lost: Feature,
    path: &str,
    log: &[Commit],
) -> io::Result<usize> {
    let since = code.history()?.time_of(baseline).unwrap_or_default();
    let (mut lacks, mut has) = (0, log.iter().take_while(|commit| commit.time > since).count());
    while has > lacks + 1 {
        let middle = lacks.midpoint(has);
        match lost.is_in(code, At::Commit(&log[middle].id), path)? {
            true => has = middle,
            false => lacks = middle,
        }
    }
    Ok(lacks)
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

impl Commit {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.splitn(3, ' ');
        let (id, time) = (fields.next()?.into(), fields.next()?.parse().ok()?);
        Some(Self { id, time, subject: fields.next().unwrap_or_default().into() })
    }
}
