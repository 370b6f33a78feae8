//! The form in which each agent takes a hook's answer.

use serde_json::json;

use super::Event;
use super::input::Input;
use crate::configure::Agent;

/// The agent that runs a hook which names none. Cursor, and VS Code on request, also run the hooks
/// in Claude Code's settings.
pub fn sender_of(input: &Input) -> Agent {
    match input {
        Input { conversation_id: Some(_), .. } => Agent::Cursor,
        Input { timestamp: Some(_), .. } => Agent::Vscode,
        _ => Agent::ClaudeCode,
    }
}

/// What to print so that the agent's model is shown this block.
pub fn answer(agent: Agent, event: Event, input: &Input, block: String) -> String {
    let takes_plain_text = matches!(agent, Agent::ClaudeCode | Agent::Codex)
        && matches!(event, Event::SessionStart | Event::Prompt);
    if block.is_empty() || takes_plain_text {
        return block;
    }
    let usual_name = agent.events().iter().find(|it| it.1 == event).map(|it| it.0);
    let name = input.hook_event_name.as_deref().or(usual_name);
    match (agent, event) {
        (Agent::Cursor, Event::Prompt) => json!({ "continue": true, "additional_context": block }),
        (Agent::Cursor, _) => json!({ "additional_context": block }),
        _ => json!({ "hookSpecificOutput": { "hookEventName": name, "additionalContext": block } }),
    }
    .to_string()
}
