//! For each of `doctor`'s checks, the thing is broken and has to be named.

use agent_memory_tests::{Database, Team};

use crate::service::doctor::fix_for;

const SETUP: &str = "agent-memory setup";

/// Runs `damage`, sees `doctor` name it, runs `repair`, and sees `doctor` pass.
#[track_caller]
pub fn check(team: &Team, damage: &str, name: &str, cause: &str, repair: &str) {
    team.run(damage).ok();
    fix_for(team.run("agent-memory doctor --json"), name, cause);
    team.run(repair).ok();
    agent_memory_tests::eventually("doctor passes", || {
        team.run("agent-memory doctor").code == Some(0)
    });
}

#[test]
fn it_names_each_fault_of_the_host() {
    let team = Team::start(Database::Plain);
    team.run("agent-memory doctor").says("there is no backup yet");
    for (damage, name, cause, repair) in [
        (
            "chmod 644 /etc/mcp/secrets/db/developer.password",
            "ownership and modes",
            "developer.password from root:developers 0644",
            SETUP,
        ),
        ("chown dev2 /etc/mcp/services.toml", "ownership and modes", "services.toml", SETUP),
        (
            "chmod o+w /usr/local/bin/mcp-wrapper",
            "ownership and modes",
            "mcp-wrapper\" is writable",
            SETUP,
        ),
        (
            "gpasswd -a mcp developers",
            "ownership and modes",
            "remove mcp from the group developers",
            SETUP,
        ),
        ("rm /etc/sudoers.d/mcp", "sudo rules", "is missing", SETUP),
        (
            "echo 'dev2 ALL=(ALL:ALL) !ALL' > /etc/sudoers.d/z",
            "sudo rules",
            "does not let dev2",
            "rm /etc/sudoers.d/z",
        ),
        (
            "gpasswd -a dev2 docker",
            "Docker access",
            "dev2 is in the docker group",
            "gpasswd -d dev2 docker",
        ),
        (
            "sed -i '1i echo Welcome' ~dev2/.bashrc",
            "shell start-up files",
            "dev2 prints \"Welcome",
            "sed -i 1d ~dev2/.bashrc",
        ),
        (
            "echo 'AllowUsers root dev2 admin*' > /etc/ssh/sshd_config.d/0.conf",
            "ssh logins",
            "AllowUsers setting keeps dev1 out",
            "rm /etc/ssh/sshd_config.d/0.conf",
        ),
        (
            "systemctl disable agent-memory-backup.timer",
            "services and timers",
            "agent-memory-backup.timer",
            SETUP,
        ),
        ("mv /dev/log /dev/gone", "journal socket", "/dev/log", "mv /dev/gone /dev/log"),
        (
            "agent-memory key revoke --role developer",
            "keys",
            "revoked",
            "agent-memory key rotate --role developer",
        ),
    ] {
        check(&team, damage, name, cause, repair);
    }
}

#[test]
fn it_names_each_fault_of_the_store() {
    let team = Team::start(Database::Timescale);
    team.ssh("dev1").add("a note");
    let psql = |sql| format!("cd /; runuser -u postgres -- psql memory -c \"{sql}\"");
    let (model, hba) = (
        "/var/lib/agent-memory/models/granite-embedding-30m-english/tokenizer.json",
        "/etc/postgresql/17/main/pg_hba.conf",
    );
    for (damage, name, cause, repair) in [
        (
            "systemctl stop postgresql@17-main",
            "database",
            "cannot connect",
            "systemctl start postgresql@17-main",
        ),
        (
            &psql("ALTER ROLE mcp_memory_developer PASSWORD 'x'"),
            "database",
            "developer cannot log in",
            SETUP,
        ),
        (
            &format!("sed -i '1i local all all trust' {hba}; pg_ctlcluster 17 main reload"),
            "database",
            "without a password",
            &format!("{SETUP} --database-url {}", Team::URL),
        ),
        ("systemctl stop agent-memory-models", "model", "not running", SETUP),
        (
            &format!("echo >> {model}; systemctl restart agent-memory-models; sleep 1"),
            "model",
            "is damaged",
            SETUP,
        ),
        (
            &format!(
                "systemctl stop agent-memory-worker; {}",
                psql("INSERT INTO memory.backlog SELECT tenant, id, 1 FROM memory.notes")
            ),
            "backlog",
            "1 note(s) or section(s) wait",
            SETUP,
        ),
        (
            "date -u -d '5 days ago' +%FT%TZ > /var/lib/agent-memory/backups/last-backup",
            "last backup",
            "5 days old",
            "agent-memory backup",
        ),
    ] {
        check(&team, damage, name, cause, repair);
    }
}

#[test]
fn from_a_laptop_it_checks_the_handshake_and_that_nothing_else_runs() {
    let team = Team::start(Database::Plain);
    team.run("agent-memory --ssh dev1@localhost doctor").says("ok       `ls /` is refused");
    team.run("agent-memory --ssh nobody@localhost doctor").fails("FAULT    handshake");
    // An unrestricted key, on a host where the request happens to be a command too.
    team.run(r#"printf '#!/bin/sh\n[ "$1" = agent-memory ] && exec mcp-agent-memory\n' | install /dev/stdin /usr/bin/mcp
        cat /keys/dev2.pub > ~dev2/.ssh/authorized_keys"#).ok();
    team.run("agent-memory --ssh dev2@localhost doctor").fails("can run other commands");
}
