//! The E step on one block.

use sigtest_numerics::simd::{Level, Simd, dispatch, exp, ln, load, prelude::*, store};

use super::blocks::{BLOCK_ROWS, BlockColumn};
use crate::model::MixtureParameters;

/// The number of SIMD vectors processed together, enough to hide the latency of a multiply-add.
const VECTORS_PER_TILE: usize = 4;

/// How the E step assigns rows to components.
#[derive(Clone, Copy)]
pub(crate) enum Assignment<'a> {
    /// By posterior probability.
    Soft,
    /// As `Soft`, for rows of weight 1 whose individual log densities are not needed. A block then
    /// takes one logarithm of a product.
    SoftUnweighted,
    /// To the most probable component.
    Hard,
    /// To the component in the given labels.
    Fixed(&'a [usize]),
}

impl Assignment<'_> {
    pub(super) fn is_soft(self) -> bool {
        matches!(self, Self::Soft | Self::SoftUnweighted)
    }

    /// Returns the assignment of the rows after the first `row_count`.
    pub(super) fn skip_rows(self, row_count: usize) -> Self {
        if let Self::Fixed(labels) = self { Self::Fixed(&labels[row_count..]) } else { self }
    }
}

/// Sums over the rows of a block, with their weights.
#[derive(Default)]
pub(crate) struct BlockLikelihood {
    pub log_likelihood: f64,
    /// The sum of each row's largest log joint density.
    pub classification_log_likelihood: f64,
}

/// Writes one column of `responsibilities` for each component, followed by the rows' log densities.
pub(crate) fn compute_responsibilities(
    parameters: &MixtureParameters,
    block: &[BlockColumn],
    row_count: usize,
    assignment: Assignment,
    responsibilities: &mut [BlockColumn],
) -> BlockLikelihood {
    if let Assignment::Fixed(labels) = assignment {
        responsibilities.fill(BlockColumn::ZERO);
        labels[..row_count]
            .iter()
            .enumerate()
            .for_each(|(row, &label)| responsibilities[label].0[row] = 1.0);
        return BlockLikelihood::default();
    }
    dispatch!(Level::new(), simd => {
        compute_log_joints(simd, parameters, &block[..parameters.dimension], row_count, responsibilities);
        normalise_log_joints(simd, &block[parameters.dimension], row_count, assignment, responsibilities)
    })
}

#[inline(always)]
fn compute_log_joints<S: Simd>(
    simd: S,
    parameters: &MixtureParameters,
    block: &[BlockColumn],
    row_count: usize,
    output: &mut [BlockColumn],
) {
    let lane_count = S::f64s::LEN;
    let whiteners = parameters.whiteners.chunks_exact(parameters.get_stride());
    let components = whiteners
        .zip(parameters.shifts.chunks_exact(parameters.dimension))
        .zip(&parameters.log_normalisers);
    for (((whitener, shift), &log_normaliser), output) in components.zip(output) {
        for offset in (0..row_count
            .div_ceil(VECTORS_PER_TILE * lane_count)
            .min(BLOCK_ROWS / (VECTORS_PER_TILE * lane_count)))
            .map(|tile| tile * VECTORS_PER_TILE * lane_count)
        {
            let squares = if parameters.family.is_full() {
                compute_full_distances(simd, whitener, shift, block, offset)
            } else {
                compute_diagonal_distances(simd, whitener, shift, block, offset)
            };
            for (vector, square) in squares.into_iter().enumerate() {
                store::<S>(
                    square.mul_add(-0.5, log_normaliser),
                    &mut output.0,
                    offset + vector * lane_count,
                );
            }
        }
    }
}

#[inline(always)]
fn compute_diagonal_distances<S: Simd>(
    simd: S,
    whitener: &[f64],
    shift: &[f64],
    block: &[BlockColumn],
    offset: usize,
) -> [S::f64s; VECTORS_PER_TILE] {
    let mut squares = [S::f64s::splat(simd, 0.0); VECTORS_PER_TILE];
    for ((column, &factor), &shift) in block.iter().zip(whitener).zip(shift) {
        for (vector, square) in squares.iter_mut().enumerate() {
            let z = load(simd, &column.0, offset + vector * S::f64s::LEN).mul_add(factor, shift);
            *square = z.mul_add(z, *square);
        }
    }
    squares
}

/// Returns the squared Mahalanobis distances ‖W x + shift‖². Three rows of the triangular W are
/// processed at a time, so that their accumulators fill the registers.
#[inline(always)]
fn compute_full_distances<S: Simd>(
    simd: S,
    whitener: &[f64],
    shift: &[f64],
    block: &[BlockColumn],
    offset: usize,
) -> [S::f64s; VECTORS_PER_TILE] {
    let dimension = block.len();
    let mut squares = [S::f64s::splat(simd, 0.0); VECTORS_PER_TILE];
    match dimension % 3 {
        1 => add_squares::<S, 1>(simd, whitener, shift, block, offset, 0, &mut squares),
        2 => add_squares::<S, 2>(simd, whitener, shift, block, offset, 0, &mut squares),
        _ => {}
    }
    for first_entry in (0..dimension / 3).map(|group| dimension % 3 + 3 * group) {
        add_squares::<S, 3>(simd, whitener, shift, block, offset, first_entry, &mut squares);
    }
    squares
}

