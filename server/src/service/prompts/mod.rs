//! The MCP prompts, which agents show as slash commands. Each is a fixed text that has the calling
//! agent use the tools, so no stored text ever becomes an instruction.

use agent_memory_api::ServerName;
use agent_memory_api::limits::MAX_CONTENT_BYTES;

use crate::domain::caller::Caller;
use crate::domain::failure::{Code, Outcome};

pub struct Prompt {
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    /// Its one argument, which is optional, and what that is for.
    pub argument: (&'static str, &'static str),
    writes: bool,
    text: &'static str,
}

static PROMPTS: [Prompt; 4] = [
    Prompt {
        name: "remember",
        title: "Remember a rule",
        description: "Save a rule or a lesson for the team, with the moments at which it matters",
        argument: ("rule", "What to remember. Default: what this conversation has just shown"),
        writes: true,
        text: include_str!("remember.md"),
    },
    Prompt {
        name: "handoff",
        title: "Hand this work off",
        description: "Leave the state of this branch's work for whoever goes on with it",
        argument: ("remark", "What else the next person should know"),
        writes: true,
        text: include_str!("handoff.md"),
    },
    Prompt {
        name: "onboard",
        title: "Get to know this repository",
        description: "What should I know about this repository? Its rules, main traps and guides",
        argument: ("topic", "The part or the task to go into"),
        writes: false,
        text: include_str!("onboard.md"),
    },
    Prompt {
        name: "tidy",
        title: "Tidy the team's notes",
        description: "Work through a batch of stale, conflicting, repeated and untriggered notes",
        argument: ("project", "The project to tidy. Default: this repository's"),
        writes: true,
        text: include_str!("tidy.md"),
    },
];

/// Those that this caller can carry out.
pub fn offered(server: ServerName, caller: &Caller) -> impl Iterator<Item = &'static Prompt> {
    let may_write = !caller.is_read_only();
    PROMPTS.iter().filter(move |it| server == ServerName::Memory && (may_write || !it.writes))
}

impl Prompt {
    /// The hooks know by the element that these are not the user's own words.
    pub fn with(&self, argument: Option<&str>) -> Outcome<String> {
        let (name, mut text) = (self.argument.0, self.text.to_owned());
        if let Some(given) = argument.map(str::trim).filter(|it| !it.is_empty()) {
            if given.len() > MAX_CONTENT_BYTES {
                return Err(Code::LimitExceeded.because(format!("{name} has 64 KiB at most")));
            }
            let quoted = serde_json::Value::from(given).to_string().replace('<', "\\u003c");
            // Claude Code passes on only the first word, and shows its model the whole command.
            text += &format!(
                "\nThe user's {name} is, or begins with: {quoted}. If their command has more, use all of it.\n"
            );
        }
        Ok(format!("<team-memory-request>\n{text}</team-memory-request>"))
    }
}
