//! Finds the box in which two samples differ most, by coordinate ascent on a likelihood ratio.

use std::ops::Range;

use rayon::prelude::*;
use sigtest_core::{Data, Result};
use sigtest_numerics::stats::argsort;

const MAX_CUT_COUNT: usize = 3;
/// The width of a bin in the log odds of the pooled quantile, so bins are finest in the tails.
const LOG_ODDS_STEP: f64 = 0.1;
/// With more columns than this, the bins widen so that the number of intervals stays constant.
const FULL_RESOLUTION_COLUMN_COUNT: f64 = 30.0;
/// The approximate number of independent intervals in one column, which sets the penalty of a cut.
const INDEPENDENT_INTERVAL_COUNT: f64 = 200.0;
/// An excess in a box is a deficit in its complement. Of the two, the one that holds less of the
/// background describes the difference.
const MAX_BACKGROUND_FRACTION: f64 = 0.5;
/// A signal adds events, so a deficit's statistic is multiplied by this.
const DEFICIT_FACTOR: f64 = 0.8;

/// A cut is trimmed to half of its width if that keeps this fraction of the statistic. Otherwise a few
/// remote rows would set its bounds.
const TRIMMED_STATISTIC_FRACTION: f64 = 0.9;

/// Whether a box holds more or fewer experimental rows than expected.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Excess,
    Deficit,
}

/// An interval of bins in one column.
#[derive(Clone)]
pub(super) struct Cut {
    pub column: usize,
    pub bins: Range<usize>,
}

/// The intersection of cuts in distinct columns.
#[derive(Clone)]
pub(super) struct FittedBox {
    pub cuts: Vec<Cut>,
    pub direction: Direction,
    statistic: f64,
}

/// The background rows followed by the experimental rows, binned without regard to their labels.
pub(super) struct BinnedSamples {
    /// For each column, the bin of each row. Bins are consecutive from 0, and none is empty.
    bins: Vec<Vec<u8>>,
    /// For each column, the smallest and the largest value in each bin.
    extents: Vec<Vec<[f64; 2]>>,
    /// For each row, its weight in the background and in the experimental sample, one of which is 0.
    /// Each sample's weights sum to its effective size.
    weights: Vec<[f64; 2]>,
}

impl BinnedSamples {
    /// Bins the columns of the background and the experimental sample by their `normal_scores`, which
    /// tie the values that the search tied.
    pub fn new(samples: &[Data; 2], normal_scores: &[Data; 2]) -> Result<Self> {
        let column_count = samples[0].columns();
        let coarsening = (column_count as f64 / FULL_RESOLUTION_COLUMN_COUNT).sqrt();
        let step = LOG_ODDS_STEP * coarsening.clamp(1.0, 8.0);
        let bin_column = |column: usize| {
            let pool_column = |pair: &[Data; 2]| -> Result<Vec<f64>> {
                Ok([pair[0].column(column)?, pair[1].column(column)?].concat())
            };
            let bins = assign_bins(&pool_column(normal_scores)?, step);
            let bin_count = bins.iter().max().map_or(0, |&bin| usize::from(bin) + 1);
            let mut extents = vec![[f64::INFINITY, f64::NEG_INFINITY]; bin_count];
            for (&bin, value) in bins.iter().zip(pool_column(samples)?) {
                let [low, high] = &mut extents[usize::from(bin)];
                (*low, *high) = (low.min(value), high.max(value));
            }
            Ok((bins, extents))
        };
        let mut weights = Vec::new();
        for (index, sample) in samples.iter().enumerate() {
            let scale = sample.effective_rows() / sample.total_weight();
            weights.extend((0..sample.rows()).map(|row| {
                let mut pair = [0.0; 2];
                pair[index] = scale * sample.weight(row);
                pair
            }));
        }
        let (bins, extents) =
            (0..column_count).into_par_iter().map(bin_column).collect::<Result<_>>()?;
        Ok(Self { bins, extents, weights })
    }

    pub fn count_rows(&self) -> usize {
        self.weights.len()
    }

    /// Returns the smallest and the largest value in `bins` of `column`.
    pub fn get_extent(&self, column: usize, bins: &Range<usize>) -> [f64; 2] {
        let extents = &self.extents[column];
        [extents[bins.start][0], extents[bins.end - 1][1]]
    }

