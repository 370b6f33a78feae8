//! `backup` and `restore`.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use agent_memory_tests::{LocalTeam, Private, Run, eventually};
use serde_json::json;

#[test]
fn a_restore_never_loses_what_is_there() {
    let store = Private::start();
    let mut client = store.mcp();
    client.add("before");
    store.cli("backup ~/one.dump").ok();
    store.cli("backup ~/one.dump").fails("exists");
    client.add("after");
    store.cli("restore ~/one.dump").fails("give --replace");
    store.run("head -c 3000 ~/one.dump > ~/cut.dump; echo text > ~/text.dump").ok();
    for file in ["cut", "text", "absent"] {
        store.cli(&format!("restore --replace ~/{file}.dump")).fails("cannot restore");
    }
    assert_eq!(client.count(), 2);
    assert_eq!(store.run(&format!("find {} -name '*.replaced'", Private::FOLDER)).ok(), "");

    let id = client.add_with(json!({ "content": "before" }));
    // As a killed restore leaves it.
    let owner = store.sql("SELECT owner_of('notes')");
    store.sql(&format!("CREATE SCHEMA memory_backup AUTHORIZATION {owner}"));
    store.cli(&format!("purge --yes {id}")).ok();
    assert_eq!(store.sql("SELECT to_regnamespace('memory_backup')"), "");
    store
        .cli("restore --replace ~/one.dump")
        .says(&format!("had been purged, in whole or in part: {id}"));
    client.add("after");
    let replaced = store.cli("restore --replace --json ~/one.dump").json()["replaced"].take();
    assert_eq!(client.search("before"), ["before"]);
    store.cli(&format!("restore --replace {replaced}")).ok();
    assert_eq!(client.count(), 2);
}

#[test]
fn a_backup_is_tried_in_a_scratch_database_and_doctor_tells_the_result() {
    let store = Private::start();
    store.mcp().add("tab\there, a line\nbreak, \\. and 数据");
    store.cli("backup --verify").fails("there is no backup");
    store.cli("doctor").says("unset    backup verification");
    // A backup that made a table would fail here.
    store.sql(
        "CREATE FUNCTION public.refuse() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''a copy''; END';
         CREATE EVENT TRIGGER no_copies ON ddl_command_start
         WHEN TAG IN ('CREATE TABLE', 'CREATE TABLE AS') EXECUTE FUNCTION public.refuse()",
    );
    let file = store.cli("backup --json").json()["file"].take();
    store.cli("backup --verify").says("rows are as they were saved");
    store.cli("doctor").says("ok       backup verification");
    store.cli("metrics").says("agent_memory_backup_verified 1");

    // This archive restores, and lacks a row.
    store.sql("CREATE DATABASE altered");
    let alter = format!(
        "PGDATABASE=altered bash -ec 'pg_restore -d altered {file}
         psql -c \"DELETE FROM memory_backup.notes\"; pg_dump -Fc -f {file}'"
    );
    store.as_superuser(&alter).run().ok();
    store.cli("backup --verify").fails("its table notes is not as it was saved");
    store.cli("doctor").fails("did not restore");
    store.run(&format!("truncate --size -40 {file}")).ok();
    store.cli("backup --verify").fails("pg_restore failed");
    store.cli("metrics").says("agent_memory_backup_verified 0");
    assert_eq!(store.sql("SELECT count(*) FROM pg_database WHERE datname LIKE '%check'"), "0");

    store.sql("ALTER ROLE mcp_postgres__owner NOCREATEDB");
    store.cli("backup --verify").fails("CREATEDB");
    store.cli("doctor").says("warning  backup verification");
}

#[test]
fn keys_and_settings_come_back_to_a_new_store_and_are_only_named_to_one_in_use() {
    let store = Private::start();
    store.write(
        &format!("{}/agent-memory.toml", Private::FOLDER),
        "# Ours\nkeep_backups = 3\n[http]\nrequests_per_second = 9\n",
    );
    store.cli("key new --user bot --read-only --expires 2099-01-01").ok();
    store.cli("identity link dev1 --proxy dev1-at-proxy").ok();
    store.cli("backup ~/all.dump").says("It is not encrypted");
    let at =
        |folder: &str, line: &str| store.run(&format!("agent-memory --local=~/{folder} {line}"));

    store.add_store("~/new");
    at("new", "restore <(cat ~/all.dump)").says("accept the key");
    for list in ["key list", "identity list"] {
        assert_eq!(at("new", list).ok(), store.cli(list).ok());
    }
    store.run("cat ~/new/agent-memory.toml").says("# Ours\nkeep_backups = 3");

    store.add_store("~/used");
    at("used", "add a note of its own").ok();
    let restored = at("used", "restore --replace --json ~/all.dump").json()["advice"].to_string();
    let checked = at("used", "doctor").ok();
    for name in [
        "read-only key of bot",
        "--expires 2099-01-01",
        "link from dev1-at-proxy to dev1",
        "setting keep_backups",
        "setting http.requests_per_second",
    ] {
        assert!(restored.contains(name) && checked.contains(name), "{name}: {restored} {checked}");
    }
    at("used", "key new --user bot --read-only").ok();
    assert!(!at("used", "doctor").ok().contains("key of bot"));
    assert_eq!(store.cli("restore --json ~/all.dump").json()["advice"], json!([]));
}

