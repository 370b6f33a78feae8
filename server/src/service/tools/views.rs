//! Notes, summaries and sections as results show them.

use std::collections::BTreeMap;

use agent_memory_api::code::Anchor;
use agent_memory_api::tools::{CodeClaim, Explanation, HistoryEntry, ScoreParts};
use agent_memory_api::{
    self as api, AnchorKind, Concern, Memory, Passage, Provenance, Status, SummaryMethod,
};

use crate::domain::document::Section;
use crate::domain::fusion::Ranked;
use crate::domain::ids::Successor;
use crate::domain::note::Note;
use crate::domain::signals::Doubt;
use crate::domain::summary::Summary;
use crate::service::recall::documents;
use crate::service::recall::excerpt::excerpt;

/// How many of a summary's projects are shown, so that it always fits a reply.
const MAX_PROJECTS: usize = 50;

pub fn whole(note: &Note) -> Memory {
    let effects = note.signals.effects;
    Memory { effects, ..memory(note, note.content.as_str(), note.provenance.clone()) }
}

/// A note as a list shows it: if long, only from `start_byte` and a few passages on.
pub fn listed(note: &Note, start_byte: usize) -> Memory {
    memory(note, excerpt(note.content.as_str(), start_byte), short_provenance(note))
}

/// Every reason for which a note awaits review.
pub fn concerns(note: &Note) -> BTreeMap<Concern, String> {
    let mut concerns =
        BTreeMap::from_iter(note.signals.exposure().map(|it| (Concern::Exposed, it)));
    match note.status {
        Status::Active => {
            concerns.extend(note.signals.doubts().into_iter().map(|(doubt, reason)| {
                let concern = match doubt {
                    Doubt::Conflict => Concern::Conflict,
                    Doubt::Wrong => Concern::Wrong,
                    Doubt::Stale => Concern::Stale,
                    Doubt::Ignored => Concern::Ignored,
                };
                (concern, reason)
            }));
            concerns.extend(note.review_reason.clone().map(|it| (Concern::Scope, it)));
        }
        Status::Superseded if matches!(note.superseded_by, Some(Successor::Section(_))) => {
            concerns.extend(note.review_reason.clone().map(|it| (Concern::Overruled, it)));
        }
        Status::Superseded | Status::Forgotten => {}
    }
    concerns
}

/// What a client needs to hold a note against its work tree, if the note is of that tree's project.
pub fn code_claim(note: &Note, project_key: &str) -> Option<CodeClaim> {
    let claim =
        Some(note.claim()).filter(|it| !it.is_empty() && note.project_key() == project_key)?;
    let anchorings = note.signals.checks.iter().filter_map(|check| check.anchoring.as_ref());
    Some(CodeClaim { claim, anchoring: anchorings.max_by_key(|it| it.ties.len()).cloned() })
}

/// `before` is the next earlier version that the caller can see.
pub fn history_entry(note: &Note, before: Option<&Note>) -> HistoryEntry {
    let content = excerpt(note.content.as_str(), 0);
    HistoryEntry {
        version: note.version,
        change: note.change,
        changed: before.map(|before| note.changed_since(before)).unwrap_or_default(),
        changed_by: note.changed_by.clone(),
        changed_at: note.changed_at,
        content: content.into(),
        truncated: content != note.content.as_str(),
        project: note.project.clone(),
        tags: note.tags.clone(),
        visibility: note.visibility,
        status: note.status,
        pinned: note.attributes.pinned,
        triggers: note.attributes.triggers.clone(),
        archived: note.attributes.archived,
        handoff: note.attributes.handoff,
        expires_at: note.attributes.expires_at,
        files: note.attributes.files.clone(),
        superseded_by: note.superseded_by.clone(),
        reason: note.change_reason.clone(),
        provenance: short_provenance(note),
    }
}

