//! The sufficient statistics of the M step, accumulated one block at a time.

use sigtest_numerics::simd::{Simd, load, prelude::*, store};

use super::blocks::{BLOCK_ROWS, BlockColumn};
use crate::model::MixtureParameters;

/// The side length of a tile of products: its 9 accumulators and 4 factors fit in 16 registers.
const TILE_SIZE: usize = 3;

/// From this dimension on, the products of full covariances dominate the cost, so skipping some pays.
pub(super) const MIN_HIGH_DIMENSION: usize = 10;

pub(super) fn count_scratch_columns(parameters: &MixtureParameters) -> usize {
    if parameters.family.is_full() {
        (parameters.dimension + 1).next_multiple_of(TILE_SIZE)
    } else {
        1
    }
}

/// Each component's responsibility-weighted sums of 1 (mass), x − mean (first moments) and their
/// products (second moments).
#[derive(Clone)]
pub(crate) struct SufficientStatistics {
    pub log_likelihood: f64,
    /// The log-likelihood with each row assigned to its most probable component.
    pub classification_log_likelihood: f64,
    dimension: usize,
    /// For a full family, the side length of the matrix whose lower triangle holds the products of
    /// (x − mean, 1). Otherwise 0, and the layout is second moments, first moments, mass.
    matrix_size: usize,
    stride: usize,
    values: Vec<f64>,
    /// The component that `add_block` skips and `derive_skipped_component` computes.
    skipped_component: Option<usize>,
}

impl SufficientStatistics {
    pub(super) fn new(parameters: &MixtureParameters) -> Self {
        let dimension = parameters.dimension;
        let is_full = parameters.family.is_full();
        let matrix_size = if is_full { count_scratch_columns(parameters) } else { 0 };
        let stride = if is_full { matrix_size * matrix_size } else { 2 * dimension + 1 };
        let values = vec![0.0; parameters.count_components() * stride];
        Self {
            log_likelihood: 0.0,
            classification_log_likelihood: 0.0,
            dimension,
            matrix_size,
            stride,
            values,
            skipped_component: None,
        }
    }

    pub fn get_mass(&self, component: usize) -> f64 {
        self.get_first_moment(component, self.dimension)
    }

    pub fn get_first_moment(&self, component: usize, i: usize) -> f64 {
        self.values[component * self.stride + self.dimension * self.matrix_size.max(1) + i]
    }

    /// Requires `j <= i`, and `j == i` unless the family is full.
    pub fn get_second_moment(&self, component: usize, i: usize, j: usize) -> f64 {
        self.values[component * self.stride + i * self.matrix_size + j]
    }

    pub(super) fn reset_sums(&mut self, skipped_component: Option<usize>) {
        self.skipped_component = skipped_component;
        self.log_likelihood = 0.0;
        self.classification_log_likelihood = 0.0;
        self.values.fill(0.0);
    }

    pub(super) fn add_statistics(&mut self, other: &Self) {
        self.log_likelihood += other.log_likelihood;
        self.classification_log_likelihood += other.classification_log_likelihood;
        self.values.iter_mut().zip(&other.values).for_each(|(total, part)| *total += part);
    }

    /// Sets the moments of `skipped_component` to `total` minus those of the other components.
    /// `total` holds the moments of all rows about the origin, as one full-covariance component.
    pub(super) fn derive_skipped_component(
        &mut self,
        parameters: &MixtureParameters,
        total: &Self,
    ) {
        let Some(skipped) = self.skipped_component else { return };
        let mut remainder = total.values.clone();
        for (component, sums) in self.values.chunks_exact(self.stride).enumerate() {
            self.add_shifted_moments(&mut remainder, -1.0, sums, parameters.get_mean(component));
        }
        let negated_mean: Vec<f64> =
            parameters.get_mean(skipped).iter().map(|mean| -mean).collect();
        let mut sums = vec![0.0; self.stride];
        self.add_shifted_moments(&mut sums, 1.0, &remainder, &negated_mean);
        self.values[skipped * self.stride..][..self.stride].copy_from_slice(&sums);
    }

    /// Adds to `totals` the full-covariance moments `sums` of one component, translated by `shift`
    /// and multiplied by `sign`.
    fn add_shifted_moments(&self, totals: &mut [f64], sign: f64, sums: &[f64], shift: &[f64]) {
        let Self { dimension, matrix_size, .. } = *self;
        let first_moment = &sums[dimension * matrix_size..][..dimension];
        let mass = sums[dimension * matrix_size + dimension];
        let shifted_first_moment: Vec<f64> = first_moment
            .iter()
            .zip(shift)
            .map(|(first_moment, column_shift)| first_moment + mass * column_shift)
            .collect();
        for i in 0..dimension {
            let row = totals[i * matrix_size..][..=i].iter_mut().zip(&sums[i * matrix_size..]);
            for ((total, sum), (shifted_first_moment, column_shift)) in
                row.zip(shifted_first_moment.iter().zip(shift))
            {
                *total +=
                    sign * (sum + shift[i] * shifted_first_moment + first_moment[i] * column_shift);
            }
            totals[dimension * matrix_size + i] += sign * shifted_first_moment[i];
        }
        totals[dimension * matrix_size + dimension] += sign * mass;
    }

