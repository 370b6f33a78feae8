//! `list_concerns`, `review_proposal`, `judge_proposal` and `list_reviews`.

use std::collections::BTreeMap;

use agent_memory_api::tools::{
    ConcernItem, Concerns, JudgeProposal, Judged, ListConcerns, ListReviews, Page, Proposal,
    ReviewProposal, ReviewRecord, Reviewed,
};
use agent_memory_api::{Concern, ReviewAction, ReviewState, project};

use super::views;
use crate::domain::decision::{Decision, Promotion, State, Verdict};
use crate::domain::failure::{Code, Outcome};
use crate::domain::note::{Note, NoteId};
use crate::domain::review::Intent;
use crate::service::call::Call;
use crate::service::notes::{self, scope};
use crate::service::paging;
use crate::store::MemberTx;
use crate::store::concerns::Waiting;

const ITEMS_PER_PAGE: usize = 30;
const RIVALS: usize = 3;
const REVIEWS: i64 = 100;
/// An agent is given so many proposals at once, the most used of the first so many.
const TO_JUDGE: usize = 10;
const CANDIDATES_TO_JUDGE: usize = 2000;

pub async fn concerns(call: &mut Call, request: ListConcerns) -> Outcome<Concerns> {
    let (tx, after) = (call.read().await?, paging::read_cursor(request.cursor.as_deref())?);
    let project = scope::name_for_filter(call, &tx, request.project.as_deref()).await?;
    let key = project.as_deref().map(project::key);
    let waiting = tx.waiting(key.as_deref(), request.concern, after, ITEMS_PER_PAGE + 1).await?;
    let mut counts = BTreeMap::new();
    for (_, concern, count) in tx.count_waiting(key.as_deref()).await? {
        *counts.entry(concern.to_string()).or_default() += count;
    }
    let items = paging::page(items_of(&tx, &waiting).await?, ITEMS_PER_PAGE);
    let is_last = |it: &&Waiting| {
        items.last().is_some_and(|last| last.id == it.item && last.concern == it.concern)
    };
    let last = waiting.iter().find(is_last).filter(|_| items.len() < waiting.len());
    let next_cursor = last.map(|it| paging::cursor((it.concern, &it.item)));
    call.commit(tx, &Vec::from_iter(items.iter().map(|it| it.memory.id.clone()))).await?;
    Ok(Concerns {
        items,
        counts,
        may_change_documentation: call.may_change_documentation(),
        next_cursor,
    })
}

async fn items_of(tx: &MemberTx, waiting: &[Waiting]) -> Outcome<Vec<ConcernItem>> {
    let ids: Vec<_> = waiting.iter().map(|it| it.item.as_str()).collect();
    let notes = tx
        .versions(&Vec::from_iter(waiting.iter().map(|it| (it.note.clone(), it.version))))
        .await?;
    let (decisions, reviews) =
        (tx.decisions_among(&ids).await?, tx.reviews(Some(&ids), REVIEWS).await?);
    let rivals = tx.notes_among(&Vec::from_iter(notes.iter().flat_map(named_by).cloned())).await?;
    let mut items = Vec::new();
    for Waiting { concern, item, note, .. } in waiting {
        let Some(note) = notes.iter().find(|it| it.id == *note) else { continue };
        let decision = decisions.iter().find(|it| it.id.as_str() == item);
        let own_rivals = named_by(note)
            .filter(|_| *concern == Concern::Conflict)
            .filter_map(|id| rivals.get(id));
        let rivals = own_rivals.map(|rival| views::listed(rival, 0)).collect();
        let concerns = views::concerns(note);
        let reason = decision.map(|it| &it.evidence.reason).or(concerns.get(concern)).cloned();
        items.push(ConcernItem {
            id: item.clone(),
            concern: *concern,
            concerns,
            reason: reason.unwrap_or_default(),
            memory: views::listed(note, 0),
            rivals,
            proposal: decision.and_then(|decision| proposal(decision, &reviews)),
        });
    }
    Ok(items)
}

/// The first few of a note's rivals that it names itself. The others have their own place in the queue.
fn named_by(note: &Note) -> impl Iterator<Item = &NoteId> {
    note.signals
        .conflicts
        .iter()
        .filter(|id| note.attributes.conflicts_with.contains(id))
        .take(RIVALS)
}

fn proposal(decision: &Decision, reviews: &[ReviewRecord]) -> Option<Proposal> {
    let destination = |Promotion { source, path, place, .. }: &Promotion| {
        format!("{source}/{path}#{}", place.trail.join(" > ")).trim_end_matches('#').to_owned()
    };
    Some(Proposal {
        run: decision.run.clone(),
        verdict: decision.verdict?,
        compared_with: decision.section.as_ref().map(views::opening),
        destination: decision.promotion.as_ref().map(destination),
        review: reviews.iter().find(|review| review.decision == decision.id).cloned(),
    })
}

