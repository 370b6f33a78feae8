//! What a hook has for the model. No answer grants a permission or changes a call.

use serde_json::Value;

use super::block::Block;
use crate::agents::settings::hooks::usual_context;
use crate::agents::{Agent, Event};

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

    /// What to print so that the agent's model gets it. `name` is the event as the agent named it.
    /// `notice` is for the user, and goes through the model where the agent has no other way.
    pub fn render(
        self,
        agent: Agent,
        event: Event,
        name: Option<&str>,
        notice: Option<String>,
    ) -> String {
        let answer = match (self, notice) {
            (Self::Stop(block), _) => agent.refusal(&block.text),
            (Self::Context(block), None) if block.text.is_empty() => return String::new(),
            (Self::Context(block), None) => agent.context(event, name, &block.text),
            (Self::Context(block), Some(notice)) if agent.facts().shows_messages => {
                let mut answer = usual_context(name, &block.text);
                answer["systemMessage"] = format!("Team memory: {notice}.").into();
                answer
            }
            (Self::Context(block), Some(notice)) => {
                let notice = Block::plain(format!("Tell the user that {notice}."));
                agent.context(event, name, &notice.followed_by(block).text)
            }
        };
        match answer {
            Value::String(text) => text,
            object => object.to_string(),
        }
    }
}
