//! A batch of permutations of the labels, packed as one bit for each row and permutation.
//!
//! With weights, a permutation is a draw from the sample's [`WeightedNull`].

use rayon::prelude::*;
use sigtest_core::{Seed, choose};

use super::pooled::PooledSample;
use crate::weighted::WeightedNull;

/// The maximum number of permutations in a batch: one 32-byte vector for each row.
pub(crate) const BATCH_SIZE: usize = 256;

/// The labels at index 0 of a batch.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FirstPermutation {
    /// The observed labels, so that the observed and null statistics have the same rounding.
    Identity,
    Random,
}

pub(crate) struct PermutationBatch<'a> {
    /// Indexed by row. The label under permutation `p` is bit `p / 32` of byte `p % 32`, and is 1
    /// for the positive class, which without weights is the experimental sample.
    pub label_bits: Vec<[u8; 32]>,
    pub permutation_count: usize,
    /// The fraction of rows labelled experimental, which is equal for all permutations.
    pub experimental_fraction: f32,
    pub weighted_null: Option<&'a WeightedNull>,
    /// The sum of the contrasts of each permutation before it is removed; 0 without weights.
    pub totals: [f32; BATCH_SIZE],
}

impl<'a> PermutationBatch<'a> {
    pub fn new(
        sample: &'a PooledSample,
        permutation_count: usize,
        first_permutation: FirstPermutation,
        seed: Seed,
    ) -> Self {
        let row_count = sample.row_count();
        let experimental_count = row_count - sample.background_row_count;
        let weighted_null = sample.weighted_null.as_ref();
        let draw_byte_column = |byte_index: usize| {
            let mut bytes = vec![0u8; row_count];
            let mut totals = [0.0; 8];
            for (bit, permutation) in (byte_index..permutation_count).step_by(32).enumerate() {
                let is_observed =
                    permutation == 0 && first_permutation == FirstPermutation::Identity;
                let seed = seed.child(permutation);
                if let Some(null) = weighted_null {
                    let labels =
                        if is_observed { &null.observed_labels } else { &null.sample_labels(seed) };
                    totals[bit] = null.compute_total(labels) as f32;
                    set_bits(&mut bytes, bit, labels.iter().copied());
                } else if is_observed {
                    set_bits(
                        &mut bytes,
                        bit,
                        (0..row_count).map(|row| sample.is_experimental(row)),
                    );
                } else {
                    set_bits(&mut bytes, bit, choose(row_count, experimental_count, seed.stream()));
                }
            }
            (bytes, totals)
        };
        let (byte_columns, totals): (Vec<Vec<u8>>, Vec<[f32; 8]>) =
            (0..32).into_par_iter().map(draw_byte_column).unzip();
        let totals = std::array::from_fn(|permutation| totals[permutation % 32][permutation / 32]);
        let label_bits = (0..row_count)
            .into_par_iter()
            .with_min_len(4096)
            .map(|row| std::array::from_fn(|byte_index| byte_columns[byte_index][row]))
            .collect();
        let experimental_fraction = experimental_count as f32 / row_count as f32;
        Self { label_bits, permutation_count, experimental_fraction, weighted_null, totals }
    }

    pub fn is_positive(&self, row: usize, permutation: usize) -> bool {
        self.label_bits[row][permutation % 32] >> (permutation / 32) & 1 == 1
    }

    /// Returns the output length that [`write_contrasts`](Self::write_contrasts) requires.
    pub fn get_padded_count(&self) -> usize {
        self.permutation_count.next_multiple_of(32)
    }

    /// Writes the contrast of `row` for each permutation. Without weights it is the centred label.
    #[inline(always)]
    pub fn write_contrasts(&self, row: usize, output: &mut [f32]) {
        let (span, negative, background_fraction) = match self.weighted_null {
            Some(null) => {
                let states = null.states[row];
                (states.positive + states.negative, states.negative, states.background_fraction)
            }
            None => (1.0, self.experimental_fraction, 0.0),
        };
        let chunks = output.as_chunks_mut::<32>().0.iter_mut().zip(self.totals.as_chunks::<32>().0);
        for (bit, (chunk, totals)) in chunks.enumerate() {
            for ((contrast, byte), total) in chunk.iter_mut().zip(self.label_bits[row]).zip(totals)
            {
                let label = (i32::from(byte) >> bit & 1) as f32;
                *contrast = label * span - negative - background_fraction * total;
            }
        }
    }
}

/// Sets `bit` of each of `bytes` to the corresponding label.
fn set_bits(bytes: &mut [u8], bit: usize, labels: impl Iterator<Item = bool>) {
    bytes.iter_mut().zip(labels).for_each(|(byte, label)| *byte |= u8::from(label) << bit);
}
