//! A dense layer in 8-bit integers, where nearly all of the encoder's time goes.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_simd::SimdOp;
use rten_tensor::Matrix;
use rten_vecmath::MinMax;

pub type Kernel = GemmExecutor<u8, i8, i32>;

pub struct Linear {
    weights: PackedBMatrix<i8>,
    /// What one step of each output's weights is worth.
    scales: Vec<f32>,
    bias: Vec<f32>,
    inputs: usize,
}

/// Rows of activations, each with a range of its own, so one outlier costs only its own token.
struct Quantized {
    values: Vec<u8>,
    scales: Vec<f32>,
    zero_points: Vec<u8>,
}

impl Quantized {
    fn new(rows: &[f32], width: usize) -> Self {
        let mut this =
            Self { values: Vec::with_capacity(rows.len()), scales: vec![], zero_points: vec![] };
        for row in rows.chunks_exact(width) {
            let (min, max) = MinMax::new(row).dispatch();
            let (min, max) = (min.min(0.0), max.max(0.0));
            let scale = ((max - min) / 255.0).max(f32::MIN_POSITIVE);
            let zero_point = (-min / scale).round() as u8;
            let (steps, zero) = (scale.recip(), f32::from(zero_point));
            this.values.extend(row.iter().map(|value| nearest_byte(value * steps + zero)));
            this.scales.push(scale);
            this.zero_points.push(zero_point);
        }
        this
    }
}

/// Floats from 2²³ on are whole numbers, so adding that rounds, and leaves the result in the low
/// bits. Unlike `round`, it vectorises on every processor.
fn nearest_byte(value: f32) -> u8 {
    (value.clamp(0.0, 255.0) + 8_388_608.0).to_bits() as u8
}

impl Linear {
    /// `weights` has one row of inputs per output, as PyTorch stores it.
    pub fn new(kernel: &Kernel, weights: &[f32], bias: Vec<f32>) -> Self {
        let inputs = weights.len() / bias.len();
        // Without VNNI the processor adds pairs of products in 16 bits, which 7-bit weights fit.
        let steps = if kernel.may_saturate() { 63.0 } else { 127.0 };
        let mut scales = Vec::with_capacity(bias.len());
        let mut quantized = Vec::with_capacity(weights.len());
        for row in weights.chunks_exact(inputs) {
            let scale = row.iter().fold(f32::MIN_POSITIVE, |max, w| max.max(w.abs())) / steps;
            quantized.extend(row.iter().map(|weight| (weight / scale).round() as i8));
            scales.push(scale);
        }
        let matrix = Matrix::from_data([bias.len(), inputs], quantized.as_slice());
        Self { weights: kernel.prepack_b(matrix.transposed()), scales, bias, inputs }
    }

    fn outputs(&self) -> usize {
        self.bias.len()
    }

    pub fn apply(&self, kernel: &Kernel, input: &[f32]) -> Vec<f32> {
        let input = Quantized::new(input, self.inputs);
        let rows = input.scales.len();
        let mut sums = vec![0; rows * self.outputs()];
        let matrix = Matrix::from_data([rows, self.inputs], input.values.as_slice());
        let a_quant = Some(QuantParams { zero_point: &input.zero_points });
        let options = GemmOptions { a_quant, ..Default::default() };
        kernel
            .gemm(
                &mut sums,
                GemmInputA::Unpacked(matrix),
                GemmInputB::Packed(&self.weights),
                options,
            )
            .expect("the shapes follow from the weights");

        let mut output = Vec::with_capacity(sums.len());
        for (row, row_scale) in sums.chunks_exact(self.outputs()).zip(&input.scales) {
            let columns = row.iter().zip(&self.scales).zip(&self.bias);
            output.extend(
                columns.map(|((&sum, scale), bias)| sum as f32 * (row_scale * scale) + bias),
            );
        }
        output
    }
}
