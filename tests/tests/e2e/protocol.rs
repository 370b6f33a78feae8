//! The wire: lenient where the meaning is clear, never silent, and gone with its client.

use agent_memory_tests::{Database, Mcp, Private, Run, Team, each, eventually};
use serde_json::{Value, json};

#[test]
fn arguments_as_models_send_them_mean_the_native_values() {
    let store = Private::start();
    let mut client = store.mcp();
    let added = client
        .call("add_memory", json!({ "content": "[1,2]", "tags": "[\"db\"]", "project": null }));
    assert_eq!(
        (&added["memory"]["content"], &added["memory"]["tags"]),
        (&json!("[1,2]"), &json!(["db"]))
    );
    client.add("another");
    assert_eq!(
        client.find(json!({ "limit": "1", "needs_review": "false", "query": null })),
        ["another"]
    );

    for (tool, arguments, failure) in [
        ("add_memory", json!({}), "INVALID_ARGUMENT: content is required"),
        ("add_memory", json!({ "content": " \n" }), "INVALID_ARGUMENT: content is blank"),
        (
            "add_memory",
            json!({ "content": "x", "tgas": ["a"] }),
            "INVALID_ARGUMENT: \"tgas\" is not an argument; did you mean tags?",
        ),
        (
            "add_memory",
            json!({ "content": "x", "author": "admin1" }),
            "INVALID_ARGUMENT: \"author\"",
        ),
        ("add_memory", json!({ "content": "x".repeat(65_537) }), "LIMIT_EXCEEDED: content"),
        (
            "add_memory",
            json!({ "content": "x", "tags": (0..33).collect::<Vec<_>>() }),
            "LIMIT_EXCEEDED: tags",
        ),
        ("query_memories", json!({ "limit": "five" }), "INVALID_ARGUMENT: limit"),
        ("query_memories", json!({ "limit": 101 }), "LIMIT_EXCEEDED: limit"),
        ("query_memories", json!({ "cursor": "made-up" }), "INVALID_ARGUMENT: cursor"),
    ] {
        client.fails(tool, arguments, failure);
    }
    assert_eq!(client.count(), 2);
    assert_eq!(store.sql("SELECT count(*) FROM audit_events WHERE status <> 'OK'"), "9");
}

#[test]
fn tools_have_flat_schemas_and_honest_annotations() {
    let store = Private::cold();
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
    assert!(tools.to_string().len() <= 9000, "{} bytes", tools.to_string().len());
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
            "list_projects",
            "query_summaries",
            "resume_session",
            "export_database",
            "healthcheck"
        ])
    );
    assert_eq!(marked("destructiveHint"), json!(["update_memory", "forget_memory"]));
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
fn long_results_are_paged_under_the_cap_and_each_note_comes_once() {
    let store = Private::start();
    let mut client = store.mcp();
    let filler =
        "The kestrel service retries each \"quoted\" request with a growing delay. ".repeat(112);
    // Keywords suffice here, and 1.6 MB of text would keep the model busy for minutes.
    store
        .run_as(
            "dev",
            &format!(
                "echo 'model_dir = \"none\"' > {0}/agent-memory.toml; touch {0}/none",
                Private::FOLDER
            ),
        )
        .ok();
    store.cli("stop").ok();
    let mut ids: Vec<_> =
        (0..200).map(|number| client.add(&format!("Note {number}. {filler}"))).collect();
    ids.sort();
    for query in [json!("kestrel"), Value::Null] {
        let (mut seen, mut cursor) = (Vec::new(), Value::Null);
        loop {
            let mut page = client
                .call("query_memories", json!({ "query": query, "limit": 100, "cursor": cursor }));
            assert!(page.to_string().len() < 40_000 && page["results"][0]["truncated"] == true);
            seen.extend(each(&page["results"], "id"));
            cursor = page["next_cursor"].take();
            if cursor.is_null() {
                break;
            }
        }
        seen.sort();
        assert_eq!(seen, ids);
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
    let ran =
        store.command("dev", "RUST_LOG=trace agent-memory --local").run_with(lines.join("\r\n"));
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
    let team = Team::start(Database::Plain);
    team.run("systemctl stop postgresql@17-main agent-memory-models").ok();
    let mut client = team.ssh("dev1");
    assert!(client.request("tools/list", json!({}))["result"]["tools"].is_array());
    client.fails("add_memory", json!({ "content": "too early" }), "DATABASE_UNAVAILABLE");
    assert_eq!(client.call("healthcheck", json!({}))["status"], "unhealthy");

    team.run("systemctl start postgresql@17-main").ok();
    assert_eq!(client.call("healthcheck", json!({}))["status"], "degraded");
    team.run("systemctl start agent-memory-models; systemctl restart postgresql@17-main").ok();
    client.add("in time");
    client.settle();
    assert_eq!(client.search("punctual"), ["in time"]);
}

#[test]
fn a_cancelled_call_rolls_back() {
    let team = Team::start(Database::Plain);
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
fn a_killed_ssh_client_leaves_no_process_or_connection() {
    killed_clients_leave_nothing(&Team::start(Database::Plain), "^ssh -T");
}

pub fn killed_clients_leave_nothing(team: &Team, victims: &str) {
    with_slow_writes(team, || {
        let mut clients: Vec<_> = (0..20).map(|_| team.ssh("dev1")).collect();
        for (number, client) in clients.iter_mut().enumerate() {
            client.send(Mcp::line(
                99,
                "add_memory",
                json!({ "content": format!("abandoned {number}") }),
            ));
        }
        eventually("every write is running", || sleepers(team) == "20");
        team.signal("KILL", victims);
        eventually("no server is left", || team.processes("agent-memory stdio").is_empty());
        eventually("no statement is left", || sleepers(team) == "0");
    });

    assert_eq!(team.sql("SELECT count(*) FROM notes WHERE content LIKE 'abandoned%'"), "0");
    assert!(
        !team
            .run("cat /var/log/postgresql/*; docker logs agent-memory-database 2>&1 || true")
            .stdout
            .contains("statement timeout")
    );
}

pub fn with_slow_writes(team: &Team, test: impl FnOnce()) {
    team.sql(
        "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql
         AS 'BEGIN PERFORM pg_sleep(600); RETURN NEW; END';
         CREATE TRIGGER slow AFTER INSERT ON notes FOR EACH ROW EXECUTE FUNCTION slow()",
    );
    test();
    team.sql("DROP FUNCTION slow CASCADE");
}

pub fn sleepers(team: &Team) -> String {
    team.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
}

#[test]
fn a_binary_older_than_the_schema_refuses_it() {
    let team = Team::start(Database::Plain);
    let mut client = team.ssh("dev1");
    team.sql(
        "INSERT INTO migrations SELECT max(version) + 1, 'from a later release' FROM migrations",
    );
    client.fails("add_memory", json!({ "content": "x" }), "SCHEMA_MISMATCH");
    team.run("agent-memory setup").fails("upgrade agent-memory");
    team.run("agent-memory backup").fails("upgrade agent-memory");
}