/// An agent's verdict is its member's review, with that member's rights.
pub async fn judge(
    call: &mut Call,
    JudgeProposal { project, id, verdict }: JudgeProposal,
) -> Outcome<Judged> {
    let id = match (id, verdict) {
        (None, None) => return list_to_judge(call, project.as_deref()).await,
        (Some(id), Some(_)) => id,
        _ => {
            return Err(
                Code::InvalidArgument.because("give both id and verdict, or neither for the list")
            );
        }
    };
    let request =
        ReviewProposal { id, action: ReviewAction::Accept, verdict, text: None, destination: None };
    let review = queue(call, request, true).await?.review.expect("only an undo queues none");
    Ok(Judged::Queued { review })
}

async fn list_to_judge(call: &mut Call, project: Option<&str>) -> Outcome<Judged> {
    let tx = call.read().await?;
    let key = scope::name_for_filter(call, &tx, project).await?.as_deref().map(project::key);
    let mut waiting =
        tx.waiting(key.as_deref(), Some(Concern::Proposal), None, CANDIDATES_TO_JUDGE).await?;
    let ids = Vec::from_iter(waiting.iter().map(|it| it.item.as_str()));
    let (decisions, reviews) =
        (tx.decisions_among(&ids).await?, tx.reviews(Some(&ids), REVIEWS).await?);
    let use_of = BTreeMap::from_iter(
        decisions.iter().map(|it| (it.id.as_str(), it.evidence.durability.value())),
    );
    let is_queued = |id: &str| {
        reviews.iter().any(|it| it.decision.as_str() == id && it.state == ReviewState::Queued)
    };
    waiting.retain(|it| !is_queued(&it.item));
    waiting.sort_by_key(|it| std::cmp::Reverse(use_of.get(it.item.as_str()).copied()));
    let proposals =
        paging::page(items_of(&tx, &waiting[..waiting.len().min(TO_JUDGE)]).await?, TO_JUDGE);
    call.commit(tx, &Vec::from_iter(proposals.iter().map(|it| it.memory.id.clone()))).await?;
    Ok(Judged::Listed { more: waiting.len() - proposals.len(), proposals })
}

pub async fn decide(call: &Call, request: ReviewProposal) -> Outcome<Reviewed> {
    queue(call, request, false).await
}

/// It only records the intent. The job checks it again, since this process is not trusted.
async fn queue(call: &Call, request: ReviewProposal, by_agent: bool) -> Outcome<Reviewed> {
    let ReviewProposal { id, action, verdict, text, destination } = request;
    let (member, wording) = (call.caller.user.clone(), text.map(|text| text.0));
    let is_amended = verdict.is_some() || wording.is_some() || destination.is_some();
    if is_amended && action != ReviewAction::Accept {
        return Err(Code::InvalidArgument.because("verdict, text and destination are for accept"));
    }
    if destination.is_some() && verdict.is_some_and(|verdict| verdict != Verdict::New) {
        return Err(Code::InvalidArgument.because("destination is for the verdict new"));
    }
    let tx = call.write().await?;
    notes::lock_all(call, &tx, []).await?;
    let decision = tx.decisions_among(&[id.as_str()]).await?.pop();
    let decision = decision.ok_or_else(|| {
        Code::NotFound
            .because(format!("there is no proposal {:?}; `review` lists them", id.as_str()))
    })?;
    let affected = std::slice::from_ref(&decision.note);
    if action == ReviewAction::Undo && tx.withdraw_review(&id).await? {
        return call.commit(tx, affected).await.map(|()| Reviewed { review: None });
    }
    // The undo of a step takes back only what its own member has decided.
    if let Some(other) =
        decision.decided_by.as_ref().filter(|it| call.run.is_some() && **it != member)
    {
        return Err(Code::Conflict.because(format!("{other} has decided this proposal since")));
    }
    let is_possible = match action {
        ReviewAction::Undo => matches!(decision.state, State::Applied | State::Rejected),
        ReviewAction::Accept | ReviewAction::Reject => decision.state == State::Proposed,
    };
    if !is_possible {
        return Err(
            Code::Conflict.because(format!("cannot {action} {id}, which is {}", decision.state))
        );
    }
    let intent = Intent { member, decision: id, action, verdict, wording, destination, by_agent };
    intent.check(&decision, call.may_change_documentation())?;
    let review = tx.queue_review(&intent, &decision.note).await?;
    let review =
        review.ok_or_else(|| Code::Conflict.because("your review of it is queued already"))?;
    call.commit(tx, affected).await.map(|()| Reviewed { review: Some(review) })
}

pub async fn list(call: &Call, request: ListReviews) -> Outcome<Page<ReviewRecord>> {
    let tx = call.read().await?;
    let only = request.decision.as_ref().map(|id| [id.as_str()]);
    let results =
        paging::page(tx.reviews(only.as_ref().map(|it| &it[..]), REVIEWS).await?, usize::MAX);
    call.commit(tx, &[]).await.map(|()| Page { results, next_cursor: None })
}
