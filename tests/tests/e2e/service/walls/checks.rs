//! What must hold of the walls on any team's database, whichever way it is installed.

use agent_memory_tests::Tenants;

use super::rows::PRIVATE_TABLES;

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
