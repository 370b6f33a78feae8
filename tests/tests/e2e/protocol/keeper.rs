//! The connection that is kept open for hooks.

use agent_memory_tests::{LocalTeam, Private, Run, eventually};
use serde_json::{Value, json};

const KEEPER: &str = "^[^ ]*agent-memory[^ ]* keep-connection";
const NOTE: &str = "The payment sandbox rejects amounts above 500 euros with a timeout";
const PROMPT: &str = "why does the payment sandbox time out on large amounts?";

/// What `hook prompt` finds, or why it cannot look.
fn explained(machine: &Private, destination: &str) -> String {
    machine.run(&format!("agent-memory {destination} hook prompt --explain {PROMPT:?} 2>&1")).ok()
}

#[test]
fn hooks_share_one_keeper_for_each_member_which_shows_no_other_a_private_note() {
    let team = LocalTeam::start();
    team.ssh("dev1").add_with(json!({ "content": NOTE, "visibility": "private" }));
    let hook = format!("agent-memory --ssh dev1@localhost hook prompt --explain {PROMPT:?}");
    let all = team.run(&format!("for n in 1 2 3 4 5 6; do {hook} & done; wait")).ok();
    assert_eq!(all.matches(NOTE).count(), 6, "{all}");
    eventually("one keeper is left", || team.processes(KEEPER).len() == 1);
    let first = team.processes(KEEPER);
    assert!(explained(&team, "--ssh dev1@localhost").contains(NOTE));
    assert_eq!(team.processes(KEEPER), first);

    assert!(explained(&team, "--ssh dev2@localhost").contains("the search found nothing"));
    assert_eq!(team.processes(KEEPER).len(), 2);
    let report = team.run("agent-memory --ssh dev1@localhost doctor").stdout;
    assert!(report.contains("ok       the hooks' connection"), "{report}");
    team.run("agent-memory --ssh dev1@localhost client-config --remove").ok();
    eventually("the keepers have ended", || team.processes(KEEPER).is_empty());
}

#[test]
fn a_hook_gets_past_a_server_or_a_keeper_that_has_died_or_fallen_silent() {
    let team = LocalTeam::start();
    team.ssh("dev1").add(NOTE);
    let finds_it = || explained(&team, "--ssh dev1@localhost").contains(NOTE);
    eventually("a hook finds the note", finds_it);
    for (signal, process) in [
        ("KILL", LocalTeam::SERVERS),
        ("KILL", KEEPER),
        ("STOP", LocalTeam::SERVERS),
        ("STOP", KEEPER),
    ] {
        team.signal(signal, process);
        eventually("a hook finds the note again", finds_it);
    }
    team.signal("KILL", KEEPER);
    team.run("touch ~/ssh-is-refused").ok();
    let said = explained(&team, "--ssh dev1@localhost");
    assert!(said.contains("Connection refused"), "{said}");
}

#[test]
fn a_private_stores_key_is_checked_for_each_hook_and_stop_ends_its_keeper() {
    let store = Private::start();
    store.mcp().add(NOTE);
    let finds_it = || explained(&store, "--local").contains(NOTE);
    let in_store = |line: &str| store.run(&format!("cd {}; {line}", Private::FOLDER)).ok();
    eventually("a hook finds the note", finds_it);
    assert_eq!(in_store("stat -c %a state/hooks"), "700");

    in_store("cp secrets/keys.json kept.json; echo > secrets/keys.json");
    let refused = explained(&store, "--local");
    assert!(refused.contains("keys.json") && !refused.contains(NOTE), "{refused}");
    in_store("cp kept.json secrets/keys.json");
    store.signal("INT", "bin/postgres");
    eventually("a hook has started PostgreSQL again", finds_it);

    // Another user could put a socket of their own into such a folder.
    in_store("chmod 777 state/hooks");
    store.cli("doctor").says("others can write to it");
    eventually("a hook does without a keeper", finds_it);
    assert!(!store.processes(KEEPER).is_empty());
    store.cli("stop").ok();
    assert!(store.processes("^[^ ]*agent-memory ").is_empty());
}

#[test]
fn a_server_of_another_release_is_named_by_each_command_and_once_by_the_hooks() {
    let team = LocalTeam::start();
    let newer = r#"ssh -T dev1@localhost 'mcp agent-memory' | sed -u 's/"version":"[0-9.]*"/"version":"99.1.0"/'"#;
    let row = format!("[connections.newer]\ncommand = {}\n", json!(["sh", "-c", newer]));
    team.run("mkdir -p ~/.config/agent-memory").ok();
    team.write("~/.config/agent-memory/connections.toml", row);
    let advice = "upgrade agent-memory on this machine";
    team.run("agent-memory --connection newer projects 2>&1").says(advice);

    let hook = || {
        let input = json!({ "session_id": "one", "cwd": team.home(), "prompt": PROMPT });
        team.command("agent-memory --connection newer hook prompt").run_with(input.to_string()).ok()
    };
    let answer: Value = serde_json::from_str(&hook()).unwrap();
    assert!(answer["systemMessage"].as_str().unwrap().contains(advice), "{answer}");
    assert_eq!(hook(), "");
}
