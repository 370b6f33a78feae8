//! `query_documents` and `ask_knowledge_base`.

use agent_memory_api::tools::{Answer, AskKnowledgeBase, Page, PassageHit, QueryDocuments};

use super::views::{self, rounded};
use crate::domain::failure::{Notice, Outcome};
use crate::service::call::Call;
use crate::service::knowledge::answer;
use crate::service::knowledge::search::search;
use crate::service::paging;
use crate::service::recall::documents::Hit;

pub async fn query(call: &mut Call, request: QueryDocuments) -> Outcome<Page<PassageHit>> {
    let hits = search(call, &request).await?;
    let results = paging::page(hits.iter().map(ranked), usize::MAX);
    if results.len() < hits.len() {
        let message = format!("only the best {} fit a reply; narrow the search", results.len());
        call.warnings.add(Notice::PagingLimit, message);
    }
    Ok(Page { results, next_cursor: None })
}

pub async fn ask(
    call: &mut Call,
    AskKnowledgeBase { query, project }: AskKnowledgeBase,
) -> Outcome<Answer> {
    let limit = Some(answer::PASSAGES);
    let request = QueryDocuments { query, project, limit, ..QueryDocuments::default() };
    let hits = search(call, &request).await?;
    let answer = answer::answer(call, &request.query, hits).await;
    let references = answer.references.iter().map(|hit| hit.section.place(hit.lines()));
    Ok(Answer {
        references: references.collect(),
        answer: answer.text,
        generated: answer.is_generated,
    })
}

fn ranked(hit: &Hit) -> PassageHit {
    PassageHit {
        passage: views::passage(hit),
        score: rounded(hit.rank.score()),
        weak: hit.rank.is_weak(),
    }
}
