//! This server's name, ssh port and host key, which a laptop needs to reach it.

use std::path::PathBuf;
use std::process::Command;

use agent_memory_client::commands::client_config::Server;
use anyhow::{Context, Result};

use crate::unix;

/// The types of host key, in the order that ssh prefers them.
const KEY_TYPES: [&str; 3] = ["ed25519", "ecdsa", "rsa"];

pub fn this_server() -> Result<Server> {
    // Only root can ask sshd; for others the usual port and keys have to do.
    let settings = unix::run(Command::new("/usr/sbin/sshd").arg("-T")).unwrap_or_default();
    let values = |key| super::roster::sshd::values_of(key, &settings).into_iter();
    let usual = KEY_TYPES.map(|kind| PathBuf::from(format!("/etc/ssh/ssh_host_{kind}_key.pub")));
    let files = values("hostkey").map(|path| PathBuf::from(format!("{path}.pub"))).chain(usual);
    let keys: Vec<_> = files.filter_map(|file| std::fs::read_to_string(file).ok()).collect();
    let key = KEY_TYPES.iter().find_map(|kind| {
        keys.iter().find(|key| key.split(' ').next().is_some_and(|name| name.contains(kind)))
    });

    let full_name =
        unix::run(Command::new("hostname").arg("--fqdn")).ok().filter(|name| name.contains('.'));
    Ok(Server {
        host: full_name
            .unwrap_or(nix::unistd::gethostname()?.to_string_lossy().into())
            .trim()
            .into(),
        port: values("port").find_map(|port| port.parse().ok()).unwrap_or(22),
        host_key: key
            .context("sshd has no host key; install openssh-server")?
            .split_whitespace()
            .take(2)
            .collect::<Vec<_>>()
            .join(" "),
    })
}
