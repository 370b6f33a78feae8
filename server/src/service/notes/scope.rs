//! Chooses the project of a write, and resolves project names.
//!
//! `audience` is who will see the name. A team note's project is looked for among team notes only.

use agent_memory_api::project;
use agent_memory_api::tools::Workplace;

use crate::domain::failure::{Notice, Outcome};
use crate::domain::note::{ScopeSource, Visibility};
use crate::domain::places;
use crate::domain::project_names::{GENERAL, near_matches, new_name, resolve, shortened};
use crate::service::call::Call;
use crate::store::MemberTx;

/// What a caller says about where they are working.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Location {
    pub project: Option<String>,
    pub path: Option<String>,
    pub repo: Option<String>,
    /// The clone's other remotes, such as the origin of a fork.
    pub remotes: Vec<String>,
}

impl Location {
    /// Takes the arguments of these names from a request.
    pub fn new(
        project: &Option<String>,
        path: &Option<String>,
        repo: &Option<String>,
        remotes: &[String],
    ) -> Self {
        Self {
            project: project.clone(),
            path: path.clone(),
            repo: repo.clone(),
            remotes: remotes.to_vec(),
        }
    }
}

#[derive(Clone)]
pub struct Scope {
    pub project: String,
    pub source: ScopeSource,
    /// The remote that gave the name.
    pub remote: Option<String>,
}

impl Scope {
    pub fn new(project: String, source: ScopeSource) -> Self {
        Self { project, source, remote: None }
    }

