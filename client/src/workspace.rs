//! Where the user is working, which a server on another machine cannot see.

use std::path::Path;
use std::process::{Command, Stdio};

use serde::Serialize;

#[derive(Serialize)]
pub struct Workspace {
    pub path: Option<String>,
    pub repo: Option<String>,
}

impl Workspace {
    /// Both are absent outside a git work tree, where a folder may say nothing of a project.
    pub fn at(folder: &Path) -> Self {
        let git = |arguments: &[&str]| {
            let mut git = Command::new("git");
            let output =
                git.args(arguments).current_dir(folder).stdin(Stdio::null()).output().ok()?;
            output
                .status
                .success()
                .then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
        };
        let root = git(&["rev-parse", "--show-toplevel"]);
        let below = git(&["rev-parse", "--show-prefix"]).unwrap_or_default();
        let path = root.map(|root| format!("{root}/{below}").trim_end_matches('/').to_owned());
        Self { path, repo: git(&["remote", "get-url", "origin"]) }
    }

    /// For an absolute folder that an agent was started in.
    pub fn even_without_git(folder: &Path) -> Self {
        let Self { path, repo } = Self::at(folder);
        Self { path: path.or_else(|| folder.to_str().map(String::from)), repo }
    }
}
