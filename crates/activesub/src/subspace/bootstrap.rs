//! Simultaneous confidence bands from bootstrap replicates.

use sigtest_core::Interval;
use sigtest_numerics::linalg::compute_dot_product;
use sigtest_numerics::stats::compute_variance;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::covariance::GradientCovariance;

/// The number of leading principal directions that have bands.
const BANDED_DIRECTION_COUNT: usize = 2;
/// The smoother works in single precision, so an entry this small relative to the largest is rounding
/// error, which can be equal in every replicate.
const RELATIVE_ROUNDING_ERROR: f64 = 1e-5;
/// The interval of an unestimated column. Its bounds are finite because JSON has no infinity.
pub(super) const UNBOUNDED_INTERVAL: Interval =
    Interval { estimate: 0.0, low: f64::MIN, high: f64::MAX };

/// Confidence bands from bootstrap replicates. Each holds for all columns simultaneously (Bonferroni).
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
#[doc(alias("confidence_band", "confidence_interval"))]
pub struct Bands {
    /// For each column, the mean gradient.
    pub mean_gradient: Vec<Interval>,
    /// For the two leading principal directions of the gradients, each column's loading.
    pub principal: Vec<Vec<Interval>>,
    /// Whether the model was retrained for each replicate. Only then is a band that excludes 0
    /// evidence about the data: a fixed model has nonzero gradients even if it fitted only noise.
    pub retrained: bool,
    /// The simultaneous confidence level of each band.
    // Since format 2.
    #[cfg_attr(
        feature = "serde",
        serde(default = "sigtest_core::internal::get_format_1_confidence_level")
    )]
    pub confidence_level: f64,
    /// The ascending indices of the columns that were screened out before the fit, as
    /// `sigtest::search` does with more than 30 columns. Their intervals run from `f64::MIN` to
    /// `f64::MAX` around a placeholder of 0. The Bonferroni correction counts them.
    // Since format 2.
    #[cfg_attr(feature = "serde", serde(default))]
    pub unestimated: Vec<usize>,
}

/// The statistics of one bootstrap replicate.
pub(super) struct Replicate {
    mean_gradient: Vec<f64>,
    principal_vectors: Vec<Vec<f64>>,
}

impl From<GradientCovariance> for Replicate {
    fn from(covariance: GradientCovariance) -> Self {
        let mut principal_vectors = covariance.principal.vectors;
        principal_vectors.truncate(BANDED_DIRECTION_COUNT);
        Self { mean_gradient: covariance.mean_gradient, principal_vectors }
    }
}

/// How the replicates were generated.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BootstrapMethod {
    ResampleGradients,
    RetrainModel,
}

/// The replicates, and the settings that turn them into bands.
pub(super) struct Bootstrap {
    pub replicates: Vec<Replicate>,
    pub method: BootstrapMethod,
    pub confidence_level: f64,
    /// The number of columns in the Bonferroni correction.
    pub family_size: usize,
}

impl Bootstrap {
    /// Each interval is the estimate ± the critical value × the standard deviation of the replicates,
    /// and at least as wide as the rounding error.
    pub fn compute_bands(&self, mean_gradient: &[f64], principal_vectors: &[Vec<f64>]) -> Bands {
        let critical_value =
            compute_critical_value(self.replicates.len(), self.family_size, self.confidence_level);
        let compute_band = |estimates: &[f64], get_value: &dyn Fn(&Replicate, usize) -> f64| {
            let max_magnitude = estimates.iter().fold(0.0, |max, value| value.abs().max(max));
            Vec::from_fn(estimates.len(), |column| {
                let values: Vec<f64> =
                    self.replicates.iter().map(|replicate| get_value(replicate, column)).collect();
                let half_width = (critical_value * compute_variance(&values).sqrt())
                    .max(RELATIVE_ROUNDING_ERROR * max_magnitude);
                let estimate = estimates[column];
                Interval { estimate, low: estimate - half_width, high: estimate + half_width }
            })
        };
        let banded_vectors = principal_vectors.iter().take(BANDED_DIRECTION_COUNT);
        let principal = banded_vectors.enumerate().map(|(direction_index, estimate)| {
            // An eigenvector's sign is arbitrary, so align each replicate with the estimate.
            compute_band(estimate, &|replicate, column| {
                let vector = &replicate.principal_vectors[direction_index];
                vector[column] * compute_dot_product(vector, estimate).signum()
            })
        });
        Bands {
            mean_gradient: compute_band(mean_gradient, &|replicate, column| {
                replicate.mean_gradient[column]
            }),
            principal: principal.collect(),
            retrained: self.method == BootstrapMethod::RetrainModel,
            confidence_level: self.confidence_level,
            unestimated: Vec::new(),
        }
    }
}

/// The two-sided Bonferroni quantile of Student's t distribution with `replicate_count` − 1 degrees
/// of freedom.
fn compute_critical_value(
    replicate_count: usize,
    column_count: usize,
    confidence_level: f64,
) -> f64 {
    let tail_probability = (1.0 - confidence_level) / 2.0 / column_count as f64;
    let distribution = StudentsT::new(0.0, 1.0, (replicate_count - 1) as f64)
        .expect("`replicate_count` is at least 10");
    // The lower tail avoids the cancellation in 1 − `tail_probability`.
    -distribution.inverse_cdf(tail_probability)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_value_matches_scipy() {
        // SciPy 1.17.1: t.isf((1 - confidence_level) / 2 / column_count, replicate_count - 1).
        for (replicate_count, column_count, confidence_level, expected) in [
            (10, 2000, 0.95, 7.878832460096892),
            (10, 30, 0.95, 4.421869045737861),
            (50, 300, 0.95, 4.077538510595634),
            (10_000, 3, 0.95, 2.3943827599853083),
            (200, 5, 0.99, 3.131689620726459),
            (10, 1, 0.68, 1.052515489095814),
            (10, 20_000, 0.999999, 35.89710301802318),
            (10_000, 20_000, 0.999999, 6.57820057265536),
        ] {
            let actual = compute_critical_value(replicate_count, column_count, confidence_level);
            assert!((actual / expected - 1.0).abs() < 1e-8, "expected {expected}, got {actual}");
        }
    }

    #[test]
    fn critical_value_is_finite_and_increases_with_confidence() {
        let levels = [1e-300, 1e-6, 0.5, 0.95, 1.0 - 1e-9, 1f64.next_down()];
        for replicate_count in [10, 11, 50, 1000, 10_000] {
            for column_count in [1, 30, 20_000] {
                let values = levels
                    .map(|level| compute_critical_value(replicate_count, column_count, level));
                assert!(values.is_sorted() && values[0] >= 0.0 && values[5] < 1e3, "{values:?}");
            }
        }
    }
}
