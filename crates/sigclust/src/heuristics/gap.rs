//! The gap statistic (Tibshirani, Walther and Hastie 2001).

use rand::RngExt;
use sigtest_core::internal::replace_values;
use sigtest_core::{Data, Result, Seed};
use sigtest_numerics::stats::{compute_mean, compute_range, compute_variance};

/// B, the number of uniform reference samples.
pub(super) const REFERENCE_SAMPLE_COUNT: usize = 20;

/// The uniform distribution on the bounding box of a data set.
pub(super) struct UniformReference<'a> {
    x: &'a Data,
    column_ranges: Vec<[f64; 2]>,
}

impl<'a> UniformReference<'a> {
    pub fn new(x: &'a Data) -> Result<Self> {
        let column_ranges = (0..x.columns()).map(|column| Ok(compute_range(x.column(column)?)));
        Ok(Self { x, column_ranges: column_ranges.collect::<Result<_>>()? })
    }

    /// Samples a data set of the same shape as `x`.
    pub fn sample_rows(&self, seed: Seed) -> Result<Data> {
        let mut rng = seed.stream();
        let ranges = self.column_ranges.iter().cycle().take(self.x.values().len());
        let values = ranges.map(|[low, high]| low + (high - low) * rng.random::<f64>());
        replace_values(self.x, self.x.columns(), values.collect())
    }
}

pub(super) struct GapStatistic {
    /// Gap(k) = compute_mean(log W*ₖ) − log Wₖ.
    pub value: f64,
    /// sₖ = sd(log W*ₖ) √(1 + 1 / B).
    pub standard_error: f64,
}

/// `inertia` is the within-cluster sum of squares Wₖ, and `reference_log_inertias` holds log W*ₖ for
/// each reference sample.
pub(super) fn compute_gap(inertia: f64, reference_log_inertias: &[f64]) -> GapStatistic {
    let sample_count = reference_log_inertias.len() as f64;
    GapStatistic {
        value: compute_mean(reference_log_inertias) - inertia.ln(),
        standard_error: (compute_variance(reference_log_inertias) * (1.0 + 1.0 / sample_count))
            .sqrt(),
    }
}
