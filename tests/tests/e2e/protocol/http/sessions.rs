//! `Mcp-Session-Id`.

use agent_memory_tests::{LocalTeam, Mcp, Port, each, eventually};
use serde_json::json;

#[test]
fn a_session_id_names_a_session_at_any_door_and_opens_nothing() {
    let (team, second) = (LocalTeam::behind_http(""), Port::reserve());
    team.spawn(&format!("agent-memory --local http --listen {second}"));
    eventually("the second door is open", || second.is_open());
    let (key, colleagues) = (team.key("local", "dev1"), team.key("local", "dev2"));
    let door = team.http("/mc/mcp");
    let greeting =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": Mcp::greeting() });
    let new_id = || {
        let head = door.as_holder_of(&key).send("POST", greeting.to_string().as_bytes()).head;
        head.lines().find_map(|line| line.strip_prefix("mcp-session-id: ")).unwrap().to_owned()
    };
    let (id, idle) = (new_id(), new_id());
    assert_ne!(id, idle);
    let in_session = |id: &str| door.with(&format!("Mcp-Session-Id: {id}"));
    let elsewhere = in_session(&id).at(&second);
    for (door, content) in [
        (in_session(&id), "The pool has ten connections"),
        (elsewhere.clone(), "ERR_CONN_RESET means that the pool is full"),
        (in_session(&idle), "Releases leave on Tuesdays"),
        (in_session(&idle), "Nothing ships in December"),
    ] {
        Mcp::over_http(door.as_holder_of(&key)).add(content);
    }

    in_session(&id).ping().is(401, "send a token");
    in_session(&id).send("DELETE", b"").is(401, "send a token");
    door.as_holder_of(&id).ping().is(401, "unknown or revoked");
    in_session(&"x".repeat(201)).as_holder_of(&key).ping().is(400, "1 to 200");
    door.as_holder_of(&key).send("DELETE", b"").is(405, "");
    in_session(&id).as_holder_of(&colleagues).send("DELETE", b"").is(204, "");
    assert_eq!(team.sql("SELECT count(*) FROM sessions WHERE is_open"), "2");

    let mut colleague = team.ssh("dev2");
    let mut summarised =
        || each(&colleague.call("query_summaries", json!({}))["results"], "session_id");
    elsewhere.as_holder_of(&key).send("DELETE", b"").is(204, "");
    eventually("the ended session is summarised", || summarised() == [id.as_str()]);
    team.sql("UPDATE sessions SET written_at = now() - interval '1 hour'");
    eventually("the idle session is summarised", || summarised().contains(&idle));
}
