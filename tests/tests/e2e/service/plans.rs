//! How much of a store a call reads. The measure is rows, which do not vary from run to run as times do.

use agent_memory_tests::{Mcp, Private, Run};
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

#[test]
fn the_measure_counts_a_sequential_scan() {
    let store = store_without_statistics(700);
    let before = rows_read(&store, "^notes");
    store.sql("SELECT max(content) FROM notes; SELECT pg_stat_force_next_flush()");
    assert!(rows_read(&store, "^notes") - before >= 762);
}

/// Its first plans are made while the tables are empty. The foreign key of each posting reads a row.
#[test]
fn a_first_import_reads_rows_in_proportion_to_its_size() {
    const NOTES: u64 = 3000;
    let store = Private::without_a_model();
    store.sql("ALTER SYSTEM SET autovacuum = off; SELECT pg_reload_conf()");
    let record = |number: u64| {
        let mut record = json!({ "content": format!("load_part_{number} is slow"), "project": format!("p{}", number % 3) });
        match number % 3 {
            0 => record["origin"] = format!("notes.md#{number}").into(),
            1 => {
                (record["format"], record["id"]) = (1.into(), format!("m{number:010}").into());
                record["history"] = json!([{ "tags": ["draft"] }]);
            }
            _ => {}
        }
        record.to_string() + "\n"
    };
    let before = rows_read(&store, "");
    let file = String::from_iter((0..NOTES).map(record));
    store
        .command("agent-memory --local import -")
        .run_with(file)
        .says(&format!("Imported {NOTES}"));
    let rows = rows_read(&store, "") - before;
    assert!((1..25 * NOTES).contains(&rows), "{rows} rows for {NOTES} notes");
}

fn search(client: &mut Mcp) {
    client.find(json!({ "query": "How long are invoices kept?" }));
}

fn rows_per_round(copies: u64, round: impl Fn(&mut Mcp, u64)) -> u64 {
    let store = store_without_statistics(copies);
    let before = rows_read(&store, "^notes");
    let mut client = store.mcp();
    (0..ROUNDS).for_each(|number| round(&mut client, number));
    drop(client);
    (rows_read(&store, "^notes") - before) / ROUNDS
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
    client.add_with(json!({ "content": text(90), "session_id": "later" }));
    let twins = "SELECT count(*) FROM reversals WHERE note IN (SELECT id FROM notes WHERE content ^@ 'The')";
    assert_eq!(store.sql(twins), "1");
    drop(client);
    // The copies get a session of their own, or the worker would read them for this one's summary.
    store.sql(&format!(
        "SET memory.tenant = local; INSERT INTO notes
         SELECT copy.* FROM (SELECT n FROM notes n LIMIT 1) first, generate_series(1, {copies}) number,
         jsonb_populate_record(n, jsonb_build_object('id', 'm' || lpad(number::text, 10, '0'),
                                                     'digest', number::text, 'session_id', 'copies')) copy"
    ));
    store
}

/// Through an index or a sequential scan, of the tables whose names match. An open connection reports its reads up to 10 s late, so all are ended first.
fn rows_read(store: &Private, tables: &str) -> u64 {
    store.sql(
        "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity
         WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()",
    );
    let sql = format!(
        "SELECT (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname ~ '{tables}')
              + (SELECT sum(seq_tup_read) FROM pg_stat_user_tables WHERE relname ~ '{tables}')"
    );
    store.sql(&sql).parse().unwrap()
}
