//! Input validation and row selection for every two-sample test.

mod sizes;

use sigtest_core::internal::{copy_column_names, replace_values};
use sigtest_core::{Data, Error, Result, check};
use sigtest_numerics::stats::compute_mean;

pub use sizes::Sizes;

/// [`validate_weighted_pair`] for the tests that accept weights on the background only.
pub(crate) fn validate_sample_pair(
    background: &Data,
    experimental: &Data,
    min_row_count: usize,
) -> Result<(Data, Sizes)> {
    if experimental.weights().is_some() {
        let remedy = "use `Search`, which does, or call `Data::without_weights`";
        return Err(Error::Weighted { what: "`experimental` in this test", remedy });
    }
    validate_weighted_pair(background, experimental, min_row_count)
}

/// Validates two samples. Returns `experimental` in the column order of `background`, and the sizes.
pub(crate) fn validate_weighted_pair(
    background: &Data,
    experimental: &Data,
    min_row_count: usize,
) -> Result<(Data, Sizes)> {
    let experimental = background.aligned(experimental)?;
    check::rows("`background`", min_row_count, background.effective_rows().round() as usize)?;
    check::rows("`experimental`", min_row_count, experimental.effective_rows().round() as usize)?;
    let sizes = Sizes::from_samples(background, &experimental);
    Ok((experimental, sizes))
}

/// Whether any two `weights` differ. Equally weighted rows are exchangeable, like unweighted ones.
pub(crate) fn has_unequal_weights(weights: Option<&[f64]>) -> bool {
    weights.is_some_and(|weights| weights.iter().any(|&weight| weight != weights[0]))
}

/// Selects those of `row_indices` whose weight is positive, since classifiers accept no others.
pub(crate) fn select_training_rows(
    data: &Data,
    row_indices: impl IntoIterator<Item = usize>,
) -> Result<Data> {
    let row_indices: Vec<usize> =
        row_indices.into_iter().filter(|&row| data.weight(row) > 0.0).collect();
    check::rows("the training set (rows with positive weights)", 1, row_indices.len())?;
    data.select_rows(&row_indices)
}

/// Returns `data` in the column order of a validated pair. Both samples are consulted, because
/// `experimental` may have column names when `background` has none.
pub(crate) fn align_to_pair(data: &Data, background: &Data, experimental: &Data) -> Result<Data> {
    experimental.aligned(&background.aligned(data)?)
}

/// Selects the rows of `signal` with positive weight, in the column order of a validated pair.
pub(crate) fn select_signal_training_rows(
    signal: &Data,
    background: &Data,
    experimental: &Data,
) -> Result<Data> {
    select_training_rows(&align_to_pair(signal, background, experimental)?, 0..signal.rows())
}

/// Returns `data` with other row-major `values`, and the same names and weights.
pub(crate) fn replace_all_values(data: &Data, values: Vec<f64>) -> Result<Data> {
    Ok(copy_column_names(replace_values(data, data.columns(), values)?, data))
}

/// Returns `data` with its weights, if any, rescaled to a mean of 1.
pub(crate) fn normalise_weights(data: &Data) -> Result<Data> {
    let Some(weights) = data.weights() else { return Ok(data.clone()) };
    let mean_weight = compute_mean(weights);
    data.clone().with_weights(weights.iter().map(|weight| weight / mean_weight).collect())
}
