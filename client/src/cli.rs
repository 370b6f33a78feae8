//! What the full program and the client-only one have in common on the command line.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};

use crate::commands::UserCommand;
use crate::configure::Configure;
use crate::connection::Connection;
use crate::hooks::{Hook, faults};
use crate::terminal::{self, Output};
use crate::{ServerName, connect, settings};

pub const WHERE: &str = "Options of every command";
const NOWHERE: &str = "say where the memory is, with --local or --ssh HOST; \
    `agent-memory client-config` saves that as the default";

#[derive(Subcommand)]
pub enum ClientCommand {
    #[command(flatten)]
    User(UserCommand),
    /// Serve an agent on standard input and output, and dial again when the connection breaks
    Connect {
        #[arg(long, value_enum, default_value_t)]
        server: ServerName,
    },
    /// Answer one of Claude Code's hooks; its JSON is on standard input
    Hook(Hook),
    /// Print or merge what ssh and your agents need, and save the default connection
    ClientConfig(Configure),
}

impl ClientCommand {
    pub async fn run(self, named: Option<Connection>, output: Output) -> Result<ExitCode> {
        let connection = or_default(named).and_then(|found| found.context(NOWHERE));
        match self {
            Self::User(command) => return command.run(connection, output).await,
            Self::Connect { server } => connect::run(connection?, server).await?,
            Self::Hook(hook) => hook.run(connection).await,
            Self::ClientConfig(configure) => configure.run(&connection?, output)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub fn or_default(named: Option<Connection>) -> Result<Option<Connection>> {
    named.map_or_else(settings::default_connection, |named| Ok(Some(named)))
}

/// Exits on a wrong option, but for a hook with status 0: a 2 would erase its user's prompt.
pub fn parse<P: Parser>() -> P {
    P::try_parse().unwrap_or_else(|error| {
        let arguments: Vec<_> = std::env::args_os().collect();
        if error.use_stderr() && is_hook::<P>(&arguments) {
            faults::record_for(&arguments, error.to_string().lines().next().unwrap_or_default());
            let _ = error.print();
            std::process::exit(0);
        }
        error.exit()
    })
}

/// Runs `work` on one thread. A blocked read or a download does not hold up the exit.
pub fn block_on(work: impl Future<Output = Result<ExitCode>>) -> Result<ExitCode> {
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
    ExitCode::FAILURE
}

/// Whether the first word that names a command is `hook`.
fn is_hook<P: Parser>(arguments: &[OsString]) -> bool {
    let program = P::command();
    let command = arguments.iter().skip(1).find_map(|word| program.find_subcommand(word));
    command.is_some_and(|command| command.get_name() == "hook")
}
