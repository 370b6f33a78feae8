//! `undo`: takes back a decision or a whole run.

use std::fmt;

use agent_memory_client::output::terminal::{Output, word};
use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;

use super::tally::Tally;
use crate::domain::decision::State;
use crate::domain::note::NoteId;
use crate::host::installation::{Installation, Tenants};
use crate::service::curation::{self, undo};

#[derive(Args)]
pub struct Undo {
    /// A decision or a run, as `review log` lists them
    pub id: String,
    #[command(flatten)]
    tenants: Tenants,
}

#[derive(Serialize)]
struct Undone {
    undone: Vec<UndoneDecision>,
}

#[derive(Serialize)]
struct UndoneDecision {
    id: String,
    note: NoteId,
    /// What undoing it came to, in words.
    result: String,
}

impl Undo {
    pub async fn run(self, installation: &Installation, output: Output) -> Result<()> {
        let (calls, mut known) = (installation.calls(&self.tenants, "undo").await?, Vec::new());
        for call in &calls {
            let decided = call.read().await?.decided(false, i64::MAX).await?;
            known.extend(decided.iter().flat_map(|it| [it.id.to_string(), it.run.to_string()]));
        }
        let id = agent_memory_api::id::complete(&self.id, known.iter().map(String::as_str))?;
        let mut tally = Tally::default();
        let (mut undone, mut is_known) = (Vec::new(), false);
        for mut call in calls {
            tally.advice.extend(curation::repair(&mut call).await?);
            let named = call.read().await?.decisions_named(&id).await?;
            is_known |= !named.is_empty();
            for decision in
                named.iter().filter(|it| it.id.as_str() == id || it.state == State::Applied)
            {
                match undo::undo(&mut call, &decision.id, decision.id.as_str() == id).await {
                    Ok(result) => {
                        let one = UndoneDecision {
                            id: decision.id.to_string(),
                            note: decision.note.clone(),
                            result,
                        };
                        output.say(&one.to_string())?;
                        undone.push(one);
                    }
                    Err(error) => {
                        tally.errors.push(format!("cannot undo {}: {error:#}", decision.id))
                    }
                }
            }
            tally.add_merges(&call).await?;
        }
        ensure!(is_known, "there is no decision or run {id:?}; `review log` lists them");
        if undone.is_empty() && tally.errors.is_empty() {
            output.say("Nothing of that run is applied.")?;
        }
        tally.conclude(Undone { undone }, output)
    }
}

impl fmt::Display for UndoneDecision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Undid {}: {}.", self.id, word(&self.result))
    }
}
