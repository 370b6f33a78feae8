//! The server's command line and environment, on the host or in its container.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use mcp_platform::names::{RoleName, ServiceName};
use mcp_platform::services::{ReadOnly, Service, key_file, socket_address};
use mcp_platform::{PATH, trusted};
use users::User;
use users::os::unix::UserExt;

use crate::Result;

/// Refuses if the key or the program cannot be trusted.
pub fn of_the_server(
    name: &ServiceName,
    service: &Service,
    read_only: Option<&ReadOnly>,
    account: &User,
    role: &RoleName,
    sender: &str,
) -> Result<Command> {
    // Opened to refuse early and on the record. Only the server reads it.
    let key = key_file(&service.key_dir, name, role);
    trusted::check(&key)?;
    File::open(&key).map_err(|error| format!("cannot open the key {}: {error}", key.display()))?;
    let container = service.container.as_ref();
    let program = container.map_or(Path::new(&service.command[0]), |it| &it.engine);
    trusted::check(program)?;

    let key_dir = container.map_or(&service.key_dir, |it| &it.key_dir);
    let variables = [
        ("MCP_KEY_FILE", key_file(key_dir, name, role).display().to_string()),
        ("MCP_ROLE", role.to_string()),
        ("MCP_SENDER_NAME", sender.to_owned()),
    ];
    let mut command = Command::new(program);
    command.env_clear().env("PATH", PATH).env("HOME", account.home_dir());
    let Some(container) = container else {
        command.envs(variables).args(&service.command[1..]);
        return Ok(command);
    };
    if let Some(socket) = &container.socket {
        let folder = socket.with_file_name("");
        command.env("CONTAINER_HOST", socket_address(socket));
        command.env("HOME", &folder).env("XDG_RUNTIME_DIR", &folder);
    }
    let (uid, container) = match read_only {
        Some(ReadOnly { account, container }) => (
            users::get_user_by_name(account.as_str())
                .ok_or(format!("there is no account {account}"))?
                .uid(),
            container.as_ref().ok_or("read-only users have no container")?,
        ),
        None => (account.uid(), &container.name),
    };
    let user = format!("{uid}:{}", users::get_effective_gid());
    command.args(["exec", "-i", "--user", &user]);
    for (variable, value) in variables {
        command.args(["--env", &format!("{variable}={value}")]);
    }
    command.arg(container.as_str()).args(&service.command);
    Ok(command)
}
