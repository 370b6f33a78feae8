//! Our hooks in an agent's settings, under that agent's names for the events.

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstArray, CstNode, CstRootNode};
use serde_json::{Value, json};

use super::agents::Agent;
use super::servers::words_of;
use super::{json, opencode};
use crate::hooks::Event;
use crate::terminal::shell_line;

/// Ends a hook's line, in sh and in PowerShell. An agent stops its user's command if a hook exits with
/// an error, as it would if our program were broken or missing.
const NEVER_FAIL: &str = "; exit 0";

pub struct Hooks<'a> {
    /// This program, with the options that name the memory.
    pub program: &'a [String],
    pub are_wanted: bool,
    /// Who may see captured turns. Without it, no turn is captured.
    pub capture: Option<&'a str>,
    pub is_on_windows: bool,
}

impl Agent {
    /// Its name for each event that we answer. Two hooks that share a name stand together.
    pub fn events(self) -> &'static [(&'static str, Event)] {
        use Event::{
            AfterTool, BeforeTool, File, PreCompact, Prompt, SessionEnd, SessionStart, Stop,
            SubagentStart,
        };
        match self {
            Self::ClaudeCode => &[
                ("SessionStart", SessionStart),
                ("UserPromptSubmit", Prompt),
                ("PreToolUse", BeforeTool),
                ("PostToolUse", File),
                ("PostToolUse", AfterTool),
                ("PostToolUseFailure", AfterTool),
                ("SubagentStart", SubagentStart),
                ("PreCompact", PreCompact),
                ("Stop", Stop),
                ("SessionEnd", SessionEnd),
            ],
            Self::Codex => &[
                ("SessionStart", SessionStart),
                ("UserPromptSubmit", Prompt),
                ("PreToolUse", BeforeTool),
                ("PostToolUse", File),
                ("PostToolUse", AfterTool),
                ("SubagentStart", SubagentStart),
                ("Stop", Stop),
                ("SessionEnd", SessionEnd),
            ],
            Self::Cursor => &[
                ("sessionStart", SessionStart),
                ("beforeSubmitPrompt", Prompt),
                ("preToolUse", BeforeTool),
                ("postToolUse", File),
                ("postToolUse", AfterTool),
                ("postToolUseFailure", AfterTool),
                ("preCompact", PreCompact),
                ("afterAgentResponse", Stop),
                ("sessionEnd", SessionEnd),
            ],
            Self::Copilot | Self::Vscode => &[
                ("SessionStart", SessionStart),
                ("UserPromptSubmit", Prompt),
                ("PreToolUse", BeforeTool),
                ("PostToolUse", File),
                ("PostToolUse", AfterTool),
                ("SubagentStart", SubagentStart),
                ("PreCompact", PreCompact),
                ("Stop", Stop),
                ("SessionEnd", SessionEnd),
            ],
            Self::Gemini => &[
                ("SessionStart", SessionStart),
                ("BeforeAgent", Prompt),
                ("BeforeTool", BeforeTool),
                ("AfterTool", File),
                ("AfterTool", AfterTool),
                ("AfterAgent", Stop),
                ("SessionEnd", SessionEnd),
            ],
            // Its plugin runs the hooks.
            Self::Opencode => &[],
        }
    }

    /// Our hooks as they stand in its file, each with its event.
    pub fn installed_hooks(self) -> Result<Vec<(Event, Value)>> {
        let (settings, mut found) = (self.hook_settings()?, Vec::new());
        for (name, event) in self.events() {
            for entry in settings["hooks"][name].as_array().into_iter().flatten() {
                let hooks = entry["hooks"].as_array().map_or(std::slice::from_ref(entry), |it| it);
                let is_for_it = |hook: &&Value| {
                    is_ours(hook)
                        && words_of(hook)
                            .join(" ")
                            .replace('\'', "")
                            .contains(&format!(" hook {}", event.name()))
                };
                found.extend(hooks.iter().filter(is_for_it).map(|it| (*event, it.clone())));
            }
        }
        Ok(found)
    }

    /// The tools around which a hook runs. Copilot runs each around all of them.
    fn matcher(self, event: Event) -> Option<&'static str> {
        Some(match (self, event) {
            (Self::ClaudeCode, Event::BeforeTool) => {
                "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit"
            }
            (Self::ClaudeCode, Event::File) => {
                "Read|Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell"
            }
            (Self::ClaudeCode, Event::AfterTool) => "Bash|PowerShell",
            (Self::Codex, Event::BeforeTool | Event::File) => "Bash|apply_patch",
            (Self::Codex, Event::AfterTool) => "Bash",
            (Self::Cursor, Event::BeforeTool) => "Shell|Write|StrReplace|Delete",
            (Self::Cursor, Event::File) => "Read|Write|Shell",
            (Self::Cursor, Event::AfterTool) => "Shell",
            (Self::Gemini, Event::BeforeTool) => "^(run_shell_command|write_file|replace)$",
            (Self::Gemini, Event::File) => "^(read_file|write_file|replace|run_shell_command)$",
            (Self::Gemini, Event::AfterTool) => "^run_shell_command$",
            _ => return None,
        })
    }
}

