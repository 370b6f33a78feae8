//! The running counts behind `healthcheck`, `list_projects` and the brief.

use agent_memory_tests::{LocalTeam, Mcp, each, eventually};
use serde_json::{Value, json};

/// Gives a row for each tally that differs from a count of the notes themselves.
pub const WRONG_TALLIES: &str = "SELECT tenant, project, audience, status, sum(notes) FROM (
        TABLE tallies UNION ALL SELECT tenant, project, audience, status, archived, -1 FROM notes) t
    GROUP BY tenant, project, audience, status, archived HAVING sum(notes) <> 0";

/// The counts by status, each project with its count, and the total in the brief of `shop`.
fn counts(client: &mut Mcp) -> Value {
    let health = client.call("healthcheck", json!({}))["database"]["counts"].take();
    let projects = client.call("list_projects", json!({}))["projects"].take();
    let by_status = ["active", "superseded", "forgotten", "projects"].map(|name| &health[name]);
    json!([
        by_status,
        each(&projects, "name"),
        each(&projects, "count"),
        client.call("recall_for_brief", json!({ "path": "/w/shop" }))["total"],
    ])
}

#[test]
fn counts_follow_every_change_and_leave_out_a_colleagues_private_notes() {
    let team = LocalTeam::start();
    let (mut dev1, mut dev2) = (team.ssh("dev1"), team.ssh("dev2"));
    let [replaced, forgotten, moved, hidden] = ["one", "two", "three", "four"]
        .map(|content| dev1.add_with(json!({ "content": content, "project": "shop" })));
    dev1.add_with(json!({ "content": "five", "supersedes": replaced }));
    dev1.call("forget_memory", json!({ "id": forgotten }));
    dev1.call("update_memory", json!({ "id": moved, "project": "ops" }));
    let latest = |client: &mut Mcp| {
        client.call("list_projects", json!({}))["projects"][1]["last_activity_at"].take()
    };
    let before = latest(&mut dev2);
    dev1.call("update_memory", json!({ "id": hidden, "visibility": "private" }));
    dev1.add_with(json!({ "content": "six", "project": "secret", "visibility": "private" }));
    assert_eq!(latest(&mut dev2), before);

    let shared = json!([[2, 1, 1, 2], ["ops", "shop"], ["1", "1"], 1]);
    assert_eq!(counts(&mut dev2), shared);
    let own = json!([[4, 1, 1, 3], ["ops", "secret", "shop"], ["1", "1", "2"], 2]);
    assert_eq!(counts(&mut dev1), own);

    team.cli("backup ~/all.dump").ok();
    team.cli("restore --replace ~/all.dump").ok();
    assert_eq!([counts(&mut dev1), counts(&mut dev2)], [own, shared]);

    team.sql(&format!("UPDATE note_versions SET expires_at = now() WHERE id = '{hidden}'"));
    assert_eq!(counts(&mut dev1)[3], 1);

    team.sql(
        "INSERT INTO tallies SELECT 'local', 'emptied', '', 'active', false, notes
         FROM unnest('{1, -1}'::int[]) notes",
    );
    team.cli("purge --yes --user dev1").ok();
    assert_eq!(counts(&mut dev2), json!([[0, 0, 0, 0], [], [], 0]));
    assert_eq!(team.sql("TABLE tallies"), "");
}

#[test]
fn a_write_does_not_wait_for_another_in_the_same_project() {
    let team = LocalTeam::start();
    let mut client = team.ssh("dev1");
    client.add_with(json!({ "content": "first", "project": "shop" }));
    // This transaction changes the project's tally, and stays open until there is a third note.
    let slow = "BEGIN; UPDATE notes SET tags = '{slow}';
                DO $$ BEGIN WHILE (SELECT count(*) FROM notes) < 3 LOOP PERFORM pg_sleep(0.05); END LOOP;
                END $$; COMMIT";
    std::thread::scope(|scope| {
        scope.spawn(|| team.sql(slow));
        let asleep = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
        eventually("the slow write has begun", || team.sql(asleep) == "1");
        for content in ["second", "third"] {
            client.add_with(json!({ "content": content, "project": "shop" }));
        }
    });
    assert_eq!(team.sql("SELECT count(*), sum(notes) FROM tallies"), "2|3");
    client.add_with(json!({ "content": "fourth", "project": "shop" }));
    assert_eq!(team.sql("SELECT notes FROM tallies"), "4");
}
