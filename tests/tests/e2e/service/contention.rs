//! Many clients on the same notes, and calls that wait for a model.

use agent_memory_tests::{Mcp, Private, Provider, Run, each, eventually};
use serde_json::json;

#[test]
fn clients_that_edit_supersede_and_forget_the_same_notes_never_deadlock() {
    let store = Private::start();
    let ids = ["one", "two", "three"].map(|content| store.mcp().add(content));
    let work = |seed: u64, mut client: Mcp| {
        let mut dice = fastrand::Rng::with_seed(seed);
        let call = |round: usize| {
            let first = dice.usize(..3);
            let (id, other) = (&ids[first], &ids[(first + dice.usize(1..3)) % 3]);
            let visibility = if dice.bool() { "team" } else { "private" };
            let (tool, arguments) = match dice.u8(..7) {
                0 => ("update_memory", json!({ "id": id, "content": format!("{seed} {round}") })),
                1 => ("forget_memory", json!({ "id": id })),
                2 => (
                    "update_memory",
                    json!({ "id": id, "restore_version": 1, "visibility": visibility }),
                ),
                3 => {
                    ("add_memory", json!({ "content": "one", "tags": [seed], "supersedes": other }))
                }
                _ => (
                    "update_memory",
                    json!({ "id": id, "restore_version": 1, "supersedes": other }),
                ),
            };
            client.attempt(tool, arguments).err()
        };
        (0..25).filter_map(call).collect::<Vec<_>>()
    };
    let failures: Vec<_> = std::thread::scope(|scope| {
        let start = |seed| {
            let client = store.mcp();
            scope.spawn(move || work(seed, client))
        };
        let clients: Vec<_> = (0..18).map(start).collect();
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    });
    let is_a_rule = |failure: &String| {
        let code = failure.split(':').next().unwrap();
        ["CONFLICT", "FORBIDDEN"].contains(&code) && !failure.contains("at once")
    };
    assert!(failures.iter().all(is_a_rule) && failures.len() < 400, "{failures:#?}");
    let latest = "SELECT DISTINCT ON (id) * FROM note_versions ORDER BY id, version DESC";
    assert_eq!(store.sql(&format!("({latest}) EXCEPT TABLE notes")), "");
    assert_eq!(store.sql(super::tallies::WRONG_TALLIES), "");
}

#[test]
fn no_transaction_is_open_while_a_call_waits_for_the_model() {
    let store = Private::start();
    let provider = Provider::start(16);
    store.configure(&provider.table("embedding", "openai"));
    store.cli("reembed").ok();
    let mut clients = [(); 3].map(|()| store.mcp());
    let id = clients[0].add("before");
    provider.state().is_stalled = true;
    clients[0].send(Mcp::line(1, "add_memory", json!({ "content": "kestrel one" })));
    clients[1].send(Mcp::line(1, "update_memory", json!({ "id": id, "content": "kestrel two" })));
    clients[2].send(Mcp::line(1, "query_memories", json!({ "query": "kestrel three" })));
    eventually("both writes are committed and no call holds a lock", || {
        let open = "SELECT count(*) FROM pg_stat_activity WHERE state = 'idle in transaction'";
        store.sql(&format!("SELECT count(*), ({open}) FROM note_versions")) == "3|0"
    });
    // The search has not ended either, or it would be on the record.
    assert_eq!(store.sql("SELECT count(*) FROM recall_events"), "0");
    provider.state().is_stalled = false;
    for mut client in clients {
        assert!(client.receive().unwrap()["result"]["structuredContent"].is_object());
    }
}

#[test]
fn after_one_time_out_nobody_waits_for_a_hung_model_until_it_answers_again() {
    let store = Private::start();
    let provider = Provider::start(16);
    store.configure(&provider.table("embedding", "openai"));
    store.cli("reembed").ok();
    let note = "The payment tests hang unless the mock gateway is started first";
    store.mcp().add(note);
    let search = |query: &str| store.mcp().call("query_memories", json!({ "query": query }));
    let hook_finds_it = || {
        let mut hook = store.command("agent-memory --local hook prompt");
        hook.run_with(r#"{"prompt": "payment tests hang"}"#).ok().contains(note)
    };

    provider.state().is_stalled = true;
    eventually("the hook answers by keyword", hook_finds_it);
    search("first gateway");
    assert_eq!(each(&search("spared gateway")["warnings"], "code"), ["KEYWORD_ONLY"]);
    provider.state().is_stalled = false;
    eventually("searches have vectors again", || search("gateway")["warnings"].is_null());
    assert!(provider.heard("spared").is_empty());

    store.signal("STOP", "agent-memory .* models$");
    let mut client = store.mcp();
    let waits = ["0.5 s", "0.05 s"].map(|limit| {
        let found = client.call("query_memories", json!({ "query": "gateway" }));
        each(&found["warnings"], "message")[0].ends_with(&format!("did not answer within {limit}"))
    });
    assert_eq!(waits, [true; 2]);
    eventually("the hook answers by keyword", hook_finds_it);
    store.signal("CONT", "agent-memory .* models$");
    client.settle();
}

#[test]
fn adding_a_tenant_gives_way_to_a_transaction_that_it_would_deadlock_with() {
    let store = Private::start();
    // It holds one table, and reads the others only when the new tenant has had time to lock them.
    let reader = "BEGIN; LOCK sessions IN ACCESS SHARE MODE;
        DO 'BEGIN WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted) LOOP
                PERFORM pg_sleep(0.01); END LOOP; END';
        LOCK notes, postings, passages, summaries, sections IN ACCESS SHARE MODE; COMMIT";
    std::thread::scope(|scope| {
        scope.spawn(|| store.sql(reader));
        let waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
        eventually("the reader holds its table", || store.sql(waiting) == "1");
        let password = format!("{}/secrets/db/third.password", Private::FOLDER);
        store.run(&format!("echo a-password > {password}; team-part add-tenant third")).ok();
    });
    assert_eq!(store.sql("SELECT count(*) FROM notes__third"), "0");
}
