//! Anchors, marks and branches, as the server finds them at each sync.

use agent_memory_tests::{LocalTeam, Mcp, Private, Tenants, each};
use serde_json::{Value, json};

pub const CONFIG: &str =
    "TIMEOUT = 30\n\n\ndef parse_config(path):\n    return open(path).read()\n";
pub const NOTE: &str = "parse_config caches its result, so restart after changing the config";
const POOL: &str = "class Pool:\n    def drain_all(self):\n        self.sockets.clear()\n";

/// A repository in `~/shop`, whose project is `acme/shop`.
pub fn make_shop(store: &Private) {
    store.commit("~/shop", &[("src/config.py", CONFIG), ("src/pool.py", POOL)]);
    git(store, "remote add origin git@git.test:acme/shop");
}

pub fn git(store: &Private, line: &str) -> String {
    store.run(&format!("cd ~/shop; git {line}")).ok()
}

/// Runs `add` in the work tree, and gives the note's id.
pub fn add(store: &Private, arguments: &str) -> String {
    let added =
        store.run(&format!("cd ~/shop; agent-memory --local add --json {arguments}")).json();
    added["memory"]["id"].as_str().unwrap().into()
}

pub fn with_a_source() -> Private {
    let store = Private::start();
    make_shop(&store);
    store.cli("docs add ~/shop").ok();
    store
}

pub fn read(client: &mut Mcp, id: &str) -> Value {
    client.call("get_memory", json!({ "id": id }))["memory"].take()
}

fn reasons(client: &mut Mcp, id: &str) -> String {
    let marks = read(client, id)["stale"].take();
    if marks.is_null() { String::new() } else { each(&marks, "reason").join(" ") }
}

#[test]
fn a_note_is_marked_when_its_code_goes_moves_or_changes_and_cleared_when_it_comes_back() {
    let store = with_a_source();
    let mut client = store.mcp();
    let ids = [
        NOTE,
        "src/pool.py is not thread-safe",
        "We keep TIMEOUT = 30 for the slow bank",
        "Ask ops about vault_unseal",
    ]
    .map(|note| add(&store, &format!("'{note}'")));
    let mut marks = || {
        store.cli("docs sync").ok();
        ids.each_ref().map(|id| reasons(&mut client, id))
    };
    store.commit(
        "~/shop",
        &[("src/config.py", &format!("{CONFIG}# An edit that bears on no note.\n"))],
    );
    assert_eq!(marks(), ["", "", "", ""]);

    git(&store, "mv src/pool.py src/sockets.py");
    let changed = CONFIG.replace("30", "60").replace("parse_config", "load_config")
        + "# It was parse_config.\n";
    store.commit(
        "~/shop",
        &[("src/config.py", &changed), ("CHANGELOG.md", "parse_config is renamed")],
    );
    let commit = git(&store, "rev-parse HEAD");
    assert_eq!(marks(), ["gone", "moved", "changed", ""]);

    let note = read(&mut store.mcp(), &ids[0]);
    assert_eq!(
        note["anchors"],
        json!([{ "kind": "symbol", "name": "parse_config", "path": "src/config.py" }])
    );
    assert_eq!(note["stale"][0]["commit"], commit);
    for command in [&format!("show {}", ids[0]), "search --stale", "review show --all", "digest"] {
        store.cli(command).says(&commit[..10]);
    }
    store.cli("reconcile --all").says("made 1 proposal(s)");

    git(&store, "-c user.name=dev -c user.email=dev@host revert --no-edit HEAD");
    assert_eq!(marks(), ["", "", "", ""]);
}

#[test]
fn a_stale_note_ranks_lower_until_it_is_confirmed_or_corrected() {
    let store = with_a_source();
    let mut client = store.mcp();
    let [confirmed, corrected] =
        [NOTE, "Pool.drain_all drops open sockets"].map(|it| add(&store, &format!("'{it}'")));
    store.commit(
        "~/shop",
        &[
            ("src/config.py", "TIMEOUT = 30\n"),
            ("src/pool.py", &POOL.replace("drain_all", "close_all")),
        ],
    );
    store.cli("docs sync").ok();
    let hit = client.call("query_memories", json!({ "query": "parse_config", "explain": true }))["results"][0].take();
    assert!(
        hit["id"] == confirmed && hit["explanation"]["parts"]["trust"].as_f64().unwrap() < 0.0,
        "{hit}"
    );

    let note =
        client.call("update_memory", json!({ "id": confirmed, "confirm": true }))["memory"].take();
    assert_eq!(json!([note["stale"], note["confirmed_by"]]), json!([null, store.user()]));
    client.call(
        "update_memory",
        json!({ "id": corrected, "content": "Pool.close_all drops open sockets" }),
    );
    store.cli("docs sync").ok();
    assert_eq!(client.find(json!({ "stale": true })), [""; 0]);
    assert_eq!(
        client.find(json!({ "file": "src/pool.py" })),
        ["Pool.close_all drops open sockets"]
    );

    store.commit("~/shop", &[("src/pool.py", "class Pool:\n    pass\n")]);
    store.cli("docs sync").ok();
    assert_eq!(reasons(&mut client, &corrected), "gone");
}

