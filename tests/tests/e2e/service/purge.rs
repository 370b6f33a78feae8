//! `purge` and `audit`.

use agent_memory_tests::{Background, LocalTeam, Run, each, eventually};
use serde_json::json;

use super::sessions::summarise;
use crate::slow_writes::sleepers;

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
fn purging_a_user_who_wrote_no_note_erases_their_reasons_queries_pins_and_expiries() {
    let team = LocalTeam::start();
    team.configure("keep_query_text = true");
    let (mut dev1, mut dev2, mut dev3) = (team.ssh("dev1"), team.ssh("dev2"), team.ssh("dev3"));
    let id = dev1.add("Staging listens on 5432");
    dev1.call("rate_memory", json!({ "id": id, "rating": "wrong", "reason": "it moved" }));
    dev2.call("rate_memory", json!({ "id": id, "rating": "wrong", "reason": "a zebra said so" }));
    dev2.search("okapi migration");
    assert!(["zebra", "okapi"].iter().all(|word| everything(&team).contains(word)));
    team.cli("purge --yes --user dev2").says("record(s) of ratings");
    assert!(["zebra", "okapi"].iter().all(|word| !everything(&team).contains(word)));

    dev3.call(
        "update_memory",
        json!({ "id": id, "pinned": true, "expires_at": "1d", "tags": ["t"], "confirm": true }),
    );
    dev1.call("rate_memory", json!({ "id": id, "rating": "wrong", "reason": "it moved" }));
    dev1.call("update_memory", json!({ "id": id, "project": "later" }));
    team.cli("purge --yes --user dev3").says("the edits of 1 more");
    let note = dev1.call("get_memory", json!({ "id": id }))["memory"].take();
    assert_eq!(
        json!(
            ["pinned", "expires_at", "tags", "project", "review_reason"].map(|field| &note[field])
        ),
        json!([null, null, [], "later", "it was rated wrong: it moved"])
    );
}

#[test]
fn a_sessions_name_goes_with_its_last_note() {
    let team = LocalTeam::start();
    let mut dev1 = team.ssh("dev1");
    let ids =
        ["one", "two"].map(|it| dev1.add_with(json!({ "content": it, "session_id": "zebra" })));
    summarise(&mut dev1, Some("zebra"));
    for (id, sessions) in ids.iter().zip(["1", "0"]) {
        team.cli(&format!("purge --yes {id}")).ok();
        assert_eq!(team.sql("SELECT count(*) FROM sessions"), sessions);
    }
    assert!(!everything(&team).contains("zebra"));
}

/// A vacuum leaves the indexes alone if under 2% of a table's pages have dead rows.
#[test]
fn purge_and_mask_clean_the_indexes_of_a_large_store_too() {
    let team = LocalTeam::start();
    team.sql(
        "ALTER SYSTEM SET autovacuum = off; SELECT pg_reload_conf(); CREATE EXTENSION pageinspect",
    );
    let mut dev1 = team.ssh("dev1");
    let ids = ["zebra", "okapi"].map(|it| dev1.add(it));
    team.sql(&format!(
        "UPDATE note_versions SET content = 'DB_PASSWORD=okapi' WHERE id = '{}';
         INSERT INTO postings SELECT 'local', 'term' || n, '{}', 1, 1, 1 FROM generate_series(1, 30000) n",
        ids[1],
        dev1.add("another")
    ));
    let entries = |word: &str| {
        team.sql(&format!(
            "SELECT count(*) FROM generate_series(1, pg_relation_size('postings__local_pkey') / 8192 - 1) page,
                 bt_page_items('postings__local_pkey', page)
             WHERE replace(data, ' ', '') LIKE '%' || encode('{word}', 'hex') || '%'"
        ))
    };
    for (word, command) in
        [("zebra", format!("purge --yes {}", ids[0])), ("okapi", "mask --apply --yes".into())]
    {
        assert_ne!(entries(word), "0");
        team.cli(&command).ok();
        assert_eq!(entries(word), "0", "{word}");
    }
    let vacuums =
        "SELECT vacuum_count FROM pg_stat_user_tables WHERE relname = 'section_passages__local'";
    assert_eq!(team.sql(vacuums), "2");
}

#[test]
fn the_vacuum_of_vectors_waits_for_whoever_is_storing_some_and_holds_the_next_off() {
    let team = LocalTeam::start();
    let id = team.ssh("dev1").add("zebra");
    team.cli(&format!("purge --yes {id}")).ok();
    let writer =
        "psql -c 'LOCK memory.section_backlog IN ROW EXCLUSIVE MODE; SELECT pg_sleep(600)'";
    let _writer = Background::start(&mut team.as_superuser(writer));
    eventually("a writer is at work", || sleepers(&team) == "1");
    team.spawn("agent-memory --local purge --vacuum");
    let waiting = "SELECT count(*) FROM pg_locks
                   WHERE relation = 'section_backlog'::regclass AND mode = 'ShareLock' AND NOT granted";
    eventually("the vacuum waits for it", || team.sql(waiting) == "1");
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
