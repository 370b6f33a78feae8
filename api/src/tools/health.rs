//! `healthcheck`, which both servers have.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{HealthStatus, is_false};

/// Say who you are to this server, and whether its database and models work.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Healthcheck {}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Health {
    pub status: HealthStatus,
    /// The server's release.
    pub version: String,
    pub caller: Identity,
    pub database: DatabaseHealth,
    /// The embedding model, and then the chat model.
    pub providers: Vec<ProviderHealth>,
    /// How many notes or sections await their vectors. It is null without the database.
    pub pending_embeddings: Option<i64>,
}

/// Who the caller is to the server.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub user: String,
    pub tenant: String,
    /// The door that the call came through.
    pub source: String,
    pub session_id: String,
    #[serde(default, skip_serializing_if = "is_false")]
    pub read_only: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DatabaseHealth {
    pub connected: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema_version: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counts: Option<Counts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl DatabaseHealth {
    pub fn unreachable(error: String) -> Self {
        Self { connected: false, schema_version: None, counts: None, error: Some(error) }
    }
}

/// What the server holds for the caller.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Counts {
    Notes(NoteCounts),
    Documents(DocumentCounts),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NoteCounts {
    /// Those that have expired are not among them.
    pub active: i64,
    pub expired: i64,
    pub superseded: i64,
    pub forgotten: i64,
    pub projects: i64,
    pub needs_review: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DocumentCounts {
    pub sources: i64,
    pub documents: i64,
    pub sections: i64,
}

/// The state of one model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProviderHealth {
    /// What the model is for: `embedding` or `chat`.
    pub role: String,
    pub name: String,
    pub host: Option<String>,
    pub model: Option<String>,
    pub dimension: Option<usize>,
    /// True if no text leaves the host for it.
    pub local: bool,
    pub available: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// True if `error` only says how far the model has loaded.
    #[serde(default, skip_serializing_if = "is_false")]
    pub starting: bool,
}
