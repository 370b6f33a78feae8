//! Unfinished work on a branch, from the command or the tool to a colleague's brief.

use std::thread;

use agent_memory_tests::{LocalTeam, each, eventually};
use jiff::Timestamp;
use serde_json::json;

use super::code_hooks::records;
use super::laptop::{Session, team_with_a_shop};
use crate::service::staleness::git;

fn brief(team: &LocalTeam, member: &str) -> Vec<String> {
    each(&records(&Session::of(team, member, "new").start()), "content")
}

#[test]
fn the_latest_handoff_opens_its_branchs_brief_and_is_told_nowhere_else() {
    let team = team_with_a_shop();
    let [first, second] = ["dev1", "dev2"].map(|member| Session::of(&team, member, member));
    first.cli("add --pin Store money as cents").ok();
    first.cli("add Invoices are numbered per year").ok();
    git(&team, "switch -qc refunds");
    first.cli("handoff Goal: refunds. Next: rounding").says("[handoff for refunds]");
    let text = "Goal: refunds. Done: rounding in src/pool.py. Next: the ledger";
    let latest = second.cli(&format!("handoff --json '{text}'")).json();
    assert_eq!(
        (&latest["similar"], latest["replaced_handoffs"].as_array().unwrap().len()),
        (&json!([]), 1)
    );
    first.cli("handoff --private My own doubts").ok();
    let [rule, note] = ["Store money as cents", "Invoices are numbered per year"];
    assert_eq!(brief(&team, "dev2"), [rule, text, note]);
    assert_eq!(brief(&team, "dev1"), [rule, "My own doubts", text, note]);
    let mut client = team.ssh("dev2");
    assert_eq!(client.find(json!({ "status": "superseded" })), ["Goal: refunds. Next: rounding"]);

    git(&team, "switch -qc other");
    client.settle();
    let elsewhere = Session::of(&team, "dev2", "elsewhere");
    let started = elsewhere.start();
    assert!(!started.contains("Goal") && !started.contains("leaves out"), "{started}");
    assert_eq!(elsewhere.prompt("refunds: rounding, and the ledger"), "");
    let read = json!({ "tool_input": { "file_path": "src/pool.py" } });
    assert_eq!(elsewhere.hook("file", read), "");
    assert_eq!(client.search("refunds and the ledger")[0], text);
    // The same words on another branch are another handoff.
    assert_eq!(second.cli(&format!("handoff --json '{text}'")).json()["duplicate"], false);
    assert_eq!(brief(&team, "dev2"), [rule, text, note]);

    let days = "SELECT DISTINCT date_part('day', expires_at - created_at) FROM notes WHERE handoff";
    assert_eq!(team.sql(days), "14");
    client.call("add_memory", json!({ "content": "Old", "handoff": true, "branch": "other", "project": "acme/shop", "expires_at": "2020-01-01" }));
    assert_eq!(brief(&team, "dev2"), [rule, note]);
    client.fails(
        "add_memory",
        json!({ "content": "Where?", "handoff": true }),
        "INVALID_ARGUMENT: a handoff is for one branch",
    );
    git(&team, "switch -q --detach");
    second.cli("handoff Where").fails("a handoff is for a branch");
}

