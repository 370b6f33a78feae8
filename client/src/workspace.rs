//! Where the user is working, which a server on another machine cannot see. Commands, hooks,
//! `connect` and a private store's server all find it out here.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::{env, io};

use agent_memory_api::limits::MAX_REMOTES;
use agent_memory_api::project;
use agent_memory_api::tools::{AddMemory, ListProjects, QueryMemories, Request};
use serde::Serialize;
use serde_json::{Map, Value, json};

/// It serialises as the arguments that tell a tool where its caller is.
#[derive(Clone, Default, Serialize)]
pub struct Workspace {
    pub path: Option<String>,
    /// The remote that names the project, or else the work tree's own folder.
    pub repo: Option<String>,
    /// Other remotes, under whose name the team may know the same project.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remotes: Vec<String>,
}

impl Workspace {
    /// It is empty outside a git work tree, where a folder may say nothing of a project.
    pub fn at(folder: &Path) -> Self {
        let git = |arguments: &[&str]| {
            let mut git = Command::new("git");
            let output =
                git.args(arguments).current_dir(folder).stdin(Stdio::null()).output().ok()?;
            String::from_utf8(output.stdout).ok().filter(|_| output.status.success())
        };
        let facts = git(&["rev-parse", "--show-toplevel", "--show-prefix", "--absolute-git-dir"]);
        let facts = facts.unwrap_or_default();
        let [root, below, git_folder] = Vec::from_iter(facts.lines())[..] else {
            return Self::default();
        };
        let mut remotes = naming_remotes(&git(&["remote", "-v"]).unwrap_or_default()).into_iter();
        // A linked work tree belongs to the project of the main one.
        let main = git_folder.rsplit_once("/worktrees/").map_or(root, |(main, _)| main);
        Self {
            path: Some(format!("{root}/{below}").trim_end_matches('/').to_owned()),
            repo: Some(remotes.next().unwrap_or(main.trim_end_matches("/.bare").into())),
            remotes: remotes.collect(),
        }
    }

    /// For an absolute folder that an agent was started in.
    pub fn even_without_git(folder: &Path) -> Self {
        let found = Self::at(folder);
        Self { path: found.path.or_else(|| folder.to_str().map(String::from)), ..found }
    }
}

/// The addresses in the output of `git remote -v` that can name the project, the likeliest first.
pub fn naming_remotes(listing: &str) -> Vec<String> {
    let read = |line: &'_ str| {
        let (alias, rest) = line.split_once('\t')?;
        let url = rest.rsplit_once(" (fetch)")?.0;
        Some((alias.to_owned(), project::of_remote(url)?, url.to_owned()))
    };
    let mut remotes: Vec<_> = listing.lines().filter_map(read).collect();
    remotes.sort_by_key(|(alias, ..)| (alias != "origin", alias != "upstream"));
    let Some((_, own, _)) = remotes.first().cloned() else { return Vec::new() };
    let is_namesake = |name: &str| project::short_name(name) == project::short_name(&own);
    // A remote for deploying, or of a vendored library, says nothing of the project.
    remotes.retain(|(alias, name, _)| alias == "upstream" || is_namesake(name));
    // Everyone's forks have their upstream in common.
    remotes.sort_by_key(|(alias, name, _)| !(alias == "upstream" && is_namesake(name)));
    let mut seen = std::collections::HashSet::new();
    remotes.retain(|(_, name, _)| seen.insert(name.clone()));
    remotes.into_iter().map(|(.., url)| url).take(1 + MAX_REMOTES).collect()
}

/// Adds the workspace to the calls of an agent that does not say where it is.
pub struct Locator {
    /// Where the agent was started.
    folder: PathBuf,
    /// The folder that was last asked about, with the answer, since running git takes a while.
    last: Mutex<Option<(PathBuf, Workspace)>>,
}

