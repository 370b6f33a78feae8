//! A repository's files at any commit or in the work tree, read only as far as a check asks.
//!
//! Finding the files that have a word takes one pass over the whole repository. That pass looks for
//! the words of all the notes at once, and moving to another commit reads only what differs.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;
use std::{fs, io};

use agent_memory_api::code::{endings, is_commit_id, normal_path};

use super::history::History;
use crate::clone::Gap;
use crate::git::{self, Git, MAX_FILE_BYTES, Objects};
use crate::language::FileKind;
use crate::symbols::Symbols;
use crate::{manifests, words};

/// The parsed files are dropped when their texts add up to this.
const MAX_PARSED_BYTES: usize = 64 << 20;

/// So many of a commit's files are searched for a symbol's new place.
const MAX_FILES_OF_A_COMMIT: usize = 5000;

/// A repository's tasks and pins are looked for in so many files, the nearest to its top first.
const MAX_MANIFESTS: usize = 500;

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
    pub gap: Option<Gap>,
    objects: Objects,
    history: Option<Rc<History>>,
    uncommitted: Option<Rc<[String]>>,
    /// By the hash of their text.
    uncommitted_by_text: Option<HashMap<u64, String>>,
    /// What git has answered, by the arguments that it was given.
    answers: HashMap<String, Rc<str>>,
    /// By path and content.
    parsed: HashMap<(String, String), Rc<Symbols>>,
    parsed_bytes: usize,
    /// The text of each manifest that has been read, by its content.
    manifest_texts: HashMap<String, Rc<str>>,
    listing: Listing,
    wanted: HashSet<&'a str>,
    /// The wanted words in each content that has been read.
    words_in: HashMap<String, Vec<&'a str>>,
    /// The files of the listing that have each wanted word, but for those that are unread.
    holders: Holders<'a>,
    /// The same for the files that each commit has changed. None stands for the uncommitted work.
    changed_holders: HashMap<Option<String>, Holders<'a>>,
}

type Holders<'a> = HashMap<&'a str, BTreeSet<String>>;

/// The files of one commit.
#[derive(Default)]
struct Listing {
    commit: Option<String>,
    /// The id of each file's content, by its path.
    files: BTreeMap<String, String>,
    /// The paths, by their last part.
    by_name: HashMap<String, BTreeSet<String>>,
    /// The manifests' depths and paths.
    manifests: BTreeSet<(usize, String)>,
    unread: HashSet<String>,
}

