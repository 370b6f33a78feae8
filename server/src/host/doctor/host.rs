//! The checks of a team server's host: all between sshd and the server process.

use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use agent_memory_api::ServerName;
use agent_memory_client::output::report::{Finding, Report};
use anyhow::Result;
use mcp_platform::{services, trusted};

use crate::doors::keys::KeyRing;
use crate::host::installer::Installer;
use crate::host::paths::{LINKS, PROGRAMS, SUDO_RULES};
use crate::host::roster::{Member, key_lines, sshd};
use crate::host::setup::{access, files, http, images, units};
use crate::host::stack::Stack;
use crate::host::team::Team;
use crate::service::site::{Layout, READER_ACCOUNT, STDIO_ACCOUNT};
use crate::unix;

const SETUP: &str = "run `agent-memory setup`";
const SHELL_TIMEOUT: Duration = Duration::from_secs(5);

pub async fn check(team: &Team, report: &mut Report) {
    let members = Member::all(team).unwrap_or_default();
    report.add("ownership and modes", drift(team));
    report.add("sudo rules", Ok(sudo_rules(team, &members)));
    report.add("ssh logins", Ok(ssh_logins(&members)));
    report.add("Docker access", Ok(docker_access(&members)));
    report.add("shell start-up files", noisy_shells(&members).await);
    report.add("journal socket", Ok(journal()));
    report.add("services and timers", pending(|installer| units::provide(installer, team)));
    if let Some(stack) = &team.stack {
        report.add("containers", containers(stack, team));
        report.add("container images", Ok(old_images()));
    }
    if team.http().is_ok_and(|http| http.enabled) {
        let fault = http::check_answers(team).await.err();
        report.add(
            "HTTP door",
            Ok(Vec::from_iter(fault.map(|it| Finding::fault(it.to_string(), SETUP)))),
        );
    }
}

/// Reports each change that a step of `setup` would make as a fault.
fn pending(step: impl FnOnce(&mut Installer) -> Result<()>) -> Result<Vec<Finding>> {
    let mut installer = Installer::new(true, None);
    step(&mut installer)?;
    Ok(installer
        .changes
        .iter()
        .map(|change| Finding::fault(format!("setup would {change}"), SETUP))
        .collect())
}

fn drift(team: &Team) -> Result<Vec<Finding>> {
    let mut findings = pending(|installer| {
        files::provide(installer, team).and_then(|()| access::provide(installer, team))
    })?;
    let programs = PROGRAMS.iter().chain(&LINKS).map(|name| team.programs.join(name));
    for untrusted in
        programs.chain([services::FILE.into()]).filter_map(|path| trusted::check(&path).err())
    {
        findings.push(Finding::fault(untrusted.to_string(), format!("do that, or {SETUP}")));
    }
    Ok(findings)
}

/// Asks sudo itself, so that a rule which another file overrides is noticed too.
fn sudo_rules(team: &Team, members: &[Member]) -> Vec<Finding> {
    let fix = format!(
        "{SETUP}, and see that /etc/sudoers includes {SUDO_RULES} and nothing overrides it"
    );
    let ring = KeyRing::load(&Layout::team().key_ring()).unwrap_or_default();
    let is_refused = |member: &&Member| {
        let is_read_only = ring.read_only.contains(&member.user.name);
        let account =
            if is_read_only && team.stack.is_none() { READER_ACCOUNT } else { STDIO_ACCOUNT };
        ServerName::ALL.iter().any(|server| {
            let (role, mut sudo) = (&member.roles[0], Command::new("/usr/bin/sudo"));
            let (user, group) = (&member.user.name, role.group.as_str());
            sudo.args(["-l", "-U", user, "-u", account, "-g", group]);
            sudo.arg(team.programs.join("mcp-wrapper"));
            unix::run(sudo.args(["serve", server.as_str(), role.name.as_str()])).is_err()
        })
    };
    let refused = members
        .iter()
        .filter(is_refused)
        .map(|member| format!("sudo does not let {} start the server", member.user.name));
    let missing = (!Path::new(SUDO_RULES).exists()).then(|| format!("{SUDO_RULES} is missing"));
    missing.into_iter().chain(refused).map(|cause| Finding::fault(cause, &fix)).collect()
}

