//! Searches the knowledge base for a member, and records what they were shown.

use agent_memory_api::Mode;
use agent_memory_api::limits::DEFAULT_RESULTS;
use agent_memory_api::tools::QueryDocuments;

use crate::domain::failure::Outcome;
use crate::service::call::Call;
use crate::service::notes::scope;
use crate::service::recall::Search;
use crate::service::recall::documents::{self, Hit};
use crate::store::events::Recall;
use crate::store::sections::SectionFilter;

pub async fn search(call: &mut Call, request: &QueryDocuments) -> Outcome<Vec<Hit>> {
    let QueryDocuments { query, project, kind, limit, mode } = request;
    let (limit, mode) = (limit.unwrap_or(DEFAULT_RESULTS), mode.unwrap_or(Mode::Hybrid));
    let tx = call.read().await?;
    let project = scope::name_for_documents(call, &tx, project.as_deref()).await?;
    let filter = &SectionFilter { project, kind: *kind, ..SectionFilter::default() };
    let search = Search { query, mode, filter, favoured_project: None, shown: &[], limit };
    let hits = documents::search(call, &tx, search).await?;
    let strong = hits.iter().filter(|hit| !hit.rank.is_weak());
    let recalled = &strong.map(|hit| hit.section.id.clone()).collect::<Vec<_>>();
    let recall = Recall { recalled, shown: &[], missed: recalled.is_empty(), query: Some(query) };
    call.record_recall(&tx, recall).await?;
    call.commit(tx, &[]).await.map(|()| hits)
}
