//! Our hooks in an agent's settings, under that agent's names for the events.

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstArray, CstNode, CstRootNode};
use serde_json::{Value, json};

use super::agents::Agent;
use super::json;
use super::servers::words_of;
use crate::hooks::Event;
use crate::terminal::shell_line;

pub struct Hooks<'a> {
    /// This program, with the options that name the memory.
    pub program: &'a [String],
    pub are_wanted: bool,
    /// Who may see captured turns. Without it, no turn is captured.
    pub capture: Option<&'a str>,
    pub is_on_windows: bool,
}

impl Agent {
    /// Its name for each event that we answer.
    pub fn events(self) -> &'static [(&'static str, Event)] {
        use Event::{File, PreCompact, Prompt, SessionEnd, SessionStart, Stop, SubagentStart};
        match self {
            Self::ClaudeCode | Self::Codex => &[
                ("SessionStart", SessionStart),
                ("UserPromptSubmit", Prompt),
                ("PostToolUse", File),
                ("SubagentStart", SubagentStart),
                ("Stop", Stop),
                ("SessionEnd", SessionEnd),
            ],
            Self::Cursor => &[
                ("sessionStart", SessionStart),
                ("beforeSubmitPrompt", Prompt),
                ("postToolUse", File),
                ("preCompact", PreCompact),
                ("afterAgentResponse", Stop),
                ("sessionEnd", SessionEnd),
            ],
            // It gives a hook no answer to capture, and has no event for the end of a session.
            Self::Vscode => &[
                ("SessionStart", SessionStart),
                ("UserPromptSubmit", Prompt),
                ("PostToolUse", File),
                ("SubagentStart", SubagentStart),
                ("PreCompact", PreCompact),
            ],
            Self::Gemini => &[
                ("SessionStart", SessionStart),
                ("BeforeAgent", Prompt),
                ("AfterTool", File),
                ("AfterAgent", Stop),
                ("SessionEnd", SessionEnd),
            ],
            Self::Opencode => &[],
        }
    }

    /// Our hooks as they stand in its file, each with its event.
    pub fn installed_hooks(self) -> Result<Vec<(Event, Value)>> {
        let (settings, mut found) = (self.hook_settings()?, Vec::new());
        for (name, event) in self.events() {
            for entry in settings["hooks"][name].as_array().into_iter().flatten() {
                let hooks = entry["hooks"].as_array().map_or(std::slice::from_ref(entry), |it| it);
                found.extend(hooks.iter().filter(|it| is_ours(it)).map(|it| (*event, it.clone())));
            }
        }
        Ok(found)
    }

    /// The tools after which `hook file` runs. VS Code runs it after all of them.
    fn file_tools(self) -> Option<&'static str> {
        match self {
            Self::ClaudeCode => Some("Read|Edit|MultiEdit|Write|NotebookEdit"),
            Self::Codex => Some("Bash|apply_patch"),
            Self::Cursor => Some("Read|Write"),
            Self::Gemini => Some("^(read_file|write_file|replace)$"),
            Self::Vscode | Self::Opencode => None,
        }
    }
}

impl Hooks<'_> {
    pub const NONE: Hooks<'static> =
        Hooks { program: &[], are_wanted: false, capture: None, is_on_windows: false };

    /// The file's `text` with exactly these hooks of ours. Everyone else's stay.
    pub fn merge(&self, agent: Agent, text: &str) -> Result<String> {
        if !self.are_wanted && !text.contains("agent-memory") {
            return Ok(text.into());
        }
        let root = CstRootNode::parse(text, &Default::default())?;
        let settings = root.object_value_or_create().context("it is not an object")?;
        if agent == Agent::Cursor && settings.get("version").is_none() && self.are_wanted {
            json::set(&settings, "version", 1.into());
        }
        let all = settings.object_value_or_create("hooks").context("`hooks` is not an object")?;
        let mut has_removed = false;
        for &(name, event) in agent.events() {
            let mut wanted = self.hook(agent, event);
            if all.array_value(name).is_some_and(|list| keep_only(&list, &mut wanted)) {
                json::remove_if_empty(&all, name);
                has_removed = true;
            }
            let Some(mut entry) = wanted else { continue };
            if !matches!(agent, Agent::Cursor | Agent::Vscode) {
                entry = json!({ "matcher": null, "hooks": [entry] });
            }
            entry["matcher"] = json!(agent.file_tools().filter(|_| event == Event::File));
            let list = all.array_value_or_create(name);
            list.with_context(|| format!("`{name}` is not a list"))?.append(json::input(entry));
        }
        if !self.are_wanted && !has_removed {
            return Ok(text.into());
        }
        json::remove_if_empty(&settings, "hooks");
        if agent == Agent::Cursor && settings.properties().len() == 1 {
            json::set(&settings, "version", Value::Null);
        }
        Ok(json::unless_empty(&root))
    }

    fn hook(&self, agent: Agent, event: Event) -> Option<Value> {
        let mut words = [self.program, &["hook".into(), event.name()]].concat();
        if event == Event::Stop {
            words.push(format!("--capture={}", self.capture?));
        }
        if agent != Agent::ClaudeCode {
            words.push(format!("--client={}", agent.name()));
        }
        let hook = match (agent, self.is_on_windows) {
            // With `args` it starts no shell, and on Windows it may have either of two.
            (Agent::ClaudeCode, true) => {
                json!({ "type": "command", "command": words[0], "args": words[1..] })
            }
            (_, true) => json!({ "type": "command", "command": windows_line(&words) }),
            (_, false) => json!({ "type": "command", "command": shell_line(&words) }),
        };
        self.are_wanted.then_some(hook)
    }
}

