//! The semi-supervised test: a classifier of the experimental sample against the background.

use sigtest_core::internal::rescale_evidence;
use sigtest_core::{Data, Evidence, Monitor, Result, Seed, check, choose};
use sigtest_numerics::stats::{compute_mean, compute_weighted_midranks};

use super::mean_difference::MeanDifferenceTest;
use super::settings::{
    HeldOutRows, MIN_ROW_COUNT, NOT_EXCHANGEABLE_ERROR, Settings, Weighting, impl_held_out_setters,
};
use super::{HeldOutTest, Method, TrainedTest};
use crate::Scores;
use crate::samples::{select_training_rows, validate_sample_pair};

const BACKGROUND_SPLIT_STREAM: usize = 0;
const EXPERIMENTAL_SPLIT_STREAM: usize = 1;
const TRAINING_STREAM: usize = 2;
const NULL_DRAW_STREAM: usize = 3;
const FULL_TRAINING_STREAM: usize = 4;
/// The child of a null draw's seed that retrains the classifier.
const DRAW_TRAINING_STREAM: usize = 0;

/// The statistic that a [`SemiSupervised`] test computes on the held-out rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Statistic {
    /// The area under the ROC curve, tested one-sidedly against 0.5.
    #[default]
    Auc,
    /// 2 Σ log ψ over the experimental rows, for the classifier's density ratio ψ.
    LikelihoodRatio,
    /// The mean of the two error rates, at the threshold ψ = 1. Small values are extreme.
    Misclassification,
}

/// The classifier test that requires no model of the signal.
///
/// A classifier of experimental against background rows is trained on part of each sample and
/// evaluated on the remainder. [`Search`](crate::Search) is more powerful; this is the published
/// test.
///
/// **Null hypothesis:** both samples have one distribution. **Assumes** independent rows. The
/// background may have weights; rows with negative weights enter the statistic but not the training.
/// **A rejection means** that the samples differ, because of a signal or a mismodelled background.
///
/// ```
/// use classtest::{Method, Mixture, SemiSupervised, Statistic};
///
/// let background = Mixture::spherical(&[1.0], &[[0.0, 0.0]], 1.0)?.sample(2000, 1)?;
/// let experimental = Mixture::spherical(&[0.8, 0.2], &[[0.0, 0.0], [3.0, 3.0]], 1.0)?.sample(2000, 2)?;
/// let test = SemiSupervised::new().test(&background, &experimental)?;
/// assert!(test.rejects(0.01)?);
///
/// // The same scores can be tested with another statistic.
/// let ratio_test = SemiSupervised::new().statistic(Statistic::LikelihoodRatio).method(Method::Asymptotic);
/// assert!(ratio_test.test_scores(test.scores())?.sigmas() > 5.0);
/// # Ok::<(), classtest::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
#[doc(
    alias = "C2ST",
    alias = "classifier_two_sample_test",
    alias = "CWoLa",
    alias = "model_independent"
)]
pub struct SemiSupervised {
    statistic: Statistic,
    settings: Settings,
    seed: Seed,
    monitor: Monitor,
}

impl SemiSupervised {
    /// The held-out AUC test on a forest.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the test statistic.
    pub fn statistic(self, statistic: Statistic) -> Self {
        Self { statistic, ..self }
    }

    impl_held_out_setters!();

    /// Trains the classifier and tests its held-out scores.
    ///
    /// # Errors
    /// If a sample has fewer than 4 rows, the columns differ, `experimental` has weights, or the
    /// method permutes rows and `background` has unequal weights. Also if the classifier does not
    /// return one finite score for each row.
    pub fn test(&self, background: &Data, experimental: &Data) -> Result<HeldOutTest> {
        match self.settings.method {
            Some(Method::Retraining) => self.test_with_retraining(background, experimental),
            _ => Ok(self.test_with_holdout(background, experimental)?.result),
        }
    }

    /// Runs [`test`](Self::test) and also returns the trained classifier, to score new rows.
    ///
    /// The scores of [`Method::Retraining`] come from several models, so with that method one more
    /// is trained on all rows.
    ///
    /// ```
    /// use classtest::{Data, Mixture, SemiSupervised};
    ///
    /// let background = Mixture::spherical(&[1.0], &[[0.0]], 1.0)?.sample(1000, 1)?;
    /// let experimental = Mixture::spherical(&[0.7, 0.3], &[[0.0], [4.0]], 1.0)?.sample(1000, 2)?;
    /// let trained = SemiSupervised::new().train_and_test(&background, &experimental)?;
    /// assert!(trained.result.rejects(0.01)?);
    /// let scores = trained.scorer.score(&Data::from_rows([[0.0], [4.0]])?)?;
    /// assert!(scores[1] > scores[0]);
    /// # Ok::<(), classtest::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`test`](Self::test).
    pub fn train_and_test(&self, background: &Data, experimental: &Data) -> Result<TrainedTest> {
        if self.settings.method != Some(Method::Retraining) {
            return self.test_with_holdout(background, experimental);
        }
        let result = self.test_with_retraining(background, experimental)?;
        let experimental = background.aligned(experimental)?;
        let classifier = self.settings.train_classifier(
            &background.clone().without_weights(),
            &experimental,
            self.seed.child(FULL_TRAINING_STREAM),
            &self.monitor,
        )?;
        TrainedTest::new(result, classifier.scorer, background, &experimental)
    }

