//! `backup` and `restore`, with TimescaleDB.

use agent_memory_tests::{Database, Run, Team, eventually};
use serde_json::json;

use crate::service::walls;

#[test]
fn a_backup_of_plain_postgresql_restores_on_timescaledb() {
    restores_on_an_empty_host(&Team::start(Database::Plain), Database::Timescale);
}

pub fn restores_on_an_empty_host(team: &Team, database: Database) {
    let (mut dev1, mut admin1) = (team.ssh("dev1"), team.ssh("admin1"));
    let id =
        dev1.add_with(json!({ "content": "tab\there, 'quotes', \\N and 数据", "tags": ["a,b"] }));
    dev1.call(
        "update_memory",
        json!({ "id": id, "content": "The nightly export stalls when the disk is full" }),
    );
    dev1.add_with(json!({ "content": "mine alone", "visibility": "private" }));
    dev1.add("The disk has room for a week of exports");
    admin1.add("for administrators");
    dev1.search("export");
    crate::service::sessions::summarise(&mut dev1, None);
    team.run("agent-memory tenant route --tenant developer --path /w --project w").ok();
    let jobs = "SELECT count(*) FROM jobs";
    eventually("no summary is about to change", || team.sql(jobs) == "0");
    let moment = team.sql("SELECT now()");
    let contents = |team: &Team| {
        let tables =
            ["notes", "postings", "passages", "routes", "models", "summaries"].map(String::from);
        let events = ["audit_events", "recall_events"]
            .map(|table| format!("(SELECT * FROM {table} WHERE at < '{moment}')"));
        let digest = |rows| {
            team.sql(&format!(
                "SET timezone = 'UTC'; SELECT count(*), md5(string_agg(t::text, ''
                 ORDER BY t::text COLLATE \"C\")) FROM {rows} t"
            ))
        };
        tables.into_iter().chain(events).map(digest).collect::<Vec<_>>()
    };
    let archive =
        team.run("agent-memory backup /root/all.dump > /dev/null; base64 /root/all.dump").ok();

    let fresh = Team::start(database);
    // Its own first calls are no part of the archive, and come after the moment.
    fresh
        .command("root", "base64 -d > /root/all.dump; agent-memory restore /root/all.dump")
        .run_with(archive)
        .says("Restored");
    assert_eq!(contents(&fresh), contents(team));
    assert!(contents(&fresh).iter().all(|digest| !digest.starts_with("0|")));
    assert_ne!(fresh.sql(&format!("SELECT count(*) FROM audit_events WHERE at > '{moment}'")), "0");

    let mut dev2 = fresh.ssh("dev2");
    assert!(
        dev2.search("running out of storage")
            .contains(&"The nightly export stalls when the disk is full".into())
    );
    assert!(!dev2.search("mine alone").contains(&"mine alone".into()));
    dev2.add("written after the restore");
    walls::check_walls(&fresh, database != Database::Plain);
    fresh.run("agent-memory doctor").ok();
}
