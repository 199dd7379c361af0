//! The comparison of two densities on held-out rows, on which every test in this crate is built.

pub(crate) mod nested;
pub(crate) mod outliers;

use gmm::Mixture;
use sigtest_core::internal::{
    DEFAULT_ALPHA, DEFAULT_CONFIDENCE_LEVEL, build_evidence, build_test_report,
    clamp_to_unit_interval, compute_normal_interval, require_unweighted, run_z_test,
};
use sigtest_core::report::Report;
use sigtest_core::{
    Calibration, Data, Draws, Error, Evidence, Interval, Result, check, impl_test_result,
};
use sigtest_numerics::stats::{
    compute_log_binomial_survival, compute_mean, compute_quantile, compute_range, compute_variance,
};

/// Differences below this magnitude are rounding error, and are set to 0.
const ZERO_TOLERANCE: f64 = 1e-9;
/// Differences are clamped to this magnitude, so that their variance is finite.
const MAX_DIFFERENCE: f64 = 1e100;
const MIN_ROW_COUNT: usize = 5;

/// A probability density that was fitted independently of the rows on which it is evaluated.
pub trait Density {
    /// The log density at each row.
    ///
    /// # Errors
    /// If the density cannot be evaluated on `x`.
    fn log_density(&self, x: &Data) -> Result<Vec<f64>>;

    /// The log of ∫ p², which only [`Comparison::L2`] requires.
    ///
    /// # Errors
    /// The default implementation always returns [`Error::Unsupported`].
    fn log_square_integral(&self) -> Result<f64> {
        Err(Error::Unsupported {
            what: "`Comparison::L2` requires the integral of the squared density",
            remedy: "implement `Density::log_square_integral`, or use `Comparison::Mean`",
        })
    }
}

impl Density for Mixture {
    fn log_density(&self, x: &Data) -> Result<Vec<f64>> {
        self.log_density(x)
    }

    fn log_square_integral(&self) -> Result<f64> {
        self.log_square_integral()
    }
}

/// The criterion by which a density p₂ may fit better than p₁. Below, Rᵢ = log p₂(Xᵢ) − log p₁(Xᵢ).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
#[non_exhaustive]
#[doc(alias = "vuong_test")]
pub enum Comparison {
    /// Γ = E R > 0: p₂ has the smaller Kullback–Leibler divergence from the true density. A z-test.
    #[default]
    Mean,
    /// The median of R is above 0. A sign test that excludes zeros.
    Median,
    /// p₂ has the smaller integrated squared error. A z-test on
    /// Uᵢ = 2 p₂(Xᵢ) − 2 p₁(Xᵢ) − (∫ p₂² − ∫ p₁²), in units of the largest of those terms. It has
    /// low power in more than a few columns.
    L2,
}

/// The values of one density that a comparison reads.
#[derive(Clone)]
pub(crate) struct DensityValues {
    pub log_densities: Vec<f64>,
    /// 0 unless the comparison is `Comparison::L2`.
    log_square_integral: f64,
}

impl Comparison {
    /// Tests the null hypothesis that `alternative` fits no better than `baseline`.
    ///
    /// The rows of `held_out` must be independent, and neither density fitted on them. A rejection
    /// shows which density fits better, not that it is the true one.
    ///
    /// ```
    /// use relfit::{Comparison, Mixture};
    ///
    /// let truth = Mixture::spherical(&[1.0], &[[0.0]], 1.0)?;
    /// let shifted = Mixture::spherical(&[1.0], &[[1.0]], 1.0)?;
    /// let compared = Comparison::Mean.test(&shifted, &truth, &truth.sample(2000, 1)?)?;
    /// assert!(compared.p_value() < 1e-6);
    /// assert!((compared.effect().estimate - 0.5).abs() < 0.1);
    /// # Ok::<(), relfit::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `held_out` has fewer than 5 rows or has weights, or a log density is not finite.
    pub fn test(
        self,
        baseline: &dyn Density,
        alternative: &dyn Density,
        held_out: &Data,
    ) -> Result<Compared> {
        self.test_with_confidence_level(baseline, alternative, held_out, DEFAULT_CONFIDENCE_LEVEL)
    }

