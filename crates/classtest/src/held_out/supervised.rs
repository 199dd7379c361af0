//! The supervised test: a classifier of a simulated signal against the background.

use sigtest_core::internal::{build_evidence, rescale_evidence};
use sigtest_core::{Calibration, Data, Error, Evidence, Monitor, Result, Seed, check};
use sigtest_numerics::stats::{compute_log_normal_survival, compute_mean};

use super::likelihood::{compute_two_sample_statistic, maximise_likelihood};
use super::mean_difference::{MeanDifferenceTest, ScoreResample};
use super::settings::{HeldOutRows, MIN_ROW_COUNT, Settings, Weighting, impl_held_out_setters};
use super::{HeldOutTest, Method, TrainedTest};
use crate::Scores;
use crate::samples::{select_signal_training_rows, select_training_rows, validate_sample_pair};

const BACKGROUND_SPLIT_STREAM: usize = 0;
const TRAINING_STREAM: usize = 1;
const NULL_DRAW_STREAM: usize = 2;

/// The minimum effective size of the held-out background for the asymptotic null distribution.
const MIN_ASYMPTOTIC_ROW_COUNT: usize = 100;
const RESAMPLING_REMEDY: &str = "use `Method::Permutation` or `Method::Bootstrap`";

/// The statistic of a [`Supervised`] test, for experimental rows W and density ratio ψ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SupervisedStatistic {
    /// 2 Σ log(1 − λ + λ ψ(W)) maximised over λ in [0, 1], with ψ normalised to mean 1 on the
    /// held-out background. Its asymptotic null distribution is ½ δ₀ + ½ χ²₁, scaled for the error of
    /// that normalisation. That p-value is raised to the two-sample likelihood ratio's, if it is smaller.
    /// It requires 100 held-out background rows.
    #[default]
    LikelihoodRatio,
    /// The mean of ψ(W). It has no asymptotic null distribution, since ψ is heavy-tailed.
    Score,
}

/// The classifier test for a signal that can be simulated.
///
/// A classifier is trained on the signal against part of the background. The scores of the
/// experimental rows are then compared with those of the held-out background.
///
/// **Null hypothesis:** the experimental sample is all background. **Assumes** independent rows. The
/// background and the signal may have weights. **A rejection means** an excess of signal-like
/// rows. If the true signal differs from the simulated one, the test keeps its level but may have
/// no power.
///
/// ```
/// use classtest::{Mixture, Supervised};
///
/// let background = Mixture::spherical(&[1.0], &[[0.0]], 1.0)?.sample(4000, 1)?;
/// let signal = Mixture::spherical(&[1.0], &[[3.0]], 1.0)?.sample(2000, 2)?;
/// let experimental = Mixture::spherical(&[0.9, 0.1], &[[0.0], [3.0]], 1.0)?.sample(2000, 3)?;
/// let test = Supervised::new().test(&background, &signal, &experimental)?;
/// assert!(test.rejects(0.01)?);
/// assert!((test.lambda().unwrap() - 0.1).abs() < 0.05);
/// # Ok::<(), classtest::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
#[doc(alias = "model_dependent", alias = "likelihood_ratio_test")]
pub struct Supervised {
    statistic: SupervisedStatistic,
    settings: Settings,
    seed: Seed,
    monitor: Monitor,
}

impl Supervised {
    /// The likelihood ratio test on a forest.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the test statistic.
    pub fn statistic(self, statistic: SupervisedStatistic) -> Self {
        Self { statistic, ..self }
    }

    impl_held_out_setters!();

    /// Trains the classifier and tests its held-out scores.
    ///
    /// # Errors
    /// If `background` or `experimental` has fewer than 4 rows, the columns differ, `experimental`
    /// has weights, or the method is invalid for the statistic or the weights.
    pub fn test(
        &self,
        background: &Data,
        signal: &Data,
        experimental: &Data,
    ) -> Result<HeldOutTest> {
        Ok(self.train_and_test(background, signal, experimental)?.result)
    }

    /// Runs [`test`](Self::test) and also returns the trained classifier, to score new rows.
    ///
    /// # Errors
    /// As [`test`](Self::test).
    pub fn train_and_test(
        &self,
        background: &Data,
        signal: &Data,
        experimental: &Data,
    ) -> Result<TrainedTest> {
        let (experimental, sizes) = validate_sample_pair(background, experimental, MIN_ROW_COUNT)?;
        // An invalid method is reported before the training, which may be slow.
        self.resolve_method(Weighting::from_data(background))?;
        let split =
            self.settings.split_rows(background, self.seed.child(BACKGROUND_SPLIT_STREAM))?;
        let classifier = self.settings.train_classifier(
            &select_training_rows(background, split.training)?,
            &select_signal_training_rows(signal, background, &experimental)?,
            self.seed.child(TRAINING_STREAM),
            &self.monitor,
        )?;
        let scores = classifier.score_held_out(
            HeldOutRows { sample: background, row_indices: split.held_out },
            HeldOutRows { sample: &experimental, row_indices: (0..experimental.rows()).collect() },
        )?;
        let result = HeldOutTest { sizes, ..self.test_scores(&scores)? };
        TrainedTest::new(result, classifier.scorer, background, &experimental)
    }

