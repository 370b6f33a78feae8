//! Claude Code's hooks, in its `settings.json`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstInputValue, CstNode, CstRootNode};

use crate::hooks::Event;
use crate::settings;
use crate::terminal::shell_line;

/// The tools after which `hook file` runs.
const FILE_TOOLS: &str = "Read|Edit|MultiEdit|Write|NotebookEdit";

const EVENTS: [(&str, Event); 6] = [
    ("SessionStart", Event::SessionStart),
    ("UserPromptSubmit", Event::Prompt),
    ("PostToolUse", Event::File),
    ("SubagentStart", Event::SubagentStart),
    ("Stop", Event::Stop),
    ("SessionEnd", Event::SessionEnd),
];

pub struct Hooks<'a> {
    /// This program, with the options that name the memory.
    pub program: &'a [String],
    pub are_wanted: bool,
    /// Who may see captured turns. Without it, no turn is captured.
    pub capture: Option<&'a str>,
}

pub fn file() -> Result<PathBuf> {
    Ok(settings::folder("CLAUDE_CONFIG_DIR", ".claude")?.join("settings.json"))
}

impl Hooks<'_> {
    /// The file's `text` with exactly these hooks of ours. Everyone else's stay.
    pub fn merge(&self, text: &str) -> Result<String> {
        if !self.are_wanted && !text.contains("agent-memory") {
            return Ok(text.into());
        }
        let root = CstRootNode::parse(text, &Default::default())?;
        let all = root.object_value_or_create().and_then(|it| it.object_value_or_create("hooks"));
        let all = all.context("it is not an object with the object `hooks`")?;
        for (name, event) in EVENTS {
            let mut wanted = self.command(event);
            for group in all.array_value(name).iter().flat_map(|groups| groups.elements()) {
                let Some(hooks) = group.as_object().and_then(|it| it.array_value("hooks")) else {
                    continue;
                };
                for (hook, command) in hooks.elements().into_iter().filter_map(ours) {
                    if wanted.take_if(|wanted| *wanted == command).is_some() {
                        continue;
                    }
                    if hooks.elements().len() == 1 { group.clone().remove() } else { hook.remove() }
                }
            }
            if let Some(command) = wanted {
                let object = |fields: Vec<(&str, CstInputValue)>| {
                    CstInputValue::Object(fields.into_iter().map(|(k, v)| (k.into(), v)).collect())
                };
                let hook = object(vec![("type", "command".into()), ("command", command.into())]);
                let groups = all.array_value_or_create(name);
                let groups = groups.with_context(|| format!("`{name}` is not a list"))?;
                let matcher = (event == Event::File).then(|| ("matcher", FILE_TOOLS.into()));
                let hooks = ("hooks", CstInputValue::Array(vec![hook]));
                groups.append(object(matcher.into_iter().chain([hooks]).collect()));
            }
        }
        Ok(root.to_string())
    }

    fn command(&self, event: Event) -> Option<String> {
        let mut words = [self.program, &["hook".into(), event.name()]].concat();
        if event == Event::Stop {
            words.push(format!("--capture={}", self.capture?));
        }
        self.are_wanted.then(|| shell_line(&words))
    }
}

fn ours(hook: CstNode) -> Option<(CstNode, String)> {
    let command =
        hook.as_object()?.get("command")?.value()?.as_string_lit()?.decoded_value().ok()?;
    (command.contains("agent-memory") && command.contains(" hook ")).then_some((hook, command))
}
