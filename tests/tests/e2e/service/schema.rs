//! The shape of the database, as its catalog shows it.

use std::{env, fs};

use agent_memory_tests::{LocalTeam, Private, Run, Tenants};
use serde_json::json;

#[test]
fn every_table_that_names_a_note_hangs_on_it_by_an_indexed_foreign_key_with_its_audience() {
    let store = Private::without_a_model();
    let tables = "FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid AND attname = 'note'
                  WHERE relnamespace = 'memory'::regnamespace AND relkind IN ('r', 'p')
                    AND NOT relispartition AND NOT relname ^@ 'section_'";
    let key = "SELECT FROM pg_constraint WHERE conrelid = c.oid AND a.attnum = ANY (conkey) AND confdeltype = 'c'";
    let names =
        |condition: &str| store.sql(&format!("SELECT relname {tables} AND {condition} ORDER BY 1"));
    assert!(names("true").lines().count() > 15);
    // A bullet has to be taken out of git after its note is gone.
    assert_eq!(names(&format!("NOT EXISTS ({key})")), "bullets");
    let with_audience =
        format!("{key} AND confupdtype = 'c' AND pg_get_constraintdef(oid) LIKE '%audience%'");
    // Each of these has a narrower wall of its own.
    assert_eq!(
        names(&format!("NOT EXISTS ({with_audience})")),
        "bullets\ndecisions\nreviews\ntold_events"
    );
    let index = "SELECT FROM pg_index, pg_get_indexdef(indexrelid) definition
                 WHERE indrelid = c.oid AND definition ~ '\\((tenant, )?note[,)]'";
    assert_eq!(names(&format!("NOT EXISTS ({index})")), "bullets");
}

#[test]
fn a_new_table_that_hangs_on_notes_is_hidden_shared_masked_and_purged_with_no_further_code() {
    let team = LocalTeam::start();
    let mut dev1 = team.ssh("dev1");
    let id = dev1.add("a note");
    team.sql(&format!(
        "SELECT owner_of('notes') AS owner \\gset
         SET SESSION AUTHORIZATION :owner;
         CREATE TABLE remarks (tenant text, note text COLLATE \"C\", audience text COLLATE \"C\", remark text);
         CALL wall_off_tenants('remarks'); CALL hang_on_notes('remarks'); CALL allow('SELECT', 'remarks');
         INSERT INTO remarks VALUES ('local', '{id}', '', 'DB_PASSWORD=okapi')"
    ));
    let seen_by_a_colleague = || {
        team.raw_sql("local", "local", "SET memory.member = dev2; SELECT remark FROM remarks").ok()
    };
    dev1.call("update_memory", json!({ "id": id, "visibility": "private" }));
    assert_eq!(seen_by_a_colleague(), "");
    dev1.call("update_memory", json!({ "id": id, "visibility": "team" }));
    assert_eq!(seen_by_a_colleague(), "DB_PASSWORD=okapi");
    team.cli("mask --apply --yes").ok();
    assert!(seen_by_a_colleague().starts_with("DB_PASSWORD=["));
    team.cli(&format!("purge --yes {id}")).ok();
    assert_eq!(team.sql("TABLE remarks"), "");
}

#[test]
fn schema_sql_shows_what_the_migrations_make() {
    let store = Private::without_a_model();
    let dump = "pg_dump --schema-only --schema memory --no-owner --exclude-table 'memory.*__local'";
    let dumped = store.as_superuser(dump).run().ok();
    let is_noise = |line: &&str| {
        ["--", "SET ", "SELECT pg_catalog", "\\"].iter().any(|start| line.starts_with(start))
            || line.is_empty()
            || line.contains("__local")
    };
    let lines = Vec::from_iter(dumped.lines().filter(|line| !is_noise(line)));
    let schema = format!(
        "-- The whole schema, without the tenants' partitions. It is generated from the migrations:\n\
         -- UPDATE_SCHEMA=1 scripts/test schema_sql\n\n{}\n",
        lines.join("\n").replace(";\nCREATE ", ";\n\nCREATE ")
    );
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../sql/schema.sql");
    if env::var_os("UPDATE_SCHEMA").is_some() {
        fs::write(file, &schema).unwrap();
    }
    assert!(fs::read_to_string(file).unwrap() == schema, "run the command in the head of {file}");
}
