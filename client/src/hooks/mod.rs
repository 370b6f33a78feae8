//! `hook EVENT`, for Claude Code. A hook that fails or waits gets in its user's way, so each ends in
//! time with status 0, and leaves its [`faults`] for `status` to show.

mod block;
mod brief;
mod capture;
pub mod faults;
mod own_words;
mod private_recall;
mod prompt;
mod subject;
mod told;

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::PathBuf;
use std::time::Duration;

use agent_memory_api::argument::NoteText;
use agent_memory_api::tools::{AddMemory, EndSession};
use agent_memory_api::{CAPTURED_TAG, ErrorCode, Visibility};
use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use serde::Deserialize;
use tokio::task::spawn_blocking;

use self::told::Told;
use crate::connection::Connection;
use crate::session::Session;
use crate::terminal::{self, Output};
use crate::workspace::Workspace;

const MAX_INPUT_BYTES: u64 = 16 << 20;
const TIME_LIMIT: Duration = Duration::from_millis(1700);
/// Claude Code gives all its hooks 1.5 s at the end of a session.
const TIME_LIMIT_AT_THE_END: Duration = Duration::from_millis(750);

#[derive(Args)]
pub struct Hook {
    event: Event,
    /// For stop: save the turn as a note. Without this, nothing is captured [default: private]
    #[arg(long, value_name = "VISIBILITY", value_parser = ["private", "team"])]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "private")]
    capture: Option<String>,
    /// For prompt: say why the hook would speak or keep silent. A PROMPT stands in for the input
    #[arg(long, value_name = "PROMPT")]
    explain: Option<Option<String>>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Event {
    /// Print a short brief on the project
    SessionStart,
    /// Print the notes and sections that clearly bear on the prompt
    Prompt,
    /// Save the turn, with --capture
    Stop,
    /// Have the session summarised
    SessionEnd,
}

/// What Claude Code sends.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    session_id: Option<String>,
    /// How a session began, such as `startup`, `resume` or `fork`.
    source: Option<String>,
    cwd: Option<PathBuf>,
    transcript_path: Option<PathBuf>,
    prompt: Option<String>,
    last_assistant_message: Option<String>,
}

impl Event {
    pub fn name(self) -> String {
        self.to_possible_value().expect("none is skipped").get_name().into()
    }
}

impl Hook {
    pub async fn run(self, connection: Result<Connection>) {
        // A pipe would do, but a master ssh process keeps it open long after the hook.
        let mut complaints = tempfile::tempfile();
        let limit =
            if self.event == Event::SessionEnd { TIME_LIMIT_AT_THE_END } else { TIME_LIMIT };
        let typed = self.explain.clone().flatten();
        let input = spawn_blocking(|| read_input(typed));
        let began = tokio::time::Instant::now();
        let outcome = async {
            let input = tokio::time::timeout(limit, input).await;
            let (input, workspace) = input.context("its input did not end")???;
            let errors = complaints.as_ref().ok().and_then(|file| file.try_clone().ok());
            let work = self.serve(&input, workspace, connection, errors);
            let outcome = tokio::time::timeout_at(began + limit, work).await;
            outcome.unwrap_or_else(|_| Err(anyhow!("the server did not answer within {limit:?}")))
        };
        match outcome.await {
            Ok(None) => {}
            // Someone who tries a prompt reads the outcome, and `status` is about the real hooks.
            Ok(Some(text)) if self.explain.is_some() => drop(Output { json: false }.say(&text)),
            Ok(Some(text)) => {
                let _ = Output { json: false }.say(&text);
                faults::record(&self.event.name(), None);
            }
            Err(error) => {
                let said = complaints.as_mut().ok().and_then(|file| last_line(file).ok().flatten());
                let cause = said.map_or(format!("{error:#}"), |said| format!("{error:#}: {said}"));
                match self.explain {
                    Some(_) => terminal::complain("Silent:", &cause),
                    None => faults::record(&self.event.name(), Some(&cause)),
                }
            }
        }
    }

    /// Gives what to print, or none if there was nothing to ask.
    async fn serve(
        &self,
        input: &Input,
        workspace: Workspace,
        connection: Result<Connection>,
        errors: Option<File>,
    ) -> Result<Option<String>> {
        let open = async || Session::open_for_hook(&connection?, errors).await;
        let session_id = input.session_id.as_deref();
        let explains = self.explain.is_some();
        ensure!(!explains || self.event == Event::Prompt, "--explain is for `hook prompt`");
        Ok(Some(match self.event {
            Event::SessionStart => {
                let told = told_at_start(input);
                private_recall::inherit(input)?;
                brief::tell(&open().await?, workspace, session_id, &told).await?
            }
            Event::Prompt => {
                let prompt = input.prompt.as_deref().context("its input has no prompt")?;
                let found = match prompt::request(prompt, workspace, session_id) {
                    Ok(request) => open().await?.call(request).await?,
                    Err(reason) => return Ok(explains.then(|| format!("Silent: {reason}."))),
                };
                match explains {
                    true => prompt::explain(&found, session_id)?,
                    false => prompt::tell(&found, session_id)?,
                }
            }
            Event::Stop => {
                let note = self.capture.as_ref().and_then(|_| capture::turn(input));
                let Some(content) = note else { return Ok(None) };
                let is_shared = self.capture.as_deref() == Some("team")
                    && !private_recall::may_have_happened(input)?;
                let Workspace { path, repo, remotes } = workspace;
                let request = AddMemory {
                    content: NoteText(content),
                    path,
                    repo,
                    remotes,
                    tags: vec![CAPTURED_TAG.into()],
                    visibility: Some(if is_shared {
                        Visibility::Team
                    } else {
                        Visibility::Private
                    }),
                    session_id: input.session_id.clone(),
                    ..AddMemory::default()
                };
                open().await?.call(request).await.map(|_| String::new())?
            }
            Event::SessionEnd => {
                let session_id = Some(session_id.context("its input has no session_id")?.into());
                match open().await?.call(EndSession { session_id }).await {
                    Err(error)
                        if ErrorCode::SessionNotFound.message_in(&error.to_string()).is_none() =>
                    {
                        return Err(error);
                    }
                    _ => String::new(),
                }
            }
        }))
    }
}

/// Clears the record of a session whose context is gone, and gives the record that its brief adds to.
fn told_at_start(input: &Input) -> Told {
    let told = Told::of(input.session_id.as_deref());
    if input.source.as_deref() != Some("resume") {
        told.clear();
    }
    match input.source.as_deref() {
        // The work goes on, so each note is offered once more when a prompt needs it.
        Some("compact" | "clear") => Told::default(),
        _ => told,
    }
}

/// Reads one JSON object, without waiting for the input to close, unless a prompt was `typed`.
fn read_input(typed: Option<String>) -> Result<(Input, Workspace)> {
    let stdin = BufReader::new(io::stdin().lock().take(MAX_INPUT_BYTES));
    let input = match typed {
        Some(prompt) => Input { prompt: Some(prompt), ..Input::default() },
        None => Input::deserialize(&mut serde_json::Deserializer::from_reader(stdin))
            .context("its input is not the JSON of a hook")?,
    };
    let folder = input.cwd.clone().map_or_else(std::env::current_dir, Ok)?;
    Ok((input, Workspace::even_without_git(&folder)))
}

fn last_line(file: &mut File) -> io::Result<Option<String>> {
    file.rewind()?;
    Ok(io::read_to_string(file.take(4096))?.lines().last().map(String::from))
}
