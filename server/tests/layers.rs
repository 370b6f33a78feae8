//! Holds the imports of the server and the client to their layers. It reads every path that starts with `crate`, `super`
//! or `self` outside comments and test modules, and follows re-exports to where an item is defined.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// Each may import only from those after it.
const SERVER: &[&str] = &["cli", "host", "doors", "jobs", "service", "store", "domain", "unix"];
const CLIENT: &[&str] = &[
    "cli",
    "commands",
    "page",
    "hooks",
    "import",
    "conversation",
    "transport",
    "agents",
    "worktree",
    "output",
    "user_files",
];
const CRATES: [(&str, &[&str]); 2] = [("server", SERVER), ("client", CLIENT)];

/// A module or an item, by its names from the crate's root.
type Name = Vec<String>;

/// Each module's code.
struct Crate(BTreeMap<Name, String>);

impl Crate {
    fn in_folder(folder: &str) -> Self {
        let mut modules = Self(BTreeMap::new());
        modules
            .read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder).join("src"), &[]);
        modules.0.retain(|name, _| !["lib", "main", "manual"].contains(&name[0].as_str()));
        assert!(modules.0.len() > 100);
        modules
    }

    fn read(&mut self, folder: &Path, parent: &[String]) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let stem = path.file_stem().unwrap().to_str().unwrap();
            let name = [parent, &[stem.into()][..usize::from(stem != "mod")]].concat();
            if path.is_dir() {
                self.read(&path, &name);
            } else if path.extension().is_some_and(|it| it == "rs") && stem != "tests" {
                let text = fs::read_to_string(&path).unwrap();
                let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
                let code: Vec<_> = code.filter(|line| !line.trim().starts_with("//")).collect();
                self.0.insert(name, code.join("\n"));
            }
        }
    }

    /// The module that defines what `name` stands for.
    fn home_of(&self, name: &Name) -> Name {
        let depth = (1..=name.len()).rev().find(|&depth| self.0.contains_key(&name[..depth]));
        let (module, rest) =
            name.split_at(depth.unwrap_or_else(|| panic!("no module has {name:?}")));
        let exports = self.0[module].split(';').filter_map(|line| line.split_once("pub use "));
        let mut exported = exports.flat_map(|(_, tree)| paths_in(tree, module));
        match exported.find(|path| !rest.is_empty() && path.last() == rest.first()) {
            Some(path) => self.home_of(&path),
            None => module.into(),
        }
    }

    /// Each pair of siblings of which the first, or a module in it, uses something in the second.
    fn imports_between_siblings(&self) -> BTreeSet<(Name, Name)> {
        let mut imports = BTreeSet::new();
        for (module, code) in &self.0 {
            // A macro is named from the crate's root, wherever it is defined.
            let paths = paths_in(code, module).into_iter().filter(|path| path[..] != ["table"]);
            for target in paths.map(|path| self.home_of(&path)) {
                let fork = module.iter().zip(&target).position(|(ours, theirs)| ours != theirs);
                imports.extend(fork.map(|at| (module[..=at].to_vec(), target[..=at].to_vec())));
            }
        }
        imports
    }

    /// Names each import that leads back to the module that has it.
    fn circles(&self) -> Vec<String> {
        let mut imports = self.imports_between_siblings();
        loop {
            let (importers, imported): (BTreeSet<_>, BTreeSet<_>) = imports.iter().cloned().unzip();
            let count = imports.len();
            imports.retain(|(from, to)| imported.contains(from) && importers.contains(to));
            if imports.len() == count {
                let describe =
                    |(from, to): &(Name, Name)| [from.join("::"), to.join("::")].join(" -> ");
                return imports.iter().map(describe).collect();
            }
        }
    }
}

/// Every path within the crate that `code`, which is in `module`, names.
fn paths_in(code: &str, module: &[String]) -> Vec<Name> {
    let mut paths = Vec::new();
    for start in ["crate::", "super::", "self::"] {
        for (at, _) in code.match_indices(start) {
            if !code[..at].ends_with(|c: char| c.is_alphanumeric() || "_:$".contains(c)) {
                read_tree(&code[at..], module.into(), &mut paths);
            }
        }
    }
    paths
}

