//! `review` and `undo` for a member, over any connection. A member resolves a doubt about a note by editing it,
//! and a proposal by a request that the server's job carries out.

mod arguments;
mod choice;
mod queue;
mod rows;

use std::process::ExitCode;

use agent_memory_api::tools::{ConcernItem, ListReviews, ReviewProposal};
use agent_memory_api::{Concern, ReviewAction, ServerName};
use anyhow::{Result, bail, ensure};
use serde_json::json;

pub use self::arguments::{Chosen, Review, ReviewCommand};
use self::choice::Choice;
pub use self::choice::{CONFLICT_RULE, visibility_after_review};
pub use self::rows::{Row, page_of, table_of};
use crate::commands::ids;
use crate::output::failure::Failure;
use crate::output::terminal::{Output, Progress, word};
use crate::table;
use crate::transport::connection::Connection;
use crate::transport::session::Session;

impl Review {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<ExitCode> {
        ensure!(
            self.tenants.is_empty() && self.path.is_none(),
            "--tenant and --path are for an operator, on the server"
        );
        let session = Session::open(connection, ServerName::Memory).await?;
        let outcome = self.ask(&session, output).await;
        session.close().await;
        outcome.map(|()| ExitCode::SUCCESS)
    }

    async fn ask(&self, session: &Session, output: Output) -> Result<()> {
        let (chosen, choice) = match self
            .command
            .as_ref()
            .unwrap_or(&ReviewCommand::List { page: 1 })
        {
            ReviewCommand::Work => bail!("`review work` is for an operator, on the server"),
            ReviewCommand::Log { limit } => return log(session, *limit as usize, output).await,
            ReviewCommand::List { page } => {
                let items = queue::read(self, session).await?;
                let rows: Vec<_> = items.iter().map(queue::row).collect();
                return Ok(output.show(&queue::as_json(&items), || page_of(&rows, *page as usize))?);
            }
            ReviewCommand::Show(chosen) => {
                let items = queue::among(chosen, queue::read(self, session).await?)?;
                let text = || Vec::from_iter(items.iter().map(queue::block)).join("\n\n");
                return Ok(output.show(&queue::as_json(&items), text)?);
            }
            ReviewCommand::Accept { chosen, verdict, text, to } => {
                ensure!(text.is_none() || chosen.ids.len() == 1, "--text is for one proposal");
                let verdict = verdict.as_deref().map(str::parse).transpose()?;
                (chosen, Choice::Accept { verdict, text: text.clone(), destination: to.clone() })
            }
            ReviewCommand::Reject(chosen) => (chosen, Choice::Reject),
            ReviewCommand::Retag { chosen, project, tags } => {
                (chosen, Choice::Retag { project: project.clone(), tags: tags.clone() })
            }
        };
        let mut items = queue::read(self, session).await?;
        // A sweep of the proposals must not confirm or forget notes on the way.
        let is_swept = |item: &ConcernItem| {
            item.concern == Concern::Proposal || item.concern == Concern::Scope
        };
        items.retain(|item| {
            choice.suits(item) && (!chosen.all || self.kind.is_some() || is_swept(item))
        });
        let (mut items, mut advice) = (queue::among(chosen, items)?, Vec::new());
        if chosen.all
            && matches!(choice, Choice::Reject)
            && self.kind.as_deref() == Some("conflict")
        {
            items = queue::older_sides(&items, session).await?;
            advice.push(CONFLICT_RULE.into());
        }
        decide(&choice, &items, &advice, session, output).await
    }
}

/// A failure for one item does not stop the others.
async fn decide(
    choice: &Choice,
    items: &[ConcernItem],
    advice: &[String],
    session: &Session,
    output: Output,
) -> Result<()> {
    let (mut done, mut errors, mut progress) = (Vec::new(), Vec::new(), Progress::default());
    for (place, item) in items.iter().enumerate() {
        progress.show(&format!("{place} of {} items", items.len()));
        match choice.apply(item, session).await {
            Ok(result) => done.push((&item.id, result)),
            Err(error) => errors.push(format!("cannot decide {}: {error:#}", item.id)),
        }
    }
    drop(progress);
    let decisions =
        Vec::from_iter(done.iter().map(|(id, result)| json!({ "id": id, "result": result })));
    let mut result = json!({ "decisions": decisions, "advice": advice });
    if !errors.is_empty() {
        result["error"] = json!(Failure::of(&errors.join("\n")));
    }
    output.show(&result, || match items {
        [] => "Nothing of that kind waits for review.".into(),
        _ => done.iter().map(|(id, result)| word(&format!("{id}: {result}")) + "\n").collect(),
    })?;
    output.advise(advice);
    ensure!(errors.is_empty(), "{}", errors.join("\n"));
    Ok(())
}

async fn log(session: &Session, limit: usize, output: Output) -> Result<()> {
    let mut reviews = session.call(ListReviews::default()).await?.result.results;
    reviews.truncate(limit);
    reviews.reverse();
    Ok(output.show(&json!({ "reviews": reviews }), || {
        table!(reviews, decision, note, action, state, outcome)
    })?)
}

pub async fn undo(id: &str, connection: &Connection, output: Output) -> Result<ExitCode> {
    let session = Session::open(connection, ServerName::Memory).await?;
    let id = ids::complete(&session, id).await?.into();
    let request = ReviewProposal {
        id,
        action: ReviewAction::Undo,
        verdict: None,
        text: None,
        destination: None,
    };
    let reply = session.call(request).await;
    session.close().await;
    let reply = reply?;
    output.show(&reply, || match reply.review {
        Some(_) => format!("The undoing is {}", choice::QUEUED),
        None => "Took back your review, which was still queued.".into(),
    })?;
    Ok(ExitCode::SUCCESS)
}
