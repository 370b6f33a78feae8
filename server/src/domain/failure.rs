//! What a call can fail with or warn of. The codes are public; `docs/tools.md` lists them.

use serde::Serialize;

pub type Outcome<T> = Result<T, Failure>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Failure {
    pub code: Code,
    /// The cause, and what to do about it.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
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

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Warning {
    pub code: Notice,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Notice {
    SecretMasked,
    NulReplaced,
    ProjectResolved,
    UnknownProject,
    AlreadyShared,
    EmbeddingPending,
    KeywordOnly,
    ModelMismatch,
    PagingLimit,
    NotGenerated,
}

/// The warnings of one call, each given once.
#[derive(Debug, Default, Serialize)]
pub struct Warnings(Vec<Warning>);

impl Warnings {
    pub fn add(&mut self, code: Notice, message: impl Into<String>) {
        let warning = Warning { code, message: message.into() };
        if !self.0.contains(&warning) {
            self.0.push(warning);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
