//! The walls in the database, against raw SQL as each tenant's own role.

use std::panic::{AssertUnwindSafe, catch_unwind};

use agent_memory_tests::{LocalTeam, Mcp, Tenants, each};
use serde_json::json;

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

/// The tables with rows for each tenant. A partition's rows count as its parent's.
pub const TENANT_TABLES: &str = "SELECT c.oid::regclass FROM pg_class c
    JOIN pg_attribute ON attrelid = c.oid AND attname = 'tenant'
    WHERE relnamespace = 'memory'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition";

/// Those of them that can hold private rows. The sections' index only has the shape of the notes'.
const PRIVATE_TABLES: &str = "SELECT c.oid::regclass FROM pg_class c
    JOIN pg_attribute ON attrelid = c.oid AND attname = 'audience'
    WHERE relnamespace = 'memory'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition
      AND NOT relname ^@ 'section_'";

/// Gives a member notes and a summary, for the team and in private.
pub fn write_notes(client: &mut Mcp) {
    for visibility in ["team", "private"] {
        for content in ["a note for everyone", "another one"] {
            client.add_with(json!({ "content": content, "visibility": visibility }));
        }
    }
    client.search("note");
    crate::service::sessions::summarise(client, None);
}

/// Both tenants have rows in every table. The administrators' are copies of the others, since the
/// operator's commands know only a private store's own tenant.
pub fn populated() -> LocalTeam {
    let team = LocalTeam::start();
    write_notes(&mut team.ssh("dev1"));
    team.cli("tenant route --path '/w/*' --project w").ok();
    team.write("~/docs/a.md", "# A guide");
    for arguments in ["docs add ~/docs", "docs sync --wait", "reconcile --all"] {
        team.cli(arguments).ok();
    }
    team.end(LocalTeam::WORKER);
    fill_the_other_tables(&team);
    let copy = |table| {
        format!(
            "INSERT INTO {table} OVERRIDING SYSTEM VALUE
             SELECT (jsonb_populate_record(t, '{{\"tenant\": \"administrator\"}}')).*
             FROM {table} t WHERE tenant = 'local' ON CONFLICT DO NOTHING;"
        )
    };
    let copies: String = team.sql(TENANT_TABLES).lines().map(copy).collect();
    team.sql(&format!("SET session_replication_role = replica; {copies}"));
    check_every_table_has_rows(&team);
    team
}

/// Puts rows in the tables that ordinary use leaves empty. The worker has to be stopped.
pub fn fill_the_other_tables(team: &impl Tenants) {
    team.superuser_sql(
        "CREATE TEMPORARY TABLE fillers AS
             SELECT DISTINCT ON (tenant, audience) tenant, id AS note, version, audience FROM notes;
         INSERT INTO backlog SELECT * FROM fillers;
         INSERT INTO past_postings SELECT tenant, 'old', note, version, 1, 1, audience FROM fillers;
         INSERT INTO past_passages SELECT tenant, note, version, 99, 0, '[1]', audience FROM fillers;
         INSERT INTO section_backlog SELECT tenant, id, revision FROM sections;
         INSERT INTO jobs (tenant, kind, subject, audience) SELECT tenant, 'summary', note, audience FROM fillers;
         INSERT INTO bullets SELECT name, 'p', 'r', 'm', 1, 's' FROM tenants;
         INSERT INTO links SELECT tenant, note, 'links_to', 's', version, audience, note FROM fillers;
         INSERT INTO checks (tenant, note, source, audience, asserted_at)
             SELECT tenant, note, 's', audience, now() FROM fillers;
         INSERT INTO anchors SELECT tenant, 'a.rs', note, 's', audience FROM fillers;
         INSERT INTO other_origins SELECT tenant, 'a.md#0#1', note, audience FROM fillers;
         INSERT INTO reversals SELECT tenant, note, note, audience, audience FROM fillers;
         INSERT INTO ratings (tenant, note, member, audience, rating)
             SELECT tenant, note, 'dev1', audience, 'wrong' FROM fillers;
         INSERT INTO uses (tenant, note, member, audience) SELECT tenant, note, 'dev1', audience FROM fillers;
         INSERT INTO effects (tenant, note, version, audience, day) SELECT *, current_date FROM fillers;
         INSERT INTO told_events SELECT tenant, 'dev1', 's', note, 'brief', '', 1, 'h', now() FROM fillers;
         INSERT INTO reviews SELECT tenant, note, 'someone', note, note, 'accept' FROM fillers;
         INSERT INTO people SELECT name, 'oidc:0:someone', 'Someone (OIDC)' FROM tenants;
         INSERT INTO call_totals SELECT name, '', 'tool', 'OK', 0, 1, 1, now() FROM tenants;
         INSERT INTO fingerprints SELECT name, 99, '{}' FROM tenants;
         INSERT INTO gates SELECT name, '', now(), 0, 0, '{}' FROM tenants",
    );
}

