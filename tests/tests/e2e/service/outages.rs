//! Each fault gives an error that names it, and ends without repair by hand.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::sync::{Arc, Mutex};
use std::thread;

use agent_memory_tests::{Background, Database, Mcp, Private, Provider, Team, each, eventually};
use serde_json::json;

fn goes_in(client: &mut Mcp, content: &str) {
    eventually("a write goes in", || {
        client.attempt("add_memory", json!({ "content": content })).is_ok()
    });
}

#[test]
fn a_full_disk_refuses_writes_by_name_and_loses_none() {
    let store = Private::cold();
    store
        .run(&format!(
            "mkdir -p {0}; mount -t tmpfs -o size=120M,mode=700,uid=$(id -u dev) none {0}",
            Private::FOLDER
        ))
        .ok();
    store.cli("status --wait").ok();
    let (mut client, mut acknowledged) = (store.mcp(), 0);
    store.run(&format!("cat /dev/zero > {}/ballast", Private::FOLDER)).fails("No space left");
    let failure = loop {
        match client.attempt("add_memory", json!({ "content": format!("note {acknowledged}") })) {
            Ok(_) => acknowledged += 1,
            Err(text) => break text,
        }
    };
    assert!(
        failure.starts_with("DATABASE_UNAVAILABLE") && failure.contains("No space left"),
        "{failure}"
    );
    // PostgreSQL also stops when it cannot write its log.
    store.signal("KILL", "()bin/postgres");
    eventually("a start fails for the same cause", || {
        client
            .attempt("query_memories", json!({}))
            .is_err_and(|text| text.contains("No space left"))
    });

    store.run(&format!("rm {}/ballast", Private::FOLDER)).ok();
    goes_in(&mut client, "afterwards");
    assert_eq!(client.count(), acknowledged + 1);
}

#[test]
fn with_too_many_connections_a_call_says_so_and_works_once_one_is_free() {
    let team = Team::start(Database::Plain);
    team.run("pg_conftool set max_connections 12; systemctl restart postgresql@17-main").ok();
    let (mut clients, mut failure) = (Vec::new(), None);
    while failure.is_none() {
        clients.push(team.ssh("dev1"));
        let content = format!("note {}", clients.len());
        failure =
            clients.last_mut().unwrap().attempt("add_memory", json!({ "content": content })).err();
    }
    let (failure, mut refused) = (failure.unwrap(), clients.pop().unwrap());
    assert!(
        failure.starts_with("DATABASE_UNAVAILABLE") && failure.contains("connection slots"),
        "{failure}"
    );
    let written = std::mem::take(&mut clients).len() as u64;
    goes_in(&mut refused, "afterwards");
    assert_eq!(refused.count(), written + 1);
}

#[test]
fn a_hung_provider_leaves_keywords_working_and_the_vectors_follow() {
    let store = Private::start();
    let provider = Provider::start(&store, 16);
    store.configure(&provider.table("embedding", "openai"));
    store.cli("reembed").ok();
    provider.state().is_stalled = true;
    let mut client = store.mcp();
    let added = client.call("add_memory", json!({ "content": "the kestrel hangs" }));
    let found = client.call("query_memories", json!({ "query": "kestrel" }));
    assert_eq!(each(&found["results"], "content"), ["the kestrel hangs"]);
    for reply in [added, found] {
        assert!(each(&reply["warnings"], "message")[0].contains("did not answer"), "{reply}");
    }
    provider.state().is_stalled = false;
    client.settle();
}

#[test]
fn a_damaged_model_file_is_named_and_setup_replaces_it() {
    let team = Team::start(Database::Plain);
    let file = "/var/lib/agent-memory/models/e5-small-v2/model.safetensors";
    team.run(&format!(
        "echo x | dd of={file} bs=1 seek=9999999 conv=notrunc; \
         systemctl restart agent-memory-models"
    ))
    .ok();
    let mut client = team.ssh("dev1");
    eventually("the file is named", || {
        client.call("healthcheck", json!({})).to_string().contains(file)
    });
    client.add("The nightly export stalls when the disk is full");
    team.run("agent-memory doctor").fails("agent-memory setup");
    team.run("agent-memory setup").ok();
    client.settle();
    assert_eq!(client.search("running out of storage").len(), 1);
}

