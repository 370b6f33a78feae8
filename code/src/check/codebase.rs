//! A repository's files at any commit or in the work tree, read only as far as a check asks.
//!
//! Finding the files that have a word takes one pass over the whole repository. That pass looks for
//! the words of all the notes at once, and moving to another commit reads only what differs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::{fs, io};

use agent_memory_api::code::{endings, is_commit_id, normal_path};

use super::history::History;
use crate::git::{self, Git, MAX_FILE_BYTES, Objects};
use crate::language::FileKind;
use crate::symbols::Symbols;
use crate::words;

/// The parsed files are dropped when their texts add up to this.
const MAX_PARSED_BYTES: usize = 64 << 20;

/// The state of the code that notes are held against.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Head,
    WorkTree,
}

/// A state of the code.
#[derive(Clone, Copy)]
pub enum At<'a> {
    Commit(&'a str),
    WorkTree,
}

pub struct Codebase<'a> {
    pub git: &'a Git,
    objects: Objects,
    history: Option<Rc<History>>,
    uncommitted: Option<Rc<[String]>>,
    /// What git has answered, by the arguments that it was given.
    answers: HashMap<String, Rc<str>>,
    /// By path and content.
    parsed: HashMap<(String, String), Rc<Symbols>>,
    parsed_bytes: usize,
    listing: Listing,
    wanted: HashSet<&'a str>,
    /// The wanted words in each content that has been read.
    words_in: HashMap<String, Vec<&'a str>>,
    /// The files of the listing that have each wanted word, but for those that are unread.
    holders: HashMap<&'a str, BTreeSet<String>>,
}

/// The files of one commit.
#[derive(Default)]
struct Listing {
    commit: Option<String>,
    /// The id of each file's content, by its path.
    files: BTreeMap<String, String>,
    /// The paths, by their last part.
    by_name: HashMap<String, BTreeSet<String>>,
    unread: HashSet<String>,
}

impl<'a> Codebase<'a> {
    pub fn open(git: &'a Git, wanted: impl Iterator<Item = &'a str>) -> io::Result<Self> {
        Ok(Self {
            git,
            objects: Objects::open(git)?,
            history: None,
            uncommitted: None,
            answers: HashMap::new(),
            parsed: HashMap::new(),
            parsed_bytes: 0,
            listing: Listing::default(),
            wanted: wanted.collect(),
            words_in: HashMap::new(),
            holders: HashMap::new(),
        })
    }

    pub fn history(&mut self) -> io::Result<Rc<History>> {
        if self.history.is_none() {
            self.history = Some(History::read(self.git)?.into());
        }
        Ok(self.history.clone().expect("it was just read"))
    }

    pub fn uncommitted(&mut self) -> io::Result<Rc<[String]>> {
        if self.uncommitted.is_none() {
            self.uncommitted = Some(self.git.uncommitted()?.into());
        }
        Ok(self.uncommitted.clone().expect("it was just read"))
    }

    /// Runs git once for each list of arguments. A failure, such as a missing object, reads as nothing.
    pub fn ask(&mut self, arguments: &[&str]) -> Rc<str> {
        let run = || self.git.run(arguments).unwrap_or_default().into();
        self.answers.entry(arguments.join("\0")).or_insert_with(run).clone()
    }

    /// The id, time and subject of each commit that changed a path, one a line, the latest first.
    pub fn log_of(&mut self, path: &str) -> Rc<str> {
        let run = || self.git.log_of(path, "--format=%H %ct %s").unwrap_or_default().into();
        self.answers.entry(format!("log\0{path}")).or_insert_with(run).clone()
    }

    /// The whole id of a commit, if the repository has it.
    pub fn resolve(&mut self, commit: Option<&str>) -> io::Result<Option<String>> {
        let Some(commit) = commit.filter(|commit| is_commit_id(commit)) else { return Ok(None) };
        Ok(self.objects.read(&format!("{commit}^{{commit}}"))?.map(|object| object.id))
    }

    /// None if there is nothing at the path. A folder, or a file that cannot be read, has no text.
    pub fn read(&mut self, at: At, path: &str) -> io::Result<Option<git::Object>> {
        if !self.git.sees(path) || normal_path(path).as_deref() != Some(path) {
            return Ok(None);
        }
        let At::Commit(commit) = at else { return self.read_work_tree(path) };
        self.objects.read(&format!("{commit}:{path}"))
    }

