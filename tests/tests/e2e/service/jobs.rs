//! The worker's queue: what wakes it, what it costs while idle, and how it heals.

use std::thread::sleep;
use std::time::{Duration, Instant};

use agent_memory_tests::{LocalTeam, Mcp, Private, Provider, Run, Tenants, each, eventually};
use serde_json::json;

fn import(client: &mut Mcp, contents: impl IntoIterator<Item = String>) {
    let records: Vec<_> = contents.into_iter().map(|it| json!({ "content": it })).collect();
    client.call("import_database", json!({ "records": records }));
}

/// Has the worker do ten jobs, one after another. Ten sweeps would outlast `eventually`.
#[track_caller]
pub fn is_woken_for_each_job(client: &mut Mcp, label: &str) {
    let mut done = 0;
    eventually("ten jobs are done", || {
        if client.call("healthcheck", json!({}))["pending_embeddings"] == 0 {
            done += 1;
            import(client, [format!("{label} {done}")]);
        }
        done > 10
    });
    client.settle();
}

#[test]
fn an_idle_worker_runs_under_one_transaction_in_ten_seconds_for_each_tenant() {
    let team = LocalTeam::start();

    team.sql("ALTER SYSTEM SET autovacuum = off; SELECT pg_reload_conf()");
    // This is asked in another database, so that it does not count itself.
    let transactions = || -> u64 {
        let sql =
            "SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = 'postgres'";
        team.as_superuser("psql -XAt template1").run_with(sql).ok().parse().unwrap()
    };
    // PostgreSQL reports a connection's transactions up to 10 s late.
    sleep(Duration::from_secs(12));
    let (began, before) = (Instant::now(), transactions());
    eventually("both tenants have had a sweep", || {
        sleep(Duration::from_secs(1));
        began.elapsed().as_secs() > 30 && transactions() >= before + 2
    });
    let (count, seconds) = (transactions() - before, began.elapsed().as_secs());
    println!("{count} transactions in {seconds} s for 2 tenants");
    assert!(count < 2 * seconds / 10, "{count} transactions in {seconds} s");
}

#[test]
fn a_write_with_its_own_vectors_queues_nothing_and_the_sweep_finds_what_a_crash_left() {
    let team = LocalTeam::start();
    let mut client = team.ssh("dev1");
    team.signal("STOP", LocalTeam::WORKER);
    let id = client.add("The nightly export stalls when the disk is full");
    client.call("update_memory", json!({ "id": id, "tags": ["etl"] }));
    assert_eq!(team.sql("SELECT (SELECT count(*) FROM backlog), count(*) FROM jobs"), "0|0");
    team.signal("CONT", LocalTeam::WORKER);

    // This is what a writer leaves if it dies before its second transaction.
    team.sql("DELETE FROM passages; INSERT INTO backlog SELECT tenant, id, revision FROM notes");
    client.settle();
    assert_eq!(team.sql("SELECT count(*) FROM passages"), "1");
}

#[test]
fn a_stalled_chat_model_holds_up_neither_vectors_nor_another_tenant() {
    let team = LocalTeam::start();
    let provider = Provider::start(0);
    team.configure(&provider.table("chat", "openai"));
    provider.state().is_stalled = true;
    for member in ["dev1", "admin1"] {
        let (mut client, note) = (team.ssh(member), format!("a secret of {member}"));
        client.add_with(json!({ "content": note, "visibility": "private", "session_id": "s" }));
        client.call("end_session", json!({ "session_id": "s" }));
        eventually("the chat model is asked", || provider.heard(&note).len() == 1);
        import(&mut client, ["needs vectors".into()]);
        client.settle();
    }
    let seen_by = |member: &str| {
        let sql = "SELECT count(*) FROM jobs WHERE kind = 'summary'";
        team.raw_sql("local", "local", &format!("SET memory.member = '{member}'; {sql}")).ok()
    };
    assert_eq!(["dev1", "dev2"].map(seen_by), ["1", "0"]);
    team.cli("purge --yes --user dev1").ok();
    assert_eq!(team.sql("SELECT tenant FROM jobs WHERE kind = 'summary'"), "administrator");
}