    /// As [`test`](Self::test), with the interval of the [`effect`](Compared::effect) at the level
    /// `confidence_level` and not 0.95. The p-value does not depend on it.
    ///
    /// # Errors
    /// If `confidence_level` is outside (0, 1), and as [`test`](Self::test).
    pub fn test_with_confidence_level(
        self,
        baseline: &dyn Density,
        alternative: &dyn Density,
        held_out: &Data,
        confidence_level: f64,
    ) -> Result<Compared> {
        check::share("`confidence_level`", confidence_level)?;
        require_unweighted(held_out, "`Comparison::test`")?;
        check::rows("`Comparison::test`", MIN_ROW_COUNT, held_out.rows())?;
        let baseline = self.evaluate_and_validate_density(baseline, held_out)?;
        let alternative = self.evaluate_and_validate_density(alternative, held_out)?;
        Ok(self
            .test_differences(self.compute_differences(&baseline, &alternative), confidence_level))
    }

    /// `Median` is calibrated by Monte Carlo, so its p-value must be able to attain `alpha`.
    pub(crate) fn check_alpha(self, alpha: f64) -> Result<()> {
        if self == Self::Median {
            Draws::check_level(alpha)
        } else {
            check::share("`alpha`", alpha)
        }
    }

    pub(crate) fn evaluate_density(self, density: &dyn Density, x: &Data) -> Result<DensityValues> {
        let log_square_integral =
            if self == Self::L2 { density.log_square_integral()? } else { 0.0 };
        Ok(DensityValues { log_densities: density.log_density(x)?, log_square_integral })
    }

    fn evaluate_and_validate_density(
        self,
        density: &dyn Density,
        x: &Data,
    ) -> Result<DensityValues> {
        let values = self.evaluate_density(density, x)?;
        check::length(
            "the log densities (one for each row)",
            x.rows(),
            values.log_densities.len(),
        )?;
        check::finite("log densities", &values.log_densities)?;
        check::finite("`Density::log_square_integral`", &[values.log_square_integral])?;
        Ok(values)
    }

    /// Returns Rᵢ for each row, or Uᵢ for `L2`.
    fn compute_differences(
        self,
        baseline: &DensityValues,
        alternative: &DensityValues,
    ) -> Vec<f64> {
        let pairs = baseline.log_densities.iter().zip(&alternative.log_densities);
        if self != Self::L2 {
            return pairs.map(|(log_p1, log_p2)| clamp_difference(log_p2 - log_p1)).collect();
        }
        let log_integrals = [baseline.log_square_integral, alternative.log_square_integral];
        let log_terms =
            baseline.log_densities.iter().chain(&alternative.log_densities).chain(&log_integrals);
        let [_, log_scale] = compute_range(log_terms.copied());
        let subtract_scaled =
            |log_p1: f64, log_p2: f64| (log_p2 - log_scale).exp() - (log_p1 - log_scale).exp();
        let penalty = subtract_scaled(log_integrals[0], log_integrals[1]);
        pairs
            .map(|(&log_p1, &log_p2)| {
                clamp_difference(2.0 * subtract_scaled(log_p1, log_p2) - penalty)
            })
            .collect()
    }

    /// Returns the mean of `differences`, or for `Median` the fraction that is positive.
    fn compute_statistic(self, differences: &[f64]) -> f64 {
        match self {
            Self::Median => count_positive(differences) as f64 / differences.len() as f64,
            Self::Mean | Self::L2 => compute_mean(differences),
        }
    }

    /// Runs the one-sided z-test or sign test on `differences`.
    fn test_differences(self, mut differences: Vec<f64>, confidence_level: f64) -> Compared {
        let statistic = self.compute_statistic(&differences);
        let row_count = differences.len() as f64;
        if self != Self::Median {
            let standard_error = (compute_variance(&differences) / row_count).sqrt();
            let evidence = run_z_test(statistic, statistic, standard_error);
            let effect = compute_normal_interval(statistic, standard_error, confidence_level);
            return Compared { evidence, effect, confidence_level };
        }
        let positive_count = count_positive(&differences);
        let negative_count = differences.iter().filter(|&&difference| difference < 0.0).count();
        let log_p_value =
            compute_log_binomial_survival(positive_count, positive_count + negative_count);
        let evidence = build_evidence(statistic, log_p_value, Calibration::Binomial);
        // The distribution-free interval for a median lies between two order statistics.
        let probabilities = clamp_to_unit_interval(compute_normal_interval(
            0.5,
            0.5 / row_count.sqrt(),
            confidence_level,
        ));
        let [estimate, low, high] = [probabilities.estimate, probabilities.low, probabilities.high]
            .map(|probability| compute_quantile(&mut differences, probability));
        let effect = Interval { estimate, low, high };
        Compared { evidence, effect, confidence_level }
    }
}

fn clamp_difference(difference: f64) -> f64 {
    if difference.abs() < ZERO_TOLERANCE {
        0.0
    } else {
        difference.clamp(-MAX_DIFFERENCE, MAX_DIFFERENCE)
    }
}

