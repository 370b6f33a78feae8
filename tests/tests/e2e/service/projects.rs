//! Which project a note lands in.

use agent_memory_tests::{Mcp, Private, Run, each};
use serde_json::json;

/// Makes a repository with remotes such as `origin=acme/api`.
fn clone(store: &Private, folder: &str, remotes: &str) {
    let remote = |pair: &str| format!("; git remote add {}", pair.replace('=', " git@git.test:"));
    let remotes: String = remotes.split_whitespace().map(remote).collect();
    store.run(&format!("mkdir -p {folder}/src; cd {folder}; git init -q{remotes}")).ok();
}

/// The project that a command, a hook, `connect` and the server itself each give a note there.
#[track_caller]
fn project_in(store: &Private, folder: &str) -> String {
    let run = |arguments: &str| {
        store.command(&format!("cd {folder}/src; exec agent-memory --local {arguments}"))
    };
    let mut notes = vec![run(&format!("add --json 'by hand in {folder}'")).run().json()];
    for door in ["stdio", "connect"] {
        let note = json!({ "content": format!("through {door} in {folder}") });
        notes.push(Mcp::open(run(door)).call("add_memory", note));
    }
    let turn = format!("The captured turn in {folder} says that the cache needs warming first.");
    let input = json!({ "session_id": folder, "last_assistant_message": turn });
    run("hook stop --capture").run_with(input.to_string()).ok();
    let captured = store.mcp().call("query_memories", json!({ "session_id": folder }));
    let mut projects = each(&captured["results"], "project");
    projects.extend(notes.iter().map(|it| it["memory"]["project"].as_str().unwrap().to_owned()));
    assert_eq!(projects, [projects[0].as_str(); 4]);
    projects.remove(0)
}

#[test]
fn every_way_in_gives_a_work_tree_the_project_that_the_team_has() {
    let store = Private::start();
    let mut client = store.mcp();
    for (content, project) in [("Options are parsed lazily", "pallets/click"), ("x", "acme/redis")]
    {
        client.add_with(json!({ "content": content, "project": project }));
    }
    for (folder, remotes, project) in [
        ("~/work/acme/billing", "upstream=acme/billing", "acme/billing"),
        ("~/work/acme/ledger", "", "ledger"),
        ("~/click", "origin=dev1/click upstream=pallets/click", "pallets/click"),
        ("~/named", "origin=dev2/click pallets=pallets/click", "pallets/click"),
        ("~/renamed", "origin=dev1/my-click upstream=pallets/click", "pallets/click"),
        ("~/redis", "origin=acme/redis upstream=redis/redis", "acme/redis"),
        ("~/shop", "origin=acme/shop upstream=acme/template", "acme/shop"),
    ] {
        clone(&store, folder, remotes);
        assert_eq!(project_in(&store, folder), project, "{remotes}");
    }
    let told = store.run("cd ~/click; agent-memory --local hook prompt --explain 'the parser'");
    told.says("Searched: pallets/click");
}

#[test]
fn names_that_differ_only_in_spelling_are_one_project() {
    let store = Private::start();
    let mut client = store.mcp();
    let names = ["Cafe\u{301}", "Café", "CAFÉ", "API", "api", "ＡＰＩ"];
    let records: Vec<_> =
        names.iter().map(|name| json!({ "content": name, "project": name })).collect();
    let report = client.call("import_database", json!({ "records": records }));
    assert_eq!(report["projects"], json!({ "API": 3, "Café": 3 }));
    for name in names {
        let again = client.call("add_memory", json!({ "content": names[0], "project": name }));
        assert!(["API", "Café"].contains(&again["memory"]["project"].as_str().unwrap()));
    }
    let listed = client.call("list_projects", json!({}))["projects"].take();
    assert_eq!([each(&listed, "name"), each(&listed, "count")], [["API", "Café"], ["4", "3"]]);
    assert_eq!(client.find(json!({ "project": "ｃａｆｅ\u{301}", "query": "café" })).len(), 3);
    client.fails(
        "add_memory",
        json!({ "content": "x", "project": "\u{200b}" }),
        "INVALID_ARGUMENT",
    );

    for repo in [
        "https://contoso.visualstudio.com/Web/_git/cart",
        "contoso@vs-ssh.visualstudio.com:v3/contoso/Web/cart",
    ] {
        client.add_with(json!({ "content": repo, "repo": repo }));
    }
    assert_eq!(client.find(json!({ "project": "contoso/web/cart" })).len(), 2);
}
