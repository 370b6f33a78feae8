//! The form in which each agent takes a hook's answer.

use serde_json::json;

use super::Event;
use super::block::Block;
use super::input::Input;
use crate::configure::Agent;

/// The agent that runs a hook which names none. Cursor, and Copilot on request, also run the hooks
/// in Claude Code's settings.
pub fn sender_of(input: &Input) -> Agent {
    match input {
        Input { conversation_id: Some(_), .. } => Agent::Cursor,
        Input { timestamp: Some(_), .. } => Agent::Copilot,
        _ => Agent::ClaudeCode,
    }
}

/// What a hook has for the model. No answer grants a permission or changes a call.
pub enum Answer {
    /// A block to show, or an empty one.
    Context(Block),
    /// The call is not to be made, and this block says why.
    Stop(Block),
}

impl Answer {
    pub fn block(&self) -> &Block {
        let (Self::Context(block) | Self::Stop(block)) = self;
        block
    }
}

impl Agent {
    /// False for an agent that runs no hook for the start of a context which it has compacted.
    pub(super) fn starts_anew_after_compacting(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Codex | Self::Opencode)
    }

    /// False for an agent that passes on only the reason of a refusal.
    pub(super) fn takes_context_before_a_call(self) -> bool {
        !matches!(self, Self::Gemini | Self::Cursor)
    }
}

/// What to print so that the agent's model gets this answer. `name` is the event as the agent named it.
pub fn render(agent: Agent, event: Event, name: Option<&str>, answer: Answer) -> String {
    let usual_name = agent.events().iter().find(|it| it.1 == event).map(|it| it.0);
    match answer {
        Answer::Context(Block { text: block, .. }) => {
            context(agent, event, name.or(usual_name), block)
        }
        Answer::Stop(Block { text: block, .. }) => match agent {
            Agent::Cursor => json!({ "permission": "deny", "agent_message": block }),
            Agent::Gemini => json!({ "decision": "deny", "reason": block }),
            _ => json!({ "hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny",
                "permissionDecisionReason": block,
            } }),
        }
        .to_string(),
    }
}

fn context(agent: Agent, event: Event, name: Option<&str>, block: String) -> String {
    let takes_plain_text = matches!(agent, Agent::ClaudeCode | Agent::Codex)
        && matches!(event, Event::SessionStart | Event::Prompt | Event::PreCompact);
    if block.is_empty() || takes_plain_text {
        return block;
    }
    match (agent, event) {
        (Agent::Cursor, Event::Prompt) => json!({ "continue": true, "additional_context": block }),
        (Agent::Cursor, _) => json!({ "additional_context": block }),
        // Copilot reads the field at the top, and VS Code's older agent the other one.
        (Agent::Copilot | Agent::Vscode, _) => json!({
            "additionalContext": block,
            "hookSpecificOutput": { "hookEventName": name, "additionalContext": block },
        }),
        _ => json!({ "hookSpecificOutput": { "hookEventName": name, "additionalContext": block } }),
    }
    .to_string()
}