#[test]
fn a_reviewer_confirms_or_forgets_a_stale_note_and_can_undo_that() {
    let store = with_a_source();
    let (mut client, id) = (store.mcp(), add(&store, &format!("'{NOTE}'")));
    store.commit("~/shop", &[("src/config.py", "TIMEOUT = 30\n")]);
    store.cli("docs sync").ok();
    store.cli("review reject --all").says("Nothing of that kind");
    for (verb, status) in [("accept", "active"), ("reject", "forgotten")] {
        let decision =
            store.cli(&format!("review {verb} --all --kind stale --json")).json()["decisions"][0]
                .take();
        assert_eq!(
            json!([decision["kind"], read(&mut client, &id)["status"]]),
            json!(["stale", status])
        );
        store.cli("review").says("Nothing waits");
        store.cli(&format!("undo {}", decision["id"])).says("as it was");
        store.cli("docs sync").ok();
        assert_eq!(reasons(&mut client, &id), "gone");
    }
}

#[test]
fn a_note_carries_its_branch_until_that_is_merged_by_a_squash() {
    let store = with_a_source();
    let mut client = store.mcp();
    git(
        &store,
        "clone -q . ~/laptop; git -C ~/laptop switch -qc retries; git -C ~/laptop remote set-url origin git@git.test:acme/shop",
    );
    store.commit(
        "~/laptop",
        &[("src/retry.py", "def retry_later(job):\n    job.requeue(delay=5)\n")],
    );
    let added = store
        .run("cd ~/laptop; agent-memory --local add --json retry_later must not be nested")
        .json();
    let id = added["memory"]["id"].as_str().unwrap();
    store.cli("docs sync").ok();
    let note = read(&mut client, id);
    assert_eq!(json!([note["branch"], note["stale"]]), json!(["retries", null]));
    assert_eq!(client.find(json!({ "branch": "retries" })).len(), 1);

    store.run("cp ~/laptop/src/retry.py ~/shop/src").ok();
    store.commit("~/shop", &[]);
    store.cli("docs sync").ok();
    let note = read(&mut client, id);
    assert_eq!(json!([note["branch"], note["anchors"][0]["path"]]), json!([null, "src/retry.py"]));
}

#[test]
fn a_path_that_leaves_the_repository_is_refused_and_an_unknown_commit_gives_no_mark() {
    let store = with_a_source();
    let mut client = store.mcp();
    for path in ["../secrets.env", "/etc/passwd", "src/../../x", "C:\\x"] {
        client.fails("add_memory", json!({ "content": "x", "files": [path] }), "INVALID_ARGUMENT");
        client.fails("query_memories", json!({ "file": path }), "INVALID_ARGUMENT");
    }
    client.fails(
        "add_memory",
        json!({ "content": "x", "commit": "--output=x" }),
        "INVALID_ARGUMENT",
    );
    let id = client
        .add_with(json!({ "content": NOTE, "project": "acme/shop", "commit": "f".repeat(40) }));
    store.commit("~/shop", &[("src/config.py", "TIMEOUT = 30\n")]);
    store.cli("docs sync").ok();
    assert_eq!(reasons(&mut client, &id), "");
}

#[test]
fn a_private_notes_anchors_marks_and_edges_reach_nobody_else() {
    let team = LocalTeam::start();
    make_shop(&team);
    team.cli("docs add ~/shop").ok();
    let (mut dev1, mut dev2) = (team.ssh("dev1"), team.ssh("dev2"));
    let shared = dev2.add_with(json!({ "content": "The config file is read anew, so a change of the config needs no restart", "project": "acme/shop" }));
    let commit = git(&team, "rev-parse HEAD");
    let content = "The config file is no longer read anew by parse_config, so a change of the config needs a restart";
    let note = json!({ "content": content, "project": "acme/shop", "commit": commit, "conflicts_with": shared });
    let id = dev1.add_with(note);
    dev2.call("rate_memory", json!({ "id": id, "rating": "helpful" }));
    team.commit("~/shop", &[("src/config.py", "TIMEOUT = 30\n")]);
    team.cli("docs sync").ok();
    dev1.call("update_memory", json!({ "id": id, "visibility": "private" }));
    assert_eq!(reasons(&mut dev1, &id), "gone");

    let seen = [
        dev2.call("get_memory", json!({ "id": shared })),
        dev2.call("query_memories", json!({ "file": "src" })),
        dev2.call("query_memories", json!({ "needs_review": true })),
        dev2.call("explore_graph", json!({ "start": "src/config.py", "depth": 3 })),
        dev2.call("complete_id", json!({ "prefix": "m" })),
        team.cli("review --json").json(),
        team.cli("digest --json").json(),
    ];
    assert!(seen.iter().all(|result| !result.to_string().contains(&id)), "{seen:?}");
    assert_eq!(seen[6]["tenants"][0]["in_doubt"], 0);
    for table in ["checks", "anchors", "reversals", "ratings", "uses"] {
        let audience = if table == "reversals" { "audience || newer_audience" } else { "audience" };
        let count = |member| {
            let sql = format!(
                "SET memory.member = '{member}'; SELECT count(*) FROM {table} WHERE {audience} <> ''"
            );
            team.raw_sql("local", "local", &sql).ok()
        };
        assert!(count("dev1") != "0" && count("dev2") == "0", "{table}");
    }
}

