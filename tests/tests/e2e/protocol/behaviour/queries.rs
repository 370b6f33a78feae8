//! Filters, and what a search has to find.

use agent_memory_tests::{Mcp, each};
use serde_json::json;

#[test]
fn filters_are_strict_with_and_without_a_query() {
    let store = super::store();
    let mut client = store.mcp();
    client.add_with(json!({
        "content": "cache a",
        "project": "acme/api",
        "tags": ["db", "ops"],
        "occurred_at": "2026-01-10",
        "session_id": "one",
    }));
    client.add_with(json!({
        "content": "cache b",
        "project": "acme/web",
        "tags": ["db"],
        "occurred_at": "2026-02-10T12:00:00",
    }));
    for (filter, expected) in [
        (json!({ "project": "api" }), "cache a"),
        (json!({ "project": "nope" }), ""),
        (json!({ "tags": ["db", "ops"] }), "cache a"),
        (json!({ "author": store.user() }), "cache a,cache b"),
        (json!({ "author": "other" }), ""),
        (json!({ "session_id": "one" }), "cache a"),
        (json!({ "since": "2026-02-10" }), "cache b"),
        (json!({ "since": "2026-01-11", "until": "2026-02-10" }), "cache b"),
        (json!({ "until": "2026-02-10T11:59:59Z" }), "cache a"),
        (json!({ "as_of": "2026-03-01" }), ""),
    ] {
        for query in [json!("cache"), json!(null)] {
            let mut arguments = filter.clone();
            arguments["query"] = query;
            let mut found = client.find(arguments);
            found.sort();
            assert_eq!(found.join(","), expected, "{filter}");
        }
    }
    for (repo, first) in
        [("git@x.com:acme/api", "cache a"), ("https://x.com/acme/web.git", "cache b")]
    {
        let found = client.find(json!({ "query": "where is the cache", "repo": repo }));
        assert_eq!((found.len(), &*found[0]), (2, first));
    }
    let misspelt = client.call("query_memories", json!({ "project": "acme/apy" }));
    assert!(
        misspelt["warnings"][0]["message"].as_str().unwrap().contains("near matches: acme/api")
    );
}

#[test]
fn one_instant_selects_the_same_notes_in_any_time_zone() {
    let store = super::store();
    store.sql("ALTER SYSTEM SET timezone = 'America/Los_Angeles'; SELECT pg_reload_conf()");
    let mut client = Mcp::open(store.command("TZ=Asia/Tokyo agent-memory --local"));
    let added = client
        .call("add_memory", json!({ "content": "at noon", "occurred_at": "2026-03-01T12:00:00" }));
    assert_eq!(added["memory"]["occurred_at"], "2026-03-01T12:00:00Z");
    for (since, count) in [
        ("2026-03-01T17:30:00+05:30", 1),
        ("2026-03-01T12:00:00", 1),
        ("2026-03-01T04:00:01-08:00", 0),
    ] {
        assert_eq!(client.find(json!({ "since": since })).len(), count, "{since}");
    }
}

#[test]
fn a_literal_ranks_its_own_note_first() {
    let store = super::store();
    let mut client = store.mcp();
    let cases = [
        ("rm -rf", "Never run rm -rf on the shared volume"),
        ("C++", "The engine is written in C++"),
        ("C#", "The engine's tools are written in C#"),
        ("ERR_CONN_RESET", "ERR_CONN_RESET comes from the proxy's idle limit"),
        ("src/db/pool.rs", "Leaks start in src/db/pool.rs when a task is dropped"),
        ("pool.rs", "Leaks start in src/db/pool.rs when a task is dropped"),
        ("PROJ-1234", "PROJ-1234 tracks the slow login page"),
        ("PROJ-1243", "PROJ-1243 tracks the slow login page too"),
        ("what was decided in proj-1243?", "PROJ-1243 tracks the slow login page too"),
        ("备份", "部署前必须备份数据库"),
        ("RESUME CAFE", "Le résumé du café est prêt"),
    ];
    for decoy in [
        "The driver is written in C",
        "A conn reset is an err to retry",
        "The db pool is in src",
        "rm removes files; rf is a radio",
    ] {
        client.add(decoy);
    }
    cases.iter().for_each(|(_, note)| drop(client.add(note)));
    for (query, note) in cases {
        let first = &client.call("query_memories", json!({ "query": query }))["results"][0];
        assert!(first["content"] == note && first["weak"] != true, "{query}: {first}");
    }
    for query in ["'", "%", "a & (", "\\", "'; DROP TABLE notes; --", ":tenant $1", "🙂"] {
        assert_eq!(client.search(query).len(), 10);
    }
}

#[test]
fn a_sentence_far_into_a_long_note_is_found_and_shown() {
    let store = super::store();
    let mut client = store.mcp();
    let filler = |from| {
        (from..from + 90)
            .map(|n| format!("Step {n} of the release checklist bumps a version number. "))
            .collect::<String>()
    };
    let id = client.add(&format!(
        "{}\n\nThe office plants must be watered every Thursday.\n\n{}",
        filler(0),
        filler(100)
    ));
    client.add("The kitchen is on the second floor");
    client.add("Invoices are sent monthly");
    let by_keyword = client.find(json!({ "query": "watering plants", "mode": "keyword" }));
    assert!(by_keyword[0].starts_with("The office plants"), "{by_keyword:?}");
    client.settle();
    let first = &client
        .call("query_memories", json!({ "query": "when does the greenery need a drink?" }))["results"]
        [0];
    assert!(
        first["id"] == id
            && first["truncated"] == true
            && first["content"].to_string().contains("watered"),
        "{first}"
    );
    assert_eq!(
        each(
            &client.call("query_memories", json!({ "query": "recipe for banana bread" }))["results"],
            "weak"
        ),
        ["true"; 3]
    );
}
