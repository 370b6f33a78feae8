//! `get_overview`.

use agent_memory_api::project;
use agent_memory_api::tools::{GetOverview, Overview, ProjectHealth};

use crate::domain::failure::Outcome;
use crate::service::call::Call;
use crate::service::notes::scope;
use crate::service::paging;
use crate::store::projects::Project;

/// The largest are chosen among this many projects.
const PROJECTS_COUNTED: usize = 10_000;
const PROJECTS_SHOWN: usize = 100;

pub async fn get(call: &mut Call, request: GetOverview) -> Outcome<Overview> {
    let tx = call.read().await?;
    let only = scope::name_for_filter(call, &tx, request.project.as_deref()).await?;
    let only = only.as_deref().map(project::key);
    let (weeks, mut projects, waiting) = tokio::try_join!(
        tx.weeks(only.as_deref()),
        tx.projects("", PROJECTS_COUNTED),
        tx.count_waiting(only.as_deref()),
    )?;
    call.commit(tx, &[]).await?;

    projects.retain(|it| only.as_ref().is_none_or(|only| project::key(&it.name) == *only));
    projects.sort_by_key(|it| -it.count);
    let health = |Project { name, count, .. }| {
        let key = project::key(&name);
        let own = waiting.iter().filter(|(project, ..)| *project == key);
        let concerns = own.map(|(_, concern, count)| (concern.to_string(), *count)).collect();
        ProjectHealth { name, notes: count, concerns }
    };
    Ok(Overview { weeks, projects: paging::page(projects.into_iter().map(health), PROJECTS_SHOWN) })
}