impl Hooks<'_> {
    pub const NONE: Hooks<'static> =
        Hooks { program: &[], are_wanted: false, capture: None, is_on_windows: false };

    /// The file's `text` with exactly these hooks of ours. Everyone else's stay.
    pub fn merge(&self, agent: Agent, text: &str) -> Result<String> {
        if agent == Agent::Opencode {
            return opencode::plugin(self, text);
        }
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
        for namesakes in agent.events().chunk_by(|a, b| a.0 == b.0) {
            let name = namesakes[0].0;
            let hook = |&(_, event): &(_, Event)| Some((event, self.hook(agent, event)?));
            let mut wanted = Vec::from_iter(namesakes.iter().filter_map(hook));
            if all.array_value(name).is_some_and(|list| keep_only(agent, &list, &mut wanted)) {
                json::remove_if_empty(&all, name);
                has_removed = true;
            }
            for (event, mut entry) in wanted {
                if !matches!(agent, Agent::Cursor | Agent::Copilot | Agent::Vscode) {
                    entry = json!({ "matcher": null, "hooks": [entry] });
                }
                entry["matcher"] = json!(agent.matcher(event));
                let list = all.array_value_or_create(name);
                list.with_context(|| format!("`{name}` is not a list"))?.append(json::input(entry));
            }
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
            // VS Code and Copilot share one file.
            let named = if agent == Agent::Vscode { Agent::Copilot } else { agent };
            words.push(format!("--client={}", named.name()));
        }
        let hook = match (agent, self.is_on_windows) {
            // With `args` it starts no shell, and on Windows it may have either of two.
            (Agent::ClaudeCode, true) => {
                json!({ "type": "command", "command": words[0], "args": words[1..] })
            }
            // These two may run it in cmd.exe, and stop a command only for the status 2.
            (Agent::Codex | Agent::Cursor, true) => {
                json!({ "type": "command", "command": windows_line(&words) })
            }
            (_, true) => json!({ "type": "command", "command": windows_line(&words) + NEVER_FAIL }),
            (_, false) => json!({ "type": "command", "command": shell_line(&words) + NEVER_FAIL }),
        };
        self.are_wanted.then_some(hook)
    }
}

/// Takes our hooks out of an event's list, but for the wanted ones, which are then wanted no more.
/// Says whether it took any.
fn keep_only(agent: Agent, list: &CstArray, wanted: &mut Vec<(Event, Value)>) -> bool {
    let mut has_removed = false;
    for entry in list.elements() {
        let group = entry.as_object().and_then(|it| it.array_value("hooks"));
        let hooks = || group.as_ref().map_or(vec![entry.clone()], CstArray::elements);
        let matcher =
            entry.to_serde_value().and_then(|it| it["matcher"].as_str().map(String::from));
        let ours = |node: CstNode| Some((node.to_serde_value().filter(is_ours)?, node));
        for (hook, node) in hooks().into_iter().filter_map(ours) {
            let is_as_wanted = |(event, it): &(Event, Value)| {
                words_of(it) == words_of(&hook) && agent.matcher(*event) == matcher.as_deref()
            };
            if let Some(place) = wanted.iter().position(is_as_wanted) {
                wanted.remove(place);
            } else {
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
            r"C:\bin\agent-memory.exe hook pre-compact --client=copilot; exit 0"
        );
    }

    #[test]
    fn the_plugin_has_the_hooks_that_would_be_written() {
        let plugin = json::read(include_str!("../../../plugin/hooks/hooks.json")).unwrap();
        assert_eq!(plugin["hooks"], written(Agent::ClaudeCode, "agent-memory", false));
    }
}
