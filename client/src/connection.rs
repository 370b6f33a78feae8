//! The ways to reach a server, each a command whose standard streams carry MCP.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::ServerName;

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
    pub fn words(&self, server: ServerName) -> Result<Vec<String>> {
        Ok(match self {
            Self::Local(_) => {
                [self.this_program()?, vec!["stdio".into()], server.options()].concat()
            }
            Self::Ssh(host) => {
                check_destination(host)?;
                vec!["ssh".into(), "-T".into(), host.clone(), format!("mcp {server}")]
            }
            Self::Command(words) if server == ServerName::Memory => words.clone(),
            Self::Command(words) => {
                // Such as `mcp-agent-memory`, or `mcp agent-memory` behind ssh.
                let (last, before) =
                    words.split_last().context("the connection's command is empty")?;
                let start = last.strip_suffix(ServerName::Memory.as_str());
                let start =
                    start.filter(|start| start.ends_with("mcp-") || start.ends_with("mcp "));
                let start = start.context("this connection's command leads only to memory")?;
                [before, &[format!("{start}{server}")]].concat()
            }
        })
    }

    /// This program, with the option that names the connection. One without is the default.
    pub fn this_program(&self) -> Result<Vec<String>> {
        let text =
            |path: &Path| path.to_str().map(String::from).context("a path is not valid UTF-8");
        let program = std::env::current_exe()?;
        Ok(match self {
            Self::Local(folder) => {
                let is_client =
                    program.file_stem().is_some_and(|name| name == "agent-memory-client");
                let program = if is_client { "agent-memory".into() } else { text(&program)? };
                vec![program, format!("--local={}", text(folder)?)]
            }
            Self::Ssh(host) => vec![text(&program)?, "--ssh".into(), host.clone()],
            Self::Command(_) => vec![text(&program)?],
        })
    }

    /// The same as `command`, but past any master connection of ssh.
    pub fn fresh_command(&self, server: ServerName) -> Result<Command> {
        let Self::Ssh(_) = self else { return self.command(server) };
        let mut command = Command::new("ssh");
        command.args(["-o", "ControlPath=none"]).args(&self.words(server)?[1..]);
        Ok(command)
    }

    pub fn command(&self, server: ServerName) -> Result<Command> {
        let words = self.words(server)?;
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
