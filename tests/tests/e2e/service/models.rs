//! Changing the embedding model.

use std::time::Duration;

use agent_memory_models::catalog::{DEFAULT, FIRST_DEFAULT};
use agent_memory_tests::{Private, each};
use serde_json::json;

pub const NOTE: &str = "Always back up the database before deploying";

#[test]
fn vectors_of_another_dimension_are_never_compared() {
    let store = Private::start();
    let mut client = store.mcp();
    client.add(NOTE);
    store.sql(
        "DROP INDEX passages_of_model_1; UPDATE passages SET embedding = '[1,0,0]';
         UPDATE models SET identity = 'an-old-model', dimension = 3;
         CREATE INDEX passages_of_model_1 ON passages (note)",
    );
    let found = client.call("query_memories", json!({ "query": "deploying" }));
    assert!(
        found["warnings"].to_string().contains("an-old-model")
            && each(&found["results"], "content") == [NOTE]
    );
    store.cli("reembed").says(DEFAULT.name);
    assert_eq!(client.search("save a copy prior to release"), [NOTE]);
}

#[test]
fn a_store_keeps_its_model_until_reembed_and_doctor_says_what_that_gains() {
    let store = Private::cold();
    let folder = Private::FOLDER;
    // The folder of a model's files says which model it is.
    let files = format!("{}/.cache/agent-memory/models/{}", store.home(), FIRST_DEFAULT.name);
    store.run(&format!("umask 77; mkdir -p {folder}")).ok();
    store.write(&format!("{folder}/agent-memory.toml"), format!("model_dir = {files:?}"));
    store.cli("status --wait").says(FIRST_DEFAULT.name);
    store.mcp().add(NOTE);

    // In the first releases, nothing but the settings recorded the model.
    store.cli("stop").ok();
    store.run(&format!("cd {folder}; rm default-model agent-memory.toml")).ok();
    store.cli("status --wait").says(FIRST_DEFAULT.name);
    let reembed = format!("reembed --model {}", DEFAULT.name);
    store.cli("doctor").says(&reembed);

    let mut client = store.mcp();
    std::thread::scope(|scope| {
        let change = scope.spawn(|| store.cli(&reembed).says(DEFAULT.name));
        while !change.is_finished() {
            assert_eq!(client.search("when do we back up the database?"), [NOTE]);
            std::thread::sleep(Duration::from_millis(100));
        }
    });
    assert_eq!(client.find(json!({ "query": "save a copy", "mode": "vector" })), [NOTE]);
    assert!(!store.cli("doctor").ok().contains("reembed"));
}
