//! The ways to reach a server: a command whose standard streams carry MCP, or the HTTP door.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::http::{Remote, TOKEN_VARIABLE};
use agent_memory_api::ServerName;

#[derive(Clone)]
pub struct Connection {
    pub transport: Transport,
    /// Its row in `connections.toml`, if it comes from one.
    pub name: Option<String>,
}

/// What carries MCP to the server.
#[derive(Clone, PartialEq)]
pub enum Transport {
    /// The private store in this folder.
    Local(PathBuf),
    /// A team server, by anything that `ssh` takes as a destination.
    Ssh(String),
    /// A program and its arguments, such as `mcp-agent-memory` on the server itself.
    Command {
        words: Vec<String>,
        env: BTreeMap<String, String>,
    },
    Http(Remote),
}

impl From<Transport> for Connection {
    fn from(transport: Transport) -> Self {
        Self { transport, name: None }
    }
}

impl Connection {
    /// The program and its arguments.
    pub fn words(&self, server: ServerName) -> Result<Vec<String>> {
        Ok(match &self.transport {
            Transport::Local(_) => {
                [self.this_program()?, vec!["stdio".into()], server.options()].concat()
            }
            Transport::Ssh(host) => {
                check_destination(host)?;
                vec!["ssh".into(), "-T".into(), host.clone(), format!("mcp {server}")]
            }
            Transport::Command { words, .. } if server == ServerName::Memory => words.clone(),
            Transport::Command { words, .. } => {
                // Such as `mcp-agent-memory`, or `mcp agent-memory` behind ssh.
                let (last, before) =
                    words.split_last().context("the connection's command is empty")?;
                let start = last.strip_suffix(ServerName::Memory.as_str());
                let start =
                    start.filter(|start| start.ends_with("mcp-") || start.ends_with("mcp "));
                let start = start.context("this connection's command leads only to memory")?;
                [before, &[format!("{start}{server}")]].concat()
            }
            Transport::Http(_) => bail!("an HTTP connection has no command"),
        })
    }

    /// Tells one memory from another, for the files that are kept about each.
    pub fn identity(&self) -> String {
        match &self.transport {
            Transport::Local(store) => store.display().to_string(),
            Transport::Ssh(host) => host.clone(),
            Transport::Command { words, env } => format!("{words:?} {env:?}"),
            Transport::Http(remote) => format!("{} {:?}", remote.url, self.name),
        }
    }

    /// This program, with the option that names the connection.
    pub fn this_program(&self) -> Result<Vec<String>> {
        let text =
            |path: &Path| path.to_str().map(String::from).context("a path is not valid UTF-8");
        let program = std::env::current_exe()?;
        Ok(match (&self.transport, &self.name) {
            (Transport::Local(folder), _) => {
                let is_client =
                    program.file_stem().is_some_and(|name| name == "agent-memory-client");
                let program = if is_client { "agent-memory".into() } else { text(&program)? };
                vec![program, format!("--local={}", text(folder)?)]
            }
            (Transport::Ssh(host), _) => vec![text(&program)?, "--ssh".into(), host.clone()],
            (_, Some(name)) => vec![text(&program)?, "--connection".into(), name.clone()],
            (Transport::Http(remote), None) => {
                vec![text(&program)?, "--url".into(), remote.url.clone()]
            }
            (Transport::Command { .. }, None) => vec![text(&program)?],
        })
    }

    /// The same as `command`, but past any master connection of ssh.
    pub fn fresh_command(&self, server: ServerName) -> Result<Command> {
        self.run(server, &["-o", "ControlPath=none"])
    }

    pub fn command(&self, server: ServerName) -> Result<Command> {
        self.run(server, &[])
    }

    fn run(&self, server: ServerName, ssh_options: &[&str]) -> Result<Command> {
        let words = self.words(server)?;
        let (program, arguments) =
            words.split_first().context("the connection's command is empty")?;
        let mut command = Command::new(program);
        if let Transport::Ssh(_) = self.transport {
            // ssh refuses a command if the user's configuration has one of its own for this host.
            command.args(["-o", "RemoteCommand=none"]).args(ssh_options);
        }
        // A token in the environment is meant for an HTTP connection, and not for this command.
        command.args(arguments).env_remove(TOKEN_VARIABLE);
        if let Transport::Command { env, .. } = &self.transport {
            command.envs(env);
        }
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
