//! The scope ladder, which gives a write its project, and the resolving of project names.

use serde::Deserialize;

use super::places;
use crate::call::Call;
use crate::failure::{Notice, Outcome};
use crate::note::{ScopeSource, Visibility};
use crate::store::Tx;

const FALLBACK: &str = "general";
pub const MAX_PROJECT_BYTES: usize = 200;

/// What a caller says about where they are working.
#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize)]
pub struct Whereabouts {
    pub project: Option<String>,
    pub path: Option<String>,
    pub repo: Option<String>,
}

#[derive(Clone)]
pub struct Scope {
    pub project: String,
    pub source: ScopeSource,
}

impl Scope {
    pub fn fallback() -> Self {
        Self { project: FALLBACK.into(), source: ScopeSource::Fallback }
    }

    pub fn review_reason(&self) -> Option<String> {
        match self.source {
            ScopeSource::Inferred => Some("the project was guessed".into()),
            ScopeSource::Fallback => Some("nothing named a project".into()),
            ScopeSource::Explicit | ScopeSource::Route | ScopeSource::Repo => None,
        }
    }
}

pub async fn decide(
    call: &mut Call,
    tx: &Tx,
    whereabouts: &Whereabouts,
    session_id: &str,
    visibility: Visibility,
) -> Outcome<Scope> {
    if let Some(scope) = stated(call, tx, whereabouts).await? {
        return Ok(scope);
    }
    // A private note's project must not become the name of a team note's.
    let last =
        tx.last_project(&call.caller.user, session_id, visibility == Visibility::Team).await?;
    Ok(match last.filter(|project| project != FALLBACK) {
        Some(project) => Scope { project, source: ScopeSource::Inferred },
        None => Scope::fallback(),
    })
}

/// The project that the caller names, or that their path or remote points to.
pub async fn stated(call: &mut Call, tx: &Tx, whereabouts: &Whereabouts) -> Outcome<Option<Scope>> {
    let Some(name) = &whereabouts.project else { return locate(tx, whereabouts).await };
    Ok(Some(Scope {
        project: name_for_write(call, tx, name).await?,
        source: ScopeSource::Explicit,
    }))
}

/// The project that a path or remote points to.
pub async fn locate(tx: &Tx, whereabouts: &Whereabouts) -> Outcome<Option<Scope>> {
    let (path, repo) = (whereabouts.path.as_deref(), whereabouts.repo.as_deref());
    if path.or(repo).is_none() {
        return Ok(None);
    }
    let scope = |name: &str, source| {
        Some(Scope { project: name[..name.floor_char_boundary(MAX_PROJECT_BYTES)].into(), source })
    };
    if let Some(project) = places::routed(&tx.routes().await?, path, repo) {
        return Ok(scope(project, ScopeSource::Route));
    }
    let known = tx.project_names().await?;
    if let Some(name) = repo.and_then(places::repository_name) {
        let spelt_as_known = known.iter().find(|project| project.to_lowercase() == name);
        return Ok(scope(spelt_as_known.unwrap_or(&name), ScopeSource::Repo));
    }
    let folders = path.map(places::project_folders).unwrap_or_default();
    let guess =
        folders.iter().find_map(|folder| resolve(&known, folder)).or(folders.first().copied());
    Ok(guess.and_then(|name| scope(name, ScopeSource::Inferred)))
}

/// The known project that `name` stands for, or else `name` as a new one.
pub async fn name_for_write(call: &mut Call, tx: &Tx, name: &str) -> Outcome<String> {
    Ok(look_up(call, tx, name).await?.unwrap_or_else(|_| name.into()))
}

/// The known project that `name` stands for. An unknown one matches nothing, with a warning.
pub async fn name_for_filter(
    call: &mut Call,
    tx: &Tx,
    name: Option<&str>,
) -> Outcome<Option<String>> {
    let Some(name) = name else { return Ok(None) };
    Ok(Some(look_up(call, tx, name).await?.unwrap_or_else(|known| {
        unknown(call, name, &near_matches(&known, name), "list_projects shows those that exist")
    })))
}

/// The same among the projects that have documentation. A source's name stands for its project.
pub async fn name_for_documents(
    call: &mut Call,
    tx: &Tx,
    name: Option<&str>,
) -> Outcome<Option<String>> {
    let Some(name) = name else { return Ok(None) };
    let (sources, projects): (Vec<_>, Vec<_>) = tx.source_names().await?.into_iter().unzip();
    let mut known = projects.clone();
    known.sort();
    known.dedup();
    let of_source =
        || Some(&*projects[sources.iter().position(|it| it.eq_ignore_ascii_case(name))?]);
    Ok(Some(match resolve(&known, name).or_else(of_source) {
        Some(project) => project.into(),
        None => unknown(call, name, &near_matches(&known, name), "leave it out to search them all"),
    }))
}

fn unknown(call: &mut Call, name: &str, near: &[&str], otherwise: &str) -> String {
    let advice = if near.is_empty() {
        otherwise.into()
    } else {
        format!("near matches: {}", near.join(", "))
    };
    call.warnings.add(Notice::UnknownProject, format!("there is no project {name:?}; {advice}"));
    name.into()
}

/// The project, or else all known projects.
async fn look_up(call: &mut Call, tx: &Tx, name: &str) -> Outcome<Result<String, Vec<String>>> {
    if tx.has_project(name).await? {
        return Ok(Ok(name.into()));
    }
    let known = tx.project_names().await?;
    let Some(project) = resolve(&known, name) else { return Ok(Err(known)) };
    call.warnings
        .add(Notice::ProjectResolved, format!("{name:?} was taken to be the project {project:?}"));
    Ok(Ok(project.into()))
}

/// The project with this name in any letter case, or else the only one with this short name.
fn resolve<'a>(known: &'a [String], name: &str) -> Option<&'a str> {
    let name = name.to_lowercase();
    let same = known.iter().find(|project| project.to_lowercase() == name);
    let mut short =
        known.iter().filter(|project| project.to_lowercase().ends_with(&format!("/{name}")));
    same.or_else(|| short.next().filter(|_| short.next().is_none())).map(String::as_str)
}

fn near_matches<'a>(known: &'a [String], name: &str) -> Vec<&'a str> {
    let name = name.to_lowercase();
    let likeness = |project: &str| {
        let project = project.to_lowercase();
        let short = project.rsplit('/').next().unwrap_or_default();
        let spelling = |other| strsim::normalized_damerau_levenshtein(&name, other);
        spelling(&project).max(spelling(short)).max(if project.contains(&name) { 0.7 } else { 0.0 })
    };
    let mut near: Vec<_> =
        known.iter().map(|project| (likeness(project), project.as_str())).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    near.into_iter()
        .take_while(|(likeness, _)| *likeness >= 0.5)
        .take(5)
        .map(|(_, name)| name)
        .collect()
}
