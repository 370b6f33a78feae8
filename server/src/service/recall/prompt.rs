//! Finds the notes and sections that an agent is told of, unasked, when its user writes a prompt.

use agent_memory_api::limits::MAX_NEARBY;
use agent_memory_api::{Offer, project};

use super::query::Query;
use super::ranking::Ranking;
use super::{Hit, Mode, Search, best_hits, documents};
use crate::domain::confidence::CLEAR;
use crate::domain::document::DocumentKind;
use crate::domain::failure::Outcome;
use crate::domain::fusion;
use crate::domain::note::{NoteId, ScopeSource, Visibility};
use crate::domain::offers::{self, Standing};
use crate::domain::project_names::{GENERAL, named_in};
use crate::domain::text::language;
use crate::service::call::Call;
use crate::store::MemberTx;
use crate::store::filter::Filter;
use crate::store::sections::SectionFilter;

const NOTES: usize = 8;
const SECTIONS: usize = 5;
const ARCHIVED: usize = 2;
/// With a note of this confidence, the archive is not searched.
const SURE_ENOUGH: f64 = 0.95;
const PINNED: usize = 100;
/// The terms by which a follow-up points back, and which say nothing of what is new in it.
const POINTERS: [&str; 11] =
    ["again", "also", "as", "likewis", "now", "one", "other", "same", "thing", "too", "well"];

pub struct Prompt<'a> {
    pub text: &'a str,
    /// The project that the user's folder points to, and how.
    pub project: Option<(String, ScopeSource)>,
    pub session_id: Option<&'a str>,
    /// For a follow-up, the notes that were nearest to the prompt before it.
    pub earlier: &'a [NoteId],
}

pub struct Found {
    /// The keys of the projects that were searched. None if all were.
    pub projects: Option<Vec<String>>,
    /// The notes that are nearest to the prompt, each with its confidence.
    pub nearby: Vec<(NoteId, f64)>,
    pub is_by_terms_only: bool,
    pub notes: Vec<(Hit, Offer)>,
    pub sections: Vec<(documents::Hit, Offer)>,
}

/// `query` is the prompt's, on which the model is already at work.
pub async fn find(
    call: &mut Call,
    tx: &MemberTx,
    query: &mut Query,
    prompt: Prompt<'_>,
) -> Outcome<Found> {
    let (with_notes, sources) =
        tokio::try_join!(tx.project_keys(Visibility::Private), tx.source_names())?;
    let documented: Vec<_> = sources.iter().map(|(_, name)| project::key(name)).collect();
    // A folder outside any repository is a project only if the team knows one by its name.
    let own = prompt.project.clone().and_then(|(project, source)| {
        let key = project::key(&project);
        let is_known = with_notes.contains(&key) || documented.contains(&key);
        (is_known || source != ScopeSource::Inferred).then_some(key)
    });
    let projects = own.clone().map(|own| in_reach(own, prompt.text, &with_notes));

    let (mut notes, nearby) = notes(call, tx, query, &prompt, projects.clone()).await?;
    let sections = match own.filter(|own| documented.contains(own)) {
        Some(project) => sections(call, tx, query, &prompt, project).await?,
        None => Vec::new(),
    };
    let [mut for_notes, for_sections] = offers::decide([
        notes.iter().map(|hit| Standing::of(&hit.rank)).collect(),
        sections.iter().map(|hit| Standing::of_a_section(&hit.rank, prompt.text)).collect(),
    ]);
    // One side of a conflict alone would pass for settled, and so would a note without its newer one.
    let offered = notes.iter().zip(&for_notes).filter(|(_, offer)| **offer == Offer::Offered);
    let rivals: Vec<_> = offered
        .flat_map(|(hit, _)| hit.note.signals.conflicts.iter().chain(&hit.note.signals.newer))
        .collect();
    for (_, offer) in notes.iter().zip(&mut for_notes).filter(|it| rivals.contains(&&it.0.note.id))
    {
        *offer = Offer::Offered;
    }
    if notes.iter().all(|hit| hit.rank.confidence < SURE_ENOUGH) {
        let entries = archived(call, tx, query, &prompt, projects.clone()).await?;
        for_notes
            .extend(offers::decide_on_the_archive(entries.iter().map(|it| Standing::of(&it.rank))));
        notes.extend(entries);
    }
    Ok(Found {
        projects,
        nearby,
        is_by_terms_only: query.is_by_terms_only(),
        notes: notes.into_iter().zip(for_notes).collect(),
        sections: sections.into_iter().zip(for_sections).collect(),
    })
}

