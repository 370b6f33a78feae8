//! What we know of each coding agent. Each has a file with its [`Profile`]: its settings, what it
//! sends a hook, how it takes the answer, and its transcripts. The other files are common to all.

mod claude_code;
mod codex;
mod copilot;
mod cursor;
mod event;
mod gemini;
pub mod input;
mod opencode;
pub mod session_id;
pub mod settings;
pub mod touched;
pub mod transcript;
mod vscode;

use std::ops::Deref;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;
use jsonc_parser::cst::CstObject;
use serde_json::{Value, json};

pub use self::event::Event;
use self::input::Input;
use self::settings::hooks::{self, Hooks, InstalledHooks, Registration};
use self::settings::permissions::Permissions;
use self::settings::servers::{self, Entry, Reach};
use self::transcript::Logged;
use crate::user_files::read_if_present;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Agent {
    ClaudeCode,
    Codex,
    Copilot,
    Cursor,
    /// Its default agent reads Copilot's files, so it includes `copilot`
    Vscode,
    Gemini,
    Opencode,
}

impl Deref for Agent {
    type Target = dyn Profile;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::ClaudeCode => &claude_code::ClaudeCode,
            Self::Codex => &codex::Codex,
            Self::Copilot => &copilot::Copilot,
            Self::Cursor => &cursor::Cursor,
            Self::Vscode => &vscode::Vscode,
            Self::Gemini => &gemini::Gemini,
            Self::Opencode => &opencode::Opencode,
        }
    }
}

impl Agent {
    /// The agent that a hook is for if its command line names none.
    pub const DEFAULT: Self = Self::ClaudeCode;

    pub fn all() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied()
    }

    /// As `--client` takes it.
    pub fn name(self) -> String {
        self.to_possible_value().expect("none is skipped").get_name().into()
    }

    /// The agent whose hooks it runs, which is usually itself.
    pub fn for_hooks(self) -> Self {
        self.facts().includes.unwrap_or(self)
    }

    /// The agent that runs a hook which names none. Some also run the hooks in Claude Code's settings.
    pub fn sender_of(input: &Input) -> Self {
        Self::all().find(|agent| agent.has_sent(input)).unwrap_or(Self::DEFAULT)
    }

    pub fn has_our_hooks(self) -> bool {
        let hooks = self.hooks_file().and_then(|file| self.hooks_in(&read_if_present(&file)?));
        hooks.is_ok_and(|hooks| !hooks.all.is_empty())
    }

    /// Its name for the event that a hook is answering.
    pub fn event_name(self, event: Event, input: &Input) -> Option<String> {
        let mut names = self.facts().registration.events.iter().filter(|it| it.1 == event);
        // Where a failed call is an event of its own, that comes second.
        let usual = if input.error.is_null() { names.next() } else { names.next_back() };
        input.hook_event_name.clone().or(usual.map(|it| it.0.into()))
    }
}

/// What one line of a transcript says, whichever agent has written it.
pub fn read_transcript_entry(entry: &Value) -> Logged<'_> {
    Agent::all().fold(Logged::default(), |known, agent| known.or(agent.read_entry(entry)))
}

/// What can be said of an agent without running any code.
pub struct Facts {
    pub title: &'static str,
    /// The command that starts it in a terminal. An editor has none.
    pub program: Option<&'static str>,
    /// Another agent whose settings this one reads too, and whose hooks it runs.
    pub includes: Option<Agent>,
    /// The file with its MCP servers, for a reader on another machine, and their key in it.
    pub usual_servers_file: &'static str,
    pub servers_key: &'static str,
    /// How our hooks stand in its settings.
    pub registration: &'static Registration,
    /// Whether it shows its user the `systemMessage` of an answer.
    pub shows_messages: bool,
    /// False for an agent that passes on only the reason of a refusal.
    pub takes_context_before_a_call: bool,
    /// False for an agent that runs no hook for the start of a context which it has compacted.
    pub starts_anew_after_compacting: bool,
    /// True if the transcript may still lack the end of a turn when `hook stop` runs.
    pub logs_late: bool,
    /// The files and folders of rules that it loads, in any folder that it works in or below.
    pub rules_files: &'static [&'static str],
    /// Whether `@path` in a rules file brings in that file.
    pub follows_imports: bool,
}

impl Facts {
    fn usual(title: &'static str, servers: &'static str, hooks: &'static Registration) -> Self {
        Self {
            title,
            program: None,
            includes: None,
            usual_servers_file: servers,
            servers_key: "mcpServers",
            registration: hooks,
            shows_messages: false,
            takes_context_before_a_call: true,
            starts_anew_after_compacting: false,
            logs_late: false,
            rules_files: &["AGENTS.md"],
            follows_imports: false,
        }
    }
}

/// The defaults are what most agents do.
pub trait Profile {
    fn facts(&self) -> Facts;

