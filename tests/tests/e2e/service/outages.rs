//! Each fault gives an error that names it, and ends without repair by hand.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::thread;

use agent_memory_tests::{Background, LocalTeam, Mcp, Private, Provider, Run, each, eventually};
use serde_json::json;

pub fn goes_in(client: &mut Mcp, content: &str) {
    eventually("a write goes in", || {
        client.attempt("add_memory", json!({ "content": content })).is_ok()
    });
}

#[test]
fn with_too_many_connections_a_call_says_so_and_works_once_one_is_free() {
    let team = LocalTeam::start();
    team.end_postgres();
    let folder = Private::FOLDER;
    team.spawn(&format!("postgres -D {folder}/postgres -k {folder}/run/db -h '' -N 12"));
    eventually("PostgreSQL is up", || team.as_superuser("pg_isready").run().code == Some(0));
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
    let provider = Provider::start(16);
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
fn an_import_that_was_killed_is_finished_by_running_it_again() {
    let store = Private::without_a_model();
    store.run(r#"seq 5000 | sed 's/.*/{"content": "note &"}/' > ~/notes.jsonl"#).ok();
    let _import =
        Background::start(&mut store.command("exec agent-memory --local import ~/notes.jsonl"));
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
        store.run(&format!("rm -rf {}", Private::FOLDER)).ok();
        store.lend_model_service(Private::FOLDER);
        thread::scope(|scope| {
            let start = scope.spawn(|| store.cli("status --wait"));
            while store.processes(step).is_empty() && !start.is_finished() {}
            store.signal("KILL", "^[^ ]*(agent-memory|postgres|initdb|hold-lock)\\b");
        });

        store.lend_model_service(Private::FOLDER);
        store.cli("add afterwards").says("Saved");
        store.cli("doctor; agent-memory --local stop").ok();
    }
}

/// A TCP relay to PostgreSQL. It cuts the link after passing on the words that it is armed with.
fn relay(team: &LocalTeam) -> (u16, Arc<Mutex<Option<&'static str>>>) {
    let socket = team.run(&format!("echo {}/run/db/.s.PGSQL.5432", Private::FOLDER)).ok();
    let (listener, armed) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(None::<&str>)));
    let answer = (listener.local_addr().unwrap().port(), armed.clone());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let (mut server, armed, mut buffer) =
                (UnixStream::connect(&socket).unwrap(), armed.clone(), [0; 1 << 16]);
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
    let team = LocalTeam::start();
    let (port, armed) = relay(&team);
    // Only new stdio processes read this, so the relay carries nothing else.
    team.write(
        &format!("{}/agent-memory.toml", Private::FOLDER),
        format!("database = 'host=127.0.0.1 port={port} dbname=postgres'"),
    );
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