/// An empty table leaks nothing, whatever its walls are.
pub fn check_every_table_has_rows(team: &impl Tenants) {
    let lacks_rows =
        |table| format!("SELECT '{table}' FROM {table} HAVING count(DISTINCT tenant) < 2;");
    let queries: String = team.superuser_sql(TENANT_TABLES).lines().map(lacks_rows).collect();
    assert!(queries.contains("FROM notes"));
    assert_eq!(team.superuser_sql(&queries), "", "these tables need rows of both tenants");
    let lacks_rows = |table| {
        format!(
            "SELECT '{table}' FROM {table} WHERE audience <> '' HAVING count(DISTINCT tenant) < 2;"
        )
    };
    let queries: String = team.superuser_sql(PRIVATE_TABLES).lines().map(lacks_rows).collect();
    assert!(queries.contains("FROM links"));
    assert_eq!(team.superuser_sql(&queries), "", "these tables need private rows of both tenants");
}

pub fn check_walls<T: Tenants>(team: &T, has_chunks: bool) {
    let tables =
        "FROM pg_class c WHERE relnamespace = 'memory'::regnamespace AND relkind IN ('r', 'p')";
    assert_eq!(
        team.superuser_sql(&format!(
            "SELECT relname {tables} AND NOT (relrowsecurity AND relforcerowsecurity)"
        )),
        ""
    );
    let shared = format!(
        "SELECT relname {tables} AND NOT EXISTS (SELECT FROM pg_attribute
         WHERE attrelid = c.oid AND attname = 'tenant') ORDER BY 1"
    );
    assert_eq!(
        team.superuser_sql(&shared),
        "migrations\nmodels\ntenants",
        "a new table needs a tenant, or a place in this list"
    );
    assert_eq!(
        team.superuser_sql(
            "SELECT count(*) > 0 FROM pg_class WHERE relname LIKE '\\_hyper\\_%' AND relkind = 'r'"
        ) == "t",
        has_chunks
    );

    for (tenant, other) in [(T::DEVELOPERS, "administrator"), ("administrator", T::DEVELOPERS)] {
        let sql = |sql: &str| team.raw_sql(tenant, tenant, sql);
        assert_eq!(leaks(team, tenant, other), "", "{tenant} reaches rows of {other}");
        assert_eq!(
            sql("SELECT DISTINCT tenant FROM notes UNION ALL SELECT name FROM tenants").ok(),
            format!("{tenant}\n{tenant}"),
            "{tenant} lacks rows of its own"
        );
        let private_rows = |table| format!("SELECT '{table}' FROM {table} WHERE audience <> '';");
        let private_rows: String =
            team.superuser_sql(PRIVATE_TABLES).lines().map(private_rows).collect();
        assert_eq!(sql(&private_rows).ok(), "", "{tenant} reads private rows");
        let callable = "SELECT proname FROM pg_proc WHERE has_function_privilege(oid, 'EXECUTE')
                        AND (prosecdef OR pronamespace = 'memory'::regnamespace) ORDER BY 1";
        assert_eq!(sql(callable).ok(), "tenant_of_the_login\nthis_tenant");
        assert_eq!(
            sql("SELECT count(*) FROM pg_stats WHERE schemaname = 'memory'
                   OR tablename LIKE '\\_hyper%'")
            .ok(),
            "0"
        );
        for (statement, refusal) in [
            (format!("INSERT INTO backlog VALUES ('{other}', 'x', 1)"), "row-level security"),
            (
                format!(
                    "INSERT INTO audit
                     VALUES ('{other}', 'r', 'm', 'd', 'a', 't', 'h', '{{}}', 1, 'OK')"
                ),
                "violates",
            ),
            (format!("SET ROLE {}{other}", team.role_prefix()), "permission denied"),
            (format!("SET ROLE {}_owner", team.role_prefix()), "permission denied"),
            (
                format!("SET SESSION AUTHORIZATION {}{other}", team.role_prefix()),
                "permission denied",
            ),
            ("SET row_security = off; SELECT * FROM notes".into(), "row-level security"),
            ("ALTER TABLE notes DISABLE ROW LEVEL SECURITY".into(), "must be owner"),
            ("CREATE TABLE memory.mine ()".into(), "permission denied"),
            // Their own history and audit trail are beyond their reach too.
            ("UPDATE notes SET content = ''".into(), "permission denied"),
            ("UPDATE note_versions SET content = ''".into(), "permission denied"),
            ("DELETE FROM note_versions".into(), "permission denied"),
            ("DELETE FROM postings".into(), "permission denied"),
            ("DELETE FROM notes".into(), "permission denied"),
            ("TRUNCATE notes".into(), "permission denied"),
            ("DELETE FROM audit".into(), "permission denied"),
            ("UPDATE audit SET member = ''".into(), "permission denied"),
            ("DELETE FROM audit_events".into(), "permission denied"),
            // Only the operator indexes, decides and measures.
            ("DELETE FROM sections".into(), "permission denied"),
            ("UPDATE sources SET base_branch = 'main'".into(), "permission denied"),
            ("UPDATE decisions SET is_reviewed = true".into(), "permission denied"),
            ("UPDATE reviews SET state = 'done'".into(), "permission denied"),
            ("SELECT folder FROM bullets".into(), "permission denied"),
            ("SELECT * FROM call_totals".into(), "permission denied"),
            ("UPDATE gates SET agreed = cases".into(), "permission denied"),
            ("UPDATE models SET identity = ''".into(), "permission denied"),
        ] {
            sql(&statement).fails(refusal);
        }
        if has_chunks {
            sql("SELECT drop_chunks('audit_events', newer_than => interval '9 years')")
                .fails("must be owner");
        }
        team.raw_sql(other, tenant, "SELECT 1").fails("password authentication failed");
        team.log_in_without_a_password(tenant).fails("no password supplied");
    }
}