    /// Returns whether `cut` includes the first bin of its column, and whether it includes the last.
    pub fn find_open_sides(&self, cut: &Cut) -> [bool; 2] {
        [cut.bins.start == 0, cut.bins.end == self.extents[cut.column].len()]
    }

    /// Returns whether `row` passes all `cuts`.
    pub fn contains_row(&self, cuts: &[Cut], row: usize) -> bool {
        cuts.iter().all(|cut| cut.bins.contains(&self.bins[cut.column][row].into()))
    }

    /// Fits a box to `rows`, in one of `directions`. A cut is added only if it raises the statistic by
    /// more than the best of that many noise intervals would. Returns `None` if no interval differs.
    pub fn fit_box(&self, rows: &[usize], directions: &[Direction]) -> Option<FittedBox> {
        let totals = [0, 1].map(|sample| rows.iter().map(|&row| self.weights[row][sample]).sum());
        let penalty = 2.0 * (INDEPENDENT_INTERVAL_COUNT * self.bins.len() as f64).ln();
        let add_cut = |cuts: &[Cut], direction| self.add_best_cut(cuts, direction, rows, totals);
        let fit_direction = |&direction: &Direction| {
            let mut fitted = add_cut(&[], direction)?;
            while fitted.cuts.len() < MAX_CUT_COUNT
                && let Some(extended) = add_cut(&fitted.cuts, direction)
                && extended.statistic > fitted.statistic + penalty
            {
                fitted = extended;
                // The earlier cuts were chosen without the new one, so each is chosen again.
                for _ in 0..fitted.cuts.len() {
                    fitted = add_cut(&fitted.cuts[1..], direction)?;
                }
            }
            Some(fitted)
        };
        let get_criterion = |fitted: &FittedBox| match fitted.direction {
            Direction::Excess => fitted.statistic - penalty * fitted.cuts.len() as f64,
            Direction::Deficit => {
                DEFICIT_FACTOR * fitted.statistic - penalty * fitted.cuts.len() as f64
            }
        };
        let boxes = directions.iter().filter_map(fit_direction);
        let mut fitted =
            boxes.max_by(|left, right| get_criterion(left).total_cmp(&get_criterion(right)))?;
        for index in 0..fitted.cuts.len() {
            self.trim_cut(&mut fitted, index, rows, totals);
        }
        Some(fitted)
    }

    /// Replaces the cut at `index` by the best interval of half its width, if that is nearly as good.
    fn trim_cut(&self, fitted: &mut FittedBox, index: usize, rows: &[usize], totals: [f64; 2]) {
        let Cut { column, bins } = &fitted.cuts[index];
        let compute_width = |bins: &Range<usize>| {
            let [low, high] = self.get_extent(*column, bins);
            high - low
        };
        let max_width = compute_width(bins) / 2.0;
        let mut other_cuts = fitted.cuts.clone();
        other_cuts.remove(index);
        let histogram = self.build_histogram(*column, &self.filter_rows(&other_cuts, rows));
        let is_narrow = |bins: &Range<usize>| compute_width(bins) < max_width;
        if let Some((statistic, narrow_bins)) =
            find_best_interval(&histogram, totals, fitted.direction, is_narrow)
            && statistic >= TRIMMED_STATISTIC_FRACTION * fitted.statistic
        {
            fitted.cuts[index].bins = narrow_bins;
            fitted.statistic = statistic;
        }
    }

    fn filter_rows(&self, cuts: &[Cut], rows: &[usize]) -> Vec<usize> {
        rows.iter().copied().filter(|&row| self.contains_row(cuts, row)).collect()
    }

    /// Returns the weights of both samples in each bin of `column`.
    fn build_histogram(&self, column: usize, rows: &[usize]) -> Vec<[f64; 2]> {
        let mut histogram = vec![[0.0; 2]; self.extents[column].len()];
        for &row in rows {
            let counts = &mut histogram[usize::from(self.bins[column][row])];
            *counts = add_counts(*counts, self.weights[row]);
        }
        histogram
    }

