//! `hook session-start` and `hook subagent-start`: what an agent should know before it begins.

use std::collections::HashMap;
use std::time::Instant;

use agent_memory_api::id::NoteId;
use agent_memory_api::tools::{Brief, Claimed, RecallForBrief};
use agent_memory_api::{Memory, Reason};
use agent_memory_code::git::Git;
use agent_memory_code::{check, leads};
use anyhow::Result;
use tokio::task::spawn_blocking;
use tokio::time::timeout_at;

use super::block::{self, Block, Record, Usual};
use super::brief_contents::{self, Candidates, Contents, opening};
use super::occasion::Dial;
use super::own_rules::OwnRules;
use super::told::Told;
use crate::output::render::cut;
use crate::transport::session::Session;
use crate::worktree::workspace::Workspace;
use crate::worktree::{checkout, examiner};

const PURPOSE: &str = "What this project's team knows, its pinned rules first.";
const CHARS_OF_A_SUMMARY: usize = 300;
/// A rule that is cut short may say the opposite.
const CHARS_OF_A_RULE: usize = 1000;
const CHARS_OF_A_HANDOFF: usize = 2500;
/// An author of this many notes is named once, and not in each record.
const NOTES_OF_A_USUAL_AUTHOR: usize = 8;

pub struct Briefing<'a> {
    pub workspace: &'a Workspace,
    pub session_id: Option<&'a str>,
    pub told: Told,
    pub own_rules: &'a OwnRules,
    /// When to stop looking at the work tree.
    pub deadline: Instant,
}

impl Briefing<'_> {
    /// It looks at the work tree while the connection opens, and gives that back for the hook's other work.
    pub async fn for_a_session(self, session: impl Dial) -> Result<(Block, Session)> {
        let root = self.workspace.checkout.as_ref().map(|checkout| checkout.root.clone());
        let folder = root.clone();
        let branch = spawn_blocking(move || checkout::branch_at(&folder?));
        let changes = spawn_blocking(move || Some(leads::of_branch(&Git::around(&root?)?)));
        let halfway = Instant::now() + self.deadline.saturating_duration_since(Instant::now()) / 2;
        let session = session.await?;
        let changes = timeout_at(halfway.into(), changes).await.ok().and_then(|it| it.ok()?);
        let (files, names) = changes.unwrap_or_default();
        let (workplace, branch) = (self.workspace.workplace(), branch.await?);
        let request = RecallForBrief { workplace, files, names, branch, pinned: false };
        let mut brief = self.recall(&session, request).await?;
        self.drop_merged(&mut brief.handoffs).await;
        let block = self.tell(PURPOSE, &brief)?;
        let notice = match brief.contradicted {
            0 => String::new(),
            count => format!(
                "The team's documentation contradicts {count} of the user's notes, and may itself be \
                 stale. Tell the user; query_memories with needs_review lists them."
            ),
        };
        Ok((Block::plain(notice).followed_by(block), session))
    }

    pub async fn for_a_subagent(self, session: &Session) -> Result<Block> {
        let workplace = self.workspace.workplace();
        let brief = self
            .recall(session, RecallForBrief { workplace, pinned: true, ..Default::default() })
            .await?;
        self.tell("The rules that this project's team has pinned.", &brief)
    }

    /// Leaves out the handoffs whose branch has been merged, as far as git tells by the deadline.
    async fn drop_merged(&self, handoffs: &mut Vec<Memory>) {
        let Some(checkout) = &self.workspace.checkout else { return };
        let (root, mut open) = (checkout.root.clone(), handoffs.clone());
        if open.is_empty() {
            return;
        }
        let filter = spawn_blocking(move || {
            let git = Git::around(&root)?;
            open.retain(|note| {
                let written_at = note.updated_at.unwrap_or(note.created_at);
                !check::has_been_merged_since(&git, written_at, note.commit.as_deref())
                    .unwrap_or(false)
            });
            Some(open)
        });
        if let Ok(Ok(Some(open))) = timeout_at(self.deadline.into(), filter).await {
            *handoffs = open;
        }
    }

    /// The server's brief, held against the work tree and without what the agent loads by itself.
    async fn recall(&self, session: &Session, request: RecallForBrief) -> Result<Brief> {
        let mut brief = session.call(request).await?.result;
        let (leading, others) = (brief.notes.len(), brief.others.len());
        let lists = [&mut brief.notes, &mut brief.others, &mut brief.summarised];
        let mut all = Vec::from_iter(lists.into_iter().flat_map(std::mem::take));
        examiner::examine(self.workspace.checkout.as_ref(), &mut all, self.deadline).await;
        for Claimed { memory, .. } in all.split_off(leading + others) {
            for summary in
                brief.summaries.iter_mut().filter(|it| it.memory_ids.contains(&memory.id))
            {
                summary.stale.retain(|id| *id != memory.id);
                summary.stale.extend((!memory.stale.is_empty()).then(|| memory.id.clone()));
            }
        }
        brief.others = all.split_off(leading);
        brief.notes = all;
        for notes in [&mut brief.notes, &mut brief.others] {
            for loaded in notes.extract_if(.., |note| self.own_rules.has(&note.memory)) {
                brief.total -= 1;
                brief.total_pinned -= i64::from(loaded.memory.pinned);
            }
        }
        Ok(brief)
    }

    fn tell(&self, purpose: &str, brief: &Brief) -> Result<Block> {
        let (records, purpose) = records(purpose, brief);
        block::tell(purpose, records.into_iter(), self.session_id, &self.told)
    }
}