/// Walks the catalog, and names each relation through which `tenant` reads or changes `other`'s
/// rows.
pub fn leaks(team: &impl Tenants, tenant: &str, other: &str) -> String {
    let walk = format!(
        "SET memory.worker = 'on'; SET memory.member = '{member}'; SET memory.tenant = '{other}';
         CREATE TEMP TABLE leaks (relation text);
         DO $$ DECLARE relation text; attempt text; touched bigint; BEGIN
             FOR relation IN SELECT format('%s.%I', relnamespace::regnamespace, relname)
             FROM pg_class c
                 JOIN pg_attribute ON attrelid = c.oid AND attname = 'tenant'
                 WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
             LOOP
                 FOREACH attempt IN ARRAY ARRAY['SELECT FROM %s', 'DELETE FROM %s',
                     'UPDATE %s SET tenant = tenant'] LOOP
                     BEGIN
                         EXECUTE format(attempt || ' WHERE tenant = %L', relation, '{other}');
                         GET DIAGNOSTICS touched = ROW_COUNT;
                         INSERT INTO leaks SELECT relation WHERE touched > 0;
                     -- TimescaleDB's planner can fail on a hypertable before the privileges are
                     -- checked.
                     EXCEPTION WHEN insufficient_privilege OR undefined_column OR object_not_in_prerequisite_state
                       OR internal_error THEN END;
                 END LOOP;
             END LOOP;
         END $$;
         SELECT DISTINCT * FROM leaks",
        member = if other == "administrator" { "admin1" } else { "dev1" }
    );
    team.raw_sql(tenant, tenant, &walk).ok()
}

