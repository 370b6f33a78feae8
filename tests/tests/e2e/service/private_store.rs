//! `--local`: starting, recovering and stopping.

use std::thread;

use agent_memory_tests::{Private, Run, eventually};
use serde_json::json;

const PARTS: &str = "agent-memory --local=|bin/postgres";

#[test]
fn clients_that_start_at_once_share_one_store_until_it_is_stopped() {
    let store = Private::cold();
    thread::scope(|scope| {
        let store = &store;
        (0..6).for_each(|number| {
            drop(scope.spawn(move || store.cli(&format!("add note {number}")).ok()))
        });
    });
    assert_eq!((store.mcp().count(), store.processes(PARTS).len()), (6, 3));

    store.cli("stop").says("Stopped");
    assert_eq!(store.processes(PARTS).len(), 0);
    store.cli("stop").says("Nothing was running");
    assert_eq!(store.mcp().count(), 6);
}

#[test]
fn a_call_restarts_whichever_part_was_killed() {
    let store = Private::with_its_own_model_service();
    let mut client = store.mcp();
    for (number, part) in
        ["--local=.* models", "--local=.* worker", "bin/postgres"].into_iter().enumerate()
    {
        store.signal("KILL", part);
        eventually("the write goes in", || {
            client.attempt("add_memory", json!({ "content": part })).is_ok()
        });
        client.settle();
        assert_eq!(client.count(), number as u64 + 1);
        eventually("all three parts run", || store.processes(PARTS).len() == 3);
    }
}

#[test]
fn it_checks_its_key_like_any_server() {
    let store = Private::start();
    let mut client = store.mcp();
    store.cli("key revoke").ok();
    client.fails("healthcheck", json!({}), "UNAUTHORIZED");
    store.server().run().is_refused("unknown or revoked");
    store.cli("key rotate").ok();
    assert_eq!(client.count(), 0);
}

#[test]
fn a_private_store_gets_the_checks_that_apply() {
    Private::start().cli("doctor").says("ok       row-level security");
}
