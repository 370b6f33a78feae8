//! Takes a store back to an earlier schema, so that a test can watch the migrations work on its data.

use std::fs;

/// A script for a superuser. It builds that schema from the migrations, and copies the rows into it.
pub fn back_to(version: usize) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../sql");
    let mut files = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
    files.sort();
    let migrations =
        String::from_iter(files[..version].iter().map(|it| fs::read_to_string(it).unwrap()));
    format!(
        r#"SELECT owner_of('notes') AS owner, replace(owner_of('notes'), '__owner', '') AS tenants \gset
        DROP TABLE audit_events CASCADE; DROP TABLE recall_events CASCADE;
        ALTER SCHEMA memory RENAME TO later; SET SESSION AUTHORIZATION :"owner";
        SET search_path = memory, public; CREATE SCHEMA memory; GRANT USAGE ON SCHEMA memory TO :"tenants";
        CREATE TABLE migrations (LIKE later.migrations INCLUDING ALL);
        INSERT INTO migrations SELECT * FROM later.migrations WHERE version <= {version};
        {migrations}
        INSERT INTO tenants SELECT name, login FROM later.tenants; CALL create_partitions();
        RESET SESSION AUTHORIZATION;
        ALTER TABLE later.notes RENAME TO latest; ALTER TABLE later.reversals RENAME TO twins;
        CREATE VIEW later.notes AS SELECT *, changed_at AS valid_from,
            lead(changed_at) OVER (PARTITION BY tenant, id ORDER BY version) AS valid_to FROM later.note_versions;
        ALTER TABLE later.postings DISABLE TRIGGER USER; ALTER TABLE later.passages DISABLE TRIGGER USER;
        INSERT INTO later.postings TABLE later.past_postings; INSERT INTO later.passages TABLE later.past_passages;
        SELECT format($$INSERT INTO memory.%1$I SELECT old.* FROM later.%1$I new, to_jsonb(new) row,
                        jsonb_populate_record(NULL::memory.%1$I, jsonb_build_object(
                            'private_to', nullif(row ->> 'audience', ''), 'due_at', now(), 'state', 'open',
                            'attempts', 0, 'links', '[]'::jsonb) || row) old$$, relname)
        FROM pg_class WHERE relnamespace = 'memory'::regnamespace AND NOT relispartition
          AND (relkind = 'p' OR relname = 'models') \gexec
        DROP SCHEMA later CASCADE;"#
    )
}
