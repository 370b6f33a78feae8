//! Gets vectors from the model service, and lets through only those of the database's model.

use agent_memory_models::client::{Client, Error};
use agent_memory_models::protocol::{Calibration, Embedded, ModelError, ModelInfo, Purpose};

use tokio::task::JoinSet;

use crate::domain::failure::Notice;
use crate::domain::question::{self, Reading};
use crate::domain::text::{outline, passages};
use crate::store::PinnedModel;
use crate::store::index::{Passage, Text};

/// A longer note goes to the worker, so that its writer does not wait for seconds.
const MAX_PASSAGES_IN_A_CALL: usize = 32;
/// More than a built-in model reads of any text, and little enough for a provider to accept.
const MAX_QUERY_BYTES: usize = 2 * question::ENCODER_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum NoVectors {
    #[error(transparent)]
    Service(#[from] Error),
    #[error(
        "the model service runs {running}, but the stored vectors are from {pinned}; ask an \
             operator to run `agent-memory reembed`"
    )]
    Mismatch { running: String, pinned: String },
    #[error(
        "another model now answers as {0}, and its vectors do not fit the stored ones; ask an \
         operator to put the first back, or to run `agent-memory reembed`"
    )]
    Swapped(String),
    #[error("the note is long")]
    TooLong,
}

impl NoVectors {
    pub fn is_starting(&self) -> bool {
        matches!(self, Self::Service(Error::Refused(ModelError::Starting(_))))
    }

    pub fn notice_or(&self, usual: Notice) -> Notice {
        match self {
            Self::Mismatch { .. } | Self::Swapped(_) => Notice::ModelMismatch,
            Self::Service(_) | Self::TooLong => usual,
        }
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
    pub model: ModelInfo,
}

/// A request that the model works on while its caller uses the database. Dropping it withdraws it.
pub struct InFlight(JoinSet<Unchecked>);

impl InFlight {
    /// For a note, with a vector for each of its passages.
    pub fn note(models: &Client, text: &str, when: &[String]) -> Self {
        Self::start(models, Purpose::Write, cut(text, when))
    }

    /// With one vector for each reading of a query, of as much of it as a model reads.
    pub fn query(models: &Client, readings: &[Reading]) -> Self {
        let texts = readings.iter().map(|it| passages::shorten(&it.text, MAX_QUERY_BYTES));
        Self::start(models, Purpose::Query, (vec![0; readings.len()], texts.collect()))
    }

    fn start(models: &Client, purpose: Purpose, passages: (Vec<usize>, Vec<String>)) -> Self {
        let (models, mut task) = (models.clone(), JoinSet::new());
        task.spawn(async move { embed(&models, purpose, passages).await });
        Self(task)
    }

    pub async fn finish(self) -> Unchecked {
        self.0.join_all().await.remove(0)
    }
}

async fn embed(
    models: &Client,
    purpose: Purpose,
    (starts, texts): (Vec<usize>, Vec<String>),
) -> Unchecked {
    if starts.len() > MAX_PASSAGES_IN_A_CALL {
        return Unchecked { starts, reply: Err(NoVectors::TooLong) };
    }
    Unchecked { starts, reply: models.embed(purpose, texts).await.map_err(NoVectors::from) }
}

/// The passages of several texts, from one request, and the model that they are from.
pub async fn backfill(
    models: &Client,
    texts: &[&Text],
) -> Result<(ModelInfo, Calibration, Vec<Vec<Passage>>), Error> {
    let cut = |text: &&Text| match text {
        Text::Note { content, when } => cut(content, when),
        Text::Section(part) => outline::passages(part),
    };
    let (starts, texts): (Vec<_>, Vec<_>) = texts.iter().map(cut).unzip();
    let Embedded { model, calibration, vectors } =
        models.embed(Purpose::Backfill, texts.concat()).await?;
    let mut vectors = vectors.into_iter();
    Ok((model, calibration, starts.into_iter().map(|starts| pair(starts, &mut vectors)).collect()))
}

/// Where each passage starts, and its text. The tasks in `when` are embedded together with the first
/// passage. That ranks as well as a vector for each task, and adds nothing to the index.
fn cut(note: &str, when: &[String]) -> (Vec<usize>, Vec<String>) {
    let (starts, mut texts): (Vec<_>, Vec<_>) = passages::split(note)
        .into_iter()
        .map(|range| (range.start, note[range].to_owned()))
        .unzip();
    if let (Some(first), [_, ..]) = (texts.first_mut(), when) {
        *first = format!("{first}\n{}", when.join(". "));
    }
    (starts, texts)
}

fn pair(starts: Vec<usize>, vectors: impl IntoIterator<Item = Vec<f32>>) -> Vec<Passage> {
    let passage = |(start_byte, vector)| Passage { start_byte, vector };
    starts.into_iter().zip(vectors).map(passage).collect()
}

impl Unchecked {
    pub fn check(self, pinned: &PinnedModel) -> Result<Vectors, NoVectors> {
        let Embedded { model, calibration, vectors } = self.reply?;
        check_model(&model, pinned)?;
        Ok(Vectors { passages: pair(self.starts, vectors), calibration, model })
    }
}

pub fn check_model(running: &ModelInfo, pinned: &PinnedModel) -> Result<(), NoVectors> {
    if pinned.is_impersonated_by(running) {
        return Err(NoVectors::Swapped(running.identity.clone()));
    }
    if pinned.is(running) {
        return Ok(());
    }
    Err(NoVectors::Mismatch { running: running.identity.clone(), pinned: pinned.identity.clone() })
}