    /// Returns `cuts` followed by the best interval of any other column.
    fn add_best_cut(
        &self,
        cuts: &[Cut],
        direction: Direction,
        rows: &[usize],
        totals: [f64; 2],
    ) -> Option<FittedBox> {
        let rows = self.filter_rows(cuts, rows);
        let scan_column = |column: usize| {
            let histogram = self.build_histogram(column, &rows);
            let (statistic, bins) = find_best_interval(&histogram, totals, direction, |_| true)?;
            Some((statistic, Cut { column, bins }))
        };
        let (statistic, cut) = (0..self.bins.len())
            .into_par_iter()
            .filter(|&column| cuts.iter().all(|cut| cut.column != column))
            .filter_map(scan_column)
            .max_by(|left, right| {
                left.0.total_cmp(&right.0).then(right.1.column.cmp(&left.1.column))
            })?;
        Some(FittedBox { cuts: [cuts, &[cut]].concat(), direction, statistic })
    }
}

/// Returns the bin of each value, for bins of width `step` in the log odds of the midrank.
fn assign_bins(values: &[f64], step: f64) -> Vec<u8> {
    let row_count = values.len() as f64;
    // The log odds span 2 ln(2 × `row_count`), which must fit in 256 bins.
    let step = step.max((2.0 * row_count).ln() / 126.0);
    let mut bins = vec![0; values.len()];
    let mut rank = 0.0;
    let mut bin = 0;
    let mut previous_level = None;
    for tied_rows in argsort(values).chunk_by(|&left, &right| values[left] == values[right]) {
        let midrank = rank + tied_rows.len() as f64 / 2.0;
        let level = ((midrank / (row_count - midrank)).ln() / step).floor();
        bin += u8::from(previous_level.replace(level).is_some_and(|previous| previous < level));
        tied_rows.iter().for_each(|&row| bins[row] = bin);
        rank += tied_rows.len() as f64;
    }
    bins
}

fn add_counts(left: [f64; 2], right: [f64; 2]) -> [f64; 2] {
    [left[0] + right[0], left[1] + right[1]]
}

/// Returns the largest G statistic in `direction` over the allowed intervals of `histogram`, and its
/// bins. An interval that reaches the first or last occupied bin is open on that side.
fn find_best_interval(
    histogram: &[[f64; 2]],
    totals: [f64; 2],
    direction: Direction,
    is_allowed: impl Fn(&Range<usize>) -> bool,
) -> Option<(f64, Range<usize>)> {
    let occupied: Vec<usize> =
        (0..histogram.len()).filter(|&bin| histogram[bin] != [0.0; 2]).collect();
    let total = totals[0] + totals[1];
    let mut best_statistic = 1e-9;
    let mut best_bins = None;
    for first in 0..occupied.len() {
        let mut sums = [0.0; 2];
        for last in first..occupied.len() {
            sums = add_counts(sums, histogram[occupied[last]]);
            // Negative weights can take a sum outside its range.
            let counts = [0, 1].map(|sample| sums[sample].min(totals[sample]).max(0.0));
            if counts[0] > MAX_BACKGROUND_FRACTION * totals[0] {
                break;
            }
            let contrast = counts[1] * totals[0] - counts[0] * totals[1];
            let inside = counts[0] + counts[1];
            // G is at most twice Pearson's statistic, which needs no logarithm.
            let can_improve = 2.0 * total * contrast * contrast
                > best_statistic * inside * (total - inside) * totals[0] * totals[1];
            if can_improve && (contrast > 0.0) == (direction == Direction::Excess) {
                let statistic = compute_g_statistic(counts, totals);
                let start = if first == 0 { 0 } else { occupied[first] };
                let end =
                    if last + 1 == occupied.len() { histogram.len() } else { occupied[last] + 1 };
                if statistic > best_statistic && is_allowed(&(start..end)) {
                    best_statistic = statistic;
                    best_bins = Some(start..end);
                }
            }
        }
    }
    Some((best_statistic, best_bins?))
}

/// Returns twice the log-likelihood ratio of two binomial fractions against a common one.
fn compute_g_statistic(counts: [f64; 2], totals: [f64; 2]) -> f64 {
    let compute_log_likelihood = |count: f64, total: f64| {
        let parts = [count, total - count].into_iter().filter(|&part| part > 0.0);
        parts.map(|part| part * (part / total).ln()).sum::<f64>()
    };
    2.0 * (compute_log_likelihood(counts[0], totals[0])
        + compute_log_likelihood(counts[1], totals[1])
        - compute_log_likelihood(counts[0] + counts[1], totals[0] + totals[1]))
}
