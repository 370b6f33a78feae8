//! `client-config`: what a machine needs to reach a memory, printed or merged into its files.

mod agent_setup;
mod alias;
mod entries;
pub mod installed;
mod remove;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Serialize;

use self::agent_setup::rules_step;
use self::alias::{Alias, MARK};
use crate::agents::Agent;
use crate::agents::settings::hooks::Hooks;
use crate::output::terminal::{Output, complain, shell_line};
use crate::transport::connection::{Connection, Transport};
use crate::transport::saved_connections;
use crate::user_files;
use crate::user_files::edits::Edits;
use crate::worktree::findings;
use agent_memory_api::ServerName;

#[derive(Args)]
pub struct Configure {
    /// Merge into your files, and make a key if there is none [default: print]
    #[arg(long)]
    write: bool,
    /// Take out what --write has put in
    #[arg(long, conflicts_with_all = ["connect", "no_hooks", "capture", "allow_saving"])]
    remove: bool,
    /// Which agents [default: all, or with --write those that are installed]
    #[arg(long = "client", value_name = "AGENT", value_delimiter = ',')]
    agents: Vec<Agent>,
    /// Have the agents run `connect`, which dials again after sleep, in place of plain ssh
    #[arg(long)]
    connect: bool,
    /// Leave out the hooks, or with --write remove them
    #[arg(long)]
    no_hooks: bool,
    /// Have a hook save each turn as a note [default: private]
    #[arg(long, value_name = "VISIBILITY", value_parser = ["private", "team"], conflicts_with = "no_hooks")]
    #[arg(num_args = 0..=1, default_missing_value = "private")]
    capture: Option<String>,
    /// Also let the agents save, edit and rate notes without asking [default: only read]
    #[arg(long)]
    allow_saving: bool,
    /// The name of the ssh alias
    #[arg(long, default_value = MARK)]
    alias: String,
    /// The user on the server [default: as in --ssh, or yours]
    #[arg(long, value_name = "NAME")]
    member: Option<String>,
    /// The server's address as laptops know it [default: as in --ssh, or this host's name]
    #[arg(long)]
    host: Option<String>,
    /// The server's SSH port
    #[arg(long)]
    port: Option<u16>,
    /// The server's public key, to put in known_hosts
    #[arg(long, value_name = "KEY")]
    host_key: Option<String>,
    /// Use this private key, and make none
    #[arg(long, value_name = "FILE")]
    identity: Option<PathBuf>,
}

/// A team server, as it describes itself.
pub struct Server {
    pub host: String,
    pub port: u16,
    pub host_key: String,
}

/// Something for the reader to do.
#[derive(Serialize)]
struct Step {
    title: String,
    text: String,
}

/// The command's result, as `--json` prints it.
#[derive(Serialize)]
struct Configured<'a> {
    written: &'a [PathBuf],
    command: &'a [String],
    steps: &'a [Step],
}

