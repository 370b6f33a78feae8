//! The container stack of a team server: its names, its state, and Docker's commands for it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::store::Address;
use crate::unix;

/// The group whose members may reach the model service and the container's database.
pub const SOCKET_GROUP: &str = "mcp-sockets";
pub const DATABASE_ACCOUNT: &str = "mcp-database";
pub const DATABASE_SOCKETS: &str = "/var/lib/agent-memory/sockets/database";
pub const DATABASE_CONTAINER: &str = "agent-memory-database";
pub const STDIO_CONTAINER: &str = "mcp-agent-memory";
pub const HTTP_CONTAINER: &str = "agent-memory-http";
/// The containers that always run.
pub const CONTAINERS: [&str; 4] =
    [DATABASE_CONTAINER, "agent-memory-models", "agent-memory-worker", STDIO_CONTAINER];

pub const COMPOSE_FILE: &str = "/etc/mcp/compose.yaml";
pub const VARIABLES_FILE: &str = "/etc/mcp/.env";

pub struct Stack {
    pub engine: PathBuf,
}

pub fn database_address() -> Address {
    Address::socket(Path::new(DATABASE_SOCKETS), "postgres")
}

impl Stack {
    pub fn find() -> Result<Self> {
        let engine = unix::find_program("docker").context(
            "Docker is not installed; install it (apt install docker.io docker-compose), or give \
             --database-url to run without containers",
        )?;
        let stack = Self { engine };
        unix::run(stack.docker().arg("version")).context("Docker is not running; start it")?;
        unix::run(stack.compose_program().arg("version")).context(
            "Docker Compose is not installed; install it (apt install docker-compose, or on \
             Ubuntu docker-compose-v2)",
        )?;
        Ok(stack)
    }

    pub fn docker(&self) -> Command {
        Command::new(&self.engine)
    }

    /// Docker's plugin, or else the program of its own that Debian 12 packages.
    fn compose_program(&self) -> Command {
        let has_plugin = || unix::run(self.docker().args(["compose", "version"])).is_ok();
        if let Some(program) = unix::find_program("docker-compose").filter(|_| !has_plugin()) {
            return Command::new(program);
        }
        let mut plugin = self.docker();
        plugin.arg("compose");
        plugin
    }

    /// Compose, aimed at this stack's files.
    pub fn compose(&self) -> Command {
        let mut command = self.compose_program();
        command.args([
            "--project-name",
            "agent-memory",
            "--file",
            COMPOSE_FILE,
            "--env-file",
            VARIABLES_FILE,
        ]);
        command
    }

    /// Docker's word for the container's state, followed by its health if it has a check.
    pub fn state(&self, container: &str) -> String {
        let format = "{{.State.Status}}{{with index .State \"Health\"}} {{.Status}}{{end}}";
        let state =
            unix::run(self.docker().args(["container", "inspect", "--format", format, container]));
        state.map_or("missing".into(), |state| state.trim().into())
    }
}
