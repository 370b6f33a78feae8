//! Finds which of a note's mentions one commit has, and in which files.

use std::io;

use agent_memory_api::code::{Anchoring, Claim, Hold, Tie};

use super::MANY_FILES;
use super::codebase::{At, Codebase};
use crate::{manifests, words};

/// A word that more files have is no anchor, unless one that the note names defines it.
const MAX_FILES_PARSED: usize = 200;
/// A quoted line is looked for only if one of its words is in so few files.
const MAX_FILES_OF_A_QUOTE: usize = 40;

pub fn at(code: &mut Codebase, commit: &str, claim: &Claim) -> io::Result<Anchoring> {
    let mut search = Search { code, commit, claim, ties: Vec::new() };
    search.add_paths()?;
    let named = Vec::from_iter(search.ties.iter().flat_map(|tie| tie.paths.clone()));
    search.add_tasks_and_pins()?;
    for name in &claim.names {
        search.add_name(name, &named)?;
    }
    for quote in &claim.quotes {
        search.add_quote(quote)?;
    }
    Ok(Anchoring { baseline: Some(commit.into()), is_provisional: false, ties: search.ties })
}

struct Search<'a, 'g> {
    code: &'a mut Codebase<'g>,
    commit: &'a str,
    claim: &'a Claim,
    ties: Vec<Tie>,
}

fn tie(name: &str, hold: Hold, mut paths: Vec<String>) -> Tie {
    paths.truncate(MANY_FILES);
    Tie { name: name.into(), hold, paths, is_placed: false, value: None }
}

impl Search<'_, '_> {
    fn add_paths(&mut self) -> io::Result<()> {
        let Claim { files, paths, folder, .. } = self.claim;
        let from_the_top = files.iter().map(|name| (name, &None));
        for (name, folder) in from_the_top.chain(paths.iter().map(|name| (name, folder))) {
            let mut paths = match folder {
                Some(folder) => self.code.paths_called(self.commit, &format!("{folder}/{name}"))?,
                None => Vec::new(),
            };
            if paths.is_empty() {
                paths = self.code.paths_called(self.commit, name)?;
                paths = self.nearest(paths);
            }
            let is_new = self.ties.iter().all(|tie| tie.paths != paths);
            if is_new && (1..MANY_FILES).contains(&paths.len()) {
                self.ties.push(tie(name, Hold::Path, paths));
            }
        }
        Ok(())
    }

    fn add_tasks_and_pins(&mut self) -> io::Result<()> {
        let Claim { tasks, pins, .. } = self.claim;
        if tasks.is_empty() && pins.is_empty() {
            return Ok(());
        }
        let manifests = self.code.manifests(self.commit)?;
        let having = |has_it: &dyn Fn(&str, &str) -> bool| {
            let found = manifests.iter().filter(|(path, text)| has_it(path, text));
            self.nearest(found.map(|(path, _)| path.clone()).collect())
        };
        let mut ties = Vec::new();
        for task in tasks {
            ties.push(tie(
                task,
                Hold::Task,
                having(&|path, text| manifests::has_task(path, text, task)),
            ));
        }
        for (package, version) in pins {
            let paths = having(&|_, text| {
                manifests::versions(text, package)
                    .iter()
                    .any(|it| manifests::is_version(it, version))
            });
            ties.push(Tie { value: Some(version.clone()), ..tie(package, Hold::Pin, paths) });
        }
        self.ties.extend(ties.into_iter().filter(|tie| !tie.paths.is_empty()));
        Ok(())
    }

    /// `named` are the files that the note names.
    fn add_name(&mut self, name: &str, named: &[String]) -> io::Result<()> {
        let (owner, word) = words::split(name);
        let is_taken = |tie: &Tie| match tie.hold {
            Hold::Pin => tie.name == name,
            Hold::Task => words::all(&tie.name).any(|it| it == word),
            _ => false,
        };
        if self.ties.iter().any(is_taken) {
            return Ok(());
        }
        let placed = self.symbol(name, named)?;
        if let Some(tie) = placed.filter(|it| it.hold != Hold::Named || it.value.is_some()) {
            self.ties.push(Tie { is_placed: tie.hold != Hold::Named, ..tie });
            return Ok(());
        }
        let mut holders = self.code.holders(At::Commit(self.commit), word)?;
        if let Some(owner) = owner.filter(|_| holders.len() > MAX_FILES_PARSED) {
            let of_the_owner = self.code.holders(At::Commit(self.commit), owner)?;
            holders.retain(|path| of_the_owner.binary_search(path).is_ok());
        }
        if holders.len() <= MAX_FILES_PARSED {
            let tie = self.symbol(name, &holders)?;
            self.ties.extend(tie);
        }
        Ok(())
    }

