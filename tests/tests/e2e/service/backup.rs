//! `backup` and `restore`.

use agent_memory_tests::Private;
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
    store.sql(&format!("CREATE SCHEMA memory_restore AUTHORIZATION {owner}"));
    store.cli(&format!("purge --yes {id}")).ok();
    assert_eq!(store.sql("SELECT to_regnamespace('memory_restore')"), "");
    store
        .cli("restore --replace ~/one.dump")
        .says(&format!("had been purged, in whole or in part: {id}"));
    client.add("after");
    let replaced = store.cli("restore --replace --json ~/one.dump").json()["replaced"].take();
    assert_eq!(client.search("before"), ["before"]);
    store.cli(&format!("restore --replace {replaced}")).ok();
    assert_eq!(client.count(), 2);
}
