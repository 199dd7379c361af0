//! The settings, training step and calibration common to the supervised and semi-supervised tests.

use std::sync::Arc;

use sigtest_core::internal::{clone_without_listener, run_z_test};
use sigtest_core::{
    Data, Draws, Error, Evidence, Monitor, MonteCarlo, Resampling, Result, Seed, check,
};

use super::mean_difference::MeanDifferenceTest;
use crate::classifier::compute_validated_scores;
use crate::samples::has_unequal_weights;
use crate::weighted::predict_log_weights;
use crate::{Classifier, Forest, Scorer, Scores};

/// The minimum size of a sample that is split: two training rows and two held-out rows.
pub(super) const MIN_ROW_COUNT: usize = 4;
const DEFAULT_MAX_DRAW_COUNT: usize = 9999;
const DEFAULT_MAX_RETRAINING_DRAW_COUNT: usize = 199;

pub(super) const NOT_EXCHANGEABLE_ERROR: Error = Error::Weighted {
    what: "a permutation test",
    remedy: "weighted rows are not exchangeable, so use `Method::Bootstrap` or `Method::Asymptotic`",
};

/// How a classifier test computes its p-value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Permutes the held-out scores (the paper's "permutation 1"). Exact, and the default without
    /// weights.
    Permutation,
    /// Samples held-out scores with replacement or, with weights, relabels them with odds that follow
    /// the weights, as [`Search`](crate::Search) does. Approximate, and the default with weights.
    Bootstrap,
    /// A large-sample formula. Approximate, but the p-value has no lower limit.
    Asymptotic,
    /// Scores all rows out of sample and retrains for every permutation (the paper's "permutation
    /// 2"). Exact and more powerful, but slow. Only for the semi-supervised test on unweighted samples.
    Retraining,
}

/// Whether the background rows have equal weights, which makes them exchangeable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Weighting {
    Equal,
    Unequal,
}

impl Weighting {
    pub fn from_data(background: &Data) -> Self {
        if has_unequal_weights(background.weights()) { Self::Unequal } else { Self::Equal }
    }

    pub fn from_scores(scores: &Scores) -> Self {
        if scores.weights.is_some() { Self::Unequal } else { Self::Equal }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Settings {
    /// `None` selects the default forest, which the test's monitor can cancel.
    pub classifier: Option<Arc<dyn Classifier>>,
    pub method: Option<Method>,
    pub draw_count: Option<usize>,
    pub training_fraction: f64,
    /// `None` keeps the level of the scores.
    pub confidence_level: Option<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            classifier: None,
            method: None,
            draw_count: None,
            training_fraction: 0.5,
            confidence_level: None,
        }
    }
}

/// Implements the setters of a type with `settings`, `seed` and `monitor` fields.
macro_rules! impl_held_out_setters {
    () => {
        /// Sets the model to train (default: a [`Forest`](crate::Forest) with its defaults).
        pub fn classifier(mut self, classifier: impl $crate::Classifier + 'static) -> Self {
            self.settings.classifier = Some(std::sync::Arc::new(classifier));
            self
        }

        /// Sets the method that computes the p-value.
        pub fn method(mut self, method: $crate::Method) -> Self {
            self.settings.method = Some(method);
            self
        }

        /// Makes exactly `draw_count` null draws (default: up to 9,999, or 199 with retraining,
        /// stopping early when the p-value is large).
        #[doc(alias = "n_resamples", alias = "n_permutations")]
        pub fn simulations(mut self, draw_count: usize) -> Self {
            self.settings.draw_count = Some(draw_count);
            self
        }

        /// Sets the fraction of the rows that train the classifier (default 0.5).
        #[doc(alias = "train_size")]
        pub fn training_share(mut self, fraction: f64) -> Self {
            self.settings.training_fraction = fraction;
            self
        }

        /// Sets the confidence level of the result's AUC and signal strength intervals (default
        /// 0.95, or for `test_scores` the level of the scores). It does not affect the p-value.
        pub fn confidence_level(mut self, confidence_level: f64) -> Self {
            self.settings.confidence_level = Some(confidence_level);
            self
        }

        sigtest_core::impl_seed_and_monitor!();
    };
}
pub(super) use impl_held_out_setters;

/// The row indices of the two parts of one sample.
pub(super) struct RowSplit {
    pub training: Vec<usize>,
    pub held_out: Vec<usize>,
}

/// The rows of one sample that are scored.
pub(super) struct HeldOutRows<'a> {
    pub sample: &'a Data,
    pub row_indices: Vec<usize>,
}

/// A trained model and the class balance of its training set.
pub(super) struct TrainedClassifier {
    pub scorer: Box<dyn Scorer>,
    positive_class_fraction: f64,
}