    pub fn fallback() -> Self {
        Self::new(GENERAL.into(), ScopeSource::Fallback)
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
    tx: &MemberTx,
    location: &Location,
    session_id: &str,
    audience: Visibility,
) -> Outcome<Scope> {
    if let Some(scope) = stated(call, tx, location, audience).await? {
        return Ok(scope);
    }
    let last = tx.last_project(&call.caller.user, session_id, audience).await?;
    Ok(match last.filter(|project| project != GENERAL) {
        Some(project) => Scope::new(project, ScopeSource::Inferred),
        None => Scope::fallback(),
    })
}

/// The project that the caller names, or that their path or remote points to.
pub async fn stated(
    call: &mut Call,
    tx: &MemberTx,
    location: &Location,
    audience: Visibility,
) -> Outcome<Option<Scope>> {
    let Some(name) = &location.project else { return locate_for(tx, location, audience).await };
    Ok(Some(Scope::new(name_for_write(call, tx, name, audience).await?, ScopeSource::Explicit)))
}

/// The project that a path or remote points to, for a reply that only the caller sees.
pub async fn locate(tx: &MemberTx, location: &Location) -> Outcome<Option<Scope>> {
    locate_for(tx, location, Visibility::Private).await
}

/// The project that a hook is told of.
pub async fn of_workplace(tx: &MemberTx, workplace: &Workplace) -> Outcome<Option<Scope>> {
    let Workplace { project: name, path, repo, remotes } = workplace;
    let Some(name) = name else {
        return locate(tx, &Location::new(&None, path, repo, remotes)).await;
    };
    let known = tx.project_spelling(&project::key(name), Visibility::Private).await?;
    Ok(Some(Scope::new(known.unwrap_or(name.clone()), ScopeSource::Explicit)))
}

async fn locate_for(
    tx: &MemberTx,
    location: &Location,
    audience: Visibility,
) -> Outcome<Option<Scope>> {
    let Location { path, repo, remotes, .. } = location;
    let remotes: Vec<_> = repo.iter().chain(remotes).map(String::as_str).collect();
    if path.is_none() && remotes.is_empty() {
        return Ok(None);
    }
    let routes = tx.routes().await?;
    let routed = |remote| places::routed(&routes, path.as_deref(), remote);
    let mut scope = match remotes.iter().copied().map(Some).chain([None]).find_map(routed) {
        Some(name) => Scope::new(name.into(), ScopeSource::Route),
        None => match of_remotes(tx, &remotes, audience).await? {
            Some(scope) => scope,
            None => {
                let folders = path.as_deref().map(places::project_folders).unwrap_or_default();
                let known = tx.project_keys(audience).await?;
                let guess = folders.iter().find_map(|folder| resolve(&known, folder));
                let Some(name) = guess.or(folders.first().copied()) else { return Ok(None) };
                Scope::new(name.into(), ScopeSource::Inferred)
            }
        },
    };
    let name = shortened(&project::spelling(&scope.project));
    scope.project = tx.project_spelling(&project::key(&name), audience).await?.unwrap_or(name);
    Ok(Some(scope).filter(|scope| !scope.project.is_empty()))
}

/// Of a clone's remotes, the one that the team has notes under, or else the first.
async fn of_remotes(
    tx: &MemberTx,
    remotes: &[&str],
    audience: Visibility,
) -> Outcome<Option<Scope>> {
    let named = |remote: &&str| Some((shortened(&project::of_remote(remote)?), remote.to_string()));
    let (keys, remotes): (Vec<_>, Vec<_>) = remotes.iter().filter_map(named).unzip();
    let Some(first) = keys.first() else { return Ok(None) };
    let scope = |key: &str, source| {
        let remote = keys.iter().position(|it| it == key).map(|place| remotes[place].clone());
        Ok(Some(Scope { project: key.into(), source, remote }))
    };
    if keys.len() == 1 && !project::is_folder(&remotes[0]) {
        return scope(first, ScopeSource::Repo);
    }
    let is_namesake = |key: &String| project::short_name(key) == project::short_name(first);
    let (forks, others): (Vec<_>, Vec<_>) = keys.iter().cloned().partition(is_namesake);
    if let Some(key) = tx.most_shared_project(&forks, audience).await? {
        return scope(&key, ScopeSource::Repo);
    }
    // An upstream of another name may be a template, and a folder may only share a project's name.
    let guess = match project::is_folder(&remotes[0]) {
        true => resolve(&tx.project_keys(audience).await?, first).map(String::from),
        false => tx.most_shared_project(&others, audience).await?,
    };
    guess.map_or_else(|| scope(first, ScopeSource::Repo), |key| scope(&key, ScopeSource::Inferred))
}

/// The known project that `name` stands for, or else `name` as a new one.
pub async fn name_for_write(
    call: &mut Call,
    tx: &MemberTx,
    name: &str,
    audience: Visibility,
) -> Outcome<String> {
    let name = new_name(name)?;
    Ok(look_up(call, tx, &name, audience).await?.unwrap_or(name))
}

/// The known project that `name` stands for. An unknown one matches nothing, with a warning.
pub async fn name_for_filter(
    call: &mut Call,
    tx: &MemberTx,
    name: Option<&str>,
) -> Outcome<Option<String>> {
    let Some(name) = name else { return Ok(None) };
    Ok(Some(look_up(call, tx, name, Visibility::Private).await?.unwrap_or_else(|known| {
        unknown(call, name, &near_matches(&known, name), "list_projects shows those that exist")
    })))
}

/// The same among the projects that have documentation. A source's name stands for its project.
pub async fn name_for_documents(
    call: &mut Call,
    tx: &MemberTx,
    name: Option<&str>,
) -> Outcome<Option<String>> {
    let Some(name) = name else { return Ok(None) };
    let (sources, projects): (Vec<_>, Vec<_>) = tx.source_names().await?.into_iter().unzip();
    let mut known: Vec<_> = projects.iter().map(|name| project::key(name)).collect();
    known.sort();
    known.dedup();
    let of_source =
        || Some(&*projects[sources.iter().position(|it| project::key(it) == project::key(name))?]);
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

/// The project as it is spelt, or else the keys of all known projects.
async fn look_up(
    call: &mut Call,
    tx: &MemberTx,
    name: &str,
    audience: Visibility,
) -> Outcome<Result<String, Vec<String>>> {
    let project = match tx.project_spelling(&project::key(name), audience).await? {
        Some(project) => project,
        None => {
            let known = tx.project_keys(audience).await?;
            let Some(key) = resolve(&known, name) else { return Ok(Err(known)) };
            tx.project_spelling(key, audience).await?.unwrap_or(key.into())
        }
    };
    if project != name {
        let message = format!("{name:?} was taken to be the project {project:?}");
        call.warnings.add(Notice::ProjectResolved, message);
    }
    Ok(Ok(project))
}
