//! What travels over the service's socket: one line of JSON each way per connection.

use serde::{Deserialize, Serialize};

pub const MAX_REQUEST_BYTES: u64 = 1 << 20;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Request {
    Embed { purpose: Purpose, texts: Vec<String> },
    Status,
}

/// Why vectors are wanted, most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Query,
    Write,
    Backfill,
}

/// The service's answer. A status request gets no vectors.
pub type Reply = Result<Embedded, Refusal>;

#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    /// This passes by itself. The text says how far the service is.
    #[error("the model service is starting: {0}")]
    Starting(String),
    #[error("the model service failed: {0}")]
    Failed(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Embedded {
    pub model: ModelInfo,
    /// One of unit length per text.
    pub vectors: Vec<Vec<f32>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelInfo {
    /// Vectors are comparable only when this is equal.
    pub identity: String,
    pub dimension: usize,
    pub calibration: Calibration,
}

/// What a model's cosines mean. Each model spreads them differently.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Calibration {
    /// What a difference of cosines is worth, in keyword score.
    pub scale: f32,
    /// Two notes this close probably speak of the same thing.
    pub similar_from: f32,
    /// A hit is weak when its cosine, plus `keyword_share` times the share of the query's
    /// keywords that it has, is below this.
    pub weak_below: f32,
    pub keyword_share: f32,
}
