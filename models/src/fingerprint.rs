//! Tells one embedding model from another by what it makes of a fixed text.

use serde::{Deserialize, Serialize};

pub(crate) const PROBE: &str = "Quartz gauges measure tidal drift beside seven northern piers.";
const LENGTH: usize = 128;
/// Batching, other hardware and 8-bit weights move a vector less than this.
const LEAST_COSINE: f32 = 0.97;

/// The probe's vector, folded to a few numbers of unit length. Folding roughly keeps cosines.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fingerprint(pub Vec<f32>);

impl Fingerprint {
    pub(crate) fn of(vector: &[f32]) -> Self {
        let mut sums = vec![0.0; LENGTH];
        // Without the signs, an offset that all numbers share would drown the rest.
        for (part, sign) in vector.chunks(LENGTH).zip([1.0, -1.0].into_iter().cycle()) {
            sums.iter_mut().zip(part).for_each(|(sum, number)| *sum += sign * number);
        }
        let length = sums.iter().map(|x| x * x).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        Self(sums.into_iter().map(|x| x / length).collect())
    }

    pub fn matches(&self, other: &Self) -> bool {
        let squared_distance: f32 = self.0.iter().zip(&other.0).map(|(a, b)| (a - b).powi(2)).sum();
        squared_distance <= 2.0 * (1.0 - LEAST_COSINE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_keeps_a_fingerprint_and_another_direction_does_not() {
        let wave = |n: usize, seed: usize| ((n * n + 7) * seed % 1009) as f32 / 1009.0 - 0.5;
        for dimension in [64, 384, 4096] {
            let mixed = |share: f32| {
                let number = |n| (1.0 - share) * wave(n, 31) + share * wave(n, 577);
                Fingerprint::of(&Vec::from_iter((0..dimension).map(number)))
            };
            assert!(mixed(0.0).matches(&mixed(0.05)));
            assert!(!mixed(0.0).matches(&mixed(0.4)) && !mixed(0.0).matches(&mixed(1.0)));
        }
    }
}