/// What a new session would be told, with nothing remembered.
pub fn preview(brief: &Brief) -> String {
    let (records, purpose) = records(PURPOSE, brief);
    block::compose(purpose, records.into_iter()).0
}

/// With what gives the block's opening sentence, once it is known which of them fit.
fn records<'a>(
    purpose: &'a str,
    brief: &'a Brief,
) -> (Vec<Record>, impl FnOnce(&[Record]) -> String + 'a) {
    let (rules, leading): (Vec<_>, Vec<_>) =
        brief.notes.iter().map(|it| &it.memory).partition(|note| note.pinned);
    let others = Vec::from_iter(brief.others.iter().map(|it| &it.memory));
    let author = usual_author(rules.iter().chain(&leading).chain(&others).copied());
    let usual = Usual { project: Some(&brief.project), author };
    let rule =
        |note: &&Memory| Record::in_a_brief(note, cut(&note.content, CHARS_OF_A_RULE), usual);
    let handoff = |note: &Memory| {
        let note = Memory { content: both_ends(&note.content, CHARS_OF_A_HANDOFF), ..note.clone() };
        Record::note(&note, Reason::Handoff, usize::MAX, usual)
    };
    let handoffs = Vec::from_iter(brief.handoffs.iter().map(handoff));
    // However many rules are pinned, the handoffs have their room.
    let mut room = block::MAX_BYTES.saturating_sub(handoffs.iter().map(Record::bytes).sum());
    let mut records = Vec::from_iter(rules.iter().map(rule));
    records
        .retain(|record| room.checked_sub(record.bytes()).inspect(|left| room = *left).is_some());
    records.extend(handoffs);

    let is_whole = (rules.len() + leading.len() + others.len()) as i64 >= brief.total;
    let has_all_without_triggers = brief.has_all_without_triggers;
    let candidates = Candidates { leading, others, is_whole, has_all_without_triggers };
    let record =
        |note: &Memory, chars| Record::in_a_brief(note, opening(&note.content, chars), usual);
    let Contents { notes, chars } =
        brief_contents::choose(candidates, room, |note, chars| record(note, chars).bytes());
    records.extend(notes.iter().map(|note| record(note, chars)));

    let is_shown = |id: &NoteId| rules.iter().chain(&notes).any(|note| note.id == *id);
    let summaries = brief.summaries.iter().filter(|it| !it.memory_ids.iter().all(is_shown));
    records.extend(summaries.map(|summary| Record::session(summary, CHARS_OF_A_SUMMARY)));
    let purpose = move |shown: &[Record]| {
        let by =
            author.map(|it| format!(" A note that names nobody is by {}.", block::as_data(&it)));
        format!("{purpose}{}{}", by.unwrap_or_default(), what_is_left_out(brief, shown))
    };
    (records, purpose)
}

/// A handoff begins with its goal and ends with what is next, so a long one loses its middle.
fn both_ends(text: &str, chars: usize) -> String {
    let Some((start_of_the_end, _)) =
        text.char_indices().rev().nth(chars / 2).filter(|_| text.chars().count() > chars)
    else {
        return text.into();
    };
    let end = text[start_of_the_end..].trim_start_matches(|c: char| c.is_ascii_graphic());
    cut(text, chars / 2) + end
}

fn usual_author<'a>(notes: impl Iterator<Item = &'a Memory>) -> Option<&'a str> {
    let mut counts = HashMap::<_, usize>::new();
    notes.for_each(|note| *counts.entry(note.readable_author()).or_default() += 1);
    let (author, count) = counts.into_iter().max_by_key(|(author, count)| (*count, *author))?;
    if count >= NOTES_OF_A_USUAL_AUTHOR { Some(author) } else { None }
}

fn what_is_left_out(brief: &Brief, shown: &[Record]) -> String {
    let notes = shown.iter().filter_map(|record| record.marks.as_ref()).filter(|it| !it.handoff);
    let pinned = notes.clone().filter(|marks| marks.pinned).count();
    match (brief.total - notes.count() as i64, brief.total_pinned - pinned as i64) {
        (..=0, _) => String::new(),
        (left_out, ..=0) => {
            format!(" It leaves out {left_out} more note(s), which query_memories finds.")
        }
        (left_out, rules) => format!(
            " It leaves out {left_out} more note(s), {rules} of them pinned, which query_memories with \
             pinned lists."
        ),
    }
}
