//! The checks of problem size that EM and k-means share.

use sigtest_core::{Data, Error, Result, check};

use super::covariance::Covariance;

pub(crate) const MAX_COMPONENT_COUNT: usize = 10_000;
pub(crate) const MAX_START_COUNT: usize = 10_000;
const MAX_FULL_COVARIANCE_COLUMNS: f64 = 2000.0;
const MAX_COVARIANCE_ENTRIES: f64 = 2e7;

/// Requires at least `max(component_count, 2)` rows of nonzero weight.
pub(crate) fn check_row_count(data: &Data, component_count: usize) -> Result<()> {
    let min_row_count = component_count.max(2);
    let row_count = match data.weights() {
        Some(weights) => weights.iter().filter(|&&weight| weight != 0.0).count(),
        None => data.rows(),
    };
    if row_count < min_row_count {
        return Err(Error::TooFewRows {
            what: "the mixture",
            needed: min_row_count,
            found: row_count,
            remedy: "add rows, or lower `component_count` or `cluster_count`",
        });
    }
    Ok(())
}

/// Rejects a model whose covariances would exceed the memory limits.
pub(crate) fn check_model_size(
    family: Covariance,
    component_count: usize,
    column_count: usize,
) -> Result<()> {
    check::count("the number of components", component_count, MAX_COMPONENT_COUNT)?;
    let remedy = "use `Covariance::Diagonal` or fewer components, or project with \
                  `Data::principal_components`";
    let entries_per_column = if family.is_full() { column_count as f64 } else { 1.0 };
    check::size(
        "the number of columns with full covariances",
        entries_per_column,
        MAX_FULL_COVARIANCE_COLUMNS,
        remedy,
    )?;
    let entry_count = entries_per_column * column_count as f64 * component_count as f64;
    check::size("the number of covariance entries", entry_count, MAX_COVARIANCE_ENTRIES, remedy)
}
