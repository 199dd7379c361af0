//! The area under the ROC curve and its confidence intervals.

use sigtest_core::Interval;
use sigtest_core::internal::{
    DEFAULT_CONFIDENCE_LEVEL, clamp_to_unit_interval, compute_normal_interval,
};
use sigtest_numerics::stats::{
    compute_mean, compute_variance, compute_weighted_midranks, invert_normal_survival,
};

use super::{Scores, compute_tail_probability};

const BISECTION_STEP_COUNT: usize = 60;

/// The probability that an experimental row scores higher than a background row, ties counting half.
///
/// The direction is fixed, so the value can be below 0.5. All intervals lie within [0, 1], and
/// have the level set by [`Scores::with_confidence_level`] (default 0.95).
/// With weights, the background's effective sample size replaces its row count.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(into = "crate::format_v1::AucRecord", try_from = "crate::format_v1::AucRecord")
)]
#[doc(alias = "AUROC", alias = "roc_auc_score", alias = "Mann-Whitney")]
pub struct Auc {
    pub(crate) value: f64,
    /// The effective sizes of the background and the experimental sample.
    pub(crate) sample_sizes: [f64; 2],
    pub(crate) delong_variance: f64,
    pub(crate) confidence_level: f64,
}

impl Auc {
    pub(super) fn from_scores(scores: &Scores) -> Self {
        let pooled = scores.concatenate_samples();
        let background_count = scores.background.len();
        let experimental_count = scores.experimental.len() as f64;

        // DeLong's placement of a row is the fraction of the other sample with a lower score.
        // Unit weights keep the unweighted rank sums exact.
        let total_weight = if scores.weights.is_some() { 1.0 } else { background_count as f64 };
        let background_weight_below =
            compute_weighted_midranks(&pooled, |row| match &scores.weights {
                _ if row >= background_count => 0.0,
                Some(weights) => weights[row],
                None => 1.0,
            });
        let rank_sums = &background_weight_below[background_count..];
        let get_experimental_weight = |row| scores.get_experimental_weight(row);
        let weighted_sums =
            Vec::from_fn(rank_sums.len(), |row| get_experimental_weight(row) * rank_sums[row]);
        let value = compute_mean(&weighted_sums) / total_weight;
        let influences = Vec::from_fn(rank_sums.len(), |row| {
            weighted_sums[row] / total_weight - (get_experimental_weight(row) - 1.0) * value
        });
        let experimental_variance = compute_variance(&influences) / experimental_count;
        let squared_weights = (0..rank_sums.len()).map(|row| get_experimental_weight(row).powi(2));
        let experimental_size =
            (experimental_count.powi(2) / squared_weights.sum::<f64>()).max(2.0);

        let experimental_below = compute_weighted_midranks(&pooled, |row| {
            row.checked_sub(background_count).map_or(0.0, get_experimental_weight)
        });
        let effective_size = scores.compute_effective_size().max(2.0);
        let squared_deviations = (0..background_count).map(|row| {
            let deviation = 1.0 - experimental_below[row] / experimental_count - value;
            (scores.get_weight(row) * deviation).powi(2)
        });
        let background_variance =
            squared_deviations.sum::<f64>() * effective_size / (effective_size - 1.0);

        Self {
            value: value.clamp(0.0, 1.0),
            sample_sizes: [effective_size, experimental_size],
            delong_variance: background_variance + experimental_variance,
            confidence_level: scores.confidence_level,
        }
    }

    /// The point estimate.
    pub fn value(&self) -> f64 {
        self.value
    }

    /// The confidence level of the intervals.
    pub fn confidence_level(&self) -> f64 {
        self.confidence_level
    }

    /// Newcombe's (2006) Wald interval. Its width is zero at an area of 0 or 1.
    pub fn newcombe_wald(&self) -> Interval {
        let [background_size, experimental_size] = self.sample_sizes;
        let variance = self.compute_variance_numerator(self.value)
            / ((background_size - 1.0) * (experimental_size - 1.0));
        clamp_to_unit_interval(compute_normal_interval(
            self.value,
            variance.sqrt(),
            self.confidence_level,
        ))
    }

    /// Newcombe's score interval: every area t within z √V(t) of the estimate. Its width is always
    /// positive.
    pub fn newcombe_score(&self) -> Interval {
        let critical_value =
            invert_normal_survival(compute_tail_probability(self.confidence_level));
        let pair_count = self.sample_sizes[0] * self.sample_sizes[1];
        let is_inside = |area: f64| {
            (area - self.value).powi(2)
                <= critical_value.powi(2) * self.compute_variance_numerator(area) / pair_count
        };
        let [low, high] = [0.0, 1.0].map(|mut outside: f64| {
            let mut inside = self.value;
            for _ in 0..BISECTION_STEP_COUNT {
                let midpoint = inside.midpoint(outside);
                if is_inside(midpoint) { inside = midpoint } else { outside = midpoint }
            }
            inside
        });
        Interval { estimate: self.value, low, high }
    }

    /// DeLong's interval, from the variance of the placements. Its width is zero at an area of 0 or 1.
    pub fn delong(&self) -> Interval {
        clamp_to_unit_interval(compute_normal_interval(
            self.value,
            self.delong_variance.sqrt(),
            self.confidence_level,
        ))
    }

    /// Formats the score interval for a report, with its level unless that is the default.
    pub(crate) fn format_interval(&self) -> String {
        let interval = self.newcombe_score();
        if self.confidence_level == DEFAULT_CONFIDENCE_LEVEL {
            interval.to_string()
        } else {
            format!("{interval} at confidence level {}", self.confidence_level)
        }
    }

    /// Returns the numerator of Newcombe's variance V(`area`).
    fn compute_variance_numerator(&self, area: f64) -> f64 {
        let mean_size = self.sample_sizes[0].midpoint(self.sample_sizes[1]);
        let correction = (3.0 * mean_size - 3.0) / ((2.0 - area) * (1.0 + area));
        area * (1.0 - area) * (2.0 * mean_size - 1.0 - correction)
    }
}
