//! The server's command line and environment, on the host or in its container.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use mcp_platform::names::{RoleName, ServiceName};
use mcp_platform::services::{Container, Service, key_file, socket_address};
use mcp_platform::{PATH, trusted};
use users::User;
use users::os::unix::UserExt;

use crate::Result;

/// A server that has been admitted, and is about to start.
pub struct Server<'a> {
    pub service: &'a Service,
    /// What tells it its role, its key's file and its member.
    pub variables: [(&'static str, String); 3],
    account: &'a User,
}

impl<'a> Server<'a> {
    /// Refuses if the key or the program cannot be trusted.
    pub fn new(
        name: &ServiceName,
        service: &'a Service,
        account: &'a User,
        role: &RoleName,
        sender: &str,
    ) -> Result<Self> {
        // Opened to refuse early and on the record. Only the server reads it.
        let key = key_file(&service.key_dir, name, role);
        trusted::check(&key)?;
        File::open(&key)
            .map_err(|error| format!("cannot open the key {}: {error}", key.display()))?;
        let container = service.container.as_ref();
        trusted::check(container.map_or(Path::new(&service.command[0]), |it| &it.engine))?;

        let key_dir = container.map_or(&service.key_dir, |it| &it.key_dir);
        let variables = [
            ("MCP_KEY_FILE", key_file(key_dir, name, role).display().to_string()),
            ("MCP_ROLE", role.to_string()),
            ("MCP_SENDER_NAME", sender.to_owned()),
        ];
        Ok(Self { service, variables, account })
    }

    pub fn command(&self) -> Command {
        let Some(container) = &self.service.container else {
            let mut command = self.bare(Path::new(&self.service.command[0]));
            command.envs(self.variables.clone()).args(&self.service.command[1..]);
            return command;
        };
        let mut exec = self.engine_exec(container, "-i");
        for (variable, value) in &self.variables {
            exec.args(["--env", &format!("{variable}={value}")]);
        }
        exec.arg(container.name.as_str()).args(&self.service.command);
        exec
    }

    /// The engine's `exec` with this process's user and group, up to the container's name.
    pub fn engine_exec(&self, container: &Container, option: &str) -> Command {
        let mut exec = self.bare(&container.engine);
        if let Some(socket) = &container.socket {
            let folder = socket.with_file_name("");
            exec.env("CONTAINER_HOST", socket_address(socket));
            exec.env("HOME", &folder).env("XDG_RUNTIME_DIR", &folder);
        }
        let user = format!("{}:{}", self.account.uid(), users::get_effective_gid());
        exec.args(["exec", option, "--user", &user]);
        exec
    }

    fn bare(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", PATH).env("HOME", self.account.home_dir()).current_dir("/");
        command
    }
}
