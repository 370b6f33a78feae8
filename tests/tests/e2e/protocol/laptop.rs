//! A member's hooks and commands in `~/shop`, with the input that Claude Code would give them.

use agent_memory_tests::{LocalTeam, Ran, Run};
use serde_json::{Value, json};

use crate::service::staleness::make_shop;

pub fn team_with_a_shop() -> LocalTeam {
    let team = LocalTeam::start();
    make_shop(&team);
    team
}

/// One session of one member.
pub struct Session<'a> {
    pub team: &'a LocalTeam,
    pub member: &'a str,
    pub id: &'a str,
}

impl<'a> Session<'a> {
    pub fn of(team: &'a LocalTeam, member: &'a str, id: &'a str) -> Self {
        Self { team, member, id }
    }

    pub fn cli(&self, arguments: &str) -> Ran {
        self.team.run(&self.line(arguments))
    }

    /// What the hook prints.
    pub fn hook(&self, hook: &str, mut input: Value) -> String {
        input["session_id"] = self.id.into();
        self.team.command(&self.line(&format!("hook {hook}"))).run_with(input.to_string()).ok()
    }

    pub fn start(&self) -> String {
        self.hook("session-start", json!({}))
    }

    pub fn prompt(&self, prompt: &str) -> String {
        self.hook("prompt", json!({ "prompt": prompt }))
    }

    pub fn is_about_to_run(&self, command: &str) -> String {
        self.hook(
            "before-tool",
            json!({ "tool_name": "Bash", "tool_input": { "command": command } }),
        )
    }

    pub fn fails(&self, command: &str, output: &str) -> String {
        let error = format!("Exit code 1\n{output}");
        self.hook("after-tool", json!({ "tool_input": { "command": command }, "error": error }))
    }

    pub fn succeeds(&self, command: &str, output: &str) -> String {
        let response = json!({ "stdout": output, "stderr": "" });
        self.hook(
            "after-tool",
            json!({ "tool_input": { "command": command }, "tool_response": response }),
        )
    }

    /// Each row of `told`, as its id, its hook and its outcome.
    pub fn told(&self) -> Value {
        let told = self.cli(&format!("told --json --session {}", self.id)).json();
        told["results"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| json!([it["id"], it["hook"], it["outcome"]]))
            .collect()
    }

    fn line(&self, arguments: &str) -> String {
        format!("cd ~/shop; agent-memory --ssh {}@localhost {arguments}", self.member)
    }
}
