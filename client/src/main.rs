//! agent-memory for a laptop: every command that works over a connection, and no server.

use std::process::ExitCode;

use agent_memory_client::checkup;
use agent_memory_client::cli::{self, ClientCommand, WHERE};
use agent_memory_client::connection::Connection;
use agent_memory_client::terminal::Output;
use anyhow::Context;
use clap::{Parser, Subcommand};

/// One shared memory for a team's AI coding agents: the client alone
#[derive(Parser)]
#[command(name = "agent-memory-client", version, arg_required_else_help = true)]
struct Cli {
    /// Use the team server at this SSH destination
    #[arg(long, global = true, value_name = "HOST", help_heading = WHERE)]
    ssh: Option<String>,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = WHERE)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Client(Box<ClientCommand>),
    /// Check that the way to the server works, and leads nowhere else
    Doctor,
}

fn main() -> ExitCode {
    let Cli { ssh, json, command } = cli::parse();
    let (named, output) = (ssh.map(Connection::Ssh), Output { json });
    let outcome = cli::block_on(async {
        match command {
            Command::Client(command) => command.run(named, output).await,
            Command::Doctor => {
                checkup::run(&cli::or_default(named)?.context("give --ssh HOST")?, output).await
            }
        }
    });
    outcome.unwrap_or_else(|error| cli::report::<Cli>(&error))
}
