//! `purge` and `audit`.

use agent_memory_tests::{Database, Team, each};
use serde_json::json;

/// Every row of every table, as text.
fn everything(team: &Team) -> String {
    team.run("cd /; runuser -u postgres -- pg_dump memory 2> /dev/null").ok()
        + &team.sql("SELECT * FROM pg_stats WHERE schemaname = 'memory'")
}

#[test]
fn a_purged_note_is_gone_from_history_and_index() {
    let team = Team::start(Database::Timescale);
    let mut client = team.ssh("dev1");
    let old = client.add("an older fact");
    let id =
        client.add_with(json!({ "content": "zebra one", "tags": ["zebra"], "supersedes": old }));
    client.call("update_memory", json!({ "id": id, "content": "zebra two" }));
    team.sql("ANALYZE");

    team.run(&format!("agent-memory purge {id}")).fails("--yes");
    team.run(&format!("agent-memory purge --yes {id} m0")).fails("nothing was erased");
    team.run(&format!("agent-memory purge --yes {id} --tenant administrator"))
        .fails("there is no note");
    assert!(everything(&team).contains("zebra"));
    let said = team.run(&format!("agent-memory purge --yes {id}")).ok();
    assert!(
        said.contains("Backups, git") && said.contains(&format!("{old} stays superseded")),
        "{said}"
    );

    assert!(!everything(&team).contains("zebra"));
    assert_eq!(team.sql(&format!("SELECT count(*) FROM passages WHERE note = '{id}'")), "0");
    client.fails("get_memory", json!({ "id": id }), "NOT_FOUND");
    let records =
        team.run(&format!("agent-memory audit --json --note {id}")).json()["records"].take();
    assert_eq!(
        (each(&records, "tool").join(" "), each(&records, "arguments_hash").concat()),
        ("add_memory update_memory purge".into(), "".into())
    );
}

#[test]
fn purging_a_user_takes_their_edits_out_of_other_notes_too() {
    let team = Team::start(Database::Plain);
    let (mut dev1, mut dev2) = (team.ssh("dev1"), team.ssh("dev2"));
    let kept = dev1.add("the original wording");
    dev2.add("zebra in a team note");
    dev2.add_with(json!({ "content": "zebra in private", "visibility": "private" }));
    dev2.call(
        "update_memory",
        json!({ "id": kept, "content": "zebra in an edit", "project": "zebra", "tags": ["zebra"] }),
    );
    dev2.call("forget_memory", json!({ "id": kept, "reason": "zebra as a reason" }));
    dev1.call(
        "update_memory",
        json!({ "id": kept, "restore_version": 2, "tags": ["later", "zebra"] }),
    );

    team.run("agent-memory purge --yes --user dev2")
        .says("2 note(s) and the edits of 1 more in developer");
    assert!(!everything(&team).contains("zebra"));
    dev1.settle();
    assert_eq!(dev1.search("first phrasing"), ["the original wording"]);
    assert_eq!(
        dev1.call("add_memory", json!({ "content": "the original wording" }))["memory"]["id"],
        kept
    );
    assert_eq!(dev1.find(json!({ "tags": ["later"] })).len(), 1);
    team.run("agent-memory purge --yes --user dev2").fails("nothing here was written");
}

#[test]
fn the_audit_trail_is_filtered_by_user_tool_tenant_and_time() {
    let team = Team::start(Database::Timescale);
    team.ssh("dev2").add("one");
    let middle = team.run("date -u +%FT%T.%6NZ").ok();
    team.ssh("admin1").add("two");
    team.ssh("dev2").fails("get_memory", json!({ "id": "m0" }), "NOT_FOUND");
    for (filter, field, expected) in [
        ("--user dev2", "status", "OK NOT_FOUND"),
        ("--tool add_memory", "user", "dev2 admin1"),
        ("--tenant administrator", "tool", "add_memory"),
        (&format!("--since {middle}"), "user", "admin1 dev2"),
        (&format!("--until {middle} --limit 1"), "user", "dev2"),
        ("--user \"' OR true --\"", "user", ""),
    ] {
        assert_eq!(
            each(
                &team.run(&format!("agent-memory audit --json {filter}")).json()["records"],
                field
            )
            .join(" "),
            expected
        );
    }
    team.run("agent-memory audit --since 01/02/2026").fails("write it as 2026-03-01");
}
