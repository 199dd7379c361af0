//! The interval for the signal fraction λ that agrees with the p-value of a search.
//!
//! Every region bounds λ from below, and tightly if it holds most of the signal. The regions are the
//! upper tails of the cross-fitted scores and the cross-fitted excess region. Only the assumption that
//! the lowest scores hold little signal bounds λ from above.

use classtest::SearchTest;
use classtest::internal::{RegionFractions, measure_upper_tails};
use sigtest_core::internal::clamp_to_unit_interval;
use sigtest_core::{Interval, Result, Seed};
use sigtest_numerics::stats::invert_normal_survival;

/// The regions are nested or overlap, so the best of them is corrected as if they were this many.
const EFFECTIVE_REGION_COUNT: f64 = 3.0;
/// The upper limit allows the signal's density at the lowest scores to be this fraction of the
/// background's. The scores then measure only that much less than λ.
const MAX_SIGNAL_DENSITY_RATIO: f64 = 0.1;

// Children of the estimate's seed, which the bootstrap of the scores uses from 0 upwards.
const TIE_BREAKING_STREAM: usize = 1 << 30;

pub(super) struct StrengthEstimator<'a> {
    pub test: &'a SearchTest,
    pub is_detection: bool,
    pub excess_region: Option<RegionFractions>,
    pub confidence_level: f64,
    pub seed: Seed,
}

impl StrengthEstimator<'_> {
    pub fn estimate_strength(&self) -> Result<Interval> {
        let error_rate = 1.0 - self.confidence_level;
        let scores = self.test.scores().clone().with_confidence_level(self.confidence_level)?;
        let extrapolated = scores.signal_strength(self.seed.get());

        let z = invert_normal_survival(error_rate / 2.0 / EFFECTIVE_REGION_COUNT);
        let regions = measure_upper_tails(&scores, self.seed.child(TIE_BREAKING_STREAM));
        let mut strength = (regions.into_iter().chain(self.excess_region))
            .map(|region| region.estimate_excess_fraction(z))
            .chain(self.estimate_from_count(z))
            .max_by(|left, right| left.low.total_cmp(&right.low))
            .unwrap_or(extrapolated);
        if extrapolated.low > strength.estimate {
            // Much of the signal lies outside the best region.
            strength = extrapolated;
        }
        strength.high = strength.high.max(extrapolated.high) / (1.0 - MAX_SIGNAL_DENSITY_RATIO);

        // The test inverts to a bound too: n rows hold no signal with probability (1 − λ)ⁿ ≥ 1 − n λ,
        // so a p-value this small has a probability of at most p + n λ.
        let test_bound = (error_rate - self.test.p_value()) / self.test.sizes().experimental as f64;
        strength.low =
            if self.is_detection && test_bound > 0.0 { strength.low.max(test_bound) } else { 0.0 };
        strength.estimate = strength.estimate.max(strength.low);
        strength.high = strength.high.max(strength.estimate);
        Ok(clamp_to_unit_interval(strength))
    }

    /// Returns 1 − expected / observed, if the event count was tested. Its interval is normal in the
    /// logarithm of that ratio.
    fn estimate_from_count(&self, z: f64) -> Option<Interval> {
        let count = self.test.get_count_test()?;
        let log_ratio = (count.observed_count / count.expected_count).ln();
        let standard_error = if count.z_score.abs() > 0.1 {
            log_ratio / count.z_score
        } else {
            count.relative_uncertainty.hypot((self.test.sizes().experimental as f64).sqrt().recip())
        };
        let [estimate, low, high] =
            [0.0, -z, z].map(|shift| -(-log_ratio - shift * standard_error).exp_m1());
        Some(Interval { estimate, low, high })
    }
}
