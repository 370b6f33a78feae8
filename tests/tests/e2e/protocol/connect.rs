//! `connect`, from the client-only program.

use agent_memory_tests::{LocalTeam, Mcp, Run, eventually};
use serde_json::json;

use crate::slow_writes::{sleepers, with_slow_writes};

fn connect(team: &LocalTeam) -> Mcp {
    team.run("git init -q ~/shop; git -C ~/shop config remote.origin.url git@git.test:acme/shop")
        .ok();
    Mcp::open(team.command("cd ~/shop; exec agent-memory-client --ssh dev1@localhost connect"))
}

#[test]
fn it_says_where_the_agent_works_and_keeps_one_session_across_breaks() {
    let team = LocalTeam::start();
    team.ssh("dev2").add("from another session");
    let mut client = connect(&team);
    let mut add = |arguments| client.call("add_memory", arguments)["memory"].take();
    let first = add(json!({ "content": "one" }));
    assert_eq!([&first["project"], &first["scope_source"]], ["acme/shop", "repo"]);
    let elsewhere =
        add(json!({ "content": "two", "repo": "git@git.test:acme/blog", "session_id": "own" }));
    assert_eq!([&elsewhere["project"], &elsewhere["session_id"]], ["acme/blog", "own"]);

    team.signal("KILL", LocalTeam::SERVERS);
    assert_eq!(add(json!({ "content": "after a restart" }))["session_id"], first["session_id"]);
    // After sleep, a connection is not closed. It is silent.
    team.signal("STOP", LocalTeam::SERVERS);
    assert_eq!(add(json!({ "content": "after sleep" }))["session_id"], first["session_id"]);
    team.signal("KILL", LocalTeam::SERVERS);
    assert_eq!(client.find(json!({})).len(), 5);
    client.send("{not json");
    assert_eq!(client.receive().unwrap()["error"]["code"], -32700);
    assert_eq!(client.call("end_session", json!({}))["memory_count"], 3);
}

#[test]
fn it_follows_its_session_through_a_clear_and_finds_cursors_workspace() {
    let team = LocalTeam::start();
    team.run("git init -q ~/shop").ok();
    let client = "agent-memory-client --ssh dev1@localhost";
    let variables = "CLAUDE_CODE_SESSION_ID=one CLAUDE_PROJECT_DIR='${workspaceFolder}' \
                     WORKSPACE_FOLDER_PATHS=~/shop";
    let mut agent = Mcp::open(team.command(&format!("{variables} exec {client} connect")));
    for (old, new) in [("one", "two"), ("two", "three")] {
        let note = agent.call("add_memory", json!({ "content": old }))["memory"].take();
        assert_eq!([&note["session_id"], &note["project"]], [old, "shop"]);
        for (event, id, field) in [("session-end", old, "reason"), ("session-start", new, "source")]
        {
            let input = json!({ "session_id": id, "cwd": team.home(), field: "clear" });
            team.command(&format!("{client} hook {event}")).run_with(input.to_string()).ok();
        }
    }
    assert_eq!(
        agent.call("add_memory", json!({ "content": "x" }))["memory"]["session_id"],
        "three"
    );
}

#[test]
fn its_own_results_say_their_type_in_the_stateless_revision() {
    let team = LocalTeam::start();
    team.run("touch ~/ssh-is-refused").ok();
    let command = team.command("exec agent-memory-client --ssh dev1@localhost connect");
    let call = json!({
        "name": "healthcheck", "_meta": { "io.modelcontextprotocol/protocolVersion": "2026-07-28" },
    });
    let result = Mcp::without_greeting(command).request("tools/call", call)["result"].take();
    assert_eq!(json!([result["isError"], result["resultType"]]), json!([true, "complete"]));
}

#[test]
fn a_write_whose_reply_is_lost_is_not_sent_again() {
    let team = LocalTeam::start();
    let mut client = connect(&team);
    let id = client.add("once");
    with_slow_writes(&team, || {
        client.send(Mcp::line(99, "update_memory", json!({ "id": id, "content": "twice" })));
        eventually("the write is running", || sleepers(&team) == "1");
        team.signal("KILL", LocalTeam::SERVERS);
        assert!(client.receive().unwrap().to_string().contains("CONNECTION_LOST"));
    });
    assert_eq!(client.call("get_memory", json!({ "id": id }))["memory"]["version"], 1);
}

#[test]
fn an_agent_that_starts_offline_has_its_tools_and_works_once_the_server_is_back() {
    let team = LocalTeam::start();
    let tools = connect(&team).request("tools/list", json!({}));
    team.run("touch ~/ssh-is-refused").ok();
    let mut client = connect(&team);
    assert_eq!(client.request("tools/list", json!({})), tools);
    client.fails("add_memory", json!({ "content": "too early" }), "SERVER_UNREACHABLE");
    team.run("rm ~/ssh-is-refused").ok();
    client.add("in time");
    assert_eq!(client.find(json!({})), ["in time"]);
}
