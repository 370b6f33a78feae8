//! Input past each limit is refused by name, by a process that has far less memory than the input.

use agent_memory_tests::{Mcp, Private, Run};
use serde_json::json;

/// Of a process's heap and stacks. The inputs below have no end, or 200 MB.
const CAP: &str = "prlimit --data=64000000";

#[test]
fn an_argument_past_its_limit_is_refused_and_nothing_is_stored() {
    let store = Private::start();
    let mut client = Mcp::open(store.command(&format!("exec {CAP} agent-memory --local stdio")));
    let long = |bytes: usize| "x".repeat(bytes + 1);
    for (tool, name, value) in [
        ("add_memory", "content", json!(long(64 * 1024))),
        ("add_memory", "content", json!(long(4_000_000))),
        ("add_memory", "tags", json!(vec!["t"; 33])),
        ("add_memory", "tags", json!(vec!["t"; 100_000])),
        ("add_memory", "tags", json!([long(100)])),
        ("add_memory", "tags", json!(format!("[{}[0]]", "[0],".repeat(750_000)))),
        ("add_memory", "tags", json!("t,".repeat(1_500_000))),
        ("add_memory", "remotes", json!(vec!["r"; 9])),
        ("import_database", "records", json!(format!("[{}{{}}]", "{},".repeat(1_000_000)))),
        ("add_memory", "project", json!(long(200))),
        ("add_memory", "session_id", json!(long(200))),
        ("add_memory", "path", json!(long(4096))),
        ("add_memory", "repo", json!(long(4096))),
        ("query_memories", "query", json!(long(65_536))),
        ("query_memories", "author", json!(long(200))),
        ("query_memories", "limit", json!(101)),
        ("forget_memory", "reason", json!(long(1024))),
        ("import_database", "records", json!(vec![json!({ "content": "x" }); 501])),
    ] {
        let needed = [("add_memory", "content"), ("forget_memory", "id")]
            .into_iter()
            .find(|(it, _)| *it == tool);
        let mut arguments = needed.map_or(json!({}), |(_, name)| json!({ name: "x" }));
        arguments[name] = value;
        client.fails(tool, arguments, &format!("LIMIT_EXCEEDED: {name}"));
    }
    // Under 4 MiB, but a tree of these would take a hundred times that.
    for item in ["0,", "{},", "{\"a\":0},"] {
        let line = Mcp::line(1, "add_memory", json!({ "content": "x", "tags": ["@"] }));
        client.send(line.replace("\"@\"", &(item.repeat(4_000_000 / item.len()) + "0")));
        assert!(client.receive().unwrap().to_string().contains("LIMIT_EXCEEDED"));
    }
    client.send(Mcp::line(1, "add_memory", json!({ "content": long(200_000_000) })));
    assert!(client.receive().unwrap().to_string().contains("4 MiB"));
    assert_eq!(client.count(), 0);
}

#[test]
fn a_file_or_a_stream_past_its_limit_is_refused() {
    let store = Private::start();
    let capped = |line: &str| store.command(&format!("cd; {CAP} agent-memory --local {line}"));
    let endless = "< <(tr '\\0' x < /dev/zero)";
    store.run("mkdir ~/docs; head -c 200M < <(yes) > ~/docs/huge.md").ok();
    capped(&format!("add {endless}")).run().fails("64 KiB");
    capped("add --file docs/huge.md").run().fails("64 KiB");
    capped("import docs/huge.md").run().fails("MiB");
    capped("import - < <(printf '{\"content\":\"'; tr -d '\\n' < docs/huge.md; echo '\"}')")
        .run()
        .fails("4 MB");
    capped("docs add docs").run().says("larger than 4 MiB");
    store
        .run(r#"{ printf '{"prompt":"'; head -c 200M < <(tr '\0' x < /dev/zero); } > ~/prompt"#)
        .ok();
    capped("hook prompt < prompt").run().ok();
    // On a busy machine the hook's time may run out first, which it reports instead.
    let status = capped("status").run().ok();
    let causes = ["its input is not the JSON of a hook", "its input did not end"];
    assert!(causes.iter().any(|cause| status.contains(cause)), "{status}");
    assert_eq!(store.mcp().count(), 0);
}
