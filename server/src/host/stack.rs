//! The container stack of a team server: its names, its state, and the commands of Docker or Podman.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use mcp_platform::services::socket_address;
use serde_json::Value;

use crate::store::Address;
use crate::unix;

/// The group whose members may reach the model service and the container's database.
pub const SOCKET_GROUP: &str = "mcp-sockets";
pub const DATABASE_ACCOUNT: &str = "mcp-database";
pub const DATABASE_SOCKETS: &str = "/var/lib/agent-memory/sockets/database";
pub const DATABASE_CONTAINER: &str = "agent-memory-database";
pub const STDIO_CONTAINER: &str = "mcp-agent-memory";
pub const READER_CONTAINER: &str = "agent-memory-reader";
pub const HTTP_CONTAINER: &str = "agent-memory-http";
pub const CHAT_CONTAINER: &str = "agent-memory-chat";
/// The containers that always run.
pub const CONTAINERS: [&str; 5] = [
    DATABASE_CONTAINER,
    "agent-memory-models",
    "agent-memory-worker",
    STDIO_CONTAINER,
    READER_CONTAINER,
];

pub const COMPOSE_FILE: &str = "/etc/mcp/compose.yaml";
pub const VARIABLES_FILE: &str = "/etc/mcp/.env";

/// Podman has no daemon and no group. A unit of ours serves it here, to root and the account `mcp`.
const PODMAN_SOCKET: &str = "/run/agent-memory-podman/podman.sock";

pub struct Stack {
    pub engine: PathBuf,
}

pub fn database_address() -> Address {
    Address::socket(Path::new(DATABASE_SOCKETS), "postgres")
}

/// A value that `setup` has given to Compose.
pub fn variable(name: &str) -> Option<String> {
    let text = std::fs::read_to_string(VARIABLES_FILE).ok()?;
    text.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix('=')?.into()))
}

impl Stack {
    /// A server keeps the engine that it was `installed` with, which has its images.
    pub fn find(installed: Option<PathBuf>) -> Result<Self> {
        // The package podman-docker puts a `docker` in front of Podman.
        let is_docker = |program: &PathBuf| {
            unix::run(Command::new(program).arg("--version"))
                .is_ok_and(|it| it.starts_with("Docker"))
        };
        let engine = installed.filter(|engine| engine.exists());
        let engine = engine.or_else(|| unix::find_program("docker").filter(is_docker));
        let engine = engine.or_else(|| unix::find_program("podman")).context(
            "Docker is not installed; install it (apt install docker.io docker-compose) or Podman, \
             or give --database-url to run without containers",
        )?;
        let stack = Self { engine };
        unix::run(stack.docker().arg("version")).context("Docker is not running; start it")?;
        unix::run(stack.compose_program().arg("version")).context(
            "Docker Compose is not installed; install it (apt install docker-compose, or on \
             Ubuntu docker-compose-v2)",
        )?;
        Ok(stack)
    }

    /// None with Docker, which has its own.
    pub fn socket(&self) -> Option<&'static Path> {
        self.engine.ends_with("podman").then_some(Path::new(PODMAN_SOCKET))
    }

    /// The engine's name, for advice.
    pub fn name(&self) -> &'static str {
        if self.socket().is_some() { "podman" } else { "docker" }
    }

    /// Docker, or Podman with the same arguments. The hardened units reach Podman only by its socket.
    pub fn docker(&self) -> Command {
        let mut command = Command::new(&self.engine);
        if let Some(socket) = self.socket().filter(|socket| socket.exists()) {
            // It refuses a home folder that does not exist, as the units' does not.
            command.env("CONTAINER_HOST", socket_address(socket)).env("HOME", "/");
        }
        command
    }

    /// The engine's own subcommand, or else the program `docker-compose`.
    fn compose_program(&self) -> Command {
        let has_plugin = || unix::run(self.docker().args(["compose", "version"])).is_ok();
        if let Some(program) = unix::find_program("docker-compose").filter(|_| !has_plugin()) {
            let mut compose = Command::new(program);
            compose.envs(self.socket().map(|socket| ("DOCKER_HOST", socket_address(socket))));
            return compose;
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
        // podman-compose before 1.6 ignores the variable.
        let profiles = variable("COMPOSE_PROFILES").unwrap_or_default();
        for profile in profiles.split_terminator(',') {
            command.args(["--profile", profile]);
        }
        command
    }

    /// Docker's word for the container's state, followed by its health if it has a check.
    pub fn state(&self, container: &str) -> String {
        let inspect = ["container", "inspect", "--format", "{{json .State}}", container];
        let state = unix::run(self.docker().args(inspect)).unwrap_or_default();
        let state: Value = serde_json::from_str(&state).unwrap_or_default();
        let [status, health] = [&state["Status"], &state["Health"]["Status"]].map(Value::as_str);
        format!("{} {}", status.unwrap_or("missing"), health.unwrap_or_default()).trim().into()
    }
}
