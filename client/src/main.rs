//! agent-memory for a laptop: every command that works over a connection, and no server.

use std::process::ExitCode;

use agent_memory_api::ServerName;
use agent_memory_client::cli::{self, ClientCommand, Destination, WHERE};
use agent_memory_client::commands::doctor;
use agent_memory_client::commands::review::{self, Review};
use agent_memory_client::output::terminal::Output;
use agent_memory_client::transport::saved_connections::{or_default, or_fallback};
use clap::{Parser, Subcommand};

/// One shared memory for a team's AI coding agents: the client alone
#[derive(Parser)]
#[command(name = "agent-memory-client", version, arg_required_else_help = true)]
struct Cli {
    #[command(flatten)]
    destination: Destination,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = WHERE)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    #[command(flatten)]
    Client(Box<ClientCommand>),
    /// Check that the way to the server works, and leads nowhere else
    Doctor,
    /// Decide on proposals, guessed projects and notes in doubt
    Review(Box<Review>),
    /// Take back a decision on a proposal
    Undo { id: String },
}

fn main() -> ExitCode {
    let Cli { destination, json, command } = cli::parse();
    let output = Output { json };
    let prepared = if let Command::Client(command) = &command { command.prepare() } else { Ok(()) };
    let outcome = cli::block_on(async {
        prepared?;
        let named = destination.or_local(None)?;
        let memory = |named| or_fallback(or_default(named), ServerName::Memory);
        match command {
            Command::Client(command) => command.run(named, output).await,
            Command::Doctor => doctor::run(&memory(named)?, output).await,
            Command::Review(review) => review.run(&memory(named)?, output).await,
            Command::Undo { id } => review::undo(&id, &memory(named)?, output).await,
        }
    });
    outcome.unwrap_or_else(|error| cli::report::<Cli>(&error))
}