/// Reads a path such as `a::{b, c::d}` below `base`, and gives the text after it.
fn read_tree<'a>(text: &'a str, mut base: Name, paths: &mut Vec<Name>) -> &'a str {
    if let Some(mut rest) = text.strip_prefix('{') {
        while !rest.trim_start().starts_with('}') {
            rest = read_tree(rest.trim_start(), base.clone(), paths);
            rest = rest[rest.find([',', '}']).unwrap()..].trim_start_matches(',');
        }
        return &rest.trim_start()[1..];
    }
    let (word, rest) =
        text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
    match word {
        "crate" => base.clear(),
        "super" => drop(base.pop()),
        "self" | "" => {}
        word => base.push(word.into()),
    }
    match rest.strip_prefix("::") {
        Some(rest) => read_tree(rest, base, paths),
        None => {
            paths.push(base);
            rest
        }
    }
}

#[test]
fn each_layer_imports_only_from_those_below_it() {
    for (folder, layers) in CRATES {
        let level = |name: &Name| {
            let place = layers.iter().position(|layer| *layer == name[0]);
            place.unwrap_or_else(|| panic!("{name:?} of the {folder} is in no layer"))
        };
        let imports = Crate::in_folder(folder).imports_between_siblings();
        let between_layers: Vec<_> = imports.iter().filter(|(from, _)| from.len() == 1).collect();
        let upward: Vec<_> =
            between_layers.iter().filter(|(from, to)| level(from) > level(to)).collect();
        assert!(between_layers.len() > layers.len() && upward.is_empty(), "{upward:?}");
    }
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    for (folder, _) in CRATES {
        assert_eq!(Crate::in_folder(folder).circles(), [""; 0]);
    }
}

#[test]
fn only_the_agents_layer_tells_one_agent_from_another() {
    let client = Crate::in_folder("client");
    let names_one = |code: &str| {
        let names = ["ClaudeCode", "Codex", "Copilot", "Cursor", "Vscode", "Gemini", "Opencode"];
        names.iter().any(|name| code.contains(&format!("Agent::{name}")))
    };
    let layers = client.0.iter().filter(|(_, code)| names_one(code)).map(|(name, _)| &*name[0]);
    assert_eq!(BTreeSet::from_iter(layers), ["agents"].into());
}

#[test]
fn what_touches_the_outside_stays_in_its_layer() {
    let server = Crate::in_folder("server");
    for (word, layers) in [
        ("agent_memory_client", &["cli", "host"][..]),
        ("tokio_postgres", &["store"]),
        ("\"SELECT ", &["store"]),
        ("\"INSERT INTO ", &["store"]),
        ("std::fs", &["cli", "host", "doors", "jobs", "service", "unix"]),
        ("async fn", &["cli", "host", "doors", "jobs", "service", "store", "unix"]),
    ] {
        let users: Vec<_> = server.0.iter().filter(|(_, code)| code.contains(word)).collect();
        assert!(!users.is_empty(), "nothing has {word}");
        for (module, _) in users {
            assert!(layers.contains(&module[0].as_str()), "{} has {word}", module.join("::"));
        }
    }
}

#[test]
fn a_circle_is_found_through_groups_and_re_exports() {
    let modules = [
        ("store", "pub use self::tx::{Tx, Access};"),
        ("store::tx", "use crate::store::{notes::{self, Note as N}, Access};"),
        ("store::notes", "fn lock(tx: &super::Tx) {}"),
        ("store::events", "use super::Tx;"),
    ];
    let module =
        |(name, code): (&str, &str)| (name.split("::").map(String::from).collect(), code.into());
    let circles = Crate(modules.map(module).into()).circles();
    assert_eq!(circles, ["store::notes -> store::tx", "store::tx -> store::notes"]);
}
