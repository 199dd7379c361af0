//! Scan statistics: partition a few columns into cells, and compare the class counts in each cell.

pub(crate) mod bands;
pub(crate) mod boxes;
mod counting;
mod deviance;
pub(crate) mod ranks;
mod refinement;
mod weighted;

use std::ops::Range;

use counting::{accumulate_label_counts, sort_by_cell};
use deviance::{compute_max_deviances, convert_to_deviance, get_window_bonus};
use rayon::prelude::*;
use sigtest_core::{Result, Seed};
use sigtest_numerics::simd::{Level, Simd, dispatch};
use sigtest_numerics::stats::argsort;
use weighted::{CumulativeContrasts, QuantisedRows};

use super::skewness::{compute_count_skewness, compute_skew_corrected_square};
use super::{MAX_MODEL_COUNT, MemberStatistic, compute_target_variance};
use crate::search::model::Model;
use crate::search::sample::permutations::{BATCH_SIZE, PermutationBatch};
use crate::search::sample::pooled::PooledSample;

/// The number of rows whose labels stay in cache while they are sorted by cell.
const CHUNK_ROW_COUNT: usize = 1 << 13;
/// The maximum number of binnings that contribute to a model.
const MAX_MODEL_BINNING_COUNT: usize = 4;
/// A model keeps the binnings whose statistic is at least this fraction of the maximum. Keeping only
/// the maximum would select arbitrarily among near ties.
const MIN_RELATIVE_STATISTIC: f64 = 0.6;
/// The numbers of cells in the inner windows of [`ScanStatistic::MaxDeviance`].
const MULTISCALE_WINDOW_LENGTHS: &[usize] = &[1, 2, 3, 4, 6, 8, 12, 16];

/// A partition of the rows into cells, chosen independently of the labels.
pub(crate) trait Binning: Sync + Sized {
    fn count_cells(&self) -> usize;

    /// Writes the cell index of each row from `first_row` on. `cell_indices` must be zeroed.
    fn assign_cell_indices(
        &self,
        sample: &PooledSample,
        first_row: usize,
        cell_indices: &mut [u16],
    );

    /// Builds the model that scores `windows`, which were selected on `targets`.
    fn build_model(
        windows: Vec<ScanWindow<Self>>,
        statistic: ScanStatistic,
        sample: &PooledSample,
        targets: &[f32],
    ) -> Model;
}

/// A range of consecutive cells of one binning.
pub(crate) struct ScanWindow<'a, B> {
    binning: &'a B,
    cells: Range<usize>,
    /// The mean target in the cells.
    excess: f64,
}

#[derive(Clone, Copy)]
pub(crate) enum ScanStatistic {
    /// The largest excess in any window of consecutive cells with one of `window_lengths`.
    MaxExcess { window_lengths: &'static [usize] },
    /// The largest binomial deviance of an excess, in windows of many lengths and in every window that
    /// includes either end.
    MaxDeviance,
    /// The normal score of χ² over all cells, summed over each `group_size` consecutive binnings.
    ChiSquared { group_size: usize },
}

impl ScanStatistic {
    fn enumerate_windows(self, cell_count: usize) -> impl Iterator<Item = Range<usize>> {
        let lengths = match self {
            Self::MaxExcess { window_lengths } => window_lengths,
            Self::MaxDeviance => MULTISCALE_WINDOW_LENGTHS,
            Self::ChiSquared { .. } => &[1],
        };
        let end_lengths = 1..if matches!(self, Self::MaxDeviance) { cell_count } else { 1 };
        let end_windows = end_lengths
            .filter(|length| !lengths.contains(length))
            .flat_map(move |length| [0..length, cell_count - length..cell_count]);
        lengths
            .iter()
            .flat_map(move |&length| (length..=cell_count).map(move |end| end - length..end))
            .chain(end_windows)
    }
}

/// The maximum of `statistic` over `binnings`.
pub(crate) struct Scan<'a, B> {
    pub sample: &'a PooledSample,
    pub statistic: ScanStatistic,
    pub binnings: Vec<B>,
}

/// Prefix sums over the cells of one binning, and scratch space for computing them.
#[derive(Default)]
struct CumulativeCounts {
    /// The number of rows before each cell.
    row_counts: Vec<usize>,
    /// The number of those rows that each permutation labels experimental.
    experimental_counts: Vec<[i32; BATCH_SIZE]>,
    cell_indices: Vec<u16>,
    sorted_labels: Vec<[u8; 32]>,
}

/// The null moments of the sum of the contrasts in a window.
struct WindowMoments {
    variance: f32,
    /// The third moment divided by the variance.
    asymmetry: f32,
}

