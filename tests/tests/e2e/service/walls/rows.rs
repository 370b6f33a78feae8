//! Rows of both tenants in every table, so that a hole in a wall has something to show.

use agent_memory_tests::{LocalTeam, Mcp, Tenants};
use serde_json::json;

/// The tables with rows for each tenant. A partition's rows count as its parent's.
pub const TENANT_TABLES: &str = "SELECT c.oid::regclass FROM pg_class c
    JOIN pg_attribute ON attrelid = c.oid AND attname = 'tenant'
    WHERE relnamespace = 'memory'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition";

/// Those of them that can hold private rows. The sections' index only has the shape of the notes'.
pub const PRIVATE_TABLES: &str = "SELECT c.oid::regclass FROM pg_class c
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
