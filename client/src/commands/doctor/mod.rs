//! `doctor` from a laptop: the way in works, it leads nowhere else, and the agents use it.

pub mod agents;

use std::process::{Command, ExitCode, Stdio};

#[cfg(unix)]
use crate::transport::keeper::Keeper;
use agent_memory_api::tools::{Health, Healthcheck};
use anyhow::{Context, Result};
use tokio::time::timeout;

use crate::output::report::{Finding, Report};
use crate::output::terminal::Output;
use crate::transport::connection::{Connection, Transport};
use crate::transport::refusal;
use crate::transport::session::Session;

const KEEPER_LIMIT: std::time::Duration = std::time::Duration::from_secs(20);

pub async fn run(connection: &Connection, output: Output) -> Result<ExitCode> {
    let mut report = Report::default();
    match Session::open_for_diagnosis(connection).await {
        Ok(session) => {
            report.add("handshake", Ok(Vec::new()));
            report.add("server", session.call(Healthcheck {}).await.map(|health| server(&health)));
            session.close().await;
            check_the_keeper(connection, &mut report).await;
            if let Transport::Ssh(host) = &connection.transport {
                report.add("`ls /` is refused", restriction(host));
            }
        }
        Err(error) if matches!(connection.transport, Transport::Http(_)) => {
            let fix = "check the URL and the token; run `agent-memory login`, or have an operator make a key with `agent-memory key new`";
            report.add("handshake", Ok(vec![Finding::fault(format!("{error:#}"), fix)]));
        }
        Err(error) => {
            let cause = format!("{error:#}");
            report.add("handshake", Ok(vec![Finding::fault(&cause, fix_for_ssh(&cause))]));
            // The agents' checks would be refused too, and sshd counts each refusal against the address.
            if refusal::is_in(&cause) {
                return report.show(output);
            }
        }
    }
    agents::check(&mut report).await;
    report.show(output)
}

fn fix_for_ssh(cause: &str) -> &'static str {
    let has = |signs: &[&str]| signs.iter().any(|sign| cause.contains(sign));
    if has(&["Host key verification failed"]) {
        "ask an operator for the last line of `agent-memory client-config --member NAME`, and run it. \
         It has the server's host key"
    } else if has(&["Connection closed by", "Connection reset by"]) {
        "wait a minute, and try again. After several refused logins, sshd turns an address away"
    } else if has(&[
        "Could not resolve hostname",
        "Connection refused",
        "timed out",
        "No route to host",
    ]) {
        "check the server's name and port in ~/.ssh/config, and your network"
    } else {
        "have an operator run `agent-memory member add` with this alias's key. Then run `ssh -O exit \
         ALIAS`, since ssh may have opened a connection with another of your keys"
    }
}

/// Makes a call as a hook does, through the connection that is kept open for them.
pub async fn check_the_keeper(connection: &Connection, report: &mut Report) {
    #[cfg(unix)]
    if !matches!(connection.transport, Transport::Http(_)) {
        let call = async {
            Keeper::of(connection)?;
            Session::open_for_hook(connection).await?.call(Healthcheck {}).await
        };
        let outcome = timeout(KEEPER_LIMIT, call).await.context("it does not answer").flatten();
        let fix = "mend that, or each hook will be slow or fail";
        let fault = outcome.err().map(|error| Finding::warning(format!("{error:#}"), fix));
        report.add("the hooks' connection", Ok(Vec::from_iter(fault)));
    }
}

fn server(health: &Health) -> Vec<Finding> {
    let errors = health.providers.iter().map(|provider| &provider.error);
    errors
        .chain([&health.database.error])
        .flatten()
        .map(|error| {
            Finding::fault(error, "ask an operator to run `agent-memory doctor` on the server")
        })
        .collect()
}

fn restriction(host: &str) -> Result<Vec<Finding>> {
    let output = Command::new("ssh").args(["-T", host, "ls /"]).stdin(Stdio::null()).output()?;
    let is_refused = output.stdout.is_empty()
        && String::from_utf8_lossy(&output.stderr).contains("FATAL mcp-dispatcher");
    let fix =
        "give this alias a key and a ControlPath of its own, with `agent-memory client-config`";
    Ok(Vec::from_iter(
        (!is_refused)
            .then(|| Finding::fault("this connection can run other commands than MCP", fix)),
    ))
}