    #[inline(always)]
    pub(super) fn add_block<S: Simd>(
        &mut self,
        simd: S,
        parameters: &MixtureParameters,
        block: &[BlockColumn],
        row_count: usize,
        responsibilities: &[BlockColumn],
        scratch: &mut [BlockColumn],
    ) {
        let dimension = self.dimension;
        let lane_count = S::f64s::LEN;
        let vector_count = (row_count.div_ceil(2 * lane_count) * 2).min(BLOCK_ROWS / lane_count);
        let components =
            self.values.chunks_exact_mut(self.stride).zip(parameters.means.chunks_exact(dimension));
        for (component, ((sums, mean), responsibility)) in
            components.zip(responsibilities).enumerate()
        {
            if self.skipped_component == Some(component) {
                continue;
            }
            if self.matrix_size == 0 {
                add_diagonal(
                    simd,
                    block,
                    vector_count,
                    mean,
                    responsibility,
                    &mut scratch[0],
                    sums,
                );
                continue;
            }
            if self.matrix_size == TILE_SIZE {
                add_single_tile(simd, block, vector_count, mean, responsibility, sums);
                continue;
            }
            // With √mass in both factors, the moments are unweighted products of scratch columns.
            let vector_count = centre_block(
                simd,
                block,
                vector_count,
                mean,
                responsibility,
                sums[dimension * self.matrix_size + dimension],
                scratch,
            );
            let tiles = scratch.as_chunks::<TILE_SIZE>().0;
            for (i, (left, sums)) in
                tiles.iter().zip(sums.chunks_exact_mut(TILE_SIZE * self.matrix_size)).enumerate()
            {
                for (j, right) in tiles[..i].iter().enumerate() {
                    add_tile::<S, false>(
                        simd,
                        left,
                        right,
                        vector_count,
                        &mut sums[j * TILE_SIZE..],
                        self.matrix_size,
                    );
                }
                add_tile::<S, true>(
                    simd,
                    left,
                    left,
                    vector_count,
                    &mut sums[i * TILE_SIZE..],
                    self.matrix_size,
                );
            }
        }
    }
}

/// Writes √mass × (x − mean, 1) to `scratch`, and returns the number of SIMD vectors in each column.
/// In high dimensions, omits rows whose mass is below the rounding error of `accumulated_mass`.
#[inline(always)]
fn centre_block<S: Simd>(
    simd: S,
    block: &[BlockColumn],
    vector_count: usize,
    mean: &[f64],
    responsibility: &BlockColumn,
    accumulated_mass: f64,
    scratch: &mut [BlockColumn],
) -> usize {
    let dimension = mean.len();
    let lane_count = S::f64s::LEN;
    let (centred, [sqrt_masses, ..]) = scratch.split_at_mut(dimension) else { unreachable!() };
    for offset in (0..vector_count).map(|vector| vector * lane_count) {
        let mass = load(simd, &responsibility.0, offset) * load(simd, &block[dimension].0, offset);
        store::<S>(mass.sqrt(), &mut sqrt_masses.0, offset);
    }
    let min_sqrt_mass = 1e-11 * accumulated_mass.sqrt();
    let row_count = vector_count * lane_count;
    let columns = centred.iter_mut().zip(block).zip(mean);
    if dimension < MIN_HIGH_DIMENSION
        || 2 * sqrt_masses.0[..row_count]
            .iter()
            .filter(|&&sqrt_mass| sqrt_mass > min_sqrt_mass)
            .count()
            > row_count
    {
        for ((output, column), &mean) in columns {
            for offset in (0..vector_count).map(|vector| vector * lane_count) {
                let value =
                    (load(simd, &column.0, offset) - mean) * load(simd, &sqrt_masses.0, offset);
                store::<S>(value, &mut output.0, offset);
            }
        }
        return vector_count;
    }
    let mut kept_rows = [0; BLOCK_ROWS];
    let mut kept_count = 0;
    for row in 0..row_count {
        kept_rows[kept_count] = row;
        sqrt_masses.0[kept_count] = sqrt_masses.0[row];
        kept_count += usize::from(sqrt_masses.0[row] > min_sqrt_mass);
    }
    let padded_count = kept_count.next_multiple_of(lane_count);
    sqrt_masses.0[kept_count..padded_count].fill(0.0);
    for ((output, column), &mean) in columns {
        for ((output, &row), sqrt_mass) in
            output.0.iter_mut().zip(&kept_rows[..padded_count]).zip(&sqrt_masses.0)
        {
            *output = (column.0[row % BLOCK_ROWS] - mean) * sqrt_mass;
        }
    }
    padded_count / lane_count
}

