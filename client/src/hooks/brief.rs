//! `hook session-start` and `hook subagent-start`: what an agent should know before it begins.

use std::time::Instant;

use agent_memory_api::tools::{Brief, Claimed, RecallForBrief};
use agent_memory_code::git::Git;
use agent_memory_code::leads;
use anyhow::Result;
use tokio::task::spawn_blocking;
use tokio::time::timeout_at;

use super::block::{self, Record};
use super::told::Told;
use crate::examiner;
use crate::session::Session;
use crate::workspace::Workspace;

const CHARS: usize = 300;
/// A rule that is cut short may say the opposite.
const CHARS_OF_A_RULE: usize = 1000;

pub struct Briefing<'a> {
    pub workspace: &'a Workspace,
    pub session_id: Option<&'a str>,
    pub told: Told,
    /// When to stop looking at the work tree.
    pub deadline: Instant,
}

impl Briefing<'_> {
    pub async fn for_a_session(
        self,
        session: impl Future<Output = Result<Session>>,
    ) -> Result<String> {
        let root = self.workspace.checkout.as_ref().map(|checkout| checkout.root.clone());
        let changes = spawn_blocking(move || Some(leads::of_branch(&Git::around(&root?)?)));
        let halfway = Instant::now() + self.deadline.saturating_duration_since(Instant::now()) / 2;
        let session = session.await?;
        let changes = timeout_at(halfway.into(), changes).await.ok().and_then(|it| it.ok()?);
        let (files, names) = changes.unwrap_or_default();
        let request =
            RecallForBrief { workplace: self.workspace.workplace(), files, names, pinned: false };
        let brief = self.recall(&session, request).await?;
        let sessions = brief.summaries.iter().map(|it| Record::session(it, CHARS));
        let purpose = "What this project's team knows: pinned rules first, then notes on the files \
                       being changed, useful and new notes, and the latest sessions.";
        let block = self.tell(purpose, &brief, sessions)?;
        Ok(match brief.contradicted {
            0 => block,
            count => format!(
                "The team's documentation contradicts {count} of the user's notes, and may itself be \
                 stale. Tell the user; query_memories with needs_review lists them.\n{block}"
            ),
        })
    }

    pub async fn for_a_subagent(self, session: &Session) -> Result<String> {
        let workplace = self.workspace.workplace();
        let brief = self
            .recall(session, RecallForBrief { workplace, pinned: true, ..Default::default() })
            .await?;
        self.tell("The rules that this project's team has pinned.", &brief, [].into_iter())
    }

    async fn recall(&self, session: &Session, request: RecallForBrief) -> Result<Brief> {
        let mut brief = session.call(request).await?.into_inner().result;
        let told_whole = brief.notes.len();
        brief.notes.append(&mut brief.summarised);
        examiner::examine(self.workspace.checkout.as_ref(), &mut brief.notes, self.deadline).await;
        for Claimed { memory, .. } in brief.notes.split_off(told_whole) {
            for summary in
                brief.summaries.iter_mut().filter(|it| it.memory_ids.contains(&memory.id))
            {
                summary.stale.retain(|id| *id != memory.id);
                summary.stale.extend((!memory.stale.is_empty()).then(|| memory.id.clone()));
            }
        }
        Ok(brief)
    }

    fn tell(
        &self,
        purpose: &str,
        brief: &Brief,
        sessions: impl Iterator<Item = Record>,
    ) -> Result<String> {
        let record = |Claimed { memory, .. }: &Claimed| {
            Record::note(memory, if memory.pinned { CHARS_OF_A_RULE } else { CHARS })
        };
        let purpose = |shown: &[Record]| {
            let notes = shown.iter().filter_map(|record| record.marks.as_ref());
            let pinned = notes.clone().filter(|marks| marks.pinned).count();
            match (brief.total - notes.count() as i64, brief.total_pinned - pinned as i64) {
                (..=0, _) => purpose.into(),
                (left_out, ..=0) => {
                    format!(
                        "{purpose} It leaves out {left_out} more note(s), which query_memories finds."
                    )
                }
                (left_out, rules) => format!(
                    "{purpose} It leaves out {left_out} more note(s), {rules} of them pinned, which \
                     query_memories with pinned lists."
                ),
            }
        };
        block::tell(
            purpose,
            brief.notes.iter().map(record).chain(sessions),
            self.session_id,
            &self.told,
        )
    }
}
