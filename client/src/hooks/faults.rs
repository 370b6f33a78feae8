//! The last failure of each hook, kept until that hook next reaches the server.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::agents::Event;
use crate::user_files;

/// Stands for an event whose name is missing or misspelt. Any success clears it.
const UNKNOWN: &str = "unknown";

#[derive(Serialize, Deserialize)]
pub struct HookFault {
    pub event: String,
    pub at: Timestamp,
    pub error: String,
}

/// Keeps a hook's failure, or without a cause clears it. If that fails too, a hook cannot say so.
pub(super) fn record(event: &str, cause: Option<&str>) {
    let write = |cause: &str| {
        let error = cause.chars().take(1000).collect();
        let fault = HookFault { event: event.into(), at: Timestamp::now(), error };
        fs::create_dir_all(user_files::state_folder()?)?;
        anyhow::Ok(fs::write(file(event)?, serde_json::to_vec(&fault)?)?)
    };
    match cause {
        Some(cause) => drop(write(cause)),
        None => [event, UNKNOWN]
            .iter()
            .flat_map(|event| file(event))
            .for_each(|file| drop(fs::remove_file(file))),
    }
}

/// For a hook that failed before it could run.
pub fn record_for(arguments: &[OsString], cause: &str) {
    let mut events = Event::value_variants().iter().map(|event| event.name());
    let event = events.find(|name| arguments.iter().any(|argument| argument == name.as_str()));
    record(event.as_deref().unwrap_or(UNKNOWN), Some(cause));
}

/// The failure of a hook, if its last run failed.
pub(super) fn of(event: &str) -> Option<HookFault> {
    serde_json::from_slice(&fs::read(file(event).ok()?).ok()?).ok()
}

pub fn all() -> Vec<HookFault> {
    let events = Event::value_variants().iter().map(|event| event.name()).chain([UNKNOWN.into()]);
    events.filter_map(|event| of(&event)).collect()
}

fn file(event: &str) -> Result<PathBuf> {
    Ok(user_files::state_folder()?.join(format!("hook-{event}.json")))
}