#[test]
fn notes_that_arrive_in_mid_job_are_neither_missed_nor_embedded_twice() {
    let store = Private::start();
    let provider = Provider::start(16);
    store.configure(&provider.table("embedding", "openai"));
    store.cli("reembed").ok();
    let mut client = store.mcp();
    provider.state().is_stalled = true;
    import(&mut client, ["note-first.".into()]);
    eventually("the provider is asked", || !provider.heard("note-first.").is_empty());
    import(&mut client, (0..200).map(|number| format!("note-{number}.")));
    assert_eq!(store.sql("SELECT state, needs_rerun FROM jobs"), "running|t");
    provider.state().is_stalled = false;
    client.settle();
    assert!((0..200).all(|number| provider.heard(&format!("note-{number}.")).len() == 1));
    eventually("the job is gone", || store.sql("SELECT count(*) FROM jobs") == "0");
}

#[test]
fn an_upgrade_keeps_each_sessions_place_in_the_queue() {
    let store = Private::start();
    let states = ["open", "queued", "running", "done", "failed"];
    let mut client = store.mcp();
    for state in states {
        for content in [state, &format!("{state} again")] {
            client.add_with(
                json!({ "content": content, "session_id": state, "visibility": "private" }),
            );
        }
    }
    drop(client);
    store
        .sql(&format!("{} UPDATE sessions SET state = session_id", crate::old_schemas::back_to(9)));
    store.cli("stop; agent-memory --local status --wait").ok();
    let unfinished = "SELECT string_agg(state, ' ') FROM jobs WHERE audience <> ''";
    eventually("only the failed job is left", || store.sql(unfinished) == "failed");
    assert_eq!(store.sql("SELECT session_id FROM summaries ORDER BY 1"), "queued\nrunning");
    assert_eq!(store.sql("SELECT session_id FROM sessions WHERE is_open"), "open");
}

#[test]
fn a_thousand_edits_of_one_note_neither_weigh_on_nor_crowd_out_the_others() {
    let store = Private::start();
    let mut client = store.mcp();
    let others = ["The kestrel nests on the roof of the old barn", "An osprey fishes in the lake"];
    for note in others {
        client.add(note);
    }
    let id = client.add("kestrel kestrel 0");
    let search = json!({ "query": "kestrel osprey lake roof", "mode": "keyword" });
    let scores =
        |client: &mut Mcp| each(&client.call("query_memories", search.clone())["results"], "score");
    let (before, then) = (scores(&mut client), store.sql("SELECT to_json(now())"));
    client.call("update_memory", json!({ "id": id, "content": "kestrel kestrel 1" }));
    // The other edits are copies of that one, as making each would take minutes.
    store.sql(&format!(
        "INSERT INTO note_versions SELECT (jsonb_populate_record(v, jsonb_build_object(
             'version', copy, 'revision', copy))).*
         FROM note_versions v, generate_series(3, 1000) copy WHERE id = '{id}' AND version = 2;
         INSERT INTO postings SELECT tenant, term, note, 1000, frequency, length FROM past_postings WHERE revision = 2;
         INSERT INTO past_postings SELECT tenant, term, note, copy, frequency, length
         FROM past_postings, generate_series(3, 999) copy WHERE revision = 2"
    ));
    assert_eq!(scores(&mut client), before);
    assert_eq!(before.len(), 3);

    // With no vector, the other note is found only if the keywords nominate it.
    store.sql("DELETE FROM passages; DELETE FROM past_passages");
    assert_eq!(client.search("kestrel"), ["kestrel kestrel 1", others[0]]);
    let earlier = json!({ "query": "kestrel", "as_of": then.trim_matches('"') });
    assert_eq!(client.find(earlier), ["kestrel kestrel 0", others[0]]);
}
