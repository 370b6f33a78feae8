//! A failure as `--json` gives it.

use agent_memory_api::ErrorCode;
use serde::Serialize;

/// The code of a failure that no tool has given one.
const FAILED: &str = "FAILED";

#[derive(Serialize)]
pub struct Failure {
    pub code: String,
    pub message: String,
}

impl Failure {
    /// A tool's error begins with its code, and a command may have put its own words before that.
    pub fn of(cause: &str) -> Self {
        let code =
            cause.split(": ").find(|part| part.parse::<ErrorCode>().is_ok()).unwrap_or(FAILED);
        Self { code: code.into(), message: cause.replacen(&format!("{code}: "), "", 1) }
    }
}
