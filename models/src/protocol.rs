//! What travels over the service's socket: one line of JSON each way per connection. The service
//! first sends a space, to show that it is alive.

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use crate::fingerprint::Fingerprint;
use crate::remote::http::Rejected;

pub const MAX_REQUEST_BYTES: u64 = 1 << 20;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Request {
    Embed {
        purpose: Purpose,
        texts: Vec<String>,
    },
    Chat(Prompt),
    /// The embedding model, if it works.
    Status,
    /// The same, and the state of each provider.
    Providers,
    /// Whether using the chat model unloads the embedding model.
    Eviction,
}

/// Asks for one JSON object.
#[derive(Debug, Serialize, Deserialize)]
pub struct Prompt {
    /// A fixed text. What users wrote goes in `data`.
    pub instructions: String,
    pub data: String,
    pub schema: Value,
}

/// Why vectors are wanted, most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Query,
    Write,
    Backfill,
}

pub type Reply<T> = Result<T, ModelError>;

#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum ModelError {
    /// This passes by itself. The text says how far the service is.
    #[error("the model service is starting: {0}")]
    Starting(String),
    #[error("the model service failed: {0}")]
    Failed(String),
    /// Other texts may pass. The provider's words can quote this one.
    #[error("the provider refused the request: {0}")]
    Rejected(String),
}

impl From<anyhow::Error> for ModelError {
    fn from(error: anyhow::Error) -> Self {
        let cause = format!("{error:#}");
        if error.is::<Rejected>() { Self::Rejected(cause) } else { Self::Failed(cause) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Embedding,
    Chat,
}

/// As `healthcheck` shows it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Provider {
    pub role: Role,
    pub name: String,
    pub host: Option<String>,
    pub model: Option<String>,
    pub dimension: Option<usize>,
    pub local: bool,
    pub available: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub starting: bool,
}

impl Provider {
    /// One that is not set, or is misconfigured, stays as it is.
    pub fn fail(&mut self, cause: &impl ToString, is_starting: bool) {
        if std::mem::take(&mut self.available) {
            (self.error, self.starting) = (Some(cause.to_string()), is_starting);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Embedded {
    pub model: ModelInfo,
    pub calibration: Calibration,
    /// One of unit length per text.
    pub vectors: Vec<Vec<f32>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelInfo {
    /// Vectors are comparable only when this is equal.
    pub identity: String,
    pub dimension: usize,
    /// A provider's. Its server may put another model behind the same name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Fingerprint>,
}

/// What a model's cosines mean. Each model spreads them differently.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Calibration {
    /// What a difference of cosines is worth in a score.
    pub scale: f32,
    /// Among a few dozen notes of a project, two that are this close may speak of the same thing.
    pub similar_from: f32,
    /// A text this close to a query is as likely to bear on it as not, in a small store.
    pub related_from: f32,
    /// True for a model that finds any two texts close if they are in another language.
    #[serde(default)]
    pub is_english_only: bool,
}

impl Calibration {
    /// A cosine in the unit of a score, which is the same for every model.
    pub fn meaning(self, cosine: f32) -> f64 {
        f64::from((cosine - self.related_from) * self.scale)
    }
}