/// Takes our hooks out of an event's list, but for the wanted one, which is then wanted no more.
/// Says whether it took any.
fn keep_only(list: &CstArray, wanted: &mut Option<Value>) -> bool {
    let mut has_removed = false;
    for entry in list.elements() {
        let group = entry.as_object().and_then(|it| it.array_value("hooks"));
        let hooks = || group.as_ref().map_or(vec![entry.clone()], CstArray::elements);
        let ours = |node: CstNode| Some((node.to_serde_value().filter(is_ours)?, node));
        for (hook, node) in hooks().into_iter().filter_map(ours) {
            if wanted.take_if(|wanted| words_of(wanted) == words_of(&hook)).is_none() {
                if hooks().len() == 1 {
                    entry.clone().remove()
                } else {
                    node.remove()
                }
                has_removed = true;
            }
        }
    }
    has_removed
}

fn is_ours(hook: &Value) -> bool {
    let line = words_of(hook).join(" ");
    line.contains("agent-memory") && [" hook ", " 'hook' "].iter().any(|word| line.contains(word))
}

/// A line that needs no quotes is the same for cmd.exe and for PowerShell. Any other is written for
/// PowerShell, in which the agents run their hooks.
fn windows_line(words: &[String]) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./=:\\".contains(c);
    if words.iter().all(|word| word.chars().all(is_plain)) {
        return words.join(" ");
    }
    let quoted = words.iter().map(|word| format!("'{}'", word.replace('\'', "''")));
    format!("& {}", Vec::from_iter(quoted).join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_line_for_windows_is_known_as_ours() {
        let words = ["C:\\My Tools\\agent-memory.exe", "hook", "prompt"].map(String::from);
        assert!(is_ours(&serde_json::json!({ "command": windows_line(&words) })));
    }

    fn written(agent: Agent, program: &str, is_on_windows: bool) -> Value {
        let program = [program.to_owned()];
        let hooks = Hooks { program: &program, are_wanted: true, capture: None, is_on_windows };
        json::read(&hooks.merge(agent, "").unwrap()).unwrap()["hooks"].take()
    }

    #[test]
    fn a_command_for_windows_is_not_quoted_for_a_unix_shell() {
        let program = r"C:\Users\O'Neil Smith\agent-memory.exe";
        assert_eq!(
            written(Agent::ClaudeCode, program, true)["SessionStart"][0]["hooks"][0],
            json!({ "type": "command", "command": program, "args": ["hook", "session-start"] })
        );
        assert_eq!(
            written(Agent::Cursor, program, true)["sessionEnd"][0]["command"],
            r"& 'C:\Users\O''Neil Smith\agent-memory.exe' 'hook' 'session-end' '--client=cursor'"
        );
        assert_eq!(
            written(Agent::Vscode, r"C:\bin\agent-memory.exe", true)["PreCompact"][0]["command"],
            r"C:\bin\agent-memory.exe hook pre-compact --client=vscode"
        );
    }

    #[test]
    fn the_plugin_has_the_hooks_that_would_be_written() {
        let plugin = json::read(include_str!("../../../plugin/hooks/hooks.json")).unwrap();
        assert_eq!(plugin["hooks"], written(Agent::ClaudeCode, "agent-memory", false));
    }
}
