//! Lets any unique prefix stand for an id.

use agent_memory_api::id::{self, NoteId};
use agent_memory_api::tools::CompleteId;
use anyhow::Result;

use crate::transport::session::Session;

/// What matches no id is given back, so that the tool says in its own words that it is not found.
pub async fn complete(session: &Session, typed: &str) -> Result<String> {
    if !id::is_prefix(typed.trim()) {
        return Ok(typed.into());
    }
    let known = session.call(CompleteId { prefix: typed.trim().into() }).await?;
    Ok(id::complete(typed, known.ids.iter().map(String::as_str))?)
}

pub async fn complete_all(session: &Session, typed: &[String]) -> Result<Vec<NoteId>> {
    let mut ids = Vec::new();
    for typed in typed {
        ids.push(complete(session, typed).await?.into());
    }
    Ok(ids)
}