impl Locator {
    pub fn of_this_process() -> io::Result<Self> {
        // Claude Code names the folder, and may start a server in another.
        let named = env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
        Ok(Self { folder: named.map_or_else(env::current_dir, Ok)?, last: Mutex::default() })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// What the agent says itself is left alone, and so is a call from outside any work tree.
    /// Says whether the tool is one that takes a workspace, and the call lacked one.
    pub fn fill_in(&self, tool: &str, arguments: &mut Map<String, Value>) -> bool {
        let takes_one = [AddMemory::TOOL, QueryMemories::TOOL, ListProjects::TOOL].contains(&tool);
        if !takes_one || !is_absent(arguments.get("repo")) {
            return false;
        }
        // A relative path is in this repository. An absolute one may be in another.
        let path = arguments.get("path").and_then(Value::as_str).unwrap_or_default();
        let path = self.folder.join(path.trim());
        let Some(folder) = path.ancestors().find(|folder| folder.is_dir()) else { return true };
        let mut last = self.last.lock().expect("no holder panics");
        last.take_if(|(known, _)| known != folder);
        let (_, workspace) = last.get_or_insert_with(|| (folder.into(), Workspace::at(folder)));
        for (name, value) in json!(workspace).as_object().into_iter().flatten() {
            if is_absent(arguments.get(name)) && !value.is_null() {
                arguments.insert(name.clone(), value.clone());
            }
        }
        true
    }
}

/// A server takes a null or blank argument for none.
pub fn is_absent(argument: Option<&Value>) -> bool {
    argument.is_none_or(|value| value.as_str().map_or(value.is_null(), |it| it.trim().is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn git(folder: &Path, line: &str) {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=dev", "-c", "user.email=dev@host"]).args(line.split(' '));
        assert!(git.current_dir(folder).output().unwrap().status.success(), "{line}");
    }

    #[test]
    fn the_remote_that_a_team_shares_names_the_project() {
        for (remotes, expected) in [
            ("upstream=acme/billing", "acme/billing"),
            ("github=acme/billing heroku=billing-prod", "acme/billing"),
            ("origin=dev1/click upstream=pallets/click", "pallets/click dev1/click"),
            ("fork=dev1/click origin=pallets/click", "pallets/click dev1/click"),
            ("origin=acme/shop upstream=acme/template vendor=lib/x", "acme/shop acme/template"),
            ("mirror=acme/shop origin=acme/shop", "acme/shop"),
        ] {
            let line = |remote: &str| remote.replace('=', "\tgit@git.test:") + " (fetch)\n";
            let found = naming_remotes(&remotes.split(' ').map(line).collect::<String>());
            assert_eq!(found.join(" ").replace("git@git.test:", ""), expected, "{remotes}");
        }
    }

    #[test]
    fn a_work_tree_without_a_remote_goes_by_its_own_name_from_anywhere_in_it() {
        let top = tempfile::tempdir().unwrap();
        let tree = top.path().join("work/acme/billing");
        std::fs::create_dir_all(tree.join("src")).unwrap();
        git(&tree, "init");
        git(&tree, "commit --allow-empty --no-gpg-sign -m first");
        git(&tree, "worktree add ../hotfix");
        for folder in ["", "src", "../hotfix"] {
            let repo = Workspace::at(&tree.join(folder)).repo.unwrap();
            assert_eq!(project::of_remote(&repo).unwrap(), "billing", "{folder}");
        }
        assert_eq!(Workspace::at(top.path()).repo, None);
    }

    #[test]
    fn a_call_gets_the_repository_that_its_path_is_in() {
        let top = tempfile::tempdir().unwrap();
        for name in ["shop", "blog"] {
            git(top.path(), &format!("init {name}"));
            git(&top.path().join(name), &format!("remote add origin acme/{name}"));
        }
        let locator = Locator { folder: top.path().join("shop"), last: Mutex::default() };
        for (mut arguments, repo) in [
            (json!({}), json!("acme/shop")),
            (json!({ "path": "src/new.rs", "repo": " " }), json!("acme/shop")),
            (json!({ "path": top.path().join("blog/a.md") }), json!("acme/blog")),
            (json!({ "path": top.path() }), Value::Null),
            (json!({ "repo": "own" }), json!("own")),
        ] {
            locator.fill_in("add_memory", arguments.as_object_mut().unwrap());
            assert_eq!(arguments["repo"], repo, "{arguments}");
        }
    }
}
