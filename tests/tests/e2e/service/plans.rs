//! How much of a store a call reads. The measure is rows, which do not vary from run to run as times do.

use agent_memory_tests::{Mcp, Private};
use serde_json::{Value, json};

const ROUNDS: u64 = 10;

#[test]
fn a_search_or_a_write_does_not_read_every_note_of_a_store_without_statistics() {
    let rows = rows_per_round(5000, |client, round| {
        search(client);
        client.add(&format!("Server {round} has moved."));
    });
    assert!((1..500).contains(&(rows / 2)), "{rows} rows for two calls");
}

/// At this size the planner would rather read all notes than look up the expired ones. It still
/// reads them once for a list of ids, so the bound lies between one scan and two.
#[test]
fn a_search_reads_a_small_store_without_statistics_at_most_once() {
    let rows = rows_per_round(700, |client, _| search(client));
    assert!((1..1200).contains(&rows), "{rows} rows for each search");
}

fn search(client: &mut Mcp) {
    client.find(json!({ "query": "How long are invoices kept?" }));
}

fn rows_per_round(copies: u64, round: impl Fn(&mut Mcp, u64)) -> u64 {
    let store = store_without_statistics(copies);
    let before = rows_read(&store);
    let mut client = store.mcp();
    (0..ROUNDS).for_each(|number| round(&mut client, number));
    drop(client);
    (rows_read(&store) - before) / ROUNDS
}

/// It has 62 notes with vectors, and so many copies of one.
fn store_without_statistics(copies: u64) -> Private {
    let store = Private::start();
    store.sql("ALTER SYSTEM SET autovacuum = off; SELECT pg_reload_conf()");
    let mut client = store.mcp();
    let text = |days| format!("The invoices are kept for {days} days.");
    let records = (0..60).map(|number| json!({ "content": format!("Step {number} of the move") }));
    client.call("import_database", json!({ "records": Value::from_iter(records) }));
    client.settle();
    // These two are twins, so a search looks up the newer.
    client.add(&text(30));
    client.add(&text(90));
    let twins =
        "SELECT count(*) FROM twins WHERE note IN (SELECT id FROM notes WHERE content ^@ 'The')";
    assert_eq!(store.sql(twins), "1");
    drop(client);
    // The copies get a session of their own, or the worker would read them for this one's summary.
    store.sql(&format!(
        "INSERT INTO notes
         SELECT copy.* FROM (SELECT n FROM notes n LIMIT 1) first, generate_series(1, {copies}) number,
         jsonb_populate_record(n, jsonb_build_object('id', 'm' || lpad(number::text, 10, '0'),
                                                     'digest', number::text, 'session_id', 'copies')) copy"
    ));
    store
}

/// An open connection reports its reads up to 10 s late, so all are ended first.
fn rows_read(store: &Private) -> u64 {
    store.sql(
        "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity
         WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()",
    );
    let sql = "SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname ^@ 'notes'";
    store.sql(sql).parse().unwrap()
}
