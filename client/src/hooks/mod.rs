//! `hook EVENT`, for the agents. A hook that fails or waits gets in its user's way, so each ends in
//! time with status 0, and leaves its [`faults`] for `status` to show.

mod after_tool;
mod answer;
mod answers;
mod attempts;
mod before_tool;
mod block;
mod brief;
mod brief_contents;
mod capture;
mod code_edits;
mod command_result;
pub mod faults;
mod file;
mod file_notes;
mod guards;
mod lost_brief;
mod nearby;
mod occasion;
pub mod outbox;
pub mod own_rules;
mod private_recall;
pub mod prompt;
mod refresh;
mod requests;
mod told;
mod tool_call;
pub mod trial;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use tokio::task::spawn_blocking;

use self::answer::Answer;
use self::block::Block;
use self::occasion::{Dial, Occasion};
use self::outbox::Outbox;
use self::own_rules::OwnRules;
use crate::agents::input::Input;
use crate::agents::{Agent, Event};
use crate::output::terminal::{self, Output};
use crate::transport::connection::Connection;
use crate::transport::notice;
use crate::transport::session::Session;
use crate::worktree::trigger_copy::TriggerCopy;
use crate::worktree::workspace::Workspace;
use tokio::time::{timeout, timeout_at};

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

impl Hook {
    pub async fn run(self, connection: Result<Connection>) {
        if let Some(root) = &self.refresh {
            return refresh::in_the_background(connection, root).await;
        }
        let (event, output) = (self.event, Output { json: false });
        let (mut agent, mut name) = (self.agent.unwrap_or(Agent::DEFAULT), None);
        let limit = if event == Event::SessionEnd { TIME_LIMIT_AT_THE_END } else { TIME_LIMIT };
        let began = Instant::now();
        let outcome = async {
            let typed = self.explain.clone().flatten();
            let input = timeout(limit, spawn_blocking(move || read_input(event, typed))).await;
            let (input, workspace) = input.context("its input did not end")???;
            ensure!(
                self.explain.is_none() || event == Event::Prompt,
                "--explain is for `hook prompt`"
            );
            agent = self.agent.unwrap_or_else(|| Agent::sender_of(&input)).for_hooks();
            // Another agent has run Claude Code's hook, and will run its own too.
            let is_borrowed = self.agent.is_none() && agent != Agent::DEFAULT;
            if is_borrowed && agent.has_our_hooks()
                || event == Event::File && input.files().is_empty()
            {
                return Ok(None);
            }
            name = agent.event_name(event, &input);
            let deadline = began + TIME_FOR_THE_WORK_TREE.min(limit * 9 / 10);
            let (connection, input) = (connection?, Arc::new(input));
            let work = self.answer(agent, &input, &workspace, &connection, deadline);
            let cause =
                if event.is_around_a_tool() { "its input was not matched" } else { TIMED_OUT };
            let answer = timeout_at((began + limit).into(), work).await;
            let answer = answer.map_err(|_| anyhow!("{cause} within {limit:?}"))??;
            if let Some(answer) = &answer {
                Outbox::of(&connection).add_tellings(&input, event, &answer.block().notes);
            }
            anyhow::Ok(answer)
        };
        let answer = match (outcome.await, self.explain.is_some()) {
            // Someone who tries a prompt reads the outcome, and `status` is about the real hooks.
            (Ok(answer), true) => return drop(answer.map(|it| output.say(&it.block().text))),
            (Err(error), true) => return terminal::complain("Silent:", &format!("{error:#}")),
            (Ok(answer), false) => {
                // These two can answer from the copy, so their faults last until the server has answered.
                if answer.is_some() && !matches!(event, Event::BeforeTool | Event::File) {
                    faults::record(&event.name(), None);
                }
                answer
            }
            (Err(error), false) => {
                faults::record(&event.name(), Some(&format!("{error:#}")));
                None
            }
        };
        let answer = answer.unwrap_or(Answer::Context(Block::default()));
        let is_heard = matches!(event, Event::SessionStart | Event::Prompt);
        let notice = if is_heard { notice::take() } else { None };
        let _ = output.say(&answer.render(agent, event, name.as_deref(), notice));
    }

    async fn answer(
        &self,
        agent: Agent,
        input: &Arc<Input>,
        workspace: &Workspace,
        connection: &Connection,
        deadline: Instant,
    ) -> Result<Option<Answer>> {
        let block = match self.event {
            Event::BeforeTool => {
                return before_tool::serve(agent, input.clone(), connection, deadline).await;
            }
            Event::AfterTool => {
                after_tool::tell(agent, input.clone(), connection, deadline).await?
            }
            _ => {
                let folder = workspace.path.as_ref().map_or(input.folder()?, PathBuf::from);
                let copy = &TriggerCopy::for_folder(&connection.identity(), &folder)?;
                let own_rules = OwnRules::of(agent, &folder);
                let occasion =
                    Occasion { agent, input, workspace, connection, copy, own_rules, deadline };
                self.serve(occasion, Session::open_for_hook(connection)).await?
            }
        };
        Ok(block.map(Answer::Context))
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
        None => Input::read(std::io::stdin().lock())?,
    };
    let file = (event == Event::File).then(|| input.files().into_iter().next()).flatten();
    // These run around every command, and have no time for git.
    if event.is_around_a_tool() || event == Event::File && file.is_none() {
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
