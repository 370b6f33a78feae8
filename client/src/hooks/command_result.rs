//! What a command printed, and whether it failed. Each agent reports that in its own way.

use agent_memory_triggers::failures;
use agent_memory_triggers::shell::Script;
use serde_json::Value;

use crate::agents::Agent;
use crate::agents::input::Input;

pub struct CommandResult {
    pub output: String,
    /// None if the agent does not say, or if the script hides it.
    exit_status: Option<i64>,
    has_complained: bool,
    is_finished: bool,
}

impl CommandResult {
    pub fn of(agent: Agent, input: &Input, script: &str) -> Self {
        let mut result = Self {
            output: String::new(),
            exit_status: None,
            has_complained: false,
            is_finished: true,
        };
        result.take(&input.error);
        result.take(&input.tool_response);
        let response = &input.tool_response;
        result.has_complained = response["stderr"].as_str().is_some_and(|it| !it.trim().is_empty());
        let reported = match result.exit_status {
            _ if !input.error.is_null() => Some(1),
            None if response["stdout"].is_string() => Some(0),
            None => agent.exit_status(input, &result.output),
            status => status,
        };
        // After `| tail`, `|| true` or `; echo`, the status is that of another command.
        let may_hide_a_failure = script.trim().contains(['|', ';', '\n']);
        let is_in_the_background = script.trim_end().ends_with('&')
            || ["run_in_background", "is_background", "isBackground", "detach"]
                .iter()
                .any(|it| input.tool_input[it] == true)
            || input.tool_input["mode"] == "async";
        result.exit_status = reported.filter(|status| *status != 0 || !may_hide_a_failure);
        result.is_finished = !is_in_the_background && input.is_interrupt != true;
        result
    }

    /// Without an exit status, it goes by the output.
    pub fn has_failed(&self) -> bool {
        self.is_finished
            && self
                .exit_status
                .map_or_else(|| failures::reports_a_failure(&self.output), |it| it != 0)
    }

    /// For a command that has not failed. If its status and its output are both hidden, nothing is known.
    pub fn has_worked(&self, script: &Script) -> bool {
        self.is_finished && (self.exit_status == Some(0) || failures::shows_its_output(script))
    }

    pub fn may_have_failed(&self) -> bool {
        self.exit_status != Some(0) || self.has_complained
    }

    /// Cursor puts its JSON into a string.
    fn take(&mut self, value: &Value) {
        match value {
            Value::String(text) => match serde_json::from_str::<serde_json::Map<_, _>>(text) {
                Ok(wrapped) if wrapped.contains_key("exitCode") => self.take(&wrapped.into()),
                _ => self.output.extend([text, "\n"]),
            },
            Value::Array(items) => items.iter().for_each(|item| self.take(item)),
            Value::Object(fields) => {
                let status = value["exitCode"].as_i64().or(value["exit_code"].as_i64());
                self.exit_status = status.or(self.exit_status);
                fields.values().for_each(|field| self.take(field));
            }
            _ => {}
        }
    }
}
