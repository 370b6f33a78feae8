//! `doctor` for the agents of this machine. It runs their servers and their hooks as they would.

use std::env;
use std::process::{Command, Stdio};
use std::time::Duration;

use agent_memory_api::ServerName;
use agent_memory_api::tools::Healthcheck;
use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::agents::Agent;
use crate::agents::Event;
use crate::agents::settings::servers::words_of;
use crate::commands::client_config::installed::Installed;
use crate::hooks::{TIMED_OUT, faults};
use crate::output::report::{Finding, Report};
use crate::output::terminal::shell_line;
use crate::transport::connection::{Connection, Transport};
use crate::transport::session::Session;

const TIME_LIMIT: Duration = Duration::from_secs(20);
/// A prompt that is only explained leaves no record of what a session was told.
const TRIAL: &str = "--explain=does_the_prompt_hook_work";

pub async fn check(report: &mut Report) {
    for agent in Agent::all().filter(|agent| agent.is_installed()) {
        report.add(agent.facts().title, findings(agent).await);
    }
    if !Agent::all().any(|agent| agent.is_installed()) {
        let fix = "install one, and run `agent-memory client-config --write`";
        report.add(
            "agents",
            Ok(vec![Finding::unset("none was found, so none uses the memory", fix)]),
        );
    }
    let failures = faults::all().into_iter().map(|fault| {
        let cause = format!("`hook {}` failed at {:.0}: {}", fault.event, fault.at, fault.error);
        Finding::warning(cause, "mend that; this clears when the hook next works")
    });
    let failures = Vec::from_iter(failures);
    if !failures.is_empty() {
        report.add("hooks", Ok(failures));
    }
}

async fn findings(agent: Agent) -> Result<Vec<Finding>> {
    let installed = Installed::of(agent)?;
    let (server, hooks) = (&installed.server, &installed.hooks.all);
    let fix = format!("run `{}`", installed.repair());
    let outdated = installed.outdated_parts()?;
    let outdated = (!outdated.is_empty()).then(|| {
        Finding::warning(format!("its settings are not up to date: {}", outdated.join(", ")), &fix)
    });
    if agent.has_the_plugin() {
        let twice = (server.is_some() || !hooks.is_empty())
            .then(|| Finding::warning("it has the plugin too, and so all of it twice", &fix));
        let lacking = try_server(vec!["agent-memory".into(), "connect".into()]).await.err();
        let advice = "put agent-memory on the PATH, and run `agent-memory client-config --write`";
        let lacking = lacking.map(|it| Finding::fault(format!("its plugin fails: {it:#}"), advice));
        return Ok([twice, lacking, outdated].into_iter().flatten().collect());
    }
    if server.is_none() && hooks.is_empty() {
        return Ok(vec![Finding::unset("it does not use the memory", fix)]);
    }
    let mut found = Vec::from_iter(outdated);
    match server.as_ref().map(words_of) {
        None => found.push(Finding::warning("it has the hooks, and not the server", &fix)),
        Some(words) if words.is_empty() => found.extend(server.as_ref().and_then(missing_token)),
        Some(words) => found.extend(
            try_server(words)
                .await
                .err()
                .map(|error| Finding::fault(format!("its server does not start: {error:#}"), &fix)),
        ),
    }
    if hooks.is_empty() {
        found.push(Finding::unset("its hooks are off", &fix));
        return Ok(found);
    }
    if installed.hooks.are_disabled {
        found
            .push(Finding::warning("it runs no hooks", "take disableAllHooks out of its settings"));
    }
    let is_missing = |event: Event| event != Event::Stop && hooks.iter().all(|it| it.0 != event);
    let mut missing = Vec::from_iter(
        agent.facts().registration.events.iter().filter(|it| is_missing(it.1)).map(|it| it.0),
    );
    missing.dedup();
    if !missing.is_empty() {
        found.push(Finding::warning(format!("it lacks the hook for {}", missing.join(", ")), &fix));
    }
    let mut trials = Vec::from_iter(hooks.iter().map(|(_, hook)| trial_of(hook)));
    trials.dedup();
    for error in trials.iter().filter_map(|trial| try_hook(trial).err()) {
        let cause = format!("its hooks fail: {error:#}");
        let finding = if cause.contains(TIMED_OUT) { Finding::warning } else { Finding::fault };
        found.push(finding(cause, &fix));
    }
    Ok(found)
}

async fn try_server(words: Vec<String>) -> Result<()> {
    let connection = Connection::from(Transport::Command { words, env: Default::default() });
    let attempt = async {
        let session = Session::open(&connection, ServerName::Memory).await?;
        let answer = session.call(Healthcheck {}).await;
        session.close().await;
        answer.map(drop)
    };
    tokio::time::timeout(TIME_LIMIT, attempt).await.context("it does not answer")?
}

/// For an entry over HTTP. The agent may start with other variables than this shell has.
fn missing_token(entry: &Value) -> Option<Finding> {
    let header = entry["headers"]["Authorization"].as_str().and_then(|it| it.strip_suffix('}'));
    let named = header.and_then(|header| header.rsplit(['{', ':']).next());
    let variable = entry["bearer_token_env_var"].as_str().or(named)?;
    env::var_os(variable).is_none().then(|| {
        Finding::warning(format!("{variable} is not set here"), "set it where the agent starts")
    })
}

/// A shell line that runs the program of a hook, with its options, on a trial prompt.
fn trial_of(hook: &Value) -> String {
    let words = words_of(hook);
    let line = match &words[..] {
        [line] => line.replace(" 'hook' ", " hook "),
        _ if cfg!(windows) => format!("& {}", shell_line(&words)),
        _ => shell_line(&words),
    };
    format!("{} hook prompt {TRIAL}", line.rsplit_once(" hook ").map_or(&*line, |it| it.0))
}

/// A hook exits with 0 whatever happens, so only its output tells.
fn try_hook(line: &str) -> Result<()> {
    let [shell, option] = if cfg!(windows) { ["powershell", "-Command"] } else { ["sh", "-c"] };
    let output = Command::new(shell).args([option, line]).stdin(Stdio::null()).output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(!output.stdout.is_empty(), "{}", complaint.trim().trim_start_matches("Silent: "));
    Ok(())
}
