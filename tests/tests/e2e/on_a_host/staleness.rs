//! A note goes stale between three members, over the real SSH chain.

use agent_memory_tests::{Database, Run, Team};
use serde_json::json;

use crate::service::staleness::{CONFIG, NOTE};

#[test]
fn a_third_members_agent_is_told_that_a_colleagues_commit_has_outdated_a_note() {
    let team = Team::start(Database::Plain);
    team.make_key("dev3");
    team.run("agent-memory member add dev3 --role developer --key /keys/dev3.pub").ok();
    team.commit("dev2", "~/shop", &[("src/config.py", CONFIG)]);
    team.run("agent-memory docs add /home/dev2/shop --tenant developer").ok();
    let id = team.ssh("dev1").add_with(json!({ "content": NOTE, "project": "shop" }));

    team.commit(
        "dev2",
        "~/shop",
        &[("src/config.py", &CONFIG.replace("parse_config", "load_config"))],
    );
    let commit = team.run_as("dev2", "git -C ~/shop rev-parse HEAD").ok();
    team.run("systemctl start agent-memory-docs").ok();

    let mut dev3 = team.ssh("dev3");
    dev3.settle();
    let found =
        dev3.call("query_memories", json!({ "query": "how is the config read?" }))["results"][0]
            .take();
    let mark = &found["stale"][0];
    assert_eq!(
        json!([found["id"], mark["anchor"], mark["reason"], mark["commit"]]),
        json!([id, "parse_config", "gone", commit])
    );
    let prompt =
        json!({ "prompt": "why is the result of parse_config cached?", "cwd": "/" }).to_string();
    let told =
        team.command("root", "agent-memory --ssh dev3@localhost hook prompt").run_with(prompt).ok();
    assert!(told.contains(&commit) && told.contains("seems to be load_config now"), "{told}");
}
