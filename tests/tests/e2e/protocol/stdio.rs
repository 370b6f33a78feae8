//! The wire: lenient where the meaning is clear, never silent, and gone with its client.

use agent_memory_tests::{LocalTeam, Mcp, Private, Run, each, eventually};
use serde_json::{Value, json};

use crate::slow_writes::{sleepers, with_slow_writes};

#[test]
fn tools_have_flat_schemas_and_honest_annotations() {
    let store = Private::start();
    let mut client = Mcp::without_greeting(store.server());
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    assert!(
        client.request("server/discover", json!({ "_meta": meta }))["result"]["supportedVersions"]
            .is_array()
    );
    assert!(client.request("server/discover", json!({})).get("id").is_some());
    let instructions =
        client.request("initialize", Mcp::greeting())["result"]["instructions"].take();
    assert!(
        instructions
            .as_str()
            .is_some_and(|text| text.len() < 2048 && text.contains("query_memories"))
    );

    let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
    assert!(tools.to_string().len() < 14_000, "{} bytes", tools.to_string().len());
    let marked = |hint| {
        tools
            .as_array()
            .unwrap()
            .iter()
            .filter(|tool| tool["annotations"][hint] == true)
            .map(|tool| tool["name"].clone())
            .collect::<Value>()
    };
    assert_eq!(
        marked("readOnlyHint"),
        json!([
            "query_memories",
            "get_memory",
            "explore_graph",
            "list_projects",
            "query_summaries",
            "resume_session",
            "export_database",
            "healthcheck"
        ])
    );
    assert_eq!(marked("destructiveHint"), json!(["forget_memory"]));
    assert!(tools.as_array().unwrap().iter().all(|tool| tool["title"].is_string()), "{tools}");
    for schema in tools.as_array().unwrap().iter().map(|tool| &tool["inputSchema"]) {
        assert!(
            schema
                .as_object()
                .unwrap()
                .keys()
                .all(|key| ["type", "properties", "required"].contains(&&**key))
        );
        for property in schema["properties"].as_object().unwrap().values() {
            assert!(
                property.as_object().unwrap().keys().all(|key| [
                    "type",
                    "description",
                    "enum",
                    "items"
                ]
                .contains(&&**key))
            );
            assert_eq!(
                property["type"].as_str().unwrap() == "array",
                property["items"].is_object()
            );
        }
    }
}

#[test]
fn a_line_that_is_no_request_gets_an_error_and_the_next_call_works() {
    let store = Private::start();
    let mut client = store.mcp();
    let lone_surrogate =
        Mcp::line(7, "add_memory", json!({ "content": "HALF" })).replace("HALF", r"\ud83d");
    for (line, id, words) in [
        (b"{not json".to_vec(), Value::Null, "invalid JSON"),
        (b"\xff\xfe".to_vec(), Value::Null, "invalid JSON"),
        (b"[]".to_vec(), Value::Null, "not a JSON-RPC"),
        (lone_surrogate.into(), json!(7), "invalid JSON"),
        (
            Mcp::line(8, "add_memory", json!({ "content": "x".repeat(5 << 20) })).into(),
            json!(8),
            "4 MiB",
        ),
        (Mcp::line(9, "no_such_tool", json!({})).into(), json!(9), "there is no tool"),
        (Mcp::line(10, "add_memory", json!("text")).into(), json!(10), "invalid parameters"),
        (br#"{"jsonrpc":"2.0","id":11,"method":"nonsense"}"#.to_vec(), json!(11), "nonsense"),
    ] {
        client.send(line);
        let reply = client.receive().unwrap();
        assert!(
            reply["id"] == id && reply["error"]["message"].as_str().unwrap().contains(words),
            "{reply}"
        );
        assert_eq!(client.count(), 0);
    }
}

#[test]
fn piped_requests_are_all_answered_and_the_loudest_log_stays_off_stdout() {
    let store = Private::cold();
    store.add_store(Private::FOLDER);
    let greeting =
        json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": Mcp::greeting() })
            .to_string();
    let writes = (1..=50)
        .map(|id| Mcp::line(id, "add_memory", json!({ "content": format!("piped note {id}") })));
    let lines: Vec<_> = [greeting]
        .into_iter()
        .chain(writes)
        .chain([Mcp::line(51, "healthcheck", json!({}))])
        .collect();
    let ran = store.command("RUST_LOG=trace agent-memory --local").run_with(lines.join("\r\n"));
    assert!(ran.stderr.contains("answered") && !ran.stderr.contains("piped note"));

    let replies: Vec<Value> =
        ran.ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        replies.len() == 52
            && replies
                .iter()
                .all(|reply| reply["jsonrpc"] == "2.0" && reply["result"]["isError"] != true)
    );
    let last = replies.iter().find(|reply| reply["id"] == 51).unwrap();
    assert_eq!(last["result"]["structuredContent"]["database"]["counts"]["active"], 50);
}

