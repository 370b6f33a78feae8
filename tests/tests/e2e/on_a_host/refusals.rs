//! What the dispatcher, the wrapper and the key check turn away.

use agent_memory_tests::{Database, Mcp, Run, Team};
use serde_json::json;

const CONNECT: &str = "ssh -T dev1@localhost 'mcp agent-memory'";

#[test]
fn the_dispatcher_admits_only_the_exact_request() {
    let team = Team::start(Database::Plain);
    let ask =
        |request: &str| team.command("root", "ssh -nT dev1@localhost \"$(cat)\"").run_with(request);
    for request in [
        "ls /",
        "mcp",
        "mcp agent-memory stdio",
        "mcp  agent-memory",
        "mcp agent-memory; touch /tmp/ran",
        "mcp agent-memory && touch /tmp/ran",
        "mcp $(touch /tmp/ran)",
        "mcp ../../bin/sh",
        "mcp wrapper",
        &format!("mcp agent-memory\nACCEPT user=root {}", "x".repeat(5000)),
    ] {
        ask(request).is_refused("exactly `mcp <service>`");
    }
    ask("mcp other").is_refused("other is not a service");
    team.run("ssh -T dev1@localhost").is_refused("opens no shell");
    team.run("sftp dev1@localhost").fails("Connection closed");
    team.run("ssh -W localhost:5432 dev1@localhost").fails("forwarding failed");
    team.run("test ! -e /tmp/ran").ok();

    let journal = team.journal();
    assert_eq!(
        journal.lines().filter(|line| line.contains("]: REJECT user=dev1")).count(),
        13,
        "{journal}"
    );
    assert!(journal.lines().any(|line| line.contains("REJECT") && line.contains("sftp")));
    let forged: Vec<_> = journal.lines().filter(|line| line.contains("user=root")).collect();
    assert!(
        matches!(forged[..], [line] if line.contains("]: REJECT") && line.contains(r"\nACCEPT") && line.len() < 600)
    );
}

#[test]
fn forged_variables_change_neither_role_nor_author() {
    let team = Team::start(Database::Plain);
    team.run("echo 'AcceptEnv *' > /etc/ssh/sshd_config.d/0.conf; systemctl restart ssh").ok();
    let forged = format!(
        "MCP_ROLE=administrator MCP_SENDER_NAME=admin1@host-local SUDO_USER=admin1 SUDO_UID={} \
         MCP_KEY_FILE=/etc/mcp/secrets/agent-memory-administrator.key USER=admin1",
        team.run("id -u admin1").ok()
    );
    for (user, line) in [
        ("root", format!("ssh -T -o 'SetEnv {forged}' dev2@localhost 'mcp agent-memory'")),
        ("dev2", format!("{forged} mcp-agent-memory")),
        (
            "dev2",
            format!(
                "{forged} sudo -n -u mcp -g developers /usr/local/bin/mcp-wrapper serve \
                 agent-memory developer"
            ),
        ),
    ] {
        let caller = &Mcp::open(team.command(user, &line)).call("healthcheck", json!({}))["caller"];
        assert_eq!([&caller["user"], &caller["tenant"]], ["dev2", "developer"]);
    }
    team.run_as("dev2", &format!("{forged} mcp-wrapper serve agent-memory administrator"))
        .is_refused("runs only as mcp");
    team.run_as("dev2", &format!("{forged} agent-memory stdio")).is_refused("Permission denied");
    // A member can read their own role's key, and that alone opens nothing.
    let own = forged.replace("administrator", "developer");
    team.run_as("dev2", &format!("{own} agent-memory stdio")).is_refused("developer.password");
    team.run_as("dev2", "agent-memory stdio").is_refused("MCP_KEY_FILE is not set");
}

#[test]
fn the_role_is_the_first_exact_group_that_the_user_is_in() {
    let team = Team::start(Database::Plain);
    team.run(
        "groupadd super-administrators; useradd outsider; useradd -G super-administrators \
         lookalike",
    )
    .ok();
    team.run("useradd -g developers primary; useradd -G developers,administrators both").ok();
    for user in ["outsider", "lookalike", "root"] {
        team.run_as(user, "mcp-agent-memory")
            .is_refused(&format!("{user} is in none of the groups administrators, developers"));
    }
    for (user, tenant) in [("primary", "developer"), ("both", "administrator")] {
        assert_eq!(
            Mcp::open(team.command(user, "mcp-agent-memory")).call("healthcheck", json!({}))["caller"]
                ["tenant"],
            tenant
        );
    }
    team.run_as("dev2", "mcp-agent-memory --local").is_refused("takes no arguments");
    assert!(
        team.journal()
            .lines()
            .any(|line| line.contains("REJECT") && line.contains("user=lookalike"))
    );
}