#[inline(always)]
fn add_tile<S: Simd, const ON_DIAGONAL: bool>(
    simd: S,
    left: &[BlockColumn; TILE_SIZE],
    right: &[BlockColumn; TILE_SIZE],
    vector_count: usize,
    sums: &mut [f64],
    matrix_size: usize,
) {
    let get_width = |i: usize| if ON_DIAGONAL { i + 1 } else { TILE_SIZE };
    let mut tile = [[S::f64s::splat(simd, 0.0); TILE_SIZE]; TILE_SIZE];
    for offset in (0..vector_count).map(|vector| vector * S::f64s::LEN) {
        for (i, row) in tile.iter_mut().enumerate() {
            let factor = load(simd, &left[i].0, offset);
            for j in 0..get_width(i) {
                row[j] = factor.mul_add(load(simd, &right[j].0, offset), row[j]);
            }
        }
    }
    for (i, row) in tile.iter().enumerate() {
        for j in 0..get_width(i) {
            sums[i * matrix_size + j] += row[j].reduce_sum();
        }
    }
}

/// The case of one or two columns, where all sums stay in registers and no square root is needed.
#[inline(always)]
fn add_single_tile<S: Simd>(
    simd: S,
    block: &[BlockColumn],
    vector_count: usize,
    mean: &[f64],
    responsibility: &BlockColumn,
    sums: &mut [f64],
) {
    let dimension = mean.len();
    let mut totals = [S::f64s::splat(simd, 0.0); 6];
    for offset in (0..vector_count).map(|vector| vector * S::f64s::LEN) {
        let mass = load(simd, &responsibility.0, offset) * load(simd, &block[dimension].0, offset);
        let x = load(simd, &block[0].0, offset) - mean[0];
        let y = load(simd, &block[dimension - 1].0, offset) - mean[dimension - 1];
        let weighted_x = mass * x;
        let weighted_y = mass * y;
        let [xx, xy, yy, sum_x, sum_y, total_mass] = totals;
        totals = [
            weighted_x.mul_add(x, xx),
            weighted_x.mul_add(y, xy),
            weighted_y.mul_add(y, yy),
            sum_x + weighted_x,
            sum_y + weighted_y,
            total_mass + mass,
        ];
    }
    // Pairs of an index into `totals` and an index into `sums`.
    let index_map: &[(usize, usize)] = if dimension == 1 {
        &[(0, 0), (3, 3), (5, 4)]
    } else {
        &[(0, 0), (1, 3), (2, 4), (3, 6), (4, 7), (5, 8)]
    };
    for &(source, target) in index_map {
        sums[target] += totals[source].reduce_sum();
    }
}

#[inline(always)]
fn add_diagonal<S: Simd>(
    simd: S,
    block: &[BlockColumn],
    vector_count: usize,
    mean: &[f64],
    responsibility: &BlockColumn,
    masses: &mut BlockColumn,
    sums: &mut [f64],
) {
    let dimension = mean.len();
    let lane_count = S::f64s::LEN;
    let zero = S::f64s::splat(simd, 0.0);
    let mut total = zero;
    for offset in (0..vector_count).map(|vector| vector * lane_count) {
        let mass = load(simd, &responsibility.0, offset) * load(simd, &block[dimension].0, offset);
        store::<S>(mass, &mut masses.0, offset);
        total += mass;
    }
    sums[2 * dimension] += total.reduce_sum();
    for (i, (column, &mean)) in block.iter().zip(mean).enumerate() {
        let mut first_moment = [zero; 2];
        let mut second_moment = [zero; 2];
        for pair in 0..vector_count / 2 {
            for vector in 0..2 {
                let offset = (2 * pair + vector) * lane_count;
                let deviation = load(simd, &column.0, offset) - mean;
                let weighted = deviation * load(simd, &masses.0, offset);
                first_moment[vector] += weighted;
                second_moment[vector] = weighted.mul_add(deviation, second_moment[vector]);
            }
        }
        sums[i] += (second_moment[0] + second_moment[1]).reduce_sum();
        sums[dimension + i] += (first_moment[0] + first_moment[1]).reduce_sum();
    }
}
