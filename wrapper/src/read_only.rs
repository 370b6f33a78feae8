//! Whether the operator has limited a user to reading.

use mcp_platform::services::{ReadOnly, Service};
use mcp_platform::trusted;
use serde::Deserialize;
use users::User;

use crate::Result;

/// The part of `keys.json` that matters here.
#[derive(Deserialize)]
struct KeyRing {
    #[serde(default)]
    read_only: Vec<String>,
}

/// Where the user's server has to run, if they may only read. Refuses if that cannot be known.
pub fn limit_of<'a>(service: &'a Service, user: &User) -> Result<Option<&'a ReadOnly>> {
    let Some(read_only) = &service.read_only else { return Ok(None) };
    let file = service.key_dir.join("keys.json");
    let ring: KeyRing = serde_json::from_str(trusted::read(&file)?.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("{} is damaged: {error}", file.display()))?;
    let is_limited = ring.read_only.iter().any(|name| user.name() == name.as_str());
    Ok(is_limited.then_some(read_only))
}
