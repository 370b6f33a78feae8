//! Runs git in the current folder.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::unix;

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

    /// Git refuses to go past local commits, or over uncommitted work.
    pub fn fetch(&self) -> Result<()> {
        self.run(["fetch", "--quiet"])?;
        self.run(["merge", "--quiet", "--ff-only", "--no-autostash", "@{upstream}"]).map(drop)
    }

    pub fn tip_of(&self, branch: &str) -> Option<String> {
        self.try_run(["rev-parse", "--verify", "--quiet", &format!("refs/heads/{branch}")])
    }

    /// The files in this folder that have these words in a commit, from the top of the work tree.
    pub fn files_with(&self, commit: &str, words: &str) -> Vec<String> {
        let found =
            self.try_run(["grep", "-lzF", "--full-name", "--no-color", "-e", words, commit]);
        let path = |line: &str| Some(line.split_once(':')?.1.to_owned());
        found.unwrap_or_default().split('\0').filter_map(path).collect()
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
        let output = self.command(["cat-file", "blob", blob]).stdin(Stdio::null()).output()?;
        ensure!(output.status.success(), "git cannot read {path}");
        let text = String::from_utf8(output.stdout);
        Ok(Some((mode.into(), text.with_context(|| format!("{path} is not UTF-8"))?)))
    }

    /// A commit that changes one file. It goes through an index of its own, not the work tree's.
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
            let (mut command, mut file) = (self.command([]), tempfile::tempfile()?);
            file.write_all(input.as_bytes()).and_then(|()| file.rewind())?;
            command.args(["-c", "core.splitIndex=false"]).args(arguments);
            command.current_dir(Path::new(&top)).env("GIT_INDEX_FILE", folder.path().join("index"));
            for role in ["AUTHOR", "COMMITTER"] {
                command.env(format!("GIT_{role}_NAME"), "agent-memory");
                command.env(format!("GIT_{role}_EMAIL"), "agent-memory@localhost");
            }
            anyhow::Ok(unix::run_with_input(&mut command, file)?.trim_end().to_owned())
        };
        let blob = run(&["hash-object", "-w", "--no-filters", "--stdin"], text)?;
        run(&["read-tree", parent], "")?;
        run(&["update-index", "--cacheinfo", mode, &blob, path], "")?;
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
        let mut git = Command::new("git");
        git.args(arguments).envs(self.home.iter().map(|home| ("HOME", home)));
        // With SUDO_UID, root's git would trust that user's repository, and run its hooks.
        for inherited in ["SUDO_UID", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            git.env_remove(inherited);
        }
        git.env("GIT_TERMINAL_PROMPT", "0").env("GIT_LITERAL_PATHSPECS", "1");
        git
    }
}
