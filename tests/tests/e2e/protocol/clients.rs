//! Real MCP clients, over ssh. `scripts/test` installs them.

use std::process::Command;

use agent_memory_tests::{Database, Run, Team, each};
use serde_json::json;

fn server(team: &Team) -> Vec<String> {
    let command = team.command("root", "exec ssh -T dev1@localhost 'mcp agent-memory'");
    [command.get_program()]
        .into_iter()
        .chain(command.get_args())
        .map(|word| word.display().to_string())
        .collect()
}

#[test]
fn the_python_sdk_drives_it_with_and_without_a_handshake() {
    let team = Team::start(Database::Plain);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/clients/python_sdk.py");
    assert_eq!(
        Command::new("python").arg(script).args(server(&team)).run().ok(),
        "2025-11-25 the legacy client keeps its logs for a week\n2026-07-28 the auto client keeps \
         its logs for a week"
    );
}

#[test]
fn the_inspector_drives_it_in_strict_mode() {
    let (team, home) = (Team::start(Database::Plain), tempfile::tempdir().unwrap());
    let (words, config) = (server(&team), home.path().join("servers.json"));
    std::fs::write(
        &config,
        json!({ "mcpServers": { "memory": { "command": words[0], "args": words[1..] } } })
            .to_string(),
    )
    .unwrap();
    let inspect = |arguments: &[&str]| {
        let mut inspector = Command::new("mcp-inspector");
        inspector
            .env("HOME", home.path())
            .args(["--cli", "--config"])
            .arg(&config)
            .args(["--server", "memory", "--method"]);
        inspector.args(arguments).run()
    };
    let listed = inspect(&["tools/list", "--strict"]);
    assert!(!listed.stderr.to_lowercase().contains("warning"), "{}", listed.stderr);
    assert!(each(&listed.json()["tools"], "name").contains(&"query_memories".into()));
    inspect(&[
        "tools/call",
        "--tool-name",
        "add_memory",
        "--tool-arg",
        "content=logs are kept for a week",
        "tags=[\"ops\"]",
    ])
    .ok();
    inspect(&[
        "tools/call",
        "--tool-name",
        "query_memories",
        "--tool-arg",
        "query=retention",
        "limit=1",
    ])
    .says("kept for a week");
}
