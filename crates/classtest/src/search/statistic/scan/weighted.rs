//! The sums of a weighted contrast over the cells of a binning, for a whole batch of null draws.

use sigtest_numerics::simd::{Simd, prelude::*, u8x32, u16x16};

use super::counting::sort_by_cell;
use super::{Binning, CHUNK_ROW_COUNT};
use crate::search::sample::permutations::{BATCH_SIZE, PermutationBatch};
use crate::search::sample::pooled::PooledSample;
use crate::weighted::WeightedNull;

/// The number of integer steps in the mean span of a row.
const STEPS_PER_MEAN_SPAN: f64 = 128.0;

/// The terms of one row that do not depend on its label.
#[derive(Clone, Copy, Default)]
struct RowTerms {
    /// The difference between the row's two contrasts, in steps.
    span: u16,
    /// The magnitude in the negative class, the background fraction, the variance and the third moment.
    moments: [f32; 4],
}

/// The rows of a [`WeightedNull`] with integer spans, which can be summed in 16-bit lanes.
pub(super) struct QuantisedRows {
    rows: Vec<RowTerms>,
    step: f64,
}

/// Prefix sums over the cells of one binning, and scratch space for computing them.
#[derive(Default)]
pub(super) struct CumulativeContrasts {
    /// The sum of the contrasts before each cell, for each draw.
    pub contrasts: Vec<[f32; BATCH_SIZE]>,
    /// The sums of [`RowTerms::moments`] before each cell.
    pub moments: Vec<[f64; 4]>,
    span_sums: Vec<[i32; BATCH_SIZE]>,
    cell_indices: Vec<u16>,
    row_offsets: Vec<u16>,
    sorted_offsets: Vec<u16>,
}

impl QuantisedRows {
    pub fn new(null: &WeightedNull) -> Self {
        let spans =
            || null.states.iter().map(|states| f64::from(states.positive + states.negative));
        let total_span: f64 = spans().sum();
        let step = (total_span / (STEPS_PER_MEAN_SPAN * null.states.len() as f64).min(1e9))
            .max(spans().fold(0.0, f64::max) / f64::from(u16::MAX - 1));
        // The rounding error is carried to the next row. The row order is random, so no cell is biased.
        let mut carry = 0.0;
        let rows = null.states.iter().zip(spans()).map(|(states, span)| {
            let exact_span = span / step + carry;
            carry = exact_span - exact_span.round();
            let variance = states.get_variance();
            let third_moment = variance * states.get_asymmetry();
            RowTerms {
                span: exact_span.round() as u16,
                moments: [states.negative, states.background_fraction, variance, third_moment],
            }
        });
        Self { rows: rows.collect(), step }
    }

    /// Overwrites `sums` with the prefix sums for `binning`.
    #[inline(always)]
    pub fn sum_contrasts<S: Simd>(
        &self,
        simd: S,
        sample: &PooledSample,
        binning: &impl Binning,
        batch: &PermutationBatch,
        sums: &mut CumulativeContrasts,
    ) {
        let cell_count = binning.count_cells();
        sums.span_sums.clear();
        sums.span_sums.resize(cell_count, [0; BATCH_SIZE]);
        sums.moments.clear();
        sums.moments.resize(cell_count + 1, [0.0; 4]);
        sums.row_offsets.extend(sums.row_offsets.len() as u16..CHUNK_ROW_COUNT as u16);
        let chunks =
            batch.label_bits.chunks(CHUNK_ROW_COUNT).zip(self.rows.chunks(CHUNK_ROW_COUNT));
        for (first_row, (labels, rows)) in (0..).step_by(CHUNK_ROW_COUNT).zip(chunks) {
            sums.cell_indices.clear();
            sums.cell_indices.resize(labels.len(), 0);
            binning.assign_cell_indices(sample, first_row, &mut sums.cell_indices);
            let sorted_offsets = &mut sums.sorted_offsets;
            let cell_ends =
                sort_by_cell(&sums.row_offsets, &sums.cell_indices, cell_count, sorted_offsets);
            let mut start = 0;
            for (cell, end) in cell_ends.into_iter().enumerate() {
                let offsets = &sorted_offsets[start..end as usize];
                let moments =
                    accumulate_cell(simd, labels, rows, offsets, &mut sums.span_sums[cell]);
                let totals = &mut sums.moments[cell + 1];
                *totals = std::array::from_fn(|index| totals[index] + f64::from(moments[index]));
                start = end as usize;
            }
        }

        sums.contrasts.resize(cell_count + 1, [0.0; BATCH_SIZE]);
        for cell in 0..cell_count {
            let [previous, current] = [sums.moments[cell], sums.moments[cell + 1]];
            sums.moments[cell + 1] = std::array::from_fn(|index| previous[index] + current[index]);
            let [negative_sum, background_fraction, ..] = current.map(|sum| sum as f32);
            let (before, after) = sums.contrasts.split_at_mut(cell + 1);
            for draw in 0..BATCH_SIZE {
                let contrast = self.step as f32 * sums.span_sums[cell][draw] as f32 - negative_sum;
                after[0][draw] =
                    before[cell][draw] + (contrast - background_fraction * batch.totals[draw]);
            }
        }
    }
}