    fn is_installed(&self) -> bool {
        let is_on_the_path = |program| {
            let path = std::env::var_os("PATH").unwrap_or_default();
            std::env::split_paths(&path).any(|folder| folder.join(program).is_file())
        };
        // One that has never been started has no settings yet.
        self.has_settings() || self.facts().program.is_some_and(is_on_the_path)
    }

    fn has_settings(&self) -> bool {
        self.servers_file().is_ok_and(|file| file.with_file_name("").exists())
    }

    /// True if our plugin brings this agent its servers and its hooks.
    fn has_the_plugin(&self) -> bool {
        false
    }

    /// What its user has to do after `client-config --write`: a sentence, and a command.
    fn remaining_step(&self, _hooks: &Hooks, _allows_saving: bool) -> Option<(String, String)> {
        None
    }

    // Its MCP servers.

    fn servers_file(&self) -> Result<PathBuf>;

    /// The servers in the file's `text`, by name.
    fn servers_in(&self, text: &str) -> Result<Value> {
        Ok(settings::json::read(text)?[self.facts().servers_key].clone())
    }

    fn with_server(&self, text: &str, (server, reach): &Entry) -> Result<String> {
        servers::edit_json(text, self.facts().servers_key, *server, |it| {
            self.describe_server(it, reach)
        })
    }

    fn without_server(&self, text: &str, name: &str) -> Result<String> {
        servers::remove_from_json(text, self.facts().servers_key, name)
    }

    /// Sets the fields of a server's entry in JSON settings.
    fn describe_server(&self, entry: &CstObject, reach: &Reach) -> Result<()> {
        servers::describe(entry, reach, "${NAME}")
    }

    /// The command that adds a server, for an agent whose file people do not edit.
    fn command_to_add(&self, _entry: &Entry) -> Option<String> {
        None
    }

    /// Whether a server's entry fails to pass on variables that our program needs.
    fn lacks_variables(&self, _entry: &Value) -> bool {
        false
    }

    // Its permissions. Most agents ask only before a write, or keep them where we cannot add any.

    fn permissions_file(&self) -> Result<Option<PathBuf>> {
        Ok(None)
    }

    /// The file's `text` with exactly these permissions of ours.
    fn with_permissions(&self, text: &str, _wanted: &Permissions) -> Result<String> {
        Ok(text.into())
    }

    fn allows_saving(&self, _text: &str) -> Result<bool> {
        Ok(false)
    }

    // Its hooks.

    fn hooks_file(&self) -> Result<PathBuf>;

    /// The file's `text` with exactly these hooks of ours. Everyone else's stay.
    fn with_hooks(&self, text: &str, wanted: &Hooks) -> Result<String> {
        self.facts().registration.merge(text, wanted)
    }

    fn hooks_in(&self, text: &str) -> Result<InstalledHooks> {
        self.facts().registration.read(text)
    }

    /// For a user who adds the hooks by hand: a sentence, and the text to add.
    fn describe_hooks(&self, wanted: &Hooks) -> Result<(String, String)> {
        let place = format!("add these hooks to {}", self.hooks_file()?.display());
        Ok((place, self.with_hooks("", wanted)?))
    }

    // What it sends a hook, and how it takes the answer.

    /// Whether a hook's input has a field that only this agent sends.
    fn has_sent(&self, _input: &Input) -> bool {
        false
    }

    /// The exit status of a command, where the hook's input has no field for it.
    fn exit_status(&self, _input: &Input, _output: &str) -> Option<i64> {
        None
    }

    /// The answer that puts `text` before the model. `name` is the event as the agent names it.
    fn context(&self, _event: Event, name: Option<&str>, text: &str) -> Value {
        hooks::usual_context(name, text)
    }

    /// The answer that stops a tool call.
    fn refusal(&self, reason: &str) -> Value {
        json!({ "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        } })
    }

    /// Whether it hides the answer of this `hook session-start` from its model.
    fn drops_the_brief(&self, _input: &Input) -> bool {
        false
    }

    // Its transcripts.

    /// Gives nothing for another agent's entry.
    fn read_entry<'a>(&self, _entry: &'a Value) -> Logged<'a> {
        Logged::default()
    }

    /// The context's size, as a share of that at which the agent compacts it by default.
    fn fullness(&self, _input: &Input) -> Option<f64> {
        None
    }

    /// Names the latest compaction, for an agent that tells no hook of it.
    fn last_silent_compaction(&self, _input: &Input) -> Option<String> {
        None
    }

    /// False while the last answer of a turn is not in the transcript yet.
    fn has_logged_the_turn(&self, _transcript: &Path) -> bool {
        true
    }

    // The rules that it loads by itself.

    fn personal_rules_file(&self) -> Option<PathBuf> {
        None
    }
}
