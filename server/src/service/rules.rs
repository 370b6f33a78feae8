//! Reads a source's rules files as its owner, and has its notes follow them.

use agent_memory_api::markdown_files::Rules;
use anyhow::{Context, Result};
use serde::Serialize;

use super::call::CuratorCall;
use super::notes::from_git::{self, Followed};
use super::sources::{self, Task};
use super::tools;
use crate::domain::document::Source;
use crate::domain::text::masking;

#[derive(Default, Serialize)]
pub struct SyncedRules {
    #[serde(flatten)]
    pub notes: Followed,
    /// Why some files were not followed. Their notes stay as they were.
    pub errors: Vec<String>,
    #[serde(skip)]
    pub remarks: Vec<String>,
}

/// A source without `has_rules` loses any that it had.
pub async fn sync(call: &CuratorCall, source: &Source) -> Result<SyncedRules> {
    let Rules { records, mut faults, warnings } = match source.has_rules {
        true => sources::run_as_owner(&source.folder, Task::Rules(source.project.clone())).await?,
        false => Rules::default(),
    };
    let mut rules = Vec::new();
    for (place, (file, line, record)) in records.into_iter().enumerate() {
        match tools::check_record(record).and_then(|it| from_git::note_of(it, source, &file, place))
        {
            Ok(note) => rules.push((file, note)),
            Err(failure) => faults.push((file, line, failure.message)),
        }
    }
    faults.dedup_by(|a, b| (&a.0, &a.2) == (&b.0, &b.2));
    let unreadable = Vec::from_iter(faults.iter().map(|(file, ..)| file.as_str()));
    rules.retain(|(file, _)| !unreadable.contains(&file.as_str()));
    let rules = Vec::from_iter(rules.into_iter().map(|(_, note)| note));

    let tx = call.write().await?;
    tx.lock_source(&source.name).await?.context("the source has just been removed")?;
    let (notes, affected) = from_git::follow(call, &tx, source, rules, &unreadable).await?;
    if !affected.is_empty() {
        call.another().commit(tx, &affected).await?;
    }
    let placed = |(file, line, message): &(String, u64, String)| {
        masking::mask(&format!("{}/{file}, line {line}: {message}", source.name)).0
    };
    let outranked = notes.outranked.iter().map(|id| {
        format!("a rule of {} has superseded {id}, which had the same text and another pin or other triggers; give those in the file's front matter", source.name)
    });
    let remarks = warnings.iter().map(placed).chain(outranked).collect();
    Ok(SyncedRules { errors: faults.iter().map(placed).collect(), remarks, notes })
}