    /// Trains on one part of each sample, and tests the scores of the other part.
    fn test_with_holdout(&self, background: &Data, experimental: &Data) -> Result<TrainedTest> {
        let (experimental, sizes) = validate_sample_pair(background, experimental, MIN_ROW_COUNT)?;
        // An invalid method is reported before the training, which may be slow.
        self.settings.resolve_method(Weighting::from_data(background))?;
        let background_split =
            self.settings.split_rows(background, self.seed.child(BACKGROUND_SPLIT_STREAM))?;
        let experimental_split =
            self.settings.split_rows(&experimental, self.seed.child(EXPERIMENTAL_SPLIT_STREAM))?;
        let classifier = self.settings.train_classifier(
            &select_training_rows(background, background_split.training)?,
            &select_training_rows(&experimental, experimental_split.training)?,
            self.seed.child(TRAINING_STREAM),
            &self.monitor,
        )?;
        let scores = classifier.score_held_out(
            HeldOutRows { sample: background, row_indices: background_split.held_out },
            HeldOutRows { sample: &experimental, row_indices: experimental_split.held_out },
        )?;
        let result = HeldOutTest { sizes, ..self.test_scores(&scores)? };
        TrainedTest::new(result, classifier.scorer, background, &experimental)
    }

    /// Tests the scores that a model assigned to rows outside its training set. Out-of-bag and
    /// k-fold scores are invalid here: each depends on the labels of other rows, which only
    /// [`Method::Retraining`] accounts for.
    ///
    /// # Errors
    /// If the method is invalid for `scores`, or the statistic requires probabilities and a score
    /// is outside [0, 1].
    pub fn test_scores(&self, scores: &Scores) -> Result<HeldOutTest> {
        let row_values = self.compute_row_values(scores)?;
        let evidence = self.settings.test_mean_difference(
            scores,
            &MeanDifferenceTest::new(scores, row_values.clone())?,
            self.seed.child(NULL_DRAW_STREAM),
            &self.monitor,
        )?;
        Ok(self.build_result(evidence, scores, &row_values))
    }

    /// Returns one value for each pooled row, such that the statistic is an affine function of the
    /// difference between the samples' mean values.
    fn compute_row_values(&self, scores: &Scores) -> Result<Vec<f64>> {
        let background_count = scores.background.len() as f64;
        let pooled_count = background_count + scores.experimental.len() as f64;
        Ok(match self.statistic {
            // The pooled midranks, which without weights do not depend on the labels.
            Statistic::Auc => compute_weighted_midranks(&scores.concatenate_samples(), |row| {
                let weight = scores.weights.as_ref().and_then(|weights| weights.get(row));
                weight.map_or(1.0, |weight| weight * background_count) / pooled_count
            }),
            Statistic::LikelihoodRatio => {
                scores.compute_density_ratios()?.into_iter().map(f64::ln).collect()
            }
            Statistic::Misclassification => {
                let ratios = scores.compute_density_ratios()?;
                ratios.into_iter().map(|ratio| f64::from(ratio > 1.0)).collect()
            }
        })
    }

    /// Converts `evidence` from the scale of the difference of means to that of the statistic.
    fn build_result(&self, evidence: Evidence, scores: &Scores, row_values: &[f64]) -> HeldOutTest {
        let background_count = scores.background.len() as f64;
        let experimental_count = scores.experimental.len() as f64;
        let observed_difference = evidence.statistic();
        let (name, statistic, slope) = match self.statistic {
            Statistic::Auc => ("AUC", scores.auc().value(), 1.0),
            Statistic::LikelihoodRatio => (
                "likelihood ratio",
                2.0 * experimental_count * compute_mean(&row_values[scores.background.len()..]),
                2.0 * experimental_count * background_count
                    / (background_count + experimental_count),
            ),
            Statistic::Misclassification => {
                ("misclassification", 0.5 - observed_difference / 2.0, -0.5)
            }
        };
        let evidence = rescale_evidence(evidence, |difference| {
            statistic + slope * (difference - observed_difference)
        });
        HeldOutTest::new(
            format!("Semi-supervised {name} test"),
            evidence,
            self.settings.apply_confidence_level(scores),
        )
    }