    /// The firmest tie that a name has to some of these files.
    fn symbol(&mut self, name: &str, paths: &[String]) -> io::Result<Option<Tie>> {
        let ((owner, word), is_parameter) = (words::split(name), words::is_parameter(name));
        let mut found = Vec::new();
        for path in paths {
            let Some(symbols) = self.code.symbols(At::Commit(self.commit), path, word)? else {
                continue;
            };
            // In `proxies=proxies`, a name is passed on and no value is given.
            let is_quoted = |value: &String| value != word && self.claim.values.contains(value);
            let value = symbols.assignments(word).find_map(|it| it.values().find(is_quoted));
            let owners = Vec::from_iter(symbols.definitions_of(word).map(|it| it.owner.as_deref()));
            // The owner of `click.echo` is a module, and that of `self.retry_count` a variable.
            let is_meant = owner.is_none_or(|owner| {
                words::all(path).any(|part| part == owner) && owners.contains(&None)
                    || owner.starts_with(char::is_lowercase) && words::is_compound(word)
            });
            let is_telling = words::is_only_code(word) || value.is_some();
            let hold = match owner {
                Some(owner) if is_parameter && symbols.has_parameter(owner, word) == Some(true) => {
                    Hold::Parameter
                }
                Some(_) if owners.contains(&owner) => Hold::Member,
                // A parameter of a function from elsewhere is only as good as the calls that pass it.
                _ if is_parameter && is_telling && symbols.names(word) => Hold::Named,
                _ if is_parameter => continue,
                _ if is_meant && !owners.is_empty() => Hold::Defined,
                _ if is_meant && is_telling && symbols.names(word) => Hold::Named,
                _ => continue,
            };
            found.push((hold, value, path));
        }
        let firmness = |(hold, value, _): &(Hold, Option<String>, _)| {
            let place =
                [Hold::Defined, Hold::Member, Hold::Parameter].iter().position(|it| it == hold);
            (place, value.is_some())
        };
        let Some(best) = found.iter().max_by_key(|it| firmness(it)) else { return Ok(None) };
        let paths = found.iter().filter(|it| firmness(it) == firmness(best)).map(|it| it.2.clone());
        let name = if is_parameter && best.0 == Hold::Named { word } else { name };
        Ok(Some(Tie { value: best.1.clone(), ..tie(name, best.0, self.nearest(paths.collect())) }))
    }

    fn add_quote(&mut self, quote: &str) -> io::Result<()> {
        let at = At::Commit(self.commit);
        let mut holders = self.code.holders_of_all(at, quote)?;
        if holders.len() > MAX_FILES_OF_A_QUOTE {
            holders.retain(|path| self.ties.iter().any(|tie| tie.paths.contains(path)));
        }
        let mut paths = Vec::new();
        for path in holders {
            if self.code.symbols(at, &path, "")?.is_some_and(|symbols| symbols.has_code(quote)) {
                paths.push(path);
            }
        }
        let paths = self.nearest(paths);
        if (1..MANY_FILES).contains(&paths.len()) {
            self.ties.push(tie(quote, Hold::Quote, paths));
        }
        Ok(())
    }

    /// Those in the note's folder, or all if none is.
    fn nearest(&self, mut paths: Vec<String>) -> Vec<String> {
        if let Some(folder) = self.claim.folder.as_ref().map(|folder| format!("{folder}/"))
            && paths.iter().any(|path| path.starts_with(&folder))
        {
            paths.retain(|path| path.starts_with(&folder));
        }
        paths
    }
}
