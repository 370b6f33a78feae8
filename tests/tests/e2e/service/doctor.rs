//! `doctor` on the walls in the database.

use agent_memory_tests::{LocalTeam, Private, Ran};
use serde_json::Value;

/// The fix that a run of `doctor --json` gives for a fault.
#[track_caller]
pub fn fix_for(ran: Ran, name: &str, cause: &str) -> String {
    let report: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"));
    let check = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name);
    let findings = check
        .filter(|check| check["status"] == "fault")
        .into_iter()
        .flat_map(|check| check["findings"].as_array().unwrap());
    let finding =
        findings.into_iter().find(|finding| finding["cause"].as_str().unwrap().contains(cause));
    assert!(ran.code == Some(1) && finding.is_some(), "no {cause:?} under {name} in {report:#}");
    finding.unwrap()["fix"].as_str().unwrap().into()
}

#[test]
fn the_statement_that_it_gives_closes_each_hole_in_the_walls() {
    let team = LocalTeam::start();
    for (damage, cause) in [
        ("ALTER TABLE notes NO FORCE ROW LEVEL SECURITY", "not forced on memory.notes"),
        ("DROP POLICY tenant_wall ON postings", "lacks its policy tenant_wall"),
        ("DROP POLICY private_wall ON notes", "lacks its policy private_wall"),
        ("DROP POLICY operator ON notes", "lacks its policy operator"),
        ("CREATE POLICY open ON notes USING (true)", "foreign policy open"),
        ("ALTER ROLE mcp_postgres_local BYPASSRLS", "bypasses"),
        ("GRANT pg_read_all_data TO mcp_postgres_local", "can act as pg_read_all_data"),
        ("ALTER TABLE notes DISABLE TRIGGER read_only_wall", "takes writes from read-only logins"),
        ("GRANT SELECT ON audit_events TO PUBLIC", "past its view"),
    ] {
        team.sql(damage);
        let fix = fix_for(team.cli("doctor --json"), "row-level security", cause);
        team.sql(fix.split('`').nth(1).unwrap());
        team.cli("doctor").ok();
    }
    team.ssh("dev1").add_with(serde_json::json!({ "content": "private", "visibility": "private" }));
    assert_eq!(team.cli("tenant list --json").json()["tenants"][1]["notes"], 1);
}

#[test]
fn a_damaged_vector_index_is_named_and_prune_builds_it_again() {
    let store = Private::start();
    let mut client = store.mcp();
    client.add("The deploy key is in the vault");
    client.settle();
    store.cli("doctor").says("ok       vector indexes");
    // Rows that are written meanwhile never reach the index.
    let set_ready = |is_ready| {
        store.sql(&format!(
            "UPDATE pg_index SET indisready = {is_ready} FROM pg_class c JOIN pg_am a ON a.oid = relam
             WHERE c.oid = indexrelid AND amname = 'hnsw' AND relkind = 'i'"
        ))
    };
    set_ready(false);
    for note in ["Releases leave on Mondays", "The cache holds ten gigabytes", "Tabs, not spaces"] {
        client.add(note);
    }
    client.settle();
    set_ready(true);

    store.cli("doctor").says("warning  vector indexes");
    store.cli("prune").says("Rebuilt the damaged index");
    store.cli("doctor").says("ok       vector indexes");
}

#[test]
fn autovacuum_keeps_off_the_vector_indexes_of_a_pgvector_that_it_can_corrupt() {
    let store = Private::start();
    let is_unsafe = store.sql(
        "SELECT string_to_array(extversion, '.')::int[] < '{0,8,4}' FROM pg_extension WHERE extname = 'vector'",
    );
    let is_guarded = "SELECT bool_and(coalesce('vacuum_index_cleanup=off' = ANY (reloptions), false))
                      FROM pg_class WHERE relname IN ('passages__local', 'section_passages__local')";
    assert_eq!(store.sql(is_guarded), is_unsafe);
    store.cli("backup ~/all.dump; agent-memory --local restore ~/all.dump").ok();
    assert_eq!(store.sql(is_guarded), is_unsafe);
}