#[test]
fn a_tenants_archive_has_no_other_tenants_row_and_replaces_none() {
    let team = super::walls::populated();
    let rows_of = |tenant: &str| {
        let tables = team.sql(super::walls::TENANT_TABLES);
        // A restore queues jobs, and the commands here leave audit records.
        let tables =
            tables.lines().filter(|table| !["jobs", "backlog", "audit_events"].contains(table));
        let digest = |table| {
            format!(
                "SELECT '{table}', count(*), md5(string_agg(t::text, '' ORDER BY t::text))
                 FROM {table} t WHERE tenant = '{tenant}';"
            )
        };
        team.sql(&tables.map(digest).collect::<String>())
    };
    // The fillers' vectors are from no model, and a restore counts the notes again.
    team.sql("DELETE FROM past_passages WHERE tenant = 'local'; DELETE FROM fingerprints WHERE tenant = 'local'");
    team.run("agent-memory --local stop; hold-lock ~/.local/share/agent-memory/state/worker.lock 2>> ~/log &").ok();
    team.cli("backup ~/all.dump; agent-memory --local restore --replace ~/all.dump").ok();
    team.key("administrator", "admin-bot");
    team.cli("backup --tenant nobody").fails("there is no tenant nobody");
    team.cli("backup --tenant local ~/local.dump").says("the notes of local");
    let text = team.as_superuser("pg_restore -f - ~/local.dump").run().ok();
    assert!(text.contains("a note for everyone") && !text.contains("administrator"));
    assert!(!text.contains(&"admin".bytes().map(|it| format!("{it:02x}")).collect::<String>()));

    let before = [rows_of("local"), rows_of("administrator")];
    team.sql("DELETE FROM ratings WHERE tenant = 'local'");
    team.cli("restore ~/local.dump").fails("local has notes; give --replace");
    team.cli("restore --replace ~/local.dump").ok();
    assert_eq!([rows_of("local"), rows_of("administrator")], before);
    super::walls::check_walls(&team, false);
}

#[test]
fn a_write_during_a_restore_is_refused_kept_or_archived() {
    let team = LocalTeam::start();
    team.ssh("dev1").add("in the archive");
    team.cli("backup ~/one.dump").ok();
    let ids = || BTreeSet::from_iter(team.sql("SELECT id FROM notes").lines().map(String::from));
    let written = AtomicUsize::new(0);
    let (restored, acknowledged) = thread::scope(|scope| {
        let restore = scope.spawn(|| {
            eventually("all are writing", || written.load(Ordering::Relaxed) >= 12);
            let restored = team.cli("restore --replace --json ~/one.dump").json();
            let before = written.load(Ordering::Relaxed);
            eventually("they write on", || written.load(Ordering::Relaxed) >= before + 12);
            restored
        });
        let write = |writer: u32| {
            let mut client = team.ssh("dev1");
            let attempts = (0..).take_while(|_| !restore.is_finished()).filter_map(|turn| {
                let note = json!({ "content": format!("note {turn} of writer {writer}") });
                let added = client.attempt("add_memory", note).ok()?;
                written.fetch_add(1, Ordering::Relaxed);
                added["memory"]["id"].as_str().map(String::from)
            });
            attempts.collect::<Vec<_>>()
        };
        let acknowledged = thread::scope(|scope| {
            let writers = [1, 2, 3, 4].map(|writer| scope.spawn(move || write(writer)));
            writers.map(|writer| writer.join().unwrap()).concat()
        });
        (restore.join().unwrap(), acknowledged)
    });
    let kept = ids();
    team.cli(&format!("restore --replace {}", restored["replaced"])).ok();
    let archived = ids();
    let is_lost = |id: &&String| !kept.contains(*id) && !archived.contains(*id);
    assert_eq!(acknowledged.iter().filter(is_lost).count(), 0);
    assert_eq!(restored["notes"], 1);
}