#[test]
fn a_branch_that_a_source_has_checked_out_is_not_merged_until_the_trunk_has_it() {
    let store = with_a_source();
    let mut client = store.mcp();
    git(&store, "switch -qc retries");
    store.commit("~/shop", &[("src/retry.py", "def retry_later(job):\n    job.requeue()\n")]);
    let id = add(&store, "retry_later must not be nested");
    for (state, branch) in [
        ("status", json!("retries")),
        ("switch -q --detach", json!("retries")),
        ("switch -q main", json!("retries")),
        ("merge -q retries; git switch -qc next", Value::Null),
    ] {
        git(&store, state);
        store.cli("docs sync").ok();
        assert_eq!(read(&mut client, &id)["branch"], branch, "after {state}");
    }
}

#[test]
fn marks_that_cannot_be_decoded_are_an_error_and_not_a_note_without_marks() {
    let store = with_a_source();
    let id = add(&store, &format!("'{NOTE}'"));
    store.sql(r#"UPDATE checks SET stale = '[{"anchor": 7}]'"#);
    store.mcp().fails(
        "get_memory",
        json!({ "id": id }),
        &format!("INTERNAL: the stored marks of {id}"),
    );
}

#[test]
fn every_new_field_survives_an_export_and_an_import() {
    let store = with_a_source();
    let mut client = store.mcp();
    let other = add(&store, "The config is read anew for each request");
    git(&store, "switch -qc work");
    let id = add(&store, &format!("--pin --expires 2099-01-01 --about src/pool.py '{NOTE}'"));
    git(&store, "switch -q main");
    client.call("update_memory", json!({ "id": id, "conflicts_with": other }));
    store
        .run(&format!(
            "cd ~/shop; agent-memory --local confirm {id}; agent-memory --local rate {id} helpful"
        ))
        .ok();
    store.commit("~/shop", &[("src/config.py", "TIMEOUT = 30\n")]);
    store.cli("docs sync").ok();

    store.add_store("~/copy");
    store.cli("export | agent-memory --local=~/copy import -").ok();
    let copy =
        store.run(&format!("agent-memory --local=~/copy show --json {id}")).json()["memory"].take();
    let original = read(&mut client, &id);
    for field in "files anchors stale commit confirmed_by confirmed_at pinned expires_at conflicts"
        .split(' ')
    {
        assert!(
            !copy[field].is_null() && copy[field] == original[field],
            "{field}: {copy} {original}"
        );
    }
    assert_eq!(
        [&copy["provenance"]["ratings"], &original["ratings"]],
        [&json!({ "helpful": 1 }); 2]
    );
}

#[test]
fn drift_is_shown_and_told_and_exported_and_casts_no_doubt() {
    let store = with_a_source();
    let (id, mut client) = (add(&store, &format!("'{NOTE}'")), store.mcp());
    store.commit("~/shop", &[("src/config.py", &CONFIG.replace("open(path)", "cached(path)"))]);
    let commit = git(&store, "rev-parse HEAD");
    let hook = "cd ~/shop; echo '{}' | agent-memory --local hook session-start";
    store
        .run(hook)
        .says(&format!(r#""drift":[{{"anchor":"parse_config","commit":"{commit:.10}"}}]"#));
    store.cli("docs sync").ok();
    let note = read(&mut client, &id);
    let detail = "parse_config has changed in src/config.py (\"change\")";
    assert_eq!(
        note["drift"],
        json!([{ "anchor": "parse_config", "commit": commit, "detail": detail }])
    );
    assert_eq!(json!([note["stale"], note["review_reason"]]), json!([null, null]));
    store.run("cd ~/shop; agent-memory --local check").says("Nothing is stale");

    store.add_store("~/other");
    store.cli("export | agent-memory --local=$HOME/other import -").ok();
    store.run(&format!("agent-memory --local=$HOME/other show {id}")).says("drift since");
    store.cli(&format!("confirm {id}")).ok();
    assert_eq!(read(&mut client, &id)["drift"], json!(null));
}

#[test]
fn a_stale_note_that_is_accepted_in_review_loses_its_dead_anchor_at_once() {
    let store = with_a_source();
    let (id, mut client) = (add(&store, "'parse_config calls Pool.drain_all'"), store.mcp());
    store.commit("~/shop", &[("src/config.py", "")]);
    store.cli("docs sync").ok();
    assert_eq!(reasons(&mut client, &id), "gone");
    store.cli(&format!("review accept {id}")).ok();
    for _ in 0..2 {
        assert_eq!(each(&read(&mut client, &id)["anchors"], "name"), ["Pool.drain_all"]);
        store.cli("docs sync").ok();
    }
}