impl<'a> Codebase<'a> {
    pub fn open(git: &'a Git, wanted: impl Iterator<Item = &'a str>) -> io::Result<Self> {
        Ok(Self {
            git,
            gap: git.gap()?,
            objects: Objects::open(git)?,
            history: None,
            uncommitted: None,
            uncommitted_by_text: None,
            answers: HashMap::new(),
            parsed: HashMap::new(),
            parsed_bytes: 0,
            manifest_texts: HashMap::new(),
            listing: Listing::default(),
            wanted: wanted.collect(),
            words_in: HashMap::new(),
            holders: HashMap::new(),
            changed_holders: HashMap::new(),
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
    pub fn log_of(&mut self, path: &str) -> io::Result<Rc<str>> {
        Ok(match self.answers.entry(format!("log\0{path}")) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => {
                new.insert(self.git.log_of(path, "--format=%H %ct %s")?.into()).clone()
            }
        })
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
        let is_it = |it: &String| {
            it.strip_prefix(path).is_some_and(|it| it.is_empty() || it.starts_with('/'))
        };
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
        let commit = if let At::Commit(commit) = at { commit } else { &self.git.head };
        self.move_to(commit)?;
        self.read_unread()?;
        let mut holders = self.holders.get(word).cloned().unwrap_or_default();
        if matches!(at, At::WorkTree) {
            holders.extend(self.changed_holders(at, word)?);
        }
        Ok(holders.into_iter().collect())
    }

    /// The files that may have every name in a piece of code.
    pub fn holders_of_all(&mut self, at: At, code: &str) -> io::Result<Vec<String>> {
        let mut names = words::all(code).filter(|word| words::is_identifier(word));
        let mut holders = self.holders(at, names.next().unwrap_or_default())?;
        for name in names {
            let of_this_name = self.holders(at, name)?;
            holders.retain(|path| of_this_name.binary_search(path).is_ok());
        }
        Ok(holders)
    }

    /// The path and the text of each of a commit's manifests.
    pub fn manifests(&mut self, commit: &str) -> io::Result<Vec<(String, Rc<str>)>> {
        self.move_to(commit)?;
        let mut found = Vec::new();
        for (_, path) in self.listing.manifests.iter().take(MAX_MANIFESTS) {
            let content = &self.listing.files[path];
            if !self.manifest_texts.contains_key(content) {
                let text = self.objects.read(content)?.and_then(|object| object.text);
                self.manifest_texts.insert(content.clone(), text.unwrap_or_default().into());
            }
            found.push((path.clone(), self.manifest_texts[content].clone()));
        }
        Ok(found)
    }

    /// The paths of the manifests, with those that are not committed yet for the work tree.
    pub fn manifest_paths(&mut self, at: At) -> io::Result<Vec<String>> {
        let commit = if let At::Commit(commit) = at { commit } else { &self.git.head };
        let mut paths = Vec::from_iter(self.manifests(commit)?.into_iter().map(|(path, _)| path));
        if matches!(at, At::WorkTree) {
            paths.extend(
                self.uncommitted()?.iter().filter(|it| manifests::is_manifest(it)).cloned(),
            );
        }
        Ok(paths)
    }

    /// The files with a wanted word that this commit, or the uncommitted work, has changed. The files
    /// of one change are read once, however many notes ask.
    pub fn changed_holders(&mut self, at: At, word: &str) -> io::Result<BTreeSet<String>> {
        let change = if let At::Commit(id) = at { Some(id.to_owned()) } else { None };
        if !self.changed_holders.contains_key(&change) {
            let paths = match &change {
                Some(id) => {
                    let differences = self.git.differences(Some(&format!("{id}^")), id)?;
                    differences.into_iter().map(|it| it.path).take(MAX_FILES_OF_A_COMMIT).collect()
                }
                None => self.uncommitted()?,
            };
            let mut holders = Holders::new();
            for path in paths.iter().filter(|path| FileKind::of(path) != FileKind::Inert) {
                let text = self.read(at, path)?.and_then(|object| object.text).unwrap_or_default();
                for word in words::all(&text).filter_map(|word| self.wanted.get(word)) {
                    holders.entry(word).or_default().insert(path.clone());
                }
            }
            self.changed_holders.insert(change.clone(), holders);
        }
        Ok(self.changed_holders[&change].get(word).cloned().unwrap_or_default())
    }

    /// The uncommitted file that has exactly this text, if there is one.
    pub fn uncommitted_with(&mut self, text: &str) -> io::Result<Option<String>> {
        if self.uncommitted_by_text.is_none() {
            let mut by_text = HashMap::new();
            for path in self.uncommitted()?.iter() {
                if let Some(text) = self.read(At::WorkTree, path)?.and_then(|it| it.text) {
                    by_text.entry(hash_of(&text)).or_insert_with(|| path.clone());
                }
            }
            self.uncommitted_by_text = Some(by_text);
        }
        Ok(self.uncommitted_by_text.as_ref().and_then(|it| it.get(&hash_of(text))).cloned())
    }

    fn move_to(&mut self, commit: &str) -> io::Result<()> {
        let Listing { commit: current, files, by_name, manifests, unread } = &mut self.listing;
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
            let depth_and_path = (path.matches('/').count(), path.clone());
            let Some(content) = after else {
                manifests.remove(&depth_and_path);
                namesakes.remove(&path);
                unread.remove(&path);
                continue;
            };
            if manifests::is_manifest(&path) {
                manifests.insert(depth_and_path);
            }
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

fn hash_of(text: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(text)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
