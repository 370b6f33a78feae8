//! Mutated samples, through the built programs, at every parser that the project wrote. Any answer
//! will do but a crash, an `INTERNAL` or silence.

use agent_memory_tests::{Mcp, Private, Ran, dice, effort, mutate};
use serde_json::{Value, json};

const MARKDOWN: &str = "---\nname: Deploys\ndate: 2026-03-01\ntags: [a, \"b\"]\nmetadata: {type: user}\n---\n\
    # One\n\nText with `code` and [a link](../b.md#c).\n\n- item\n\nTwo\n---\n```sh\n# no\n```\n";
const FILES: [(&str, &str); 5] = [
    ("md", MARKDOWN),
    (
        "jsonl",
        r#"{"content":"a","tags":["t"],"occurred_at":"2026-03-01T09:30:00Z","history":[{"content":"b"}]}"#,
    ),
    ("jsonl", r#"{"type":"entity","name":"A","entityType":"b","observations":["c"]}"#),
    (
        "json",
        r#"{"export_metadata":{},"memories":[{"content":"a","tags":[],"created_at":1772357400.5}]}"#,
    ),
    (
        "json",
        r#"{"results":[{"id":"1","memory":"a","metadata":null,"created_at":"2026-03-01T09:30:00+01:00"}]}"#,
    ),
];
const CODE: [(&str, &str); 4] = [
    ("md", MARKDOWN),
    ("rs", "/// Doc\nimpl T for S {\n    fn f() {} // é\n}\nmod m { struct S; }\n"),
    (
        "py",
        "@x\nclass A(B):\n    # c\n    def f(self): pass\nKEY = 'ghp_0123456789abcdefghijklmn'\n",
    ),
    ("ts", "export const f = () => 1;\nnamespace N { class C { m() {} } }\n"),
];

#[track_caller]
pub fn ends_in_order(ran: Ran) {
    let said = format!("{}{}", ran.stdout, ran.stderr);
    assert!(
        matches!(ran.code, Some(0 | 1)) && !said.contains("panicked") && !said.contains("INTERNAL"),
        "{ran:?}"
    );
}

#[test]
fn every_mutated_request_gets_an_orderly_answer() {
    let store = Private::start();
    store.write("~/docs/a.md", MARKDOWN);
    store.cli("docs add ~/docs").ok();
    let (mut clients, mut dice) = ([store.mcp(), store.knowledge_base()], dice());
    let [id, _] = ["one", "two"].map(|content| clients[0].add(content));
    let cursors = [json!(null), json!("one")].map(|it| {
        clients[0].call("query_memories", json!({ "query": it, "limit": 1 }))["next_cursor"].clone()
    });
    let place = "git@example.com:acme/api.git";
    let samples = [
        (
            0,
            "add_memory",
            json!({
                "content": "pool.rs:4 postgres://u:pw@db/x",
                "tags": "a,b",
                "repo": place,
                "occurred_at": "2026-03-01 09:30",
            }),
        ),
        (
            0,
            "add_memory",
            json!({
                "content": "备份 C++",
                "path": "C:\\Users\\dev\\api",
                "session_id": "s",
                "supersedes": id,
            }),
        ),
        (
            0,
            "query_memories",
            json!({
                "query": "getUser on 3rd March 2026",
                "since": "2026-03-01",
                "as_of": "2030-01-01T00:00:00Z",
                "limit": "5",
            }),
        ),
        (0, "query_memories", json!({ "cursor": cursors[0], "project": "genral" })),
        (0, "query_memories", json!({ "cursor": cursors[1], "query": "one" })),
        (0, "update_memory", json!({ "id": id, "tags": ["x"], "restore_version": 1 })),
        (0, "query_summaries", json!({ "query": "one", "category": "bugfix" })),
        (
            0,
            "import_database",
            json!({ "records": [serde_json::from_str::<Value>(FILES[1].1).unwrap()] }),
        ),
        (1, "get_document", json!({ "path": "docs/a.md", "heading": "One > Two" })),
        (1, "ask_knowledge_base", json!({ "query": "a link", "project": "docs" })),
    ];
    let mut results = 0;
    for (server, tool, arguments) in samples.iter().cycle().take(effort(2000)) {
        // Mostly within the arguments, or few would get past the envelope.
        let (whole, inner) = (Mcp::line(1, tool, arguments.clone()), arguments.to_string());
        let part = if dice.u8(..5) == 0 { &whole } else { &inner };
        let (before, after) = whole.split_once(part).unwrap();
        let mut line = [before.as_bytes(), &mutate(&mut dice, part), after.as_bytes()].concat();
        line.retain(|byte| *byte != b'\n');
        let (client, shown) = (&mut clients[*server], String::from_utf8_lossy(&line).into_owned());
        let is_a_notification =
            serde_json::from_slice::<Value>(&line).is_ok_and(|it| it.get("id").is_none());
        if !is_a_notification {
            client.send(&line);
            let reply = client.receive().unwrap_or_else(|| panic!("the server ended at {shown}"));
            assert!(!reply.to_string().contains("INTERNAL"), "{shown}: {reply}");
            results += usize::from(reply["result"]["structuredContent"].is_object());
        }
    }
    assert!(results > effort(100), "only {results} reached a tool");
}

#[test]
fn every_mutated_file_is_read_or_refused_in_order() {
    let (store, mut dice) = (Private::without_a_model(), dice());
    let hook = [("json", r#"{"session_id":"s","cwd":"/w/é","prompt":"fix pool.rs now"}"#)];
    for (name, samples, count) in [
        ("markdown", &FILES[..1], 300),
        ("exports", &FILES[1..], 100),
        ("code", &CODE, 400),
        ("hooks", &hook, 30),
    ] {
        store.run(&format!("mkdir ~/{name}")).ok();
        for (number, (ending, sample)) in samples.iter().cycle().take(effort(count)).enumerate() {
            let file = format!("{}/{name}/{number}.{ending}", store.home());
            std::fs::write(file, mutate(&mut dice, sample)).unwrap();
        }
    }
    let for_each = |name: &str, arguments: &str| {
        let line = format!("agent-memory --local {arguments} || [ $? = 1 ] || exit 9");
        store.run(&format!("for file in ~/{name}/*; do {line}; done"))
    };
    ends_in_order(store.cli("import --dry-run ~/markdown"));
    ends_in_order(for_each("exports", "import $file"));
    ends_in_order(for_each("hooks", "hook prompt < $file"));
    store.cli("docs add ~/code").says("added");
}
