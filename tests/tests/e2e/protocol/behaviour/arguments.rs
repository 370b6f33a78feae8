//! Arguments are read leniently where their meaning is clear, and results are paged.

use agent_memory_tests::{Private, each};
use serde_json::{Value, json};

#[test]
fn arguments_as_models_send_them_mean_the_native_values() {
    let store = super::store();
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
fn long_results_are_paged_under_the_cap_and_each_note_comes_once() {
    let store = super::store();
    let mut client = store.mcp();
    let filler =
        "The kestrel service retries each \"quoted\" request with a growing delay. ".repeat(112);
    // Keywords suffice here, and 1.6 MB of text would keep the model busy for minutes.
    store
        .run(&format!(
            "echo 'model_dir = \"none\"' > {0}/agent-memory.toml; touch {0}/none",
            Private::FOLDER
        ))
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