impl Configure {
    /// On a user's own machine.
    pub fn run(mut self, connection: Option<&Connection>, output: Output) -> Result<()> {
        if let Some(Transport::Ssh(host)) = connection.map(|it| &it.transport) {
            self.keep_earlier_choices(host)?;
        }
        if self.remove {
            let mut edits = Edits::default();
            let steps = self.plan_removal(connection, &mut edits)?;
            let written = edits.write()?;
            // Any agent that keeps its hooks gets a new copy.
            findings::delete_all()?;
            #[cfg(unix)]
            {
                crate::transport::keeper::stop_all(None)?;
                if let Some(Transport::Local(store)) = connection.map(|it| &it.transport) {
                    crate::transport::keeper::stop_all(Some(store))?;
                }
            }
            return show(&written, &[], &steps, output);
        }
        let connection =
            connection.context("say where the memory is, with --local, --ssh HOST or --url URL; on a server, run `setup` first")?;
        let (folder, name) = (user_files::home()?.join(".ssh"), self.row_name(connection)?);
        let alias = match &connection.transport {
            Transport::Ssh(host) => {
                Some(self.adjust(Alias::resolve(&self.alias, host, &folder.join("config"))?)?)
            }
            _ => None,
        };
        let connection = alias
            .as_ref()
            .map_or(connection.clone(), |alias| Transport::Ssh(alias.name.clone()).into());
        let (program, mut edits) = (connection.this_program()?, Edits::default());
        let entries = entries::of(&connection, self.connect)?;
        let shim = [&program[..], &["connect".into()]].concat();
        let command = entries[0].1.words().unwrap_or(&shim);
        let hooks = Hooks {
            program: &program,
            are_wanted: !self.no_hooks,
            capture: self.capture.as_deref(),
            is_on_windows: cfg!(windows),
        };
        edits.plan(&saved_connections::file()?, |text| {
            saved_connections::with(text, &name, &connection, self.write)
        })?;

        let mut steps = Vec::new();
        if self.write {
            let mut advice = Vec::new();
            let is_here = |agent: &Agent| {
                Agent::all()
                    .any(|it| (it == *agent || it.for_hooks() == *agent) && it.is_installed())
            };
            for agent in self.agents().filter(|it| is_here(it) || !self.agents.is_empty()) {
                advice.extend(self.plan_agent(agent, &entries, &hooks, &mut edits)?);
            }
            steps.extend(
                alias.as_ref().map(|alias| self.install(alias, &folder, &mut edits)).transpose()?,
            );
            steps.extend(advice);
            if self.agents.is_empty() && !self.agents().any(|it| it.is_installed()) {
                steps.push(step(
                    "No agent was found here. Name yours with --client, or have it run",
                    shell_line(command),
                ));
            }
        } else {
            steps.extend(
                alias
                    .as_ref()
                    .map(|alias| self.ssh_steps(alias, self.host_key.as_deref()))
                    .transpose()?
                    .into_iter()
                    .flatten(),
            );
            steps.extend(self.agent_steps(&entries)?);
            steps.extend(self.hook_steps(&hooks)?);
            steps.push(step("Or run this command again with --write, which does all of that", ""));
        }
        if let Transport::Http(remote) = &connection.transport
            && remote.signed_in_at().is_none()
            && let Some(variable) =
                remote.bearer_token_env.as_ref().filter(|it| !remote.env.contains_key(*it))
        {
            let title = format!(
                "Set {variable} where your agents start, to the key that an operator makes with"
            );
            steps.push(step(title, "sudo agent-memory key new --role ROLE --user NAME"));
            steps.push(step(
                "Or, if the server has OpenID Connect, run this and then client-config again",
                "agent-memory login",
            ));
        }
        show(&edits.write()?, command, &steps, output)
    }

    /// On the server, for a laptop that has nothing but ssh.
    pub fn welcome(self, server: Server, user: String, output: Output) -> Result<()> {
        ensure!(
            !self.write,
            "--write is for a laptop: run it there with --ssh HOST, or give --local"
        );
        let Server { host, port, host_key } = server;
        if self.host.is_none() && !host.contains('.') {
            let advice = format!("if laptops cannot reach this host as {host:?}, give --host");
            complain("warning:", &advice);
        }
        let alias = self.adjust(Alias {
            name: self.alias.clone(),
            host,
            user,
            port,
            jump: None,
            identity: None,
        })?;
        let connection = Connection::from(Transport::Ssh(alias.name.clone()));
        let entries = entries::of(&connection, false)?;
        let mut steps = self.ssh_steps(&alias, Some(&host_key))?;
        steps.extend(self.agent_steps(&entries)?);
        steps.push(rules_step("An agent without hooks"));
        let Alias { user, host, port, .. } = alias;
        let shortcut = format!(
            "agent-memory client-config --write --ssh {user}@{host} --port {port} --host-key \
             '{host_key}'"
        );
        steps.push(step("A laptop that has agent-memory does all of that with", shortcut));
        show(&[], &connection.words(ServerName::Memory)?, &steps, output)
    }

    /// Whether it changes this user's own files, by a connection that they have saved.
    pub fn is_a_rewrite(&self) -> bool {
        self.write && matches!(saved_connections::default(), Ok(Some(_)))
    }

    pub fn is_removal(&self) -> bool {
        self.remove
    }

    /// A second run keeps the alias, the user and the key of the first, unless it is given others.
    fn keep_earlier_choices(&mut self, host: &str) -> Result<()> {
        let config = user_files::read_if_present(&user_files::home()?.join(".ssh/config"))?;
        let config = config.replace("\r\n", "\n");
        if self.alias == MARK && alias::block_in(host, &config).is_some() {
            self.alias = host.into();
        }
        let earlier = alias::block_in(&self.alias, &config);
        self.identity =
            self.identity.take().or(earlier.and_then(alias::chosen_key).map(PathBuf::from));
        let value = |key| earlier?.lines().find_map(|line| line.trim().strip_prefix(key));
        if value("HostName ") == Some(host) {
            self.member = self.member.take().or(value("User ").map(String::from));
        }
        Ok(())
    }

