//! Takes away each layer between a developer and the administrators' notes, and shows what holds.

use agent_memory_tests::{Database, Mcp, Team};
use serde_json::json;

const SECRET: &str = "for administrators only";
const SECRETS: &str = "/etc/mcp/secrets";

fn team() -> Team {
    let team = Team::start(Database::Plain);
    team.ssh("admin1").add(SECRET);
    team.ssh("dev1").add("for developers");
    team
}

/// The server, started past the wrapper, with the administrators' role and this key.
fn as_administrator(key_of: &str) -> String {
    format!(
        "env MCP_ROLE=administrator MCP_SENDER_NAME=dev2@host-local \
         MCP_KEY_FILE={SECRETS}/agent-memory-{key_of}.key /usr/local/bin/agent-memory stdio"
    )
}

#[test]
fn without_the_key_files_modes_a_key_still_brings_no_password_and_no_way_in() {
    let team = team();
    team.run(&format!(
        "chmod 644 {SECRETS}/*.key; agent-memory setup --http > /dev/null; \
         chmod 644 {SECRETS}/*.key"
    ))
    .ok();
    let key = team.run_as("dev2", &format!("cat {SECRETS}/agent-memory-administrator.key")).ok();
    team.run_as("dev2", &as_administrator("administrator"))
        .is_refused("administrator.password: Permission denied");
    team.http("/mc/mcp").as_holder_of(&key).ping().is(401, "unknown or revoked");
    assert_eq!(team.ssh("dev2").search(SECRET), ["for developers"]);
    team.run("agent-memory doctor").fails("0644");
}

#[test]
fn without_the_group_check_the_key_check_holds_and_without_that_the_passwords_modes() {
    let team = team();
    // What a wrapper that believed any claim would start, under the sudo rule of a developer.
    let start =
        |key_of| team.run(&format!("sudo -u mcp -g developers {}", as_administrator(key_of)));
    start("administrator").is_refused("administrator.key: Permission denied");
    start("developer").is_refused("is for the role developer");
    team.run_as(
        "dev2",
        "sudo -n -u mcp -g administrators /usr/local/bin/mcp-wrapper serve \
         agent-memory administrator",
    )
    .fails("password is required");

    // Now every key passes as an administrator's.
    team.run(&format!("sed -i 's/\"developer\"/\"administrator\"/' {SECRETS}/keys.json")).ok();
    start("developer").is_refused("administrator.password: Permission denied");
    team.run(&format!(
        "cp {SECRETS}/db/developer.password {SECRETS}/db/administrator.password; \
         chmod 644 {SECRETS}/db/*"
    ))
    .ok();
    let line = format!("sudo -u mcp -g developers {}", as_administrator("developer"));
    let failure =
        Mcp::open(team.command("root", &line)).attempt("query_memories", json!({})).unwrap_err();
    assert!(failure.contains("password authentication failed"), "{failure}");
}
