//! What earlier releases stored. The files in `fixtures/released` were written by their binaries.

use std::path::Path;

use agent_memory_tests::{Database, Private, Team};
use serde_json::json;

fn store_with(file: &str) -> Private {
    let (store, folder) = (Private::start(), Path::new(env!("CARGO_MANIFEST_DIR")));
    store.share(&folder.join("fixtures/released").join(file), file);
    store
}

#[test]
fn a_backup_of_schema_4_is_migrated_whole() {
    let store = store_with("schema-4.dump");
    store.cli("restore /share/schema-4.dump").says("Restored 3 note(s)");
    let mut client = store.mcp();
    let search = json!({ "query": "pre-production port", "mode": "vector", "status": "all" });
    assert_eq!(client.find(search).len(), 2);
    let counts = "SELECT count(*), count(private_to), (SELECT count(*) FROM sessions) FROM notes";
    assert_eq!(store.sql(counts), "4|1|2");
    store.write("dev", "~/docs/a.md", "Staging is the pre-production system");
    store.cli("docs add ~/docs; agent-memory --local docs sync --wait").ok();
    assert_eq!(store.knowledge_base().paths("test environment"), ["a.md"]);
    store.cli("doctor").ok();
}

#[test]
fn an_export_of_format_1_is_imported_whole() {
    let store = store_with("export-1.jsonl");
    store.cli("import /share/export-1.jsonl").says("Imported 3 note(s), 1 of them private");
    assert_eq!(store.mcp().find(json!({ "status": "superseded" })), ["Staging listens on 5432"]);
}

#[test]
fn a_server_from_before_the_knowledge_base_gets_it_but_a_revoked_role_stays_out() {
    let team = Team::start(Database::Plain);
    team.run("agent-memory key revoke --role administrator").ok();
    team.run("rm /etc/mcp/secrets/knowledge-base-* /usr/local/bin/mcp-knowledge-base").ok();
    team.run("sed -i '/services.knowledge-base/,$d' /etc/mcp/services.toml; agent-memory setup")
        .ok();
    assert_eq!(team.ssh_to("dev1", "knowledge-base").paths("anything"), [""; 0]);
    team.run("ssh -T admin1@localhost 'mcp knowledge-base'").is_refused("unknown or revoked");
}