/// Adds the squares of `N` entries of W x + shift, starting at index `first_entry`.
#[inline(always)]
fn add_squares<S: Simd, const N: usize>(
    simd: S,
    whitener: &[f64],
    shift: &[f64],
    block: &[BlockColumn],
    offset: usize,
    first_entry: usize,
    squares: &mut [S::f64s; VECTORS_PER_TILE],
) {
    let dimension = block.len();
    let lane_count = S::f64s::LEN;
    let mut factor_rows = [&[][..]; N];
    let mut sums = [*squares; N];
    for r in 0..N {
        factor_rows[r] = &whitener[(first_entry + r) * dimension..][..first_entry + N];
        sums[r] = [S::f64s::splat(simd, shift[first_entry + r]); VECTORS_PER_TILE];
    }
    let (rectangle, triangle) = block[..first_entry + N].split_at(first_entry);
    for (j, column) in rectangle.iter().enumerate() {
        for vector in 0..VECTORS_PER_TILE {
            let x = load(simd, &column.0, offset + vector * lane_count);
            for (sums, row) in sums.iter_mut().zip(factor_rows) {
                sums[vector] = x.mul_add(row[j], sums[vector]);
            }
        }
    }
    for vector in 0..VECTORS_PER_TILE {
        for c in 0..N {
            let x = load(simd, &triangle[c].0, offset + vector * lane_count);
            for r in c..N {
                sums[r][vector] = x.mul_add(factor_rows[r][first_entry + c], sums[r][vector]);
            }
            squares[vector] = sums[c][vector].mul_add(sums[c][vector], squares[vector]);
        }
    }
}

/// Converts log joint densities to responsibilities (softmax). Each loop runs over a whole column,
/// whose vectors are independent and so can be pipelined.
#[inline(always)]
fn normalise_log_joints<S: Simd>(
    simd: S,
    weights: &BlockColumn,
    row_count: usize,
    assignment: Assignment,
    responsibilities: &mut [BlockColumn],
) -> BlockLikelihood {
    let lane_count = S::f64s::LEN;
    let iter_offsets = || {
        (0..row_count.div_ceil(lane_count).min(BLOCK_ROWS / lane_count))
            .map(|vector| vector * lane_count)
    };
    let zero = S::f64s::splat(simd, 0.0);
    let one = S::f64s::splat(simd, 1.0);
    let (responsibilities, [max_log_joint]) =
        responsibilities.split_at_mut(responsibilities.len() - 1)
    else {
        unreachable!()
    };
    *max_log_joint = responsibilities[0];
    for column in &responsibilities[1..] {
        for offset in iter_offsets() {
            store::<S>(
                load(simd, &column.0, offset).max(load(simd, &max_log_joint.0, offset)),
                &mut max_log_joint.0,
                offset,
            );
        }
    }
    let mut total = BlockColumn::ZERO;
    let is_soft = assignment.is_soft();
    if is_soft && let [left, right] = &mut *responsibilities {
        // The larger of the two terms is exp(0) = 1, so one exponential suffices.
        for offset in iter_offsets() {
            let log_ratio = load(simd, &left.0, offset) - load(simd, &right.0, offset);
            let term = exp(simd, -log_ratio.abs());
            let is_left_larger = log_ratio.simd_ge(zero);
            store::<S>(is_left_larger.select(one, term), &mut left.0, offset);
            store::<S>(is_left_larger.select(term, one), &mut right.0, offset);
            store::<S>(term + 1.0, &mut total.0, offset);
        }
    } else {
        for column in responsibilities.iter_mut() {
            for offset in iter_offsets() {
                let log_ratio =
                    load(simd, &column.0, offset) - load(simd, &max_log_joint.0, offset);
                let partial_sum = load(simd, &total.0, offset);
                // A hard assignment breaks ties in favour of the lowest component index.
                let term = if is_soft {
                    exp(simd, log_ratio)
                } else {
                    log_ratio.simd_ge(zero).select(one - partial_sum, zero)
                };
                store::<S>(term, &mut column.0, offset);
                store::<S>(partial_sum + term, &mut total.0, offset);
            }
        }
    }
    let mut log_likelihood = zero;
    let mut classification_log_likelihood = zero;
    let mut product = one;
    for offset in iter_offsets() {
        let weight = load(simd, &weights.0, offset);
        let mut log_density = load(simd, &max_log_joint.0, offset);
        classification_log_likelihood = weight.mul_add(log_density, classification_log_likelihood);
        if is_soft {
            let sum = load(simd, &total.0, offset);
            if matches!(assignment, Assignment::Soft) {
                log_density += ln(simd, sum);
                store::<S>(log_density, &mut max_log_joint.0, offset);
            } else {
                product *= weight.mul_add(sum - 1.0, 1.0);
            }
            let inverse = one / sum;
            for column in responsibilities.iter_mut() {
                store::<S>(load(simd, &column.0, offset) * inverse, &mut column.0, offset);
            }
        }
        log_likelihood = weight.mul_add(log_density, log_likelihood);
    }
    BlockLikelihood {
        log_likelihood: (log_likelihood + ln(simd, product)).reduce_sum(),
        classification_log_likelihood: classification_log_likelihood.reduce_sum(),
    }
}