/// Adds to `span_sums` the spans of the rows at `offsets` that each draw labels positive, and returns
/// the sums of their moments.
#[inline(always)]
fn accumulate_cell<S: Simd>(
    simd: S,
    labels: &[[u8; 32]],
    rows: &[RowTerms],
    mut offsets: &[u16],
    span_sums: &mut [i32; BATCH_SIZE],
) -> [f32; 4] {
    let mut moments = [0.0; 4];
    while !offsets.is_empty() {
        // A run ends before its sum can overflow a lane.
        let mut capacity = u16::MAX;
        let mut run_length = 0;
        while let Some(row) = offsets.get(run_length).map(|&offset| &rows[usize::from(offset)])
            && let Some(remaining_capacity) = capacity.checked_sub(row.span)
        {
            moments = std::array::from_fn(|index| moments[index] + row.moments[index]);
            capacity = remaining_capacity;
            run_length += 1;
        }
        let (run, remaining_offsets) = offsets.split_at(run_length);
        offsets = remaining_offsets;
        // The even and the odd bytes are separate passes, so that the sums stay in registers.
        for parity in 0..2 {
            let mut lanes = [u16x16::splat(simd, 0); 8];
            for offset in run.iter().map(|&offset| usize::from(offset)) {
                let span = u16x16::splat(simd, rows[offset].span);
                let mut bits: u16x16<S> = u8x32::load_array_ref(simd, &labels[offset]).bitcast();
                bits >>= 8 * parity as u32;
                for lane in &mut lanes {
                    *lane += (bits & 1) * span;
                    bits >>= 1;
                }
            }
            for (sums, lane) in span_sums.as_chunks_mut::<32>().0.iter_mut().zip(lanes) {
                let increments = lane.to_array();
                for (pair, increment) in sums.as_chunks_mut::<2>().0.iter_mut().zip(increments) {
                    pair[0] += i32::from(increment) * (1 - parity);
                    pair[1] += i32::from(increment) * parity;
                }
            }
        }
    }
    moments
}

#[cfg(test)]
mod tests {
    use sigtest_core::{Data, Result, Seed};
    use sigtest_numerics::simd::{Level, dispatch};

    use super::*;
    use crate::search::sample::permutations::FirstPermutation;
    use crate::search::statistic::scan::boxes::build_grids;

    #[test]
    fn cell_sums_match_naive_loop() -> Result<()> {
        let data = Data::from_rows((0..5000).map(|row| [f64::from(row)]))?;
        let weights = Vec::from_fn(5000, |row| [1.0, 0.0, 7.0, -0.5, 2.5][row % 5]);
        let sample = PooledSample::new(&data.clone().with_weights(weights)?, &data, Seed::new(0))?;
        let batch =
            PermutationBatch::new(&sample, BATCH_SIZE, FirstPermutation::Identity, Seed::new(1));
        let grid = &build_grids(&sample, &[3], &[1.0], Seed::new(0))[0];
        let rows = QuantisedRows::new(sample.weighted_null.as_ref().unwrap());
        let mut sums = CumulativeContrasts::default();
        dispatch!(Level::new(), simd => rows.sum_contrasts(simd, &sample, grid, &batch, &mut sums));

        let mut cell_indices = vec![0; sample.row_count()];
        grid.assign_cell_indices(&sample, 0, &mut cell_indices);
        let mut expected = [0.0; BATCH_SIZE];
        for row in (0..sample.row_count()).filter(|&row| cell_indices[row] < 2) {
            let mut contrasts = [0.0; BATCH_SIZE];
            batch.write_contrasts(row, &mut contrasts);
            expected.iter_mut().zip(contrasts).for_each(|(sum, contrast)| *sum += contrast);
        }
        // The sums have a standard deviation of about 35.
        for (actual, expected) in sums.contrasts[2].iter().zip(expected) {
            assert!((actual - expected).abs() < 1.0, "expected {expected}, got {actual}");
        }
        Ok(())
    }
}
