//! Outlier features: step functions of the density of mixtures fitted to the pooled rows.

use gmm::Mixture;
use sigtest_numerics::linalg::PANEL_WIDTH;

use crate::search::sample::normal_scores::convert_to_data;

/// The fraction of the pooled rows below each density threshold.
///
/// Frozen: it interprets stored models.
pub(crate) const DENSITY_QUANTILES: [f64; 8] = [0.3, 0.13, 0.06, 0.03, 0.013, 0.006, 0.002, 0.0007];
/// Each mixture gives one feature for each exponent. Below the threshold of quantile q, the feature
/// increases by q^exponent, so the first grows slowly as the density falls and the second steeply.
///
/// Frozen: it interprets stored models.
pub(crate) const STEP_EXPONENTS: [f64; 2] = [-0.25, -0.7];
/// The number of features, including zero padding.
///
/// Frozen: it is the number of coefficients in a stored model.
pub(crate) const FEATURE_COUNT: usize = 16;
/// The length of an output row.
const STRIDE: usize = FEATURE_COUNT.next_multiple_of(PANEL_WIDTH);

#[derive(Clone, Debug)]
pub(crate) struct DensityEstimate {
    pub mixture: Mixture,
    /// The log density at each of [`DENSITY_QUANTILES`].
    pub thresholds: [f64; DENSITY_QUANTILES.len()],
}

#[derive(Clone, Debug)]
pub(crate) struct LowDensityFeatures {
    pub estimates: Vec<DensityEstimate>,
}

impl LowDensityFeatures {
    pub(super) fn build_map(&self, column_count: usize) -> impl Fn(&[f32], &mut Vec<f32>) + Sync {
        let steps = DENSITY_QUANTILES
            .map(|quantile| STEP_EXPONENTS.map(|exponent| quantile.powf(exponent) as f32));
        move |points, output| {
            output.clear();
            output.resize(points.len() / column_count * STRIDE, 0.0);
            for (index, DensityEstimate { mixture, thresholds }) in
                self.estimates.iter().enumerate()
            {
                let log_densities = convert_to_data(points, column_count)
                    .and_then(|data| mixture.log_density(&data))
                    .unwrap_or_default();
                let output_rows = output.as_chunks_mut::<STRIDE>().0;
                for (row, log_density) in output_rows.iter_mut().zip(log_densities) {
                    let features = &mut row[STEP_EXPONENTS.len() * index..];
                    for (increments, &threshold) in steps.iter().zip(thresholds) {
                        if log_density < threshold {
                            for (feature, increment) in features.iter_mut().zip(increments) {
                                *feature += increment;
                            }
                        }
                    }
                }
            }
        }
    }
}
