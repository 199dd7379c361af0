//! The kernels that count each cell's experimental rows, for a whole batch of permutations.

use sigtest_numerics::simd::{Simd, prelude::*, u8x32, u32x8};

use crate::search::sample::permutations::BATCH_SIZE;

/// Counting sort of `items` by `cell_indices`. Returns the end index of each cell in `sorted_items`.
#[inline(always)]
pub(super) fn sort_by_cell<T: Copy + Default>(
    items: &[T],
    cell_indices: &[u16],
    cell_count: usize,
    sorted_items: &mut Vec<T>,
) -> Vec<u32> {
    let mut cursors = vec![0u32; cell_count];
    cell_indices.iter().for_each(|&cell| cursors[usize::from(cell)] += 1);
    let mut total = 0;
    cursors.iter_mut().for_each(|cursor| total += std::mem::replace(cursor, total));
    sorted_items.resize(cell_indices.len(), T::default());
    let sorted_items = &mut sorted_items[..];
    for (item, &cell) in items.iter().zip(cell_indices) {
        let cursor = &mut cursors[usize::from(cell)];
        sorted_items[*cursor as usize] = *item;
        *cursor += 1;
    }
    cursors
}

/// Adds to `counts` the number of rows of `labels` that each permutation labels experimental.
///
/// This is a positional population count. Bits are summed in nibbles, 15 rows at a time, and nibbles
/// in bytes, so one row costs four vector additions for all 256 permutations.
#[inline(always)]
pub(super) fn accumulate_label_counts<S: Simd>(
    simd: S,
    labels: &[[u8; 32]],
    counts: &mut [i32; BATCH_SIZE],
) {
    let zero = u32x8::splat(simd, 0);
    for rows in labels.chunks(255) {
        let mut bytes = [zero; 8];
        for rows in rows.chunks(15) {
            let mut nibbles = [zero; 4];
            for row in rows {
                let row_labels: u32x8<S> = u8x32::load_array_ref(simd, row).bitcast();
                for (bit, nibble) in nibbles.iter_mut().enumerate() {
                    *nibble += (row_labels >> bit as u32) & 0x1111_1111;
                }
            }
            for (bit, nibble) in nibbles.into_iter().enumerate() {
                bytes[bit] += nibble & 0x0f0f_0f0f;
                bytes[bit + 4] += (nibble >> 4) & 0x0f0f_0f0f;
            }
        }
        for (counts, bytes) in counts.as_chunks_mut::<32>().0.iter_mut().zip(bytes) {
            let increments = bytes.bitcast::<u8x32<S>>().to_array();
            for lane in 0..32 {
                counts[lane] += i32::from(increments[lane]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use sigtest_numerics::simd::{Level, dispatch};

    use super::*;
    use crate::search::sample::permutations::PermutationBatch;

    #[test]
    fn label_counts_match_naive_loop_at_overflow_boundaries() {
        let label_bits = Vec::from_fn(700, |row| {
            std::array::from_fn(|byte| ((row * row + 7 * byte * row) % 251) as u8 | 0x80)
        });
        let batch = PermutationBatch {
            label_bits,
            permutation_count: BATCH_SIZE,
            experimental_fraction: 0.5,
            weighted_null: None,
            totals: [0.0; BATCH_SIZE],
        };
        for row_count in [0, 1, 15, 16, 255, 256, 700] {
            let labels = &batch.label_bits[..row_count];
            let mut actual = [0; BATCH_SIZE];
            dispatch!(Level::new(), simd => accumulate_label_counts(simd, labels, &mut actual));
            let expected = std::array::from_fn(|permutation| {
                (0..row_count).filter(|&row| batch.is_positive(row, permutation)).count() as i32
            });
            assert_eq!(actual, expected);
        }
    }
}
