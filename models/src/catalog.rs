//! The embedding models that can run here, each pinned to exact bytes.

use std::path::Path;

use crate::protocol::{Calibration, ModelInfo};

pub struct Model {
    pub name: &'static str,
    pub repository: &'static str,
    pub commit: &'static str,
    pub weights: PinnedFile,
    pub tokenizer: PinnedFile,
    pub query_prefix: &'static str,
    pub passage_prefix: &'static str,
    pub shape: Shape,
    pub calibration: Calibration,
}

pub struct PinnedFile {
    pub name: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
}

/// The size and the variant of a BERT encoder.
#[derive(Clone, Copy)]
pub struct Shape {
    pub layers: usize,
    pub heads: usize,
    pub width: usize,
    /// The rest of a longer text is left out.
    pub max_tokens: usize,
    /// The length that it was trained on. A longer text is encoded in windows of this size.
    pub window_tokens: usize,
    /// The row of the position embeddings that the first token gets. RoBERTa skips two.
    pub first_position: usize,
    pub pooling: Pooling,
}

/// How the vectors of a text's tokens become one.
#[derive(Clone, Copy, PartialEq)]
pub enum Pooling {
    Mean,
    FirstToken,
}

const MINILM_L12: Shape = Shape {
    layers: 12,
    heads: 12,
    width: 384,
    max_tokens: 512,
    window_tokens: 512,
    first_position: 0,
    pooling: Pooling::Mean,
};

pub static MODELS: [Model; 3] = [
    Model {
        name: "granite-embedding-30m-english",
        repository: "ibm-granite/granite-embedding-30m-english",
        commit: "9b5b096411652ec1189c68fcfb90d0a82c5b45af",
        weights: PinnedFile {
            name: "model.safetensors",
            bytes: 60_602_024,
            sha256: "3b1fcdc9c5eb954f603bc386474e321505ff29c6c67f21e3aa8db3d2d1a533cf",
        },
        tokenizer: PinnedFile {
            name: "tokenizer.json",
            bytes: 1_355_881,
            sha256: "33465117406b9007673e8ba283f7f1383d9b5094df947481af60eec94ed7d7bd",
        },
        query_prefix: "",
        passage_prefix: "",
        shape: Shape { layers: 6, first_position: 2, pooling: Pooling::FirstToken, ..MINILM_L12 },
        calibration: Calibration {
            scale: 3.3,
            similar_from: 0.655,
            related_from: 0.67,
            is_english_only: true,
        },
    },
    Model {
        name: "e5-small-v2",
        repository: "intfloat/e5-small-v2",
        commit: "ffb93f3bd4047442299a41ebb6fa998a38507c52",
        weights: PinnedFile {
            name: "model.safetensors",
            bytes: 133_466_304,
            sha256: "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1",
        },
        tokenizer: PinnedFile {
            name: "tokenizer.json",
            bytes: 711_396,
            sha256: "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
        },
        query_prefix: "query: ",
        passage_prefix: "passage: ",
        shape: MINILM_L12,
        calibration: Calibration {
            scale: 12.0,
            similar_from: 0.872,
            related_from: 0.836,
            is_english_only: true,
        },
    },
    Model {
        name: "paraphrase-multilingual-MiniLM-L12-v2",
        repository: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        commit: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        weights: PinnedFile {
            name: "model.safetensors",
            bytes: 470_641_600,
            sha256: "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
        },
        tokenizer: PinnedFile {
            name: "tokenizer.json",
            bytes: 9_081_518,
            sha256: "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
        },
        query_prefix: "",
        passage_prefix: "",
        shape: Shape { window_tokens: 128, ..MINILM_L12 },
        calibration: Calibration {
            scale: 1.7,
            similar_from: 0.44,
            related_from: 0.47,
            is_english_only: false,
        },
    },
];

/// The model that a new store gets.
pub static DEFAULT: &Model = &MODELS[0];
/// The one that reads other languages than English.
pub static MULTILINGUAL: &Model = &MODELS[2];
/// The default of the first releases. An existing store whose settings name no model has this one.
pub static FIRST_DEFAULT: &Model = &MODELS[1];

/// The model for a new store: the one whose files are in the folder that it is given, if any.
pub fn for_new_store(folder: Option<&Path>) -> &'static Model {
    let is_there = |model: &&Model| {
        let weights = folder.and_then(|folder| folder.join(model.weights.name).metadata().ok());
        weights.is_some_and(|file| file.len() == model.weights.bytes)
    };
    MODELS.iter().find(is_there).unwrap_or(DEFAULT)
}

#[derive(Debug, thiserror::Error)]
#[error("unknown model {0:?}; choose {names}", names = MODELS.each_ref().map(|m| m.name).join(" or "))]
pub struct UnknownModel(String);

pub fn find(name: &str) -> Result<&'static Model, UnknownModel> {
    let model = MODELS.iter().find(|model| model.name.eq_ignore_ascii_case(name));
    model.ok_or_else(|| UnknownModel(name.into()))
}

impl Model {
    pub fn files(&self) -> [&PinnedFile; 2] {
        [&self.tokenizer, &self.weights]
    }

    pub fn info(&self) -> ModelInfo {
        ModelInfo {
            identity: format!("{}@{}", self.repository, &self.weights.sha256[..12]),
            dimension: self.shape.width,
            fingerprint: None,
        }
    }
}
