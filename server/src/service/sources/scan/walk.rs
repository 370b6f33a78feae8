//! Lists the files of a source, without those that git ignores.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use anyhow::Result;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::{DirEntry, WalkBuilder};

use crate::service::sources::git::Git;

/// What is left out of one work tree, or of a plain folder.
enum Ignored {
    /// Git has listed the paths, from the folder. It knows every rule, and which files are tracked.
    Listed(HashSet<PathBuf>),
    /// What the folder's own `.gitignore` files name, and these rules from outside it.
    Matching(Vec<Gitignore>),
}

/// Gives `visit` each regular file, or the reason why something could not be listed.
pub(super) fn files(
    git: &Git,
    top: &Path,
    mut visit: impl FnMut(Result<&Path, ignore::Error>) -> Result<()>,
) -> Result<()> {
    // A submodule or a clone inside the source has rules of its own, so it gets a walk of its own.
    let (nested, pending) = mpsc::channel();
    for folder in std::iter::once(top.to_owned()).chain(pending.try_iter()) {
        let (ignored, nested) = (Ignored::within(git, &folder), nested.clone());
        let mut walk = WalkBuilder::new(&folder);
        walk.standard_filters(false).require_git(false).sort_by_file_name(Ord::cmp);
        walk.git_ignore(matches!(ignored, Ignored::Matching(_)));
        walk.filter_entry(move |entry| {
            if entry.file_name() == ".git" || ignored.has(&folder, entry) {
                return false;
            }
            let is_work_tree = is_folder(entry) && entry.path().join(".git").exists();
            !(is_work_tree && nested.send(entry.path().to_owned()).is_ok())
        });
        for entry in walk.build() {
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                    visit(Ok(entry.path()))?;
                }
                Ok(_link_or_folder) => {}
                Err(error) => visit(Err(error))?,
            }
        }
    }
    Ok(())
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

impl Ignored {
    fn within(git: &Git, folder: &Path) -> Self {
        // Outside a repository, the .gitignore of a folder above is not about this one.
        let Some(root) = folder.ancestors().find(|above| above.join(".git").exists()) else {
            return Self::Matching(Vec::new());
        };
        let at = &*folder.to_string_lossy();
        // Git would list all of a folder that it ignores, but someone has asked for this one.
        // It is named in full, since git would take `.` for `docs/`, which the rule `docs/*` names.
        let check = ["--no-literal-pathspecs", "-C", &root.to_string_lossy(), "check-ignore", at];
        let is_ignored_itself = folder != root
            && git.try_run(check).is_some()
            && git.try_run(["-C", at, "ls-files"]).is_some_and(|tracked| tracked.is_empty());
        let list = ["-C", at, "ls-files", "-z", "-o", "-i", "--exclude-standard", "--directory"];
        match (!is_ignored_itself).then(|| git.try_run(list)).flatten() {
            Some(paths) => {
                let paths = paths.split_terminator('\0');
                Self::Listed(paths.map(|path| path.trim_end_matches('/').into()).collect())
            }
            // Git also declines to list a repository that belongs to someone else.
            None => Self::Matching(outer_rules(git, root, folder)),
        }
    }

    fn has(&self, folder: &Path, entry: &DirEntry) -> bool {
        match self {
            Self::Listed(paths) => entry.path().strip_prefix(folder).is_ok_and(|path| {
                // Git's output was decoded in the same lossy way. "." stands for everything.
                paths.contains(Path::new(&*path.to_string_lossy()))
                    || paths.contains(Path::new("."))
            }),
            Self::Matching(rules) => rules
                .iter()
                .map(|rules| rules.matched(entry.path(), is_folder(entry)))
                .find(|found| !found.is_none())
                .is_some_and(|found| found.is_ignore()),
        }
    }
}

