//! The mean silhouette width (Rousseeuw 1987).

use sigtest_core::Data;
use sigtest_numerics::linalg::compute_squared_distance;
use sigtest_numerics::stats::compute_mean;

/// The cost is quadratic in the row count, so it is computed on a subsample of at most this size.
pub(super) const MAX_SILHOUETTE_ROW_COUNT: usize = 2000;

/// Returns the mean over `rows` of (b − a) / max(a, b), where a is the mean distance to the other rows
/// of the same cluster and b to those of the nearest other cluster. A row without a or b contributes 0.
pub(super) fn compute_mean_silhouette(
    x: &Data,
    labels: &[usize],
    cluster_count: usize,
    rows: &[usize],
) -> f64 {
    let compute_width = |&row: &usize| {
        let mut distance_sums = vec![0.0; cluster_count];
        let mut row_counts = vec![0usize; cluster_count];
        for &other_row in rows.iter().filter(|&&other_row| other_row != row) {
            distance_sums[labels[other_row]] +=
                compute_squared_distance(x.row(row), x.row(other_row)).sqrt();
            row_counts[labels[other_row]] += 1;
        }
        let compute_mean_distance = |cluster: usize| {
            (row_counts[cluster] > 0).then(|| distance_sums[cluster] / row_counts[cluster] as f64)
        };
        let nearest_cluster_distance = (0..cluster_count)
            .filter(|&cluster| cluster != labels[row])
            .filter_map(compute_mean_distance)
            .reduce(f64::min);
        compute_mean_distance(labels[row])
            .zip(nearest_cluster_distance)
            .map_or(0.0, |(a, b)| (b - a) / a.max(b).max(1e-300))
    };
    compute_mean(&rows.iter().map(compute_width).collect::<Vec<_>>())
}
