//! The privileged job that carries out members' reviews. It trusts nothing in a row but who wrote
//! it, which the database has checked.

use agent_memory_api::argument::NoteText;
use agent_memory_api::tools::Edit;
use agent_memory_api::{ReviewAction, ReviewState};
use anyhow::{Context, Result};

use super::call::CuratorCall;
use super::curation::apply::{self, Amendments, Authority};
use super::curation::{self, review, undo};
use super::tools;
use crate::domain::decision::Decision;
use crate::domain::review::Intent;
use crate::domain::text::passages::shorten;

const OUTCOME_BYTES: usize = 1000;

/// Says what came of each review that was queued.
pub async fn carry_out(call: &CuratorCall) -> Result<Vec<String>> {
    let mut remarks = Vec::new();
    loop {
        let tx = call.write().await?;
        let Some((id, intent)) = tx.claim_review().await? else { return Ok(remarks) };
        tx.commit().await?;
        if remarks.is_empty() {
            remarks.extend(curation::repair(&mut call.another()).await?);
        }
        let (state, outcome) = match perform(call, &intent).await {
            Ok(outcome) => (ReviewState::Done, outcome),
            Err(error) => (ReviewState::Failed, format!("{error:#}")),
        };
        let tx = call.write().await?;
        tx.finish_review(&id, state, &shorten(&outcome, OUTCOME_BYTES)).await?;
        tx.commit().await?;
        remarks.push(format!(
            "{} asked to {} {}: {state}",
            intent.member, intent.action, intent.decision
        ));
    }
}

/// Acts in the member's name, which the decision and the audit record then have.
async fn perform(operator: &CuratorCall, intent: &Intent) -> Result<String> {
    let (mut call, id) = (operator.another(), &intent.decision);
    call.caller.user.clone_from(&intent.member);
    let is_a_reviewer = call.may_change_documentation();
    let decision = call.read().await?.decisions_among(&[id.as_str()]).await?.pop();
    let decision = decision.context("that proposal is gone")?;
    intent.check(&decision, is_a_reviewer)?;

    let decided = match intent.action {
        ReviewAction::Undo => {
            let done = undo::undo(&mut call, id, is_a_reviewer).await?;
            // To take back one's own choice leaves the question open. To overrule another's does not.
            if decision.decided_by.as_ref() == Some(&intent.member) {
                undo::propose_again(&call, id).await?;
            }
            return Ok(done);
        }
        ReviewAction::Reject => review::reject(&call, id, is_a_reviewer).await?,
        ReviewAction::Accept => {
            let edit = Edit { content: intent.wording.clone().map(NoteText), ..Edit::default() };
            let amendments = Amendments {
                verdict: intent.verdict(),
                wording: tools::check_edit(&edit)?.content.map(Into::into),
                destination: intent.destination.clone(),
                measures_the_judge: is_a_reviewer && !intent.by_agent,
            };
            apply::apply(&mut call, id, Authority::Review(&amendments)).await?
        }
    };
    Ok(match decided {
        Decision { promotion: Some(it), .. } if it.commit.is_some() => {
            format!(
                "it is committed to {}/{}, on a branch that waits to be merged",
                it.source, it.path
            )
        }
        decided => format!("it is {}, as {}", decided.state, decided.kind()),
    })
}