/// The row count, weighted by relative variance, and the sum of each target vector, in each cell of one binning.
struct CellSums {
    row_counts: Vec<f32>,
    target_sums: Vec<[f32; MAX_MODEL_COUNT]>,
}

/// The result of one binning on one target vector.
struct BinningFit<'a, B> {
    statistic: f32,
    windows: Vec<ScanWindow<'a, B>>,
}

impl<B: Binning> MemberStatistic for Scan<'_, B> {
    fn compute_statistics(&self, batch: &PermutationBatch) -> Result<Vec<f64>> {
        let group_size = match self.statistic {
            ScanStatistic::ChiSquared { group_size } => group_size,
            ScanStatistic::MaxExcess { .. } | ScanStatistic::MaxDeviance => 1,
        };
        let weighted_rows = batch.weighted_null.map(QuantisedRows::new);
        let evaluate_group = |(counts, contrasts): &mut (CumulativeCounts, CumulativeContrasts),
                              binnings: &[B]| {
            let mut sums = [0.0; BATCH_SIZE];
            for binning in binnings {
                let values = dispatch!(Level::new(), simd => {
                    if let Some(rows) = &weighted_rows {
                        rows.sum_contrasts(simd, self.sample, binning, batch, contrasts);
                        self.evaluate_contrasts(contrasts)
                    } else {
                        self.count_labels(simd, binning, batch, counts);
                        self.evaluate_counts(counts, batch.experimental_fraction)
                    }
                });
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
            }
            match self.statistic {
                ScanStatistic::ChiSquared { .. } => sums.map(|sum| sum * sum.abs()),
                ScanStatistic::MaxExcess { .. } | ScanStatistic::MaxDeviance => sums,
            }
        };
        let take_maxima = |left: [f32; BATCH_SIZE], right: [f32; BATCH_SIZE]| {
            std::array::from_fn(|permutation| left[permutation].max(right[permutation]))
        };
        let maxima = self
            .binnings
            .par_chunks(group_size)
            .map_init(Default::default, evaluate_group)
            .reduce(|| [0.0; BATCH_SIZE], take_maxima);
        Ok(maxima.into_iter().take(batch.permutation_count).map(f64::from).collect())
    }

    fn fit_models(&self, target_vectors: &[Vec<f32>]) -> Result<Vec<Model>> {
        let row_targets: Vec<[f32; MAX_MODEL_COUNT]> =
            Vec::from_fn(self.sample.row_count(), |row| {
                std::array::from_fn(|vector| {
                    target_vectors.get(vector).map_or(0.0, |targets| targets[row])
                })
            });
        let cell_sums: Vec<CellSums> = self
            .binnings
            .par_iter()
            .map(|binning| self.sum_targets(binning, &row_targets))
            .collect();
        let fit_model = |(vector, targets): (usize, &Vec<f32>)| {
            let variance = compute_target_variance(targets);
            let fit_binning = |index: usize| {
                self.fit_binning(&self.binnings[index], &cell_sums[index], vector, variance)
            };
            let statistics =
                Vec::from_fn(cell_sums.len(), |index| f64::from(fit_binning(index).statistic));
            let ranking: Vec<usize> =
                argsort(&statistics).into_iter().rev().take(MAX_MODEL_BINNING_COUNT).collect();
            let windows = ranking
                .iter()
                .filter(|&&index| {
                    statistics[index] >= MIN_RELATIVE_STATISTIC * statistics[ranking[0]]
                })
                .flat_map(|&index| fit_binning(index).windows);
            B::build_model(windows.collect(), self.statistic, self.sample, targets)
        };
        Ok(target_vectors.par_iter().enumerate().map(fit_model).collect())
    }
}

