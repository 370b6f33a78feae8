//! `import --undo` and `forget --undo`, which take back all that one run has written.

use std::process::ExitCode;

use agent_memory_api::id::RunId;
use agent_memory_api::tools::{UndoRun, Undone};
use anyhow::{Context, Result};

use crate::output::terminal::{Output, Progress, word};
use crate::transport::session::Session;

/// How many of the notes that stay are named in the text.
const MAX_NAMED: usize = 20;

pub async fn run(run: RunId, session: &Session, output: Output) -> Result<ExitCode> {
    let (mut total, mut progress) = (Undone::default(), Progress::default());
    loop {
        let request =
            UndoRun { run: run.clone(), cursor: total.next_cursor.take(), is_a_step: false };
        let page = session.call(request).await;
        let page = match total.removed + total.restored {
            0 => page?,
            _ => page.context("the undo stopped, and running it again is safe")?,
        };
        let Undone { removed, restored, kept, next_cursor } = page.result;
        (total.removed, total.restored) = (total.removed + removed, total.restored + restored);
        total.kept.extend(kept);
        total.next_cursor = next_cursor;
        if total.next_cursor.is_none() {
            break;
        }
        progress.show(&format!("{} notes taken back", total.removed + total.restored));
    }
    drop(progress);
    output.show(&total, || describe(&run, &total))?;
    Ok(ExitCode::SUCCESS)
}

fn describe(run: &RunId, Undone { removed, restored, kept, .. }: &Undone) -> String {
    let run = word(run.as_str());
    let done = format!("Undid {run}: {removed} note(s) removed, {restored} put back as they were.");
    let named = Vec::from_iter(kept.iter().take(MAX_NAMED).map(|id| id.as_str())).join(" ");
    match kept.len() {
        0 => done,
        count @ ..=MAX_NAMED => {
            format!("{done}\n{count} stay, as they have changed since: {named}")
        }
        count => {
            format!("{done}\n{count} stay, as they have changed since, such as {named}")
        }
    }
}
