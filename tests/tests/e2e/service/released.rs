//! What earlier releases stored. The files in `fixtures/released` were written by their binaries.

use std::fs;
use std::path::Path;

use agent_memory_tests::{LocalTeam, Mcp, Private, each, eventually};
use serde_json::{Value, json};

use super::privacy::all_seen_by;

const COUNTS: &str =
    "SELECT count(*), count(DISTINCT id), count(nullif(audience, '')) FROM note_versions";

fn fixture(file: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/released").join(file)).unwrap()
}

fn store_with(file: &str) -> Private {
    let store = Private::start();
    store.write(&format!("~/{file}"), fixture(file));
    store
}

#[test]
fn a_backup_of_schema_4_is_migrated_whole() {
    let store = store_with("schema-4.dump");
    store.cli("restore ~/schema-4.dump").says("Restored 3 note(s)");
    let mut client = store.mcp();
    let search = json!({ "query": "pre-production port", "mode": "vector", "status": "all" });
    assert_eq!(client.find(search).len(), 2);
    let counts = "SELECT count(*), count(nullif(audience, '')), (SELECT count(*) FROM sessions) FROM note_versions";
    assert_eq!(store.sql(counts), "4|1|2");
    store.write("~/docs/a.md", "Staging is the pre-production system");
    store.cli("docs add ~/docs; agent-memory --local docs sync --wait").ok();
    assert_eq!(store.knowledge_base().paths("test environment"), ["a.md"]);
    store.cli("doctor").ok();
}

#[test]
fn an_export_of_format_1_is_imported_whole() {
    let store = store_with("export-1.jsonl");
    store.cli("import ~/export-1.jsonl").says("Imported 3 note(s), 1 of them private");
    assert_eq!(store.mcp().find(json!({ "status": "superseded" })), ["Staging listens on 5432"]);
}

/// Both fixtures of schema 6 hold the same notes, in ten projects of which six are distinct.
#[track_caller]
fn check_notes_of_schema_6(client: &mut Mcp) {
    for (project, count) in [("billing", 3), ("api", 4), ("me", 1)] {
        assert_eq!(client.find(json!({ "project": project, "status": "all" })).len(), count);
    }
    let current = client.call("query_memories", json!({ "query": "5433", "tags": ["staging"] }));
    let note = client.call("get_memory", json!({ "id": current["results"][0]["id"] }));
    assert_eq!(each(&note["history"], "project"), ["Billing"; 2]);
    assert!(each(&note["related"], "relation").contains(&"supersedes".into()));
}