pub fn summary(summary: &Summary) -> api::Summary {
    let Summary { id, prose, model, projects, authors, notes, session, .. } = summary;
    let method = if model.is_some() { SummaryMethod::Chat } else { SummaryMethod::Extractive };
    api::Summary {
        id: id.clone(),
        title: prose.title.clone(),
        text: prose.text.clone(),
        category: prose.category,
        generated: model.is_some(),
        method,
        model: model.clone(),
        projects: projects.iter().take(MAX_PROJECTS).cloned().collect(),
        authors: authors.clone(),
        author_names: Some(summary.author_names.clone()).filter(|names| names != authors),
        memory_ids: notes.clone(),
        stale: summary.stale.clone(),
        disputed: summary.disputed.clone(),
        session_id: session.session_id.clone(),
        visibility: session.visibility,
        started_at: summary.started_at,
        ended_at: summary.ended_at,
        created_at: summary.created_at,
    }
}

/// A whole section, with the start of its text.
pub fn opening(whole: &Section) -> Passage {
    let excerpt = excerpt(&whole.part.content, 0).trim_end().into();
    Passage { section: whole.place(whole.part.lines()), excerpt }
}

/// The part of a section that matched a query.
pub fn passage(hit: &documents::Hit) -> Passage {
    Passage { section: hit.section.place(hit.lines()), excerpt: hit.text().into() }
}

pub fn explanation<E>(Ranked { parts, closest, terms, .. }: &Ranked<E>) -> Explanation {
    let parts = ScoreParts {
        meaning: rounded(parts.meaning),
        keywords: rounded(parts.keywords),
        exact: rounded(parts.exact),
        brevity: rounded(parts.brevity),
        date: rounded(parts.date),
        project: rounded(parts.project),
        session: rounded(parts.context),
        trust: rounded(parts.trust),
    };
    let cosine = closest.map(|passage| rounded(passage.cosine.into()));
    Explanation { parts, cosine, terms: terms.clone() }
}

/// A score, to four decimal places.
pub fn rounded(number: f64) -> f64 {
    (number * 1e4).round() / 1e4
}

/// A note's provenance without its metadata and reasons, which can be as long as the note.
fn short_provenance(note: &Note) -> Option<Provenance> {
    note.provenance.clone().map(|claims| Provenance {
        metadata: None,
        rating_reasons: Vec::new(),
        ..claims
    })
}

fn memory(note: &Note, content: &str, provenance: Option<Provenance>) -> Memory {
    let (is_updated, attributes, signals) = (note.version > 1, &note.attributes, &note.signals);
    let doubt = signals.doubt().filter(|_| note.status == Status::Active).map(|(_, why)| why);
    // Until some code has been looked at, the author's word stands.
    let unchecked =
        |path: &String| Anchor { kind: AnchorKind::File, name: path.clone(), path: path.clone() };
    Memory {
        id: note.id.clone(),
        content: content.into(),
        truncated: content.len() < note.content.as_str().len(),
        project: note.project.clone(),
        scope_source: note.scope_source,
        tags: note.tags.clone(),
        visibility: note.visibility,
        author: note.author.clone(),
        author_name: signals.author_name.clone(),
        source: note.source.clone(),
        session_id: note.session_id.clone(),
        occurred_at: note.occurred_at,
        created_at: note.created_at,
        version: note.version,
        status: note.status,
        updated_by: is_updated.then(|| note.changed_by.clone()),
        updated_at: is_updated.then_some(note.changed_at),
        superseded_by: note.superseded_by.clone(),
        review_reason: signals.exposure().or(doubt).or(note.review_reason.clone()),
        provenance,
        files: attributes.files.clone(),
        anchors: signals.anchors().unwrap_or(attributes.files.iter().map(unchecked).collect()),
        stale: signals.stale(),
        drift: signals.drift(),
        branch: attributes.branch.clone().filter(|_| attributes.handoff || !signals.is_merged()),
        commit: attributes.commit.clone(),
        confirmed_by: attributes.confirmed_by.clone(),
        confirmed_at: attributes.confirmed_at,
        pinned: attributes.pinned,
        triggers: attributes.triggers.clone(),
        archived: attributes.archived,
        handoff: attributes.handoff,
        expires_at: attributes.expires_at,
        expired: attributes.is_expired(),
        newer: signals.newer.clone(),
        conflicts: signals.conflicts.clone(),
        ratings: signals.ratings,
        effects: Default::default(),
    }
}
