//! Versions, forgetting, and how a project is chosen.

use agent_memory_tests::each;
use serde_json::json;

#[test]
fn every_change_adds_a_version_and_can_be_undone() {
    let store = super::store();
    let mut client = store.mcp();
    let first = client
        .call("add_memory", json!({ "content": "builds use make", "tags": ["build"] }))["memory"]
        .take();
    let id = &first["id"];
    client.call("update_memory", json!({ "id": id, "content": "builds use ninja", "tags": [] }));
    assert_eq!(
        client.call("update_memory", json!({ "id": id, "content": "builds use ninja" }))["memory"]
            ["version"],
        2
    );
    client.call("forget_memory", json!({ "id": id, "reason": "outdated" }));
    assert_eq!(client.search("builds"), [""; 0]);
    assert_eq!(
        client.find(json!({ "query": "builds", "status": "forgotten" })),
        ["builds use ninja"]
    );
    assert_eq!(
        client.find(json!({ "query": "make", "as_of": first["created_at"] })),
        ["builds use make"]
    );
    client.fails("update_memory", json!({ "id": id, "content": "x" }), "CONFLICT");
    client.fails("update_memory", json!({ "id": id, "restore_version": 9 }), "NOT_FOUND");
    client.fails("update_memory", json!({ "id": id }), "INVALID_ARGUMENT: nothing to change");

    client.call("update_memory", json!({ "id": id, "restore_version": 1 }));
    assert_eq!(client.find(json!({ "query": "builds", "tags": ["BUILD"] })), ["builds use make"]);
    let history = client.call("get_memory", json!({ "id": id }))["history"].take();
    assert_eq!(each(&history, "change"), ["added", "edited", "forgotten", "restored"]);
    assert_eq!(
        (&history[1]["content"], &history[2]["reason"]),
        (&json!("builds use ninja"), &json!("outdated"))
    );
}

#[test]
fn a_failed_supersession_stores_nothing() {
    let store = super::store();
    let mut client = store.mcp();
    let old = client.add("old");
    let new = client.add_with(json!({ "content": "new", "supersedes": old }));
    client.fails(
        "add_memory",
        json!({ "content": "newer", "supersedes": old }),
        &format!("CONFLICT: {old} is already superseded by {new}"),
    );
    client.fails("add_memory", json!({ "content": "newer", "supersedes": "m0" }), "NOT_FOUND");
    client.fails("update_memory", json!({ "id": old, "supersedes": new }), "CONFLICT");
    assert_eq!(
        client.call("add_memory", json!({ "content": "new", "supersedes": old }))["duplicate"],
        true
    );
    assert_eq!(client.find(json!({ "status": "all" })), ["new", "old"]);
}

#[test]
fn the_first_rule_that_applies_gives_the_project() {
    let store = super::store();
    store.cli("tenant route --path '**/mono/billing' --project billing").ok();
    store
        .cli("tenant route --remote 'git@github.com:acme/infra-*' --project infra")
        .says("acme/infra-*");
    let mut client = store.mcp();
    for (number, (mut arguments, project, rule)) in [
        (json!({}), "general", "fallback"),
        (json!({ "project": "web", "path": "/w/mono/billing" }), "web", "explicit"),
        (
            json!({ "path": "/w/mono/billing/src", "repo": "git@github.com:acme/mono.git" }),
            "billing",
            "route",
        ),
        (json!({ "repo": "https://github.com/acme/infra-dns" }), "infra", "route"),
        (json!({ "repo": "git@github.com:Acme/api.git" }), "acme/api", "repo"),
        (json!({ "repo": "https://github.com/acme/api" }), "acme/api", "repo"),
        (json!({}), "acme/api", "inferred"),
        (json!({ "path": "/home/dev/code/web/src" }), "web", "inferred"),
        (json!({ "project": "API" }), "acme/api", "explicit"),
    ]
    .into_iter()
    .enumerate()
    {
        arguments["content"] = json!(number.to_string());
        let memory = &client.call("add_memory", arguments)["memory"];
        assert_eq!([&memory["project"], &memory["scope_source"]], [project, rule], "{number}");
    }
    assert_eq!(client.find(json!({ "needs_review": true })), ["7", "6", "0"]);
    let projects = client.call("list_projects", json!({}))["projects"].take();
    assert_eq!(
        (each(&projects, "name").join(" "), each(&projects, "count").join(" ")),
        ("acme/api billing general infra web".into(), "4 1 1 1 2".into())
    );

    store.cli("tenant route --path '**/mono/billing' --remove").ok();
    store.cli("tenant route --path '[' --project x").fails("glob");
    assert_eq!(each(&store.cli("tenant route --json").json()["routes"], "project"), ["infra"]);
}
