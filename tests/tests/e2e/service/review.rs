//! The review queue.

use agent_memory_tests::each;
use serde_json::json;

use crate::service::reconcile::store;

#[test]
fn guessed_projects_are_confirmed_rejected_or_retagged_in_bulk_and_undone() {
    let store = store();
    let mut client = store.mcp();
    let mut add =
        |content: &str, path: &str| client.add_with(json!({ "content": content, "path": path }));
    let [_, edited, confirmed, rejected] =
        [("a", "/w/shop/cart"), ("b", "/w/shop"), ("c", "/api"), ("d", "/scratch")]
            .map(|(a, b)| add(a, b));
    client.add_with(json!({ "content": "mine", "path": "/w/shop", "visibility": "private" }));
    let queue = |filters: &str| {
        each(&store.cli(&format!("review --json {filters}")).json()["items"], "content")
    };
    assert_eq!(
        (queue(""), queue("--in api")),
        (vec!["a".into(), "b".into(), "c".into(), "d".into()], vec!["c".into()])
    );

    store.cli(&format!("review accept {confirmed} mnosuchnote")).fails("is not in the queue");
    store.cli(&format!("review accept {confirmed}")).ok();
    store.cli(&format!("review reject {rejected}")).ok();
    let retagged =
        store.cli("review retag --all --path '**/shop' --project shop --tag web --json").json();
    assert_eq!(queue(""), [""; 0]);
    assert_eq!(client.find(json!({ "project": "shop", "tags": ["web"] })), ["b", "a"]);
    assert_eq!(client.find(json!({ "project": "general" })), ["d"]);

    client.call("update_memory", json!({ "id": edited, "project": "checkout" }));
    store.cli(&format!("undo {}", retagged["decisions"][0]["run"])).says("has been changed since");
    assert_eq!(queue(""), ["a"]);
    assert_eq!(client.find(json!({ "tags": ["web"] })), ["b"]);
}

#[test]
fn a_proposal_is_applied_only_while_its_note_and_its_source_allow_it() {
    let store = store();
    let mut client = store.mcp();
    let [hidden, edited, rejected, last] = ["one", "two", "three", "four"].map(|word| {
        client.add_with(json!({ "content": format!("Fact {word} on releases"), "project": "docs" }))
    });
    store.cli("reconcile --all").says("made 4 proposal(s)");
    client.call("update_memory", json!({ "id": hidden, "visibility": "private" }));
    client.call("update_memory", json!({ "id": edited, "content": "Now it says something else" }));
    for id in [&hidden, &edited] {
        store.cli(&format!("review accept {id}")).fails("is not in the queue");
    }
    let decision =
        store.cli(&format!("review reject --json {rejected}")).json()["decisions"][0]["id"].take();
    store.cli("reconcile --all").says("made 1 proposal(s)");
    store.cli(&format!("undo {decision}")).says("back in the queue");

    store.run("cd ~/handbook; git mv docs/guide.md docs/other.md; git commit -qm move").ok();
    store.cli(&format!("review accept {last}")).fails("guide.md is not committed");
    store.cli("docs add ~/handbook/docs").ok();
    store.cli(&format!("review accept {last}")).fails("--promote");
    assert_eq!(store.run("git -C ~/handbook branch").ok(), "* main");
    store.cli("docs add ~/handbook/docs --promote").ok();
    store.cli(&format!("review accept {last}")).says("other.md");
    let queue = store.cli("review --json").json()["items"].take();
    assert_eq!(each(&queue, "note"), [rejected, edited]);
}
