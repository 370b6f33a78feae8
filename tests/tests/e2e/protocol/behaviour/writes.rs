//! Writes under races, and what is done to their text.

use std::sync::Barrier;
use std::thread;

use agent_memory_tests::{Mcp, Private, each};
use serde_json::{Value, json};

/// Runs `work` in that many server processes at once.
fn race<T: Send>(
    store: &Private,
    count: usize,
    work: impl Fn(usize, &mut Mcp) -> T + Sync,
) -> Vec<T> {
    let start = Barrier::new(count);
    thread::scope(|scope| {
        let (start, work) = (&start, &work);
        let racer = |number| {
            let mut client = store.mcp();
            scope.spawn(move || {
                start.wait();
                work(number, &mut client)
            })
        };
        (0..count)
            .map(racer)
            .collect::<Vec<_>>()
            .into_iter()
            .map(|racer| racer.join().unwrap())
            .collect()
    })
}

#[test]
fn concurrent_writers_lose_nothing_and_duplicate_nothing() {
    let store = super::store();
    race(&store, 8, |writer, client| {
        (0..25).for_each(|number| drop(client.add(&format!("note {number} of writer {writer}"))))
    });
    assert_eq!(store.mcp().count(), 200);

    let replies = race(&store, 8, |writer, client| {
        client.call("add_memory", json!({ "content": "the same", "tags": [format!("t{writer}")] }))
    });
    assert_eq!(replies.iter().filter(|reply| reply["duplicate"] == false).count(), 1);
    let note = store.mcp().call("get_memory", json!({ "id": replies[0]["memory"]["id"] }));
    assert_eq!((store.mcp().count(), note["memory"]["tags"].as_array().unwrap().len()), (201, 8));
    assert_eq!(
        store.sql("SELECT count(*) FROM audit_events WHERE tool = 'add_memory' AND status = 'OK'"),
        "208"
    );
}

#[test]
fn of_edits_from_one_version_one_wins() {
    let store = super::store();
    let id = store.mcp().add("first");
    let outcomes = race(&store, 4, |editor, client| {
        client.attempt(
            "update_memory",
            json!({ "id": id, "content": format!("by {editor}"), "expected_version": 1 }),
        )
    });
    let conflicts = outcomes
        .iter()
        .filter(|outcome| outcome.as_ref().is_err_and(|text| text.starts_with("VERSION_CONFLICT")));
    assert_eq!((outcomes.iter().flatten().count(), conflicts.count()), (1, 3));
}

#[test]
fn a_changed_fact_is_kept_beside_the_old_one_until_it_supersedes_it() {
    let store = super::store();
    let mut client = store.mcp();
    client.add("deploys happen on Fridays");
    let old = client.add("staging port is 5432");
    let new = client.call("add_memory", json!({ "content": "staging port is 5433" }));
    assert_eq!((each(&new["similar"], "id"), client.count()), (vec![old.clone()], 3));

    client.call("update_memory", json!({ "id": new["memory"]["id"], "supersedes": old }));
    assert_eq!(
        client.search("staging port"),
        ["staging port is 5433", "deploys happen on Fridays"]
    );
    let retired = client.call("get_memory", json!({ "id": old }));
    assert_eq!(
        (&retired["memory"]["superseded_by"], &retired["related"][0]["id"]),
        (&new["memory"]["id"], &new["memory"]["id"])
    );

    let back = client.call(
        "add_memory",
        json!({ "content": "staging port is 5432", "supersedes": new["memory"]["id"] }),
    );
    assert_eq!((&back["duplicate"], &back["memory"]["status"]), (&json!(false), &json!("active")));
    assert_eq!(client.search("staging port")[0], "staging port is 5432");
}

#[test]
fn nul_is_replaced_wherever_it_comes() {
    let store = super::store();
    let mut client = store.mcp();
    let added = client.call(
        "add_memory",
        json!({ "content": "a\0b", "tags": ["c\0"], "project": "p\0", "session_id": "\0" }),
    );
    assert_eq!(
        (&added["memory"]["content"], &added["memory"]["tags"]),
        (&json!("a\u{fffd}b"), &json!(["c\u{fffd}"]))
    );
    assert_eq!(added["warnings"][0]["code"], "NUL_REPLACED");
    assert_eq!(
        client.find(json!({ "query": "a\0b", "tags": ["c\0"], "project": "p\0" })),
        ["a\u{fffd}b"]
    );
    client.fails("get_memory", json!({ "id": "m\0" }), "NOT_FOUND");
}

#[test]
fn secrets_are_masked_before_anything_keeps_them() {
    let store = super::store();
    store.sql("ALTER SYSTEM SET log_statement = 'all'; SELECT pg_reload_conf()");
    let mut client = store.mcp();
    let token = format!("ghp_{}", "Zq7x".repeat(9));
    let key = format!(
        "-----BEGIN RSA {0}-----\nMIIEowIBAAKCAQEAzq7xsecretbody\n-----END RSA {0}-----",
        "PRIVATE KEY"
    );
    let id = client.add("harmless");
    for secret in [&token, &key, "postgres://u:zq7xpw@db/x"] {
        for (tool, arguments) in [
            ("add_memory", json!({ "content": format!("use {secret} to log in") })),
            ("update_memory", json!({ "id": id, "content": format!("or {secret}") })),
            ("query_memories", json!({ "query": secret })),
        ] {
            let reply = client.call(tool, arguments);
            assert!(
                reply["warnings"][0]["code"] == "SECRET_MASKED"
                    && !reply.to_string().to_lowercase().contains("zq7x"),
                "{reply}"
            );
        }
    }
    client.call(
        "add_memory",
        json!({ "content": "x", "tags": [token], "repo": "https://ci:zq7xpw@example.com/a/b" }),
    );
    store.sql("CHECKPOINT");
    let found_in = |word| store.run(&format!("grep -rila {word} {} || true", Private::FOLDER)).ok();
    assert!(
        found_in("harmless").contains("postgres.log") && found_in("harmless").contains("/base/")
    );
    assert_eq!(found_in("zq7x"), "");

    let plain = "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, id \
                 123e4567-e89b-12d3-a456-426614174000, key $API_KEY";
    let added = client.call("add_memory", json!({ "content": plain }));
    assert_eq!((&added["memory"]["content"], &added["warnings"]), (&json!(plain), &Value::Null));
}
