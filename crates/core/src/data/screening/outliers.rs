//! Finds gross outliers: a few rows that a wide gap separates from all others.

use rayon::prelude::*;
use sigtest_numerics::linalg::Pca;
use sigtest_numerics::stats::{compute_mean, compute_variance};

use super::values::{MAX_NARROW_COLUMN_COUNT, copy_column, find_varying_columns};
use crate::data::{centre_columns, has_mixed_units};
use crate::error::EIGENDECOMPOSITION_ERROR;
use crate::{Data, Result};

/// The gap, in standard deviations of the other values, that marks an outlier in many rows.
const MIN_GAP: f64 = 4.0;
/// The gap for a marker of a missing value, such as −999, in any number of rows.
const MIN_MARKER_GAP: f64 = 20.0;
/// A direction is estimated from at most this many rows.
const MAX_WHITENING_ROW_COUNT: usize = 20_000;

/// A row beyond a gap of `gap` standard deviations.
struct Outlier {
    row: usize,
    gap: f64,
}

/// The indices of at most `max_count` outliers, in increasing order.
///
/// A row is an outlier by one of its values or by its Mahalanobis distance. In many columns, where
/// most rows are extreme in some column, only its Euclidean distance counts.
pub(super) fn find_outlier_rows(
    data: &Data,
    min_cluster_size: usize,
    max_count: usize,
) -> Result<Vec<usize>> {
    let varying = find_varying_columns(data);
    let max_group_size = (min_cluster_size - 1).min(data.rows() / 10);
    let mut outliers: Vec<Outlier> = Vec::new();
    if varying.len() <= MAX_NARROW_COLUMN_COUNT {
        outliers.par_extend(varying.par_iter().flat_map_iter(|&column| {
            let values = copy_column(data, column);
            let negated: Vec<f64> = values.iter().map(|value| -value).collect();
            [values, negated]
                .into_iter()
                .flat_map(|values| find_upper_outliers(&values, max_group_size))
        }));
    }
    if varying.len() > 1 {
        outliers
            .extend(find_upper_outliers(&compute_distances(data, varying.len())?, max_group_size));
    }
    outliers.sort_by(|a, b| b.gap.total_cmp(&a.gap));
    let mut rows = std::collections::BTreeSet::new();
    for outlier in outliers {
        if rows.len() < max_count {
            rows.insert(outlier.row);
        }
    }
    let retained: Vec<usize> = (0..data.rows()).filter(|row| !rows.contains(row)).collect();
    let has_spread = rows.is_empty() || data.select_rows(&retained)?.moments().varying().is_ok();
    Ok(if has_spread { rows.into_iter().collect() } else { Vec::new() })
}

/// The rows above the lowest gap that leaves at most `max_group_size` rows, or one marker, above it.
fn find_upper_outliers(values: &[f64], max_group_size: usize) -> Vec<Outlier> {
    let row_count = values.len();
    let max_value = values.iter().copied().fold(f64::MIN, f64::max);
    let marker_count = values.iter().filter(|&&value| value == max_value).count();
    let is_marker =
        is_all_nines(max_value) && marker_count > max_group_size && marker_count <= row_count / 10;
    let trimmed_count = if is_marker { marker_count } else { max_group_size };

    // The usual case needs no selection: in many rows, a gap of `MIN_GAP` puts the maximum further out.
    let max_z = (max_value - compute_mean(values)) / compute_variance(values).sqrt();
    if !is_marker && row_count >= 50 * max_group_size && max_z < MIN_GAP {
        return Vec::new();
    }

    // Both ends are trimmed, so that outliers at one end do not mask those at the other.
    let mut ordered = values.to_vec();
    ordered.select_nth_unstable_by(trimmed_count, f64::total_cmp);
    let upper = &mut ordered[trimmed_count..];
    let bulk_count = upper.len() - trimmed_count;
    upper.select_nth_unstable_by(bulk_count - 1, f64::total_cmp);
    upper[bulk_count - 1..].sort_unstable_by(f64::total_cmp);
    let bulk = &upper[..bulk_count];
    let (mean, sd) = (compute_mean(bulk), compute_variance(bulk).sqrt());

    // The standard deviation of few trimmed values is too small and uncertain.
    let min_gap =
        if is_marker { MIN_MARKER_GAP } else { MIN_GAP } * (1.0 + 40.0 / row_count as f64);
    // In a heavy tail, gaps grow in proportion to the distance from the centre.
    let is_gap = |[low, high]: &&[f64; 2]| {
        sd > 1e-12 * mean.abs() && high - low > (min_gap * sd).max(0.5 * (low - mean))
    };
    let Some(&[low, high]) = upper[bulk_count - 1..].array_windows().find(is_gap) else {
        return Vec::new();
    };
    let rows = (0..row_count).filter(|&row| values[row] >= high);
    rows.map(|row| Outlier { row, gap: (values[row] - low) / sd }).collect()
}

/// Whether `value` is ±99, ±999, ±9999 or the like. Other repeated values can be a real cluster.
fn is_all_nines(value: f64) -> bool {
    (2..16).any(|digit_count| value.abs() + 1.0 == 10f64.powi(digit_count))
}

/// Each row's distance from the centre: leave-one-out Mahalanobis if the rows support it, and
/// otherwise Euclidean.
fn compute_distances(data: &Data, varying_count: usize) -> Result<Vec<f64>> {
    let row_count = data.rows();
    let moments = data.moments();
    let is_whitened = varying_count <= MAX_NARROW_COLUMN_COUNT.min(row_count / 10)
        && row_count <= MAX_WHITENING_ROW_COUNT;
    if is_whitened {
        let centred = centre_columns(&data.standardise()?, &vec![0.0; data.columns()]);
        let pca = Pca::fit_exact(&centred, varying_count).ok_or(EIGENDECOMPOSITION_ERROR)?;
        let leverages = pca.unit_scores.row_iter().map(|row| row.norm_squared());
        let get_distance =
            |leverage: f64| (leverage / (1.0 - leverage).max(1.0 / row_count as f64)).sqrt();
        return Ok(leverages.map(get_distance).collect());
    }
    let is_standardised = varying_count <= MAX_NARROW_COLUMN_COUNT && has_mixed_units(data);
    let scales: Vec<f64> = moments
        .sds
        .iter()
        .map(|&sd| if is_standardised && sd > 0.0 { sd.recip() } else { 1.0 })
        .collect();
    let get_distance = |row: &[f64]| {
        let deviations = row.iter().zip(&moments.means).zip(&scales);
        deviations
            .map(|((value, mean), scale)| ((value - mean) * scale).powi(2))
            .sum::<f64>()
            .sqrt()
    };
    Ok(data.values().par_chunks_exact(data.columns()).map(get_distance).collect())
}