#[test]
fn a_kill_in_mid_migration_leaves_the_old_schema_whole() {
    let team = Team::start(Database::Plain);
    let mut client = team.ssh("dev1");
    client.add("from before");
    team.sql(crate::jobs::UNDO_MIGRATION);
    // Back to version 5, with a trigger that holds the upgrade at its last statement.
    team.sql(
        "ALTER TABLE notes DROP project_spelling; ALTER TABLE summaries DROP project_keys;
         DROP FUNCTION check_history CASCADE;
         ALTER TABLE sections ADD links text[], ADD CHECK (revision = 1);
         DROP TABLE links, bullets, decisions, gates; DELETE FROM migrations WHERE version > 5;
         CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(3); RETURN NEW; END';
         CREATE TRIGGER slow AFTER INSERT ON migrations FOR EACH ROW EXECUTE FUNCTION slow()",
    );
    let _setup = Background::start(&mut team.command("root", "exec agent-memory setup"));
    eventually("it is migrating", || crate::protocol::sleepers(&team) == "1");
    team.signal("KILL", "^agent-memory setup");
    team.sql("DROP FUNCTION slow CASCADE");
    assert_eq!(team.sql("SELECT max(version), to_regclass('gates') FROM migrations"), "5|");
    client.fails("query_memories", json!({}), "SCHEMA_MISMATCH");
    team.run("agent-memory setup").says("from version 5");
    assert_eq!(client.search("before"), ["from before"]);
}

#[test]
fn an_import_that_was_killed_is_finished_by_running_it_again() {
    let store = Private::start();
    store.run_as("dev", r#"seq 5000 | sed 's/.*/{"content": "note &"}/' > ~/notes.jsonl"#).ok();
    let _import = Background::start(
        &mut store.command("dev", "exec agent-memory --local import ~/notes.jsonl"),
    );
    eventually("it has begun", || store.sql("SELECT count(*) FROM notes") != "0");
    store.signal("KILL", "^[^ ]*agent-memory --local[^ ]* (import|stdio)");
    let rest = store.cli("import --json ~/notes.jsonl").json();
    assert!(rest["imported"] != 0 && rest["duplicates"] != 0, "{rest}");
    let counts = "SELECT count(*), count(DISTINCT content), (SELECT count(*) FROM postings \
         WHERE term = '') FROM notes";
    assert_eq!(store.sql(counts), "5000|5000|5000");
}

#[test]
fn a_first_start_that_is_killed_at_any_step_starts_again() {
    let store = Private::cold();
    for step in
        ["starter$", "bin/initdb", "postgres.* --single", "bin/postgres -D", "^postgres: .*owner"]
    {
        store.run_as("dev", &format!("rm -rf {}", Private::FOLDER)).ok();
        store.write("dev", "~/step", step);
        let kill_at_the_step = "agent-memory --local status --wait > /dev/null 2>&1 &
            until pgrep -u dev -f \"$(cat ~/step)\" || ! kill -0 $!; do :; done
            pkill -KILL -u dev '^(agent-memory|postgres|initdb)$'";
        store.run_as("dev", kill_at_the_step).ok();
        store.cli("add afterwards").says("Saved");
        store.cli("doctor; agent-memory --local stop").ok();
    }
}

/// A TCP relay to PostgreSQL. It cuts the link after passing on the words that it is armed with.
fn relay(team: &Team) -> (u16, Arc<Mutex<Option<&'static str>>>) {
    let (listener, dial, armed) =
        (team.listen(), team.dialer(5432), Arc::new(Mutex::new(None::<&str>)));
    let answer = (listener.local_addr().unwrap().port(), armed.clone());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let (mut server, armed, mut buffer) = (dial(), armed.clone(), [0; 1 << 16]);
            let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || std::io::copy(&mut from, &mut to));
            thread::spawn(move || {
                while let Ok(count @ 1..) = client.read(&mut buffer) {
                    let sent = String::from_utf8_lossy(&buffer[..count]);
                    if armed.lock().unwrap().take_if(|words| sent.contains(*words)).is_some() {
                        client.shutdown(Shutdown::Both).unwrap();
                    }
                    let _ = server.write_all(&buffer[..count]);
                }
                server.shutdown(Shutdown::Write)
            });
        }
    });
    answer
}

#[test]
fn a_link_that_is_cut_in_mid_call_leaves_the_write_whole_or_absent() {
    let team = Team::start(Database::Plain);
    let (port, armed) = relay(&team);
    // Only new stdio processes read this, so the relay carries nothing else.
    team.run(&format!(
        "sed -i 's/^database = .*/database = \"host=127.0.0.1 port={port} \
         dbname=memory\"/' /etc/mcp/agent-memory.toml"
    ))
    .ok();
    let mut client = team.ssh("dev1");
    for (words, is_stored) in [("cut before the end", false), ("COMMIT\0", true)] {
        *armed.lock().unwrap() = Some(words);
        let note = json!({ "content": if is_stored { "cut at the end" } else { words } });
        let failure = client.attempt("add_memory", note.clone()).unwrap_err();
        assert!(failure.starts_with("DATABASE_UNAVAILABLE"), "{failure}");
        assert_eq!(failure.contains("may have taken effect"), is_stored);
        assert_eq!(client.call("add_memory", note)["duplicate"], is_stored);
    }
    assert_eq!(client.count(), 2);
}
