//! What a call can fail with or warn of. The codes are public; `docs/tools.md` lists them.

pub use agent_memory_api::Notice;
use agent_memory_api::Warning;

pub type Outcome<T> = Result<T, Failure>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Failure {
    pub code: Code,
    /// The cause, and what to do about it.
    pub message: String,
}

/// Those of the API's error codes that a server may fail with. The others are a client's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    InvalidArgument,
    LimitExceeded,
    NotFound,
    Conflict,
    VersionConflict,
    SessionNotFound,
    SessionFinalized,
    SessionBusy,
    Forbidden,
    Unauthorized,
    DatabaseUnavailable,
    SchemaMismatch,
    Starting,
    Cancelled,
    Internal,
}

impl Code {
    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure { code: self, message: message.into() }
    }
}

/// The warnings of one call, each given once.
#[derive(Debug, Default)]
pub struct Warnings(Vec<Warning>);

impl Warnings {
    pub fn add(&mut self, code: Notice, message: impl Into<String>) {
        let warning = Warning { code, message: message.into() };
        if !self.0.contains(&warning) {
            self.0.push(warning);
        }
    }

    pub fn to_vec(&self) -> Vec<Warning> {
        self.0.clone()
    }
}