#[test]
fn one_process_outlasts_a_database_and_a_model_that_are_down_at_its_start() {
    let team = LocalTeam::on(Private::with_its_own_model_service());
    team.end_postgres();
    team.end(LocalTeam::MODEL_SERVICE);
    let mut client = team.ssh("dev1");
    assert!(client.request("tools/list", json!({}))["result"]["tools"].is_array());
    client.fails("add_memory", json!({ "content": "too early" }), "DATABASE_UNAVAILABLE");
    assert_eq!(client.call("healthcheck", json!({}))["status"], "unhealthy");

    team.start_postgres();
    assert_eq!(client.call("healthcheck", json!({}))["status"], "degraded");
    team.end_postgres();
    team.cli("starter").ok();
    client.add("in time");
    client.settle();
    assert_eq!(client.search("punctual"), ["in time"]);
}

#[test]
fn a_cancelled_call_rolls_back() {
    let team = LocalTeam::start();
    let mut client = team.ssh("dev1");
    with_slow_writes(&team, || {
        client.send(Mcp::line(99, "add_memory", json!({ "content": "never mind" })));
        eventually("the write is running", || sleepers(&team) == "1");
        client.send(
            json!({
                "jsonrpc": "2.0",
                "method": "notifications/cancelled",
                "params": { "requestId": 99 },
            })
            .to_string(),
        );
        eventually("the write is stopped", || sleepers(&team) == "0");
    });
    assert_eq!(client.count(), 0);
}

#[test]
fn a_binary_older_than_the_schema_refuses_it() {
    let team = LocalTeam::start();
    let mut client = team.ssh("dev1");
    team.sql(
        "INSERT INTO migrations SELECT max(version) + 1, 'from a later release' FROM migrations",
    );
    client.fails("add_memory", json!({ "content": "x" }), "SCHEMA_MISMATCH");

    team.cli("backup").fails("upgrade agent-memory");
}

#[test]
fn a_write_without_the_model_survives_a_kill_and_gets_its_vector_later() {
    let team = LocalTeam::on(Private::with_its_own_model_service());
    let note = "The nightly export stalls when the disk is full";
    team.end(LocalTeam::MODEL_SERVICE);
    let mut writer = team.ssh("dev1");
    let added = writer.call("add_memory", json!({ "content": note, "visibility": "private" }));
    team.signal("KILL", LocalTeam::SERVERS);
    assert_eq!(each(&added["warnings"], "code"), ["EMBEDDING_PENDING"]);

    let mut reader = team.ssh("dev1");
    let found = reader.call("query_memories", json!({ "query": "nightly export" }));
    assert_eq!(
        (each(&found["results"], "content"), each(&found["warnings"], "code")),
        (vec![note.into()], vec!["KEYWORD_ONLY".into()])
    );
    assert_eq!(reader.call("healthcheck", json!({}))["pending_embeddings"], 1);

    team.cli("starter").ok();
    reader.settle();
    assert_eq!(reader.search("running out of storage"), [note]);
    assert_eq!(team.ssh("dev2").search("running out of storage"), [""; 0]);
}
