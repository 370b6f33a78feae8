//! TimescaleDB, which keeps events in chunks: walls, purging, and an upgrade of its package.

use agent_memory_tests::{Database, Team, each};
use serde_json::json;

use crate::service::doctor::fix_for;
use crate::service::walls::{
    self, check_every_table_has_rows, check_walls, fill_the_other_tables, write_notes,
};

#[test]
fn tenants_are_walled_off_on_timescaledb_and_its_chunks() {
    let team = populated();
    check_walls(&team, true);

    // The walk through the catalog notices a hole, and so does `doctor`.
    team.sql(
        "ALTER POLICY tenant_wall ON routes USING (true); GRANT SELECT
           ON audit_events TO mcp_memory",
    );
    let leaks = walls::leaks(&team, "developer", "administrator");
    assert!(leaks.contains("memory.routes") && leaks.contains("_hyper_"), "{leaks}");
    let fix =
        fix_for(team.run("agent-memory doctor --json"), "row-level security", "past its view");
    team.sql(fix.split('`').nth(1).unwrap());
    assert!(!walls::leaks(&team, "developer", "administrator").contains("_hyper_"));
}

/// Both tenants have rows in every table.
fn populated() -> Team {
    let team = Team::start(Database::Timescale);
    for (member, tenant) in [("dev1", "developer"), ("admin1", "administrator")] {
        write_notes(&mut team.ssh(member));
        team.run(&format!("agent-memory tenant route --tenant {tenant} --path '/w/*' --project w"))
            .ok();
        team.write("root", &format!("/srv/{tenant}/a.md"), "# A guide");
        team.run(&format!("agent-memory docs add /srv/{tenant} --tenant {tenant}")).ok();
    }
    team.run("agent-memory docs sync --wait; agent-memory reconcile --all").ok();
    team.run("systemctl stop agent-memory-worker").ok();
    fill_the_other_tables(&team);
    check_every_table_has_rows(&team);
    team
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

/// Every row of every table, as text.
fn everything(team: &Team) -> String {
    team.run("cd /; runuser -u postgres -- pg_dump memory 2> /dev/null").ok()
        + &team.sql("SELECT * FROM pg_stats WHERE schemaname = 'memory'")
}

#[test]
fn setup_updates_timescaledb_after_its_package_has_dropped_the_old_library() {
    let team = Team::start(Database::Timescale);
    team.ssh("dev1").add("from before");
    // Debian has one version, so the database is made to name an earlier one.
    let version = team.sql("SELECT extversion FROM pg_extension WHERE extname = 'timescaledb'");
    let folder = "/usr/share/postgresql/17/extension";
    team.run(&format!("touch {folder}/timescaledb--2.0.0--{version}.sql")).ok();
    team.sql("UPDATE pg_extension SET extversion = '2.0.0' WHERE extname = 'timescaledb'");
    team.run("systemctl restart postgresql@17-main").ok();
    team.ssh("dev1").attempt("query_memories", json!({})).unwrap_err();

    team.run("agent-memory doctor").fails("an update of the extension timescaledb from 2.0.0");
    team.run("agent-memory setup").says("update the extension timescaledb from 2.0.0");
    assert_eq!(team.ssh("dev1").search("before"), ["from before"]);
    team.run("agent-memory doctor").says("ok       database extensions");
}
