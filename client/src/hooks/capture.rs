//! `hook stop --capture`: saves the turn that has just ended as a note.

use std::time::Duration;

use crate::agents::Agent;
use agent_memory_api::argument::NoteText;
use agent_memory_api::tools::AddMemory;
use agent_memory_api::{CAPTURED_TAG, Visibility};
use anyhow::Result;

use super::private_recall;
use super::told::Told;
use crate::agents::input::Input;
use crate::agents::read_transcript_entry;
use crate::agents::transcript;
use crate::conversation::{Speech, speech};
use crate::conversation::{Turn, own_words};
use crate::transport::session::Session;
use crate::worktree::workspace::Workspace;

const TAIL_BYTES: u64 = 2 << 20;

/// A turn that is to be saved.
pub struct Capture {
    request: AddMemory,
    /// Of the turn, among all that the session's record has.
    identity: String,
}

impl Capture {
    /// None for a turn that says nothing, or only what the session has said before.
    pub fn of(input: &Input, workspace: Workspace) -> Option<Self> {
        let turn = last_turn(input)?;
        let identity = format!("turn {}", turn.gist());
        let is_new = !Told::of(input.session_id.as_deref()).has(&identity);
        let content = turn.as_note().filter(|_| is_new)?;
        let Workspace { path, repo, remotes, .. } = workspace;
        let request = AddMemory {
            content: NoteText(content),
            path,
            repo,
            remotes,
            tags: vec![CAPTURED_TAG.into()],
            session_id: input.session_id.clone(),
            ..AddMemory::default()
        };
        Some(Self { request, identity })
    }

    /// A turn derives from all that its session has seen, so it may be more private than `wanted`.
    pub async fn save(
        mut self,
        wanted: Visibility,
        input: &Input,
        session: &Session,
    ) -> Result<()> {
        let mut sources = vec![wanted];
        if wanted == Visibility::Team
            && private_recall::session_saw_private_note(input, session).await?
        {
            sources.push(Visibility::Private);
        }
        self.request.visibility = Some(Visibility::derived_from(sources));
        let told = Told::of(self.request.session_id.as_deref());
        session.call(self.request).await.map(|_| told.add(&[&self.identity]))
    }
}

/// Waits half a second at most for the turn's last answer to be logged.
pub async fn wait_for_the_transcript(agent: Agent, input: &Input) {
    let (true, Some(transcript)) = (agent.facts().logs_late, &input.transcript_path) else {
        return;
    };
    for _ in 0..10 {
        tokio::time::sleep(Duration::from_millis(50)).await;
        if agent.has_logged_the_turn(transcript) {
            return;
        }
    }
}

/// None for a turn without an answer.
fn last_turn(input: &Input) -> Option<Turn> {
    let lines = input
        .transcript_path
        .as_deref()
        .and_then(|it| transcript::tail(it, TAIL_BYTES))
        .unwrap_or_default();
    let said = || {
        lines
            .rsplit('\n')
            .filter_map(|line| speech(&read_transcript_entry(&serde_json::from_str(line).ok()?)))
    };
    let answer =
        || said().find_map(|it| if let Speech::Agent(text) = it { Some(text) } else { None });
    let opening = |speech| match speech {
        Speech::User(text) | Speech::Interjection(text) => Some(Some(text)),
        Speech::Event => Some(None),
        Speech::Agent(_) => None,
    };
    let prompt = || said().find_map(opening).flatten();
    Some(Turn {
        answer: input.last_assistant_message.as_deref().map_or_else(answer, own_words)?,
        prompt: input.prompt.as_deref().and_then(own_words).or_else(prompt),
    })
}