    /// Cross-fits the classifier for the observed labels and for each permutation of them.
    fn test_with_retraining(&self, background: &Data, experimental: &Data) -> Result<HeldOutTest> {
        let (experimental, sizes) = validate_sample_pair(background, experimental, MIN_ROW_COUNT)?;
        if Weighting::from_data(background) == Weighting::Unequal {
            return Err(NOT_EXCHANGEABLE_ERROR);
        }
        self.settings.check_ranges()?;
        let pooled = background.stack(&experimental)?.without_weights();
        let classifier = self.settings.get_classifier(&self.monitor);
        let relabel = classifier.relabel(&pooled)?;
        let cross_fit =
            |labels: &[bool], seed: Seed| group_by_label(&relabel(labels, seed.get())?, labels);
        let compute_difference = |scores: &Scores| -> Result<f64> {
            Ok(MeanDifferenceTest::new(scores, self.compute_row_values(scores)?)?
                .compute_observed_difference())
        };

        let observed_labels = Vec::from_fn(pooled.rows(), |row| row >= background.rows());
        let scores = cross_fit(&observed_labels, self.seed.child(TRAINING_STREAM))?;
        let null_seed = self.seed.child(NULL_DRAW_STREAM);
        let monte_carlo =
            self.settings.build_monte_carlo(Method::Retraining, null_seed, &self.monitor);
        let evidence = monte_carlo.single(compute_difference(&scores)?, |seed| {
            let labels: Vec<bool> =
                choose(pooled.rows(), experimental.rows(), seed.stream()).collect();
            compute_difference(&cross_fit(&labels, seed.child(DRAW_TRAINING_STREAM))?)
        })?;
        let result = self.build_result(evidence, &scores, &self.compute_row_values(&scores)?);
        Ok(HeldOutTest { sizes, ..result })
    }
}

/// Splits the output of a [`Relabel`](crate::Relabel) by `labels`, which marks the experimental rows.
fn group_by_label(pooled_scores: &[f64], labels: &[bool]) -> Result<Scores> {
    check::length(
        "the scores from `Classifier::relabel` (one for each row)",
        labels.len(),
        pooled_scores.len(),
    )?;
    check::finite("scores from `Classifier::relabel`", pooled_scores)?;
    let mut samples = [Vec::new(), Vec::new()];
    for (&label, &score) in labels.iter().zip(pooled_scores) {
        samples[usize::from(label)].push(score);
    }
    let [background, experimental] = samples;
    let scores = Scores::new(&background, &experimental)?
        .with_positive_class_fraction(experimental.len() as f64 / labels.len() as f64)?;
    Ok(Scores { cross_fitted: true, ..scores })
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;
    use crate::{Classifier, Error, Relabel, Scorer};

    /// Returns this many scores from `relabel`, whatever the number of rows.
    #[derive(Debug)]
    struct FixedScoreCount(usize);

    impl Classifier for FixedScoreCount {
        fn train(&self, _: &Data, _: &Data, _seed: u64) -> Result<Box<dyn Scorer>> {
            Ok(Box::new(|data: &Data| data.column(0)))
        }

        fn relabel<'a>(&'a self, _: &'a Data) -> Result<Relabel<'a>> {
            Ok(Box::new(|_, _| Ok(Vec::from_fn(self.0, |row| row as f64))))
        }
    }

    #[test]
    fn retraining_rejects_wrong_score_count() -> Result<()> {
        let data = Data::from_rows((0..100).map(|index| [f64::from(index)]))?;
        for score_count in [150, 250] {
            let test = SemiSupervised::new()
                .classifier(FixedScoreCount(score_count))
                .method(Method::Retraining);
            assert_matches!(test.test(&data, &data), Err(Error::Length { expected: 200, found, .. }) if found == score_count);
        }
        Ok(())
    }

    #[test]
    fn result_keeps_confidence_level() -> Result<()> {
        let data = Data::from_rows((0..20).map(|index| [f64::from(index)]))?;
        for method in [Method::Permutation, Method::Retraining] {
            let test = SemiSupervised::new().classifier(FixedScoreCount(40)).method(method);
            let result = test.clone().confidence_level(0.9).test(&data, &data)?;
            assert_eq!(result.scores().auc().confidence_level(), 0.9);
            assert!(result.to_string().contains("0.9."), "{result}");
            assert_matches!(
                test.confidence_level(90.0).test(&data, &data),
                Err(Error::Setting { .. })
            );
        }
        Ok(())
    }
}
