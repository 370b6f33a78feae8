//! From a note to the documentation, through the timer's unit and a member's repository.

use agent_memory_tests::{Database, Team, each};
use serde_json::{Value, json};

use crate::service::reconcile::{GUIDE, NOTE};

#[test]
fn a_note_is_written_recalled_reconciled_reviewed_promoted_and_undone() {
    let team = Team::start(Database::Timescale);
    team.commit("dev2", "~/handbook", &[("guide.md", GUIDE)]);
    team.run("agent-memory docs add /home/dev2/handbook --tenant developer --promote").ok();
    team.run("agent-memory docs sync --wait").ok();
    let (mut dev1, mut documents) = (team.ssh("dev1"), team.ssh_to("dev1", "knowledge-base"));
    let id = dev1.add_with(json!({ "content": NOTE, "project": "handbook" }));
    dev1.add_with(
        json!({ "content": "My canary sings before a release", "visibility": "private" }),
    );
    let mut is_documented = || {
        let found = documents.call("query_documents", json!({ "query": "green canary" }));
        found["results"][0]["excerpt"].as_str().unwrap().contains(NOTE)
    };

    // However often, one person on one day makes no note durable.
    (0..5).for_each(|_| drop(dev1.call("get_memory", json!({ "id": id }))));
    team.run("agent-memory reconcile").says("made 0 proposal(s)");
    team.sql("UPDATE uses SET day = day - 1");
    team.ssh("dev2").call("rate_memory", json!({ "id": id, "rating": "helpful" }));
    team.run("systemctl start agent-memory-reconcile").ok();
    let queue = team.run("agent-memory review --json").json()["items"].take();
    assert_eq!([each(&queue, "note"), each(&queue, "kind")], [[&*id], ["new"]]);
    assert_eq!([&queue[0]["evidence"]["people"], &queue[0]["evidence"]["days"]], [2, 2]);
    let [proposal, run] = ["id", "run"].map(|key| queue[0][key].as_str().unwrap());

    let git = |line: &str| team.run_as("dev2", &format!("cd ~/handbook; git {line}")).ok();
    git("rm -q --cached guide.md; echo draft > draft.txt");
    let state = || git("status --porcelain; git rev-parse HEAD; cat guide.md");
    let before = state();
    let accepted = team.run(&format!("agent-memory review accept --json {proposal}")).json();
    assert_eq!(state(), before);
    assert_eq!(git("reset -q; find . ! -user dev2"), "");
    let trailers = git("log -1 --format='%(trailers)' agent-memory/developer");
    assert_eq!(
        trailers,
        format!("Memory-Note: {id}\nMemory-Run: {run}\nMemory-Decision: {proposal}")
    );
    team.run("agent-memory docs sync").ok();
    assert!(!is_documented());

    let merge = |result: &Value| {
        let how = &result["branches"][0];
        team.run(&format!(
            "{}; {}; agent-memory docs sync",
            how["read"].as_str().unwrap(),
            how["merge"].as_str().unwrap()
        ))
        .says(NOTE);
    };
    merge(&accepted);
    assert!(is_documented());
    let promoted = GUIDE.replace("Tuesdays.\n", &format!("Tuesdays.\n- {NOTE}\n"));
    assert_eq!(git("show HEAD:guide.md"), promoted.trim());
    assert_eq!(
        dev1.call("get_memory", json!({ "id": id }))["related"][0]["relation"],
        "promoted_to"
    );
    team.run("agent-memory reconcile --all").says("made 0 proposal(s)");

    merge(&team.run(&format!("agent-memory undo --json {run}")).json());
    assert!(!is_documented());
    assert_eq!(git("show HEAD:guide.md"), GUIDE.trim());
    assert_eq!(
        each(&team.run("agent-memory review log --json").json()["decisions"], "state"),
        ["undone"]
    );
    let audit = team.run(&format!("agent-memory audit --json --note {id} --user root")).json();
    assert_eq!(each(&audit["records"], "tool"), ["review", "undo"]);
}
