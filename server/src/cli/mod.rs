//! The command line.

mod curation;
mod digest;
mod docs;
mod operator;
mod serving;

use std::path::PathBuf;
use std::process::ExitCode;

use agent_memory_client::cli::{self, ClientCommand, Destination, WHERE};
use agent_memory_client::commands::{doctor, review};
use agent_memory_client::output::terminal::{self, Output};
use agent_memory_client::transport::connection::{Connection, Transport};
use agent_memory_client::transport::saved_connections::or_default;
use anyhow::{Result, bail};
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use self::operator::OperatorCommand;
use self::serving::ServingCommand;
use crate::host::local::{Local, starter};
use crate::host::ssh_endpoint;
use crate::host::team::is_team_server;
use crate::unix;

/// One shared memory for a team's AI coding agents
#[derive(Parser)]
#[command(name = "agent-memory", version, arg_required_else_help = true)]
pub struct Cli {
    /// Use a private store on this machine, started on first use [default DIR: your data directory]
    #[arg(long, global = true, require_equals = true, value_name = "DIR", help_heading = WHERE)]
    local: Option<Option<PathBuf>>,
    #[command(flatten)]
    destination: Destination,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = WHERE)]
    json: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

const HERE_ONLY: &str = "this command does not work over a connection; run it on the server";

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    #[command(flatten)]
    Client(ClientCommand),
    #[command(flatten)]
    Operator(OperatorCommand),
    #[command(flatten)]
    Serving(ServingCommand),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    #[command(hide = true)]
    Manual { folder: PathBuf },
}

pub fn run() -> ExitCode {
    let Cli { local, destination, json, command } = cli::parse();
    let command = command.unwrap_or_else(|| match local {
        Some(_) => Command::Serving(ServingCommand::stdio()),
        None => Cli::command().error(ErrorKind::MissingSubcommand, "give a command").exit(),
    });
    let is_door = matches!(command, Command::Serving(ServingCommand::Stdio { .. }));
    let outcome = (|| {
        // This has to happen before the runtime opens descriptors of its own.
        match &command {
            Command::Serving(ServingCommand::Starter) => starter::detach()?,
            Command::Client(command) => command.prepare()?,
            _ => {}
        }
        log_to_stderr();
        let local = local.map(|folder| Local::at(folder.as_deref())).transpose()?;
        cli::block_on(dispatch(command, local, destination, Output { json }))
    })();
    outcome.unwrap_or_else(|error| {
        if !is_door {
            return cli::report::<Cli>(&error);
        }
        terminal::complain("FATAL agent-memory:", &format!("{error:#}").replace('\n', " "));
        ExitCode::from(2)
    })
}

async fn dispatch(
    command: Command,
    local: Option<Local>,
    destination: Destination,
    output: Output,
) -> Result<ExitCode> {
    let named = destination.or_local(local.as_ref().map(|local| local.root().into()))?;
    match command {
        Command::Operator(command) => return operate(command, named, output).await,
        Command::Client(ClientCommand::ClientConfig(configure))
            if named.is_none()
                && is_team_server()
                && !configure.is_removal()
                && !configure.is_a_rewrite() =>
        {
            configure.welcome(ssh_endpoint::this_server()?, unix::invoking_user(), output)?
        }
        Command::Client(command) => return command.run(named, output).await,
        Command::Serving(_) if named.is_some() && local.is_none() => bail!(HERE_ONLY),
        Command::Serving(command) => command.run(local, output).await?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "agent-memory", &mut script);
            Output { json: false }.say(&String::from_utf8(script)?)?
        }
        Command::Manual { folder } => clap_mangen::generate_to(Cli::command(), folder)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Runs an operator's command. For root on a team server it acts on that server, and for others on
/// the saved default.
async fn operate(
    command: OperatorCommand,
    named: Option<Connection>,
    output: Output,
) -> Result<ExitCode> {
    let means_this_host = (unix::is_root() || command.is_metrics_listener()) && is_team_server()
        || matches!(command, OperatorCommand::Setup(_));
    match (if means_this_host { named } else { or_default(named)? }, command) {
        (None, command) => command.run(None, output).await,
        (Some(Connection { transport: Transport::Local(folder), .. }), command) => {
            command.run(Some(Local::at(Some(&folder))?), output).await
        }
        (Some(remote), OperatorCommand::Doctor) => doctor::run(&remote, output).await,
        (Some(remote), OperatorCommand::Review(review)) => review.run(&remote, output).await,
        (Some(remote), OperatorCommand::Undo(undo)) => {
            review::undo(&undo.id, &remote, output).await
        }
        (Some(_), _) => bail!(HERE_ONLY),
    }
}

/// Logs only our own events, at any level, since libraries log whole messages with their secrets.
fn log_to_stderr() {
    let level = std::env::var("RUST_LOG").ok().and_then(|level| level.parse().ok());
    let ours = Targets::new().with_target("agent_memory", level.unwrap_or(LevelFilter::INFO));
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    tracing_subscriber::registry().with(lines).with(ours).init();
}
