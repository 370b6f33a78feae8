//! The options with which `add` and `edit` set a note's triggers.

use agent_memory_api::GivenTriggers;
use clap::Args;

#[derive(Args)]
#[command(
    next_help_heading = "Triggers (repeat an option for several; an empty one takes all of its kind off)"
)]
pub struct TriggerOptions {
    /// A task that needs the note, as someone would type it
    #[arg(long, value_name = "TASK")]
    when: Vec<String>,
    /// Files whose reader or editor needs it, such as 'db/migrations/*.sql'
    #[arg(long = "glob", value_name = "PATTERN")]
    globs: Vec<String>,
    /// A command that it warns of, by its first words, such as 'git push --force'
    #[arg(long = "command", value_name = "WORDS")]
    commands: Vec<String>,
    /// An error line that it explains, as printed. * stands for anything
    #[arg(long = "error", value_name = "LINE", allow_hyphen_values = true)]
    errors: Vec<String>,
    /// Stop a matching command or edit once in each session, to show the note
    #[arg(long)]
    guard: bool,
    /// Stop nothing
    #[arg(long, conflicts_with = "guard")]
    no_guard: bool,
}

impl TriggerOptions {
    pub fn given(&self) -> GivenTriggers {
        let given = |list: &Vec<String>| if list.is_empty() { None } else { Some(list.clone()) };
        GivenTriggers {
            when: given(&self.when),
            globs: given(&self.globs),
            commands: given(&self.commands),
            errors: given(&self.errors),
            guard: if self.guard || self.no_guard { Some(self.guard) } else { None },
        }
    }
}
