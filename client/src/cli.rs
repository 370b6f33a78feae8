//! What the full program and the client-only one have in common on the command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use crate::transport::saved_connections::{or_default, or_fallback};
use agent_memory_api::{ErrorCode, ServerName};
use anyhow::{Result, ensure};
use clap::{Args, Parser, Subcommand};

use crate::commands::UserCommand;
use crate::commands::client_config::Configure;
use crate::commands::login::{self, Login};
use crate::hooks::{Hook, faults};
use crate::output::failure::Failure;
use crate::output::terminal::{self, Output};
use crate::page::Ui;
use crate::transport::connect;
use crate::transport::connection::{Connection, Transport};
use crate::transport::http::Remote;
#[cfg(unix)]
use crate::transport::keeper::process::{KeepConnection, detach};
use crate::transport::saved_connections;
use crate::transport::sign_in::renewal::RenewLogin;
use crate::worktree::examiner;

pub const WHERE: &str = "Options of every command";

/// A wrong use of options that clap cannot see, as it does not compare the options before a command
/// with those after it. It exits with 2, as clap's own errors do.
#[derive(Debug, thiserror::Error)]
#[error("give only one of --local, --ssh, --url and --connection")]
struct SeveralDestinations;

/// The options that name a team server.
#[derive(Args)]
pub struct Destination {
    /// Use the team server at this SSH destination
    #[arg(long, global = true, value_name = "HOST", help_heading = WHERE)]
    ssh: Option<String>,
    /// Use the HTTP door at this address, with the token in AGENT_MEMORY_TOKEN or from `login`
    #[arg(long, global = true, help_heading = WHERE)]
    url: Option<String>,
    /// Use this row of connections.toml
    #[arg(long, global = true, value_name = "NAME", help_heading = WHERE)]
    connection: Option<String>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ClientCommand {
    #[command(flatten)]
    User(UserCommand),
    /// Serve an agent on standard input and output, and dial again when the connection breaks
    Connect {
        /// [default: the one that the URL names, or agent-memory]
        #[arg(long)]
        server: Option<ServerName>,
    },
    /// Serve a web page on this machine, for searching and tidying the memory
    Ui(Ui),
    /// Answer one of an agent's hooks; its JSON is on standard input
    Hook(Hook),
    /// Print or merge what ssh and your agents need, and save the default connection
    ClientConfig(Configure),
    /// Sign in to an HTTP door through its OpenID Connect issuer
    Login(Login),
    /// End that sign-in, and delete its tokens
    Logout,
    /// What a call runs when its access token is about to expire
    #[command(hide = true)]
    RenewLogin(RenewLogin),
    /// What a hook runs to hold notes against the work tree
    #[command(hide = true)]
    Examine,
    /// What a hook runs to keep its connection open for the next
    #[cfg(unix)]
    #[command(hide = true)]
    KeepConnection(KeepConnection),
}

impl Destination {
    /// `local` is the folder of `--local`.
    pub fn or_local(self, local: Option<PathBuf>) -> Result<Option<Connection>> {
        let given =
            [local.is_some(), self.ssh.is_some(), self.url.is_some(), self.connection.is_some()];
        ensure!(given.into_iter().filter(|is_given| *is_given).count() <= 1, SeveralDestinations);
        if let Some(name) = self.connection {
            return saved_connections::named(&name).map(Some);
        }
        let http = self.url.map(|url| Transport::Http(Remote::at(&url)));
        let transport = local.map(Transport::Local).or(self.ssh.map(Transport::Ssh)).or(http);
        Ok(transport.map(Connection::from))
    }
}

impl ClientCommand {
    /// It has to be called before the runtime starts.
    pub fn prepare(&self) -> Result<()> {
        #[cfg(unix)]
        if let Self::KeepConnection(_) = self {
            detach()?;
        }
        Ok(())
    }

    pub async fn run(self, named: Option<Connection>, output: Output) -> Result<ExitCode> {
        let (chosen, memory) = (or_default(named), ServerName::Memory);
        match self {
            Self::User(command) => {
                let connection = or_fallback(chosen, command.server());
                return command.run(connection, output).await;
            }
            Self::Connect { server } => {
                let connection = or_fallback(chosen, server.unwrap_or_default())?;
                let own = if let Transport::Http(remote) = &connection.transport {
                    remote.server()
                } else {
                    None
                };
                connect::run(connection, server.or(own).unwrap_or_default()).await?
            }
            Self::Ui(ui) => ui.run(chosen?, output).await?,
            Self::Login(login) => login.run(chosen?, output).await?,
            Self::Logout => login::logout(chosen?, output).await?,
            Self::RenewLogin(renewal) => renewal.run().await?,
            Self::Examine => examiner::serve()?,
            #[cfg(unix)]
            Self::KeepConnection(keeper) => keeper.run().await?,
            Self::Hook(hook) => hook.run(or_fallback(chosen, memory)).await,
            Self::ClientConfig(configure) => configure.run(chosen?.as_ref(), output)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Exits on a wrong option, but for a hook with status 0: a 2 would erase its user's prompt.
/// A hook starts for every tool call. So the enums of commands have `defer`, with which only the
/// chosen command's arguments are built.
pub fn parse<P: Parser>() -> P {
    P::try_parse().unwrap_or_else(|error| {
        let arguments: Vec<_> = std::env::args_os().collect();
        if error.use_stderr() && is_hook::<P>(&arguments) {
            faults::record_for(&arguments, error.to_string().lines().next().unwrap_or_default());
            let _ = error.print();
            std::process::exit(0);
        }
        if error.use_stderr() && wants_json(&arguments) {
            let text = error.to_string();
            let message =
                text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            let code = ErrorCode::InvalidArgument.to_string();
            terminal::print_failure(Failure { code, message: message.into() });
        }
        error.exit()
    })
}

/// Runs `work` on one thread. A blocked read or a download does not hold up the exit.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    outcome
}

pub fn report<P: Parser>(error: &anyhow::Error) -> ExitCode {
    let (arguments, cause) = (Vec::from_iter(std::env::args_os()), format!("{error:#}"));
    terminal::complain("error:", &cause);
    if is_hook::<P>(&arguments) {
        faults::record_for(&arguments, &cause);
        return ExitCode::SUCCESS;
    }
    if wants_json(&arguments) {
        terminal::print_failure(Failure::of(&cause));
    }
    if error.is::<SeveralDestinations>() { ExitCode::from(2) } else { ExitCode::FAILURE }
}

fn wants_json(arguments: &[OsString]) -> bool {
    arguments.iter().take_while(|word| *word != "--").any(|word| word == "--json")
}

/// Whether the first word that names a command is `hook`.
fn is_hook<P: Parser>(arguments: &[OsString]) -> bool {
    let program = P::command();
    let command = arguments.iter().skip(1).find_map(|word| program.find_subcommand(word));
    command.is_some_and(|command| command.get_name() == "hook")
}