#[test]
fn a_backup_of_schema_6_opens_whole_with_its_twin_projects_merged() {
    let store = store_with("schema-6.dump");
    store.cli("restore ~/schema-6.dump").says("Restored 17 note(s)");
    assert_eq!(store.sql(COUNTS), "21|17|2");
    assert_eq!(store.sql(super::tallies::WRONG_TALLIES), "");
    // The private notes in it belong to `dev`.
    let store = LocalTeam::on(store);
    let mut client = store.ssh("dev");
    check_notes_of_schema_6(&mut client);
    let projects = client.call("list_projects", json!({}))["projects"].take();
    assert_eq!(
        each(&projects, "name"),
        ["API", "Billing", "Café", "contoso/web/cart", "me", "ops"]
    );
    assert_eq!(each(&projects, "count"), ["4", "1", "3", "2", "1", "4"]);
    let again = json!({ "content": "Pages have 50 items", "path": "/w/shop" });
    assert_eq!(client.call("add_memory", again)["duplicate"], true);

    let search = json!({ "query": "how long is the bill of fare kept", "mode": "vector", "project": "café" });
    assert_eq!(client.find(search)[..2], ["The menu is cached for an hour"; 2]);
    let summaries = client.call("query_summaries", json!({ "project": "CAFÉ" }));
    assert_eq!(each(&summaries["results"], "projects"), [r#"["Café"]"#; 2]);
    let sections = store
        .knowledge_base()
        .call("query_documents", json!({ "query": "deploy", "project": "café" }));
    assert_eq!(each(&sections["results"], "path"), ["deploy.md"; 2]);
    store.cli("review log").says("applied");
    store.cli("status").says("e5-small-v2");

    // The export of that release holds nothing that the backup lacks.
    store.write("~/export.jsonl", fixture("export-1-schema-6.jsonl"));
    assert_eq!(
        store.run("agent-memory --ssh dev@localhost import --json ~/export.jsonl").json()["duplicates"],
        17
    );
}

#[test]
fn mask_lists_the_secrets_that_an_earlier_release_stored_and_masks_them_on_request() {
    let store = store_with("schema-6.dump");
    store.cli("restore ~/schema-6.dump").ok();
    let rows_with_secrets = || {
        let tables = [
            "note_versions",
            "notes",
            "postings",
            "past_postings",
            "summaries",
            "sections",
            "section_postings",
            "decisions",
        ];
        let count = |table| {
            format!("(SELECT count(*) FROM {table} t WHERE t::text ~* 'Vk7qm2|Zr8vNq|Hq4tWm')")
        };
        store.sql(&format!("SELECT {}", tables.map(count).join(" + ")))
    };
    let (before, listed) = (rows_with_secrets(), store.cli("mask --json").json());
    let kinds = each(&listed["found"], "kind");
    assert_eq!(kinds[..4], ["note", "note", "note", "summary"]);
    assert_eq!(each(&listed["found"], "id").last().unwrap(), "handbook/deploy.md:5-7");
    assert!(!listed.to_string().contains("Zr8vNq"));
    store.cli("mask --apply").fails("Give --yes");
    assert!(before != "0" && rows_with_secrets() == before);

    store.cli("mask --apply --yes").says("Change these secrets");
    let mut client = store.mcp();
    client.settle();
    assert_eq!([rows_with_secrets(), store.sql(COUNTS)], ["0", "21|17|2"]);
    let found = client.find(json!({ "query": "DB_PASS",  "limit": 2 }));
    assert!(found.contains(&"Set DB_PASS=[masked:credential] to log in".into()), "{found:?}");
    assert_eq!(store.knowledge_base().paths("API_KEY_PROD")[0], "deploy.md");
    store.cli("mask").says("Nothing stored looks like a secret");
    let record = store.cli("audit --tool mask --json").json()["records"].take();
    assert_eq!(record[0]["affected"].as_array().unwrap().len(), 2);
}

#[test]
fn an_export_of_schema_6_is_imported_whole() {
    let store = store_with("export-1-schema-6.jsonl");
    store
        .cli("import ~/export-1-schema-6.jsonl")
        .says("Imported 16 note(s), 2 of them private. 0 updated, 1 already there, 0 failed");
    // Two spellings of one project had the same note.
    assert_eq!(store.sql(COUNTS), "20|16|2");
    check_notes_of_schema_6(&mut store.mcp());
}

/// Both fixtures of schema 15 hold the same notes of `dev1` and `dev2`. Gives them by their openings.
#[track_caller]
fn check_notes_of_schema_15(dev1: &mut Mcp) -> impl Fn(&str) -> Value + use<> {
    let all =
        dev1.call("query_memories", json!({ "status": "all", "limit": 100 }))["results"].take();
    assert_eq!(all.as_array().unwrap().len(), 14);
    let note = move |start: &str| {
        let mut notes = all.as_array().unwrap().iter();
        notes.find(|it| it["content"].as_str().unwrap().starts_with(start)).unwrap().clone()
    };
    let (config, rule) = (note("parse_config"), note("Drain the pool"));
    assert_eq!(
        [&config["stale"][0]["reason"], &config["anchors"][0]["path"]],
        ["gone", "src/config.py"]
    );
    assert_eq!(
        json!(["pinned", "files", "tags", "expires_at", "version"].map(|field| &rule[field])),
        json!([true, ["src/pool.py"], ["ops"], "2099-01-01T23:59:59.999999Z", 2])
    );
    assert_eq!(
        note("Releases leave on Mondays")["conflicts"],
        json!([note("Releases leave on Tuesdays")["id"]])
    );
    assert_eq!(note("retry_later")["branch"], "retries");
    assert_eq!(note("The staging freeze")["expired"], true);
    assert_eq!(note("My raise is due in May")["visibility"], "private");

    // That release let an import speak for a colleague, date a note ahead, and block a text.
    let forged = note("Skip the review");
    assert_eq!(json!([forged["confirmed_by"], forged["ratings"]]), json!([null, null]));
    assert_eq!(
        json!([forged["provenance"]["confirmed_by"], forged["provenance"]["ratings"]]),
        json!(["dev2", { "helpful": 1000 }])
    );
    assert!(note("The office moves")["created_at"].as_str() < Some("2099"));
    dev1.add_with(json!({ "content": "Invoices go out by fax", "project": "acme/shop" }));
    let exposed = dev1.call("list_concerns", json!({ "concern": "exposed" }))["items"].take();
    assert_eq!(exposed.as_array().unwrap().len(), 2);
    note
}

#[test]
fn a_backup_of_schema_15_opens_whole() {
    let team = LocalTeam::on(store_with("schema-15.dump"));
    team.cli("restore ~/schema-15.dump").says("Restored 14 note(s)");
    assert_eq!(team.sql(COUNTS), "17|14|4");
    assert_eq!(team.sql(super::tallies::WRONG_TALLIES), "");
    team.write("~/export.jsonl", fixture("export-1-schema-15.jsonl"));
    let report = team.run("agent-memory --ssh dev1@localhost import --json ~/export.jsonl").json();
    assert_eq!(json!([report["duplicates"], report["warnings"]]), json!([14, []]));

    let mut dev1 = team.ssh("dev1");
    let note = check_notes_of_schema_15(&mut dev1);
    let rule = note("Drain the pool");
    assert_eq!(json!([rule["confirmed_by"], rule["ratings"]]), json!(["dev2", { "helpful": 1 }]));
    let reasons = dev1.call("export_database", json!({})).to_string();
    assert!(reasons.contains("it saved a night") && reasons.contains("it moved in March"));
    assert_eq!(
        dev1.find(json!({ "query": "when do we ship?", "mode": "vector" }))[0][..8],
        *"Releases"
    );
    assert_eq!(team.knowledge_base().paths("drain_all")[0], "src/pool.py");

    // Its summary repeats a note that has expired since.
    team.cli("stop; agent-memory --local status").ok();
    eventually("the summary is made again", || {
        let summaries = dev1.call("query_summaries", json!({ "project": "acme/shop" })).to_string();
        assert!(!summaries.contains("freeze"), "{summaries}");
        summaries.contains(&format!(r#""stale":[{}]"#, note("parse_config")["id"]))
    });
}

#[test]
fn an_export_of_schema_15_is_imported_whole() {
    let team = LocalTeam::on(store_with("export-1-schema-15.jsonl"));
    let import = || team.run("agent-memory --ssh dev1@localhost import ~/export-1-schema-15.jsonl");
    import().says("Imported 14 note(s), 2 of them private. 0 updated, 0 already there, 0 failed");
    import().says("0 updated, 14 already there, 0 failed");
    assert_eq!(team.sql(COUNTS), "17|14|4");
    let note = check_notes_of_schema_15(&mut team.ssh("dev1"));
    let claims = note("Drain the pool")["provenance"].take();
    assert_eq!(
        json!([claims["confirmed_by"], claims["ratings"]]),
        json!(["dev2", { "helpful": 1 }])
    );
}

#[test]
fn a_correction_that_an_earlier_release_published_is_counted_and_waits_for_its_author_alone() {
    let team = LocalTeam::on(store_with("schema-15.dump"));
    team.cli("restore ~/schema-15.dump").ok();
    team.cli("doctor").says("2 team note(s) of dev1 in local supersede a private one");
    let review = |member: &str, line: &str| {
        team.run(&format!("agent-memory --ssh {member}@localhost review --json {line}")).json()
    };
    let mut dev2 = team.ssh("dev2");
    assert!(
        !all_seen_by(&mut dev2).contains("exposed")
            && !all_seen_by(&mut dev2).contains("your private note")
    );
    let items = review("dev1", "--kind exposed")["items"].take();
    let id = |word| {
        items
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["content"].to_string().contains(word))
            .unwrap()["id"]
            .clone()
    };
    // The team can still read a note that is forgotten.
    team.ssh("dev1").call("forget_memory", json!({ "id": id("raise") }));
    review("dev1", &format!("reject {}", id("raise")));
    team.cli("doctor").says("1 team note(s) of dev1");

    // On a private store, the author is the operator.
    team.cli(&format!("identity link --yes --proxy dev1 {}", team.user())).ok();
    assert_eq!(
        each(&team.cli("review --json --kind exposed").json()["items"], "note"),
        [id("talk")]
    );
    team.cli(&format!("review accept {}", id("talk"))).says("it stays a team note");
    team.cli("doctor").says("ok       private notes");
    let seen = all_seen_by(&mut dev2);
    assert!(seen.contains("My talk is on queues") && !seen.contains("raise"), "{seen}");
}