fn count_positive(differences: &[f64]) -> usize {
    differences.iter().filter(|&&difference| difference > 0.0).count()
}

/// Returns a sentence for a report that states `confidence_level`, unless it is the default.
pub(crate) fn describe_confidence_level(confidence_level: f64) -> Option<String> {
    (confidence_level != DEFAULT_CONFIDENCE_LEVEL)
        .then(|| format!("Intervals have confidence level {confidence_level}."))
}

/// The result of [`Comparison::test`].
#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(into = "crate::format_v1::ComparedRecord", from = "crate::format_v1::ComparedRecord")
)]
pub struct Compared {
    pub(crate) evidence: Evidence,
    pub(crate) effect: Interval,
    pub(crate) confidence_level: f64,
}

impl Compared {
    /// The mean or median of Rᵢ or Uᵢ (see [`Comparison`]), with its confidence interval.
    pub fn effect(&self) -> Interval {
        self.effect
    }

    /// The confidence level of the interval of [`effect`](Self::effect).
    pub fn confidence_level(&self) -> f64 {
        self.confidence_level
    }

    /// The test decision and the effect.
    pub fn report(&self) -> Report {
        build_test_report(
            &self.evidence,
            "Relative fit",
            DEFAULT_ALPHA,
            "The second density fits better",
            "The second density is not shown to fit better",
        )
        .say(format!("Gain for each row: {}.", self.effect))
        .say_each(describe_confidence_level(self.confidence_level))
    }
}

impl_test_result!(Compared);

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;
    use crate::{Rift, Sequential};

    fn sample_two_clusters() -> Result<Data> {
        Mixture::spherical(&[1.0, 1.0], &[[0.0], [6.0]], 1.0)?.sample(300, 1)
    }

    fn compute_width(interval: Interval) -> f64 {
        interval.high - interval.low
    }

    #[test]
    fn confidence_changes_interval_but_not_p_value() -> Result<()> {
        let truth = Mixture::spherical(&[1.0], &[[0.0]], 1.0)?;
        let shifted = Mixture::spherical(&[1.0], &[[1.0]], 1.0)?;
        let x = truth.sample(5000, 1)?;
        for comparison in [Comparison::Mean, Comparison::Median, Comparison::L2] {
            let default = comparison.test(&shifted, &truth, &x)?;
            let wider = comparison.test_with_confidence_level(&shifted, &truth, &x, 0.99)?;
            assert_eq!((default.confidence_level(), wider.confidence_level()), (0.95, 0.99));
            assert_eq!(default.log_p_value(), wider.log_p_value());
            let width_ratio = compute_width(wider.effect()) / compute_width(default.effect());
            let tolerance = if comparison == Comparison::Median { 0.25 } else { 1e-5 };
            assert!((width_ratio - 2.575829 / 1.959964).abs() < tolerance, "{width_ratio}");
        }
        Ok(())
    }

    #[test]
    fn rift_and_sequential_use_and_report_confidence_level() -> Result<()> {
        let x = sample_two_clusters()?;
        let narrower = Rift::new().confidence_level(0.68).test(&x)?;
        assert_eq!(narrower.confidence_level(), 0.68);
        assert!(compute_width(narrower.effect()) < compute_width(Rift::new().test(&x)?.effect()));
        assert!(narrower.to_string().contains("level 0.68"));
        let sequence = Sequential::new().max_components(2).confidence_level(0.68).fit(&x)?;
        assert_eq!(sequence.steps()[0].test.as_ref().map(Compared::confidence_level), Some(0.68));
        assert!(sequence.to_string().contains("level 0.68"));
        Ok(())
    }

    #[test]
    fn confidence_outside_unit_interval_is_rejected() -> Result<()> {
        let x = sample_two_clusters()?;
        let gaussian = Mixture::spherical(&[1.0], &[[0.0]], 1.0)?;
        for confidence_level in [0.0, 1.0, 95.0, f64::NAN] {
            let rift = Rift::new().confidence_level(confidence_level);
            for error in [
                rift.test(&x).err(),
                rift.test_split(&x, &x).err(),
                Sequential::new().confidence_level(confidence_level).fit(&x).err(),
                Comparison::Mean
                    .test_with_confidence_level(&gaussian, &gaussian, &x, confidence_level)
                    .err(),
            ] {
                assert_matches!(error, Some(Error::Setting { what, .. }) if what.contains("confidence_level"));
            }
        }
        Ok(())
    }
}
