//! Gets vectors from the model service, and lets through only those of the database's model.

use agent_memory_models::client::{Client, Error};
use agent_memory_models::protocol::{Calibration, Embedded, ModelInfo, Purpose, Refusal};

use crate::failure::Notice;
use crate::store::PinnedModel;
use crate::store::index::Passage;
use crate::text::passages;

/// A longer note goes to the worker, so that its writer does not wait for seconds.
const MAX_PASSAGES_IN_A_CALL: usize = 32;

#[derive(Debug, thiserror::Error)]
pub enum NoVectors {
    #[error(transparent)]
    Service(#[from] Error),
    #[error(
        "the model service runs {running}, but the stored vectors are from {pinned}; ask an \
             operator to run `agent-memory reembed`"
    )]
    Mismatch { running: String, pinned: String },
    #[error("the note is long")]
    TooLong,
}

impl NoVectors {
    pub fn is_starting(&self) -> bool {
        matches!(self, Self::Service(Error::Refused(Refusal::Starting(_))))
    }

    pub fn notice_or(&self, usual: Notice) -> Notice {
        if matches!(self, Self::Mismatch { .. }) { Notice::ModelMismatch } else { usual }
    }
}

/// Vectors that are not yet known to fit the database, so they can be made while it is consulted.
pub struct Unchecked {
    starts: Vec<usize>,
    reply: Result<Embedded, NoVectors>,
}

pub struct Vectors {
    /// At least one.
    pub passages: Vec<Passage>,
    pub calibration: Calibration,
}

pub async fn embed(models: &Client, purpose: Purpose, text: &str) -> Unchecked {
    let mut ranges = passages::split(text);
    if purpose == Purpose::Query {
        // A question is one thought, and the model reads as much of it as it can.
        ranges = std::iter::once(0..text.len()).collect();
    }
    let starts = ranges.iter().map(|range| range.start).collect();
    if purpose == Purpose::Write && ranges.len() > MAX_PASSAGES_IN_A_CALL {
        return Unchecked { starts, reply: Err(NoVectors::TooLong) };
    }
    let texts = ranges.into_iter().map(|range| text[range].to_owned()).collect();
    Unchecked { starts, reply: models.embed(purpose, texts).await.map_err(NoVectors::from) }
}

impl Unchecked {
    pub fn check(self, pinned: &PinnedModel) -> Result<Vectors, NoVectors> {
        let Embedded { model, vectors } = self.reply?;
        check_model(&model, pinned)?;
        let passage = |(start_byte, vector)| Passage { start_byte, vector };
        let passages = self.starts.into_iter().zip(vectors).map(passage).collect();
        Ok(Vectors { passages, calibration: model.calibration })
    }
}

pub fn check_model(running: &ModelInfo, pinned: &PinnedModel) -> Result<(), NoVectors> {
    if pinned.is(running) {
        return Ok(());
    }
    Err(NoVectors::Mismatch { running: running.identity.clone(), pinned: pinned.identity.clone() })
}