impl<B: Binning> Scan<'_, B> {
    /// Overwrites `counts` with the prefix sums for `binning`.
    #[inline(always)]
    fn count_labels<S: Simd>(
        &self,
        simd: S,
        binning: &B,
        batch: &PermutationBatch,
        counts: &mut CumulativeCounts,
    ) {
        let CumulativeCounts { row_counts, experimental_counts, cell_indices, sorted_labels } =
            counts;
        let cell_count = binning.count_cells();
        *row_counts = vec![0; cell_count + 1];
        experimental_counts.clear();
        experimental_counts.resize(cell_count + 1, [0; BATCH_SIZE]);
        let chunks = batch.label_bits.chunks(CHUNK_ROW_COUNT);
        for (first_row, labels) in (0..).step_by(CHUNK_ROW_COUNT).zip(chunks) {
            cell_indices.clear();
            cell_indices.resize(labels.len(), 0);
            binning.assign_cell_indices(self.sample, first_row, cell_indices);
            let cell_ends = sort_by_cell(labels, cell_indices, cell_count, sorted_labels);
            let mut start = 0;
            for (next_cell, end) in (1..).zip(cell_ends) {
                let cell_labels = &sorted_labels[start..end as usize];
                accumulate_label_counts(simd, cell_labels, &mut experimental_counts[next_cell]);
                start = end as usize;
                row_counts[next_cell] += start;
            }
        }
        let mut running_totals = [0; BATCH_SIZE];
        for cell_counts in experimental_counts {
            for (count, total) in cell_counts.iter_mut().zip(&mut running_totals) {
                *total += *count;
                *count = *total;
            }
        }
    }

    /// Evaluates a binning of unweighted rows, for which the count in a window is hypergeometric.
    #[inline(always)]
    fn evaluate_counts(&self, counts: &CumulativeCounts, fraction: f32) -> [f32; BATCH_SIZE] {
        let CumulativeCounts { row_counts, experimental_counts, .. } = counts;
        let row_count = self.sample.row_count();
        self.evaluate_windows(
            row_counts.len() - 1,
            #[inline(always)]
            |Range { start, end }| {
                let window_size = row_counts[end] - row_counts[start];
                let population_correction = (row_count - window_size) as f32 / row_count as f32;
                let variance =
                    self.sample.contrast_variance * window_size as f32 * population_correction;
                let expected_count = fraction * window_size as f32;
                let excesses = experimental_counts[end]
                    .iter()
                    .zip(&experimental_counts[start])
                    .map(move |(upper, lower)| (upper - lower) as f32 - expected_count);
                (WindowMoments { variance, asymmetry: self.sample.contrast_asymmetry }, excesses)
            },
        )
    }

    /// Evaluates a binning of weighted rows.
    #[inline(always)]
    fn evaluate_contrasts(&self, sums: &CumulativeContrasts) -> [f32; BATCH_SIZE] {
        let CumulativeContrasts { contrasts, moments, .. } = sums;
        let cell_count = moments.len() - 1;
        let [_, _, total_variance, _] = moments[cell_count];
        self.evaluate_windows(
            cell_count,
            #[inline(always)]
            |Range { start, end }| {
                let [_, fraction, inner_variance, third_moment] =
                    std::array::from_fn(|index| moments[end][index] - moments[start][index]);
                let outer_variance = total_variance - inner_variance;
                // Removing the total subtracts `fraction` of every row's contrast from the window.
                // The last term keeps rounding errors small against the standard deviation.
                let variance = if inner_variance.min(outer_variance) > 1e-9 * total_variance {
                    inner_variance * (1.0 - fraction).powi(2)
                        + outer_variance * fraction.powi(2)
                        + 0.01 * f64::from(self.sample.contrast_variance)
                } else {
                    0.0
                };
                let asymmetry = (third_moment / inner_variance) as f32;
                let excesses = contrasts[end]
                    .iter()
                    .zip(&contrasts[start])
                    .map(|(upper, lower)| upper - lower);
                (WindowMoments { variance: variance as f32, asymmetry }, excesses)
            },
        )
    }

    /// Returns, for each permutation, the normal score of χ², or the largest squared excess or deviance.
    /// `sum_window` returns the moments of a range of cells, and its excess under each permutation.
    #[inline(always)]
    fn evaluate_windows<I: Iterator<Item = f32>>(
        &self,
        cell_count: usize,
        sum_window: impl Fn(Range<usize>) -> (WindowMoments, I),
    ) -> [f32; BATCH_SIZE] {
        if let ScanStatistic::MaxDeviance = self.statistic {
            return compute_max_deviances(self.sample, cell_count, sum_window);
        }
        // Positive floats have the order of their bits, and an integer maximum needs no branch.
        let mut max_bits = [0i32; BATCH_SIZE];
        let mut chi_squares = [0.0f32; BATCH_SIZE];
        let mut degrees_of_freedom = -1.0f32;
        for cells in self.statistic.enumerate_windows(cell_count) {
            let (WindowMoments { variance, asymmetry }, excesses) = sum_window(cells);
            if variance == 0.0 {
                continue;
            }
            let inverse_sd = variance.sqrt().recip();
            let z_scores = excesses.map(|excess| excess * inverse_sd);
            if let ScanStatistic::ChiSquared { .. } = self.statistic {
                degrees_of_freedom += 1.0;
                for (chi_squared, z_score) in chi_squares.iter_mut().zip(z_scores) {
                    *chi_squared += z_score * z_score;
                }
            } else {
                let skewness = compute_count_skewness(asymmetry, inverse_sd);
                for (bits, z_score) in max_bits.iter_mut().zip(z_scores) {
                    let square = compute_skew_corrected_square(z_score, skewness);
                    *bits = (*bits).max(square.to_bits().cast_signed());
                }
            }
        }
        match self.statistic {
            ScanStatistic::ChiSquared { .. } => chi_squares
                .map(|chi_squared| normalise_chi_squared(chi_squared, degrees_of_freedom)),
            ScanStatistic::MaxExcess { .. } | ScanStatistic::MaxDeviance => {
                max_bits.map(|bits| f32::from_bits(bits.cast_unsigned()))
            }
        }
    }

    fn sum_targets(&self, binning: &B, row_targets: &[[f32; MAX_MODEL_COUNT]]) -> CellSums {
        let cell_count = binning.count_cells();
        let mut row_counts = vec![0.0; cell_count];
        let mut target_sums = vec![[0.0; MAX_MODEL_COUNT]; cell_count];
        dispatch!(Level::new(), _simd => {
            let chunks = row_targets.chunks(CHUNK_ROW_COUNT);
            for (first_row, chunk) in (0..).step_by(CHUNK_ROW_COUNT).zip(chunks) {
                let mut cell_indices = vec![0; chunk.len()];
                binning.assign_cell_indices(self.sample, first_row, &mut cell_indices);
                let cells = cell_indices.into_iter().map(usize::from);
                for (row, (cell, targets)) in (first_row..).zip(cells.zip(chunk)) {
                    let sums = &mut target_sums[cell];
                    *sums = std::array::from_fn(|vector| sums[vector] + targets[vector]);
                    row_counts[cell] += self.sample.get_relative_variance(row);
                }
            }
        });
        CellSums { row_counts, target_sums }
    }

    /// Evaluates `binning` on the target vector at index `vector`, and selects the windows of a model.
    fn fit_binning<'a>(
        &self,
        binning: &'a B,
        sums: &CellSums,
        vector: usize,
        target_variance: f32,
    ) -> BinningFit<'a, B> {
        let nonempty_windows =
            self.statistic.enumerate_windows(binning.count_cells()).filter_map(|cells| {
                let row_count: f32 = sums.row_counts[cells.clone()].iter().sum();
                let target_sum: f32 =
                    sums.target_sums[cells.clone()].iter().map(|sums| sums[vector]).sum();
                let mut z_score = target_sum / ((row_count + 1.0) * target_variance).sqrt();
                if matches!(self.statistic, ScanStatistic::MaxDeviance) && z_score > 0.0 {
                    let bonus = get_window_bonus(&cells, binning.count_cells());
                    z_score =
                        (convert_to_deviance(self.sample, z_score, row_count + 1.0) + bonus).sqrt();
                }
                let excess = f64::from(target_sum / (row_count + 1.0));
                (row_count > 0.0).then_some((z_score, ScanWindow { binning, cells, excess }))
            });
        let (z_score, windows) = if let ScanStatistic::ChiSquared { .. } = self.statistic {
            let (z_scores, windows): (Vec<f32>, Vec<_>) = nonempty_windows.unzip();
            let chi_squared = z_scores.iter().map(|z_score| z_score * z_score).sum();
            (normalise_chi_squared(chi_squared, z_scores.len() as f32 - 1.0), windows)
        } else {
            let (z_score, window) = nonempty_windows
                .max_by(|(left, _), (right, _)| left.total_cmp(right))
                .expect("the sample is not empty, so at least one cell has rows");
            (z_score, vec![window])
        };
        BinningFit { statistic: z_score.max(0.0).powi(2), windows }
    }
}