impl TrainedClassifier {
    pub fn score_held_out(
        &self,
        background: HeldOutRows,
        experimental: HeldOutRows,
    ) -> Result<Scores> {
        let background_rows = background.sample.select_rows(&background.row_indices)?;
        let experimental_rows = experimental.sample.select_rows(&experimental.row_indices)?;
        let background_scores = compute_validated_scores(&*self.scorer, &background_rows)?;
        let experimental_scores = compute_validated_scores(&*self.scorer, &experimental_rows)?;
        let predicted_log_weights = has_unequal_weights(background_rows.weights())
            .then(|| predict_log_weights(&background_rows, &experimental_rows))
            .transpose()?;
        Ok(Scores {
            predicted_log_weights,
            row_indices: Some([background.row_indices, experimental.row_indices]),
            positive_class_fraction: self.positive_class_fraction,
            ..Scores::new(&background_scores, &experimental_scores)?
                .with_weights_from(&background_rows)?
        })
    }
}

impl Settings {
    pub fn get_classifier(&self, monitor: &Monitor) -> Arc<dyn Classifier> {
        self.classifier
            .clone()
            .unwrap_or_else(|| Arc::new(Forest::new().monitor(&clone_without_listener(monitor))))
    }

    /// Splits the rows of `sample`, of which there are at least [`MIN_ROW_COUNT`], at random.
    pub fn split_rows(&self, sample: &Data, seed: Seed) -> Result<RowSplit> {
        check::share("`training_share`", self.training_fraction)?;
        let row_count = sample.rows();
        let training_count = (self.training_fraction * row_count as f64) as usize;
        let [training, held_out] = seed.split(row_count, training_count.clamp(2, row_count - 2));
        Ok(RowSplit { training, held_out })
    }

    pub fn train_classifier(
        &self,
        background: &Data,
        target: &Data,
        seed: Seed,
        monitor: &Monitor,
    ) -> Result<TrainedClassifier> {
        Ok(TrainedClassifier {
            scorer: self.get_classifier(monitor).train(background, target, seed.get())?,
            positive_class_fraction: target.rows() as f64
                / (background.rows() + target.rows()) as f64,
        })
    }

    /// Checks the settings that do not depend on the data.
    pub fn check_ranges(&self) -> Result<()> {
        if let Some(draw_count) = self.draw_count {
            Draws::Exactly(draw_count).check()?;
        }
        if let Some(confidence_level) = self.confidence_level {
            check::share("`confidence_level`", confidence_level)?;
        }
        Ok(())
    }

    /// Copies `scores` for a result, with the configured confidence level.
    pub fn apply_confidence_level(&self, scores: &Scores) -> Scores {
        let confidence_level = self.confidence_level.unwrap_or(scores.confidence_level);
        Scores { confidence_level, ..scores.clone() }
    }

    /// Returns the method for fixed scores, or an error if the configured one is invalid for them.
    pub fn resolve_method(&self, weighting: Weighting) -> Result<Method> {
        self.check_ranges()?;
        match (self.method, weighting) {
            (Some(Method::Retraining), _) => Err(Error::Unsupported {
                what: "retraining requires the semi-supervised test and its samples, not fixed scores",
                remedy: "call `SemiSupervised::test`, or use `Method::Permutation`",
            }),
            (Some(Method::Permutation), Weighting::Unequal) => Err(NOT_EXCHANGEABLE_ERROR),
            (Some(method), _) => Ok(method),
            (None, Weighting::Unequal) => Ok(Method::Bootstrap),
            (None, Weighting::Equal) => Ok(Method::Permutation),
        }
    }

    pub fn build_monte_carlo<'a>(
        &self,
        method: Method,
        seed: Seed,
        monitor: &'a Monitor,
    ) -> MonteCarlo<'a> {
        let resampling = match method {
            Method::Bootstrap => Resampling::Bootstrap,
            _ => Resampling::Permutation,
        };
        let draws = match (self.draw_count, method) {
            (Some(draw_count), _) => Draws::Exactly(draw_count),
            (None, Method::Retraining) => Draws::UpTo(DEFAULT_MAX_RETRAINING_DRAW_COUNT),
            (None, _) => Draws::UpTo(DEFAULT_MAX_DRAW_COUNT),
        };
        MonteCarlo { resampling, draws, seed, monitor }
    }

    /// Tests one-sidedly whether the experimental values have a higher mean than the background's.
    pub fn test_mean_difference(
        &self,
        scores: &Scores,
        values: &MeanDifferenceTest,
        seed: Seed,
        monitor: &Monitor,
    ) -> Result<Evidence> {
        scores.require_held_out()?;
        let method = self.resolve_method(Weighting::from_scores(scores))?;
        let difference = values.compute_observed_difference();
        let standard_error = values.compute_null_standard_error();
        let monte_carlo = self.build_monte_carlo(method, seed, monitor);
        match method {
            Method::Asymptotic => Ok(run_z_test(difference, difference, standard_error)),
            _ if standard_error == 0.0 => monte_carlo.single(0.0, |_| Ok(0.0)),
            Method::Bootstrap => monte_carlo.single(difference, |seed| {
                Ok(values.sample_bootstrap(seed).compute_mean_difference())
            }),
            _ => monte_carlo.single(difference, |seed| Ok(values.sample_permuted_difference(seed))),
        }
    }
}
