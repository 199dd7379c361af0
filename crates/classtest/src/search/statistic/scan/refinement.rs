//! Coordinate ascent on the boundaries of a box. A cell of a fixed grid detects an excess, but seldom
//! matches its extent.

use crate::search::model::region::{Constraint, Interval, Region};
use crate::search::sample::normal_scores::{QUANTILE_BIN_COUNT, QUANTILE_BIN_EDGES};
use crate::search::sample::pooled::PooledSample;
use crate::search::statistic::compute_target_variance;

/// The number of equiprobable bins whose edges are the candidate boundaries.
const BOUNDARY_BIN_COUNT: usize = 64;
const QUANTILE_BINS_PER_BOUNDARY_BIN: usize = QUANTILE_BIN_COUNT / BOUNDARY_BIN_COUNT;
/// The increase in the squared z-score that is required to constrain another column.
const ADDED_COLUMN_PENALTY: f32 = 12.0;
const ITERATION_COUNT: usize = 3;

/// In each iteration, optimises every interval of `region` given the others, then constrains one
/// more column if its gain exceeds [`ADDED_COLUMN_PENALTY`].
pub(super) fn refine_region(mut region: Region, sample: &PooledSample, targets: &[f32]) -> Region {
    let edges: Vec<f32> = (1..BOUNDARY_BIN_COUNT)
        .map(|bin| QUANTILE_BIN_EDGES[bin * QUANTILE_BINS_PER_BOUNDARY_BIN - 1])
        .collect();
    let penalty = ADDED_COLUMN_PENALTY * compute_target_variance(targets);
    let fit_column = |rows: &[u32], column: usize| {
        fit_interval(rows, &sample.quantile_bins[column], targets, &edges)
    };
    for _ in 0..ITERATION_COUNT {
        for index in 0..region.constraints.len() {
            let column = region.constraints[index].column;
            let fit = fit_column(&select_rows(&region, sample, Some(column)), column);
            region.constraints[index].interval = fit.interval;
            region.excess = fit.mean_target.into();
        }
        let rows = select_rows(&region, sample, None);
        let target_sum: f32 = rows.iter().map(|&row| targets[row as usize]).sum();
        let current_objective = target_sum.powi(2) / (rows.len() + 1) as f32;
        let best_addition = (0..sample.column_count)
            .filter(|&column| {
                region.constraints.iter().all(|constraint| constraint.column != column)
            })
            .map(|column| (column, fit_column(&rows, column)))
            .max_by(|(_, left), (_, right)| left.objective.total_cmp(&right.objective));
        if let Some((column, fit)) = best_addition
            && fit.objective > current_objective + penalty
        {
            region.constraints.push(Constraint { column, interval: fit.interval });
            region.excess = fit.mean_target.into();
        }
    }
    region
}

/// Returns the indices of the rows in `region`, without its constraint on `ignored_column`.
fn select_rows(region: &Region, sample: &PooledSample, ignored_column: Option<usize>) -> Vec<u32> {
    (0..)
        .zip(sample.points.chunks_exact(sample.column_count))
        .filter(|(_, point)| region.contains_point(point, ignored_column))
        .map(|(row, _)| row)
        .collect()
}

struct IntervalFit {
    interval: Interval,
    /// (Σ target)² / (row count + 1): the squared z-score times the target variance.
    objective: f32,
    mean_target: f32,
}

/// Returns the interval of one column in which the `targets` of `rows` have the most significant
/// positive sum.
fn fit_interval(rows: &[u32], quantile_bins: &[u8], targets: &[f32], edges: &[f32]) -> IntervalFit {
    let mut histogram = [[0.0f32; 2]; BOUNDARY_BIN_COUNT];
    for &row in rows {
        let bin = usize::from(quantile_bins[row as usize]) / QUANTILE_BINS_PER_BOUNDARY_BIN;
        let [target_sum, row_count] = histogram[bin];
        histogram[bin] = [target_sum + targets[row as usize], row_count + 1.0];
    }
    let interval = Interval::from_bins(edges, 0, BOUNDARY_BIN_COUNT);
    let mut best_fit = IntervalFit { interval, objective: 0.0, mean_target: 0.0 };
    for start in 0..BOUNDARY_BIN_COUNT {
        let mut target_sum = 0.0;
        let mut row_count = 1.0;
        for (end, [bin_target_sum, bin_row_count]) in (start + 1..).zip(&histogram[start..]) {
            target_sum += bin_target_sum;
            row_count += bin_row_count;
            let objective = target_sum * target_sum / row_count;
            if target_sum > 0.0 && objective > best_fit.objective {
                let interval = Interval::from_bins(edges, start, end);
                best_fit = IntervalFit { interval, objective, mean_target: target_sum / row_count };
            }
        }
    }
    best_fit
}
