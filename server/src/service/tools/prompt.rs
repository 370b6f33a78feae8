//! `recall_for_prompt`.

use agent_memory_api::tools::{Nearby, PromptCandidate, RecallForPrompt, Recalled, RecalledText};
use agent_memory_api::{Offer, project};

use super::views::{self, rounded};
use crate::domain::confidence::CLEAR;
use crate::domain::failure::Outcome;
use crate::domain::fusion::Ranked;
use crate::service::call::Call;
use crate::service::notes::scope;
use crate::service::recall::Query;
use crate::service::recall::prompt::{self, Found, Prompt};
use crate::store::events::Recall;

pub async fn recall(call: &mut Call, request: RecallForPrompt) -> Outcome<Recalled> {
    let RecallForPrompt { prompt: text, workplace, session_id, earlier } = &request;
    let mut query = Query::start_for_prompt(call, text);
    let tx = call.read().await?;
    let here = scope::of_workplace(&tx, workplace).await?;
    let own = here.as_ref().map(|scope| project::key(&scope.project)).unwrap_or_default();
    let project = here.map(|scope| (scope.project, scope.source));
    let prompt = Prompt { text, project, session_id: session_id.as_deref(), earlier };
    let Found { projects, nearby, is_by_terms_only, notes, sections } =
        prompt::find(call, &tx, &mut query, prompt).await?;

    let shown: Vec<_> = notes.iter().map(|(hit, _)| hit.note.id.clone()).collect();
    // To be offered unasked is no use of a note, and a prompt that finds none is no missed search.
    let recall = Recall { recalled: &shown[..0], shown: &[], missed: false, query: None };
    call.record_recall(&tx, recall).await?;
    call.commit(tx, &shown).await?;

    let notes = notes.iter().map(|(hit, offer)| {
        let memory = views::listed(&hit.note, hit.start_byte);
        let code = views::code_claim(&hit.note, &own);
        PromptCandidate {
            code,
            ..candidate(RecalledText::Memory(memory.into()), &hit.rank, *offer)
        }
    });
    let sections = sections.iter().map(|(hit, offer)| {
        candidate(RecalledText::Passage(views::passage(hit)), &hit.rank, *offer)
    });
    let candidates = notes.chain(sections).collect();
    let nearby = nearby.into_iter().map(|(id, it)| Nearby { id, confidence: rounded(it) });
    Ok(Recalled {
        projects: projects.unwrap_or_default(),
        threshold: CLEAR,
        candidates,
        nearby: nearby.collect(),
        by_terms_only: is_by_terms_only,
    })
}

fn candidate<E>(text: RecalledText, rank: &Ranked<E>, offer: Offer) -> PromptCandidate {
    let (confidence, explanation) = (rounded(rank.confidence), views::explanation(rank));
    PromptCandidate { text, offer, confidence, explanation, code: None }
}
