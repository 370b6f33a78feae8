//! Where the user is working, which a server on another machine cannot see.

use std::process::{Command, Stdio};

/// Both are absent outside a git work tree, where the folder says nothing of a project.
pub struct Workspace {
    pub path: Option<String>,
    pub repo: Option<String>,
}

impl Workspace {
    pub fn here() -> Self {
        let root = git(&["rev-parse", "--show-toplevel"]);
        let below = git(&["rev-parse", "--show-prefix"]).unwrap_or_default();
        let path = root.map(|root| format!("{root}/{below}").trim_end_matches('/').to_owned());
        Self { path, repo: git(&["remote", "get-url", "origin"]) }
    }
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
