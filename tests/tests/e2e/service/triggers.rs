//! A note's triggers, as they are saved, changed, passed on, moved and erased.

use agent_memory_tests::{LocalTeam, Private, each};
use serde_json::{Value, json};

const FIELDS: [&str; 5] = ["when", "globs", "commands", "errors", "guard"];

fn triggers(note: &Value) -> Value {
    FIELDS.iter().map(|name| note[name].clone()).collect()
}

fn guarded() -> Value {
    json!({
        "content": "Only the pipeline applies the plan", "when": ["change the infrastructure"],
        "globs": "infra/*.{tf,tfvars}, prod/", "commands": ["terraform apply"],
        "errors": "[ERROR] state is locked, by the pipeline", "guard": true,
    })
}

#[test]
fn triggers_are_saved_edited_restored_and_moved() {
    let store = Private::start();
    let mut client = store.mcp();
    let note = client.call("add_memory", guarded())["memory"].take();
    let (id, saved) = (note["id"].as_str().unwrap(), triggers(&note));
    assert_eq!(
        json!([saved[1], saved[3]]),
        json!([["infra/*.{tf,tfvars}", "prod/"], [guarded()["errors"]]])
    );

    let edited = store
        .cli(&format!("edit {id} --json --glob '' --command 'tofu apply' --command 'tofu destroy'"))
        .json();
    assert_eq!(edited["changed"], json!(["globs", "commands"]));
    store.cli(&format!("show {id}")).says("  command: tofu destroy");
    let emptied = client.call("update_memory", json!({ "id": id, "commands": [] }));
    assert_eq!(emptied["changed"], json!(["commands", "guard"]));
    let restored = client.call("update_memory", json!({ "id": id, "restore_version": 1 }));
    assert_eq!(triggers(&restored["memory"]), saved);
    let repeated =
        store.cli("add --json --when 'add a bucket' Only the pipeline applies the plan").json();
    assert_eq!(json!([repeated["changed"], repeated["memory"]["guard"]]), json!([["when"], true]));

    store.add_store("~/other");
    store.cli("export > ~/notes.jsonl; agent-memory --local=$HOME/other import ~/notes.jsonl").ok();
    let versions = |store_option: &str| {
        let history =
            store.run(&format!("agent-memory {store_option} show --json {id}")).json()["history"]
                .take();
        Value::from_iter(history.as_array().unwrap().iter().map(triggers))
    };
    assert_eq!(versions("--local=$HOME/other"), versions("--local"));
    store.cli("import ~/notes.jsonl").says("0 updated, 1 already there");
}

