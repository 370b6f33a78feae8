//! The embedding models that can run here, each pinned to exact bytes.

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

/// The size of a BERT encoder.
#[derive(Clone, Copy)]
pub struct Shape {
    pub layers: usize,
    pub heads: usize,
    pub width: usize,
    pub max_tokens: usize,
}

const MINILM_L12: Shape = Shape { layers: 12, heads: 12, width: 384, max_tokens: 512 };

pub static MODELS: [Model; 2] = [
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
            scale: 7.0,
            similar_from: 0.91,
            weak_below: 0.82,
            keyword_share: 0.1,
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
        shape: MINILM_L12,
        calibration: Calibration {
            scale: 1.0,
            similar_from: 0.75,
            weak_below: 0.40,
            keyword_share: 0.25,
        },
    },
];

pub static DEFAULT: &Model = &MODELS[0];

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
        }
    }
}
