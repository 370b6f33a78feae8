//! What a curator's command has decided, and what it leaves for the operator to do.

use agent_memory_client::output::terminal::Output;
use anyhow::{Result, ensure};
use serde::Serialize;

use super::branches::Unmerged;
use super::views::DecisionView;
use crate::domain::decision::Decision;
use crate::service::call::CuratorCall;
use crate::service::sources::promotion::Branch;
use crate::service::sources::{self, Task};

/// The fields that the results of `reconcile`, `review` and `undo` share.
#[derive(Default, Serialize)]
pub struct Tally {
    pub decisions: Vec<DecisionView>,
    branches: Vec<Unmerged>,
    pub advice: Vec<String>,
    pub errors: Vec<String>,
}

/// A command's own fields, followed by the shared ones.
#[derive(Serialize)]
struct WithTally<'a, T> {
    #[serde(flatten)]
    own: T,
    #[serde(flatten)]
    tally: &'a Tally,
}

impl Tally {
    /// Announces a decision that has been made, or notes why it failed.
    pub fn record(&mut self, id: &str, outcome: Result<Decision>, output: Output) -> Result<()> {
        match outcome.map(DecisionView::of) {
            Ok(view) => {
                output.say(&view.to_string())?;
                self.decisions.push(view);
            }
            Err(error) => self.errors.push(format!("cannot decide {id}: {error:#}")),
        }
        Ok(())
    }

    /// Notes the tenant's branches that wait to be merged.
    pub async fn add_merges(&mut self, call: &CuratorCall) -> Result<()> {
        let sources = call.read().await?.sources().await?;
        for source in sources {
            let Some(base) = &source.promote else { continue };
            let branch = Branch::of(&call.caller.tenant, base);
            match sources::run_as_owner(&source.folder, Task::IsPending(branch.clone())).await {
                Ok(true) => self.branches.push(Unmerged::in_source(&source, branch)),
                Ok(false) => {}
                Err(error) => self.advice.push(format!("{}: {error:#}", source.name)),
            }
        }
        Ok(())
    }

    /// Prints the result, which starts with the fields of `own`. It fails if there were errors.
    pub fn conclude(self, own: impl Serialize, output: Output) -> Result<()> {
        let branches = || self.branches.iter().map(Unmerged::to_string).collect();
        output.show(&WithTally { own, tally: &self }, branches)?;
        output.advise(&self.advice);
        ensure!(self.errors.is_empty(), "{}", self.errors.join("\n"));
        Ok(())
    }
}
