//! `purge` and `audit`.

use agent_memory_tests::{LocalTeam, Run, each};
use serde_json::json;

/// Every row of every table, as text.
fn everything(team: &LocalTeam) -> String {
    team.as_superuser("pg_dump").run().ok()
        + &team.sql("SELECT * FROM pg_stats WHERE schemaname = 'memory'")
}

#[test]
fn purging_a_user_takes_their_edits_out_of_other_notes_too() {
    let team = LocalTeam::start();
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

    team.cli("purge --yes --user dev2").says("2 note(s) and the edits of 1 more in local");
    assert!(!everything(&team).contains("zebra"));
    dev1.settle();
    assert_eq!(dev1.search("first phrasing"), ["the original wording"]);
    assert_eq!(
        dev1.call("add_memory", json!({ "content": "the original wording" }))["memory"]["id"],
        kept
    );
    assert_eq!(dev1.find(json!({ "tags": ["later"] })).len(), 1);
    team.cli("purge --yes --user dev2").fails("nothing here was written");
}

#[test]
fn the_audit_trail_is_filtered_by_user_tool_tenant_and_time() {
    let team = LocalTeam::start();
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
            each(&team.cli(&format!("audit --json {filter}")).json()["records"], field).join(" "),
            expected
        );
    }
    team.cli("audit --since 01/02/2026").fails("write it as 2026-03-01");
}
