//! Where the user is working, which a server on another machine cannot see. Commands, hooks,
//! `connect` and a private store's server all find it out here.

use std::path::Path;

use agent_memory_api::limits::MAX_REMOTES;
use agent_memory_api::project;
use agent_memory_api::tools::Workplace;
use serde::Serialize;

use super::checkout::{self, Checkout, Position};

/// It serialises as the arguments that tell a tool where its caller is.
#[derive(Clone, Default, Serialize)]
pub struct Workspace {
    pub path: Option<String>,
    /// The remote that names the project, or else the work tree's own folder.
    pub repo: Option<String>,
    /// Other remotes, under whose name the team may know the same project.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remotes: Vec<String>,
    #[serde(skip)]
    pub checkout: Option<Checkout>,
    /// For a trial, which has no folder.
    #[serde(skip)]
    pub project: Option<String>,
}

impl Workspace {
    /// It is empty outside a git work tree, where a folder may say nothing of a project.
    pub fn at(folder: &Path) -> Self {
        if !folder.canonicalize().is_ok_and(|it| it.ancestors().any(|it| it.join(".git").exists()))
        {
            return Self::default();
        }
        // Each run of git takes a good part of a hook's time, so the two run side by side.
        let (checkout, listing) = std::thread::scope(|scope| {
            let listing = scope.spawn(|| checkout::git(folder, &["remote", "-v"]));
            (Checkout::around(folder), listing.join().ok().flatten().unwrap_or_default())
        });
        let Some(checkout) = checkout else { return Self::default() };
        let [root, git_folder] =
            [&checkout.root, &checkout.git_folder].map(|it| it.to_string_lossy());
        let mut remotes = naming_remotes(&listing).into_iter();
        // A linked work tree belongs to the project of the main one.
        let main = git_folder.rsplit_once("/worktrees/").map_or(&*root, |(main, _)| main);
        Self {
            path: Some(format!("{root}/{}", checkout.prefix).trim_end_matches('/').to_owned()),
            repo: Some(remotes.next().unwrap_or(main.trim_end_matches("/.bare").into())),
            remotes: remotes.collect(),
            checkout: Some(checkout),
            project: None,
        }
    }

    pub fn workplace(&self) -> Workplace {
        let Self { path, repo, remotes, .. } = self.clone();
        Workplace { project: self.project.clone(), path, repo, remotes }
    }

    pub fn position(&self) -> Position {
        self.checkout.as_ref().map(Checkout::position).unwrap_or_default()
    }

    /// As [`Checkout::typed_path`], and outside a work tree the path as it is.
    pub fn typed_path(&self, typed: &str) -> String {
        self.checkout.as_ref().map_or(typed.into(), |it| it.typed_path(typed))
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

#[cfg(test)]
pub(crate) mod tests {
    use std::process::Command;

    use super::*;

    pub fn git(folder: &Path, line: &str) {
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
}