/// The files of rules that git would apply to `folder` from outside it, the strongest first.
fn outer_rules(git: &Git, root: &Path, folder: &Path) -> Vec<Gitignore> {
    let at = &*root.to_string_lossy();
    let exclude = git.try_run(["-C", at, "rev-parse", "--git-path", "info/exclude"]);
    let global = git.try_run(["-C", at, "config", "--path", "core.excludesFile"]);
    let global = global.map(PathBuf::from).or_else(|| {
        let config = std::env::var_os("XDG_CONFIG_HOME").filter(|it| !it.is_empty());
        let in_home = || Some(git.home.clone().or_else(std::env::home_dir)?.join(".config"));
        Some(config.map(PathBuf::from).or_else(in_home)?.join("git/ignore"))
    });
    let of_root = [exclude.unwrap_or(".git/info/exclude".into()).into()].into_iter().chain(global);
    let above = folder.ancestors().skip(1).take_while(|above| above.starts_with(root));
    let files = above.map(|above| (above, ".gitignore".into())).chain(of_root.map(|it| (root, it)));
    let read = |(base, file): (&Path, PathBuf)| {
        let mut rules = GitignoreBuilder::new(base);
        // Like git, this passes over a missing file and a malformed line.
        rules.add(base.join(file));
        rules.build().ok()
    };
    // A rule such as `*`, which names any file at all, would leave the source empty.
    let names_all = |rules: &Gitignore| rules.matched(folder.join("any file"), false).is_ignore();
    files.filter_map(read).filter(|rules| !names_all(rules)).collect()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// Runs the script in a new home, with a repository `repo`, and lists the source `source`.
    #[track_caller]
    fn check(script: &str, source: &str, expected: &str) {
        let home = tempfile::tempdir().unwrap();
        let home = home.path().canonicalize().unwrap();
        let script = format!(
            "git config --global user.name a; git config --global user.email a@b
             git init -q repo; cd repo; git commit -q --allow-empty -m a; {script}"
        );
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script]).current_dir(&home).env_clear().env("HOME", &home);
        crate::unix::run(shell.envs(std::env::var("PATH").map(|it| ("PATH", it)))).unwrap();
        let (top, mut found) = (home.join(source), Vec::new());
        files(&Git { home: Some(home) }, &top, |file| {
            found.push(file?.strip_prefix(&top)?.display().to_string());
            Ok(())
        })
        .unwrap();
        found.retain(|path| !path.ends_with(".gitignore"));
        found.sort();
        assert_eq!(found.join(" "), expected);
    }

    const FILES: &str = "mkdir -p docs/new docs/b.x; touch a a.x docs/c docs/c.x docs/new/d \
                         docs/new/é.x docs/b.x/e";

    #[test]
    fn what_git_ignores_is_left_out_wherever_the_rule_is() {
        for rule in [
            "echo '*.x' > .gitignore",
            "echo '*.x' > .git/info/exclude",
            "echo '*.x' > ~/mine; git config --global core.excludesFile '~/mine'",
            "echo '*.x' > ~/mine; git config core.excludesFile ~/mine",
            "mkdir -p ~/.config/git; echo '*.x' > ~/.config/git/ignore",
        ] {
            let script = format!("{rule}; {FILES}");
            check(&script, "repo", "a docs/c docs/new/d");
            check(&script, "repo/docs", "c new/d");
            check(&format!("{script}; git add -f docs/c.x"), "repo/docs", "c c.x new/d");
            check(&format!("{script}; echo docs >> .gitignore"), "repo/docs", "c new/d");
            check(&format!("{script}; echo docs >> .gitignore"), "repo/docs/new", "d");
        }
    }

    #[test]
    fn a_folder_under_a_rule_for_everything_is_still_read() {
        let script = format!("{FILES}; echo '*' > .gitignore; echo '*.x' > docs/.gitignore");
        check(&script, "repo/docs", "c new/d");
        check(&format!("{script}; git add -f docs/c"), "repo/docs", "c");
    }

    #[test]
    fn a_rule_for_the_contents_of_a_folder_still_counts() {
        let script = format!("{FILES}; echo 'docs/*' > .gitignore");
        check(&script, "repo/docs", "");
        check(&format!("{script}; echo '!docs/c' >> .gitignore"), "repo/docs", "c");
    }

    #[test]
    fn each_work_tree_has_the_rules_of_its_repository() {
        let linked =
            format!("echo '*.x' > .git/info/exclude; git worktree add -q ../w; cd ../w; {FILES}");
        check(&linked, "w", "a docs/c docs/new/d");
        let nested = format!("{FILES}; git init -q docs; echo '*.x' > docs/.git/info/exclude");
        check(&nested, "repo", "a a.x docs/c docs/new/d");
        check(
            &format!("{nested}; rm -rf .git; echo a.x > .gitignore"),
            "repo",
            "a docs/c docs/new/d",
        );
    }
}
