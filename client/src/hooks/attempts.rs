//! The commands that have failed in a conversation and have not worked since. They tell whether a note
//! on an error helped, and when there is a lesson to ask for.
//!
//! A command is kept as a hash. Its error line is kept as text, masked, until the command works or the
//! session ends, and never leaves the machine unless the agent saves it.

use std::fs::File;
use std::io::{self, Seek};

use agent_memory_api::id::NoteId;
use agent_memory_api::{Memory, Sequel};
use agent_memory_code::language;
use agent_memory_text::masking;
use agent_memory_triggers::failures;
use agent_memory_triggers::shell::Script;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::command_result::CommandResult;
use super::private_recall;
use crate::agents::input::Input;
use crate::user_files::session_files;

const MAX_COMMANDS: usize = 20;

#[derive(Serialize, Deserialize)]
struct Failing {
    command: String,
    /// A hash of the `cd` before it, if there was one.
    folder: Option<String>,
    failures: u32,
    last_failed_at: Timestamp,
    /// The first error line, and the latest if that is another.
    errors: Vec<String>,
    /// The notes that matched its errors, with their versions.
    notes: Vec<(NoteId, i32)>,
}

/// What one run of a command has shown.
#[derive(Default)]
pub struct Upshot {
    pub outcomes: Vec<(NoteId, i32, Sequel)>,
    pub hard_won: Option<HardWon>,
}

/// A command that failed more than once, with no note to help, and works now. That may be due to an edit.
pub struct HardWon {
    /// A hash that stands for the command.
    pub command: String,
    pub failures: u32,
    pub last_failed_at: Timestamp,
    pub errors: Vec<String>,
}

/// `notes` are those that match the output, whether or not they have been told before.
pub fn follow(
    input: &Input,
    script: &str,
    result: &CommandResult,
    notes: &[&Memory],
) -> Option<Upshot> {
    let subject = subject(input)?;
    let has_failed = result.has_failed() || !notes.is_empty() && result.may_have_failed();
    if input.is_interrupt == true || !has_failed && !session_files::path(&subject)?.exists() {
        return None;
    }
    let script = Script::parse(script);
    let commands =
        Vec::from_iter(failures::commands_of(&script).map(|it| session_files::hash(&it)));
    let main_command = commands.last().filter(|_| has_failed || result.has_worked(&script))?;
    let last_cd = script.invocations.iter().rfind(|it| it.words[0] == "cd");
    let folder = last_cd.map(|it| session_files::hash(&it.words.join(" ")));
    // Without a `cd`, the shell may still be in the folder of the last try.
    let is_here = |it: &Failing| it.folder.is_none() || folder.is_none() || it.folder == folder;

    // An agent can run several commands at once.
    let mut file = session_files::open(&subject, File::options().create(true).read(true))?;
    file.lock().ok()?;
    let mut all: Vec<Failing> =
        serde_json::from_str(&io::read_to_string(&file).ok()?).unwrap_or_default();
    let mut upshot = Upshot::default();
    if has_failed {
        private_recall::note_first_contact(input);
        let earlier = all.extract_if(.., |it| it.command == *main_command && is_here(it)).next();
        let mut failing = earlier.unwrap_or_else(|| Failing::new(main_command));
        failing.folder = folder.clone().or(failing.folder);
        upshot.outcomes = failing.add_failure(&result.output, notes);
        all.insert(0, failing);
        all.truncate(MAX_COMMANDS);
    } else {
        for mended in all.extract_if(.., |it| commands.contains(&it.command) && is_here(it)) {
            let Failing { command, failures, last_failed_at, errors, notes, .. } = mended;
            if failures > 1
                && notes.is_empty()
                && !errors.is_empty()
                && !script.written_files.iter().any(|file| language::is_code(file))
            {
                upshot.hard_won = Some(HardWon { command, failures, last_failed_at, errors });
            }
            upshot
                .outcomes
                .extend(notes.into_iter().map(|(id, version)| (id, version, Sequel::Fixed)));
        }
    }
    file.set_len(0).and_then(|()| file.rewind()).ok()?;
    serde_json::to_writer(file, &all).ok()?;
    Some(upshot)
}

/// For the end of a session.
pub fn forget(input: &Input) {
    subject(input).as_deref().map(session_files::remove);
}

fn subject(input: &Input) -> Option<String> {
    Some(format!("failing commands in {}", input.context_id()?))
}

impl Failing {
    fn new(command: &str) -> Self {
        let (folder, errors, notes) = Default::default();
        Self {
            command: command.into(),
            folder,
            failures: 0,
            last_failed_at: Timestamp::now(),
            errors,
            notes,
        }
    }

    /// Gives the notes whose error has come again since they were told.
    fn add_failure(&mut self, output: &str, notes: &[&Memory]) -> Vec<(NoteId, i32, Sequel)> {
        (self.failures, self.last_failed_at) = (self.failures + 1, Timestamp::now());
        if let Some(line) = failures::error_line(output).map(|line| masking::mask(&line).0) {
            self.errors.truncate(1);
            if !self.errors.iter().any(|first| failures::is_the_same_error(first, &line)) {
                self.errors.push(line);
            }
        }
        let mut ignored = Vec::new();
        for note in notes {
            match self.notes.iter().any(|(id, _)| *id == note.id) {
                true => ignored.push((note.id.clone(), note.version, Sequel::Ignored)),
                false => self.notes.push((note.id.clone(), note.version)),
            }
        }
        ignored
    }
}
