//! Runs git in the current folder.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::domain::decision::CommittedLine;
use crate::unix;

/// Of the author and committer of every commit that is made here.
pub const EMAIL: &str = "agent-memory@localhost";

pub struct Git {
    /// The owner's, where this process was started by someone else.
    pub home: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct Repository {
    pub remote: Option<String>,
    /// None while no branch is checked out.
    pub branch: Option<String>,
}

impl Git {
    pub fn repository(&self) -> Result<Option<Repository>> {
        let is_bare = self.try_run(["rev-parse", "--is-bare-repository"]);
        ensure!(is_bare.as_deref() != Some("true"), "it is a bare repository; add a clone of it");
        Ok(is_bare.map(|_| Repository {
            remote: self.try_run(["remote", "get-url", "origin"]),
            branch: self.try_run(["symbolic-ref", "--short", "HEAD"]),
        }))
    }

    /// The repository as a check reads it, which sees only the files of this folder.
    pub fn code(&self) -> Option<agent_memory_code::git::Git> {
        agent_memory_code::git::Git::within(Path::new("."), self.home.clone())
    }

    /// Git refuses to go past local commits, or over uncommitted work.
    pub fn fetch(&self) -> Result<()> {
        self.run(["fetch", "--quiet"])?;
        self.run(["merge", "--quiet", "--ff-only", "--no-autostash", "@{upstream}"]).map(drop)
    }

    pub fn tip_of(&self, branch: &str) -> Option<String> {
        self.try_run(["rev-parse", "--verify", "--quiet", &format!("refs/heads/{branch}")])
    }

    /// The name and the tip of every local and remote-tracking branch.
    pub fn branches(&self) -> Result<Vec<(String, String)>> {
        self.list_branches(&[])
    }

    pub fn branches_containing(&self, commit: &str) -> Result<Vec<String>> {
        let branches = self.list_branches(&["--contains", commit])?;
        Ok(branches.into_iter().map(|(name, _)| name).collect())
    }

    fn list_branches(&self, filter: &[&str]) -> Result<Vec<(String, String)>> {
        let format = "--format=%(refname:lstrip=2) %(objectname) %(symref)";
        let arguments = [&["for-each-ref", format], filter, &["refs/heads", "refs/remotes"]];
        let branch = |line: &str| match Vec::from_iter(line.split(' '))[..] {
            [name, tip, ""] => Some((name.into(), tip.into())),
            _ => None,
        };
        Ok(self.read(&arguments.concat(), "")?.lines().filter_map(branch).collect())
    }

    /// Each line that has these words, in the files of these commits that `pathspecs` match. The
    /// words go by standard input, since any user can read a process's arguments.
    pub fn grep(
        &self,
        commits: &[&str],
        words: &str,
        pathspecs: &[&str],
    ) -> Result<Vec<(CommittedLine, String)>> {
        let grep =
            "grep -znF --text --full-name --no-color --no-column --no-recurse-submodules -f -";
        let grep: Vec<_> = grep.split(' ').collect();
        let output = self.read(&[&grep, commits, &["--"], pathspecs].concat(), words)?;
        let (mut rest, mut found) = (output.as_str(), Vec::new());
        while !rest.is_empty() {
            let (entry, after) = first_match(rest).context("cannot read what git grep found")?;
            found.push(entry);
            rest = after;
        }
        Ok(found)
    }

