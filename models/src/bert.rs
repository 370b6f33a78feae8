//! The forward pass of a BERT or RoBERTa encoder, for one unpadded sequence.

use anyhow::{Context, Result, bail};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};
use safetensors::{Dtype, SafeTensors};

use crate::catalog::{Pooling, Shape};
use crate::linear::{Kernel, Linear};

const LAYER_NORM_EPSILON: f32 = 1e-12;

pub struct Bert {
    shape: Shape,
    words: Vec<f32>,
    positions: Vec<f32>,
    segments: Vec<f32>,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

struct Layer {
    /// Query, key and value side by side, so that one product gives all three.
    projections: Linear,
    attention_output: Linear,
    attention_norm: LayerNorm,
    expand: Linear,
    contract: Linear,
    output_norm: LayerNorm,
}

struct LayerNorm {
    scale: Vec<f32>,
    bias: Vec<f32>,
}

impl Bert {
    pub fn load(safetensors: &[u8], shape: Shape) -> Result<Self> {
        let weights =
            Weights { tensors: SafeTensors::deserialize(safetensors)?, kernel: Kernel::new() };
        let layer = |index| {
            let at = |name: &str| format!("encoder.layer.{index}.{name}");
            let projections = ["query", "key", "value"].map(|p| at(&format!("attention.self.{p}")));
            Ok(Layer {
                projections: weights.linear(&projections)?,
                attention_output: weights.linear(&[at("attention.output.dense")])?,
                attention_norm: weights.norm(&at("attention.output.LayerNorm"))?,
                expand: weights.linear(&[at("intermediate.dense")])?,
                contract: weights.linear(&[at("output.dense")])?,
                output_norm: weights.norm(&at("output.LayerNorm"))?,
            })
        };
        Ok(Self {
            shape,
            words: weights.floats("embeddings.word_embeddings.weight")?,
            positions: weights.floats("embeddings.position_embeddings.weight")?,
            segments: weights.floats("embeddings.token_type_embeddings.weight")?,
            norm: weights.norm("embeddings.LayerNorm")?,
            layers: (0..shape.layers).map(layer).collect::<Result<_>>()?,
        })
    }

    /// One row of `shape.width` numbers for each token that the model's pooling reads. It calls
    /// `pause` between its steps.
    pub fn encode(&self, tokens: &[u32], pause: &mut dyn FnMut()) -> Vec<f32> {
        let (kernel, width) = (Kernel::new(), self.shape.width);
        let mut apply = |linear: &Linear, input: &[f32]| {
            pause();
            linear.apply(&kernel, input)
        };
        let mut state = Vec::with_capacity(tokens.len() * width);
        let positions = self.positions.chunks_exact(width).skip(self.shape.first_position);
        for (&token, position) in tokens.iter().zip(positions) {
            let word = &self.words[token as usize * width..][..width];
            let parts = word.iter().zip(position).zip(&self.segments);
            state.extend(parts.map(|((word, position), segment)| word + position + segment));
        }
        self.norm.apply(&mut state);

        for (number, layer) in (1..).zip(&self.layers) {
            let projected = apply(&layer.projections, &state);
            // No later layer reads the other tokens, so most of the last layer's work is spared.
            if number == self.layers.len() && self.shape.pooling == Pooling::FirstToken {
                state.truncate(width);
            }
            let attended = self.attend(&projected, state.len() / width);
            add(&mut state, &apply(&layer.attention_output, &attended));
            layer.attention_norm.apply(&mut state);

            let mut wide = apply(&layer.expand, &state);
            Gelu {}.map_mut(&mut wide);
            add(&mut state, &apply(&layer.contract, &wide));
            layer.output_norm.apply(&mut state);
        }
        state
    }

    /// What each of the first `rows` tokens takes from all the tokens.
    fn attend(&self, projected: &[f32], rows: usize) -> Vec<f32> {
        let Shape { heads, width, .. } = self.shape;
        let (tokens, head_width) = (projected.len() / (3 * width), width / heads);
        let gemm = GemmExecutor::<f32, f32, f32>::new();
        let multiply = |output: &mut [f32], a: Matrix, b: Matrix, alpha| {
            let options = GemmOptions { alpha, ..Default::default() };
            gemm.gemm(output, GemmInputA::Unpacked(a), GemmInputB::Unpacked(b), options)
                .expect("the shapes follow from the token count");
        };

        let mut output = vec![0.0; rows * width];
        let mut scores = vec![0.0; rows * tokens];
        let mut mixed = vec![0.0; rows * head_width];
        for start in (0..width).step_by(head_width) {
            let [query, key, value] =
                [(0, rows), (1, tokens), (2, tokens)].map(|(part, height)| {
                    let columns = &projected[part * width + start..];
                    Matrix::from_slice_with_strides([height, head_width], columns, [3 * width, 1])
                        .expect("each head lies inside the projections")
                });
            multiply(&mut scores, query, key.transposed(), (head_width as f32).sqrt().recip());
            for row in scores.chunks_exact_mut(tokens) {
                Softmax::new_mut(row).dispatch();
            }
            multiply(&mut mixed, Matrix::from_data([rows, tokens], &scores[..]), value, 1.0);
            for (row, head) in output.chunks_exact_mut(width).zip(mixed.chunks_exact(head_width)) {
                row[start..][..head_width].copy_from_slice(head);
            }
        }
        output
    }
}

impl LayerNorm {
    fn apply(&self, rows: &mut [f32]) {
        let width = self.bias.len();
        for row in rows.chunks_exact_mut(width) {
            let mean = Sum::new(row).dispatch() / width as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + LAYER_NORM_EPSILON).sqrt().recip(),
                element_scale: Some(&self.scale),
                element_bias: Some(&self.bias),
                ..Default::default()
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}

pub fn add(sum: &mut [f32], addend: &[f32]) {
    sum.iter_mut().zip(addend).for_each(|(sum, addend)| *sum += addend);
}

struct Weights<'a> {
    tensors: SafeTensors<'a>,
    kernel: Kernel,
}

impl Weights<'_> {
    fn floats(&self, name: &str) -> Result<Vec<f32>> {
        let tensor = self.tensors.tensor(name).with_context(|| format!("no tensor {name}"))?;
        let bytes = tensor.data();
        // A bfloat16 is the upper half of a 32-bit float.
        let widened = |&[low, high]: &[u8; 2]| f32::from_le_bytes([0, 0, low, high]);
        Ok(match tensor.dtype() {
            Dtype::F32 => bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect(),
            Dtype::BF16 => bytes.as_chunks().0.iter().map(widened).collect(),
            other => bail!("tensor {name} has the type {other}"),
        })
    }

    fn linear(&self, names: &[String]) -> Result<Linear> {
        let (mut weights, mut bias) = (Vec::new(), Vec::new());
        for name in names {
            weights.extend(self.floats(&format!("{name}.weight"))?);
            bias.extend(self.floats(&format!("{name}.bias"))?);
        }
        Ok(Linear::new(&self.kernel, &weights, bias))
    }

    fn norm(&self, name: &str) -> Result<LayerNorm> {
        let part = |part| self.floats(&format!("{name}.{part}"));
        Ok(LayerNorm { scale: part("weight")?, bias: part("bias")? })
    }
}