    /// What `connections.toml` calls a connection that is new to it.
    fn row_name(&self, connection: &Connection) -> Result<String> {
        Ok(match &connection.transport {
            Transport::Ssh(_) => self.alias.clone(),
            Transport::Http(remote) => remote.url_of(ServerName::Memory)?.authority().into(),
            _ => "local".into(),
        })
    }

    fn adjust(&self, alias: Alias) -> Result<Alias> {
        let identity = self.identity.as_deref().map(std::path::absolute).transpose()?;
        Ok(Alias {
            host: self.host.clone().unwrap_or(alias.host),
            user: self.member.clone().unwrap_or(alias.user),
            port: self.port.unwrap_or(alias.port),
            identity: identity.map(|file| file.display().to_string()),
            ..alias
        })
    }

    fn agents(&self) -> impl Iterator<Item = Agent> {
        let is_named = |agent| self.agents.iter().any(|it| *it == agent || it.for_hooks() == agent);
        Agent::all().filter(move |it| self.agents.is_empty() || is_named(*it))
    }

    /// Plans the alias and the host key, makes the key, and says who has to get it.
    fn install(&self, alias: &Alias, folder: &Path, edits: &mut Edits) -> Result<Step> {
        edits.plan(&folder.join("config"), |text| alias.merge(text))?;
        if let Some(key) = &self.host_key {
            let line = alias.known_host(key.trim());
            ensure!(
                key.contains(" AAAA") && !line.contains('\n'),
                "--host-key takes one line such as `ssh-ed25519 AAAA…`"
            );
            edits.plan(&folder.join("known_hosts"), |text| {
                let marked = format!("{line} {MARK}:{}\n{text}", alias.name);
                Ok(if text.contains(&line) { text.into() } else { marked })
            })?;
        }
        let key_file =
            self.identity.clone().unwrap_or(folder.join(format!("{}_ed25519", alias.name)));
        let is_a_rerun = key_file.exists() && self.identity.is_none();
        if !key_file.exists() && self.identity.is_none() {
            user_files::create_private_folder(folder)?;
            let mut keygen = Command::new("ssh-keygen");
            keygen
                .args(["-q", "-t", "ed25519", "-N", "", "-C", MARK, "-f"])
                .arg(&key_file)
                .stdin(Stdio::null());
            ensure!(
                keygen.status().context("cannot run ssh-keygen")?.success(),
                "ssh-keygen made no key"
            );
        }
        let public = key_file.with_added_extension("pub");
        let public = std::fs::read_to_string(&public)
            .with_context(|| format!("cannot read {}", public.display()))?;
        let command =
            ["sudo", "agent-memory", "member", "add", &alias.user, "--key", public.trim()]
                .map(String::from);
        let have = if is_a_rerun { "If you are not a member yet, have" } else { "Have" };
        let title = format!(
            "{have} an operator run this, with your --role. Then check with `agent-memory doctor`"
        );
        Ok(step(title, shell_line(&command)))
    }

    fn ssh_steps(&self, alias: &Alias, host_key: Option<&str>) -> Result<Vec<Step>> {
        let (name, user) = (&alias.name, &alias.user);
        let title = format!(
            "Make a key with an empty passphrase. An operator passes its .pub file to `member add \
             {user} --key`"
        );
        let keygen = step(title, format!("ssh-keygen -t ed25519 -f \"$HOME/.ssh/{name}_ed25519\""));
        let block = step(
            "Put this first in ~/.ssh/config. On Windows, leave out the three Control lines",
            alias.block(true)? + "Host *",
        );
        let known =
            host_key.map(|key| step("Add this to ~/.ssh/known_hosts", alias.known_host(key)));
        Ok([alias.identity.is_none().then_some(keygen), Some(block), known]
            .into_iter()
            .flatten()
            .collect())
    }
}

fn step(title: impl Into<String>, text: impl Into<String>) -> Step {
    Step { title: title.into(), text: text.into() }
}

fn show(written: &[PathBuf], command: &[String], steps: &[Step], output: Output) -> Result<()> {
    Ok(output.show(&Configured { written, command, steps }, || {
        let verb = |file: &Path| if file.exists() { "Wrote" } else { "Deleted" };
        let files: String =
            written.iter().map(|file| format!("{} {}\n", verb(file), file.display())).collect();
        let steps = steps
            .iter()
            .map(|Step { title, text }| format!("# {title}\n{text}").trim_end().to_owned() + "\n");
        let blocks: Vec<_> =
            [files].into_iter().chain(steps).filter(|block| !block.is_empty()).collect();
        if blocks.is_empty() { "Nothing to change.".into() } else { blocks.join("\n") }
    })?)
}
