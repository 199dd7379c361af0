//! Out-of-sample classifier scores, and the estimates computed from them.

mod auc;
mod plot;
mod region_fractions;
mod signal_fraction;

use sigtest_core::internal::DEFAULT_CONFIDENCE_LEVEL;
use sigtest_core::report::{Plot, Report, impl_result_display};
use sigtest_core::{Data, Error, Interval, Result, Seed, check};
use sigtest_numerics::stats::argsort;

use crate::Sizes;
use crate::samples::has_unequal_weights;
pub use auc::Auc;
pub use plot::plot_variables;
pub use region_fractions::{Proportion, RegionFractions};
pub use signal_fraction::measure_upper_tails;

/// With balanced classes, probabilities are clamped to this distance from 0 and 1, so that every
/// density ratio is positive and finite.
const PROBABILITY_MARGIN: f64 = 1e-3;

/// An arbitrary constant, far from the small seeds with which users shuffle or simulate rows.
const TIE_BREAKING_SEED: u64 = 0x9e37_79b9_7f4a_7c15;

/// One of the two samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Sample {
    /// The reference sample.
    Background,
    /// The sample that may contain a signal.
    Experimental,
}

/// One scored row.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
pub struct Event {
    /// The sample that contains the row.
    pub sample: Sample,
    /// The row's index in that sample, as the caller passed it.
    pub row: usize,
    /// The row's score, higher for more signal-like.
    pub score: f64,
}

/// Scores of background and experimental rows, from a model that was not trained on their labels.
///
/// ```
/// use classtest::{Scores, SemiSupervised};
///
/// let scores = Scores::new(&[0.1, 0.3, 0.2, 0.4, 0.5], &[0.6, 0.9, 0.7, 0.8, 0.45])?;
/// assert!((scores.auc().value() - 0.96).abs() < 1e-12);
/// assert_eq!(scores.most_signal_like(1)[0].row, 1);
/// assert!(SemiSupervised::new().test_scores(&scores)?.p_value() < 0.05);
/// # Ok::<(), classtest::Error>(())
/// ```
#[derive(Clone, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(into = "crate::format_v1::ScoresRecord", try_from = "crate::format_v1::ScoresRecord")
)]
pub struct Scores {
    pub(crate) background: Vec<f64>,
    pub(crate) experimental: Vec<f64>,
    /// The background's weights, normalised to a sum of 1; `None` if they are equal.
    pub(crate) weights: Option<Vec<f64>>,
    /// The same for the experimental sample. Only the scores of a search have them.
    pub(crate) experimental_weights: Option<Vec<f64>>,
    /// For each pooled row, the trend of the background's log weight in the columns, if they are known.
    pub(crate) predicted_log_weights: Option<Vec<f64>>,
    /// The input row index of each score, for each [`Sample`]; `None` if all rows were scored.
    pub(crate) row_indices: Option<[Vec<usize>; 2]>,
    /// The fraction of the model's training rows that were not background.
    pub(crate) positive_class_fraction: f64,
    /// Whether each score depends on the labels of other scored rows.
    pub(crate) cross_fitted: bool,
    pub(crate) confidence_level: f64,
}

impl Scores {
    /// Wraps the scores that a model assigned to rows outside its training set.
    ///
    /// # Errors
    /// If either slice has fewer than two scores, or a score is not finite.
    pub fn new(background: &[f64], experimental: &[f64]) -> Result<Self> {
        for (parameter, scores) in
            [("`background` (scores)", background), ("`experimental` (scores)", experimental)]
        {
            check::rows(parameter, 2, scores.len())?;
            check::finite(parameter, scores)?;
        }
        Ok(Self {
            background: background.into(),
            experimental: experimental.into(),
            weights: None,
            experimental_weights: None,
            predicted_log_weights: None,
            row_indices: None,
            positive_class_fraction: 0.5,
            cross_fitted: false,
            confidence_level: DEFAULT_CONFIDENCE_LEVEL,
        })
    }

    /// Weights the background scores. Weights may be negative; equal weights are equivalent to none.
    ///
    /// # Errors
    /// Unless `weights` has one finite value for each background score, and a positive sum.
    #[doc(alias = "sample_weight")]
    pub fn with_background_weights(self, weights: &[f64]) -> Result<Self> {
        // `Data` defines which weights are valid.
        Data::from_row_major(self.background.len(), 1, self.background.clone())?
            .with_weights(weights.into())?;
        Ok(Self { weights: convert_to_fractions(weights), ..self })
    }

    /// Sets the fraction π of the model's training rows that were not background (default 0.5). It
    /// converts a probability h to the density ratio ψ = h (1 − π) / ((1 − h) π).
    ///
    /// This is the class balance, not the train/test split that
    /// [`SemiSupervised::training_share`](crate::SemiSupervised::training_share) sets.
    ///
    /// # Errors
    /// If `fraction` is outside [1e-9, 1 − 1e-9].
    #[doc(alias = "class_prior")]
    pub fn with_positive_class_fraction(self, fraction: f64) -> Result<Self> {
        check::setting(
            (1e-9..=1.0 - 1e-9).contains(&fraction),
            "`Scores::with_positive_class_fraction`",
            fraction,
            "a value in [1e-9, 1 - 1e-9]",
        )?;
        Ok(Self { positive_class_fraction: fraction, ..self })
    }

