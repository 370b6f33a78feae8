//! The walls in the database, against raw SQL as each tenant's own role.

mod checks;
mod rows;

use std::panic::{AssertUnwindSafe, catch_unwind};

use agent_memory_tests::{LocalTeam, Tenants};
use serde_json::json;

pub use self::checks::{check_walls, leaks};
pub use self::rows::{
    TENANT_TABLES, check_every_table_has_rows, fill_the_other_tables, populated, write_notes,
};

#[test]
fn tenants_are_walled_off_on_plain_postgresql() {
    check_walls(&populated(), false);
}

#[test]
fn the_database_refuses_every_write_of_a_read_only_login() {
    let team = populated();
    let tables = team.sql(TENANT_TABLES);
    let mut attempts = Vec::new();
    for table in tables.lines() {
        attempts.push(format!("INSERT INTO {table} (tenant) SELECT ''local'' WHERE false"));
        attempts.push(format!("DELETE FROM {table} WHERE false"));
        let columns = format!(
            "SELECT attname FROM pg_attribute WHERE attrelid = '{table}'::regclass AND attnum > 0 AND NOT attisdropped"
        );
        let update = |column| format!("UPDATE {table} SET \"{column}\" = DEFAULT WHERE false");
        attempts.extend(team.sql(&columns).lines().map(update));
    }
    let attempt = |sql| {
        format!(
            "DO $$ BEGIN EXECUTE '{sql}'; RAISE 'allowed: {sql}';
             EXCEPTION WHEN insufficient_privilege THEN END $$;"
        )
    };
    let attempts: String = attempts.iter().map(attempt).collect();
    team.read_only_sql(&format!("SET memory.worker = on; {attempts}")).ok();
    team.raw_sql("local", "local", &attempts).fails("allowed: ");
    // No column of this table is called `audience`.
    team.sql("CREATE OR REPLACE TRIGGER read_only_wall BEFORE INSERT ON people EXECUTE FUNCTION refuse_write()");
    team.read_only_sql(&attempts).fails("allowed: UPDATE people");
    for escape in ["SET ROLE mcp_postgres_local", "SET session_replication_role = replica"] {
        team.read_only_sql(escape).fails("permission denied");
    }
    team.read_only_sql("SET ROLE mcp_postgres; DELETE FROM jobs").fails("read-only");
    assert_eq!(team.read_only_sql("SELECT DISTINCT tenant FROM notes").ok(), "local");
    assert_eq!(team.read_only_sql("SELECT count(nullif(audience, '')) FROM jobs").ok(), "0");
}

#[test]
fn the_isolation_test_fails_when_a_policy_is_dropped() {
    let team = populated();
    // Without its only permissive policy a table shows nothing, so one that shows all is tried too.
    for (damage, complaint, repair) in [
        (
            "DROP POLICY tenant_wall ON notes",
            "local lacks rows of its own",
            "CALL wall_off_tenants('notes')",
        ),
        (
            "CREATE POLICY open ON notes USING (true)",
            "local reaches rows of administrator",
            "DROP POLICY open ON notes",
        ),
        (
            "DROP POLICY private_wall ON postings",
            "local reads private rows",
            "CALL wall_off_colleagues('postings')",
        ),
        (
            "DROP POLICY private_wall ON links",
            "local reads private rows",
            "CALL wall_off_colleagues('links')",
        ),
    ] {
        team.sql(damage);
        let panic = catch_unwind(AssertUnwindSafe(|| check_walls(&team, false))).expect_err(damage);
        let said = panic.downcast::<String>().unwrap();
        assert!(said.contains(complaint), "after {damage}: {said}");
        team.sql(repair);
    }
    check_walls(&team, false);
}

#[test]
fn raw_sql_cannot_close_hide_or_reveal_a_version_off_the_record() {
    let team = LocalTeam::start();
    let mut dev1 = team.ssh("dev1");
    let [id, hidden] = ["first", "hidden"].map(|content| dev1.add(content));
    dev1.call("update_memory", json!({ "id": id, "content": "second" }));
    dev1.call("update_memory", json!({ "id": hidden, "visibility": "private" }));
    let next_version = |changes: &str| {
        format!(
            "INSERT INTO note_versions SELECT (jsonb_populate_record(n, '{{\"version\": 3, {changes}}}')).*
             FROM notes n WHERE id = '{id}'"
        )
    };
    let from_a_trigger = |sql: String| {
        format!(
            "CREATE TEMP TABLE t (); CREATE FUNCTION pg_temp.f() RETURNS trigger LANGUAGE plpgsql
                 AS $$ BEGIN {sql}; RETURN NULL; END $$;
             CREATE TRIGGER f AFTER INSERT ON t EXECUTE FUNCTION pg_temp.f(); INSERT INTO t DEFAULT VALUES"
        )
    };
    for (sql, refusal) in [
        (format!("UPDATE notes SET status = 'forgotten' WHERE id = '{id}'"), "permission denied"),
        (format!("UPDATE notes SET audience = author WHERE id = '{id}'"), "permission denied"),
        (
            format!("UPDATE note_versions SET audience = '' WHERE id = '{hidden}'"),
            "permission denied",
        ),
        (next_version(r#""author": "dev2""#), "does not follow the history"),
        (from_a_trigger(next_version(r#""author": "dev2""#)), "does not follow the history"),
        (next_version(r#""changed_at": "2001-01-01""#), "does not follow the history"),
        (next_version(r#""audience": "dev1""#), "violates check constraint"),
        (
            format!("INSERT INTO anchors VALUES ('local', 'a.rs', '{hidden}', 's', '')"),
            "foreign key",
        ),
    ] {
        let transaction = format!("BEGIN; SET LOCAL memory.member = 'dev1'; {sql}; COMMIT");
        team.raw_sql("local", "local", &transaction).fails(refusal);
    }
    assert_eq!(team.ssh("dev2").find(json!({})), ["second"]);
}

#[test]
fn without_the_applications_filter_the_policies_hold_and_the_other_way_round() {
    const SECRET: &str = "for administrators only";
    let team = LocalTeam::start();
    team.ssh("admin1").add(SECRET);
    team.ssh("dev1").add("for developers");
    assert_eq!(team.raw_sql("local", "local", "SELECT content FROM notes").ok(), "for developers");
    // To the database, admin1's process is now a developer's. It still asks for administrators' rows.
    let swap = "UPDATE tenants SET login = login || '_';
                UPDATE tenants t SET login = rtrim(other.login, '_') FROM tenants other WHERE other.name <> t.name";
    team.sql(swap);
    let mut confused = team.ssh("admin1");
    // Its search runs, and then its record in the audit trail is refused.
    for (tool, arguments) in
        [("query_memories", json!({})), ("add_memory", json!({ "content": "x" }))]
    {
        let failure = confused.attempt(tool, arguments).unwrap_err();
        assert!(failure.contains("row-level security") && !failure.contains(SECRET), "{failure}");
    }
    let seen = team.raw_sql("administrator", "administrator", "SELECT content FROM notes").ok();
    assert_eq!(seen, "for developers");
    team.sql(swap);

    team.sql("ALTER TABLE notes DISABLE ROW LEVEL SECURITY");
    team.raw_sql("local", "local", "SELECT content FROM notes").says(SECRET);
    let mut developer = team.ssh("dev2");
    assert_eq!([developer.search(SECRET), developer.find(json!({}))], [["for developers"]; 2]);
    team.cli("doctor").fails("row-level security is not forced on memory.notes");
}
