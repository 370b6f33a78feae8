//! One member's guard and fix reach a colleague's hooks, over the real SSH chain.

use agent_memory_tests::{Database, Run, Team};
use serde_json::{Value, json};

#[test]
fn a_colleagues_hooks_stop_a_guarded_command_and_answer_an_error() {
    let team = Team::start(Database::Plain);
    team.commit("root", "~/shop", &[("main.tf", "")]);
    let as_member = |member: &str, line: &str| {
        team.command("root", &format!("cd ~/shop; agent-memory --ssh {member}@localhost {line}"))
    };
    for note in [
        "--command 'terraform apply' --guard Only the pipeline applies plans",
        "--error 'connect ECONNREFUSED 127.0.0.1:4010' Start the mock gateway first",
        "--private --command 'terraform apply' --guard My own reminder",
    ] {
        as_member("dev1", &format!("add {note}")).run().ok();
    }
    let fire = |hook: &str, command: &str, error: Option<&str>| {
        let input = json!({ "session_id": "s", "tool_name": "Bash", "tool_input": { "command": command }, "error": error });
        let printed = as_member("dev2", &format!("hook {hook}")).run_with(input.to_string()).ok();
        serde_json::from_str::<Value>(&printed)
            .map_or(Value::Null, |it| it["hookSpecificOutput"].clone())
    };
    // On a busy machine the first connection can take longer than a hook waits.
    let mut stopped = Value::Null;
    agent_memory_tests::eventually("the copy has arrived", || {
        stopped = fire("before-tool", "terraform apply -auto-approve", None);
        !stopped.is_null()
    });
    let reason = stopped["permissionDecisionReason"].as_str().unwrap();
    assert!(
        stopped["permissionDecision"] == "deny" && reason.contains("Only the pipeline"),
        "{stopped}"
    );
    assert!(reason.contains(r#""by":"dev1""#) && !reason.contains("reminder"), "{reason}");
    assert_eq!(fire("before-tool", "terraform apply -auto-approve", None), Value::Null);
    let fixed =
        fire("after-tool", "npm test", Some("Exit code 1\nError: connect ECONNREFUSED ::1:4011"));
    assert_eq!(fixed["hookEventName"], "PostToolUseFailure");
    assert!(fixed["additionalContext"].to_string().contains("Start the mock gateway"), "{fixed}");
}