    /// Sets the confidence level of the [`auc`](Self::auc) and
    /// [`signal_strength`](Self::signal_strength) intervals (default 0.95).
    ///
    /// ```
    /// let scores = classtest::Scores::new(&[0.1, 0.3, 0.2, 0.7], &[0.6, 0.9, 0.4, 0.8])?;
    /// let default_interval = scores.auc().newcombe_score();
    /// let narrow_interval = scores.with_confidence_level(0.68)?.auc().newcombe_score();
    /// assert!(narrow_interval.low > default_interval.low);
    /// # Ok::<(), classtest::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless `confidence_level` is strictly between 0 and 1.
    #[doc(alias = "conf_level")]
    pub fn with_confidence_level(self, confidence_level: f64) -> Result<Self> {
        check::share("`confidence_level`", confidence_level)?;
        Ok(Self { confidence_level, ..self })
    }

    /// The confidence level of the intervals computed from these scores.
    pub fn confidence_level(&self) -> f64 {
        self.confidence_level
    }

    /// Copies the weights of `background`, if it has any.
    pub(crate) fn with_weights_from(self, background: &Data) -> Result<Self> {
        match background.weights() {
            Some(weights) => self.with_background_weights(weights),
            None => Ok(self),
        }
    }

    /// Copies the weights of `experimental`, if it has any.
    pub(crate) fn with_experimental_weights_from(self, experimental: &Data) -> Self {
        Self { experimental_weights: experimental.weights().and_then(convert_to_fractions), ..self }
    }

    /// The scores of the background.
    pub fn background(&self) -> &[f64] {
        &self.background
    }

    /// The scores of the experimental sample.
    pub fn experimental(&self) -> &[f64] {
        &self.experimental
    }

    /// Every score with its sample and its input row index.
    pub fn events(&self) -> Vec<Event> {
        let background =
            (0..self.background.len()).map(|index| self.get_event(Sample::Background, index));
        let experimental =
            (0..self.experimental.len()).map(|index| self.get_event(Sample::Experimental, index));
        background.chain(experimental).collect()
    }

    /// The `row_count` experimental rows with the highest scores, in descending order. Ties are
    /// broken by a fixed pseudorandom permutation, so no part of the sample is favoured.
    pub fn most_signal_like(&self, row_count: usize) -> Vec<Event> {
        argsort_with_random_ties(&self.experimental, Seed::new(TIE_BREAKING_SEED))
            .into_iter()
            .rev()
            .take(row_count)
            .map(|index| self.get_event(Sample::Experimental, index))
            .collect()
    }

    /// The area under the ROC curve, with its confidence intervals.
    pub fn auc(&self) -> Auc {
        Auc::from_scores(self)
    }

    /// The signal fraction λ of the experimental sample, with a bootstrap interval at
    /// [`confidence_level`](Self::confidence_level). The bootstrap has 200 replicates at levels up to
    /// 0.95 and more above, to a maximum of 20,000 at 0.9995.
    ///
    /// The estimate assumes that the lowest scores contain no signal. If signal and background
    /// overlap everywhere, it estimates a lower bound.
    #[doc(alias = "signal_fraction", alias = "mixture_proportion")]
    pub fn signal_strength(&self, seed: u64) -> Interval {
        signal_fraction::estimate_signal_fraction(self, Seed::new(seed))
    }

    /// The AUC and the number of scores.
    pub fn report(&self) -> Report {
        Report::new("Scores")
            .say(format!("AUC {}.", self.auc().format_interval()))
            .say_each(self.compute_sizes().format_notes())
    }

    /// The ROC curve and the histograms of the scores.
    #[doc(alias = "roc_curve")]
    pub fn plot(&self) -> Plot {
        plot::plot_scores(self)
    }

    fn get_event(&self, sample: Sample, index: usize) -> Event {
        let row = self.row_indices.as_ref().map_or(index, |rows| rows[sample as usize][index]);
        let score = match sample {
            Sample::Background => self.background[index],
            Sample::Experimental => self.experimental[index],
        };
        Event { sample, row, score }
    }

    /// Rejects cross-fitted scores, which are not exchangeable under the null hypothesis.
    pub(crate) fn require_held_out(&self) -> Result<()> {
        if self.cross_fitted {
            return Err(Error::Unsupported {
                what: "`scores` are cross-fitted: each depends on the labels of other rows, so \
                       resampling them is not a valid test",
                remedy: "use the p-value of the test that returned them",
            });
        }
        Ok(())
    }

