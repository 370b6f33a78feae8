//! The ways to reach a server, each a command whose standard streams carry MCP.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Connection {
    /// The private store in this folder.
    Local(PathBuf),
    /// A team server, by anything that `ssh` takes as a destination.
    Ssh(String),
    /// A program and its arguments, such as `mcp-agent-memory` on the server itself.
    Command(Vec<String>),
}

impl Connection {
    /// The program and its arguments.
    pub fn words(&self) -> Result<Vec<String>> {
        let text = |path: PathBuf| {
            path.into_os_string().into_string().ok().context("a path is not valid UTF-8")
        };
        Ok(match self {
            Self::Local(folder) => vec![
                text(std::env::current_exe()?)?,
                format!("--local={}", text(folder.clone())?),
                "stdio".into(),
            ],
            Self::Ssh(host) => check_destination(host)
                .map(|()| ["ssh", "-T", host, "mcp agent-memory"].map(String::from).into())?,
            Self::Command(words) => words.clone(),
        })
    }

    pub fn command(&self) -> Result<Command> {
        let words = self.words()?;
        let mut command = Command::new(words.first().context("the connection's command is empty")?);
        command.args(&words[1..]);
        Ok(command)
    }
}

pub fn check_destination(host: &str) -> Result<()> {
    let is_odd = |c: char| c.is_whitespace() || c.is_control();
    ensure!(
        !host.is_empty() && !host.starts_with('-') && !host.contains(is_odd),
        "{host:?} is not an SSH destination; give an alias, HOST or USER@HOST"
    );
    Ok(())
}