fn ssh_logins(members: &[Member]) -> Vec<Finding> {
    let with_keys = members.iter().filter(|member| key_lines::count(member) > 0);
    let obstacles = with_keys.filter_map(|member| sshd::obstacle(&member.user));
    obstacles
        .map(|cause| Finding::fault(cause, "change that, or run `agent-memory member remove`"))
        .collect()
}

fn docker_access(members: &[Member]) -> Vec<Finding> {
    let names = members
        .iter()
        .map(|member| &member.user.name)
        .filter(|name| *name != "root" && unix::is_in_group(name, "docker"));
    let finding = |name| {
        Finding::fault(
            format!("{name} is in the docker group, and so can read every tenant's notes"),
            format!("run `gpasswd --delete {name} docker`"),
        )
    };
    let mut findings: Vec<_> = names.map(finding).collect();
    if Path::new("/run/docker.sock").metadata().is_ok_and(|socket| socket.mode() & 0o002 != 0) {
        findings
            .push(Finding::fault("everyone can use Docker", "run `chmod o-rw /run/docker.sock`"));
    }
    findings
}

/// Finds login shells that print or hang. sshd runs the dispatcher through the shell, so its output
/// would land in the JSON-RPC stream.
async fn noisy_shells(members: &[Member]) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for Member { user, .. } in members
        .iter()
        .filter(|member| !member.is_mcp_only() && sshd::obstacle(&member.user).is_none())
    {
        // A session of its own keeps the member's files away from the operator's terminal.
        let mut shell = tokio::process::Command::new("setsid");
        shell
            .arg("--wait")
            .arg(&user.shell)
            .args(["-c", "true"])
            .uid(user.uid.as_raw())
            .gid(user.gid.as_raw());
        shell
            .env_clear()
            .env("PATH", mcp_platform::PATH)
            .env("HOME", &user.dir)
            .env("USER", &user.name);
        // This is how bash knows that it runs under sshd.
        shell
            .env("SSH_CLIENT", "127.0.0.1 0 22")
            .current_dir("/")
            .stdin(Stdio::null())
            .kill_on_drop(true);
        let cause = match tokio::time::timeout(SHELL_TIMEOUT, shell.output()).await {
            Err(_) => "hangs".into(),
            Ok(output) => {
                match String::from_utf8_lossy(&output?.stdout).chars().take(60).collect::<String>()
                {
                    printed if printed.is_empty() => continue,
                    printed => format!("prints {printed:?}"),
                }
            }
        };
        let fix = format!(
            "have the start-up files in {} do that in interactive shells only",
            user.dir.display()
        );
        findings.push(Finding::fault(format!("the shell of {} {cause}", user.name), fix));
    }
    Ok(findings)
}

fn journal() -> Vec<Finding> {
    let error = UnixDatagram::unbound().and_then(|socket| socket.connect("/dev/log")).err();
    let fix = "run `systemctl restart systemd-journald-dev-log.socket`, or start a syslog daemon";
    error
        .map(|error| {
            Finding::fault(
                format!("nothing listens at /dev/log, so decisions go unrecorded ({error})"),
                fix,
            )
        })
        .into_iter()
        .collect()
}

fn containers(stack: &Stack, team: &Team) -> Result<Vec<Finding>> {
    let states = team.containers()?.into_iter().map(|name| (name, stack.state(name)));
    let faulty =
        states.filter(|(_, state)| !state.starts_with("running") || state.ends_with("unhealthy"));
    let finding = |(name, state)| {
        Finding::fault(
            format!("the container {name} is {state}"),
            format!("run `agent-memory stack up`, and see `{} logs {name}`", stack.name()),
        )
    };
    Ok(faulty.map(finding).collect())
}

fn old_images() -> Vec<Finding> {
    if !images::are_due() {
        return Vec::new();
    }
    let cause = format!(
        "the images were not built in the last {} days, and may lack security fixes",
        images::MAX_AGE_DAYS
    );
    vec![Finding::warning(cause, SETUP)]
}