    /// Returns the normalised weight of a background row.
    pub(crate) fn get_weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or((self.background.len() as f64).recip(), |weights| weights[row])
    }

    /// Returns the weight of an experimental row, scaled to a mean of 1.
    pub(crate) fn get_experimental_weight(&self, row: usize) -> f64 {
        let weights = self.experimental_weights.as_ref();
        weights.map_or(1.0, |weights| weights[row] * weights.len() as f64)
    }

    /// Returns the background's effective sample size, 1 / Σw².
    pub(crate) fn compute_effective_size(&self) -> f64 {
        self.weights.as_ref().map_or(self.background.len() as f64, |weights| {
            weights.iter().map(|weight| weight * weight).sum::<f64>().recip()
        })
    }

    pub(crate) fn compute_sizes(&self) -> Sizes {
        Sizes {
            background: self.background.len(),
            effective_background: self.weights.as_ref().map(|_| self.compute_effective_size()),
            experimental: self.experimental.len(),
            shared: 0,
        }
    }

    /// Concatenates the background scores and the experimental scores.
    pub(crate) fn concatenate_samples(&self) -> Vec<f64> {
        [&self.background[..], &self.experimental].concat()
    }

    /// Returns the density ratio ψ of each pooled row.
    pub(crate) fn compute_density_ratios(&self) -> Result<Vec<f64>> {
        let prior = self.positive_class_fraction;
        let min_probability = 2.0 * PROBABILITY_MARGIN * prior;
        let max_probability = 1.0 - 2.0 * PROBABILITY_MARGIN * (1.0 - prior);
        let to_density_ratio = |score: f64| {
            let allowed = "probabilities in [0, 1] (only `Statistic::Auc` accepts other scores)";
            check::setting((0.0..=1.0).contains(&score), "`scores`", score, allowed)?;
            let probability = score.clamp(min_probability, max_probability);
            Ok(probability * (1.0 - prior) / ((1.0 - probability) * prior))
        };
        self.concatenate_samples().into_iter().map(to_density_ratio).collect()
    }
}

impl_result_display!(Scores);

/// Returns `weights` divided by their sum, or `None` if they are equal.
fn convert_to_fractions(weights: &[f64]) -> Option<Vec<f64>> {
    let total_weight: f64 = weights.iter().sum();
    has_unequal_weights(Some(weights))
        .then(|| weights.iter().map(|weight| weight / total_weight).collect())
}

/// Returns (1 − `confidence_level`) / 2. Computed in percent, it is exactly 0.025 at 0.95.
fn compute_tail_probability(confidence_level: f64) -> f64 {
    (100.0 - 100.0 * confidence_level) / 200.0
}

/// Returns the indices of `values` in ascending order of value, with ties in random order.
fn argsort_with_random_ties(values: &[f64], seed: Seed) -> Vec<usize> {
    // The sort is stable, so ties keep the order of the permutation.
    let permutation = seed.permutation(values.len());
    let permuted: Vec<f64> = permutation.iter().map(|&index| values[index]).collect();
    argsort(&permuted).into_iter().map(|index| permutation[index]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranking_breaks_ties_without_positional_bias() -> Result<()> {
        let mut experimental = [0.5; 1000];
        experimental[3] = 0.9;
        let scores = Scores::new(&[0.1, 0.2], &experimental)?;
        let events = scores.most_signal_like(200);
        assert_eq!(events[0].row, 3);
        let first_half_count = events.iter().filter(|event| event.row < 500).count();
        assert!((75..=125).contains(&first_half_count), "{first_half_count}");
        assert_eq!(events[..10], scores.most_signal_like(10));
        Ok(())
    }

    #[test]
    fn default_tail_probabilities_are_exact() {
        let tail_probability = compute_tail_probability(DEFAULT_CONFIDENCE_LEVEL);
        assert_eq!([tail_probability, 1.0 - tail_probability], [0.025, 0.975]);
        assert!(compute_tail_probability(1.0_f64.next_down()) > 0.0);
    }

    #[test]
    fn intervals_widen_with_confidence_level() -> Result<()> {
        let background = Vec::from_fn(500, |row| row as f64);
        let scores = Scores::new(&background, &Vec::from_fn(500, |row| 1.5 * row as f64))?;
        let compute_widths = |confidence_level: f64| -> Result<[f64; 4]> {
            let scores = scores.clone().with_confidence_level(confidence_level)?;
            let auc = scores.auc();
            let intervals = [
                auc.delong(),
                auc.newcombe_wald(),
                auc.newcombe_score(),
                scores.signal_strength(0),
            ];
            Ok(intervals.map(|interval| interval.high - interval.low))
        };
        // The ratio of the normal quantiles at 0.995 and 0.84.
        let expected_ratio = 2.5758 / 0.9945;
        let tolerances = [0.001, 0.001, 0.03, 0.6];
        let narrow_widths = compute_widths(0.68)?;
        for (index, width) in compute_widths(0.99)?.into_iter().enumerate() {
            let ratio = width / narrow_widths[index];
            assert!((ratio - expected_ratio).abs() < tolerances[index], "{index}: {ratio}");
        }
        for invalid_level in [0.0, 1.0, 95.0, f64::NAN] {
            assert!(compute_widths(invalid_level).is_err());
        }
        Ok(())
    }
}
