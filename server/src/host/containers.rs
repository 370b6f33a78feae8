//! `stack up` and `stack down`.

use std::fmt;

use agent_memory_client::output::terminal::Output;
use anyhow::{Context, Result};
use clap::Args;
use serde::Serialize;

use super::team::Team;
use crate::unix;

#[derive(Args)]
pub struct StackCommand {
    #[arg(value_parser = ["up", "down"])]
    direction: String,
}

#[derive(Serialize)]
struct StackState {
    stack: String,
}

impl StackCommand {
    pub fn run(self, team: Team, output: Output) -> Result<()> {
        let stack = team.stack.context("this server has no containers")?;
        let detach = (self.direction == "up").then_some("--detach");
        unix::run(stack.compose().arg(&self.direction).args(detach))?;
        Ok(output.present(&StackState { stack: self.direction })?)
    }
}

impl fmt::Display for StackState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "The containers are {}.", self.stack)
    }
}
