//! What one member's agent learns reaches a colleague's, which is another program.

use agent_memory_tests::agents::Step::{Call, Run};
use agent_memory_tests::agents::{Agent, Laptop};
use serde_json::json;

use super::{MIGRATE, told};

const ERROR: &str = "error: shard map has no entry for the default region";
const FIX: &str = "Set SHOP_REGION=eu before a migration";
const HANDOFF: &str = "Goal: shard the orders. Done: the map. Next: backfill";

#[test]
fn a_lesson_from_claude_code_fixes_the_same_error_in_codex_and_its_handoff_opens_the_brief() {
    let project = "acme/orders";
    let [first, second] = [Agent::ClaudeCode, Agent::Codex]
        .map(|it| Laptop::set_up(it, project, &[MIGRATE], "--allow-saving"));
    for laptop in [&first, &second] {
        laptop.run("git switch -qc sharding").ok();
    }
    let requests = first.ask(
        "apply the pending changes",
        &[
            Run("sh migrate.sh"),
            Run("sh migrate.sh"),
            Run("SHOP_REGION=eu sh migrate.sh"),
            Call("add_memory", json!({ "content": FIX, "errors": [ERROR], "project": project })),
            Call("add_memory", json!({ "content": HANDOFF, "handoff": true, "branch": "sharding", "project": project })),
        ],
    );
    requests.get_after(3, &format!(r#"errors: [\"{ERROR}\"]"#));

    let requests =
        second.ask("go on", &[Run("sh migrate.sh"), Run("SHOP_REGION=eu sh migrate.sh")]);
    requests.get_after(0, HANDOFF);
    requests.get_after(1, "Notes on this error");
    assert_eq!(
        requests.last().matches(FIX).count(),
        2,
        "it is in the brief, and comes again for the error"
    );
    assert_eq!(requests.first_with("team-memory-request"), None);
    let told = told(&second);
    assert!(told.contains(&("session-start handoff -".into(), HANDOFF.into())), "{told:?}");
    assert_eq!(told.last().unwrap(), &("after-tool error fixed".into(), FIX.into()));
    let id = second.run("agent-memory search --json SHOP_REGION").json()["results"][0]["id"].take();
    first.run(&format!("agent-memory show {id}")).says("told 1, heeded 0, fixed 1, ignored 0");
}
