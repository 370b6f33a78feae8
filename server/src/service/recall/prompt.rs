//! Finds the notes and sections that an agent is told of, unasked, when its user writes a prompt.

use agent_memory_api::{Offer, project};

use super::query::Query;
use super::ranking::Ranking;
use super::{Hit, Mode, Search, best_hits, documents};
use crate::domain::document::DocumentKind;
use crate::domain::failure::Outcome;
use crate::domain::note::ScopeSource;
use crate::domain::note::Visibility;
use crate::domain::offers::{self, Standing};
use crate::domain::project_names::{GENERAL, named_in};
use crate::service::call::Call;
use crate::store::MemberTx;
use crate::store::filter::Filter;
use crate::store::sections::SectionFilter;

const NOTES: usize = 8;
const SECTIONS: usize = 3;
const PINNED: usize = 100;

pub struct Prompt<'a> {
    pub text: &'a str,
    /// The project that the user's folder points to, and how.
    pub project: Option<(String, ScopeSource)>,
    pub session_id: Option<&'a str>,
}

pub struct Found {
    /// The keys of the projects that were searched. None if all were.
    pub projects: Option<Vec<String>>,
    pub notes: Vec<(Hit, Offer)>,
    pub sections: Vec<(documents::Hit, Offer)>,
}

pub async fn find(call: &mut Call, tx: &MemberTx, prompt: Prompt<'_>) -> Outcome<Found> {
    let query = &mut Query::start(call, prompt.text, Mode::Hybrid);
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

    let notes = notes(call, tx, query, &prompt, projects.clone()).await?;
    let sections = match own.filter(|own| documented.contains(own)) {
        Some(project) => sections(call, tx, query, &prompt, project).await?,
        None => Vec::new(),
    };
    let [mut for_notes, for_sections] = offers::decide([
        notes.iter().map(|hit| Standing::of(&hit.rank)).collect(),
        sections.iter().map(|hit| Standing::of(&hit.rank)).collect(),
    ]);
    // One side of a conflict alone would pass for settled.
    let offered = notes.iter().zip(&for_notes).filter(|(_, offer)| **offer == Offer::Offered);
    let rivals: Vec<_> = offered.flat_map(|(hit, _)| &hit.note.signals.conflicts).collect();
    for (_, offer) in notes.iter().zip(&mut for_notes).filter(|it| rivals.contains(&&it.0.note.id))
    {
        *offer = Offer::Offered;
    }
    Ok(Found {
        projects,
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
) -> Outcome<Vec<Hit>> {
    // The agent still has the turns of its own session.
    let except_turns_of = prompt.session_id.map(String::from);
    let anywhere = Filter { except_turns_of, ..Filter::active() };
    let filter = Filter { projects, ..anywhere.clone() };
    let search = prompt.search(&filter, NOTES);
    let mut ranking = Ranking::of_started(call, tx, query, &search).await?;
    if filter.projects.is_some() {
        let mut pool =
            ranking.keywords().nominate_by_rare_identifiers(tx, &anywhere, NOTES).await?;
        pool.extend(tx.entries(&Filter { pinned: Some(true), ..Filter::active() }, PINNED).await?);
        ranking.add(pool).await?;
    }
    best_hits(tx, ranking, &search).await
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
    documents::best_hits(tx, Ranking::of_started(call, tx, query, &search).await?, &search).await
}

impl<'a> Prompt<'a> {
    fn search<C>(&self, filter: &'a C, limit: usize) -> Search<'a, C> {
        let (query, mode) = (self.text, Mode::Hybrid);
        Search { query, mode, filter, favoured_project: None, shown: &[], limit }
    }
}
