//! The forced SSH command: admits `mcp <name>` for a service on the allow-list, and nothing else.

use std::convert::Infallible;
use std::env;
use std::error::Error;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use mcp_platform::journal::{self, Decision};
use mcp_platform::names::ServiceName;
use mcp_platform::services::AllowList;
use mcp_platform::{PATH, trusted};

fn main() -> ExitCode {
    let mut decision = Decision::new("mcp-dispatcher");
    let Err(reason) = dispatch(&mut decision);
    decision.reject(&reason)
}

fn dispatch(decision: &mut Decision) -> Result<Infallible, Box<dyn Error>> {
    let request = env::var_os("SSH_ORIGINAL_COMMAND").unwrap_or_default();
    let request = request.to_string_lossy();
    let peer = journal::peer_address();
    decision.note("user", users::get_current_username().unwrap_or_default().display());
    decision.note("uid", users::get_current_uid());
    if let Some(peer) = peer {
        decision.note("from", peer);
    }
    decision.note("command", &request);

    let name = requested_service(&request)?;
    AllowList::load()?.service(&name)?;
    let wrapper = env::current_exe()?.with_file_name(format!("mcp-{name}"));
    trusted::check(&wrapper)?;

    decision.accept();
    let error = Command::new(&wrapper)
        .env_clear()
        .env("PATH", PATH)
        .envs(peer.map(|peer| ("SSH_CONNECTION", peer.to_string())))
        .current_dir("/")
        .exec();
    Err(format!("cannot start {}: {error}", wrapper.display()).into())
}

fn requested_service(request: &str) -> Result<ServiceName, &'static str> {
    if request.is_empty() {
        return Err("this key opens no shell; run `ssh -T HOST \"mcp <service>\"`");
    }
    let name = request.strip_prefix("mcp ").and_then(|name| name.parse().ok());
    name.ok_or("command refused; this key allows exactly `mcp <service>`")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn only_the_exact_form_is_read_as_a_request(
            request in r"\s?(mcp|MCP|ls)?\s{0,2}[a-c-]{0,4}[ ;&|$`/.\n\x00é]?[a-c]{0,2}"
        ) {
            if let Ok(name) = requested_service(&request) {
                prop_assert_eq!(format!("mcp {name}"), request);
                prop_assert!(name.as_str().chars().all(|c| c.is_ascii_lowercase() || c == '-'));
            }
        }

        #[test]
        fn only_a_listed_service_is_found(request in r"mcp [ab][ab./ -]{0,2}") {
            let entry = "account = 'mcp'\nkey_dir = '/k'\ncommand = ['/c']\n\
                         roles = [{ name = 'r', group = 'g' }]";
            let list = AllowList::parse(&format!("[services.ab]\n{entry}")).unwrap();
            let is_admitted = requested_service(&request).is_ok_and(|name| list.service(&name).is_ok());
            prop_assert_eq!(is_admitted, request == "mcp ab");
        }
    }

    #[test]
    fn the_documented_request_names_its_service() {
        assert_eq!(requested_service("mcp agent-memory").unwrap().as_str(), "agent-memory");
    }
}
