//! The test of the number of events against its expectation.

use rand::RngExt;
use rand_distr::StandardNormal;
use sigtest_core::{Data, Seed};

/// The name of the count among the members of a result.
pub(crate) const COUNT_MEMBER_NAME: &str = "count";
/// The count's offset when members are combined. It is high because no other member sees a change of rate.
pub(crate) const COUNT_Z_OFFSET: f64 = 2.0;
/// A signal adds events, so a deficit's squared z-score is multiplied by this.
const DEFICIT_FACTOR: f64 = 0.4;

/// The comparison of the experimental sample's size with its expectation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
pub struct CountTest {
    /// The number of experimental rows, or the sum of their weights.
    pub observed_count: f64,
    /// The expectation under the fitted background.
    pub expected_count: f64,
    /// The expectation's relative standard deviation, with that due to the fitted parameters.
    pub relative_uncertainty: f64,
    /// The significance of the count alone, negative for a deficit.
    pub z_score: f64,
}

impl CountTest {
    /// Computes the signed root of the profile likelihood ratio for a Poisson count whose mean has a
    /// log-normal constraint. A sum of weights is treated as a multiple of a Poisson count.
    pub(crate) fn new(experimental: &Data, expected_count: f64, relative_uncertainty: f64) -> Self {
        let observed_count = experimental.total_weight();
        let count = experimental.effective_rows();
        let log_ratio = (observed_count / expected_count).ln();
        let variance = relative_uncertainty.powi(2);
        // The mean is count × exp(−fraction × log_ratio), and the deviance is convex in the fraction.
        let [mut low, mut high] = [0.0, 1.0];
        for _ in 0..60 {
            let fraction = f64::midpoint(low, high);
            let poisson_pull = variance * count * -(-fraction * log_ratio).exp_m1();
            if poisson_pull.abs() > ((1.0 - fraction) * log_ratio).abs() {
                high = fraction
            } else {
                low = fraction
            }
        }
        let shortfall = high * log_ratio;
        let deviance = 2.0 * count * ((-shortfall).exp_m1() + shortfall)
            + (log_ratio - shortfall).powi(2) / variance.max(1e-300);
        let z_score = deviance.max(0.0).sqrt().copysign(log_ratio);
        Self { observed_count, expected_count, relative_uncertainty, z_score }
    }

    pub(crate) fn compute_statistic(&self) -> f64 {
        convert_to_statistic(self.z_score)
    }
}

/// Returns null draws of the statistic. The other members condition on the count, so it is
/// independent of them.
pub(crate) fn sample_count_statistics(draw_count: usize, seed: Seed) -> Vec<f64> {
    let mut rng = seed.stream();
    Vec::from_fn(draw_count, |_| convert_to_statistic(rng.sample(StandardNormal)))
}

fn convert_to_statistic(z_score: f64) -> f64 {
    z_score * z_score * if z_score > 0.0 { 1.0 } else { DEFICIT_FACTOR }
}

#[cfg(test)]
mod tests {
    use sigtest_core::Result;

    use super::*;

    #[test]
    fn z_score_matches_brute_force_profile_likelihood() -> Result<()> {
        let experimental = Data::from_rows([[0.0]; 200])?;
        for (expected_count, uncertainty) in [(150.0, 0.1), (260.0, 0.03), (170.0, 0.0)] {
            let compute_deviance = |step: i32| {
                let pull = f64::from(step) / 1000.0;
                let mean: f64 = expected_count * (pull * uncertainty).exp();
                2.0 * (mean - 200.0 + 200.0 * (200.0 / mean).ln()) + pull * pull
            };
            let deviance = (-5000..5000).map(compute_deviance).fold(f64::INFINITY, f64::min);
            let expected = deviance.sqrt().copysign(200.0 - expected_count);
            let actual = CountTest::new(&experimental, expected_count, uncertainty).z_score;
            assert!((actual - expected).abs() < 1e-4, "expected {expected}, got {actual}");
        }
        Ok(())
    }
}
