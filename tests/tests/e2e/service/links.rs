//! Sections' ids, the links to them, and what a curator's transaction can see.

use agent_memory_tests::{Private, each, eventually};
use serde_json::json;

const PORT: &str = "Staging's database listens on port 5433.";

#[test]
fn a_section_keeps_its_id_and_its_links_through_edits_and_a_rename() {
    let store = Private::start();
    let write = |path: &str, text: &str| {
        store.write(&format!("~/docs/{path}"), text);
        store.cli("docs add ~/docs; agent-memory --local docs sync --wait").ok();
    };
    let id_of = |heading: &str| {
        store.sql(&format!("SELECT id FROM sections WHERE trail = '{{{heading}}}'"))
    };
    write("ops.md", &format!("# Deploy\n\nRun make.\n\n# Staging\n\n{PORT}\n"));
    let ids = ["Deploy", "Staging"].map(id_of);
    let mut client = store.mcp();
    let note = client.add_with(json!({ "content": PORT, "project": "api" }));
    store.cli("reconcile --all; agent-memory --local review accept --all").ok();
    let mut linked = || {
        let related = client.call("get_memory", json!({ "id": note }))["related"].take();
        ["relation", "path"].map(|field| each(&related, field).join(","))
    };
    assert_eq!(linked(), ["documented_in", "ops.md"]);

    let edited =
        format!("# New\n\nFirst.\n\n# Staging\n\n{PORT} Ask first.\n\n# Deploy\n\nRun make.\n");
    write("ops.md", &edited);
    assert_eq!(["Deploy", "Staging"].map(id_of), ids);
    let vectors = "SELECT string_agg(s.revision || ' ' || p.revision, ',' ORDER BY place)
                   FROM sections s JOIN section_passages p ON note = id";
    assert_eq!(store.sql(vectors), "1 1,2 2,1 1");

    store.run("rm ~/docs/ops.md").ok();
    write("renamed.md", &edited);
    assert_eq!(["Deploy", "Staging"].map(id_of), ids);
    assert_eq!(linked(), ["documented_in", "renamed.md"]);

    // A copy is a section of its own, and takes over the link once the original has gone.
    write("copy.md", &edited);
    write("renamed.md", "# Deploy\n\nRun make.\n");
    assert_eq!(linked(), ["documented_in", "copy.md"]);
    store.cli("docs remove docs").ok();
    assert_eq!(store.sql("SELECT count(*) FROM links"), "0");
}

#[test]
fn the_database_shows_a_curator_nothing_of_a_private_note() {
    let store = Private::start();
    store.write("~/docs/ops.md", PORT);
    let mut client = store.mcp();
    let id = client.add_with(json!({ "content": PORT, "project": "api" }));
    store.cli("docs add ~/docs; agent-memory --local reconcile --all").ok();
    store.cli("review accept --all").ok();
    client.call("update_memory", json!({ "id": id, "visibility": "private" }));
    client.add_with(json!({ "content": "A second thought", "visibility": "private" }));
    client.call("end_session", json!({}));
    let summaries = "SELECT count(nullif(audience, '')) FROM summaries";
    eventually("the private note is summarised", || store.sql(summaries) == "1");

    let owner = store.sql("SELECT owner_of('notes')");
    for table in ["notes", "postings", "passages", "links", "sessions", "summaries"] {
        let count = |curator: &str| {
            store.sql(&format!(
                "SET SESSION AUTHORIZATION {owner}; SET memory.curator = '{curator}';
                 SELECT count(nullif(audience, '')) FROM {table}"
            ))
        };
        assert!(count("") != "0" && count("on") == "0", "{table}");
    }
    // The product's own curator gets the same wall.
    store
        .sql("ALTER TABLE notes DROP CONSTRAINT notes_check; UPDATE notes SET visibility = 'team'");
    store.cli(&format!("reconcile --note {id}")).fails("there is no active team note");
    assert!(!store.cli("digest").ok().contains("5433"));
}