/// The user's own project, the one for notes that have no other, and those that the prompt names.
fn in_reach(own: String, prompt: &str, known: &[String]) -> Vec<String> {
    let named = named_in(prompt, &own, known);
    let mut projects = vec![own];
    for key in [GENERAL.to_owned()].into_iter().chain(named) {
        if !projects.contains(&key) {
            projects.push(key);
        }
    }
    projects
}

async fn notes(
    call: &mut Call,
    tx: &MemberTx,
    query: &mut Query,
    prompt: &Prompt<'_>,
    projects: Option<Vec<String>>,
) -> Outcome<(Vec<Hit>, Vec<(NoteId, f64)>)> {
    let anywhere = Filter { archived: Some(false), ..Filter::active() };
    let filter = Filter { projects, ..anywhere.clone() };
    let search = prompt.search(&filter, NOTES);
    let mut ranking = Ranking::of_started(call, tx, query, &search).await?;
    if filter.projects.is_some() {
        let pinned = Filter { pinned: Some(true), ..Filter::active() };
        let (mut pool, pinned) = tokio::try_join!(
            ranking.keywords().nominate_by_rare_identifiers(tx, &anywhere, NOTES),
            tx.entries(&pinned, PINNED)
        )?;
        pool.extend(pinned);
        ranking.add(pool).await?;
    }
    let earlier = Vec::from_iter(prompt.earlier.iter().map(NoteId::as_str));
    ranking.add(tx.entries_among(&earlier, &filter).await?).await?;
    // A follow-up asks for what was near before, and has a word that is new now.
    for ranked in &mut ranking.entries {
        if let Some(place) = prompt.earlier.iter().position(|id| *id == ranked.candidate.id)
            && ranked.terms.iter().any(|term| !POINTERS.contains(&term.as_str()))
        {
            offers::carry_over(ranked, place);
        }
    }
    fusion::order(&mut ranking.entries);
    let nearest = ranking.entries.iter().take(MAX_NEARBY);
    let nearby = nearest.map(|it| (it.candidate.id.clone(), it.confidence)).collect();
    let rare_terms = ranking.keywords().rare_terms();
    let mut hits = best_hits(tx, ranking, &search).await?;
    hits.retain(|hit| !hit.note.attributes.handoff);
    // What a prompt in another language shares with an English note can only be a technical term.
    for Hit { note, rank, .. } in hits.iter_mut().filter(|_| query.is_by_terms_only()) {
        if rank.terms.iter().any(|it| rare_terms.contains(it))
            && !language::is_foreign(note.content.as_str())
        {
            rank.confidence = rank.confidence.max(CLEAR);
        }
    }
    Ok((hits, nearby))
}

async fn archived(
    call: &mut Call,
    tx: &MemberTx,
    query: &mut Query,
    prompt: &Prompt<'_>,
    projects: Option<Vec<String>>,
) -> Outcome<Vec<Hit>> {
    let filter = Filter { projects, archived: Some(true), ..Filter::active() };
    if tx.extent(&filter).await?.share <= 0.0 {
        return Ok(Vec::new());
    }
    // The agent still has the turns of its own session.
    let filter = Filter { except_turns_of: prompt.session_id.map(String::from), ..filter };
    let search = prompt.search(&filter, ARCHIVED);
    best_hits(tx, Ranking::of_started(call, tx, query, &search).await?, &search).await
}

/// Only prose is offered, since the agent has the project's code at hand.
async fn sections(
    call: &mut Call,
    tx: &MemberTx,
    query: &mut Query,
    prompt: &Prompt<'_>,
    project: String,
) -> Outcome<Vec<documents::Hit>> {
    let (project, kind) = (Some(project), Some(DocumentKind::Guide));
    let filter = SectionFilter { project, kind, ..SectionFilter::default() };
    let search = prompt.search(&filter, SECTIONS);
    let ranking = Ranking::of_started(call, tx, query, &search).await?;
    let mut hits = documents::best_hits(tx, ranking, &search).await?;
    hits.retain(|hit| offers::is_guidance(&hit.section.path));
    Ok(hits)
}

impl<'a> Prompt<'a> {
    fn search<C>(&self, filter: &'a C, limit: usize) -> Search<'a, C> {
        let (query, mode) = (self.text, Mode::Hybrid);
        Search { query, mode, filter, favoured_project: None, shown: &[], limit }
    }
}
