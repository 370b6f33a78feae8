//! A loaded model: text in, one vector of unit length out.

use std::path::Path;

use anyhow::{Error, Result};
use tokenizers::{Tokenizer, TruncationParams};

use crate::bert::{self, Bert};
use crate::catalog::Model;
use crate::files;
use crate::protocol::Purpose;

pub struct Embedder {
    pub model: &'static Model,
    tokenizer: Tokenizer,
    bert: Bert,
}

impl Embedder {
    pub fn load(model: &'static Model, folder: &Path) -> Result<Self> {
        let mut tokenizer = Tokenizer::from_bytes(files::read(folder, &model.tokenizer)?)
            .map_err(Error::from_boxed)?;
        // A tokenizer file may bring its own padding and length.
        let truncation =
            TruncationParams { max_length: model.shape.max_tokens, ..Default::default() };
        tokenizer
            .with_padding(None)
            .with_truncation(Some(truncation))
            .map_err(Error::from_boxed)?;
        let bert = Bert::load(&files::read(folder, &model.weights)?, model.shape)?;
        Ok(Self { model, tokenizer, bert })
    }

    pub fn embed(&self, purpose: Purpose, text: &str) -> Result<Vec<f32>> {
        self.embed_with_pauses(purpose, text, &mut || {})
    }

    /// It calls `pause` about once a millisecond, and goes on when that returns.
    pub fn embed_with_pauses(
        &self,
        purpose: Purpose,
        text: &str,
        pause: &mut dyn FnMut(),
    ) -> Result<Vec<f32>> {
        let prefix = match purpose {
            Purpose::Query => self.model.query_prefix,
            Purpose::Write | Purpose::Backfill => self.model.passage_prefix,
        };
        let tokens = self.tokenizer.encode_fast(format!("{prefix}{text}"), true);
        let (tokens, shape) = (tokens.map_err(Error::from_boxed)?, self.model.shape);
        let windows = match tokens.get_ids() {
            // Each window gets the tokens that mark the start and the end.
            all @ [start, text @ .., end] if all.len() > shape.window_tokens => {
                let count = text.len().div_ceil(shape.window_tokens - 2);
                let pieces = text.chunks(text.len().div_ceil(count));
                pieces.map(|piece| [&[*start], piece, &[*end]].concat()).collect()
            }
            all => vec![all.to_vec()],
        };

        // The mean over tokens points the same way as their sum.
        let mut sum = vec![0.0; shape.width];
        for window in windows {
            let states = self.bert.encode(&window, pause);
            states.chunks_exact(shape.width).for_each(|state| bert::add(&mut sum, state));
        }
        let length = sum.iter().map(|x| x * x).sum::<f32>().sqrt();
        Ok(sum.into_iter().map(|x| x / length).collect())
    }
}