#[test]
fn a_pattern_that_is_invalid_or_too_wide_is_refused_and_a_secret_in_one_is_masked() {
    let store = Private::start();
    let mut client = store.mcp();
    for (name, value, start) in [
        ("globs", json!(["**/*"]), r#"INVALID_ARGUMENT: globs: "**/*" would match every file"#),
        (
            "globs",
            json!(["src/{a"]),
            r#"INVALID_ARGUMENT: globs: "src/{a" has a { that is not closed"#,
        ),
        ("commands", json!(["*"]), r#"INVALID_ARGUMENT: commands: "*" would match too many"#),
        (
            "errors",
            json!(["Error: *"]),
            r#"INVALID_ARGUMENT: errors: "Error: *" would match nearly any"#,
        ),
        ("commands", json!(["a | b"]), r#"INVALID_ARGUMENT: commands: "a | b" is more than one"#),
        ("guard", json!(true), "INVALID_ARGUMENT: guard has nothing to stop"),
        ("when", json!(vec!["a"; 9]), "LIMIT_EXCEEDED: when has 9 entries"),
        ("errors", json!(["x".repeat(1025)]), "LIMIT_EXCEEDED: errors has 1025 bytes"),
    ] {
        let record = json!({ "content": "a", name: value });
        client.fails("add_memory", record.clone(), start);
        let report = client.call("import_database", json!({ "records": [record] }));
        assert!(each(&report["rejected"], "error")[0].starts_with(start), "{report}");
    }
    let everyday = json!({ "content": "a", "commands": ["cd"], "guard": true });
    client.fails(
        "add_memory",
        everyday,
        r#"INVALID_ARGUMENT: commands: a guard on "cd" would stop"#,
    );
    assert_eq!(client.count(), 0);
    let added = client
        .call("add_memory", json!({ "content": "a", "commands": ["mysql -u app -pVk7qm2Xw9Lp4"] }));
    assert_eq!(added["memory"]["commands"], json!(["mysql -u app -p[masked:password]"]));
}

#[test]
fn a_successor_takes_the_triggers_but_not_the_guard_and_a_team_note_none_of_a_private_one() {
    let store = Private::start();
    let mut client = store.mcp();
    let old = client.add_with(guarded());
    let other =
        client.add_with(json!({ "content": "Plans are reviewed", "commands": ["terraform plan"] }));
    let added = client.call(
        "add_memory",
        json!({ "content": "Anyone may apply", "supersedes": [old, other], "globs": [] }),
    );
    let expected = json!([
        guarded()["when"],
        null,
        ["terraform apply", "terraform plan"],
        [guarded()["errors"]],
        null
    ]);
    assert_eq!(triggers(&added["memory"]), expected);
    assert_eq!(each(&added["warnings"], "code"), ["GUARD_ENDED"]);

    let (team, plain) = (added["memory"]["id"].clone(), client.add("Apply from your laptop"));
    let secret = json!({ "content": "My notice is in", "commands": ["make resign"], "visibility": "private" });
    let private = client.add_with(secret);
    client.fails(
        "add_memory",
        json!({ "content": "b", "supersedes": [team, private] }),
        "INVALID_ARGUMENT: supersedes",
    );
    client.fails(
        "update_memory",
        json!({ "id": plain, "supersedes": [team, private] }),
        "INVALID_ARGUMENT: supersedes",
    );
    let shared = client.call("update_memory", json!({ "id": plain, "supersedes": private }));
    assert_eq!(shared["memory"]["commands"], Value::Null);
    let updated = client.call("update_memory", json!({ "id": plain, "supersedes": team }));
    assert_eq!(triggers(&updated["memory"]), expected);

    let stricter =
        json!({ "content": "Generated", "supersedes": plain, "globs": ["gen/**"], "guard": true });
    assert_eq!(client.call("add_memory", stricter)["memory"]["commands"], Value::Null);
    let private = client
        .add_with(json!({ "content": "I quit", "when": ["resign"], "visibility": "private" }));
    let successor = client.add_with(json!({ "content": "Builds use make", "supersedes": private }));
    let shared = client.call("update_memory", json!({ "id": successor, "visibility": "team" }));
    assert_eq!(
        json!([shared["memory"]["when"], each(&shared["warnings"], "code")]),
        json!([null, ["KEPT_PRIVATE"]])
    );
}

#[test]
fn when_finds_a_note_that_shares_no_word_with_the_task_and_anchors_nothing() {
    let store = Private::start();
    let mut client = store.mcp();
    client.settle();
    let rule = "Build indexes with CREATE INDEX CONCURRENTLY so the table stays writable";
    let id = client.add(rule);
    client.add("The search page shows twenty results, and loads slowly on phones");
    let task = json!({ "query": "speed up the slow customer look-up", "mode": "vector" });
    assert_ne!(client.find(task.clone())[0], rule);
    client.call(
        "update_memory",
        json!({ "id": id, "when": ["speed up a slow look-up", "tune src/db.py"] }),
    );
    assert_eq!(client.find(task)[0], rule);
    assert_eq!(client.find(json!({ "file": "src/db.py" })), [""; 0]);
}

#[test]
fn purging_a_user_takes_their_triggers_out_of_a_colleagues_note() {
    let team = LocalTeam::start();
    let mut dev1 = team.ssh("dev1");
    let id = dev1.add_with(json!({ "content": "Deploys are slow", "commands": ["make deploy"] }));
    let theirs =
        json!({ "id": id, "commands": ["make zebra"], "when": ["feed the zebra"], "guard": true });
    team.ssh("dev2").call("update_memory", theirs);
    team.cli("purge --yes --user dev2").ok();
    let note = dev1.call("get_memory", json!({ "id": id }));
    assert_eq!(triggers(&note["memory"]), json!([null, null, ["make deploy"], null, null]));
    assert!(!note.to_string().contains("zebra"), "{note}");
    assert_eq!(team.sql("SELECT count(*) FROM postings WHERE term = 'zebra'"), "0");
}
