//! `hook EVENT`, for the agents. A hook that fails or waits gets in its user's way, so each ends in
//! time with status 0, and leaves its [`faults`] for `status` to show.

mod block;
mod brief;
mod capture;
pub mod cleared;
mod dialect;
pub mod faults;
mod file;
mod input;
mod private_recall;
pub mod prompt;
mod told;
mod touched;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::time::{Duration, Instant};

use agent_memory_api::ErrorCode;
use agent_memory_api::tools::EndSession;
use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use jiff::{SignedDuration, Timestamp};
use tokio::task::spawn_blocking;

use self::brief::Briefing;
use self::capture::Capture;
use self::input::Input;
use self::told::Told;
use crate::configure::Agent;
use crate::connection::Connection;
use crate::findings;
use crate::session::Session;
use crate::terminal::{self, Output};
use crate::workspace::Workspace;

const TIME_LIMIT: Duration = Duration::from_millis(1700);
/// Claude Code gives all its hooks 1.5 s at the end of a session.
const TIME_LIMIT_AT_THE_END: Duration = Duration::from_millis(750);
/// By then a hook stops looking at the work tree, and tells what it has.
const TIME_FOR_THE_WORK_TREE: Duration = Duration::from_millis(1300);
/// An agent reads many files in a row, so after a timeout `hook file` rests for this long.
const REST: SignedDuration = SignedDuration::from_secs(60);
pub const TIMED_OUT: &str = "the server did not answer";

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
    /// The agent that runs the hook, which decides the form of the answer [default: by the input]
    #[arg(long = "client", value_name = "AGENT")]
    agent: Option<Agent>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Event {
    /// Print a short brief on the project
    SessionStart,
    /// Print the notes and sections that clearly bear on the prompt
    Prompt,
    /// Give the notes on the file that a tool reads or edits
    File,
    /// Give a subagent the pinned rules
    SubagentStart,
    /// Forget what the session was told, since its context is about to be compacted
    PreCompact,
    /// Save the turn, with --capture
    Stop,
    /// Have the session summarised
    SessionEnd,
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
        let (event, typed) = (self.event, self.explain.clone().flatten());
        let input = spawn_blocking(move || read_input(event, typed));
        let began = Instant::now();
        let outcome = async {
            let input = tokio::time::timeout(limit, input).await;
            let (input, workspace) = input.context("its input did not end")???;
            let agent = self.agent.unwrap_or_else(|| dialect::sender_of(&input));
            // Another agent has run Claude Code's hook, and will run its own too.
            let is_borrowed = self.agent.is_none() && agent != Agent::ClaudeCode;
            if is_borrowed && agent.installed_hooks().is_ok_and(|hooks| !hooks.is_empty()) {
                return Ok(None);
            }
            let errors = complaints.as_ref().ok().and_then(|file| file.try_clone().ok());
            let session = async { Session::open_for_hook(&connection?, errors).await };
            let work = self.serve(&input, workspace, session, began + TIME_FOR_THE_WORK_TREE);
            let outcome = tokio::time::timeout_at((began + limit).into(), work).await;
            let text = outcome.map_err(|_| anyhow!("{TIMED_OUT} within {limit:?}"))??;
            anyhow::Ok(match self.explain {
                Some(_) => text,
                None => text.map(|block| dialect::answer(agent, event, &input, block)),
            })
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
        session: impl Future<Output = Result<Session>>,
        deadline: Instant,
    ) -> Result<Option<String>> {
        let session_id = input.session_id.as_deref();
        let explains = self.explain.is_some();
        ensure!(!explains || self.event == Event::Prompt, "--explain is for `hook prompt`");
        Ok(Some(match self.event {
            Event::SessionStart => {
                let told = told_at_start(input);
                cleared::note_the_start(input);
                private_recall::begin(input)?;
                spawn_blocking(findings::prune);
                Briefing { workspace: &workspace, session_id, told, deadline }
                    .for_a_session(session)
                    .await?
            }
            Event::SubagentStart => {
                let told = if input.agent_id.is_some() { input.told() } else { Told::default() };
                let briefing = Briefing { workspace: &workspace, session_id, told, deadline };
                briefing.for_a_subagent(&session.await?).await?
            }
            Event::File => {
                let paths = file::paths_of(input, &workspace);
                if paths.is_empty() || is_resting(self.event) {
                    return Ok(None);
                }
                file::tell(session, input, &workspace, paths, deadline).await?
            }
            Event::PreCompact => {
                input.told().clear();
                return Ok(None);
            }
            Event::Prompt => {
                private_recall::note_first_contact(input);
                let prompt = input.prompt.as_deref().context("its input has no prompt")?;
                let mut found = match prompt::request(prompt, workspace.clone(), session_id) {
                    Ok(request) => session.await?.call(request).await?.into_inner(),
                    Err(reason) => return Ok(explains.then(|| format!("Silent: {reason}."))),
                };
                prompt::examine(&mut found.result, &workspace, deadline).await;
                match explains {
                    true => prompt::explain(&found, session_id)?,
                    false => prompt::tell(&found, session_id)?,
                }
            }
            Event::Stop => {
                let Some(audience) = &self.capture else { return Ok(None) };
                let Some(capture) = Capture::of(input, workspace) else {
                    return Ok(None);
                };
                let saved = capture.save(audience.parse()?, input, &session.await?).await;
                ignoring(&[ErrorCode::Forbidden], saved)?
            }
            Event::SessionEnd => {
                cleared::note_the_end(input);
                let session_id = Some(session_id.context("its input has no session_id")?.into());
                let ended = session.await?.call(EndSession { session_id }).await;
                ignoring(&[ErrorCode::SessionNotFound, ErrorCode::Forbidden], ended)?
            }
        }))
    }
}

/// For a write that prints nothing. A read-only member's is forbidden, which is no fault.
fn ignoring<T>(codes: &[ErrorCode], outcome: Result<T>) -> Result<String> {
    match outcome {
        Err(error) if codes.iter().all(|code| code.message_in(&error.to_string()).is_none()) => {
            Err(error)
        }
        _ => Ok(String::new()),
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

fn is_resting(event: Event) -> bool {
    let fault = faults::of(&event.name()).filter(|fault| fault.error.starts_with(TIMED_OUT));
    fault.is_some_and(|fault| Timestamp::now().duration_since(fault.at).abs() < REST)
}

/// A prompt that was `typed` stands in for the input.
fn read_input(event: Event, typed: Option<String>) -> Result<(Input, Workspace)> {
    let input = match typed {
        Some(prompt) => Input { prompt: Some(prompt), ..Input::default() },
        None => Input::read()?,
    };
    // A file may be in another repository than the agent is.
    let file = (event == Event::File).then(|| input.files().into_iter().next()).flatten();
    let home =
        file.and_then(|file| Some(Workspace::at(file.ancestors().skip(1).find(|it| it.is_dir())?)));
    let workspace = match home.filter(|workspace| workspace.checkout.is_some()) {
        Some(workspace) => workspace,
        None => Workspace::even_without_git(&input.folder()?),
    };
    Ok((input, workspace))
}

fn last_line(file: &mut File) -> io::Result<Option<String>> {
    file.rewind()?;
    Ok(io::read_to_string(file.take(4096))?.lines().last().map(String::from))
}