/// Returns the normal score of `chi_squared`, by Fisher's approximation.
#[inline(always)]
fn normalise_chi_squared(chi_squared: f32, degrees_of_freedom: f32) -> f32 {
    (2.0 * chi_squared).sqrt() - (2.0 * degrees_of_freedom.max(1.0)).sqrt()
}

/// Returns every subset of `set_size` columns, or `max_set_count` random ones if there are more.
/// Subsets of size 1 are never sampled.
fn select_column_sets(
    column_count: usize,
    set_size: usize,
    max_set_count: usize,
    seed: Seed,
) -> Vec<Vec<usize>> {
    let set_count = (0..set_size).fold(1.0, |product, index| {
        product * (column_count as f64 - index as f64) / (index + 1) as f64
    });
    if set_size > 1 && set_count > max_set_count as f64 {
        return Vec::from_fn(max_set_count, |index| {
            seed.child(index).sample(column_count, set_size)
        });
    }
    let mut sets: Vec<Vec<usize>> = vec![Vec::new()];
    for _ in 0..set_size {
        let extended_sets = sets.iter().flat_map(|set| {
            let first_column = set.last().map_or(0, |column| column + 1);
            (first_column..column_count).map(move |column| [set, &[column][..]].concat())
        });
        sets = extended_sets.collect();
    }
    sets
}
