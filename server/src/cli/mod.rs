//! The command line.

mod serving;

use std::path::PathBuf;
use std::process::ExitCode;

use agent_memory_client::commands::UserCommand;
use agent_memory_client::connection::Connection;
use agent_memory_client::terminal::{self, Output};
use anyhow::{Context, Result, bail};
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use self::serving::ServingCommand;
use crate::local::{Local, starter};

/// One shared memory for a team's AI coding agents
#[derive(Parser)]
#[command(name = "agent-memory", version, arg_required_else_help = true)]
struct Cli {
    /// Use a private store on this machine, started on first use [default DIR: your data directory]
    #[arg(long, global = true, require_equals = true, value_name = "DIR", help_heading = WHERE)]
    local: Option<Option<PathBuf>>,
    /// Use the team server at this SSH destination
    #[arg(long, global = true, conflicts_with = "local", value_name = "HOST", help_heading = WHERE)]
    ssh: Option<String>,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = WHERE)]
    json: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

const WHERE: &str = "Options of every command";

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    User(UserCommand),
    #[command(flatten)]
    Serving(ServingCommand),
}

pub fn run() -> ExitCode {
    let Cli { local, ssh, json, command } = Cli::parse();
    let command = command.unwrap_or_else(|| match local {
        Some(_) => Command::Serving(ServingCommand::stdio()),
        None => Cli::command().error(ErrorKind::MissingSubcommand, "give a command").exit(),
    });
    let is_door = matches!(command, Command::Serving(ServingCommand::Stdio { .. }));
    let outcome = (|| {
        if matches!(command, Command::Serving(ServingCommand::Starter)) {
            // Before the runtime opens descriptors of its own.
            starter::detach()?;
        }
        log_to_stderr();
        let local = local.map(|folder| Local::at(folder.as_deref())).transpose()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = runtime.block_on(dispatch(command, local, ssh, Output { json }));
        // A download or a model that is loading must not hold up the exit.
        runtime.shutdown_background();
        outcome
    })();
    outcome.unwrap_or_else(|error| {
        let cause = format!("{error:#}");
        if is_door {
            terminal::complain("FATAL agent-memory:", &cause.replace('\n', " "));
            return ExitCode::from(2);
        }
        terminal::complain("error:", &cause);
        ExitCode::FAILURE
    })
}

async fn dispatch(
    command: Command,
    local: Option<Local>,
    ssh: Option<String>,
    output: Output,
) -> Result<ExitCode> {
    match (command, ssh) {
        (Command::User(command), ssh) => {
            let private = local.map(|local| Connection::Local(local.root().into()));
            let connection = private.or(ssh.map(Connection::Ssh));
            command
                .run(
                    &connection.context("say where the memory is, with --local or --ssh HOST")?,
                    output,
                )
                .await
        }
        (_, Some(_)) => bail!("this command works on this machine only; leave --ssh out"),
        (Command::Serving(command), None) => {
            command.run(local, output).await.map(|()| ExitCode::SUCCESS)
        }
    }
}

/// Only our own events, whatever the level: libraries log whole messages, secrets included.
fn log_to_stderr() {
    let level = std::env::var("RUST_LOG").ok().and_then(|level| level.parse().ok());
    let ours = Targets::new().with_target("agent_memory", level.unwrap_or(LevelFilter::INFO));
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    tracing_subscriber::registry().with(lines).with(ours).init();
}
