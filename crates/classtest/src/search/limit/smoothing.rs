//! Removes the sampling error from the effect of a nuisance parameter on the bins.
//!
//! That error would let the data constrain the parameter too tightly, and bias the signal count.

use nalgebra::{Matrix2, Vector2};

use super::bins::Histogram;

/// Returns the change in each bin's fraction from `nominal` to `varied`. The relative changes are
/// shrunk towards a line in the bin index, by the fraction of their scatter that is sampling error
/// (James and Stein). The last bin holds the remainder, so the changes sum to 0.
pub(super) fn compute_smoothed_changes(nominal: &Histogram, varied: &Histogram) -> Vec<f64> {
    let samples = [nominal, varied].map(|histogram| (histogram, histogram.compute_total()));
    // For each bin but the last: the change, its inverse variance, and the regressors.
    let terms = Vec::from_fn(nominal.bins.len() - 1, |index| {
        let [from, to] = samples.map(|(histogram, _)| histogram.compute_fraction(index));
        let [from_variance, to_variance] = samples.map(|(histogram, total)| {
            (histogram.bins[index].sum_of_squares / total.sum.powi(2))
                .max(total.count_effective_rows().powi(-2))
        });
        (
            to - from,
            (from_variance + to_variance).recip(),
            (from + to) * Vector2::new(1.0, index as f64),
        )
    });
    let mut changes: Vec<f64> = terms.iter().map(|&(change, ..)| change).collect();
    let information: Matrix2<f64> = terms
        .iter()
        .map(|&(_, precision, regressors)| precision * regressors * regressors.transpose())
        .sum();
    if terms.len() > 2
        && let Some(covariance) = information.try_inverse()
    {
        let score: Vector2<f64> = terms
            .iter()
            .map(|&(change, precision, regressors)| precision * change * regressors)
            .sum();
        let residuals: Vec<f64> = terms
            .iter()
            .map(|(change, _, regressors)| change - regressors.dot(&(covariance * score)))
            .collect();
        let chi_squared: f64 = terms
            .iter()
            .zip(&residuals)
            .map(|((_, precision, _), residual)| precision * residual * residual)
            .sum();
        let error_fraction = ((terms.len() - 2) as f64 / chi_squared).min(1.0);
        changes
            .iter_mut()
            .zip(residuals)
            .for_each(|(change, residual)| *change -= error_fraction * residual);
    }
    changes.push(-changes.iter().sum::<f64>());
    changes
}