    fn read_work_tree(&mut self, path: &str) -> io::Result<Option<git::Object>> {
        let file = self.git.root.join(path);
        if let Ok(facts) = file.symlink_metadata() {
            let is_readable = facts.is_file() && facts.len() <= MAX_FILE_BYTES;
            let bytes = is_readable.then(|| fs::read(&file).ok()).flatten();
            let text = bytes.and_then(|bytes| git::text_of(&bytes));
            return Ok(Some(git::Object { id: String::new(), text }));
        }
        // A sparse checkout lacks files that nobody has deleted.
        let is_it = |it: &String| it == path || it.starts_with(&format!("{path}/"));
        match self.uncommitted()?.iter().any(is_it) {
            true => Ok(None),
            false => self.read(At::Commit(&self.git.head), path),
        }
    }

    /// What a file says of a word. It is not even parsed if it lacks the word. None if the file is
    /// there and cannot be read.
    pub fn symbols(&mut self, at: At, path: &str, word: &str) -> io::Result<Option<Rc<Symbols>>> {
        let Some(object) = self.read(at, path)? else { return Ok(Some(Rc::default())) };
        let Some(text) = object.text else { return Ok(None) };
        if !text.contains(word) {
            return Ok(Some(Rc::default()));
        }
        if self.parsed_bytes > MAX_PARSED_BYTES {
            (self.parsed, self.parsed_bytes) = Default::default();
        }
        let symbols = self.parsed.entry((path.into(), object.id)).or_insert_with(|| {
            let symbols = Symbols::of(path, &text);
            self.parsed_bytes += symbols.bytes();
            symbols.into()
        });
        Ok(Some(symbols.clone()))
    }

    /// The file or folder at this path in a commit, or else the files whose paths end with it.
    pub fn paths_called(&mut self, commit: &str, path: &str) -> io::Result<Vec<String>> {
        self.move_to(commit)?;
        let (files, folder) = (&self.listing.files, format!("{path}/"));
        let is_folder =
            files.range(folder.clone()..).next().is_some_and(|it| it.0.starts_with(&folder));
        if is_folder || files.contains_key(path) {
            return Ok(vec![path.into()]);
        }
        let namesakes = self.listing.by_name.get(file_name(path)).into_iter().flatten();
        Ok(namesakes.filter(|it| endings(it).any(|ending| ending == path)).cloned().collect())
    }

    /// The files that may have a wanted word, in a comment too.
    pub fn holders(&mut self, at: At, word: &str) -> io::Result<Vec<String>> {
        let (commit, changed) = match at {
            At::Commit(commit) => (commit, Rc::default()),
            At::WorkTree => (&*self.git.head, self.uncommitted()?),
        };
        self.move_to(commit)?;
        self.read_unread()?;
        let mut holders = self.holders.get(word).cloned().unwrap_or_default();
        for path in changed.iter().filter(|path| FileKind::of(path) != FileKind::Inert) {
            let text = self.read(at, path)?.and_then(|object| object.text);
            holders.extend(text.filter(|text| text.contains(word)).map(|_| path.clone()));
        }
        Ok(holders.into_iter().collect())
    }

    fn move_to(&mut self, commit: &str) -> io::Result<()> {
        let Listing { commit: current, files, by_name, unread } = &mut self.listing;
        if current.as_deref() == Some(commit) {
            return Ok(());
        }
        for git::Difference { path, after, .. } in
            self.git.differences(current.as_deref(), commit)?
        {
            let old_words = files.remove(&path).and_then(|content| self.words_in.get(&content));
            for word in old_words.into_iter().flatten() {
                self.holders.entry(word).or_default().remove(&path);
            }
            let namesakes = by_name.entry(file_name(&path).into()).or_default();
            let Some(content) = after else {
                namesakes.remove(&path);
                unread.remove(&path);
                continue;
            };
            namesakes.insert(path.clone());
            unread.insert(path.clone());
            files.insert(path, content);
        }
        *current = Some(commit.into());
        Ok(())
    }

    fn read_unread(&mut self) -> io::Result<()> {
        let mut paths = std::mem::take(&mut self.listing.unread);
        paths.retain(|path| FileKind::of(path) != FileKind::Inert);
        let contents = paths.iter().map(|path| self.listing.files[path].as_str());
        let contents: BTreeSet<_> =
            contents.filter(|it| !self.words_in.contains_key(*it)).collect();
        let contents = Vec::from_iter(contents);
        self.objects.read_all(&contents, |place, text| {
            let found = words::all(text).filter_map(|word| self.wanted.get(word).copied());
            self.words_in
                .insert(contents[place].into(), Vec::from_iter(BTreeSet::from_iter(found)));
        })?;
        for path in paths {
            for word in &self.words_in[&self.listing.files[&path]] {
                self.holders.entry(word).or_default().insert(path.clone());
            }
        }
        Ok(())
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
