//! Decisions and the items of the review queue, as the curator's commands show them.

use std::fmt;

use agent_memory_client::commands::review::Row;
use agent_memory_client::output::terminal::{self, word};
use serde::Serialize;

use crate::domain::caller::Tenant;
use crate::domain::decision::{Decision, Durability, Promotion, Verdict};
use crate::domain::note::NoteId;
use crate::domain::text::passages::shorten;
use crate::service::curation::review::{Item, Question};

const QUOTED_BYTES: usize = 1500;

/// A decision or a proposal, with the fields that are derived for its reader.
#[derive(Serialize)]
pub struct DecisionView {
    #[serde(flatten)]
    pub decision: Decision,
    pub kind: &'static str,
    pub reason: String,
    /// The citation of the section that the note was compared with.
    compared_with: Option<String>,
    /// Where its bullet goes, or else `compared_with`.
    pub place: Option<String>,
}

/// An item of the review queue, with its note.
#[derive(Serialize)]
pub struct ItemView {
    #[serde(flatten)]
    question: QuestionView,
    tenant: Tenant,
    content: String,
    author: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    author_name: Option<String>,
    project: String,
    path: Option<String>,
}

/// What the reviewer is asked to decide.
#[derive(Serialize)]
#[serde(untagged)]
enum QuestionView {
    Proposal(Box<DecisionView>),
    /// A guessed project, or a doubt.
    OnTheNote {
        id: NoteId,
        kind: &'static str,
        note: NoteId,
        reason: Option<String>,
    },
}

/// A promotion's file, and its heading if it has one.
fn destination(Promotion { source, path, place, .. }: &Promotion) -> String {
    match place.trail.join(" > ") {
        heading if heading.is_empty() => format!("{source}/{path}"),
        heading => format!("{source}/{path}, under {heading:?}"),
    }
}

impl DecisionView {
    pub fn of(decision: Decision) -> Self {
        let compared_with = decision.section.as_ref().map(|section| section.citation());
        Self {
            kind: decision.kind(),
            reason: decision.evidence.reason.clone(),
            place: decision.promotion.as_ref().map(destination).or(compared_with.clone()),
            compared_with,
            decision,
        }
    }
}

impl ItemView {
    pub fn of(tenant: &Tenant, item @ Item { note, question }: &Item) -> Self {
        let (id, kind) = (note.id.clone(), item.kind());
        let on_the_note = |reason| QuestionView::OnTheNote { note: id.clone(), id, kind, reason };
        let question = match question {
            Question::Proposal(it) => QuestionView::Proposal(DecisionView::of(*it.clone()).into()),
            Question::GuessedProject => on_the_note(note.review_reason.clone()),
            Question::Doubt(_, reason) | Question::Exposure(reason) => {
                on_the_note(Some(reason.clone()))
            }
        };
        Self {
            question,
            tenant: tenant.clone(),
            content: note.content.as_str().into(),
            author: note.author.clone(),
            author_name: note.signals.author_name.clone(),
            project: note.project.clone(),
            path: note.path.clone(),
        }
    }

    pub fn row(&self) -> Row {
        let (id, kind, detail) = match &self.question {
            QuestionView::Proposal(view) => {
                (view.decision.id.as_str(), view.kind, view.place.as_ref().or(Some(&view.reason)))
            }
            QuestionView::OnTheNote { id, kind, reason, .. } => {
                (id.as_str(), *kind, reason.as_ref())
            }
        };
        let project = format!("{}: {}", self.tenant, self.project);
        Row::new(id, kind, &project, &self.content, detail.map_or("", String::as_str))
    }

    /// The lines that every item starts with.
    fn opening(&self, id: &str, kind: &str, note: &NoteId, reason: &str) -> String {
        let author = word(self.author_name.as_ref().unwrap_or(&self.author));
        let (tenant, project) = (&self.tenant, word(&self.project));
        let heading = format!("{id}  [{kind}]  {tenant}: {note} by {author}, in {project}");
        format!("{}\n  why: {}", quoted(heading, &self.content), word(reason))
    }
}

fn quoted(heading: String, content: &str) -> String {
    terminal::quoted(heading, &shorten(content.trim(), QUOTED_BYTES))
}

impl fmt::Display for DecisionView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Decision { id, run, note, state, .. } = &self.decision;
        let place = word(self.place.as_ref().unwrap_or(&self.reason));
        write!(f, "{id} of {run} is {state}: {note}, {}, {place}", self.kind)
    }
}

impl fmt::Display for ItemView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let view = match &self.question {
            QuestionView::Proposal(view) => view,
            QuestionView::OnTheNote { id, kind, note, reason } => {
                let reason = reason.as_deref().unwrap_or_default();
                f.write_str(&self.opening(id.as_str(), kind, note, reason))?;
                return self
                    .path
                    .iter()
                    .try_for_each(|path| write!(f, "\n  written in {}", word(path)));
            }
        };
        let Decision { id, run, note, evidence, section, promotion, action, .. } = &view.decision;
        let Durability { people, days } = evidence.durability;
        f.write_str(&self.opening(id.as_str(), view.kind, note, &view.reason))?;
        write!(f, "\n  used by {people} member(s) on {days} day(s); run {run}")?;
        if let Some(section) = section {
            let heading = format!("  compared with {}", word(&section.citation()));
            write!(f, "\n{}", quoted(heading, &section.part.content))?;
        }
        match promotion {
            _ if *action != Some(Verdict::New) => Ok(()),
            Some(promotion) => write!(f, "\n  it would go to {}", word(&destination(promotion))),
            None => f.write_str("\n  no source takes it yet; see `docs add --promote`"),
        }
    }
}
