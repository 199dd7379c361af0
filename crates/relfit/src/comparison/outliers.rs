//! Limits the influence on a test of rows that are extreme, but not enough for the screening.

use gmm::Mixture;
use gmm::internal::reduce_components;
use sigtest_core::{Data, Result};
use sigtest_numerics::stats::compute_range;

/// A component that holds at most this many rows fits outliers and is not a cluster.
const MAX_OUTLIER_COUNT: usize = 2;

/// Returns the log density of `mixture` at the Mahalanobis distance that the maximum over `row_count`
/// Gaussian rows exceeds with probability below 1%, from the component mean with the lowest density.
pub(crate) fn compute_min_log_density(mixture: &Mixture, row_count: usize) -> Result<f64> {
    let varying_count = mixture.columns() - mixture.left_out().len();
    let distance = (varying_count as f64).sqrt() + (2.0 * (100.0 * row_count as f64).ln()).sqrt();
    let [min_log_density, _] =
        compute_range(mixture.log_density(&Data::from_rows(mixture.means())?)?);
    Ok(min_log_density - distance * distance / 2.0)
}

/// Merges `mixture` down to `component_count` components, dropping any whose weight corresponds to
/// at most `MAX_OUTLIER_COUNT` of `row_count` rows.
pub(crate) fn merge_components(
    mixture: &Mixture,
    component_count: usize,
    row_count: usize,
) -> Result<Mixture> {
    let min_weight = (MAX_OUTLIER_COUNT as f64 + 0.5) / row_count as f64;
    reduce_components(mixture, component_count, min_weight)
}
