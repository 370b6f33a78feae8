//! The codes of errors and warnings. `docs/tools.md` lists them.

use serde::{Deserialize, Serialize};

/// Why a call failed. The text of a failure is its code, a colon and a message.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantArray,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorCode {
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
    // A client gives the last three in the place of a server that did not answer.
    ServerUnreachable,
    ServerBusy,
    ConnectionLost,
}

impl ErrorCode {
    /// The message in the text of a failure, if the failure has this code.
    pub fn message_in(self, failure: &str) -> Option<&str> {
        failure.strip_prefix(&format!("{self}: "))
    }
}

/// Something that the caller should know about a call that succeeded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    pub code: Notice,
    pub message: String,
}

/// The code of a warning.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Notice {
    SecretMasked,
    NulReplaced,
    ProjectResolved,
    UnknownProject,
    AlreadyShared,
    KeptPrivate,
    NotApplied,
    EmbeddingPending,
    KeywordOnly,
    ModelMismatch,
    PagingLimit,
    NotGenerated,
    GuardEnded,
    /// Only `import` gives it, for something in a file that it did not take as written.
    FileWarning,
}
