//! Ratings, expiries and restores: nothing is lost on the way, and each reply says what changed.

use agent_memory_tests::{LocalTeam, Private, each};
use serde_json::{Value, json};

use super::staleness::read;

#[test]
fn forgetting_or_rating_a_note_that_a_colleague_has_corrected_fails() {
    let team = LocalTeam::start();
    let mut dev1 = team.ssh("dev1");
    let id = dev1.add("Staging listens on 5432");
    team.ssh("dev2")
        .call("update_memory", json!({ "id": id, "content": "Staging listens on 5433" }));
    dev1.fails("forget_memory", json!({ "id": id, "expected_version": 1 }), "VERSION_CONFLICT");
    let rating = json!({ "id": id, "rating": "wrong", "expected_version": 1 });
    dev1.fails("rate_memory", rating, "VERSION_CONFLICT");
    let cli = |line: String| team.run(&format!("agent-memory --ssh dev1@localhost {line}"));
    for command in [format!("forget {id}"), format!("confirm {id}"), format!("rate {id} wrong")] {
        cli(format!("{command} --expected-version 1")).fails("version 2 (by dev2)");
    }
    let note = read(&mut dev1, &id);
    assert_eq!(json!([note["version"], note["ratings"]]), json!([2, null]));
    cli(format!("forget {id} --expected-version 2")).says("Forgot");
}

#[test]
fn a_colleagues_reason_outlasts_hiding_and_a_private_one_is_never_shared() {
    let team = LocalTeam::start();
    let (mut dev1, mut dev2) = (team.ssh("dev1"), team.ssh("dev2"));
    let id = dev1.add("Staging listens on 5432");
    dev2.call("rate_memory", json!({ "id": id, "rating": "wrong", "reason": "it moved" }));
    dev1.call("update_memory", json!({ "id": id, "visibility": "private" }));
    dev1.call("rate_memory", json!({ "id": id, "rating": "wrong", "reason": "zebra" }));
    dev1.call("update_memory", json!({ "id": id, "visibility": "team" }));
    assert_eq!(read(&mut dev2, &id)["review_reason"], "it was rated wrong: it moved");
    assert!(!dev2.call("export_database", json!({})).to_string().contains("zebra"));
}

#[test]
fn only_a_new_text_or_a_confirmation_clears_the_votes() {
    let store = Private::start();
    let mut client = store.mcp();
    let id = client.add_with(json!({ "content": "Drain the pool first", "files": ["a.py"] }));
    let mut votes_after = |mut edit: Value| {
        client.call("rate_memory", json!({ "id": id, "rating": "wrong" }));
        edit["id"] = json!(id);
        client.call("update_memory", edit)["memory"]["ratings"]["wrong"].take()
    };
    assert_eq!(votes_after(json!({ "files": ["b.py"] })), 1);
    assert_eq!(votes_after(json!({ "commit": "abcdef1" })), 1);
    assert_eq!(votes_after(json!({ "content": "Drain the pool first", "pinned": true })), 1);
    assert_eq!(votes_after(json!({ "confirm": true })), Value::Null);
    assert_eq!(votes_after(json!({ "restore_version": 1 })), 1);
    assert_eq!(votes_after(json!({ "content": "Drain the pool last" })), Value::Null);
}

#[test]
fn repeating_a_note_without_an_expiry_makes_it_last_and_the_reply_says_so() {
    let store = Private::start();
    store.cli("add --expires 1d The freeze is on").ok();
    store.cli("add The freeze is on").says("changed: expires_at");
    let found = store.cli("search --json").json()["results"].take();
    assert_eq!(each(&found, "expires_at"), ["null"]);
}

#[test]
fn a_restore_names_every_field_that_it_changes_in_its_reply_and_in_history() {
    let store = Private::start();
    let mut client = store.mcp();
    let id = client.add("first");
    client.call("update_memory", json!({ "id": id, "content": "second" }));
    client.call("update_memory", json!({ "id": id, "pinned": true, "expires_at": "30d" }));
    let restored = client.call("update_memory", json!({ "id": id, "restore_version": 1 }));
    assert_eq!(restored["changed"], json!(["content", "pinned", "expires_at"]));
    let history = client.call("get_memory", json!({ "id": id }))["history"].take();
    assert_eq!(history[3]["changed"], restored["changed"]);
    assert_eq!(each(&history, "pinned"), ["null", "null", "true", "null"]);
    store.cli(&format!("show {id}")).says("(content pinned expires_at)");
}

#[test]
fn a_commands_date_is_a_day_in_the_users_zone() {
    let store = Private::start();
    // At any hour, one of these zones has a date that UTC has left behind or not reached.
    for zone in ["WEST+12", "EAST-14"] {
        let cli = |line: &str| store.run(&format!("export TZ={zone}; agent-memory --local {line}"));
        let end = store.run(&format!("TZ={zone} date -d '23:59:59' +%s")).ok();
        let note = cli(&format!("add --json --expires $(date +%F) {zone}")).json()["memory"].take();
        let expiry: jiff::Timestamp = note["expires_at"].as_str().unwrap().parse().unwrap();
        assert_eq!(expiry.as_second().to_string(), end);
        cli("search --since $(date +%F) --until $(date +%F)").says(zone);
    }
}

#[test]
fn rejecting_all_conflicts_forgets_the_older_notes_for_a_member_and_for_an_operator() {
    let team = LocalTeam::start();
    let mut dev1 = team.ssh("dev1");
    for (project, who) in [("a", "--local"), ("b", "--ssh dev2@localhost")] {
        let [first, second, third, fourth, fifth] = ["first", "second", "third", "fourth", "fifth"]
            .map(|content| dev1.add_with(json!({ "content": content, "project": project })));
        // A chain of three, and a pair whose older note names the newer.
        for (id, other) in [(&second, &first), (&third, &second), (&fourth, &fifth)] {
            dev1.call("update_memory", json!({ "id": id, "conflicts_with": other }));
        }
        team.run(&format!("agent-memory {who} review reject --all --kind conflict"))
            .says("the older note is forgotten");
        assert_eq!(dev1.find(json!({ "project": project })), ["fifth", "third"], "{who}");
    }
}

#[test]
fn rejecting_all_conflicts_forgets_no_team_note_for_a_private_one() {
    let team = LocalTeam::start();
    let ours = team.ssh("dev1").add("Releases leave on Tuesdays");
    let own = json!({ "content": "They do not", "visibility": "private", "conflicts_with": ours });
    team.ssh("dev2").add_with(own);
    team.run("agent-memory --ssh dev2@localhost review reject --all --kind conflict").ok();
    assert_eq!(read(&mut team.ssh("dev1"), &ours)["status"], "active");
}
