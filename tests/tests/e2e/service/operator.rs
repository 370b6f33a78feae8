//! What the operator's commands report.

use agent_memory_tests::{Private, each};
use serde_json::json;

const NOTE: &str = "A release needs a green canary for ten minutes before it goes on";

#[test]
fn doctor_says_that_no_chat_model_is_set_and_that_is_no_fault() {
    let store = Private::start();
    store.cli("doctor").says("unset    chat model\n           none is set");
    let report = store.cli("doctor --json").json();
    let checks = report["checks"].as_array().unwrap();
    let check = checks.iter().find(|check| check["name"] == "chat model").unwrap();
    assert_eq!(json!([report["ok"], check["status"]]), json!([true, "ok"]));
    assert!(each(&check["findings"], "cause")[0].starts_with("none is set"));
}

/// A store with one proposal, to promote a note into a file that has no heading.
fn store_with_a_proposal() -> Private {
    let store = Private::start();
    store.commit("~/handbook", &[("guide.md", "A release leaves on Tuesdays.\n")]);
    store.cli("docs add ~/handbook --promote").ok();
    store.mcp().add_with(json!({ "content": NOTE, "project": "handbook" }));
    store.cli("reconcile --all").says("made 1 proposal(s)");
    store
}

#[test]
fn review_names_no_heading_for_a_file_that_has_none() {
    let store = store_with_a_proposal();
    store.cli("review show --all").says("it would go to handbook/guide.md\n");
    assert_eq!(each(&store.cli("review --json").json()["items"], "place"), ["handbook/guide.md"]);
}

#[test]
fn a_sync_and_the_undoing_of_a_rejection_are_audited() {
    let store = store_with_a_proposal();
    let records = |tool: &str| store.cli(&format!("audit --json --tool {tool}")).json();
    let before = each(&records("docs")["records"], "status").len();
    store.cli("docs sync").ok();
    assert_eq!(each(&records("docs")["records"], "status"), vec!["OK"; before + 1]);

    let rejected = store.cli("review reject --all --json").json()["decisions"][0].take();
    store.cli(&format!("undo {}", rejected["id"].as_str().unwrap())).says("back in the queue");
    assert_eq!(records("undo")["records"][0]["affected"], json!([rejected["note"]]));
}

#[test]
fn a_merged_promotion_is_marked_after_a_squash_and_after_a_rewording() {
    for merge in [
        "git merge --squash agent-memory/local; git commit -m Squashed",
        "git merge agent-memory/local; sed -i s/green/blue/ guide.md; git commit -am Reworded",
    ] {
        let store = store_with_a_proposal();
        store.cli("review accept --all").ok();
        let marks = || {
            let digest = store.cli("digest --json").json();
            let logged = store.cli("review log --json").json()["decisions"][0].take();
            assert_eq!(logged["state"], "applied");
            let has_time = logged["promotion"]["merged_at"].is_string();
            json!([digest["tenants"][0]["promotions"][0]["merged"], logged["merged"], has_time])
        };
        assert_eq!(marks(), json!([false, false, false]));
        store.run(&format!("cd ~/handbook; {merge}")).ok();
        assert_eq!(marks(), json!([true, true, true]), "{merge}");
        store.cli("review log").says("applied  true");
    }
}
