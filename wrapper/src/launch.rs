//! The server's command line and environment, on the host or in its container.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use mcp_platform::names::{RoleName, ServiceName};
use mcp_platform::services::{Service, key_file, socket_address};
use mcp_platform::{PATH, trusted};
use users::User;
use users::os::unix::UserExt;

use crate::Result;

pub fn command(
    name: &ServiceName,
    service: &Service,
    account: &User,
    role: &RoleName,
    sender: &str,
) -> Result<Command> {
    // Opened to refuse early and on the record. Only the server reads it.
    let key = key_file(&service.key_dir, name, role);
    trusted::check(&key)?;
    File::open(&key).map_err(|error| format!("cannot open the key {}: {error}", key.display()))?;

    let variables = |key_dir: &Path| {
        [
            ("MCP_KEY_FILE", key_file(key_dir, name, role).display().to_string()),
            ("MCP_ROLE", role.to_string()),
            ("MCP_SENDER_NAME", sender.to_owned()),
        ]
    };
    let program = service.container.as_ref().map_or(Path::new(&service.command[0]), |c| &c.engine);
    trusted::check(program)?;
    let mut command = Command::new(program);
    command.env_clear().env("PATH", PATH).env("HOME", account.home_dir());
    match &service.container {
        None => command.envs(variables(&service.key_dir)).args(&service.command[1..]),
        Some(container) => {
            let user = format!("{}:{}", account.uid(), users::get_effective_gid());
            if let Some(socket) = &container.socket {
                let folder = socket.with_file_name("");
                command.env("CONTAINER_HOST", socket_address(socket));
                command.env("HOME", &folder).env("XDG_RUNTIME_DIR", &folder);
            }
            command.args(["exec", "-i", "--user", &user]);
            for (variable, value) in variables(&container.key_dir) {
                command.args(["--env", &format!("{variable}={value}")]);
            }
            command.arg(container.name.as_str()).args(&service.command)
        }
    };
    Ok(command)
}
