//! The ways to reach a server, each a command whose standard streams carry MCP.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

#[derive(Clone, Debug, PartialEq)]
pub enum Connection {
    /// The private store in this folder.
    Local(PathBuf),
    /// A team server, by anything that `ssh` takes as a destination.
    Ssh(String),
}

pub const REMOTE_COMMAND: &str = "mcp agent-memory";

impl Connection {
    pub fn command(&self) -> Result<Command> {
        match self {
            Self::Local(folder) => {
                let mut command = Command::new(std::env::current_exe()?);
                let folder = folder.to_str().context("the store's path is not valid UTF-8")?;
                command.args([&format!("--local={folder}"), "stdio"]);
                Ok(command)
            }
            Self::Ssh(host) => ssh(host, REMOTE_COMMAND),
        }
    }
}

pub fn ssh(host: &str, remote_command: &str) -> Result<Command> {
    let is_odd = |c: char| c.is_whitespace() || c.is_control();
    ensure!(
        !host.is_empty() && !host.starts_with('-') && !host.contains(is_odd),
        "{host:?} is not an SSH destination; give an alias, HOST or USER@HOST"
    );
    let mut command = Command::new("ssh");
    command.args(["-T", host, remote_command]);
    Ok(command)
}
