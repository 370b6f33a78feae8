//! Real MCP clients. `scripts/test` installs them.

use agent_memory_tests::{LocalTeam, Run, each};
use serde_json::json;

/// The program and the arguments that a client is given.
fn server(team: &LocalTeam) -> Vec<String> {
    team.words("exec ssh -T dev1@localhost 'mcp agent-memory'")
}

#[test]
fn the_python_sdk_drives_it_with_and_without_a_handshake() {
    let team = LocalTeam::start();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/clients/python_sdk.py");
    assert_eq!(
        team.beside("python").arg(script).args(server(&team)).run().ok(),
        "2025-11-25 the legacy client keeps its logs for a week\n2026-07-28 the auto client keeps \
         its logs for a week"
    );
}

#[test]
fn the_inspector_drives_it_in_strict_mode() {
    let (team, home) = (LocalTeam::start(), tempfile::tempdir().unwrap());
    let (words, config) = (server(&team), home.path().join("servers.json"));
    std::fs::write(
        &config,
        json!({ "mcpServers": { "memory": { "command": words[0], "args": words[1..] } } })
            .to_string(),
    )
    .unwrap();
    let inspect = |arguments: &[&str]| {
        let mut inspector = team.beside("mcp-inspector");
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
