//! `hook EVENT`, for the agents. A hook that fails or waits gets in its user's way, so each ends in
//! time with status 0, and leaves its [`faults`] for `status` to show.

mod after_tool;
mod before_tool;
mod block;
mod brief;
mod brief_contents;
mod capture;
pub mod cleared;
mod dialect;
pub mod faults;
mod file;
mod file_notes;
mod input;
mod nearby;
mod own_rules;
mod private_recall;
pub mod prompt;
mod refresh;
mod told;
mod tool_call;
mod touched;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use agent_memory_api::ErrorCode;
use agent_memory_api::tools::EndSession;
use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use jiff::{SignedDuration, Timestamp};
use tokio::task::spawn_blocking;

use self::brief::Briefing;
use self::capture::Capture;
use self::dialect::Answer;
use self::input::Input;
use self::nearby::NearbyNotes;
use self::own_rules::OwnRules;
use self::told::Told;
use crate::configure::Agent;
use crate::connection::Connection;
use crate::findings;
use crate::session::Session;
use crate::terminal::{self, Output};
use crate::trigger_copy::TriggerCopy;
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
    /// Only update the copy of the triggers for this folder. A hook runs itself so
    #[arg(long, hide = true)]
    refresh: Option<PathBuf>,
}

/// What a hook that asks the server works with.
struct Occasion<'a> {
    input: &'a Input,
    workspace: &'a Workspace,
    copy: &'a TriggerCopy,
    own_rules: OwnRules,
    /// When to stop looking at the work tree.
    deadline: Instant,
}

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
    /// Give the notes on an error that a command has printed
    AfterTool,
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
        if let Some(root) = &self.refresh {
            return refresh::in_the_background(connection, root).await;
        }
        let is_local = matches!(self.event, Event::BeforeTool | Event::AfterTool);
        // A pipe would do, but a master ssh process keeps it open long after the hook.
        let mut complaints = if is_local { None } else { tempfile::tempfile().ok() };
        let limit =
            if self.event == Event::SessionEnd { TIME_LIMIT_AT_THE_END } else { TIME_LIMIT };
        let (event, typed) = (self.event, self.explain.clone().flatten());
        let input = spawn_blocking(move || read_input(event, typed));
        let began = Instant::now();
        let outcome = async {
            let input = tokio::time::timeout(limit, input).await;
            let (input, workspace) = input.context("its input did not end")???;
            ensure!(
                self.explain.is_none() || event == Event::Prompt,
                "--explain is for `hook prompt`"
            );
            let agent = self.agent.unwrap_or_else(|| dialect::sender_of(&input));
            // Another agent has run Claude Code's hook, and will run its own too.
            let is_borrowed = self.agent.is_none() && agent != Agent::ClaudeCode;
            if is_borrowed && agent.installed_hooks().is_ok_and(|hooks| !hooks.is_empty()) {
                return Ok(None);
            }
            let failed = !input.error.is_null() && agent == Agent::ClaudeCode;
            let name =
                input.hook_event_name.clone().or(failed.then(|| "PostToolUseFailure".into()));
            let errors = complaints.as_ref().and_then(|file| file.try_clone().ok());
            let (connection, deadline) = (connection?, began + TIME_FOR_THE_WORK_TREE);
            let work = async {
                let block = match event {
                    Event::BeforeTool => {
                        return before_tool::serve(agent, input, &connection, deadline).await;
                    }
                    Event::AfterTool => {
                        after_tool::tell(agent, input, &connection, deadline).await?
                    }
                    _ => {
                        let folder = workspace.path.as_ref().map_or(input.folder()?, PathBuf::from);
                        let copy = &TriggerCopy::for_folder(&connection, &folder)?;
                        let own_rules = OwnRules::of(agent, &folder);
                        let (input, workspace) = (&input, &workspace);
                        let occasion = Occasion { input, workspace, copy, own_rules, deadline };
                        self.serve(occasion, Session::open_for_hook(&connection, errors)).await?
                    }
                };
                Ok(block.map(Answer::Context))
            };
            let outcome = tokio::time::timeout_at((began + limit).into(), work).await;
            let cause = if is_local { "its input was not matched" } else { TIMED_OUT };
            let answer = outcome.map_err(|_| anyhow!("{cause} within {limit:?}"))??;
            anyhow::Ok(answer.map(|answer| match answer {
                Answer::Context(text) if self.explain.is_some() => text,
                answer => dialect::render(agent, event, name.as_deref(), answer),
            }))
        };
        match outcome.await {
            Ok(None) => {}
            // Someone who tries a prompt reads the outcome, and `status` is about the real hooks.
            Ok(Some(text)) if self.explain.is_some() => drop(Output { json: false }.say(&text)),
            Ok(Some(text)) => {
                let _ = Output { json: false }.say(&text);
                // These two can answer from the copy, so their faults last until the server has answered.
                if !matches!(self.event, Event::BeforeTool | Event::File) {
                    faults::record(&self.event.name(), None);
                }
            }
            Err(error) => {
                let said = complaints.as_mut().and_then(|file| last_line(file).ok().flatten());
                let cause = said.map_or(format!("{error:#}"), |said| format!("{error:#}: {said}"));
                match self.explain {
                    Some(_) => terminal::complain("Silent:", &cause),
                    None => faults::record(&self.event.name(), Some(&cause)),
                }
            }
        }
    }

    /// For the hooks that may ask the server. Gives what to print, or none if there was nothing to ask.
    async fn serve(
        &self,
        occasion: Occasion<'_>,
        session: impl Future<Output = Result<Session>>,
    ) -> Result<Option<String>> {
        let Occasion { input, workspace, copy, deadline, .. } = occasion;
        let session_id = input.session_id.as_deref();
        Ok(Some(match self.event {
            Event::SessionStart => {
                let (told, own_rules) = (told_at_start(input), occasion.own_rules);
                cleared::note_the_start(input);
                private_recall::begin(input)?;
                spawn_blocking(findings::prune);
                let briefing = Briefing { workspace, session_id, told, own_rules, deadline };
                let (brief, session) = briefing.for_a_session(session).await?;
                refresh::along_the_way(copy, &session, workspace, deadline).await;
                brief
            }
            Event::SubagentStart => {
                let told = if input.agent_id.is_some() { input.told() } else { Told::default() };
                let own_rules = occasion.own_rules;
                let briefing = Briefing { workspace, session_id, told, own_rules, deadline };
                briefing.for_a_subagent(&session.await?).await?
            }
            Event::File => {
                let paths = file::paths_of(input, workspace);
                if paths.is_empty() {
                    return Ok(None);
                }
                let session = if is_resting(self.event) { None } else { Some(session) };
                return file::tell(session, occasion, paths).await;
            }
            Event::BeforeTool | Event::AfterTool => unreachable!("these ask no server"),
            Event::PreCompact => {
                input.told().clear();
                return Ok(None);
            }
            Event::Prompt => return answer_prompt(occasion, session, self.explain.is_some()).await,
            Event::Stop => {
                let Some(audience) = &self.capture else { return Ok(None) };
                let Some(capture) = Capture::of(input, workspace.clone()) else {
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

async fn answer_prompt(
    Occasion { input, workspace, copy, own_rules, deadline }: Occasion<'_>,
    session: impl Future<Output = Result<Session>>,
    explains: bool,
) -> Result<Option<String>> {
    private_recall::note_first_contact(input);
    let session_id = input.session_id.as_deref();
    let prompt = input.prompt.as_deref().context("its input has no prompt")?;
    let request = match prompt::request(prompt, workspace.clone(), session_id) {
        Ok(request) => request,
        Err(reason) if explains => return Ok(Some(format!("Silent: {reason}."))),
        // "Go ahead" is often the prompt after which a command runs.
        Err(_) => {
            refresh::along_the_way(copy, &session.await?, workspace, deadline).await;
            return Ok(None);
        }
    };
    let (session, is_a_follow_up) = (session.await?, !request.earlier.is_empty());
    let mut found = session.call(request).await?.into_inner();
    if explains {
        prompt::examine(&mut found.result, workspace, deadline).await;
        return prompt::explain(&found, session_id, &own_rules).map(Some);
    }
    NearbyNotes::of(session_id).add(session_id, &found.nearby, is_a_follow_up);
    tokio::join!(
        prompt::examine(&mut found.result, workspace, deadline),
        refresh::along_the_way(copy, &session, workspace, deadline),
    );
    prompt::tell(&found, session_id, &own_rules).map(Some)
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
        Some(prompt) => Input::of_prompt(prompt),
        None => Input::read()?,
    };
    // These two run around every command, and have no time for git.
    if matches!(event, Event::BeforeTool | Event::AfterTool) {
        return Ok((input, Workspace::default()));
    }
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
