//! The one privileged step, and the rules that allow exactly that step.

use std::env;
use std::fmt::Write as _;
use std::path::Path;
use std::process::Command;

use mcp_platform::names::{ServiceName, SystemName};
use mcp_platform::services::{AllowList, FILE, Role};
use mcp_platform::{PATH, journal};

use crate::Result;

const SUDO: &str = "/usr/bin/sudo";

pub fn step(name: &ServiceName, account: &SystemName, role: &Role) -> Result<Command> {
    let mut sudo = Command::new(SUDO);
    sudo.env_clear()
        .env("PATH", PATH)
        .envs(journal::peer_address().map(|peer| ("SSH_CONNECTION", peer.to_string())))
        .args(["-n", "-u", account.as_str(), "-g", role.group.as_str()])
        .arg(env::current_exe()?)
        .args(["serve", name.as_str(), role.name.as_str()]);
    Ok(sudo)
}

pub fn rules(allowed: &AllowList, wrapper: &Path) -> Result<String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/-_.".contains(c);
    let wrapper = wrapper.to_str().filter(|path| path.chars().all(is_plain));
    let wrapper = wrapper.ok_or("install mcp-wrapper at a path without special characters")?;

    let mut rules = format!("# Generated from {FILE} by `mcp-wrapper sudoers`.\n");
    // A terminal between client and server would mangle the JSON-RPC stream, and a log of it would
    // hold private notes and secrets that are not masked yet. The tags hold against a later
    // `Defaults!ALL`. sudo-rs has neither `requiretty` nor such logs, and refuses a file that names them.
    let is_sudo_rs = Command::new(SUDO).arg("--version").output().is_ok_and(|version| {
        [version.stdout, version.stderr].iter().any(|text| text.starts_with(b"sudo-rs"))
    });
    let (settings, tags) = match is_sudo_rs {
        true => ("", ""),
        false => (", !requiretty, !log_input, !log_output", "NOLOG_INPUT:NOLOG_OUTPUT:"),
    };
    writeln!(rules, "Defaults!{wrapper} env_reset, !use_pty{settings}")?;
    writeln!(rules, "Defaults!{wrapper} env_keep += \"SSH_CONNECTION\"")?;
    for (service_name, service) in &allowed.services {
        let mut accounts = vec![&service.account, service.sudo_account(service.read_only.as_ref())];
        accounts.dedup();
        for Role { name, group } in &service.roles {
            let step = format!("{wrapper} serve {service_name} {name}");
            for account in &accounts {
                writeln!(
                    rules,
                    "%{group} ALL=({account}:{group}) {tags}NOPASSWD:NOSETENV: {step}"
                )?;
            }
        }
    }
    Ok(rules)
}
