//! Keys that expire, and keys that only read.

use agent_memory_tests::{LocalTeam, Mcp, Run, each, eventually};
use serde_json::json;

#[test]
fn a_read_only_key_reads_everything_and_writes_nothing() {
    let team = LocalTeam::behind_http("");
    let id = team.ssh("dev1").add("Releases leave on Tuesdays");
    let key = team.cli("key new --user dev1 --read-only").ok();
    let door = team.http("/mc/mcp").as_holder_of(&key);
    let mut reader = Mcp::over_http(door.clone());
    let reading = "query_memories get_memory explore_graph list_projects query_summaries resume_session \
                   export_database healthcheck";
    assert_eq!(reader.tool_names().join(" "), reading);
    assert_eq!(reader.search("when do we ship?"), ["Releases leave on Tuesdays"]);
    reader.call("get_memory", json!({ "id": id }));
    reader.call("explore_graph", json!({ "start": id }));
    for tool in
        ["list_projects", "export_database", "list_concerns", "get_overview", "list_reviews"]
    {
        reader.call(tool, json!({}));
    }
    let writing = "add_memory update_memory forget_memory rate_memory end_session import_database review_proposal";
    for tool in writing.split(' ') {
        reader.fails(tool, json!({ "id": id }), "FORBIDDEN: your access is read-only");
    }
    door.with("Mcp-Session-Id: s").send("DELETE", b"").is(204, "");

    let command = |line| {
        team.command(&format!(
            "AGENT_MEMORY_TOKEN={key} agent-memory --url http://{} {line}",
            team.port()
        ))
    };
    command("status").run().says("read-only");
    let input =
        json!({ "session_id": "s", "prompt": "on which day do releases leave?" }).to_string();
    command("hook prompt").run_with(&input).says("Tuesdays");
    assert_eq!(command("hook session-end").run_with(&input).stderr, "");
    let logins =
        "SELECT count(*) > 0 FROM pg_stat_activity WHERE usename = 'mcp_postgres_local:ro'";
    assert_eq!(team.sql(logins), "t");
}

#[test]
fn a_key_stops_at_its_expiry_and_its_last_use_is_listed() {
    let team = LocalTeam::behind_http("");
    for (when, cause) in [("2020-01-01", "has passed"), ("soon", "write it as 90d")] {
        team.cli(&format!("key new --user bot --expires {when}")).fails(cause);
    }
    let door = |when: &str| {
        team.http("/mc/mcp")
            .as_holder_of(&team.cli(&format!("key new --user bot --expires {when}")).ok())
    };
    let (lasting, _unused) = (door("90d"), door("2099-01-01"));
    team.cli("doctor").says("ok       keys");
    door("10d");
    team.cli("doctor").says("of bot expires at");
    let brief = door("3s");
    eventually("the key has expired", || brief.ping().status != 200);
    brief.ping().is(401, "the key expired at");

    Mcp::over_http(lasting).search("anything");
    let used = || {
        let keys = team.cli("key list --json").json()["keys"].take();
        each(&keys, "last_used_at").iter().map(|at| at != "null").collect::<Vec<_>>()
    };
    assert_eq!(used(), [true, false, false, false]);
    team.sql("UPDATE audit_events SET at = at - interval '3 years'");
    team.cli("prune").ok();
    assert_eq!(team.sql("SELECT count(key_id) FROM audit_events"), "0");
    assert_eq!(used(), [true, false, false, false]);
}
