//! How much of a store a call reads. The measure is rows, which do not vary from run to run as times do.

use agent_memory_tests::{Private, eventually};
use serde_json::{Value, json};

const NOTES: u64 = 5000;
const CALLS: u64 = 10;

#[test]
fn a_search_or_a_write_does_not_read_every_note_of_a_store_without_statistics() {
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
    assert_eq!(
        store.sql(
            "SELECT count(*) FROM twins WHERE note IN (SELECT id FROM notes WHERE content ^@ 'The')"
        ),
        "1"
    );
    drop(client);
    store.sql(&format!(
        "INSERT INTO notes
         SELECT copy.* FROM (SELECT n FROM notes n LIMIT 1) first, generate_series(1, {NOTES}) number,
         jsonb_populate_record(n, jsonb_build_object('id', 'm' || lpad(number::text, 10, '0'),
                                                     'digest', number::text)) copy"
    ));
    let count = |sql| store.sql(sql).parse::<u64>().unwrap();
    let rows_read =
        || count("SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname ^@ 'notes'");
    let stored =
        || count("SELECT sum(n_tup_ins) FROM pg_stat_user_tables WHERE relname ^@ 'notes'");

    let (before, notes) = (rows_read(), count("SELECT count(*) FROM notes"));
    let mut client = store.mcp();
    for number in 0..CALLS {
        client.find(json!({ "query": "How long are invoices kept?" }));
        client.add(&format!("Server {number} has moved."));
    }
    drop(client);
    eventually("PostgreSQL has counted the calls", || stored() == notes + CALLS);
    let per_call = (rows_read() - before) / (2 * CALLS);
    assert!((1..NOTES / 10).contains(&per_call), "{per_call} rows for each call");
}