    /// Tests the signal probabilities that a model assigned to rows outside its training set.
    ///
    /// # Errors
    /// If a score is outside [0, 1], or the method is invalid for the statistic or the weights.
    pub fn test_scores(&self, scores: &Scores) -> Result<HeldOutTest> {
        scores.require_held_out()?;
        let method = self.resolve_method(Weighting::from_scores(scores))?;
        let ratios = MeanDifferenceTest::new(scores, scores.compute_density_ratios()?)?;
        let observed = ratios.get_observed_resample();
        let mean_ratio = observed.background_mean;
        check::setting(
            mean_ratio > 0.0,
            "mean density ratio of `background`",
            mean_ratio,
            "a value > 0 (negative weights dominate the signal region, so use a larger background)",
        )?;
        // An exact ratio has a mean below 1 if the signal has mass outside the background's support,
        // so the estimate of λ does not normalise such a mean.
        let lambda = maximise_likelihood(&ScoreResample {
            background_mean: mean_ratio.max(1.0),
            ..observed
        })
        .lambda;

        let (name, evidence) = match self.statistic {
            SupervisedStatistic::LikelihoodRatio => {
                ("likelihood ratio", self.test_likelihood_ratio(scores, &ratios, method)?)
            }
            SupervisedStatistic::Score => ("score", self.test_mean_ratio(scores, &ratios)?),
        };
        let test = HeldOutTest::new(
            format!("Supervised {name} test"),
            evidence,
            self.settings.apply_confidence_level(scores),
        );
        Ok(HeldOutTest { lambda: Some(lambda), mean_ratio: Some(mean_ratio), ..test })
    }

    fn test_likelihood_ratio(
        &self,
        scores: &Scores,
        ratios: &MeanDifferenceTest,
        method: Method,
    ) -> Result<Evidence> {
        let statistic = maximise_likelihood(&ratios.get_observed_resample()).statistic;
        if method == Method::Asymptotic {
            return compute_asymptotic_evidence(statistic, scores);
        }
        let null_seed = self.seed.child(NULL_DRAW_STREAM);
        self.settings.build_monte_carlo(method, null_seed, &self.monitor).single(
            statistic,
            |seed| {
                let resample = match method {
                    Method::Bootstrap => ratios.sample_bootstrap(seed),
                    _ => ratios.sample_permutation(seed),
                };
                Ok(maximise_likelihood(&resample).statistic)
            },
        )
    }

    /// The score test: tests the difference of the mean ratios, and reports the experimental mean.
    fn test_mean_ratio(&self, scores: &Scores, ratios: &MeanDifferenceTest) -> Result<Evidence> {
        let null_seed = self.seed.child(NULL_DRAW_STREAM);
        let evidence =
            self.settings.test_mean_difference(scores, ratios, null_seed, &self.monitor)?;
        let statistic = compute_mean(&ratios.get_observed_resample().experimental);
        let observed_difference = evidence.statistic();
        let background_size = scores.compute_effective_size();
        let pooled_size = background_size + scores.experimental.len() as f64;
        Ok(rescale_evidence(evidence, |difference| {
            statistic + (difference - observed_difference) * background_size / pooled_size
        }))
    }

    fn resolve_method(&self, weighting: Weighting) -> Result<Method> {
        match (self.statistic, self.settings.resolve_method(weighting)?) {
            (SupervisedStatistic::Score, Method::Asymptotic) => Err(Error::Unsupported {
                what: "`SupervisedStatistic::Score` has no asymptotic null distribution",
                remedy: RESAMPLING_REMEDY,
            }),
            (_, method) => Ok(method),
        }
    }
}

/// Refers `statistic` / (1 + n / m) to ½ δ₀ + ½ χ²₁, for n experimental and m effective background
/// rows. The divisor accounts for the error of the normalisation of ψ. A small background
/// often lacks the rare large ψ and so understates its mean, which the two-sample statistic allows for.
fn compute_asymptotic_evidence(statistic: f64, scores: &Scores) -> Result<Evidence> {
    let background_size = scores.compute_effective_size();
    if (background_size as usize) < MIN_ASYMPTOTIC_ROW_COUNT {
        return Err(Error::TooFewRows {
            what: "the held-out `background` of the asymptotic test",
            needed: MIN_ASYMPTOTIC_ROW_COUNT,
            found: background_size as usize,
            remedy: RESAMPLING_REMEDY,
        });
    }
    let scaled_statistic = statistic / (1.0 + scores.experimental.len() as f64 / background_size);
    let two_sample_statistic =
        compute_two_sample_statistic(scores, &scores.compute_density_ratios()?);
    let z_score = scaled_statistic.min(two_sample_statistic).max(0.0).sqrt();
    let log_p_value = if z_score > 0.0 { compute_log_normal_survival(z_score) } else { 0.0 };
    Ok(build_evidence(statistic, log_p_value, Calibration::Asymptotic))
}

#[cfg(test)]
mod tests {
    use sigtest_scenarios::assertions::estimate_event_rate;
    use sigtest_scenarios::distributions::sample_normal;

    use super::*;

    #[test]
    fn asymptotic_test_holds_its_level_with_heavy_tailed_ratios() {
        let estimate_rejection_rate = |run_count, signal_count| {
            estimate_event_rate(run_count, |seed| {
                // The exact probabilities of a signal that is shifted by 2.
                let probabilities = sample_normal(400, 1, seed, |index, row| {
                    let value = row[0] + if index < signal_count { 2.0 } else { 0.0 };
                    row[0] = 1.0 / (1.0 + (2.0 - 2.0 * value).exp());
                });
                let (experimental, background) = probabilities.values().split_at(250);
                let scores = Scores::new(background, experimental)?;
                Supervised::new().method(Method::Asymptotic).test_scores(&scores)?.rejects(0.05)
            })
        };
        let [level, power] = [estimate_rejection_rate(2000, 0), estimate_rejection_rate(100, 40)];
        println!("level {level}, power {power}");
        assert!(level.get_fraction() < 0.08 && power.get_fraction() > 0.85, "{level}, {power}");
    }
}