#[test]
fn the_sudo_step_cannot_be_called_for_another_role() {
    let team = Team::start(Database::Plain);
    team.run("useradd -G developers,administrators both").ok();
    let step = |user, group, role| {
        team.run_as(
            user,
            &format!(
                "sudo -n -u mcp -g {group} /usr/local/bin/mcp-wrapper serve agent-memory {role}"
            ),
        )
    };
    step("dev2", "administrators", "administrator").fails("sudo:");
    step("dev2", "developers", "administrator").fails("sudo:");
    step("both", "developers", "developer").is_refused("has the role administrator, not developer");
    team.run_as("dev2", "sudo -n -u mcp -g developers cat /etc/mcp/secrets/db/developer.password")
        .fails("sudo:");

    // The wrapper does not rest on the rules being right.
    team.run(
        "echo 'dev2 ALL=(mcp:ALL) NOPASSWD: /usr/local/bin/mcp-wrapper' > /etc/sudoers.d/wide",
    )
    .ok();
    step("dev2", "administrators", "administrator")
        .is_refused("has the role developer, not administrator");
    step("dev2", "administrators", "developer")
        .is_refused("must not hold the group administrators");
}

#[test]
fn a_removed_member_is_refused_on_a_warm_connection() {
    let team = Team::start(Database::Plain);
    team.run("ssh -fN -M -S /run/master dev1@localhost > /dev/null 2>&1").ok();
    let warm = "ssh -T -S /run/master -o ProxyCommand=false dev1@localhost 'mcp agent-memory'";
    Mcp::open(team.command("root", warm)).add("written over the master connection");
    team.run("gpasswd --delete dev1 developers").ok();
    team.run(warm).is_refused("dev1 is in none of the groups");
}

#[test]
fn files_that_others_could_have_written_or_that_do_not_match_are_refused() {
    let team = Team::start(Database::Plain);
    team.run("cp -a /etc/mcp /root/sound").ok();
    let key = "secrets/agent-memory-developer.key";
    for (damage, cause) in [
        ("chmod g+w services.toml", "services.toml\" is writable"),
        ("chmod o+w .", "/etc/mcp\" is writable"),
        ("chown dev2 services.toml", "not owned by root"),
        ("echo '[' >> services.toml", "services.toml, line"),
        (
            &format!("cat secrets/agent-memory-administrator.key > {key}"),
            "is for the role administrator",
        ),
        (&format!("head -c 32 /dev/urandom | base64 > {key}"), "unknown or revoked"),
        (&format!("chmod 600 {key}"), "Permission denied"),
        (&format!("rm {key}"), "No such file"),
        ("chmod 600 secrets/keys.json", "keys.json: Permission denied"),
        ("rm secrets/keys.json", "keys.json: No such file"),
    ] {
        team.run(&format!("cd /etc/mcp; {damage}")).ok();
        team.run(CONNECT).is_refused(cause);
        team.run("cp -a /root/sound/. /etc/mcp").ok();
        team.run(CONNECT).ok();
    }
}

#[test]
fn any_stdio_server_can_stand_behind_the_dispatcher() {
    let team = Team::start(Database::Plain);
    let entry = "\n# Not ours.\n[services.show]\naccount = 'mcp'\nkey_dir = \
                 '/etc/mcp/secrets'\ncommand = ['/usr/bin/env']\nroles = [{ name = 'reader', \
                 group = 'developers' }]\n";
    team.command("root", "cat >> /etc/mcp/services.toml").run_with(entry).ok();
    team.run(
        "install -m 640 -g developers /dev/null /etc/mcp/secrets/show-reader.key; ln -s \
         mcp-wrapper /usr/local/bin/mcp-show",
    )
    .ok();
    team.run("agent-memory tenant add guest=guests; grep 'Not ours' /etc/mcp/services.toml").ok();
    let environment = team.run("ssh -T dev1@127.0.0.1 'mcp show' | sort").ok();
    let expected = "HOME=/nonexistent\nMCP_KEY_FILE=/etc/mcp/secrets/show-reader.key\n\
                    MCP_ROLE=reader\nMCP_SENDER_NAME=dev1@127.0.0.1-via-ssh\nPATH=/usr/sbin:/usr/\
                    bin:/sbin:/bin";
    assert_eq!(environment, expected);
    team.run("agent-memory uninstall; ssh -T dev1@localhost 'mcp show'").says("MCP_ROLE=reader");
}