#[test]
fn a_handoff_ends_when_its_branch_is_merged_in_any_way_and_not_before() {
    let team = team_with_a_shop();
    let session = Session::of(&team, "dev1", "a");
    git(&team, "switch -qc fresh");
    session.cli("handoff Nothing is committed yet").ok();
    for (branch, merge) in [
        ("merged", "merge --no-ff -qm Done merged"),
        ("forwarded", "merge --ff-only -q forwarded"),
        ("squashed", "merge --squash -q squashed; git commit -qm Done"),
    ] {
        git(&team, &format!("switch -qc {branch} main"));
        team.commit("~/shop", &[(&format!("{branch}.py"), &format!("def {branch}(): pass\n"))]);
        session.cli(&format!("handoff Work on {branch}")).ok();
        assert_eq!(brief(&team, "dev2"), [format!("Work on {branch}")]);
        team.commit("~/shop", &[(&format!("{branch}.py"), &format!("def {branch}(): return 1\n"))]);
        git(
            &team,
            &format!(
                "switch -q main; git commit -qm 'merge {branch} notes' --allow-empty; git switch -q {branch}"
            ),
        );
        assert_eq!(brief(&team, "dev2").len(), 1, "a message is no merge");
        git(
            &team,
            &format!("switch -q main; git reset -q HEAD~; git {merge}; git switch -q {branch}"),
        );
        assert!(brief(&team, "dev2").is_empty(), "{branch}");
        // Git's times are whole seconds.
        let merged_at = Timestamp::now().as_second();
        eventually("a second has passed", || Timestamp::now().as_second() > merged_at);
        session.cli("handoff Part two").ok();
        assert_eq!(brief(&team, "dev2"), ["Part two"], "{branch}");
    }
    git(&team, "switch -q fresh");
    assert_eq!(brief(&team, "dev2"), ["Nothing is committed yet"]);
    git(&team, "switch -q main");
    session.cli("handoff Work on the trunk").ok();
    assert_eq!(brief(&team, "dev2"), ["Work on the trunk"]);
    session.cli(&format!("handoff Goal: much. {} Next: rest", "Done: more. ".repeat(400))).ok();
    let long = brief(&team, "dev2").remove(0);
    assert!(
        long.len() < 2600 && long.starts_with("Goal") && long.ends_with("Next: rest"),
        "{long}"
    );
}

#[test]
fn of_handoffs_at_the_same_moment_one_stands_and_an_edit_or_an_export_keeps_it_one() {
    let team = LocalTeam::start();
    thread::scope(|scope| {
        for member in ["dev1", "dev2", "dev3"] {
            let mut client = team.ssh(member);
            scope.spawn(move || {
                for turn in 0..5 {
                    let content = format!("Turn {turn} of {member}");
                    client.add_with(json!({ "content": content, "handoff": true, "branch": "b", "project": "p" }));
                }
            });
        }
    });
    let mut client = team.ssh("dev1");
    assert_eq!(client.find(json!({})).len(), 1);

    let id = client.add_with(json!({ "content": "A plain note", "branch": "b", "project": "p" }));
    client.call("update_memory", json!({ "id": id, "handoff": true }));
    let edited = client
        .call("update_memory", json!({ "id": id, "content": "Edited elsewhere", "branch": "c" }));
    assert_eq!(
        [&edited["memory"]["handoff"], &edited["memory"]["branch"]],
        [&json!(true), &json!("b")]
    );
    assert_eq!(client.find(json!({})), ["Edited elsewhere"]);

    client.fails(
        "update_memory",
        json!({ "id": id, "pinned": true }),
        "INVALID_ARGUMENT: a handoff is told only",
    );
    let unending = client.call("update_memory", json!({ "id": id, "expires_at": "never" }));
    assert!(unending["memory"]["expires_at"].is_string());

    let (records, mut elsewhere) =
        (client.call("export_database", json!({}))["records"].take(), team.ssh("admin1"));
    elsewhere.call("import_database", json!({ "records": records }));
    let imported = elsewhere.call("query_memories", json!({}))["results"].take();
    assert_eq!(each(&imported, "handoff"), ["true"]);
    assert_eq!(imported[0]["expires_at"], unending["memory"]["expires_at"]);
    let lasting =
        client.call("update_memory", json!({ "id": id, "handoff": false }))["memory"].take();
    assert!(lasting["handoff"].is_null() && lasting["expires_at"].is_null(), "{lasting}");
}

#[test]
fn to_share_an_older_handoff_or_to_purge_an_editor_leaves_the_teams_standing() {
    let team = LocalTeam::start();
    let [mut first, mut second] = ["dev1", "dev2"].map(|member| team.ssh(member));
    let old = first.add_with(
        json!({ "content": "Old", "handoff": true, "branch": "b", "visibility": "private" }),
    );
    second.add_with(json!({ "content": "New", "handoff": true, "branch": "refs/heads/b" }));
    first.call("update_memory", json!({ "id": old, "visibility": "team" }));
    let brief = second.call("recall_for_brief", json!({ "branch": "b" }));
    assert_eq!(each(&brief["handoffs"], "content"), ["New"]);

    let plain = second.add("A lasting note");
    first.call("update_memory", json!({ "id": plain, "handoff": true, "branch": "c" }));
    team.cli("purge --user dev1 --tenant local --yes").ok();
    let note = second.call("get_memory", json!({ "id": plain }))["memory"].take();
    assert!(note["handoff"].is_null() && note["expires_at"].is_null(), "{note}");
}
