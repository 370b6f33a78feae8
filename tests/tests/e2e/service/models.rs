//! Changing the embedding model.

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
    store.cli("reembed").says("e5-small-v2");
    assert_eq!(client.search("save a copy prior to release"), [NOTE]);
}
