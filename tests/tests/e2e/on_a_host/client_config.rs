//! `client-config`, on a laptop and on the server.

use agent_memory_tests::{Database, Mcp, Run, Team, each};
use serde_json::Value;

/// A user whose ssh knows nothing of the server.
fn with_laptop() -> Team {
    let team = Team::start(Database::Plain);
    team.add_user("laptop");
    team.run("rm /etc/ssh/ssh_config.d/keys.conf").ok();
    team
}

fn steps(team: &Team) -> Vec<String> {
    each(
        &team
            .run(
                "agent-memory client-config --json --member dev3 --host \
             localhost",
            )
            .json()["steps"],
        "text",
    )
}

#[test]
fn what_the_server_prints_is_all_that_a_laptop_with_only_ssh_needs() {
    let team = with_laptop();
    let steps = steps(&team);
    team.run_as("laptop", &format!("mkdir -m 700 ~/.ssh; {} -N ''", steps[0])).ok();
    team.command("laptop", "cat > ~/.ssh/config").run_with(&steps[1]).ok();
    team.command("laptop", "cat > ~/.ssh/known_hosts").run_with(&steps[2]).ok();
    team.run(
        "agent-memory member add dev3 --role developer --key ~laptop/.ssh/agent-memory_ed25519.pub",
    )
    .ok();

    let command = steps[3].split_once(" -- ").unwrap().1;
    Mcp::open(team.command("laptop", command)).add("from a bare laptop");
    team.run_as("laptop", "ssh -O check agent-memory").says("Master running");
    assert!(
        steps[4].contains("SSH_AUTH_SOCK")
            && steps[5].contains("\"mcpServers\"")
            && steps[7].contains("\"servers\"")
    );
}

#[test]
fn a_second_run_keeps_the_alias_and_the_key_of_the_first() {
    let team = with_laptop();
    let first = "ssh-keygen -q -t ed25519 -N '' -f ~/own; agent-memory client-config --write \
                 --ssh dev3@localhost --alias work --identity ~/own";
    team.run_as("laptop", first).ok();
    let again =
        team.run_as("laptop", "agent-memory client-config --write --ssh work --json").json();
    assert_eq!(again["written"].to_string(), "[]");
}

#[test]
fn merging_keeps_all_that_the_user_had_and_saves_the_default() {
    let team = with_laptop();
    let files = [
        (".ssh/config", "ForwardAgent no\nHost *\n    ControlPath ~/.ssh/shared\n    User me\n"),
        (
            ".claude.json",
            "{\"numStartups\": 12345678901234567890, \"mcpServers\": {\"other\": {\"command\": \
             \"x\"}}}",
        ),
        (".codex/config.toml", "\u{feff}# mine\r\nmodel = \"m\"\r\n"),
        (".config/Code/User/mcp.json", "{\n  // mine\n  \"servers\": {},\n}\n"),
    ];
    for (path, text) in files {
        team.command("laptop", &format!("cat | install -D -m 640 /dev/stdin ~/{path}"))
            .run_with(text)
            .ok();
    }
    team.run_as("laptop", "mv ~/.ssh/config ~/dotfile; ln -s ~/dotfile ~/.ssh/config").ok();
    let merge = format!("{} --json", steps(&team).pop().unwrap());
    let request = each(&team.run_as("laptop", &merge).json()["steps"], "text").remove(0);
    team.run(&format!("{} --role developer", request.trim_start_matches("sudo "))).ok();
    team.run_as("laptop", "agent-memory doctor; agent-memory add from the laptop").says("Saved");
    assert_eq!(team.run_as("laptop", &merge).json()["written"].to_string(), "[]");

    let read = |path| team.run(&format!("cat ~laptop/{path}")).stdout;
    assert!(
        read("dotfile").ends_with(files[0].1)
            && read(".config/Code/User/mcp.json").contains("// mine")
    );
    assert!(
        read(".codex/config.toml").starts_with(files[2].1)
            && read(".codex/config.toml").contains("[mcp_servers.agent-memory]\r\n")
    );
    let claude: Value = serde_json::from_str(&read(".claude.json")).unwrap();
    assert_eq!(
        [
            &claude["mcpServers"]["other"]["command"],
            &claude["mcpServers"]["agent-memory"]["command"]
        ],
        ["x", "ssh"]
    );
    team.run_as(
        "laptop",
        "ssh -G elsewhere | grep -x 'user me'; test ! -e ~/.cursor; stat -c %a ~/.claude.json",
    )
    .says("640");
}

#[test]
fn two_aliases_keep_their_own_keys_a_remote_command_is_no_obstacle_and_a_refused_key_is_tried_once()
{
    let team = with_laptop();
    let users_own =
        "Host *\n    RemoteCommand tmux attach\n    NoHostAuthenticationForLocalhost yes\n";
    team.write("laptop", "~/.ssh/config", users_own);
    for alias in ["known", "unknown"] {
        team.run_as(
            "laptop",
            &format!("agent-memory client-config --write --ssh dev3@localhost --alias {alias}"),
        )
        .ok();
    }
    team.run("agent-memory member add dev3 --role developer --key ~laptop/.ssh/known_ed25519.pub")
        .ok();
    Mcp::open(team.command("laptop", "ssh -T known 'mcp agent-memory'"))
        .add("over the first alias");

    let mut refused =
        Mcp::without_greeting(team.command("laptop", "agent-memory --ssh unknown connect"));
    for _ in 0..3 {
        let cause = refused.attempt("healthcheck", serde_json::json!({})).unwrap_err();
        assert!(
            cause.starts_with("SERVER_UNREACHABLE") && cause.contains("Permission denied"),
            "{cause}"
        );
    }
    team.command("laptop", "agent-memory --ssh unknown hook session-start").run_with("{}").ok();
    let attempts = "journalctl --sync; journalctl | grep -c 'authenticating user dev3'";
    assert_eq!(team.run(attempts).ok(), "1");
}

#[test]
fn a_newcomers_slips_are_named_or_do_no_harm() {
    let team = Team::start(Database::Plain);
    team.add_user("laptop");
    team.run("rm /etc/ssh/ssh_config.d/keys.conf; ssh-keyscan localhost > /etc/ssh/ssh_known_hosts 2> /dev/null").ok();
    let run = |line: &str| team.run_as("laptop", &format!("PATH=~/bin:$PATH; agent-memory {line}"));
    run("client-config --write --ssh dev3@localhost").says("No agent was found");
    run("doctor").fails("member add");
    let add = |name| {
        team.run(&format!(
            "agent-memory member add {name} --role developer --key ~laptop/.ssh/*.pub 2>&1"
        ))
    };
    add("dev3").ok();
    add("dev4").says("dev3 has the same key");
    run("doctor").says("unset    agents");

    // An agent that has never been started, and a laptop that is the server too.
    team.run_as("laptop", "install -D /bin/true ~/bin/claude").ok();
    run("client-config --write").says(".claude/settings.json");
    run("client-config --write --ssh localhost").says("If you are not a member yet");
    run("status").says("dev3");

    team.run("rm /etc/ssh/ssh_known_hosts; rm -f ~laptop/.ssh/known_hosts; pkill -u laptop").ok();
    run("doctor").fails("It has the server's host key");
}
