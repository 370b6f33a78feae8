//! Our hooks in an agent's JSON settings.

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstArray, CstNode, CstRootNode};
use serde_json::{Value, json};

use super::json;
use super::servers::words_of;
use crate::agents::Event;
use crate::output::terminal::shell_line;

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

impl Hooks<'_> {
    pub const NONE: Hooks<'static> =
        Hooks { program: &[], are_wanted: false, capture: None, is_on_windows: false };
}

/// Our hooks as they stand in an agent's file.
#[derive(Default)]
pub struct InstalledHooks {
    pub all: Vec<(Event, Value)>,
    pub capture: Option<String>,
    /// True if the file turns every hook off.
    pub are_disabled: bool,
}

/// How one agent's settings list hooks.
pub struct Registration {
    /// The value of `--client`.
    pub client: Option<&'static str>,
    /// The agent's name for each event, our hook, and the tools around which it runs, or none for all.
    /// Two hooks that share a name stand together.
    pub events: &'static [(&'static str, Event, Option<&'static str>)],
    /// True if an entry holds a list of hooks, and false if it is one.
    pub has_groups: bool,
    /// True if the file has to say `"version": 1`.
    pub has_version: bool,
    pub on_windows: WindowsCommand,
}

pub enum WindowsCommand {
    /// A program with `args`, for which no shell starts.
    Program,
    /// A line that may run in cmd.exe. Only the status 2 stops the user's command.
    AnyShell,
    PowerShell,
}

impl Registration {
    pub fn read(&self, text: &str) -> Result<InstalledHooks> {
        let (settings, mut all) = (json::read(text)?, Vec::new());
        for (name, event, _) in self.events {
            let command = format!(" hook {}", event.name());
            for entry in settings["hooks"][name].as_array().into_iter().flatten() {
                let hooks = entry["hooks"].as_array().map_or(std::slice::from_ref(entry), |it| it);
                let is_for_it = |hook: &&Value| {
                    is_ours(hook) && words_of(hook).join(" ").replace('\'', "").contains(&command)
                };
                all.extend(hooks.iter().filter(is_for_it).map(|it| (*event, it.clone())));
            }
        }
        let capture = all.iter().find(|(event, _)| *event == Event::Stop).map(|(_, hook)| {
            if hook.to_string().contains("--capture=team") { "team" } else { "private" }.into()
        });
        Ok(InstalledHooks { all, capture, are_disabled: settings["disableAllHooks"] == true })
    }

    pub fn merge(&self, text: &str, hooks: &Hooks) -> Result<String> {
        if !hooks.are_wanted && !text.contains("agent-memory") {
            return Ok(text.into());
        }
        let root = CstRootNode::parse(text, &Default::default())?;
        let settings = root.object_value_or_create().context("it is not an object")?;
        if self.has_version && settings.get("version").is_none() && hooks.are_wanted {
            json::set(&settings, "version", 1.into());
        }
        let all = settings.object_value_or_create("hooks").context("`hooks` is not an object")?;
        let mut has_removed = false;
        for namesakes in self.events.chunk_by(|a, b| a.0 == b.0) {
            let name = namesakes[0].0;
            let hook = |&(_, event, tools)| Some((tools, self.hook(event, hooks)?));
            let mut wanted = Vec::from_iter(namesakes.iter().filter_map(hook));
            if all.array_value(name).is_some_and(|list| keep_only(&list, &mut wanted)) {
                json::remove_if_empty(&all, name);
                has_removed = true;
            }
            for (tools, mut entry) in wanted {
                if self.has_groups {
                    entry = json!({ "matcher": null, "hooks": [entry] });
                }
                entry["matcher"] = json!(tools);
                let list = all.array_value_or_create(name);
                list.with_context(|| format!("`{name}` is not a list"))?.append(json::input(entry));
            }
        }
        if !hooks.are_wanted && !has_removed {
            return Ok(text.into());
        }
        json::remove_if_empty(&settings, "hooks");
        if self.has_version && settings.properties().len() == 1 {
            json::set(&settings, "version", Value::Null);
        }
        Ok(json::unless_empty(&root))
    }

    fn hook(&self, event: Event, hooks: &Hooks) -> Option<Value> {
        if !hooks.are_wanted {
            return None;
        }
        let mut words = [hooks.program, &["hook".into(), event.name()]].concat();
        if event == Event::Stop {
            words.push(format!("--capture={}", hooks.capture?));
        }
        words.extend(self.client.map(|name| format!("--client={name}")));
        let line = match self.on_windows {
            _ if !hooks.is_on_windows => shell_line(&words) + NEVER_FAIL,
            WindowsCommand::AnyShell => windows_line(&words),
            WindowsCommand::PowerShell => windows_line(&words) + NEVER_FAIL,
            WindowsCommand::Program => {
                return Some(json!({ "type": "command", "command": words[0], "args": words[1..] }));
            }
        };
        Some(json!({ "type": "command", "command": line }))
    }
}

/// The answer with text for the model that Claude Code has defined, and most agents take.
pub fn usual_context(name: Option<&str>, text: &str) -> Value {
    json!({ "hookSpecificOutput": { "hookEventName": name, "additionalContext": text } })
}

/// The same, for an agent that takes plain text outside tool calls. A string is printed as it is.
pub fn plain_or_usual_context(event: Event, name: Option<&str>, text: &str) -> Value {
    match event {
        Event::SessionStart | Event::Prompt | Event::PreCompact => text.into(),
        _ => usual_context(name, text),
    }
}

/// Takes our hooks out of an event's list, but for the wanted ones, which are then wanted no more.
/// Says whether it took any.
fn keep_only(list: &CstArray, wanted: &mut Vec<(Option<&str>, Value)>) -> bool {
    let mut has_removed = false;
    for entry in list.elements() {
        let group = entry.as_object().and_then(|it| it.array_value("hooks"));
        let hooks = || group.as_ref().map_or(vec![entry.clone()], CstArray::elements);
        let matcher =
            entry.to_serde_value().and_then(|it| it["matcher"].as_str().map(String::from));
        let ours = |node: CstNode| Some((node.to_serde_value().filter(is_ours)?, node));
        for (hook, node) in hooks().into_iter().filter_map(ours) {
            let is_as_wanted = |(tools, it): &(Option<&str>, Value)| {
                words_of(it) == words_of(&hook) && *tools == matcher.as_deref()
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
    use crate::agents::Agent;

    #[test]
    fn a_quoted_line_for_windows_is_known_as_ours() {
        let words = ["C:\\My Tools\\agent-memory.exe", "hook", "prompt"].map(String::from);
        assert!(is_ours(&serde_json::json!({ "command": windows_line(&words) })));
    }

    fn written(agent: Agent, program: &str, is_on_windows: bool) -> Value {
        let program = [program.to_owned()];
        let hooks = Hooks { program: &program, are_wanted: true, capture: None, is_on_windows };
        json::read(&agent.with_hooks("", &hooks).unwrap()).unwrap()["hooks"].take()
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
        let plugin = json::read(include_str!("../../../../plugin/hooks/hooks.json")).unwrap();
        assert_eq!(plugin["hooks"], written(Agent::ClaudeCode, "agent-memory", false));
    }
}
