//! The moments at which an agent runs our hooks.

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Event {
    /// Print a short brief on the project
    SessionStart,
    /// Print the notes and sections that clearly bear on the prompt
    Prompt,
    /// Give the notes on the file that a tool reads or edits
    File,
    /// Give the notes on a command or an edit that is about to be made, or stop it once for a guard
    BeforeTool,
    /// Give the notes on an error that a command has printed, or ask for the lesson of a fix
    AfterTool,
    /// Give a subagent the pinned rules
    SubagentStart,
    /// Forget what the session was told, since its context is about to be compacted, and ask for a handoff
    PreCompact,
    /// Save the turn, with --capture
    Stop,
    /// Have the session summarised
    SessionEnd,
}

impl Event {
    /// These run for every command, and work from the copy of the triggers.
    pub fn is_around_a_tool(self) -> bool {
        matches!(self, Self::BeforeTool | Self::AfterTool)
    }

    pub fn name(self) -> String {
        self.to_possible_value().expect("none is skipped").get_name().into()
    }
}