#[test]
fn a_private_note_reaches_no_colleague() {
    let team = LocalTeam::start();
    let (mut dev1, mut dev2, mut admin1) = (team.ssh("dev1"), team.ssh("dev2"), team.ssh("admin1"));
    for content in
        ["the falcon build is slow", "the build cache is shared", "falcon runs on Tuesdays"]
    {
        dev2.add_with(json!({ "content": content, "project": "ci" }));
    }
    let scores = |client: &mut agent_memory_tests::Mcp| {
        each(
            &client.call("query_memories", json!({ "query": "falcon build cache" }))["results"],
            "score",
        )
    };
    let before = scores(&mut dev2);
    let private = json!({
        "content": "falcon is my name for the reorg",
        "visibility": "private",
        "project": "reorg",
    });
    let id = dev1.add_with(private.clone());

    assert_eq!(scores(&mut dev2), before);
    assert_eq!(dev1.search("reorg")[0], private["content"]);
    assert_eq!(dev2.find(json!({ "status": "all" })).len(), 3);
    assert_eq!(each(&dev2.call("list_projects", json!({}))["projects"], "name"), ["ci"]);
    assert_eq!(dev2.count(), 3);
    for tool in ["get_memory", "forget_memory"] {
        dev2.fails(tool, json!({ "id": id }), "NOT_FOUND");
    }
    dev2.fails("add_memory", json!({ "content": "x", "supersedes": id }), "NOT_FOUND");
    for client in [&mut dev2, &mut admin1] {
        let added = client.call("add_memory", private.clone());
        assert_eq!(
            (&added["duplicate"], &added["similar"], &added["warnings"]),
            (&json!(false), &json!([]), &json!(null))
        );
    }
    let visible = |member| {
        let tables = ["notes WHERE id", "postings WHERE note", "passages WHERE note"]
            .map(|rows| format!("EXISTS (SELECT FROM {rows} = '{id}')"));
        team.raw_sql(
            "local",
            "local",
            &format!("SET memory.member = '{member}'; SELECT {}", tables.join(", ")),
        )
        .ok()
    };
    assert_eq!([visible("dev1"), visible("dev2"), visible("")], ["t|t|t", "f|f|f", "f|f|f"]);
}

#[test]
fn only_the_author_shares_or_hides_and_private_versions_stay_private() {
    let team = LocalTeam::start();
    let (mut dev1, mut dev2) = (team.ssh("dev1"), team.ssh("dev2"));
    let id = dev1.add_with(json!({ "content": "a rude first draft", "visibility": "private" }));
    let team_note = dev2.add("a team note");
    dev1.fails("update_memory", json!({ "id": id, "supersedes": team_note }), "FORBIDDEN");
    dev1.call(
        "update_memory",
        json!({ "id": id, "content": "a polite text", "visibility": "team" }),
    );

    assert_eq!(
        each(&dev2.call("get_memory", json!({ "id": id }))["history"], "content"),
        ["a polite text"]
    );
    assert_eq!(
        dev1.call("get_memory", json!({ "id": id }))["history"].as_array().unwrap().len(),
        2
    );
    dev2.fails("get_memory", json!({ "id": id, "version": 1 }), "NOT_FOUND");
    dev2.fails("update_memory", json!({ "id": id, "restore_version": 1 }), "NOT_FOUND");
    dev2.fails("update_memory", json!({ "id": id, "visibility": "private" }), "FORBIDDEN");
    let edited =
        dev2.call("update_memory", json!({ "id": id, "content": "a politer text" }))["memory"]
            .take();
    assert_eq!([&edited["author"], &edited["updated_by"]], ["dev1", "dev2"]);

    dev1.call("update_memory", json!({ "id": id, "visibility": "private" }));
    assert_eq!(
        dev2.find(json!({ "query": "polite", "as_of": edited["updated_at"] })),
        ["a team note"]
    );
    dev2.fails("get_memory", json!({ "id": id }), "NOT_FOUND");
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
