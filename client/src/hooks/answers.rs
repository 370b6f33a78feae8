//! What each hook does that may talk to the server. Those around a tool call are in their own files.

use agent_memory_api::ErrorCode;
use agent_memory_api::tools::{EndSession, RecallForPrompt};
use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use tokio::task::spawn_blocking;

use super::block::Block;
use super::brief::Briefing;
use super::capture::{self, Capture};
use super::guards::Guards;
use super::nearby::NearbyNotes;
use super::occasion::{Dial, Occasion};
use super::outbox::Outbox;
use super::requests::Request;
use super::told::Told;
use super::{
    TIMED_OUT, attempts, code_edits, faults, file, lost_brief, private_recall, prompt, refresh,
};
use crate::agents::{Event, session_id, touched};
use crate::conversation::{lays_down_a_rule, own_words};
use crate::transport::session::Session;
use crate::worktree::findings;

/// An agent reads many files in a row, so after a timeout `hook file` rests for this long.
const REST: SignedDuration = SignedDuration::from_secs(60);

/// Each public method gives what to print, or none if there was nothing to ask the server.
impl Occasion<'_> {
    pub async fn session_start(&self, session: impl Dial) -> Result<Option<Block>> {
        let (input, source) = (self.input, self.input.source.as_deref());
        if source != Some("resume") {
            input.told().clear();
        }
        session_id::note_the_start(input);
        self.outbox().note_the_session(input);
        private_recall::begin(input)?;
        spawn_blocking(findings::prune);
        if self.agent.drops_the_brief(input) {
            lost_brief::note(input);
            return Ok(None);
        }
        // Where the work goes on, each note is offered once more when a prompt needs it.
        let told = if matches!(source, Some("compact" | "clear")) {
            Told::default()
        } else {
            input.told()
        };
        let (brief, session) = self.briefing(told).for_a_session(session).await?;
        lost_brief::note_the_delivery(self.agent, input);
        self.catch_up(&session).await;
        Ok(Some(brief))
    }

    pub async fn subagent_start(&self, session: impl Dial) -> Result<Option<Block>> {
        let told = if self.input.agent_id.is_some() { self.input.told() } else { Told::default() };
        self.briefing(told).for_a_subagent(&session.await?).await.map(Some)
    }

    pub async fn prompt(&self, session: impl Dial) -> Result<Option<Block>> {
        let (input, context) = (self.input, self.input.context_id());
        let text = input.prompt.as_deref().context("its input has no prompt")?;
        private_recall::note_first_contact(input);
        self.outbox().note_the_session(input);
        self.end_the_turn();
        let needs_the_brief = lost_brief::is_due(self.agent, input);
        let (mut block, session) = match needs_the_brief {
            true => self.briefing(input.told()).for_a_session(session).await?,
            false => (Block::default(), session.await?),
        };
        let search = async {
            let Ok(request) = self.search_for(text) else { return anyhow::Ok(None) };
            let is_a_follow_up = !request.earlier.is_empty();
            let mut found = session.call(request).await?.result;
            let context = context.as_deref();
            NearbyNotes::of(context).add(context, &found.nearby, is_a_follow_up);
            prompt::examine(&mut found, self.workspace, self.deadline).await;
            Ok(Some(found))
        };
        // A subagent's prompt is not the user's.
        let typed = if input.agent_id.is_none() { text.to_owned() } else { String::new() };
        let rule = async {
            spawn_blocking(move || own_words(&typed).filter(|it| lays_down_a_rule(it))).await
        };
        // "Go ahead" is not searched for, but it is often the prompt after which a command runs.
        let (found, (), rule) = tokio::join!(biased; search, self.catch_up(&session), rule);
        if let Some(found) = found? {
            block = block.followed_by(prompt::tell(&found, input, &self.own_rules)?);
        }
        if needs_the_brief {
            lost_brief::note_the_delivery(self.agent, input);
        }
        let request =
            rule?.and_then(|words| self.if_it_can_save(|| Request::for_a_rule(input, &words)));
        Ok(Some(self.with(block, request).await))
    }

    /// Says what [`prompt`](Self::prompt) would tell, and why.
    pub async fn explain_prompt(&self, session: impl Dial) -> Result<Option<Block>> {
        let text = self.input.prompt.as_deref().context("its input has no prompt")?;
        let request = match self.search_for(text) {
            Ok(request) => request,
            Err(reason) => return Ok(Some(Block::plain(format!("Silent: {reason}.")))),
        };
        let mut found = session.await?.call(request).await?;
        prompt::examine(&mut found.result, self.workspace, self.deadline).await;
        prompt::explain(&found, &self.input.told(), &self.own_rules).map(Block::plain).map(Some)
    }

    pub async fn file(&self, session: impl Dial) -> Result<Option<Block>> {
        code_edits::notice(self.input);
        let paths = file::paths_of(self.input, self.workspace);
        if paths.is_empty() {
            return Ok(None);
        }
        let fault = faults::of(&Event::File.name()).filter(|it| it.error.starts_with(TIMED_OUT));
        let is_resting =
            fault.is_some_and(|it| Timestamp::now().duration_since(it.at).abs() < REST);
        let block = file::tell(if is_resting { None } else { Some(session) }, self, paths).await?;
        // After a command, `hook after-tool` runs at the same time and does this.
        let is_a_command = touched::command(&self.input.tool_input).is_some();
        let reminder =
            || if is_a_command { None } else { Request::for_a_handoff(self.agent, self.input) };
        match self.if_it_can_save(reminder) {
            None => Ok(block),
            request => Ok(Some(self.with(block.unwrap_or_default(), request).await)),
        }
    }

    pub async fn pre_compact(&self) -> Option<Block> {
        self.input.told().clear();
        if !self.agent.facts().starts_anew_after_compacting {
            lost_brief::note(self.input);
            return None;
        }
        let request = self.if_it_can_save(|| Request::for_a_summary(self.input))?;
        Some(self.with(Block::default(), Some(request)).await)
    }

    /// `capture` is who may see the turn, if it is to be saved.
    pub async fn stop(&self, capture: Option<&str>, session: impl Dial) -> Result<Option<Block>> {
        self.end_the_turn();
        if capture.is_some() {
            capture::wait_for_the_transcript(self.agent, self.input).await;
        }
        let turn =
            capture.and_then(|it| Some((it, Capture::of(self.input, self.workspace.clone())?)));
        if turn.is_none() && self.outbox().is_empty() {
            return Ok(None);
        }
        let session = session.await?;
        if let Some((audience, turn)) = turn {
            ignoring(
                &[ErrorCode::Forbidden],
                turn.save(audience.parse()?, self.input, &session).await,
            )?;
        }
        self.outbox().send_along(&session, self.deadline).await;
        Ok(Some(Block::default()))
    }

    pub async fn session_end(&self, session: impl Dial) -> Result<Option<Block>> {
        session_id::note_the_end(self.input);
        attempts::forget(self.input);
        self.end_the_turn();
        let session_id =
            Some(self.input.session_id.clone().context("its input has no session_id")?);
        let session = session.await?;
        let ended = session.call(EndSession { session_id }).await;
        self.outbox().send_along(&session, self.deadline).await;
        ignoring(&[ErrorCode::SessionNotFound, ErrorCode::Forbidden], ended)?;
        Ok(Some(Block::default()))
    }

    fn search_for(&self, text: &str) -> Result<RecallForPrompt, prompt::Unsearched> {
        let nearby = || NearbyNotes::of(self.input.context_id().as_deref()).for_a_follow_up();
        prompt::request(text, self.workspace, self.input.session_id.as_deref(), nearby)
    }

    fn briefing(&self, told: Told) -> Briefing<'_> {
        let Self { input, workspace, own_rules, deadline, .. } = self;
        Briefing {
            workspace,
            session_id: input.session_id.as_deref(),
            told,
            own_rules,
            deadline: *deadline,
        }
    }

    /// Updates the copy of the triggers and sends the record, as far as there is time.
    async fn catch_up(&self, session: &Session) {
        let outbox = self.outbox();
        tokio::join!(
            refresh::along_the_way(self.copy, session, self.workspace, self.deadline),
            outbox.send_along(session, self.deadline),
        );
    }

    fn end_the_turn(&self) {
        Guards::of(self.input, self.connection).record_outcomes(std::iter::empty());
    }

    fn if_it_can_save(&self, request: impl FnOnce() -> Option<Request>) -> Option<Request> {
        let is_read_only = self.copy.open().is_some_and(|reader| reader.index.is_read_only);
        if is_read_only { None } else { request() }
    }

    async fn with(&self, block: Block, request: Option<Request>) -> Block {
        match request {
            Some(request) => {
                block.followed_by(request.ask(self.input, self.connection, self.deadline).await)
            }
            None => block,
        }
    }

    fn outbox(&self) -> Outbox {
        Outbox::of(self.connection)
    }
}

/// A read-only member's write is forbidden, which is no fault of the hook's.
fn ignoring<T>(codes: &[ErrorCode], outcome: Result<T>) -> Result<()> {
    match outcome {
        Err(error) if codes.iter().all(|code| code.message_in(&error.to_string()).is_none()) => {
            Err(error)
        }
        _ => Ok(()),
    }
}