    /// Runs a command that searches, with magic in pathspecs. Finding nothing is no failure. Going
    /// past a damaged object or branch is one, though git itself only complains of it.
    pub fn read(&self, arguments: &[&str], input: &str) -> Result<String> {
        let mut command = self.command([]);
        command.args(arguments).env_remove("GIT_LITERAL_PATHSPECS").env("LC_ALL", "C");
        let output = command.stdin(file_with(input)?).output().context("cannot run git")?;
        let complaints = String::from_utf8_lossy(&output.stderr);
        let is_damage = |line: &str| line.starts_with("error:") || line.contains("broken ref");
        let found_nothing = arguments.first() == Some(&"grep") && output.status.code() == Some(1);
        ensure!(
            (output.status.success() || found_nothing) && !complaints.lines().any(is_damage),
            "git failed ({}): {}",
            output.status,
            unix::last_lines(&complaints)
        );
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Within this folder.
    pub fn untracked(&self) -> Result<Vec<String>> {
        let listed = self.run(["ls-files", "-z", "--others", "--exclude-standard"])?;
        Ok(listed.split_terminator('\0').map(String::from).collect())
    }

    /// The mode and the text of a file in a commit. `path` is from the top of the work tree.
    pub fn file(&self, commit: &str, path: &str) -> Result<Option<(String, String)>> {
        let listed = self.run(["ls-tree", "--full-tree", commit, "--", path])?;
        let [mode @ ("100644" | "100755"), _, blob, ..] =
            Vec::from_iter(listed.split_whitespace())[..]
        else {
            return Ok(None);
        };
        let output = self.command(["cat-file", "blob", blob]).output()?;
        ensure!(output.status.success(), "git cannot read {path}");
        let text = String::from_utf8(output.stdout);
        Ok(Some((mode.into(), text.with_context(|| format!("{path} is not UTF-8"))?)))
    }

    /// A commit that adds or changes one file, or without a text deletes it. It goes through an index
    /// of its own, not the work tree's.
    pub fn commit(
        &self,
        parent: &str,
        path: &str,
        file: (&str, &str),
        message: &str,
    ) -> Result<String> {
        let ((mode, text), folder) = (file, tempfile::tempdir()?);
        let top = self.run(["rev-parse", "--show-toplevel"])?;
        let run = |arguments: &[&str], input: &str| {
            let (mut command, file) = (self.command([]), file_with(input)?);
            command.args(["-c", "core.splitIndex=false"]).args(arguments);
            command.current_dir(Path::new(&top)).env("GIT_INDEX_FILE", folder.path().join("index"));
            for role in ["AUTHOR", "COMMITTER"] {
                command.env(format!("GIT_{role}_NAME"), "agent-memory");
                command.env(format!("GIT_{role}_EMAIL"), EMAIL);
            }
            anyhow::Ok(unix::run_with_input(&mut command, file)?.trim_end().to_owned())
        };
        let blob = run(&["hash-object", "-w", "--no-filters", "--stdin"], text)?;
        run(&["read-tree", parent], "")?;
        match text.is_empty() {
            true => run(&["update-index", "--force-remove", "--", path], "")?,
            false => run(&["update-index", "--add", "--cacheinfo", mode, &blob, path], "")?,
        };
        run(&["commit-tree", "--no-gpg-sign", "-p", parent, &run(&["write-tree"], "")?], message)
    }

    /// Creates, moves or deletes a branch, unless someone else has moved it or has it checked out.
    pub fn move_branch(&self, branch: &str, from: Option<&str>, to: Option<&str>) -> Result<()> {
        let (name, from) = (format!("refs/heads/{branch}"), from.unwrap_or_default());
        let place = self.run(["for-each-ref", "--format=%(worktreepath)", &name])?;
        ensure!(place.is_empty(), "{branch} is checked out in {place}; switch to another branch");
        match to {
            Some(to) => self.run(["update-ref", &name, to, from]),
            None => self.run(["update-ref", "-d", &name, from]),
        }
        .map(drop)
    }

    pub fn run<const N: usize>(&self, arguments: [&str; N]) -> Result<String> {
        Ok(unix::run(&mut self.command(arguments))?.trim_end_matches('\n').into())
    }

    pub fn try_run<const N: usize>(&self, arguments: [&str; N]) -> Option<String> {
        self.run(arguments).ok()
    }

    fn command<const N: usize>(&self, arguments: [&str; N]) -> Command {
        let mut git = agent_memory_code::git::command(Path::new("."), self.home.as_deref());
        git.args(arguments);
        git
    }
}

/// A file without a name, to stand as a command's input.
fn file_with(text: &str) -> Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    Ok(file)
}

/// Splits the first match off the output of `git grep -zn`.
fn first_match(output: &str) -> Option<((CommittedLine, String), &str)> {
    let (commit, rest) = output.split_once(':')?;
    let (path, rest) = rest.split_once('\0')?;
    let (line, rest) = rest.split_once('\0')?;
    let (text, rest) = rest.split_once('\n')?;
    let location =
        CommittedLine { commit: commit.into(), path: path.into(), line: line.parse().ok()? };
    Some(((location, text.into()), rest))
}
