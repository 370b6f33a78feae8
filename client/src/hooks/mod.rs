//! `hook EVENT`, for the agents. A hook that fails or waits gets in its user's way, so each ends in
//! time with status 0, and leaves its [`faults`] for `status` to show.

mod after_tool;
pub mod agent_session;
mod attempts;
mod before_tool;
mod block;
mod brief;
mod brief_contents;
mod capture;
mod code_edits;
mod command_result;
mod dialect;
pub mod faults;
mod file;
mod file_notes;
mod guards;
mod input;
mod lost_brief;
mod nearby;
mod occasion;
pub mod outbox;
pub mod own_rules;
mod private_recall;
pub mod prompt;
mod refresh;
mod requests;
mod session_files;
mod told;
mod tool_call;
mod touched;
mod transcript;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use tokio::task::spawn_blocking;

use self::block::Block;
use self::dialect::Answer;
use self::input::Input;
use self::occasion::{Dial, Occasion};
use self::outbox::Outbox;
use self::own_rules::OwnRules;
use crate::configure::Agent;
use crate::connection::Connection;
use crate::refusal;
use crate::session::Session;
use crate::terminal::{self, Output};
use crate::trigger_copy::TriggerCopy;
use crate::workspace::Workspace;

const TIME_LIMIT: Duration = Duration::from_millis(1700);
/// Claude Code gives all its hooks 1.5 s at the end of a session.
const TIME_LIMIT_AT_THE_END: Duration = Duration::from_millis(750);
/// By then a hook stops looking at the work tree, and tells what it has.
const TIME_FOR_THE_WORK_TREE: Duration = Duration::from_millis(1300);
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
        let (began, dialled) = (Instant::now(), connection.as_ref().ok().cloned());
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
            if event == Event::File && input.files().is_empty() {
                return Ok(None);
            }
            let failed = !input.error.is_null() && agent == Agent::ClaudeCode;
            let name =
                input.hook_event_name.clone().or(failed.then(|| "PostToolUseFailure".into()));
            let errors = complaints.as_ref().and_then(|file| file.try_clone().ok());
            let deadline = began + TIME_FOR_THE_WORK_TREE.min(limit * 9 / 10);
            let (connection, input) = (connection?, Arc::new(input));
            let work = async {
                let block = match event {
                    Event::BeforeTool => {
                        return before_tool::serve(agent, input.clone(), &connection, deadline)
                            .await;
                    }
                    Event::AfterTool => {
                        after_tool::tell(agent, input.clone(), &connection, deadline).await?
                    }
                    _ => {
                        let folder = workspace.path.as_ref().map_or(input.folder()?, PathBuf::from);
                        let copy = &TriggerCopy::for_folder(&connection, &folder)?;
                        let own_rules = OwnRules::of(agent, &folder);
                        let (input, workspace, connection) = (&*input, &workspace, &connection);
                        let occasion = Occasion {
                            agent,
                            input,
                            workspace,
                            connection,
                            copy,
                            own_rules,
                            deadline,
                        };
                        self.serve(occasion, Session::open_for_hook(connection, errors)).await?
                    }
                };
                Ok(block.map(Answer::Context))
            };
            let outcome = tokio::time::timeout_at((began + limit).into(), work).await;
            let cause = if is_local { "its input was not matched" } else { TIMED_OUT };
            let answer = outcome.map_err(|_| anyhow!("{cause} within {limit:?}"))??;
            if let Some(answer) = &answer {
                Outbox::of(&connection).add_tellings(&input, event, &answer.block().notes);
            }
            anyhow::Ok(answer.map(|answer| match answer {
                Answer::Context(block) if self.explain.is_some() => block.text,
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
                dialled.zip(said.as_ref()).and_then(|(it, line)| refusal::notice(&it, line));
                let cause = said.map_or(format!("{error:#}"), |said| format!("{error:#}: {said}"));
                match self.explain {
                    Some(_) => terminal::complain("Silent:", &cause),
                    None => faults::record(&self.event.name(), Some(&cause)),
                }
            }
        }
    }

    /// For the hooks that may ask the server.
    async fn serve(&self, occasion: Occasion<'_>, session: impl Dial) -> Result<Option<Block>> {
        match self.event {
            Event::SessionStart => occasion.session_start(session).await,
            Event::SubagentStart => occasion.subagent_start(session).await,
            Event::Prompt if self.explain.is_some() => occasion.explain_prompt(session).await,
            Event::Prompt => occasion.prompt(session).await,
            Event::File => occasion.file(session).await,
            Event::PreCompact => Ok(occasion.pre_compact().await),
            Event::Stop => occasion.stop(self.capture.as_deref(), session).await,
            Event::SessionEnd => occasion.session_end(session).await,
            Event::BeforeTool | Event::AfterTool => unreachable!("these work from the copy"),
        }
    }
}

/// A prompt that was `typed` stands in for the input.
fn read_input(event: Event, typed: Option<String>) -> Result<(Input, Workspace)> {
    let input = match typed {
        Some(prompt) => Input::of_prompt(prompt),
        None => Input::read()?,
    };
    let file = (event == Event::File).then(|| input.files().into_iter().next()).flatten();
    // These run around every command, and have no time for git.
    if matches!(event, Event::BeforeTool | Event::AfterTool)
        || event == Event::File && file.is_none()
    {
        return Ok((input, Workspace::default()));
    }
    // A file may be in another repository than the agent is.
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
