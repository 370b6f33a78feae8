//! Changing the embedding model.

use agent_memory_tests::{Database, Private, Team, each, eventually};
use serde_json::json;

const OTHER: &str = "paraphrase-multilingual-MiniLM-L12-v2";
const NOTE: &str = "Always back up the database before deploying";

#[test]
fn a_swapped_model_is_named_and_reembed_resumes_after_a_kill() {
    let team = Team::start(Database::Plain);
    team.share_model(OTHER);
    let mut client = team.ssh("dev1");
    for note in [NOTE, "The office closes at six", "Invoices are sent monthly"] {
        client.add_with(json!({ "content": note, "visibility": "private" }));
    }
    team.run(&format!("agent-memory setup --model {OTHER}")).fails("reembed");
    team.run(&format!(
        "sed -i s/e5-small-v2/{OTHER}/ /etc/mcp/agent-memory.toml; agent-memory setup"
    ))
    .ok();

    let mut search = || client.call("query_memories", json!({ "query": "deploying" }));
    eventually("the swap is noticed", || search()["warnings"][0]["code"] == "MODEL_MISMATCH");
    let found = search();
    assert!(
        found["warnings"].to_string().contains(OTHER)
            && each(&found["results"], "content") == [NOTE]
    );
    team.run("agent-memory doctor").fails("run `agent-memory reembed`");

    team.signal("STOP", "agent-memory worker");
    team.run("setsid agent-memory reembed &> /dev/null &").ok();
    eventually("every note is queued", || team.sql("SELECT count(*) FROM backlog") == "3");
    team.signal("KILL", "agent-memory (reembed|worker)");
    assert_eq!(each(&search()["results"], "content")[0], NOTE);
    team.run("agent-memory reembed; agent-memory doctor").says(OTHER);

    assert_eq!(client.search("Sicherungskopie vor der Veröffentlichung")[0], NOTE);
    assert_eq!(
        team.sql("SELECT count(*), count(DISTINCT model), count(private_to) FROM passages"),
        "3|1|3"
    );
}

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
